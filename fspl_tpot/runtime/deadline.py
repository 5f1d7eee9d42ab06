"""When a run must end: at its time limit, or at Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from fspl_tpot.runtime.errors import OutOfTime

_SHORTEST_TASK = 0.05
#: At most these shares of the time are kept back, to refit the best model and an ensemble.
_BEST_SHARE, _ENSEMBLE_SHARE = 0.6, 0.2


class Deadline:
    """A limit of ``seconds`` from now for all tasks, and of ``per_task`` seconds for each."""

    def __init__(self, seconds: float = math.inf, per_task: float = math.inf) -> None:
        self.start, self.seconds, self.per_task = time.monotonic(), seconds, per_task
        self.interrupted = False
        self._refit_share = self._refit_seconds = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def reserve_refit(self, passes: float, cv_seconds: float = 0.0, members: float = 0.0) -> None:
        """Keep back time to refit the best model, whose cross-validation took ``cv_seconds``.

        Together the folds train on ``passes`` times the table's rows. The cross-validation of an
        ensemble's members took ``members`` seconds. It can shrink to fit its share.
        """
        self._refit_share = 1.5 / passes
        for_members = min(self._refit_share * members, _ENSEMBLE_SHARE * self.seconds)
        for_best = min(self._refit_share * cv_seconds, _BEST_SHARE * self.seconds)
        self._refit_seconds = for_best + for_members

    def refittable(self) -> float:
        """The seconds of cross-validation whose models can be refitted in the time left."""
        return 1.25 * (self.seconds - self.elapsed) / self._refit_share

    def remaining(self) -> float:
        """The seconds within which every running task has to end."""
        return 0.0 if self.interrupted else self.seconds - self.elapsed - self._refit_seconds

    def task_limit(self) -> float:
        """The seconds for a task that starts now, so that it could be refitted if it wins."""
        share = max(1 / (1 + self._refit_share), 1 - _BEST_SHARE)
        left = min(self.remaining(), share * (self.seconds - self.elapsed))
        return min(left, self.per_task) if left > _SHORTEST_TASK else 0.0

    def check(self) -> None:
        """Raise ``OutOfTime`` if no more tasks can start."""
        if not self.task_limit():
            raise OutOfTime

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """End the block at Ctrl-C, and remember it even if a library swallows the exception."""

        def interrupt(*_: object) -> None:
            self.interrupted = True
            raise KeyboardInterrupt

        try:
            with _replace_handler(signal.default_int_handler, interrupt):
                yield
        except KeyboardInterrupt:
            self.interrupted = True


def sigterm_interrupts() -> AbstractContextManager[None]:
    """Make SIGTERM act like Ctrl-C. This is for a command; a library leaves SIGTERM alone."""
    return _replace_handler(signal.SIG_DFL, signal.default_int_handler)


@contextmanager
def _replace_handler(old: Any, new: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    signals = [s for s in (signal.SIGINT, signal.SIGTERM) if is_main and signal.getsignal(s) is old]
    for number in signals:
        signal.signal(number, new)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, old)

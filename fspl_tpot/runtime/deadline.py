"""When a run must end: at its time limit, or at Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from fspl_tpot.runtime.errors import OutOfTime

#: No task starts with less time than this.
_SHORTEST_TASK_SECONDS = 0.05
#: The deadline is near when only this share of the time remains for tasks.
_LAST_SHARE = 0.1
#: At most this share of the time is kept back to refit the best model.
_MAX_SHARE_FOR_BEST = 0.6
#: At most this share of the time is kept back to refit the members of an ensemble.
_MAX_SHARE_FOR_ENSEMBLE = 0.2
#: At most this share of the time is kept back for the models of a few features.
_MAX_SHARE_FOR_SMALL_MODELS = 0.12
#: A refit is allowed this many times as long for each row as its cross-validation took.
_REFIT_SAFETY_FACTOR = 1.5
#: That allowance is cautious, so the time left is taken to hold this many times the refits.
_REFIT_OPTIMISM_FACTOR = 1.25


class Deadline:
    """A limit of ``seconds`` from now for all tasks, and of ``per_task`` seconds for each."""

    def __init__(self, seconds: float = math.inf, per_task: float = math.inf) -> None:
        self.start = time.monotonic()
        self.seconds = seconds
        self.per_task = per_task
        self.interrupted = False
        #: The seconds that a refit is allowed for each second of its cross-validation.
        self._refit_share = 0.0
        #: The seconds that are kept back for the refits.
        self._refit_seconds = 0.0
        #: The same for the models of a few features, which are fitted last.
        self._small_model_seconds = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def reserve_refit(self, passes: float, cv_seconds: float = 0.0, members: float = 0.0) -> None:
        """Keep back time to refit the best model, whose cross-validation took ``cv_seconds``.

        Together the folds train on ``passes`` times the table's rows. The cross-validation of an
        ensemble's members took ``members`` seconds. It can shrink to fit its share.
        """
        self._refit_share = _REFIT_SAFETY_FACTOR / passes
        for_members = min(self._refit_share * members, _MAX_SHARE_FOR_ENSEMBLE * self.seconds)
        for_best = min(self._refit_share * cv_seconds, _MAX_SHARE_FOR_BEST * self.seconds)
        self._refit_seconds = for_best + for_members

    def reserve_small_models(self, cv_seconds: float, other_seconds: float = 0.0) -> None:
        """Keep back time to refit small models, whose cross-validation took so long, and more."""
        seconds = self._refit_share * cv_seconds + other_seconds
        self._small_model_seconds = min(seconds, _MAX_SHARE_FOR_SMALL_MODELS * self.seconds)

    def allows(self, cv_seconds: float) -> bool:
        """Whether one more model can be cross-validated in so many seconds, and be refitted."""
        with_refit = cv_seconds * (1 + self._refit_share / _REFIT_SAFETY_FACTOR)
        return cv_seconds <= self.task_limit() and with_refit <= self.remaining()

    def refittable(self) -> float:
        """The seconds of cross-validation whose models can be refitted in the time left."""
        seconds_left = self.seconds - self.elapsed - self._small_model_seconds
        return _REFIT_OPTIMISM_FACTOR * seconds_left / self._refit_share

    def remaining(self) -> float:
        """The seconds within which every running task has to end."""
        if self.interrupted:
            return 0.0
        return self.seconds - self.elapsed - self._refit_seconds - self._small_model_seconds

    @property
    def is_near(self) -> bool:
        """Whether so little time remains for tasks that it is not worth going on."""
        return self.remaining() <= _LAST_SHARE * self.seconds

    def task_limit(self) -> float:
        """The seconds for a task that starts now, so that it could be refitted if it wins."""
        # The task and its own refit divide the time that is left, but the refit's part is capped.
        share_for_task = max(1 / (1 + self._refit_share), 1 - _MAX_SHARE_FOR_BEST)
        seconds_left = self.seconds - self.elapsed
        available = min(self.remaining(), share_for_task * seconds_left)
        if available <= _SHORTEST_TASK_SECONDS:
            return 0.0
        return min(available, self.per_task)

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
    """Within the block, give SIGINT and SIGTERM the ``new`` handler if they have the ``old``."""
    if threading.current_thread() is not threading.main_thread():
        # Python lets only the main thread set a handler.
        yield
        return
    candidates = (signal.SIGINT, signal.SIGTERM)
    signals = [number for number in candidates if signal.getsignal(number) is old]
    for number in signals:
        signal.signal(number, new)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, old)

"""The time that a search has left."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """Shares a time limit among evaluations, and keeps back enough to refit the best."""

    def __init__(self, seconds: float = math.inf, each: float = math.inf) -> None:
        self.start = time.monotonic()
        self.seconds = seconds
        #: No evaluation gets more than a quarter, or one slow draw could be the whole search.
        self.each = min(each, max(seconds / 4, 5))
        self.n_folds = 5
        #: What it took to cross-validate the best so far.
        self.best_duration = 0.0
        self.interrupted = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def left(self) -> float:
        """The seconds within which the next evaluation has to end; zero or less means stop."""
        if self.interrupted:
            return 0.0
        refit_share = 1.5 / max(self.n_folds - 1, 1)
        left = self.seconds - self.elapsed
        return min(left - refit_share * self.best_duration, left / (1 + refit_share))

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """End the block at Ctrl-C, and remember it even if a library swallows the exception."""

        def interrupt(*_: object) -> None:
            self.interrupted = True
            raise KeyboardInterrupt

        is_main = threading.current_thread() is threading.main_thread()
        ours = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if ours:
            signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)

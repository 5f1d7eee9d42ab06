"""The time that a search has left."""

import math
import time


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

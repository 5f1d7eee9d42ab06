"""The record of a search, and the time that it has left."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd


class Trial(NamedTuple):
    """One scored pipeline; a row of ``history_``."""

    seconds: float  #: since the start of ``fit``
    score: float  #: NaN if it failed or ran out of time
    pipeline: str
    origin: str  #: "seed", "random" or "offspring"
    duration: float


class Budget:
    """Keeps back enough of a time limit to refit whichever pipeline is best."""

    def __init__(self, seconds: float | None, each: float, report: Callable[..., None]) -> None:
        self.start = time.monotonic()
        self.seconds = math.inf if seconds is None else seconds
        self.each = each
        self.report = report
        self.n_folds = 5
        self.planned = 1
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self.interrupted = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def allowance(self) -> float:
        """The seconds that the next pipeline may take; zero or less means stop."""
        if self.interrupted:
            return 0.0
        refit_share = 1.5 / max(self.n_folds - 1, 1)
        left = self.seconds - self.elapsed
        reserve = refit_share * self.best.duration if self.best else 0.0
        # No single pipeline gets more than a quarter, or one slow draw would be the whole search.
        return min(left - reserve, left / (1 + refit_share), max(self.seconds / 4, 5), self.each)

    def record(self, score: float, pipeline: str, origin: str, duration: float) -> bool:
        """Add a trial, and tell whether it is the best so far."""
        score = score if math.isfinite(score) else math.nan
        trial = Trial(self.elapsed, score, pipeline, origin, duration)
        self.trials.append(trial)
        improved = score > (self.best.score if self.best else -math.inf)
        if improved:
            self.best = trial
        note = f"{len(self.trials)} pipelines" + (
            f", best {self.best.score:.4f}" if self.best else ""
        )
        self.report(max(self.elapsed / self.seconds, len(self.trials) / self.planned), 1, note)
        return improved

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.trials, columns=Trial._fields)

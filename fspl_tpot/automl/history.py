"""The record of a TPOT search."""

import math
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from fspl_tpot.runtime.budget import Budget


class Trial(NamedTuple):
    """One scored pipeline; a row of ``history_``."""

    seconds: float  #: since the start of ``fit``
    score: float  #: NaN if it failed or ran out of time
    pipeline: str
    origin: str  #: "seed", "random" or "offspring"
    duration: float


class History:
    """Keeps the trials and the best of them, and reports progress towards ``planned`` trials."""

    def __init__(self, budget: Budget, planned: int, report: Callable[..., None]) -> None:
        self.budget, self.planned, self.report = budget, planned, report
        self.trials: list[Trial] = []
        self.best: Trial | None = None

    def record(self, score: float, pipeline: str, origin: str, duration: float) -> bool:
        """Add a trial, and tell whether it is the best so far."""
        budget, score = self.budget, score if math.isfinite(score) else math.nan
        self.trials.append(Trial(budget.elapsed, score, pipeline, origin, duration))
        if improved := score > (self.best.score if self.best else -math.inf):
            self.best, budget.best_duration = self.trials[-1], duration
        return improved

    def show(self) -> None:
        done = max(self.budget.elapsed / self.budget.seconds, len(self.trials) / self.planned)
        best = f", best {self.best.score:.4f}" if self.best else ""
        self.report(done, 1, f"{len(self.trials)} pipelines{best}")

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.trials, columns=Trial._fields)

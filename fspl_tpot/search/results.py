"""The record of a search: each model that it tried, and the tables that show them to users."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.learners.ensemble_selection import ModelRecipe

#: Where a model came from.
SEED = "seed"
RANDOM = "random"
OFFSPRING = "offspring"
REFINED = "refined"


class CVResult(NamedTuple):
    """A score on each fold or, if there are none, why not."""

    scores: tuple[float, ...]
    seconds: float
    error: str = ""
    #: The log loss or squared error on all folds, which breaks ties of the score.
    loss: float = 0.0

    @property
    def mean(self) -> float:
        """The mean score. A failure is worse than any score."""
        return sum(self.scores) / len(self.scores) if self.scores else -np.inf

    @property
    def mean_or_nan(self) -> float:
        return self.mean if self.scores else np.nan

    @property
    def standard_error(self) -> float:
        return float(pd.Series(self.scores, dtype=float).sem())


class Trial(NamedTuple):
    """A model that was tried, and how it went."""

    #: What users see of it.
    text: str
    model: ModelRecipe
    result: CVResult
    n_features: int
    origin: str = SEED
    #: When it ended, in seconds since the start of ``fit``.
    elapsed: float = 0.0


def history(trials: Iterable[Trial]) -> pd.DataFrame:
    """A search's ``history_``."""
    rows = [
        (
            trial.elapsed,
            trial.result.mean_or_nan,
            trial.text,
            trial.origin,
            trial.result.seconds,
            trial.result.error,
        )
        for trial in trials
    ]
    columns = ["seconds", "score", "pipeline", "origin", "duration", "error"]
    return pd.DataFrame(rows, columns=columns)


def leaderboard(trials: Iterable[Trial]) -> pd.DataFrame:
    """A search's ``leaderboard_``, without the weights: what has a score, the best first."""
    rows = [
        (
            trial.text,
            trial.result.mean,
            trial.result.standard_error,
            trial.n_features,
            trial.result.seconds,
        )
        for trial in trials
        if trial.result.scores
    ]
    columns = ["pipeline", "score", "standard_error", "features", "seconds"]
    table = pd.DataFrame(rows, columns=columns).drop_duplicates("pipeline")
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def with_weights_of(board: pd.DataFrame, weights: Mapping[str, float]) -> pd.DataFrame:
    """A leaderboard with each pipeline's weight in the model that predicts."""
    return board.assign(weight=[weights.get(text, 0.0) for text in board["pipeline"]])

"""A meta-model's training table: a meta-dataset with its repeats averaged, and no value missing."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fspl_tpot.data.target import DOWNSTREAM_METRICS, TASKS
from fspl_tpot.meta.importance_profile import PROFILE
from fspl_tpot.meta.landmarks import LANDMARKS
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.spec import PipelineSpec

#: Without a price on features, "keep all" would be the safe answer nearly everywhere. These are
#: the points of downstream score that all features cost.
FEATURE_PRICE = 0.7


class TrainingSource(Protocol):
    """Anything that can make a training table of itself, as a meta-dataset can."""

    def _to_training_data(self) -> "TrainingData": ...


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Frames with one row per table, all in one order."""

    #: Each table's hash, family and source.
    tables: pd.DataFrame
    features: pd.DataFrame
    #: By metric, the scores in points, with one column per candidate.
    scores: dict[str, pd.DataFrame]
    #: The share of the features that each candidate kept.
    kept: pd.DataFrame

    @staticmethod
    def of(source: "TrainingSource | TrainingData") -> "TrainingData":
        """The training table of a meta-dataset. A training table is returned as it is."""
        if isinstance(source, TrainingData):
            return source
        return source._to_training_data()

    def __len__(self) -> int:
        return len(self.tables)

    @property
    def task(self) -> str:
        return next(task for task in TASKS if TASKS[task].downstream_metric in self.scores)

    @property
    def downstream_metric(self) -> str:
        return TASKS[self.task].downstream_metric

    def metric(self, scoring: str | None) -> str:
        """A checked ``scoring``; None stands for the first, which is usually accuracy or R²."""
        if scoring is None:
            scoring = next(iter(self.scores))
        check(f"For {self.task}, scoring", scoring, one_of(self.scores))
        return scoring

    def inputs(self, metric: str) -> pd.DataFrame:
        """The meta-features that predict a metric: the landmarks, or downstream the profile."""
        has_profile = not set(PROFILE).isdisjoint(self.features)
        unused = LANDMARKS if metric in DOWNSTREAM_METRICS and has_profile else PROFILE
        return self.features.loc[:, ~self.features.columns.isin(unused)]

    def take(self, rows: np.ndarray) -> "TrainingData":
        """Some of the tables, by position or by mask."""
        return TrainingData(
            tables=self.tables.iloc[rows],
            features=self.features.iloc[rows],
            scores={metric: frame.iloc[rows] for metric, frame in self.scores.items()},
            kept=self.kept.iloc[rows],
        )

    def regrets(self, metric: str) -> pd.DataFrame:
        """Points below each table's best candidate.

        For the downstream model's score, features have a price. For the embedded model's metrics, a
        candidate without an embedded model is left out.
        """
        scores = self.scores[self.metric(metric)]
        if metric in DOWNSTREAM_METRICS:
            scores = scores - FEATURE_PRICE * self.kept
        else:
            names = [name for name in scores if PipelineSpec.from_name(name).embedded in EMBEDDED]
            scores = scores[names]
        best = scores.max(axis=1)
        return scores.rsub(best, axis=0)

    def to_dict(self) -> dict[str, Any]:
        return {
            "tables": self.tables.rename_axis("name").reset_index().to_dict("list"),
            "features": self.features.to_dict("list"),
            "candidates": self.kept.columns.tolist(),
            "scores": {metric: frame.to_numpy().tolist() for metric, frame in self.scores.items()},
            "kept": self.kept.to_numpy().tolist(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "TrainingData":
        tables = pd.DataFrame(data["tables"]).set_index("name")

        def by_candidate(rows: list[list[float]]) -> pd.DataFrame:
            return pd.DataFrame(np.array(rows), index=tables.index, columns=data["candidates"])

        return cls(
            tables,
            pd.DataFrame(data["features"], index=tables.index),
            {metric: by_candidate(rows) for metric, rows in data["scores"].items()},
            by_candidate(data["kept"]),
        )

"""Scoring out-of-fold predictions, and saying how sure a score or a difference of two is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import default_scores
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.runtime.inner_fits import inner_fits

#: The jackknife leaves out each of this many blocks of the rows in turn.
_BLOCKS = 20


@dataclass(frozen=True, eq=False)
class Score:
    """A score on each fold, and on all rows but each block. Differences are paired."""

    folds: np.ndarray
    jackknife: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.folds.mean())

    @property
    def standard_error(self) -> float:
        """From the rows, or from the differences between the folds if that is larger."""
        by_rows = self.jackknife.std() * np.sqrt(len(self.jackknife) - 1)
        return float(max(by_rows, self.folds.std() / np.sqrt(max(len(self.folds) - 1, 1))))

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.folds - other.folds, self.jackknife - other.jackknife)

    @classmethod
    def average(cls, scores: Sequence["Score"]) -> "Score":
        return cls(*(np.mean([getattr(s, f.name) for s in scores], axis=0) for f in fields(cls)))


class HeldOut:
    """The test rows of some folds, one after the other.

    If a fold has one row or one label, as under leave-one-out, all folds are scored as one. Without
    a ``scorer``, the score is ROC AUC or R².
    """

    def __init__(self, data: Dataset, tests: Sequence[np.ndarray], scorer: Scorer | None) -> None:
        rows, self.scorer = np.concatenate(tests), scorer
        self.data = replace(data, features=data.features.take_features(np.arange(0))).take(rows)
        self.is_pooled = not all(data.target.take(test).varies for test in tests)
        fold = np.repeat(np.arange(len(tests)) * (not self.is_pooled), list(map(len, tests)))
        self._folds = fold == np.arange(fold.max() + 1)[:, None]
        units = np.unique(rows if data.groups is None else data.groups[rows], return_inverse=True)[
            1
        ]
        block = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
        self._blocks = block != np.arange(block.max() + 1)[:, None] if block.any() else self._folds

    def fold_scores(self, outputs: np.ndarray, predicted: Any = None) -> np.ndarray:
        """The score on each fold. ``predicted`` holds class codes, by default the most probable."""
        return self._scores(self._folds, outputs, predicted)

    def score(self, outputs: np.ndarray, predicted: Any = None) -> Score:
        """The same, with what its standard error needs."""
        try:
            both = self._scores(np.vstack([self._folds, self._blocks]), outputs, predicted)
        except ValueError:  # A block can hold all of a rare class, and some metrics need each.
            return Score(self.fold_scores(outputs, predicted), np.zeros(len(self._blocks)))
        return Score(*np.split(both, [len(self._folds)]))

    def _scores(self, masks: np.ndarray, outputs: np.ndarray, predicted: Any) -> np.ndarray:
        # R² has a floor, so that one wild fold cannot outweigh the others. One set needs none.
        quick = ("roc_auc", "r2")[: len(self._folds)]
        if self.scorer is None or self.scorer.scoring in quick:
            return default_scores(self.data.target, outputs, masks)
        with inner_fits():
            return np.array(
                [
                    self.scorer(
                        outputs[rows],
                        self.data.take(rows),
                        None if predicted is None else predicted[rows],
                    )
                    for rows in map(np.flatnonzero, masks)
                ]
            )

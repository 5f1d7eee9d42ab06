"""Scoring out-of-fold predictions, and saying how sure a score or a difference of two is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2, default_scores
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
    def is_known(self) -> bool:
        return bool(np.isfinite(self.mean))

    @property
    def standard_error(self) -> float:
        """From the rows, or from the differences between the folds if that is larger."""
        by_rows = self.jackknife.std() * np.sqrt(len(self.jackknife) - 1)
        degrees_of_freedom = max(len(self.folds) - 1, 1)
        by_folds = self.folds.std() / np.sqrt(degrees_of_freedom)
        return float(max(by_rows, by_folds))

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.folds - other.folds, self.jackknife - other.jackknife)

    @classmethod
    def unknown(cls) -> "Score":
        return cls(np.array([np.nan]), np.array([np.nan]))


class HeldOut:
    """The test rows of some folds, one after the other.

    If a fold has one row or one label, as under leave-one-out, all folds are scored as one. Without
    a ``scorer``, the score is ROC AUC or R².
    """

    def __init__(self, data: Dataset, tests: Sequence[np.ndarray], scorer: Scorer | None) -> None:
        rows = np.concatenate(tests)
        self.scorer = scorer
        # Scoring reads no parsed features, so they are dropped before the rows are copied.
        no_features = data.features.take_features(np.arange(0))
        self.data = replace(data, features=no_features).take(rows)
        self.is_pooled = not all(data.target.take(test).varies for test in tests)
        if self.is_pooled:
            self._folds = np.ones((1, len(rows)), dtype=bool)
        else:
            sizes = [len(test) for test in tests]
            self._folds = _masks_of(np.repeat(np.arange(len(tests)), sizes))
        #: For each row a number from zero up, which rows that are not independent share.
        _, self.units = np.unique(
            rows if data.groups is None else data.groups[rows], return_inverse=True
        )
        blocks = _draw_blocks(self.units)
        if blocks.any():
            self._blocks = ~_masks_of(blocks)
        else:
            # All rows are in one block, and leaving that out would leave nothing to score.
            self._blocks = self._folds

    def fold_scores(self, outputs: np.ndarray, predicted: Any = None) -> np.ndarray:
        """The score on each fold. ``predicted`` holds class codes, by default the most probable."""
        return self._scores(self._folds, outputs, predicted)

    def score(self, outputs: np.ndarray, predicted: Any = None) -> Score:
        """The same, with what its standard error needs."""
        masks = np.vstack([self._folds, self._blocks])
        try:
            scores = self._scores(masks, outputs, predicted)
        except ValueError:
            # A block can hold all of a rare class, and some metrics need every class.
            return Score(self.fold_scores(outputs, predicted), np.zeros(len(self._blocks)))
        n_folds = len(self._folds)
        jackknife = scores[n_folds:]
        if self._is_sum(outputs, predicted):
            jackknife = jackknife * self._rows_per_fold / self._blocks.sum(axis=1)
        return Score(folds=scores[:n_folds], jackknife=jackknife)

    def scale_to_fold(self, n_rows: int, outputs: np.ndarray, predicted: Any = None) -> float:
        """The factor that makes a score of so many rows comparable with a fold's."""
        return self._rows_per_fold / n_rows if self._is_sum(outputs, predicted) else 1.0

    @property
    def _rows_per_fold(self) -> float:
        return float(self._folds.sum(axis=1).mean())

    def _is_sum(self, outputs: np.ndarray, predicted: Any) -> bool:
        """Whether a user's scorer adds the rows up, as a total cost does, and takes no mean."""
        if self.scorer is None or not callable(self.scorer.scoring):
            return False
        once = np.flatnonzero(self._folds[0])
        scores = []
        for rows in (once, np.tile(once, 2)):
            codes = None if predicted is None else predicted[rows]
            scores.append(self.score_of_rows(rows, outputs[rows], codes))
        return scores[0] != 0 and math.isclose(scores[1], 2 * scores[0], rel_tol=1e-6)

    def score_of_rows(self, rows: np.ndarray, outputs: np.ndarray, predicted: Any = None) -> float:
        """The score of some rows, whatever their folds. ``outputs`` are for those rows only."""
        if self.scorer is None:
            return auc_or_r2(self.data.target.take(rows), outputs)
        with inner_fits():
            return self.scorer(outputs, self.data.take(rows), predicted)

    def _scores(self, masks: np.ndarray, outputs: np.ndarray, predicted: Any) -> np.ndarray:
        """One score for each of the ``masks`` of rows."""
        if self.scorer is None or self._is_default(self.scorer.scoring):
            return default_scores(self.data.target, outputs, masks)
        scores = []
        for mask in masks:
            rows = np.flatnonzero(mask)
            codes = None if predicted is None else predicted[rows]
            scores.append(self.score_of_rows(rows, outputs[rows], codes))
        return np.array(scores)

    def _is_default(self, scoring: Any) -> bool:
        """Whether ``default_scores``, which scores all masks at once, can replace the scorer."""
        if scoring == "r2":
            # Its R² has a floor, so that one very bad fold cannot outweigh the others. A single
            # fold has no others, and gets its true R² from the scorer.
            return len(self._folds) > 1
        return scoring == "roc_auc"


def _masks_of(codes: np.ndarray) -> np.ndarray:
    """For each code from zero to the highest, a mask of the rows that have it."""
    return codes == np.arange(codes.max() + 1)[:, None]


def _draw_blocks(units: np.ndarray) -> np.ndarray:
    """A random block of the jackknife for each row. The rows of a unit share their block."""
    block_of_unit = np.random.default_rng(0).permutation(units.max() + 1) % _BLOCKS
    return block_of_unit[units]

"""Fitting a search's work to its time limit, from the size of the table alone.

Nothing is timed here, so the same arguments give the same folds and seeds on every machine.
"""

import math
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import sample_rows

#: A slow core fits LightGBM in about (rows + 500) x √features x classes / 60,000 seconds.
_FIXED_ROWS, _SPEED = 500, 60_000
#: Its trees are limited, so only so many classes count: ten, and one for every 75 rows.
_MOST_CLASSES, _ROWS_PER_CLASS = 10, 75
#: The share of the time that one model's folds should take, and the most that they may take.
_USUAL_SHARE, _MOST_SHARE = 0.05, 0.15
_MOST_FOLDS, _FEWEST_FEATURES, _FEWEST_ROWS = 5, 100, 1500


class Plan(NamedTuple):
    """A number of folds, and the shares of the features and of the rows that they can afford."""

    folds: int
    features: float
    rows: float


def plan_search(data: Dataset, seconds: float) -> Plan:
    """First give up folds, then the slow learners' features, and then the folds' rows."""
    (n_rows, n_features), classes = data.shape, data.target.n_outputs
    per_class = (n_rows + _FIXED_ROWS) * math.sqrt(n_features) / _SPEED
    counted = min(classes if classes > 2 else 1, _MOST_CLASSES, math.ceil(n_rows / _ROWS_PER_CLASS))
    fits = seconds / per_class / counted
    # Together, k folds train on k - 1 times the table's rows.
    folds = int(np.clip(1 + _USUAL_SHARE * fits, 2, _MOST_FOLDS))
    room = min(_MOST_SHARE * fits, _MOST_FOLDS)
    features = min(float(f"{max(room**2, _FEWEST_FEATURES / n_features):.2g}"), 1.0)
    if data.times is not None:  # The earliest of two folds may have too little to learn from.
        folds, room = _MOST_FOLDS, room * 2 / _MOST_FOLDS
    return Plan(folds, features, min(max(room / math.sqrt(features), _FEWEST_ROWS / n_rows), 1.0))


def share_of(data: Dataset, rows: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A sample of one side of a fold, in which every class remains."""
    return rows[sample_rows(data.target.take(rows), max(round(share * len(rows)), 2), seed)]

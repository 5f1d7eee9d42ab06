"""Fitting a search's work to its time limit, from the size of the table alone.

Nothing is timed here, so the same arguments give the same folds and seeds on every machine.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.estimate import n_informative_rows
from fspl_tpot.data.splits import Fold, sample_rows

#: A fit has a fixed cost, which is that of this many more rows.
_OVERHEAD_ROWS = 500
#: In one second, a slow core fits LightGBM on this many rows times the root of the features.
_WORK_PER_SECOND = 60_000
#: LightGBM's trees are limited, so no more classes than this add to its time.
_MAX_COUNTED_CLASSES = 10
#: For the same reason, only one class counts for every so many rows.
_ROWS_PER_CLASS = 75
#: The share of the time that one model's folds should take.
_USUAL_TIME_SHARE = 0.05
#: The share that they may take, before features and rows are given up.
_MAX_TIME_SHARE = 0.15
#: If one model's folds and refit would take more than this share, a quick model is scored first.
_RISKY_TIME_SHARE = 0.5
_MIN_FOLDS = 2
_MAX_FOLDS = 5
#: However short the time is, a slow learner may see this many features.
_MIN_FEATURES = 100
#: However short the time is, the folds hold this many rows.
_MIN_ROWS = 1500
#: On a table of more rows, a search's learners start on a sample, and get more rows in steps.
_LONG_ROWS = 15_000
#: They start on at most this many.
_MAX_FIRST_ROWS = 5000
#: At that size, one model's folds should take this share of the time.
_FIRST_TIME_SHARE = 0.015
#: The folds of such a table test this many times as many rows.
_TEST_ROWS_FACTOR = 4
#: They test more if that is needed to hold this many outside the largest class.
_RARE_TEST_ROWS = 500
#: If the time allows LightGBM this share of the rows, it gets them all.
_NEARLY_ALL_SHARE = 0.6
#: Its folds hold at most this many cells. Every learner's input is copied from them.
_MAX_FOLD_CELLS = 40_000_000


class WorkLimits(NamedTuple):
    """How much of the table a search has time for."""

    n_folds: int
    #: The share of the features that a slow learner may see.
    feature_share: float
    #: The share of the rows that the folds hold.
    row_share: float
    #: The same for their test rows.
    test_share: float
    #: The rows that a learner is fitted on at first, if not all.
    first_rows: int | None = None
    #: The same for the first seeds of LightGBM, which gains most from rows and is quick.
    boosting_rows: int | None = None


def limit_work(data: Dataset, seconds: float) -> WorkLimits:
    """First give up folds, then the slow learners' features, and then the folds' rows."""
    n_rows, n_features = data.shape
    fits_in_time = seconds / _seconds_per_fit(data)
    # Together, k folds cost as much as k - 1 fits on all rows.
    n_folds = int(np.clip(1 + _USUAL_TIME_SHARE * fits_in_time, _MIN_FOLDS, _MAX_FOLDS))
    # How many fits on the whole table one model may cost. Below one, the table has to shrink.
    fits_per_model = min(_MAX_TIME_SHARE * fits_in_time, _MAX_FOLDS)

    # The time of a fit grows with the root of the features, and in proportion to the rows.
    feature_share = max(fits_per_model**2, _MIN_FEATURES / n_features)
    feature_share = min(float(f"{feature_share:.2g}"), 1.0)
    row_share = fits_per_model / math.sqrt(feature_share)
    if data.times is not None:
        # Of only two folds in time, the earlier one would have too few rows to learn from.
        n_folds = _MAX_FOLDS
        row_share *= _MIN_FOLDS / _MAX_FOLDS
    row_share = min(max(row_share, _MIN_ROWS / n_rows), 1.0)
    return WorkLimits(n_folds, feature_share, row_share, test_share=row_share)


def limit_work_in_steps(data: Dataset, seconds: float) -> WorkLimits:
    """The same for a search that gives its best learners more rows as far as there is time."""
    n_rows = data.shape[0]
    limits = limit_work(data, seconds)
    if n_rows <= _LONG_ROWS:
        return limits

    rows_per_second = n_rows / _seconds_per_fit(data)
    affordable = _FIRST_TIME_SHARE * seconds * rows_per_second / limits.n_folds
    first_rows = int(round(np.clip(affordable, _MIN_ROWS, _MAX_FIRST_ROWS), -2))
    feature_share = limit_work(data.sample(limits.n_folds * first_rows), seconds).feature_share

    n_cells = limits.n_folds * data.features.values.size
    row_share = min(max(_MAX_FOLD_CELLS / n_cells, limits.row_share), 1.0)
    rare_share = 2 * _RARE_TEST_ROWS / max(n_informative_rows(data.target), 1)
    test_share = min(max(_TEST_ROWS_FACTOR * first_rows / n_rows, rare_share), row_share)

    affordable_share = limits.row_share * math.sqrt(limits.feature_share / feature_share)
    boosting_rows = None
    if affordable_share < _NEARLY_ALL_SHARE:
        boosting_rows = max(int(round(affordable_share * n_rows / limits.n_folds, -2)), first_rows)
    return WorkLimits(
        limits.n_folds, feature_share, row_share, test_share, first_rows, boosting_rows
    )


def is_short_of_time(
    data: Dataset, folds: Sequence[Fold], limits: WorkLimits, seconds: float
) -> bool:
    """Whether a slow learner may well fail to be scored on the folds and refitted in time."""
    n_rows = data.shape[0]
    # The refit is one more fit on all rows.
    fit_sizes = [*(len(train) for train, _ in folds), n_rows]
    n_fits = np.minimum(fit_sizes, limits.first_rows or n_rows).sum() / n_rows
    seconds_needed = n_fits * _seconds_per_fit(data) * math.sqrt(limits.feature_share)
    return seconds_needed > _RISKY_TIME_SHARE * seconds


def _seconds_per_fit(data: Dataset) -> float:
    """About what LightGBM needs for all rows. It grows one set of trees for two classes."""
    n_rows, n_features = data.shape
    per_class = (n_rows + _OVERHEAD_ROWS) * math.sqrt(n_features) / _WORK_PER_SECOND
    n_classes = data.target.n_outputs
    if n_classes <= 2:
        return per_class
    return per_class * min(n_classes, _MAX_COUNTED_CLASSES, math.ceil(n_rows / _ROWS_PER_CLASS))


def sample_of_rows(data: Dataset, rows: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A ``share`` of a fold's training or test ``rows``, drawn so that every class remains."""
    size = max(round(share * len(rows)), 2)
    return rows[sample_rows(data.target.take(rows), size, seed)]

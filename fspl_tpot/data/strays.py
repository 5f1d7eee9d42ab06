"""Stray values of a numeric target, such as one 9999 among values near 100.

One such value outweighs all other rows in a squared error. The largest values of a heavy tail are
no strays, so the gap that makes one grows with the tail of the other values.
"""

from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import Target
from fspl_tpot.runtime.errors import InputWarning, list_names

#: It takes this many values other than the median to tell what is usual.
_MIN_VALUES = 20
#: Up to this many values can be strays, however they differ.
_MAX_DIFFERENT_STRAYS = 3
#: A table has at most one stray, or one for this many rows.
_ROWS_PER_STRAY = 100
#: A stray is at least this many times as far from the median as any other value.
_MIN_DISTANCE_RATIO = 5
#: The heaviness of the tail is measured on this share of the values.
_TAIL_SHARE = 0.05
#: It is measured on at least this many.
_MIN_TAIL_VALUES = 10
#: A tail of that heaviness has a gap as wide as a stray's with about this probability.
_FALSE_ALARM_RATE = 0.001


def find_strays(target: Target) -> np.ndarray:
    """A mask of the rows in which a numeric target, or one of several, has a stray value."""
    is_stray = np.zeros(len(target), dtype=bool)
    for part in target.parts:
        if part.is_regression and part.values.ndim == 1:
            is_stray |= _strays_among(part.values)
    return is_stray


def _strays_among(y: np.ndarray) -> np.ndarray:
    distances = np.abs(y - np.median(y))
    ordered = np.sort(distances[distances > 0])[::-1]
    n_tail = max(int(_TAIL_SHARE * len(ordered)), _MIN_TAIL_VALUES)
    max_strays = min(max(len(y) // _ROWS_PER_STRAY, 1), len(ordered) - _MIN_VALUES)
    if max_strays < 1:
        return np.zeros(len(y), dtype=bool)
    ratios = ordered[:max_strays] / ordered[1 : max_strays + 1]
    counts_before_gaps = np.flatnonzero(ratios >= _MIN_DISTANCE_RATIO) + 1

    for n_strays in counts_before_gaps[::-1]:
        is_stray = distances >= ordered[n_strays - 1]
        # More values that differ are a kind of rows of their own. One repeated value is a code.
        if n_strays > _MAX_DIFFERENT_STRAYS and np.ptp(y[is_stray]) > 0:
            continue
        # This is Hill's estimate. In such a tail, the logarithm of the ratio between the two
        # largest values is exponentially distributed, with the estimate as its mean.
        tail = ordered[n_strays : n_strays + n_tail + 1]
        heaviness = np.mean(np.log(tail[:-1] / tail[-1]))
        if np.log(ratios[n_strays - 1]) > heaviness * -np.log(_FALSE_ALARM_RATE):
            return is_stray
    return np.zeros(len(y), dtype=bool)


def usual_range(values: np.ndarray, is_stray: np.ndarray) -> tuple[float, float]:
    """Limits that the strays are outside of, and that the other values are well within."""
    median = np.median(values)
    distances = np.abs(values - median)
    reach = (distances[~is_stray].max() + distances[is_stray].min()) / 2
    return float(median - reach), float(median + reach)


def stray_warning(X: Table, rows: np.ndarray, target: Target, is_stray: np.ndarray) -> InputWarning:
    """Name the strays, where the ``target`` is that of the given ``rows`` of ``X``."""
    positions = rows[is_stray]
    names = X.index[positions].tolist() if isinstance(X, pd.DataFrame) else positions.tolist()
    values = [_shown(target, row) for row in np.flatnonzero(is_stray).tolist()]
    noun = "row" if len(names) == 1 else "rows"
    otherwise = "If such values are real, predict the target's logarithm or its rank."
    return InputWarning(
        f"Left out, because the target lies far from all its other values: the {noun} with the "
        f"index {list_names(names)}, where it is {list_names(values)}.",
        f"Correct or drop the {noun}. {otherwise}",
        f"Correct or drop data {noun} {list_names((positions + 1).tolist())}. {otherwise}",
    )


def _shown(target: Target, row: int) -> Any:
    """A row's value without a needless ``.0``; of several targets, those that are numbers."""
    numbers = [float(part.values[row]) for part in target.parts if part.is_regression]
    short = [int(number) if str(number).endswith(".0") else number for number in numbers]
    return short[0] if len(short) == 1 else tuple(short)

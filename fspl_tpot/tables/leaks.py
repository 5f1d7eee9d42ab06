"""Columns that give the target away."""

import warnings

import numpy as np
import pandas as pd

from fspl_tpot.tables.folds import sample_rows
from fspl_tpot.tables.frames import Table, column_names, take_columns, take_rows, to_dense

_MIN_ROWS = 20
_PROBE_ROWS = 60


class LeakWarning(UserWarning):
    """A column is the target under other labels."""


def find_leaks(X: Table, codes: np.ndarray) -> list[str]:
    """The columns that have one value a class, and a different one for each class."""
    if len(codes) < _MIN_ROWS:
        return []
    # A few rows rule out nearly every column, so that only suspects are read in full.
    probe = sample_rows(codes, _PROBE_ROWS, seed=0)
    sample = take_rows(X, probe)
    if isinstance(X, pd.DataFrame):
        sample = sample.to_numpy(dtype=object, na_value=None)
    _, first, place = np.unique(codes[probe], return_index=True, return_inverse=True)
    differs = np.ravel((sample != sample[first[place]]).sum(axis=0)) > 0
    separates = to_dense(sample[first[:1]] != sample[first[1:2]]).ravel()
    leaks = []
    for position in np.flatnonzero(separates & ~differs):
        values = pd.factorize(to_dense(take_columns(X, np.array([position]))).ravel())[0] + 1
        pairs = len(np.unique(values * (codes.max() + 1) + codes))
        if pairs == len(first) == len(np.unique(values)):
            leaks.append(str(column_names(X)[position]))
    return leaks


def warn_of_leaks(X: Table, codes: np.ndarray) -> list[str]:
    """Warn of the columns that :func:`find_leaks` finds, and return them."""
    if leaks := find_leaks(X, codes):
        warnings.warn(
            f"Likely leak: {', '.join(map(repr, leaks[:10]))} is a copy of the target. Drop it "
            "unless it is known at the time of prediction.",
            LeakWarning,
            stacklevel=3,
        )
    return leaks

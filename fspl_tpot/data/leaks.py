"""Columns that give the target away."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import Table, column_names, take_columns, take_rows, to_dense
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import is_continuous

_MIN_ROWS = 20
_PROBE_ROWS = 60


class LeakWarning(UserWarning):
    """A column is the target under other labels."""


def find_leaks(X: Table, y: np.ndarray) -> list[str]:
    """The columns that relabel the classes or, for regression, put the rows in the same order."""
    if len(y) < _MIN_ROWS:
        return []
    positions = _same_order(X, y) if is_continuous(y) else _relabellings(X, y)
    return [str(name) for name in column_names(X)[positions]]


def _same_order(X: Table, y: np.ndarray) -> list[int]:
    def follow(values: Table, y: np.ndarray) -> np.ndarray:
        order = np.argsort(y, kind="stable")
        steps = np.sign(np.diff(to_dense(values).astype(float)[order], axis=0))
        expected = np.sign(np.diff(y[order]))[:, None]
        return (steps == expected).all(axis=0) | (steps == -expected).all(axis=0)

    probe = sample_rows(y, _PROBE_ROWS, seed=0)
    sample = take_rows(X, probe)
    if sparse.issparse(X):
        suspects = np.unique(sample.nonzero()[1])
    else:
        dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype] * X.shape[1]
        suspects = np.flatnonzero([dtype.kind in "biuf" for dtype in dtypes])
    if np.ptp(y[probe]) > 0:
        suspects = suspects[follow(_floats(take_columns(sample, suspects)), y[probe])]
    return [i for i in suspects if follow(_floats(take_columns(X, np.array([i]))), y)[0]]


def _floats(X: Table) -> Table:
    return X.to_numpy(dtype=float, na_value=np.nan) if isinstance(X, pd.DataFrame) else X


def _relabellings(X: Table, codes: np.ndarray) -> list[int]:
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
            leaks.append(int(position))
    return leaks


def warn_of_leaks(X: Table, y: np.ndarray) -> list[str]:
    """Warn of the columns that ``find_leaks`` finds, and return them."""
    if leaks := find_leaks(X, y):
        warnings.warn(
            f"Likely leak: {', '.join(map(repr, leaks[:10]))} is a copy of the target. Drop it "
            "unless it is known at the time of prediction.",
            LeakWarning,
            stacklevel=3,
        )
    return leaks

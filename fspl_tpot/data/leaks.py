"""Features that give the target away."""

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target

_MIN_ROWS = 20
_SAMPLED_ROWS = 60


class LeakWarning(UserWarning):
    """A feature is the target under other labels.

    Examples
    --------
    >>> import warnings
    >>> from fspl_tpot import filter_scores
    >>> y = [0, 1] * 10
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     scores = filter_scores([[label] for label in y], y)
    >>> caught[0].category.__name__
    'LeakWarning'
    """


def find_leaks(table: ParsedTable, target: Target) -> list[int]:
    """The features that relabel the classes or, for regression, put the rows in the same order."""
    if len(target) < _MIN_ROWS or target.values.ndim > 1 or not target.varies:
        return []
    # A few rows rule out nearly every feature, so that only suspects are read in full.
    rows = sample_rows(target, _SAMPLED_ROWS, seed=0)
    sample, suspects = table.values[rows], np.arange(table.shape[1])
    if sparse.issparse(sample):
        suspects = np.unique(sample.nonzero()[1])
        sample = sample[:, suspects].toarray()
    follows = _keeps_order if target.is_regression else _relabels
    return [
        position
        for position in suspects[follows(sample, target.values[rows])].tolist()
        if follows(to_dense(table.values[:, [position]]), target.values)[0]
    ]


def _keeps_order(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    order = np.argsort(y, kind="stable")
    steps, expected = np.sign(np.diff(values[order], axis=0)), np.sign(np.diff(y[order]))[:, None]
    return (steps == expected).all(axis=0) | (steps == -expected).all(axis=0)


def _relabels(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values, nan=np.finfo(float).max)
    _, first, position = np.unique(y, return_index=True, return_inverse=True)
    one_per_class = (values == values[first[position]]).all(axis=0)
    return one_per_class & np.diff(np.sort(values[first], axis=0), axis=0).all(axis=0)

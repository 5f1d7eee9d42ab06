"""Features that give the target away."""

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.identifiers import names_a_subject
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target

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
    if target.has_several or target.task == SURVIVAL:
        times, events = target.values[:, 0], target.values[:, -1].astype(np.intp)
        parts = (
            target.parts
            if target.has_several
            else [Target(times, REGRESSION), Target(events, CLASSIFICATION)]
        )
        return sorted({position for part in parts for position in find_leaks(table, part)})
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


def find_subjects(table: ParsedTable, target: Target, names: pd.Index) -> list[int]:
    """The identifiers of many subjects, each of which has one value of the target in all its rows.

    A model would only look that value up, and learn nothing about a new subject.
    """
    found, outcomes = [], pd.DataFrame(target.values)
    for position, category in table.categories.items():
        if len(category.levels) >= _MIN_ROWS and names_a_subject(names[position]):
            counts = outcomes.groupby(table.values[:, position]).nunique()
            found += [position] * bool((counts == 1).to_numpy().mean() >= 0.9)
    return found


def _keeps_order(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    order = np.argsort(y, kind="stable")
    steps, expected = np.sign(np.diff(values[order], axis=0)), np.sign(np.diff(y[order]))[:, None]
    return (steps == expected).all(axis=0) | (steps == -expected).all(axis=0)


def _relabels(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values, nan=np.finfo(float).max)
    _, first, position = np.unique(y, return_index=True, return_inverse=True)
    one_per_class = (values == values[first[position]]).all(axis=0)
    return one_per_class & np.diff(np.sort(values[first], axis=0), axis=0).all(axis=0)

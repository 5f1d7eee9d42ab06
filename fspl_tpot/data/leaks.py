"""Features that give the target away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.identifiers import names_a_subject
from fspl_tpot.data.near_copies import MIN_ROWS, find_near_copies
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target
from fspl_tpot.runtime.errors import list_names

#: The sentences on the suspects begin with these words.
POSSIBLE_LEAK = "Possible leak:"
#: This many rows rule out nearly every feature, so that only suspects are read in full.
_SAMPLED_ROWS = 60
#: An identifier of subjects has at least this many levels.
_MIN_SUBJECTS = 20
#: An identifier gives the target away if this share of its subjects have one value of the target.
_MIN_CONSTANT_SHARE = 0.9


class LeakWarning(UserWarning):
    """A feature is the target under other labels, or nearly so.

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
    leaks: set[int] = set()
    for column in _columns_of(target):
        leaks.update(_copies_of(column, table))
    return sorted(leaks)


def find_suspects(table: ParsedTable, target: Target, leaks: list[int]) -> list[int]:
    """The features, besides the ``leaks``, that alone give the target away in nearly all rows."""
    among = np.ones(table.shape[1], dtype=bool)
    among[leaks] = False
    among[[position for position, kind in table.types.items() if kind == SetAside()]] = False
    suspects: set[int] = set()
    for column in _columns_of(target):
        if _can_be_checked(column):
            suspects.update(find_near_copies(table, column, among))
    return sorted(suspects)


def describe_suspects(names: Sequence[str]) -> str:
    """What every warning, explanation and report says of the suspects."""
    subject = list_names(names) if len(names) == 1 else f"each of {list_names(names)}"
    return (
        f"{POSSIBLE_LEAK} {subject} alone predicts the target almost perfectly. Drop it unless it "
        "is known at the time of prediction."
    )


def _can_be_checked(target: Target) -> bool:
    return len(target) >= MIN_ROWS and target.values.ndim == 1 and target.varies


def _columns_of(target: Target) -> list[Target]:
    """Each column of a target as a target of its own, since a copy of any one is a leak."""
    if target.task == SURVIVAL:
        times, events = target.values.T
        return [Target(times, REGRESSION), Target(events.astype(np.intp), CLASSIFICATION)]
    return target.parts


def _copies_of(target: Target, table: ParsedTable) -> list[int]:
    if not _can_be_checked(target):
        return []
    rows = sample_rows(target, _SAMPLED_ROWS, seed=0)
    sample = table.values[rows]
    if sparse.issparse(sample):
        # A feature that is zero in all these rows cannot follow the target.
        _, filled_columns = sample.nonzero()
        candidates = np.unique(filled_columns)
        sample = sample[:, candidates].toarray()
    else:
        candidates = np.arange(table.shape[1])
    follows = _keeps_order if target.is_regression else _relabels
    suspects = candidates[follows(sample, target.values[rows])]
    copies = []
    for position in suspects.tolist():
        column = to_dense(table.values[:, [position]])
        if follows(column, target.values)[0]:
            copies.append(position)
    return copies


def find_subjects(table: ParsedTable, target: Target, names: pd.Index) -> list[int]:
    """The identifiers of many subjects, each of which has one value of the target in all its rows.

    A model would only look that value up, and learn nothing about a new subject.
    """
    outcomes = pd.DataFrame(target.values)
    found = []
    for position, category in table.categories.items():
        if len(category.levels) < _MIN_SUBJECTS or not names_a_subject(names[position]):
            continue
        outcomes_per_subject = outcomes.groupby(table.values[:, position]).nunique()
        constant_share = np.mean(outcomes_per_subject.to_numpy() == 1)
        if constant_share >= _MIN_CONSTANT_SHARE:
            found.append(position)
    return found


def _keeps_order(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column, whether it sorts the rows as ``y`` does or in reverse, with equal ties."""
    order = np.argsort(y, kind="stable")
    steps = np.sign(np.diff(values[order], axis=0))
    steps_of_y = np.sign(np.diff(y[order]))[:, None]
    rises_with_y = (steps == steps_of_y).all(axis=0)
    falls_with_y = (steps == -steps_of_y).all(axis=0)
    return rises_with_y | falls_with_y


def _relabels(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column, whether each class has one value in it, which no other class has."""
    # A missing value can stand for a class too, but NaN does not equal itself.
    values = np.nan_to_num(values, nan=np.finfo(float).max)
    _, first_rows, class_of_row = np.unique(y, return_index=True, return_inverse=True)
    value_of_class = values[first_rows]
    is_constant_in_classes = (values == value_of_class[class_of_row]).all(axis=0)
    gaps = np.diff(np.sort(value_of_class, axis=0), axis=0)
    differs_between_classes = gaps.all(axis=0)
    return is_constant_in_classes & differs_between_classes

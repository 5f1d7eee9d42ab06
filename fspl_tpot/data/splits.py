"""Folds and samples that adapt to small classes and respect groups and time."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.runtime.inner_fits import inner_fits

#: The positions of the training rows, and those of the test rows.
Fold = tuple[np.ndarray, np.ndarray]
#: A group is small if it is at most this share of a fold.
_SMALL_GROUP_SHARE = 0.05
#: In time, the groups that a fold tests may take this share of its earlier rows out of training.
_MAX_WITHHELD_SHARE = 0.5
#: A proportional sample has this many rows of each class, if its size allows.
_MIN_ROWS_PER_CLASS = 3
#: A sample that keeps rare classes has this many rows of each, whatever its size.
_MIN_ROWS_PER_RARE_CLASS = 2
#: A warning names at most this many classes.
_SHOWN_CLASSES = 10


def make_folds(
    target: Target,
    count: int,
    *,
    seed: int,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> list[Fold]:
    """Shuffled, stratified folds, fewer of them if the rows demand it.

    The only row of a class is always trained on. A group is never on both sides. With ``times``,
    each test fold is later than its training rows.
    """
    if times is not None:
        folds = _forward_folds(count, times, groups, seed)
    else:
        folds = _stratified_folds(count, target.strata, groups, seed)
    return usable_folds(folds, target)


def usable_folds(folds: list[Fold], target: Target) -> list[Fold]:
    """Those that have something to learn from, and something to test."""
    usable = [(train, test) for train, test in folds if len(test) and target.take(train).varies]
    if not usable:
        raise ValueError(
            "Cannot cross-validate: no fold has two classes or values to train on. Check the "
            "groups and the order in time."
        )
    return usable


def _stratified_folds(
    n_splits: int, strata: np.ndarray, groups: np.ndarray | None, seed: int
) -> list[Fold]:
    if groups is None:
        group_codes = np.arange(len(strata))
    else:
        _, group_codes = np.unique(groups, return_inverse=True)
    group_sizes = np.bincount(group_codes)
    largest_class = np.bincount(strata).max()
    n_splits = min(n_splits, largest_class, len(group_sizes))
    if n_splits < 2:
        cause = "each class has one row" if largest_class < 2 else "all rows are in one group"
        raise ValueError(f"Cannot cross-validate: {cause}.")
    if group_sizes.max() == 1:
        return _folds_of_single_rows(n_splits, strata, seed)
    if group_sizes.max() > _SMALL_GROUP_SHARE * len(strata) / n_splits:
        return _folds_of_large_groups(n_splits, strata, group_codes, seed)
    return _folds_of_small_groups(n_splits, strata, group_codes, seed)


def _folds_of_single_rows(n_splits: int, strata: np.ndarray, seed: int) -> list[Fold]:
    rows = _testable_rows(strata)
    splitter = StratifiedKFold(n_splits, shuffle=True, random_state=seed)
    # This silences scikit-learn's warning of small classes. warn_of_small_classes says it once.
    with inner_fits():
        splits = list(splitter.split(rows, strata[rows]))
    return [_fold_that_tests(rows[test], len(strata)) for _, test in splits]


def _folds_of_large_groups(
    n_splits: int, strata: np.ndarray, groups: np.ndarray, seed: int
) -> list[Fold]:
    # The groups are shuffled here, since shuffle=True does not stratify before scikit-learn 1.8.
    new_codes = np.random.default_rng(seed).permutation(int(groups.max()) + 1)
    splitter = StratifiedGroupKFold(n_splits)
    # This too would warn of small classes.
    with inner_fits():
        return list(splitter.split(np.arange(len(strata)), strata, new_codes[groups]))


def _folds_of_small_groups(
    n_splits: int, strata: np.ndarray, groups: np.ndarray, seed: int
) -> list[Fold]:
    """Sort the groups by their rarest class and their size, and give them to the folds in turn.

    ``StratifiedGroupKFold`` would take minutes on many small groups.
    """
    class_sizes = np.bincount(strata)
    group_sizes = np.bincount(groups)
    # Rare classes sort first. The fraction keeps apart the classes that are equally large.
    class_keys = class_sizes[strata] + strata / len(class_sizes)
    rarest_class = np.full(len(group_sizes), np.inf)
    np.minimum.at(rarest_class, groups, class_keys)
    tie_breaks = np.random.default_rng(seed).random(len(group_sizes))
    order = np.lexsort([tie_breaks, group_sizes, rarest_class])
    fold_of_group = np.argsort(order) % n_splits
    rows = _testable_rows(strata)
    fold_of_row = fold_of_group[groups[rows]]
    return [_fold_that_tests(rows[fold_of_row == fold], len(strata)) for fold in range(n_splits)]


def _testable_rows(strata: np.ndarray) -> np.ndarray:
    """All rows but those that are alone in their class, which must always be trained on."""
    class_sizes = np.bincount(strata)
    return np.flatnonzero(class_sizes[strata] > 1)


def _fold_that_tests(test: np.ndarray, n_rows: int) -> Fold:
    train = np.delete(np.arange(n_rows), test)
    return train, test


def _forward_folds(
    n_splits: int, times: np.ndarray, groups: np.ndarray | None, seed: int
) -> list[Fold]:
    """Cut time into periods. Each but the first tests a model of the rows that came before it."""
    distinct_times, time_ranks = np.unique(times, return_inverse=True)
    n_periods = min(n_splits + 1, len(distinct_times))
    periods = np.array_split(np.arange(len(distinct_times)), n_periods)
    folds = []
    for period in periods[1:]:
        train = np.flatnonzero(time_ranks < period[0])
        test = np.flatnonzero((time_ranks >= period[0]) & (time_ranks <= period[-1]))
        folds.append((train, test))
    if groups is None:
        return folds

    # The groups wait for their turn to be tested in a random queue.
    queue = np.random.default_rng(seed).permutation(pd.unique(groups))
    separated = []
    for train, test in folds:
        tested_groups = _groups_to_test(queue, groups[train], groups[test])
        is_tested = np.isin(groups, tested_groups)
        separated.append((train[~is_tested[train]], test[is_tested[test]]))
        queue = np.r_[queue[~np.isin(queue, tested_groups)], tested_groups]
    return separated


def _groups_to_test(queue: np.ndarray, earlier: np.ndarray, current: np.ndarray) -> np.ndarray:
    """The groups that a period tests, given the group of each earlier row and of each of its own.

    A tested group cannot be trained on. So a new group is always tested, and the others are taken
    from the front of the queue until about half of the earlier rows are theirs.
    """
    candidates = queue[np.isin(queue, current)]
    n_earlier = pd.Series(earlier).value_counts().reindex(candidates, fill_value=0).to_numpy()
    # A group that straddles the limit goes to the side that has its middle.
    middles = np.cumsum(n_earlier) - n_earlier / 2
    is_affordable = middles < _MAX_WITHHELD_SHARE * len(earlier)
    return candidates[is_affordable | (n_earlier == 0)]


def sample_rows(target: Target, size: int, seed: int) -> np.ndarray:
    """About ``size`` positions, ascending, in proportion to the classes and three of each."""
    if len(target) <= size:
        return np.arange(len(target))
    strata = target.strata
    class_sizes = np.bincount(strata)
    # Each class gets a few rows first.
    equal_share = max(size // len(class_sizes), 1)
    guaranteed = np.minimum(class_sizes, min(_MIN_ROWS_PER_CLASS, equal_share))
    # The places that remain are shared in proportion to the rows that remain.
    places_left = max(size - guaranteed.sum(), 0)
    rows_left = class_sizes - guaranteed
    proportional = rows_left * places_left // max(rows_left.sum(), 1)
    return _draw(strata, guaranteed + proportional, seed)


def sample_keeping_rare(target: Target, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` positions, of each class equally many if it has them, and their weights."""
    strata = target.strata
    class_sizes = np.bincount(strata)
    cap = max(_rows_per_class(class_sizes, size), _MIN_ROWS_PER_RARE_CLASS)
    quotas = np.minimum(class_sizes, cap)
    rows = _draw(strata, quotas, seed)
    drawn_classes = strata[rows]
    weights = class_sizes[drawn_classes] / quotas[drawn_classes]
    return rows, weights


def _rows_per_class(class_sizes: np.ndarray, size: int) -> int:
    """The most rows that any class may keep, if all together are to keep ``size`` rows."""
    ascending = np.sort(class_sizes)
    # For each class, suppose that all smaller ones stay whole, and the others share what is left.
    rows_of_smaller = np.cumsum(ascending) - ascending
    n_sharing = np.arange(len(ascending), 0, -1)
    shares = (size - rows_of_smaller) // n_sharing
    return shares.max()


def _draw(strata: np.ndarray, quotas: np.ndarray, seed: int) -> np.ndarray:
    """Random positions in ascending order, from each class as many as its quota."""
    class_sizes = np.bincount(strata)
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    by_class = shuffled[np.argsort(strata[shuffled], kind="stable")]
    class_starts = np.cumsum(class_sizes) - class_sizes
    place_in_class = np.arange(len(strata)) - np.repeat(class_starts, class_sizes)
    is_drawn = place_in_class < np.repeat(quotas, class_sizes)
    return np.sort(by_class[is_drawn])


def warn_of_small_classes(target: Target, cv: Any) -> None:
    """Say once which classes are too small to be in every test fold."""
    if not isinstance(cv, Integral) or target.task != CLASSIFICATION:
        return
    class_sizes = np.bincount(target.values, minlength=len(target.classes))
    small = target.classes[class_sizes < int(cv)].tolist()
    if small:
        warnings.warn(
            f"These classes have fewer rows than the {cv} folds, so scores say little about "
            f"them: {small[:_SHOWN_CLASSES]}.",
            stacklevel=3,
        )

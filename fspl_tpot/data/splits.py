"""Folds and samples that adapt to small classes and respect groups and time."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from fspl_tpot.data.target import Target

Fold = tuple[np.ndarray, np.ndarray]


def make_folds(
    target: Target,
    cv: Any,
    *,
    seed: int,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> list[Fold]:
    """Training and test positions for ``cv``: a number of folds, a splitter, or folds.

    A number gives shuffled, stratified folds, fewer of them if the rows demand it. The only row
    of a class is always trained on. A group is never on both sides. With ``times``, each test
    fold is later than its training rows. Rows of weight zero are on neither side.
    """
    if not isinstance(cv, Integral):
        if times is not None:
            raise ValueError("times needs a number as cv. A splitter orders the rows itself.")
        rows = np.arange(len(target))  # A side may be a mask.
        splits = check_cv(cv).split(np.zeros((len(rows), 1)), target.values, groups)
        folds = [(rows[train], rows[test]) for train, test in splits]
    elif times is not None:
        folds = _forward_folds(int(cv), times, groups)
    else:
        folds = _stratified_folds(int(cv), target.strata, groups, seed)
    if (weights := target.weights) is not None:
        folds = [(train[weights[train] > 0], test[weights[test] > 0]) for train, test in folds]
    if folds := [(train, test) for train, test in folds if len(test) and target.take(train).varies]:
        return folds
    raise ValueError(
        "Cannot cross-validate: no fold has two classes or values to train on. Check the groups "
        "and the order in time."
    )


def _stratified_folds(
    n_splits: int, strata: np.ndarray, groups: np.ndarray | None, seed: int
) -> list[Fold]:
    counts, everything = np.bincount(strata), np.arange(len(strata))
    n_splits = min(n_splits, counts.max(), len(strata if groups is None else np.unique(groups)))
    if n_splits < 2:
        cause = "each class has one row" if counts.max() < 2 else "all rows are in one group"
        raise ValueError(f"Cannot cross-validate: {cause}.")
    if groups is None:
        rows = everything[counts[strata] > 1]
        splitter = StratifiedKFold(n_splits, shuffle=True, random_state=seed)
    else:  # Its own shuffle=True does not stratify before scikit-learn 1.8.
        rows, splitter = everything, StratifiedGroupKFold(n_splits)
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # warn_of_small_classes says it, once.
        splits = splitter.split(rows, strata[rows], groups)
        return [(np.delete(everything, rows[test]), rows[test]) for _, test in splits]


def _forward_folds(n_splits: int, times: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    moments, moment = np.unique(times, return_inverse=True)
    folds = []
    for span in np.array_split(np.arange(len(moments)), min(n_splits + 1, len(moments)))[1:]:
        train = np.flatnonzero(moment < span[0])
        test = np.flatnonzero((moment >= span[0]) & (moment <= span[-1]))
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        folds.append((train, test))
    return folds


def sample_rows(target: Target, size: int, seed: int) -> np.ndarray:
    """About ``size`` positions, ascending, in proportion to the classes and three of each."""
    if len(target) <= size:
        return np.arange(len(target))
    codes = target.strata
    counts = np.bincount(codes)
    floor = np.minimum(counts, min(3, max(size // len(counts), 1)))
    spare = counts - floor
    quota = floor + spare * max(size - floor.sum(), 0) // max(spare.sum(), 1)
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    place = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place < np.repeat(quota, counts)])


def warn_of_small_classes(target: Target, cv: Any) -> None:
    """Say once which classes are too small to be in every test fold."""
    if isinstance(cv, Integral) and not target.is_regression:
        counts = np.bincount(target.values, minlength=len(target.classes))
        if small := target.classes[counts < int(cv)].tolist():
            warnings.warn(
                f"These classes have fewer rows than the {cv} folds, so scores say little about "
                f"them: {small[:10]}.",
                stacklevel=3,
            )

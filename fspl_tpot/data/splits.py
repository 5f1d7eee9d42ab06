"""Folds and samples that adapt to small classes and respect groups and time."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.runtime.inner_fits import inner_fits

Fold = tuple[np.ndarray, np.ndarray]
#: A group is small if it is at most this share of a fold.
_SMALL_GROUP = 0.05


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
        return usable_folds(_forward_folds(count, times, groups), target)
    return usable_folds(_stratified_folds(count, target.strata, groups, seed), target)


def usable_folds(folds: list[Fold], target: Target) -> list[Fold]:
    """Those that have something to learn from, and something to test."""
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
    groups = everything if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if (n_splits := min(n_splits, counts.max(), len(sizes))) < 2:
        cause = "each class has one row" if counts.max() < 2 else "all rows are in one group"
        raise ValueError(f"Cannot cross-validate: {cause}.")
    rows = everything[counts[strata] > 1]
    with inner_fits():  # warn_of_small_classes says it, once.
        if sizes.max() == 1:
            splits = StratifiedKFold(n_splits, shuffle=True, random_state=seed).split(
                rows, strata[rows]
            )
            return [(np.delete(everything, rows[test]), rows[test]) for _, test in splits]
        if sizes.max() > _SMALL_GROUP * len(strata) / n_splits:
            # Its own shuffle=True does not stratify before scikit-learn 1.8.
            shuffled = np.random.default_rng(seed).permutation(len(sizes))[groups]
            return list(StratifiedGroupKFold(n_splits).split(everything, strata, shuffled))
    # That class takes minutes on many small groups, which can be dealt out like cards.
    rarest = np.full(len(sizes), np.inf)
    np.minimum.at(rarest, groups, counts[strata] + strata / len(counts))
    order = np.lexsort([np.random.default_rng(seed).random(len(sizes)), sizes, rarest])
    fold_of = (np.argsort(order) % n_splits)[groups[rows]]
    tests = (rows[fold_of == fold] for fold in range(n_splits))
    return [(np.delete(everything, test), test) for test in tests]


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
    counts = np.bincount(target.strata)
    floor = np.minimum(counts, min(3, max(size // len(counts), 1)))
    spare = counts - floor
    return _draw(
        target.strata, floor + spare * max(size - floor.sum(), 0) // max(spare.sum(), 1), seed
    )


def sample_keeping_rare(target: Target, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` positions, of each class equally many if it has them, and their weights."""
    strata = target.strata
    counts = np.bincount(strata)
    ordered = np.sort(counts)
    level = ((size - np.cumsum(ordered) + ordered) // np.arange(len(counts), 0, -1)).max()
    quota = np.minimum(counts, max(level, 2))
    rows = _draw(strata, quota, seed)
    return rows, counts[strata[rows]] / quota[strata[rows]]


def _draw(codes: np.ndarray, quota: np.ndarray, seed: int) -> np.ndarray:
    counts = np.bincount(codes)
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    place = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place < np.repeat(quota, counts)])


def warn_of_small_classes(target: Target, cv: Any) -> None:
    """Say once which classes are too small to be in every test fold."""
    if isinstance(cv, Integral) and target.task == CLASSIFICATION:
        counts = np.bincount(target.values, minlength=len(target.classes))
        if small := target.classes[counts < int(cv)].tolist():
            warnings.warn(
                f"These classes have fewer rows than the {cv} folds, so scores say little about "
                f"them: {small[:10]}.",
                stacklevel=3,
            )

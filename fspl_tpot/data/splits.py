"""Splits that adapt to small classes and respect groups and time."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from fspl_tpot.data.target import Labels, is_continuous, strata

Fold = tuple[np.ndarray, np.ndarray]


def make_folds(
    y: np.ndarray, cv: Any, *, seed: int, groups: Any = None, times: Any = None
) -> list[Fold]:
    """Training and test positions for ``cv``: a number of folds, a splitter, or folds.

    A number gives shuffled, stratified folds, fewer of them if the rows demand it. The only row
    of a class is always trained on. A group is never on both sides. With ``times``, each test
    fold is later than its training rows.
    """
    codes = strata(y)
    if groups is not None:
        groups = _group_codes(groups, len(codes))
    if not isinstance(cv, Integral):
        if times is not None:
            raise ValueError("times needs a number as cv. A splitter orders the rows itself.")
        folds = check_cv(cv).split(np.zeros((len(y), 1)), y, groups)
        rows = np.arange(len(y))  # A side may be a mask.
        return _trainable(y, [(rows[train], rows[test]) for train, test in folds])
    if int(cv) < 2:
        raise ValueError(f"cv must be at least 2, got {cv!r}.")
    if times is not None:
        return _forward_folds(y, int(cv), _checked_times(times, len(y)), groups)
    counts = np.bincount(codes)
    everything = np.arange(len(codes))
    rows = everything if groups is not None else everything[counts[codes] > 1]
    n_splits = min(int(cv), counts.max(), len(codes) if groups is None else groups.max() + 1)
    if n_splits < 2:
        cause = "each class has one row" if counts.max() < 2 else "all rows are in one group"
        raise ValueError(f"Cannot cross-validate: {cause}.")
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # warn_of_small_classes says it, once.
        splits = kind(n_splits, shuffle=True, random_state=seed).split(rows, codes[rows], groups)
        return _trainable(y, [(np.delete(everything, rows[t]), rows[t]) for _, t in splits])


def can_train(y: np.ndarray, fold: Fold) -> bool:
    """Whether a fold has rows to test on, and a target that varies to train on."""
    return len(fold[1]) > 0 and len(fold[0]) > 0 and bool(np.ptp(y[fold[0]]) > 0)


def _trainable(y: np.ndarray, folds: list[Fold]) -> list[Fold]:
    folds = [fold for fold in folds if can_train(y, fold)]
    if not folds:
        raise ValueError(
            "Cannot cross-validate: no fold has two classes or values to train on. Check the "
            "groups and the order in time."
        )
    return folds


def _group_codes(groups: Any, n_rows: int) -> np.ndarray:
    codes = pd.factorize(np.ravel(groups))[0]
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes)} values for {n_rows} rows.")
    if missing := int((codes < 0).sum()):
        raise ValueError(f"The group is missing in {missing} of {n_rows} rows.")
    return codes


def _checked_times(times: Any, n_rows: int) -> np.ndarray:
    times = np.asarray(times)
    if times.shape != (n_rows,):
        raise ValueError(f"times has the shape {times.shape} for {n_rows} rows.")
    if missing := int(pd.isna(times).sum()):
        raise ValueError(f"The time is missing in {missing} of {n_rows} rows.")
    if isinstance(times[0], str):
        raise ValueError("times holds text. Convert it to numbers or dates.")
    return times


def _forward_folds(
    y: np.ndarray, n_splits: int, times: np.ndarray, groups: np.ndarray | None
) -> list[Fold]:
    moments, moment = np.unique(times, return_inverse=True)
    folds = []
    for span in np.array_split(np.arange(len(moments)), min(n_splits + 1, len(moments)))[1:]:
        train = np.flatnonzero(moment < span[0])
        test = np.flatnonzero((moment >= span[0]) & (moment <= span[-1]))
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        folds.append((train, test))
    return _trainable(y, folds)


def sample_rows(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """About ``size`` positions, ascending, in proportion to the classes and three of each."""
    if len(y) <= size:
        return np.arange(len(y))
    codes = strata(y)
    counts = np.bincount(codes)
    floor = np.minimum(counts, min(3, max(size // len(counts), 1)))
    spare = counts - floor
    quota = floor + spare * max(size - floor.sum(), 0) // max(spare.sum(), 1)
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    place = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place < np.repeat(quota, counts)])


def warn_of_small_classes(labels: Labels, cv: Any) -> None:
    """Say once which classes are too small to be in every test fold."""
    if isinstance(cv, Integral) and not is_continuous(labels.values):
        small = labels.classes[np.bincount(labels.values) < int(cv)].tolist()
        if small:
            warnings.warn(
                f"These classes have fewer rows than the {cv} folds, so scores say little about "
                f"them: {small[:10]}.",
                stacklevel=3,
            )

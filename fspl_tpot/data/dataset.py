"""The one step that validates a user's input, and the object that everything after it takes."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, check_cv

from fspl_tpot.data.containers import (
    Table,
    as_table,
    column_names,
    range_scaled,
    take_rows,
    to_dense,
)
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.leaks import LeakWarning, find_leaks, find_subjects
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.data.repeated_rows import group_repeats
from fspl_tpot.data.splits import Fold, make_folds, sample_keeping_rare, usable_folds
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.data.weights import check_weights, with_weights
from fspl_tpot.runtime.errors import InputWarning, list_names

_MAX_SORTED_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated rows, without those of weight zero. Types are inferred, and nothing is fitted."""

    features: ParsedTable
    target: Target
    #: The user's whole table, and the positions of these rows in it.
    original: Table
    rows: np.ndarray
    groups: np.ndarray | None = None  #: integer codes
    times: np.ndarray | None = None
    #: The positions of the features that must be kept.
    required: tuple[int, ...] = ()
    #: The names of the features that are copies of the target.
    leaks: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        return self.target.task

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape

    @property
    def names(self) -> pd.Index:
        return column_names(self.original)

    @property
    def raw(self) -> Table:
        """These rows as the user gave them, for the user's own scorer or estimator."""
        return take_rows(self.original, self.rows)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The rows at the given positions."""
        return replace(
            self,
            features=self.features.take(rows),
            target=self.target.take(rows),
            rows=self.rows[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def sample(self, size: int, seed: int = 0) -> "Dataset":
        """About ``size`` rows. Rare classes keep theirs, and weights make up for that."""
        if len(self.rows) <= size:
            return self
        rows, factors = sample_keeping_rare(self.target, size, seed)
        data = self.take(rows)
        return replace(data, target=with_weights(data.target, factors))

    def in_content_order(self) -> "Dataset":
        """A small table's rows sorted by their content, so that their order changes no result."""
        if np.prod(self.shape) > _MAX_SORTED_CELLS:
            return self
        values = np.array(to_dense(self.features.values))
        values[:, [i for i, kind in self.features.types.items() if kind == SetAside()]] = 0
        for position in self.features.categories:
            codes = values[:, position].astype(np.intp)
            values[:, position] = np.bincount(codes)[codes]
        key = range_scaled(values).sum(axis=1).round(9)
        return self.take(np.lexsort([key, *self.target.values.reshape(len(key), -1).T]))

    def with_repeats_grouped(self) -> "Dataset":
        """The same rows, in which those that are too alike for chance share a group."""
        return replace(self, groups=group_repeats(self.features, self.groups))

    def split(self, cv: Any, seed: int, groups: Any = None) -> list[Fold]:
        """Training and test positions for ``cv``: a number of folds, a splitter, or folds.

        A splitter gets the rows in the user's order, and the user's own ``groups``. Without those,
        the repeats of a test row are taken out of its training rows.
        """
        if isinstance(cv, Integral):
            return make_folds(self.target, int(cv), seed=seed, groups=self.groups, times=self.times)
        if self.times is not None:
            raise ValueError("times needs a number as cv. A splitter orders the rows itself.")
        order, splitter = np.argsort(self.rows), check_cv(cv)
        if splitter is cv and not isinstance(cv, PredefinedSplit):
            groups = None if groups is None else np.ravel(groups)[self.rows[order]]
            y = self.target.values if self.target.values.ndim == 1 else self.target.strata
            splits = cv.split(take_rows(self.original, self.rows[order]), y[order], groups)
        else:  # These count the rows of weight zero too.
            splits, order = splitter.split(), np.full(self.original.shape[0], -1)
            order[self.rows] = np.arange(len(self.rows))
        sides = ((order[train], order[test]) for train, test in splits)
        folds = [(train[train >= 0], test[test >= 0]) for train, test in sides]
        if groups is None and (repeats := self.groups) is not None:
            apart = [(a[~np.isin(repeats[a], repeats[b])], b) for a, b in folds]
            if any(self.target.take(train).varies for train, _ in apart):
                return usable_folds(apart, self.target)
            warnings.warn(
                "The test rows of cv repeat its training rows, so scores are too high.",
                stacklevel=4,
            )
        return usable_folds(folds, self.target)


def validate_input(
    X: Table,
    y: Any,
    *,
    task: str = "auto",
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    regressor: str = "",
    any_target: bool = False,
    **options: Any,
) -> Dataset:
    """Check the input of any entry point, infer its task and types, and warn of leaks.

    ``y`` may already be a ``Target``, and with ``any_target`` have several columns. ``regressor``
    is as in ``encode_target``, and the ``options`` are those of ``infer_and_parse``.
    """
    X = as_table(X)
    n_rows = X.shape[0]
    weights = check_weights(sample_weight, n_rows)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    if isinstance(y, Target):
        target = y.take(rows)
    elif any_target:
        target = encode_any_target(y, n_rows, task, rows)
    else:
        target = encode_target(y, n_rows, task, regressor=regressor, rows=rows)
    target = with_weights(target, None if weights is None else weights[rows], class_weight)
    if target.weights is not None and not target.weights.all():  # A class has the weight zero.
        weights = np.bincount(rows, target.weights, n_rows)
        by_row = {"groups": groups, "times": times, "sample_weight": weights}
        return validate_input(X, y, task=task, regressor=regressor, **by_row, **options)
    features = infer_and_parse(take_rows(X, rows), **options)
    positions = find_leaks(features, target)
    if leaks := tuple(map(str, column_names(X)[positions])) if positions else ():
        warnings.warn(
            f"Likely leak: {', '.join(map(repr, leaks[:10]))} is a copy of the target. Drop it "
            "unless it is known at the time of prediction.",
            LeakWarning,
            stacklevel=3,
        )
    groups, times = (
        None if values is None else values[rows]
        for values in (check_groups(groups, n_rows), check_times(times, n_rows))
    )
    required: list[int] = []
    if (always_keep := options.get("always_keep")) is not None:
        required = np.flatnonzero(
            feature_mask(column_names(X), always_keep, "always_keep")
        ).tolist()
    data = Dataset(features, target, X, rows, groups, times, tuple(required), leaks)
    return _with_subjects_grouped(data) if features.categories else data


def _with_subjects_grouped(data: Dataset) -> Dataset:
    """Set aside an identifier that gives the target away, and keep each subject's rows together."""
    table = data.features
    found = [i for i in find_subjects(table, data.target, data.names) if i not in data.required]
    if not found or len(found) == table.usable.sum():
        return data
    problem = (
        f"Not used, because it looks like an identifier whose rows share their target: "
        f"{list_names(data.names[found])}. Those rows stay on one side of each split."
    )
    remedies = "To use it, name it in always_keep.", "To use it, name it with --always-keep."
    warnings.warn(InputWarning(problem, *remedies), stacklevel=4)
    groups = table.values[:, found[0]].astype(np.intp) if data.groups is None else data.groups
    types = table.types | dict.fromkeys(found, SetAside())
    return replace(data, features=replace(table, types=types), groups=groups)


def check_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """The groups as integer codes."""
    if groups is None:
        return None
    codes = pd.factorize(np.ravel(groups))[0]
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes)} values for {n_rows} rows.")
    if missing := int((codes < 0).sum()):
        raise ValueError(f"The group is missing in {missing} of {n_rows} rows.")
    return codes


def check_times(times: Any, n_rows: int) -> np.ndarray | None:
    """The times as an array that can be sorted."""
    if times is None:
        return None
    times = np.asarray(times)
    if times.shape != (n_rows,):
        raise ValueError(f"times has the shape {times.shape} for {n_rows} rows.")
    if missing := int(pd.isna(times).sum()):
        raise ValueError(f"The time is missing in {missing} of {n_rows} rows.")
    if isinstance(times[0], str):
        raise ValueError("times holds text. Convert it to numbers or dates.")
    return times

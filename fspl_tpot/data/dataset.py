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
from fspl_tpot.data.feature_types import Category, SetAside, infer_type
from fspl_tpot.data.free_text import Text
from fspl_tpot.data.leaks import (
    LeakWarning,
    describe_suspects,
    find_leaks,
    find_subjects,
    find_suspects,
)
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.data.repeated_rows import group_repeats
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.data.splits import Fold, make_folds, sample_keeping_rare, usable_folds
from fspl_tpot.data.strays import find_strays, stray_warning, usual_range
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.data.weights import check_weights, with_weights
from fspl_tpot.runtime.errors import InputWarning, list_names
from fspl_tpot.runtime.inner_fits import is_inner_fit

#: A larger table keeps the order of its rows, because sorting it takes a dense copy.
_MAX_SORTED_CELLS = 5_000_000
#: Sums are compared to this many decimals, so that rounding errors do not decide an order.
_SORTING_DECIMALS = 9
#: A warning names at most this many leaks.
_SHOWN_LEAKS = 10


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated rows, without those of weight zero or with a stray target. Nothing is fitted."""

    features: ParsedTable
    target: Target
    #: The user's whole table.
    original: Table
    #: The positions of these rows in ``original``.
    rows: np.ndarray
    #: Each row's group, as an integer code.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    #: The positions of the features that must be kept.
    required: tuple[int, ...] = ()
    #: The names of the features that are copies of the target.
    leaks: tuple[str, ...] = ()
    #: The names of the other features that alone predict the target almost perfectly.
    suspects: tuple[str, ...] = ()
    #: A sentence that names the rows which were left out for a stray target, if there are any.
    strays: str = ""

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

    @property
    def concerns(self) -> list[str]:
        """What the checks found that an explanation or a report should repeat, as sentences."""
        found = []
        if self.leaks:
            leaks = list_names(self.leaks)
            found.append(f"The target has a copy, {leaks}, so the scores are meaningless.")
        if self.suspects:
            found.append(describe_suspects(self.suspects))
        if self.strays:
            found.append(self.strays)
        return found

    def take(self, rows: np.ndarray) -> "Dataset":
        """The rows at the given positions."""
        return replace(
            self,
            features=self.features.take(rows),
            target=self.target.take(rows),
            rows=self.rows[rows],
            groups=_take_if_given(self.groups, rows),
            times=_take_if_given(self.times, rows),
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
        content = _content_of_rows(self.features)
        target_columns = self.target.values.reshape(len(content), -1).T
        # lexsort sorts by its last key first, so the content decides among equal targets.
        return self.take(np.lexsort([content, *target_columns]))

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
        splitter = check_cv(cv)
        # check_cv returns a splitter as it is, and wraps a list of folds.
        has_fixed_folds = splitter is not cv or isinstance(cv, PredefinedSplit)
        if has_fixed_folds:
            folds = self._fixed_folds(splitter)
        else:
            folds = self._folds_of_splitter(splitter, groups)
        if groups is None and self.groups is not None:
            folds = _without_repeats_of_test_rows(folds, self.groups, self.target)
        return usable_folds(folds, self.target)

    def _folds_of_splitter(self, splitter: Any, groups: Any) -> list[Fold]:
        """Let a splitter divide these rows, which it sees in the user's order."""
        order = np.argsort(self.rows)
        original_rows = self.rows[order]
        if groups is not None:
            groups = np.ravel(groups)[original_rows]
        y = self.target.values if self.target.values.ndim == 1 else self.target.strata
        splits = splitter.split(take_rows(self.original, original_rows), y[order], groups)
        return [(order[train], order[test]) for train, test in splits]

    def _fixed_folds(self, splitter: Any) -> list[Fold]:
        """Translate folds that count all the user's rows, including those of weight zero."""
        # For each of the user's rows, this holds its position here, or -1 if it was left out.
        positions = np.full(self.original.shape[0], -1)
        positions[self.rows] = np.arange(len(self.rows))
        folds = []
        for original_train, original_test in splitter.split():
            train = positions[original_train]
            test = positions[original_test]
            folds.append((train[train >= 0], test[test >= 0]))
        return folds


def _take_if_given(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def _content_of_rows(table: ParsedTable) -> np.ndarray:
    """One number for each row, which the order of the rows and of the columns does not change."""
    values = np.array(to_dense(table.values))
    set_aside = [position for position, kind in table.types.items() if isinstance(kind, SetAside)]
    values[:, set_aside] = 0
    for position in table.categories:
        # A level's code depends on the row in which it first appears, and its count does not.
        codes = values[:, position].astype(np.intp)
        values[:, position] = np.bincount(codes)[codes]
    return range_scaled(values).sum(axis=1).round(_SORTING_DECIMALS)


def _without_repeats_of_test_rows(
    folds: list[Fold], groups: np.ndarray, target: Target
) -> list[Fold]:
    """Drop the training rows that share a group with a test row, unless nothing would be left."""
    separated = []
    for train, test in folds:
        is_repeat = np.isin(groups[train], groups[test])
        separated.append((train[~is_repeat], test))
    if any(target.take(train).varies for train, _ in separated):
        return separated
    warnings.warn(
        "The test rows of cv repeat its training rows, so scores are too high.", stacklevel=5
    )
    return folds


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
    check_row_order(X=X, y=y, groups=groups, times=times, sample_weight=sample_weight)
    X = as_table(X)
    n_rows = X.shape[0]
    target, rows = _weighted_target(
        y,
        n_rows,
        task=task,
        regressor=regressor,
        any_target=any_target,
        sample_weight=sample_weight,
        class_weight=class_weight,
    )
    target, rows, strays = _without_strays(X, target, rows)
    times = check_times(times, n_rows, options.get("day_first"), options.get("date_format"))
    features = infer_and_parse(take_rows(X, rows), **options)
    data = Dataset(
        features=features,
        target=target,
        original=X,
        rows=rows,
        groups=_take_if_given(check_groups(groups, n_rows), rows),
        times=_take_if_given(times, rows),
        required=_required_positions(X, options.get("always_keep")),
        strays=strays,
    )
    return _with_leaks_named(_with_subjects_grouped(data))


def _weighted_target(
    y: Any,
    n_rows: int,
    *,
    task: str,
    regressor: str,
    sample_weight: Any,
    class_weight: Any = None,
    any_target: bool = False,
) -> tuple[Target, np.ndarray]:
    """The target of the rows whose weight is above zero, and the positions of those rows."""
    weights = check_weights(sample_weight, n_rows)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    if isinstance(y, Target):
        target = y.take(rows)
    elif any_target:
        target = encode_any_target(y, n_rows, task, rows)
    else:
        target = encode_target(y, n_rows, task, regressor=regressor, rows=rows)
    target = with_weights(target, _take_if_given(weights, rows), class_weight)
    if target.weights is None or target.weights.all():
        return target, rows
    # A class has the weight zero. Encode the target again without its rows, so that it has no code.
    combined = np.zeros(n_rows)
    combined[rows] = target.weights
    return _weighted_target(y, n_rows, task=task, regressor=regressor, sample_weight=combined)


def _without_strays(X: Table, target: Target, rows: np.ndarray) -> tuple[Target, np.ndarray, str]:
    """The target and the positions of the rows that have no stray value, and what was left out."""
    is_stray = find_strays(target)
    if not is_stray.any():
        return target, rows, ""
    warning = stray_warning(X, rows, target, is_stray)
    warnings.warn(warning, stacklevel=4)
    if target.is_regression:
        target = replace(target, usual_range=usual_range(target.values, is_stray))
    kept = np.flatnonzero(~is_stray)
    return target.take(kept), rows[kept], warning.args[0]


def _with_leaks_named(data: Dataset) -> Dataset:
    """Name the features that are copies of the target, or nearly so, and warn of them."""
    positions = find_leaks(data.features, data.target)
    leaks = _names_at(data, positions)
    if leaks:
        shown = ", ".join(repr(name) for name in leaks[:_SHOWN_LEAKS])
        warnings.warn(
            f"Likely leak: {shown} is a copy of the target. Drop it unless it is known at the time "
            "of prediction.",
            LeakWarning,
            stacklevel=4,
        )
    if is_inner_fit():
        # The outer fit has looked for suspects on all rows, and nobody would hear of these.
        return replace(data, leaks=leaks)
    suspects = _names_at(data, find_suspects(data.features, data.target, positions))
    if suspects:
        warnings.warn(describe_suspects(suspects), LeakWarning, stacklevel=4)
    return replace(data, leaks=leaks, suspects=suspects)


def _names_at(data: Dataset, positions: list[int]) -> tuple[str, ...]:
    if not positions:
        return ()
    return tuple(str(name) for name in data.names[positions])


def _required_positions(X: Table, always_keep: Any) -> tuple[int, ...]:
    if always_keep is None:
        return ()
    is_required = feature_mask(column_names(X), always_keep, "always_keep")
    return tuple(np.flatnonzero(is_required).tolist())


def _with_subjects_grouped(data: Dataset) -> Dataset:
    """Set aside an identifier that gives the target away, and keep each subject's rows together."""
    table = data.features
    if not table.categories:
        return data
    subjects = find_subjects(table, data.target, data.names)
    subjects = [position for position in subjects if position not in data.required]
    # If the table has no other usable feature, the identifiers have to stay.
    if not subjects or len(subjects) == table.usable.sum():
        return data
    warning = InputWarning(
        "Not used, because it looks like an identifier whose rows share their target: "
        f"{list_names(data.names[subjects])}. Those rows stay on one side of each split.",
        "To use it, name it in always_keep.",
        "To use it, name it with --always-keep.",
    )
    warnings.warn(warning, stacklevel=4)
    groups = data.groups
    if groups is None:
        groups = table.values[:, subjects[0]].astype(np.intp)
    types = table.types | dict.fromkeys(subjects, SetAside())
    return replace(data, features=replace(table, types=types), groups=groups)


def check_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """The groups as integer codes."""
    if groups is None:
        return None
    codes, _ = pd.factorize(np.ravel(groups))
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes)} values for {n_rows} rows.")
    n_missing = np.count_nonzero(codes < 0)
    if n_missing:
        raise ValueError(f"The group is missing in {n_missing} of {n_rows} rows.")
    return codes


def check_times(
    times: Any, n_rows: int, day_first: bool | None = None, date_format: str | None = None
) -> np.ndarray | None:
    """The times as an array that can be sorted. Text is read as it is in a feature."""
    if times is None:
        return None
    times = np.asarray(times)
    if times.shape != (n_rows,):
        raise ValueError(f"times has the shape {times.shape} for {n_rows} rows.")
    if times.dtype.kind in "OSU" and any(isinstance(time, str | bytes) for time in times):
        times = _times_from_text(pd.Series(times, name="times"), day_first, date_format)
    n_missing = np.count_nonzero(pd.isna(times))
    if n_missing:
        raise ValueError(f"The time is missing in {n_missing} of {n_rows} rows.")
    return times


def _times_from_text(
    text: pd.Series, day_first: bool | None, date_format: str | None
) -> np.ndarray:
    kind = infer_type(text, day_first, date_format)
    if isinstance(kind, Category | Text):
        raise ValueError(
            "times holds text that is neither numbers nor dates such as 2024-01-31. Convert it, "
            "or pass date_format."
        )
    return kind.parse(text)

"""A user's table as numbers, with each number traced to the column that it came from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import (
    Matrix,
    Table,
    as_table,
    column_names,
    column_range,
    entry_columns,
    to_csc,
)
from fspl_tpot.data.feature_types import (
    Category,
    Column,
    Date,
    Number,
    SetAside,
    is_identifier,
    learn_column,
)
from fspl_tpot.data.size_limits import MAX_CELLS, check_size

#: Sums of squares of larger numbers could overflow.
_LARGEST = 1e140


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """Encoded rows. A *column* is the user's; a *feature* is one of the numbers made from it."""

    values: Matrix  #: rows by features, NaN for a gap; CSC if the input was sparse
    fill: np.ndarray  #: for each feature, what a gap becomes
    source: np.ndarray  #: for each feature, its column; ascending
    kinds: np.ndarray  #: for each column: "number", "date", "category" or "set aside"
    marks_gap: np.ndarray  #: for each feature, whether it is a category's indicator of a gap

    @property
    def n_columns(self) -> int:
        return len(self.kinds)

    @cached_property
    def filled(self) -> Matrix:
        """``values`` without gaps."""
        if sparse.issparse(self.values):
            gaps = np.isnan(self.values.data)
            if not gaps.any():
                return self.values
            filled = self.values.copy()
            filled.data[gaps] = self.fill[entry_columns(filled)[gaps]]
            return filled
        gaps = np.isnan(self.values)
        return np.where(gaps, self.fill, self.values) if gaps.any() else self.values

    @cached_property
    def varies(self) -> np.ndarray:
        """For each column, whether it takes more than one value."""
        low, high = column_range(self.filled)
        return self.column_sums(high > low) > 0

    def take(self, rows: np.ndarray) -> "EncodedTable":
        """The rows at the given positions."""
        if np.array_equal(rows, np.arange(self.values.shape[0])):
            return self
        values = self.values[rows]
        return replace(self, values=to_csc(values) if sparse.issparse(values) else values)

    def column_sums(self, per_feature: np.ndarray) -> np.ndarray:
        """Add up a figure over the features of each column."""
        return np.bincount(self.source, weights=per_feature, minlength=self.n_columns)


def check_names(estimator: BaseEstimator, X: Table, *, reset: bool) -> Table:
    """Record or verify the names and number of the columns, and return ``as_table(X)``."""
    table = as_table(X)
    validate_data(estimator, table, reset=reset, skip_check_array=True)
    # scikit-learn checks names only if they are strings.
    is_unchecked = isinstance(table, pd.DataFrame) and not hasattr(estimator, "feature_names_in_")
    if reset:
        estimator._labels = table.columns if is_unchecked else None
    elif is_unchecked and (known := getattr(estimator, "_labels", None)) is not None:
        moved = [(was, now) for was, now in zip(known, table.columns, strict=True) if was != now]
        if moved and not set(known).isdisjoint(table.columns):
            raise ValueError(
                f"Column {moved[0][1]!r} is where {moved[0][0]!r} was in fit. Use the same order."
            )
    return table


def set_aside(encoder: "TableEncoder") -> list[str]:
    """The names of the columns that a fitted encoder takes for identifiers or free text."""
    aside = encoder.kinds_ == "set aside"
    return input_names(encoder, None)[aside].tolist() if aside.any() else []


def input_names(estimator: BaseEstimator, given: Any) -> np.ndarray:
    """The names that ``get_feature_names_out(given)`` starts from."""
    check_is_fitted(estimator)
    known = getattr(estimator, "feature_names_in_", None)
    if given is None:
        given = [f"x{i}" for i in range(estimator.n_features_in_)] if known is None else known
    if known is not None and not np.array_equal(known, given):
        raise ValueError("input_features is not equal to feature_names_in_")
    if len(given) != estimator.n_features_in_:
        raise ValueError(
            f"input_features should have length equal to number of features "
            f"({estimator.n_features_in_}), got {len(given)}"
        )
    return np.asarray(given, dtype=object)


def accept_any_table(tags: Tags) -> Tags:
    """Declare the inputs of an estimator that starts with a ``TableEncoder``."""
    tags.input_tags.allow_nan = True
    tags.input_tags.sparse = True
    return tags


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn numbers, categories, dates and gaps into floats. Sparse input stays sparse.

    A gap among numbers becomes the training mean. A category becomes indicators of its 32 most
    frequent levels. Identifiers and free text are set aside: they yield no feature.

    Attributes
    ----------
    kinds_ : ndarray of shape (n_features_in_,)
        "number", "date", "category" or "set aside" for each column.
    source_ : ndarray of shape (n_features_out,)
        The position of the column that each output comes from.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [30, None, 50], "plan": ["a", "b", "a"]})
    >>> TableEncoder().fit_transform(X).tolist()
    [[30.0, 0.0], [40.0, 1.0], [50.0, 0.0]]
    """

    def fit(self, X: Table, y: Any = None) -> "TableEncoder":
        """Learn each column's kind, levels and mean."""
        self.fit_encode(X)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Matrix:
        """Fit, and return the rows as floats without gaps."""
        return self.fit_encode(X).filled

    def transform(self, X: Table) -> Matrix:
        """Return the rows as floats without gaps."""
        return self.encode(X).filled

    def fit_encode(self, X: Table) -> EncodedTable:
        """Fit, and return the rows with their gaps and their origins."""
        X = _frame_unless_numeric(check_names(self, X, reset=True))
        self.columns_ = _learn_columns(X) if isinstance(X, pd.DataFrame) else {}
        self.kinds_ = np.full(X.shape[1], Number.kind, dtype=object)
        widths = np.ones(X.shape[1], dtype=np.intp)
        for position, column in self.columns_.items():
            self.kinds_[position], widths[position] = column.kind, len(column.suffixes)
        if not widths.any():
            raise ValueError("No column can be used: each is an identifier or free text.")
        if not sparse.issparse(X):
            cells = X.shape[0] * int(widths.sum())
            check_size(cells, MAX_CELLS, "cells once categories are encoded", "Use fewer rows")
        self.source_ = np.repeat(np.arange(X.shape[1]), widths)
        self.marks_gap_ = np.zeros(len(self.source_), dtype=bool)
        for position, column in self.columns_.items():
            if isinstance(column, Category) and column.levels[0] == "":
                self.marks_gap_[np.searchsorted(self.source_, position)] = True
        values = self._values(X)
        self.fill_ = _column_means(values)
        return EncodedTable(values, self.fill_, self.source_, self.kinds_, self.marks_gap_)

    def encode(self, X: Table) -> EncodedTable:
        """Return the rows with their gaps and their origins."""
        check_is_fitted(self)
        values = self._values(_frame_unless_numeric(check_names(self, X, reset=False)))
        return EncodedTable(values, self.fill_, self.source_, self.kinds_, self.marks_gap_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each output: ``age`` for a number, ``plan=basic`` for a level."""
        names = [
            f"{name}{suffix}"
            for position, name in enumerate(input_names(self, input_features))
            for suffix in self.columns_.get(position, Number()).suffixes
        ]
        return np.array(names, dtype=object)

    def _values(self, X: Table) -> Matrix:
        if sparse.issparse(X) and not self.columns_:
            values = to_csc(X)
            entries = np.flatnonzero(_is_infinite(values.data))
            infinite = np.searchsorted(values.indptr, entries, side="right") - 1
        else:
            if isinstance(X, pd.DataFrame) or self.columns_:
                values = self._frame_values(pd.DataFrame(X))
            else:
                values = np.asarray(X, dtype=np.float64)
            infinite = np.flatnonzero(_is_infinite(values).any(axis=0))
        if len(infinite):
            name = column_names(X)[self.source_[infinite[0]]]
            raise ValueError(
                f"Column {name!r} holds infinity or a number beyond {_LARGEST:g}. Replace it with "
                "a smaller one or a gap."
            )
        return values

    def _frame_values(self, X: pd.DataFrame) -> np.ndarray:
        plain = _dtype_is(X, "biuf")
        plain[list(self.columns_)] = False
        if plain.all():
            return X.to_numpy(dtype=np.float64, na_value=np.nan)
        values = np.empty((len(X), len(self.source_)), order="F")
        values[:, plain[self.source_]] = X.iloc[:, plain].to_numpy(np.float64, na_value=np.nan)
        others = np.flatnonzero(~plain)
        for position, start in zip(others, np.searchsorted(self.source_, others), strict=True):
            block = self.columns_.get(int(position), Number()).encode(X.iloc[:, position])
            values[:, start : start + block.shape[1]] = block
        return values

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())


def settle_kinds(X: Table, *, categories_only: bool = False) -> Table:
    """Fix each column's kind before the rows are split, so that every part reads it alike.

    A part could take ``1, 2, 3+`` for numbers, or a thin sample of row numbers for measurements.
    Nothing is learnt here but the kinds: levels and means still come from training rows.
    ``categories_only`` is for a table whose encoder will be kept, and must learn the other kinds.
    """
    X = _frame_unless_numeric(as_table(X))
    if not isinstance(X, pd.DataFrame) or not (columns := _learn_columns(X)):
        return X
    settled = {}
    for position, column in columns.items():
        values = X.iloc[:, position]
        if isinstance(column, Category):
            settled[values.name] = values.astype("category").array
        elif categories_only:
            continue
        elif isinstance(column, Number):
            settled[values.name] = column.encode(values)[:, 0]
        elif isinstance(column, Date) and column.day_first is not None:
            settled[values.name] = pd.to_datetime(column.encode(values)[:, 0], unit="D").array
        elif isinstance(column, SetAside):
            settled[values.name] = np.zeros(len(X))
    parts = [X.drop(columns=list(settled)), pd.DataFrame(settled, index=X.index)]
    return pd.concat(parts, axis=1)[X.columns]


def _frame_unless_numeric(X: Table) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.kind not in "biuf":
        return pd.DataFrame(X, columns=column_names(X)).infer_objects()
    return X


def _is_infinite(values: np.ndarray) -> np.ndarray:
    return (values > _LARGEST) | (values < -_LARGEST)


def _dtype_is(X: pd.DataFrame, kinds: str) -> np.ndarray:
    return np.array([dtype.kind in kinds for dtype in X.dtypes])


def _learn_columns(X: pd.DataFrame) -> dict[int, Column]:
    """The columns that are more than plain numbers, by position."""
    if (complex_ := _dtype_is(X, "c")).any():
        raise ValueError(f"Column {X.columns[complex_][0]!r} holds complex numbers.")
    columns = {int(i): learn_column(X.iloc[:, i]) for i in np.flatnonzero(~_dtype_is(X, "biuf"))}
    # A gap turns integers into floats.
    integers = np.flatnonzero(_dtype_is(X, "iu") | (_dtype_is(X, "f") & X.isna().any().to_numpy()))
    row_numbers = is_identifier(X.iloc[:, integers].to_numpy(np.float64, na_value=np.nan))
    if row_numbers.sum() < X.shape[1]:
        columns.update({int(i): SetAside() for i in integers[row_numbers]})
    return columns


def _column_means(values: Matrix) -> np.ndarray:
    """Means without the gaps. A constant's mean is that constant exactly, so it stays one."""
    if sparse.issparse(values):
        if not (gaps := np.isnan(values.data)).any():
            return values.sum(axis=0) / values.shape[0]
        columns = entry_columns(values)
        totals = np.bincount(columns[~gaps], values.data[~gaps], minlength=values.shape[1])
        counts = values.shape[0] - np.bincount(columns[gaps], minlength=values.shape[1])
        return totals / np.maximum(counts, 1)
    known = ~np.isnan(values)
    if known.all():
        return values.mean(axis=0)
    means = np.sum(values, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return np.nan_to_num(np.clip(means, np.fmin.reduce(values), np.fmax.reduce(values)))

"""A user's table after type inference: one column of floats per feature."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import (
    Matrix,
    Table,
    column_names,
    column_range,
    is_sparse_frame,
    range_scaled,
    take_rows,
    to_csc,
    to_dense,
)
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.data.feature_types import (
    Category,
    Date,
    Empty,
    FeatureType,
    Number,
    SetAside,
    as_category,
    infer_type,
    is_free_text,
    is_nearly_unique,
)
from fspl_tpot.data.free_text import Text, read_text
from fspl_tpot.data.identifiers import find_counters, find_labels, names_a_label
from fspl_tpot.data.parsing import matches_format
from fspl_tpot.runtime.errors import InputWarning, list_names

#: Sums of squares of larger numbers could overflow.
_LARGEST = 1e140
_SORTING_ROWS = 2000


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """Nothing here is fitted, so folds take their rows from one instance."""

    #: NaN is a missing number. A category is the position of its level, and a text is its key.
    #: CSC if ``X`` was sparse.
    values: Matrix
    #: By position, for the features that are more than plain numbers.
    types: dict[int, FeatureType]
    #: For each feature, the place of its name among all. It decides between copies.
    precedence: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @cached_property
    def categories(self) -> dict[int, Category]:
        """The categorical features, by position."""
        return {i: kind for i, kind in self.types.items() if isinstance(kind, Category)}

    @cached_property
    def dates(self) -> list[int]:
        """The positions of the dates."""
        return [i for i, kind in self.types.items() if isinstance(kind, Date)]

    @cached_property
    def texts(self) -> dict[int, Text]:
        """The features of free text, by position."""
        return {i: kind for i, kind in self.types.items() if isinstance(kind, Text)}

    @cached_property
    def usable(self) -> np.ndarray:
        """The features that take more than one value or, if none does, those not set aside."""
        low, high = column_range(self.values)
        varies = (high > low) | (np.isnan(self.values.sum(axis=0)) & ~np.isnan(low))
        is_used = np.ones(self.shape[1], dtype=bool)
        is_used[[i for i, kind in self.types.items() if isinstance(kind, SetAside)]] = False
        return varies & is_used if (varies & is_used).any() else is_used

    @cached_property
    def by_content(self) -> np.ndarray:
        """The features in an order that their places, units and spellings do not change."""
        values = self.values[:_SORTING_ROWS]
        weights = np.cos(np.arange(values.shape[0]) ** 2)
        key = weights @ (values != 0 if sparse.issparse(values) else range_scaled(values))
        ties = np.arange(len(key)) if self.precedence is None else self.precedence
        return np.lexsort([ties, key.round(9)])

    def take(self, rows: np.ndarray) -> "ParsedTable":
        """The rows at the given positions."""
        return replace(self, values=take_rows(self.values, rows))

    def with_own_levels(self) -> "ParsedTable":
        """The same rows as they would be parsed alone, without a trace of other rows' levels."""
        if not self.categories:
            return self
        values = self.values.copy()
        types = dict(self.types)
        for position, category in self.categories.items():
            codes = values[:, position].astype(np.intp)
            # As in as_category, the missing level is first, and the others follow as they appear.
            present = sorted(pd.unique(codes), key=lambda code: category.levels[code] != "")
            types[position] = Category(tuple(category.levels[code] for code in present))
            values[:, position] = pd.Index(present).get_indexer(codes)
        return replace(self, values=values, types=types)

    def take_features(self, features: np.ndarray) -> "ParsedTable":
        """The features at the given positions."""
        types = {i: self.types[old] for i, old in enumerate(features) if old in self.types}
        return ParsedTable(self.values[:, features], types)


def infer_and_parse(
    X: Table,
    *,
    always_keep: Any = None,
    categorical: Any = None,
    day_first: bool | None = None,
    date_format: str | None = None,
    is_whole: bool = True,
) -> ParsedTable:
    """Infer each feature's type, and parse it.

    Identifiers are set aside, unless one of the first two options names them. A table that
    ``is_whole`` must have a feature left, which a few columns of a larger one need not.
    """
    X = _frame_unless_numeric(X)
    is_required = is_categorical = np.zeros(X.shape[1], dtype=bool)
    if always_keep is not None or categorical is not None:
        is_required = feature_mask(column_names(X), always_keep, "always_keep")
        is_categorical = feature_mask(column_names(X), categorical, "categorical")
    if is_categorical.any() and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(to_dense(X), columns=column_names(X))
    if not isinstance(X, pd.DataFrame):
        return parse(X, {})

    types = _infer_types(X, is_categorical, day_first, date_format)
    table = _with_labels(X, parse(X, types), is_required)
    table = _with_texts(X, table, is_categorical, is_required)
    aside = [
        position
        for position, category in table.categories.items()
        if not (is_required[position] or is_categorical[position])
        and is_nearly_unique(category, table.values[:, position])
    ]
    if is_whole and len(aside) == X.shape[1]:
        raise ValueError("No column can be used: each looks like an identifier.")
    if aside:
        names = list_names(X.columns[aside])
        problem = f"Not used, because it looks like an identifier: {names}."
        remedies = "To use it, name it in always_keep.", "To use it, name it with --always-keep."
        warnings.warn(InputWarning(problem, *remedies), stacklevel=4)
    types = table.types | dict.fromkeys(aside, SetAside())
    return ParsedTable(table.values, types, _precedence(X.columns))


def _infer_types(
    X: pd.DataFrame, is_categorical: np.ndarray, day_first: bool | None, date_format: str | None
) -> dict[int, FeatureType]:
    """The type of each feature that is more than plain numbers."""
    types: dict[int, FeatureType] = {}
    for position, dtype in enumerate(X.dtypes.tolist()):
        if dtype.kind == "c":
            raise ValueError(f"Column {X.columns[position]!r} holds complex numbers.")
        if is_categorical[position]:
            types[position] = as_category(X.iloc[:, position])
        elif dtype.kind not in "biuf":
            types[position] = infer_type(X.iloc[:, position], day_first, date_format)
        elif dtype.kind == "i" and date_format:
            distinct = X.iloc[:, position].dropna().unique().tolist()
            if matches_format(distinct, date_format):
                types[position] = Date(format=date_format)
    return types


def _precedence(names: pd.Index) -> np.ndarray:
    """Each name's place, when the shortest come first and equally long ones go by the alphabet."""
    written = np.array([str(name) for name in names])
    return np.lexsort([written, np.char.str_len(written)]).argsort()


def _with_labels(X: pd.DataFrame, table: ParsedTable, is_required: np.ndarray) -> ParsedTable:
    """Make categories of the numbers that are named like labels, and mark the empty features."""
    values = table.values
    if sparse.issparse(values):
        return table
    types = dict(table.types)
    is_number = ~is_required
    is_number[[i for i, kind in types.items() if not isinstance(kind, Number)]] = False

    labels = find_labels(X.columns, values, np.flatnonzero(is_number))
    if labels:
        values = values.copy(order="F")
        is_number[labels] = False
    for position in labels:
        category = as_category(X.iloc[:, position])
        types[position] = category
        values[:, position] = category.parse(X.iloc[:, position])

    counters = find_counters(values, np.flatnonzero(is_number))
    if len(counters):
        names = list_names(X.columns[counters])
        problem = f"Used as a number, though it rises with every row: {names}."
        remedies = "If it is an identifier, drop it from X.", "If it is an identifier, use --drop."
        warnings.warn(InputWarning(problem, *remedies), stacklevel=5)

    starts_empty = np.flatnonzero(np.isnan(values[0]) & is_number)
    empty = starts_empty[np.isnan(values[:, starts_empty]).all(axis=0)]
    return ParsedTable(values, types | dict.fromkeys(empty.tolist(), Empty()))


def _with_texts(
    X: pd.DataFrame, table: ParsedTable, is_categorical: np.ndarray, is_required: np.ndarray
) -> ParsedTable:
    """Read as free text the categories that are so, if their rows have any word in common."""
    texts = {}
    columns = []
    for position, category in table.categories.items():
        if is_categorical[position] or not is_free_text(category, table.values[:, position]):
            continue
        text, column = read_text(X.iloc[:, position])
        is_identifier = names_a_label(X.columns[position]) or not text.shared_words(column)
        # As a category, a required text would put each of its sentences into the model.
        if is_required[position] or not is_identifier:
            texts[position] = text
            columns.append(column)
    if not texts:
        return table
    values = table.values.copy(order="F")
    values[:, list(texts)] = np.column_stack(columns)
    return ParsedTable(values, table.types | texts)


def parse(X: Table, types: dict[int, FeatureType], needed: Any = True) -> ParsedTable:
    """Parse a table whose types are known. Features outside the mask ``needed`` are not read."""
    X = _frame_unless_numeric(X)
    if not types and is_sparse_frame(X):
        values = to_csc(X.sparse.to_coo())
    elif isinstance(X, pd.DataFrame) or types:
        frame = pd.DataFrame(to_dense(X) if sparse.issparse(X) else X)
        values, types = _parse_frame(frame, types, needed)
    else:
        values = to_csc(X) if sparse.issparse(X) else np.asarray(X, dtype=np.float64)
    if not sparse.issparse(values) and not np.all(needed):
        values = np.where(needed, values, 0.0)
    _refuse_huge_numbers(X, values)
    return ParsedTable(values, types)


def _refuse_huge_numbers(X: Table, values: Matrix) -> None:
    cells: Any = values.data if sparse.issparse(values) else values
    if cells.size and max(np.fmax.reduce(cells, None), -np.fmin.reduce(cells, None)) > _LARGEST:
        position = (abs(values) > _LARGEST).nonzero()[1].min()
        raise ValueError(
            f"Column {column_names(X)[position]!r} holds infinity or a number beyond {_LARGEST:g}. "
            "Replace it with a smaller one or a missing value."
        )


def _parse_frame(
    X: pd.DataFrame, types: dict[int, FeatureType], needed: Any
) -> tuple[np.ndarray, dict[int, FeatureType]]:
    """The values, and the types, in which each text now has the words of these rows."""
    plain = np.array([dtype.kind in "biuf" for dtype in X.dtypes.tolist()])
    plain[list(types)] = False
    if plain.all():
        return X.to_numpy(dtype=np.float64, na_value=np.nan), types
    values = np.zeros(X.shape, order="F")
    values[:, plain] = X.take(np.flatnonzero(plain), axis=1).to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(~plain & needed).tolist():
        kind = types.get(position, Number())
        if isinstance(kind, Text):
            text, values[:, position] = read_text(X.iloc[:, position])
            types = types | {position: text}
        else:
            values[:, position] = kind.parse(X.iloc[:, position])
    return values, types


def _frame_unless_numeric(X: Table) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.kind not in "biuf":
        return pd.DataFrame(X, columns=column_names(X)).infer_objects()
    return X

"""A user's table after type inference: one column of floats per feature."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import Matrix, Table, column_names, take_rows, to_csc
from fspl_tpot.data.feature_types import (
    Category,
    FeatureType,
    Number,
    SetAside,
    infer_type,
    is_free_text,
    is_identifier,
)

#: Sums of squares of larger numbers could overflow.
_LARGEST = 1e140


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """Nothing here is fitted, so folds take their rows from one instance."""

    #: NaN is a missing number. A category is the position of its level. CSC if ``X`` was sparse.
    values: Matrix
    #: By position, for the features that are more than plain numbers.
    types: dict[int, FeatureType]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @cached_property
    def categories(self) -> dict[int, Category]:
        """The categorical features, by position."""
        return {i: kind for i, kind in self.types.items() if isinstance(kind, Category)}

    def take(self, rows: np.ndarray) -> "ParsedTable":
        """The rows at the given positions."""
        return replace(self, values=take_rows(self.values, rows))

    def take_features(self, features: np.ndarray) -> "ParsedTable":
        """The features at the given positions."""
        types = {i: self.types[old] for i, old in enumerate(features) if old in self.types}
        return ParsedTable(self.values[:, features], types)


def infer_and_parse(
    X: Table,
    always_keep: np.ndarray | None = None,
    day_first: bool | None = None,
    *,
    is_whole: bool = True,
) -> ParsedTable:
    """Infer each feature's type, and parse it.

    Identifiers and free text are set aside, unless they are under the mask ``always_keep``. A table
    that ``is_whole`` must have a feature left, which a few columns of a larger one need not.
    """
    X = _frame_unless_numeric(X)
    if not isinstance(X, pd.DataFrame):
        return parse(X, {})
    stored_as = np.array([dtype.kind for dtype in X.dtypes])
    if "c" in stored_as:
        raise ValueError(f"Column {X.columns[stored_as == 'c'][0]!r} holds complex numbers.")
    others = np.flatnonzero(~np.isin(stored_as, list("biuf"))).tolist()
    table = parse(X, {position: infer_type(X.iloc[:, position], day_first) for position in others})

    # A missing value turns integers into floats.
    integers = np.isin(stored_as, ["i", "u"]) | np.isnan(table.values).any(axis=0)
    integers[others] = [isinstance(table.types[position], Number) for position in others]
    identifiers = np.zeros(X.shape[1], dtype=bool)
    identifiers[integers] = is_identifier(table.values[:, integers])
    identifiers &= not (is_whole and identifiers.all())
    aside = identifiers.copy()
    for position, category in table.categories.items():
        aside[position] = is_free_text(category, table.values[:, position])
    if always_keep is not None:
        aside &= ~always_keep
    if is_whole and aside.all():
        raise ValueError("No column can be used: each is an identifier or free text.")
    if names := X.columns[identifiers & aside].tolist():
        warnings.warn(
            f"{names[:10]} set aside: consecutive integers that never repeat look like an "
            "identifier. To use such a feature, convert it to floats, or have it always kept.",
            stacklevel=4,
        )
    set_aside = dict.fromkeys(np.flatnonzero(aside).tolist(), SetAside())
    return replace(table, types=table.types | set_aside)


def parse(X: Table, types: dict[int, FeatureType]) -> ParsedTable:
    """Parse a table whose types are known."""
    X = _frame_unless_numeric(X)
    if isinstance(X, pd.DataFrame) or types:
        values = _parse_frame(pd.DataFrame(X), types)
    else:
        values = to_csc(X) if sparse.issparse(X) else np.asarray(X, dtype=np.float64)
    cells: Any = values.data if sparse.issparse(values) else values
    if cells.size and max(np.fmax.reduce(cells, None), -np.fmin.reduce(cells, None)) > _LARGEST:
        position = (abs(values) > _LARGEST).nonzero()[1].min()
        raise ValueError(
            f"Column {column_names(X)[position]!r} holds infinity or a number beyond {_LARGEST:g}. "
            "Replace it with a smaller one or a missing value."
        )
    return ParsedTable(values, types)


def _parse_frame(X: pd.DataFrame, types: dict[int, FeatureType]) -> np.ndarray:
    plain = np.array([dtype.kind in "biuf" for dtype in X.dtypes])
    plain[list(types)] = False
    if plain.all():
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    values = np.empty(X.shape, order="F")
    values[:, plain] = X.iloc[:, plain].to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(~plain).tolist():
        values[:, position] = types.get(position, Number()).parse(X.iloc[:, position])
    return values


def _frame_unless_numeric(X: Table) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.kind not in "biuf":
        return pd.DataFrame(X, columns=column_names(X)).infer_objects()
    return X

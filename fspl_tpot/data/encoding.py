"""What is learnt from training rows to encode a table: levels of categories, and means.

A *feature* is one of the user's columns. Encoding turns it into any number of *columns*.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from fspl_tpot.data.containers import (
    MAX_CELLS,
    Matrix,
    check_size,
    column_range,
    entry_columns,
    take_rows,
)
from fspl_tpot.data.feature_types import Category, FeatureType, Number, SetAside
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.target import Target

MAX_LEVELS = 32
#: The chance that a feature gets an extra indicator that says nothing about the target.
_SIGNIFICANCE = 0.001


@dataclass(frozen=True, eq=False)
class Encoding:
    """How each feature becomes columns."""

    n_features: int
    types: dict[int, FeatureType]
    #: The numeric features that are followed by an indicator of their missing values.
    flagged: tuple[int, ...] = ()
    #: For each column, what replaces a missing value.
    fill: np.ndarray = field(default_factory=lambda: np.empty(0))

    @cached_property
    def suffixes(self) -> dict[int, list[str]]:
        """What its columns add to a feature's name, for those that are not one plain column."""
        suffixes = {position: ["", "=missing"] for position in self.flagged}
        for position, kind in self.types.items():
            if isinstance(kind, Category | SetAside):
                levels = kind.levels if isinstance(kind, Category) else ()
                suffixes[position] = [f"={level or 'missing'}" for level in levels]
        return suffixes

    @cached_property
    def source(self) -> np.ndarray:
        """For each column, the position of its feature; ascending."""
        widths = np.ones(self.n_features, dtype=np.intp)
        widths[list(self.suffixes)] = list(map(len, self.suffixes.values()))
        return np.repeat(np.arange(self.n_features), widths)

    @cached_property
    def kinds(self) -> np.ndarray:
        """For each feature: "number", "date", "category" or "set aside"."""
        kinds = np.full(self.n_features, Number.kind, dtype=object)
        kinds[list(self.types)] = [kind.kind for kind in self.types.values()]
        return kinds

    @cached_property
    def is_missing_level(self) -> np.ndarray:
        """For each column, whether it indicates that a category is missing."""
        found = [i for i, t in self.types.items() if isinstance(t, Category) and not t.levels[0]]
        mask = np.zeros(len(self.source), dtype=bool)
        mask[np.searchsorted(self.source, found)] = True
        return mask

    def apply(self, table: ParsedTable) -> "EncodedTable":
        """Encode any rows."""
        if not self.suffixes:
            return EncodedTable(table.values, self)
        shape = (table.shape[0], len(self.source))
        check_size(
            shape[0] * shape[1], MAX_CELLS, "cells once categories are encoded", "Use fewer rows"
        )
        values = np.asfortranarray(table.values[:, self.source])
        for position in self.suffixes:
            start, kind = np.searchsorted(self.source, position), self.types.get(position)
            if isinstance(kind, Category):
                codes = {level: i for i, level in enumerate(table.categories[position].levels)}
                block = values[:, start : start + len(kind.levels)]
                block[:] = block == [codes[level] for level in kind.levels]
            elif position in self.flagged:
                values[:, start + 1] = np.isnan(values[:, start])
        return EncodedTable(values, self)


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """Encoded rows, and the encoding that made them."""

    values: Matrix  #: NaN for a missing value; CSC if the input was sparse
    encoding: Encoding

    @property
    def source(self) -> np.ndarray:
        return self.encoding.source

    @property
    def kinds(self) -> np.ndarray:
        return self.encoding.kinds

    @cached_property
    def filled(self) -> Matrix:
        """``values`` with each missing value imputed."""
        is_sparse = sparse.issparse(self.values)
        missing = np.isnan(self.values.data if is_sparse else self.values)
        if not missing.any():
            return self.values
        if not is_sparse:
            return np.where(missing, self.encoding.fill, self.values)
        filled = self.values.copy()
        filled.data[missing] = self.encoding.fill[entry_columns(filled)[missing]]
        return filled

    @cached_property
    def varies(self) -> np.ndarray:
        """For each feature, whether it takes more than one value."""
        low, high = column_range(self.filled)
        return self.sum_by_feature(high > low) > 0

    @property
    def usable(self) -> np.ndarray:
        """The features that vary or, if none does, those that are not set aside."""
        return self.varies if self.varies.any() else self.kinds != SetAside.kind

    def take(self, rows: np.ndarray) -> "EncodedTable":
        """The rows at the given positions."""
        return replace(self, values=take_rows(self.values, rows))

    def sum_by_feature(self, per_column: np.ndarray) -> np.ndarray:
        """Add up a figure over the columns of each feature."""
        return np.bincount(self.source, weights=per_column, minlength=self.encoding.n_features)


def fit_encoding(table: ParsedTable, target: Target | None = None) -> EncodedTable:
    """Learn an encoding from these rows, and apply it to them.

    With a ``target``, a rare level or a number's missingness also gets an indicator where it is
    clearly related to the target.
    """
    strata = None if target is None else target.strata
    types = table.types | {
        position: _choose_levels(category, table.values[:, position].astype(np.intp), strata)
        for position, category in table.categories.items()
    }
    flagged = []
    if strata is not None and not sparse.issparse(table.values):
        for position in np.flatnonzero(np.isnan(table.values.sum(axis=0))).tolist():
            missing = np.isnan(table.values[:, position]).astype(np.intp)
            if informative_codes(missing, strata).any() and types.get(position) != SetAside():
                flagged.append(position)
    encoded = Encoding(table.shape[1], types, tuple(flagged)).apply(table)
    return replace(encoded, encoding=replace(encoded.encoding, fill=_means(encoded.values)))


def _choose_levels(category: Category, codes: np.ndarray, strata: np.ndarray | None) -> Category:
    counts = np.bincount(codes)
    present = np.flatnonzero(counts)
    chosen: Any = present[np.argsort(-counts[present], kind="stable")[:MAX_LEVELS]]
    if len(present) > MAX_LEVELS and strata is not None:
        rare = np.setdiff1d(np.flatnonzero(informative_codes(codes, strata)), chosen)
        chosen = [*chosen, *rare[np.argsort(-counts[rare], kind="stable")[:MAX_LEVELS]]]
    levels = [category.levels[code] for code in sorted(chosen)]
    if len(levels) == 2:  # One indicator says it all: that of missing values, if there are any.
        levels = [""] if "" in levels else levels[1:]
    others = tuple(category.levels[code] for code in present if category.levels[code] not in levels)
    return Category(tuple(levels), others if len(present) <= MAX_LEVELS else None)


def informative_codes(codes: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each code, whether a G-test finds its rows spread unlike all rows over the strata."""
    shares = np.bincount(strata) / len(strata)
    cells = np.bincount(codes * len(shares) + strata, minlength=(codes.max() + 1) * len(shares))
    counts = cells.reshape(-1, len(shares))
    expected = np.maximum(counts.sum(axis=1, keepdims=True) * shares, 1e-12)
    statistic = np.maximum(2 * xlogy(counts, counts / expected).sum(axis=1), 0)
    return chdtrc(max(len(shares) - 1, 1), statistic) < _SIGNIFICANCE / len(counts)


def _means(values: Matrix) -> np.ndarray:
    """Means of the known values. A constant's mean is that constant exactly, so it stays one."""
    if sparse.issparse(values):
        if not (missing := np.isnan(values.data)).any():
            return values.sum(axis=0) / values.shape[0]
        columns = entry_columns(values)
        totals = np.bincount(columns[~missing], values.data[~missing], minlength=values.shape[1])
        counts = values.shape[0] - np.bincount(columns[missing], minlength=values.shape[1])
        return totals / np.maximum(counts, 1)
    if not np.isnan(means := values.mean(axis=0)).any():
        return means
    known = ~np.isnan(values)
    means = np.sum(values, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return np.nan_to_num(np.clip(means, np.fmin.reduce(values), np.fmax.reduce(values)))

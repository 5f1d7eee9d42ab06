"""What is learnt from training rows to hand a table to a learner.

A *feature* is one of the user's columns. Encoding turns it into any number of *columns*. A learner
that takes categories and missing values gets the features themselves, from ``EncodedTable.native``,
along with the columns that are *derived* from dates and free text.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc, xlogy
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from fspl_tpot.data.containers import (
    MAX_CELLS,
    Matrix,
    Table,
    check_size,
    column_range,
    entry_columns,
    take_rows,
    to_csc,
    to_dense,
)
from fspl_tpot.data.derived_columns import DerivedColumns, TextColumns, fit_derived_columns
from fspl_tpot.data.feature_types import Category, Empty, FeatureType, Number, SetAside
from fspl_tpot.data.free_text import Text
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.migrations import MigratesPickles

#: A category with more levels is also encoded by the target's mean, and its rare levels may go
#: without an indicator.
FEW_LEVELS = 32
#: Those get one as far as the indicators of all such categories stay within this many cells.
_INDICATOR_CELLS = 4_000_000
#: The most indicators of one category.
_MAX_INDICATORS = 500
#: A level's mean is shrunk as if it had this many more rows at the overall mean.
_PRIOR_ROWS = 2.0
#: The chance that missing values which say nothing of the target get an indicator.
_SIGNIFICANCE = 0.05
#: A new value is far if it lies this many times the training range outside it.
_REACH_RANGES = 10
#: The range of a few rows says less, so the reach is at least this over the number of rows.
_REACH_ROWS = 500


@dataclass(frozen=True, eq=False)
class Encoding(MigratesPickles):
    """How each feature becomes columns."""

    n_features: int
    types: dict[int, FeatureType]
    #: The numeric features that are followed by an indicator of their missing values.
    flagged: tuple[int, ...] = ()
    #: For each column, what replaces a missing value.
    fill: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: For each category of many levels, the encoder of its codes.
    means: dict[int, TargetEncoder] = field(default_factory=dict)
    #: Two rows, the lowest and the highest value of each feature that is not far.
    bounds: np.ndarray | None = None
    #: By ascending position, what is derived from dates and texts. Those columns come last.
    derived: dict[int, DerivedColumns] = field(default_factory=dict)

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {i: kind for i, kind in self.types.items() if isinstance(kind, Category)}

    @cached_property
    def category_dtypes(self) -> dict[int, pd.CategoricalDtype]:
        """For each category of more than two levels, the dtype of its codes."""
        return {
            position: pd.CategoricalDtype(range(len(category.known)))
            for position, category in self.categories.items()
            if len(category.known) > 2
        }

    @cached_property
    def suffixes(self) -> dict[int, list[str]]:
        """What its columns add to a feature's name, for those that are not one plain column."""
        suffixes = {position: ["", "=missing"] for position in self.flagged}
        suffixes |= {position: [] for position, kind in self.types.items() if kind == SetAside()}
        for position, category in self.categories.items():
            count = len(self.means[position].encodings_) if position in self.means else 0
            suffixes[position] = [f"={level or 'missing'}" for level in category.levels]
            suffixes[position] += [f": target mean {i + 1}" for i in range(count)]
        for position, columns in self.derived.items():
            own = [] if isinstance(columns, TextColumns) else suffixes.get(position, [""])
            suffixes[position] = own + columns.encoded_suffixes
        return suffixes

    @cached_property
    def native_source(self) -> np.ndarray:
        """For each column of ``EncodedTable.parsed``, the position of its feature."""
        widths = [len(columns.derived_suffixes) for columns in self.derived.values()]
        of_derived = np.repeat(list(self.derived), widths).astype(np.intp)
        return np.r_[np.arange(self.n_features), of_derived]

    @property
    def native_suffixes(self) -> np.ndarray:
        """What each of those columns adds to its feature's name."""
        suffixes = [""] * self.n_features
        for columns in self.derived.values():
            suffixes += columns.derived_suffixes
        return np.array(suffixes, dtype=object)

    @cached_property
    def source(self) -> np.ndarray:
        """For each column, the position of its feature; ascending."""
        widths = np.ones(self.n_features, dtype=np.intp)
        widths[list(self.suffixes)] = list(map(len, self.suffixes.values()))
        return np.repeat(np.arange(self.n_features), widths)

    @cached_property
    def kinds(self) -> np.ndarray:
        """For each feature: "number", "date", "category", "text" or "set aside"."""
        kinds = np.full(self.n_features, Number.kind, dtype=object)
        kinds[list(self.types)] = [kind.kind for kind in self.types.values()]
        return kinds

    def columns_of(self, features: np.ndarray) -> np.ndarray:
        """The positions of the columns of some features, in the order of those."""
        return self._columns_in(self.source, features)

    def native_columns_of(self, features: np.ndarray) -> np.ndarray:
        """The same among the columns of ``EncodedTable.parsed``. The keys of texts are left out."""
        if not self.derived:
            return features
        columns = self._columns_in(self.native_source, features)
        keys = np.flatnonzero(self.kinds == Text.kind)
        return columns[~np.isin(columns, keys)]

    def _columns_in(self, source: np.ndarray, features: np.ndarray) -> np.ndarray:
        place = np.full(self.n_features, -1)
        place[features] = np.arange(len(features))
        columns = np.flatnonzero(place[source] >= 0)
        return columns[np.argsort(place[source[columns]], kind="stable")]

    def has_far_values(self, values: Matrix) -> np.ndarray:
        """For each feature, whether any of its values is outside the bounds."""
        if self.bounds is None or not values.shape[0]:
            return np.zeros(self.n_features, dtype=bool)
        low, high = self.bounds
        if not sparse.issparse(values):
            return ((values < low) | (values > high)).any(axis=0)
        # A zero that is not stored is far too, if the feature's bounds exclude it.
        has_zeros = np.diff(values.indptr) < values.shape[0]
        found = has_zeros & ((low > 0) | (high < 0))
        features = entry_columns(values)
        is_far = (values.data < low[features]) | (values.data > high[features])
        found[features[is_far]] = True
        return found

    def recode(self, table: ParsedTable) -> ParsedTable:
        """Any rows with this encoding's codes of the levels, and with numbers within the bounds."""
        values = table.values
        if self.bounds is not None and self.has_far_values(values).any():
            values = _clipped(values, *self.bounds)
        foreign = {i: kind for i, kind in table.categories.items() if kind is not self.types[i]}
        if foreign:
            values = values.copy()
        for position, category in foreign.items():
            ours = {level: code for code, level in enumerate(self.categories[position].known)}
            lookup = np.array([ours.get(level, -1) for level in category.known])
            values[:, position] = lookup[values[:, position].astype(np.intp)]
        return ParsedTable(values, self.types)

    def apply(self, table: ParsedTable, means: dict[int, Any] | None = None) -> "EncodedTable":
        """Encode any rows. The training rows bring their cross-fitted ``means``."""
        # This comes before the bounds, since even a far date has its own weekday.
        derived = {i: columns.derive(table, i) for i, columns in self.derived.items()}
        table = self.recode(table)
        if not self.suffixes:
            return EncodedTable(table.values, self, table)
        values = table.values[:, self.source]
        starts = np.searchsorted(self.source, np.arange(self.n_features + 1))
        if sparse.issparse(values):
            is_flag = np.isin(entry_columns(values), starts[list(self.flagged)] + 1)
            values.data[is_flag] = np.isnan(values.data[is_flag])
            return EncodedTable(to_csc(values), self, table)
        for position in self.flagged:
            values[:, starts[position] + 1] = np.isnan(table.values[:, position])
        for position, category in self.categories.items():
            codes = table.values[:, [position]]
            indicators_end = starts[position] + len(category.levels)
            values[:, starts[position] : indicators_end] = codes == np.arange(len(category.levels))
            if position in self.means:
                found = means[position] if means else self._level_means(position, codes[:, 0])
                values[:, indicators_end : starts[position + 1]] = found
        for position, columns in self.derived.items():
            encoded = columns.encode(derived[position])
            end = starts[position + 1]
            values[:, end - encoded.shape[1] : end] = encoded
        if derived:
            table = ParsedTable(np.hstack([table.values, *derived.values()]), self.types)
        return EncodedTable(values, self, table)

    def _level_means(self, position: int, codes: np.ndarray) -> np.ndarray:
        """What the feature's ``TargetEncoder`` gives, without the time that its checks take."""
        encoder = self.means[position]
        (known,) = encoder.categories_
        places = np.searchsorted(known, codes).clip(max=len(known) - 1)
        by_level = np.transpose(encoder.encodings_)
        return np.where((known[places] == codes)[:, None], by_level[places], encoder.target_mean_)


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """Encoded rows, and the encoding that made them."""

    values: Matrix  #: NaN for a missing value; CSC if the input was sparse
    encoding: Encoding
    #: The features as they are, and after them the derived columns.
    parsed: ParsedTable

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

    def native(self, positions: np.ndarray) -> Table:
        """Some columns of ``parsed``, for a learner that takes missing values and categories.

        It is a frame if any of them is a category of more than two levels.
        """
        values = self.parsed.values[:, positions]
        dtypes = self.encoding.category_dtypes
        if dtypes.keys().isdisjoint(positions.tolist()):
            return values
        columns = {}
        for place, position in enumerate(positions.tolist()):
            columns[place] = values[:, place]
            if position in dtypes:
                codes = columns[place].astype(int)
                columns[place] = pd.Categorical.from_codes(codes, dtype=dtypes[position])
        return pd.DataFrame(columns)

    def take(self, rows: np.ndarray) -> "EncodedTable":
        """The rows at the given positions."""
        return EncodedTable(take_rows(self.values, rows), self.encoding, self.parsed.take(rows))

    def sum_by_feature(self, per_column: np.ndarray) -> np.ndarray:
        """Add up a figure over the columns of each feature."""
        return np.bincount(self.source, weights=per_column, minlength=self.encoding.n_features)


def fit_encoding(table: ParsedTable, target: Target | None = None) -> EncodedTable:
    """Learn an encoding from these rows, and apply it to them.

    With a ``target``, no level loses its signal, missing values that are related to the target get
    an indicator, and a far number in new rows counts as the nearest one within the bounds.
    """
    n_rows, n_features = table.shape
    of_many_levels = [
        i for i in table.categories if _level_counts(table, i).astype(bool).sum() > FEW_LEVELS
    ]
    affordable = _INDICATOR_CELLS // (n_rows * max(len(of_many_levels), 1))
    max_indicators = np.clip(affordable, FEW_LEVELS, _MAX_INDICATORS)
    types = dict(table.types)
    for position, category in table.categories.items():
        counts = _level_counts(table, position)
        types[position] = _choose_levels(category, counts, max_indicators, target)
    encoding = Encoding(n_features, types)
    table = encoding.recode(table)

    means = {}
    cross_fitted = {}
    if target is not None:
        for position in of_many_levels:
            means[position], cross_fitted[position] = _fit_means(
                table.values[:, [position]], target
            )
    low, high = column_range(table.values)
    encoding = Encoding(
        n_features,
        # The words of these rows must not be saved with a model.
        types=types | {position: Text() for position in table.texts},
        flagged=_flagged(table, target, low == high),
        means=means,
        derived=fit_derived_columns(table, target),
    )
    if not sparse.issparse(table.values):
        cells = n_rows * len(encoding.source)
        check_size(cells, MAX_CELLS, "cells once categories are encoded", "Use fewer rows")

    encoded = encoding.apply(table, cross_fitted)
    encoding = replace(encoding, fill=_means(encoded.values))
    if target is not None:
        encoding = replace(encoding, bounds=_bounds(low, high, n_rows, types))
    return replace(encoded, encoding=encoding)


def _level_counts(table: ParsedTable, position: int) -> np.ndarray:
    return np.bincount(table.values[:, position].astype(np.intp))


def _clipped(values: Matrix, low: np.ndarray, high: np.ndarray) -> Matrix:
    """A copy in which each value is within its feature's bounds. Missing values stay missing."""
    if not sparse.issparse(values):
        return np.clip(values, low, high)
    features = entry_columns(values)
    stored = values.copy()
    stored.data = np.clip(values.data, low[features], high[features])
    # Where the bounds exclude zero, the cells that are not stored get the nearest bound.
    clipped_zeros = np.clip(0.0, low, high)
    moved = np.flatnonzero(clipped_zeros)
    rows, places = np.nonzero(values[:, moved].toarray() == 0)
    added = sparse.csc_array((clipped_zeros[moved[places]], (rows, moved[places])), values.shape)
    return to_csc(stored + added)


def _bounds(
    low: np.ndarray, high: np.ndarray, n_rows: int, types: dict[int, FeatureType]
) -> np.ndarray:
    """The training range, widened. Only numbers have bounds, and a constant's are very wide."""
    reach = max(_REACH_RANGES, _REACH_ROWS / n_rows) * np.where(high > low, high - low, 1e9)
    reach[[i for i, kind in types.items() if isinstance(kind, Category | Text | SetAside)]] = np.inf
    return np.nan_to_num([low - reach, high + reach], posinf=np.inf, neginf=-np.inf)


def _choose_levels(category: Category, counts: np.ndarray, most: int, target: Any) -> Category:
    """The most frequent levels. With a target there may be more, and no spelling has a say."""
    present = np.flatnonzero(counts).tolist()
    if target is None:
        present = sorted(present, key=lambda code: category.levels[code])
        most = 0
    frequent = sorted(present, key=lambda code: -counts[code])
    chosen = {*frequent[:FEW_LEVELS], *(code for code in frequent[:most] if counts[code] > 1)}
    levels = [category.levels[code] for code in present if code in chosen]
    if len(levels) == 2:  # One indicator says it all: that of missing values, if there are any.
        levels = [""] if "" in levels else levels[1:]
    elif len(levels) > 2 and target is not None and target.task == SURVIVAL:
        levels.remove(category.levels[frequent[0]])  # A Cox model needs a reference level.
    indicated = set(levels)
    others = [category.levels[code] for code in present if category.levels[code] not in indicated]
    return Category(tuple(levels), tuple(others))


def _fit_means(codes: np.ndarray, target: Any) -> tuple[TargetEncoder, np.ndarray]:
    """The encoder for new rows, and for each training row the means from the other folds."""
    y = target.values.reshape(len(target), -1)[:, 0]
    kind = "continuous"
    if target.task == CLASSIFICATION:
        kind = "multiclass" if len(np.unique(y)) > 2 else "binary"
    encoder = TargetEncoder(target_type=kind, smooth=_PRIOR_ROWS).set_output(transform="default")
    if encoder.shuffle is True:  # Before scikit-learn 1.9, it takes no splitter.
        encoder.set_params(random_state=0, cv=int(np.clip(np.bincount(target.strata).max(), 2, 5)))
    else:
        encoder.set_params(cv=KFold(5, shuffle=True, random_state=0))
    return encoder, encoder.fit_transform(codes, y)


def _flagged(table: ParsedTable, target: Target | None, is_constant: np.ndarray) -> tuple[int, ...]:
    """The numbers whose missingness is all that they hold, or tells of the target by a G-test."""
    incomplete = np.flatnonzero(np.isnan(table.values.sum(axis=0)))
    kinds = [table.types.get(position) for position in incomplete.tolist()]
    incomplete = incomplete[[not isinstance(kind, SetAside | Empty | Text) for kind in kinds]]
    is_flagged = is_constant[incomplete]
    if target is not None and len(incomplete):
        strata = np.eye(target.strata.max() + 1)[target.strata]
        missing = np.isnan(to_dense(table.values[:, incomplete])).T @ strata
        counts = np.array([missing, strata.sum(axis=0) - missing])
        expected = np.maximum(counts.sum(axis=2, keepdims=True) * strata.mean(axis=0), 1e-12)
        statistic = np.maximum(2 * xlogy(counts, counts / expected).sum(axis=(0, 2)), 0)
        is_flagged |= chdtrc(max(strata.shape[1] - 1, 1), statistic) < _SIGNIFICANCE
    return tuple(incomplete[is_flagged].tolist())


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

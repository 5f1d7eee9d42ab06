"""Cutting features into bins, and adding up some columns over the rows of each bin.

Sums add up over rows, so a table of any length can be read in batches.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from fspl_tpot.data.containers import Matrix, entry_columns, to_dense
from fspl_tpot.data.parsed_table import ParsedTable

#: The most quantile bins of a number.
_MAX_BINS = 16
#: The bins' edges come from an evenly spaced sample of at most this many rows.
_EDGE_ROWS = 20_000
#: A batch of rows has about this many cells, so that it fits the processor's cache.
_BATCH_CELLS = 1 << 18

#: The bins of a feature that is binned without sorting, in their order.
_NEGATIVE_BIN = 0
_ZERO_BIN = 1
_SMALL_BIN = 2
_LARGE_BIN = 3
_MISSING_BIN = 4
_N_SPARSE_BINS = 5


@dataclass(frozen=True, eq=False)
class BinLayout:
    """Where each feature's bins lie in an array that has all bins, feature after feature."""

    #: The number of bins of each feature.
    sizes: np.ndarray
    #: Whether a feature's bins are ranges of a number. Its last bin then has the missing values.
    is_ordered: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The place of each feature's first bin."""
        return (np.cumsum(self.sizes) - self.sizes).astype(np.int32)

    def sum_by_feature(self, by_bin: np.ndarray) -> np.ndarray:
        """Add up the values of each feature's bins."""
        return np.add.reduceat(by_bin, self.starts, dtype=float)

    def repeat_for_bins(self, by_feature: np.ndarray) -> np.ndarray:
        """Give each bin the value of its feature."""
        return np.repeat(by_feature, self.sizes)


class QuantileBins:
    """For a number, quantile bins and a last one for missing values. For a category, its levels.

    The quantiles are those of ``sample``, and their number is the cube root of ``n_rows``.
    """

    def __init__(self, sample: ParsedTable, n_rows: int) -> None:
        n_bins = int(np.clip(round(n_rows ** (1 / 3)), 2, _MAX_BINS))
        self._edges = _quantile_edges(to_dense(sample.values), n_bins)

        sizes = np.full(sample.shape[1], n_bins + 1)
        is_ordered = np.ones(sample.shape[1], dtype=bool)
        for position, category in sample.categories.items():
            sizes[position] = len(category.levels)
            is_ordered[position] = False
        self.layout = BinLayout(sizes, is_ordered)

    def assign(self, values: np.ndarray) -> np.ndarray:
        """Each cell's bin, counted within its feature."""
        # A number's bin is the count of the edges below it. A missing value is above no edge, so it
        # stays where it starts. Single bytes and no branches keep this loop fast.
        missing_bin = np.uint8(len(self._edges) + 1)
        bins = np.isnan(values).astype(np.uint8) * missing_bin
        for edge in self._edges:
            bins += values > edge

        codes = bins.astype(np.int32)
        is_category = ~self.layout.is_ordered
        codes[:, is_category] = values[:, is_category]
        return codes


def _quantile_edges(values: np.ndarray, n_bins: int) -> list[np.ndarray]:
    """For each border between two bins, every column's highest value that is still below it."""
    ordered = np.sort(values, axis=0)
    n_known = np.count_nonzero(~np.isnan(ordered), axis=0)
    edges = []
    for border in range(1, n_bins):
        place = border * n_known // n_bins
        value = np.take_along_axis(ordered, place[None], axis=0)[0]
        # Equal values share one bin. They go to the side of the border that has their middle.
        first_place = (ordered < value).sum(axis=0)
        end_place = (ordered <= value).sum(axis=0)
        goes_above = first_place + end_place > 2 * place
        edges.append(np.where(goes_above, np.nextafter(value, -np.inf), value))
    return edges


def bin_scores(layout: BinLayout, row_shares: np.ndarray) -> np.ndarray:
    """The normal quantile of each ordered bin's middle rank, standardised over the rows.

    Levels, empty bins and the bin of missing values get zero.
    """

    def feature_total(by_bin: np.ndarray) -> np.ndarray:
        return layout.repeat_for_bins(layout.sum_by_feature(by_bin))

    # Each bin's share of the rows in which its feature is a known number.
    shares = np.where(layout.repeat_for_bins(layout.is_ordered), row_shares, 0)
    missing_bins = layout.starts + layout.sizes - 1
    shares[missing_bins] = 0
    shares /= np.maximum(feature_total(shares), 1e-300)

    # The running sum goes through all features, so each subtracts what came before its first bin.
    running = np.cumsum(shares)
    before_feature = (running - shares)[layout.starts]
    middles = running - shares / 2 - layout.repeat_for_bins(before_feature)
    scores = ndtri(np.clip(middles, 1e-9, 1 - 1e-9))

    centred = np.where(shares > 0, scores - feature_total(shares * scores), 0)
    deviation = np.sqrt(feature_total(row_shares * centred**2))
    return centred / np.maximum(deviation, 1e-6)


def sum_in_quantile_bins(table: ParsedTable, columns: Matrix) -> tuple[BinLayout, np.ndarray]:
    """The bins of all features, and for each bin a row with the sums of ``columns``."""
    n_rows, n_features = table.shape
    sample = table.take(np.arange(0, n_rows, 1 + n_rows // _EDGE_ROWS))
    bins = QuantileBins(sample, n_rows)

    values = table.values.tocsr() if sparse.issparse(table.values) else table.values
    batch_rows = _BATCH_CELLS // n_features
    sums = np.zeros((bins.layout.sizes.sum(), columns.shape[1]))
    for start in range(0, n_rows, batch_rows):
        rows = slice(start, start + batch_rows)
        codes = bins.assign(to_dense(values[rows]))
        sums += to_dense(_membership(codes, bins.layout) @ columns[rows])
    return bins.layout, sums


def _membership(codes: np.ndarray, layout: BinLayout) -> sparse.csc_array:
    """A matrix of bins by rows, with a one where the row lies in the bin."""
    n_rows, n_features = codes.shape
    bins = (codes + layout.starts).ravel()
    row_starts = np.arange(0, codes.size + 1, n_features)
    shape = (layout.sizes.sum(), n_rows)
    return sparse.csc_array((np.ones(len(bins)), bins, row_starts), shape)


def sum_in_sparse_bins(values: sparse.csc_array, columns: Matrix) -> tuple[BinLayout, np.ndarray]:
    """As ``sum_in_quantile_bins``, but reading only the stored cells, and without sorting them.

    Each feature has five bins: negative, zero, small, large and missing. A value is large if it is
    above the mean of its feature's stored values.
    """
    n_rows, n_features = values.shape
    layout = BinLayout(np.full(n_features, _N_SPARSE_BINS), np.ones(n_features, dtype=bool))

    stored = values.data
    features = entry_columns(values)
    totals = np.bincount(features, np.nan_to_num(stored))
    counts = np.diff(values.indptr)
    means = totals[features] / counts[features]
    codes = np.select(
        [np.isnan(stored), stored < 0, stored <= means],
        [_MISSING_BIN, _NEGATIVE_BIN, _SMALL_BIN],
        default=_LARGE_BIN,
    )

    bins = _N_SPARSE_BINS * features + codes
    shape = (_N_SPARSE_BINS * n_features, n_rows)
    membership = sparse.csr_array((np.ones(len(bins)), (bins, values.indices)), shape)
    sums = to_dense(membership @ columns)
    # The zeros are not stored, so their bin gets what the other four leave of the total.
    sums[_ZERO_BIN::_N_SPARSE_BINS] = columns.sum(axis=0) - layout.sum_by_feature(sums)
    return layout, sums

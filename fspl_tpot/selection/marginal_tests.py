"""Tests of one feature at a time, from the sums of the target in the feature's bins.

Over all shuffles of the rows, the mean, variance and skewness of such a sum are known. So the sum
is compared with a normal distribution whose tail is corrected for the skewness, and no shuffle is
drawn. Sums add up over rows, so a table of any length can be read in batches.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaincc, gammaln, ndtri

from fspl_tpot.data.containers import Matrix, entry_columns, to_dense
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.whitening import WhiteTarget, group_sums

_MAX_BINS = 16
_EDGE_ROWS = 20_000
_BLOCK_CELLS, _BLOCK_FEATURES = 1 << 18, 5000
#: Below this share of stored cells, a large sparse matrix is binned without sorting it.
_SPARSE_SHARE, _SPARSE_CELLS = 0.05, 20_000_000
#: How a feature's chance of a false alarm is divided among its three tests.
_TREND, _ANY_SHAPE, _ONE_BIN = np.log([0.6, 0.3, 0.1])


def minus_log_p(statistic: np.ndarray, freedom: np.ndarray | float) -> np.ndarray:
    """Minus the log of the chi-square tail. It stays finite, and keeps the order, far out."""
    a, x = np.broadcast_arrays(np.maximum(freedom, 1) / 2, np.where(freedom > 0, statistic, 0) / 2)
    p_value = gammaincc(a, x)
    score = -np.log(np.maximum(p_value, 1e-300))
    far = p_value < 1e-300
    a, x = a[far], x[far]
    score[far] = x - (a - 1) * np.log(x) + gammaln(a) + np.log1p(-(a - 1) / x)
    return np.abs(score)


def marginal_tests(table: ParsedTable, target: WhiteTarget) -> np.ndarray:
    """Minus the log of each feature's p-value, corrected for trying three tests.

    It goes below zero, so that weak features have an order too.
    """
    (n_rows, n_features), parts = table.shape, []
    stacked = (
        target.vectors if target.variances is None else np.c_[target.vectors, target.variances]
    )
    stacked = np.c_[np.ones(n_rows), stacked]
    size = _BLOCK_FEATURES // (1 + stacked.shape[1] // 10)
    for start in range(0, n_features, size):
        block = table
        if n_features > size:
            block = table.take_features(np.arange(start, min(start + size, n_features)))
        values = block.values
        if sparse.issparse(values) and is_very_sparse(table.values):
            sums = BinSums(np.full(block.shape[1], 5), np.ones(block.shape[1], dtype=bool))
            sums.add_sparse(values, stacked)
        else:
            block = _filtered(block, target.filter)
            bins = Bins(block.take(np.arange(0, n_rows, 1 + n_rows // _EDGE_ROWS)), n_rows)
            sums, step = BinSums(bins.sizes, bins.is_ordered), _BLOCK_CELLS // block.shape[1]
            values = block.values.tocsr() if sparse.issparse(block.values) else block.values
            for rows in (slice(at, at + step) for at in range(0, n_rows, step)):
                sums.add(bins.assign(to_dense(values[rows])), stacked[rows])
        parts.append(sums.test(target))
    return np.concatenate(parts)


def _filtered(table: ParsedTable, filter: Any) -> ParsedTable:
    """The numbers less what their past predicts, by the target's filter in time."""
    if filter is None or filter.nnz == table.shape[0]:
        return table
    values = to_dense(table.values)
    centred = values - np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    filtered = np.where(np.isnan(values), np.nan, filter @ np.nan_to_num(centred))
    filtered[:, list(table.categories)] = values[:, list(table.categories)]
    return ParsedTable(filtered, table.types)


def is_very_sparse(values: Matrix) -> bool:
    cells = values.shape[0] * values.shape[1]
    return cells > _SPARSE_CELLS and values.nnz < _SPARSE_SHARE * cells


class Bins:
    """Quantile bins from a sample of rows, and a last bin for missing values; or levels."""

    def __init__(self, sample: ParsedTable, n_rows: int) -> None:
        count = int(np.clip(round(n_rows ** (1 / 3)), 2, _MAX_BINS))
        values = np.sort(to_dense(sample.values), axis=0)
        known = np.count_nonzero(~np.isnan(values), axis=0)
        self._edges = []
        for position in np.arange(1, count)[:, None] * known // count:
            value = np.take_along_axis(values, position[None], axis=0)[0]
            # Equal values share the bin of their middle.
            twice_middle = (values < value).sum(axis=0) + (values <= value).sum(axis=0)
            self._edges.append(
                np.where(twice_middle > 2 * position, np.nextafter(value, -np.inf), value)
            )
        self.is_ordered = np.ones(sample.shape[1], dtype=bool)
        self.is_ordered[list(sample.categories)] = False
        self.sizes = np.full(sample.shape[1], count + 1)
        self.sizes[list(sample.categories)] = [len(c.levels) for c in sample.categories.values()]

    def assign(self, values: np.ndarray) -> np.ndarray:
        """Each cell's bin."""
        bins = np.isnan(values) * np.uint8(len(self._edges) + 1)
        for edge in self._edges:
            bins += values > edge
        codes = bins.astype(np.int32)
        codes[:, ~self.is_ordered] = values[:, ~self.is_ordered]
        return codes


class BinSums:
    """For each bin of each feature, the number of rows and the sums of the target's vectors."""

    def __init__(self, sizes: np.ndarray, is_ordered: np.ndarray) -> None:
        self._sizes, self._is_ordered = sizes, is_ordered
        self._starts = (np.cumsum(sizes) - sizes).astype(np.int32)
        self.sums = np.zeros(1)

    def add(self, codes: np.ndarray, stacked: np.ndarray) -> None:
        """Take in a batch of rows."""
        bins, rows = (codes + self._starts).ravel(), np.arange(0, codes.size + 1, codes.shape[1])
        shape = (self._sizes.sum(), len(codes))
        self.sums = self.sums + sparse.csc_array((np.ones(len(bins)), bins, rows), shape) @ stacked

    def add_sparse(self, values: sparse.csc_array, stacked: np.ndarray) -> None:
        """Take in all rows, in five bins: negative, zero, small, large and missing."""
        features, data = entry_columns(values), values.data
        means = (
            np.bincount(features, np.nan_to_num(data))[features] / np.diff(values.indptr)[features]
        )
        bins = 5 * features + np.select([np.isnan(data), data < 0, data <= means], [4, 0, 2], 3)
        shape = (5 * values.shape[1], values.shape[0])
        self.sums = sparse.csr_array((np.ones(len(bins)), (bins, values.indices)), shape) @ stacked
        self.sums[1::5] = stacked.sum(axis=0) - self._by_feature(self.sums)

    def test(self, target: WhiteTarget) -> np.ndarray:
        """For a trend, for any other shape, and for one bin that stands out."""
        n_rows, width = target.vectors.shape
        share, sums = self.sums[:, 0] / n_rows, self.sums[:, 1 : 1 + width]
        sums = sums - share[:, None] * sums[: self._sizes[0]].sum(axis=0)
        scores, tails = self._normal_scores(share), _tails(target)
        trend = self._by_feature(scores[:, None] * sums) / np.sqrt(n_rows)
        # Where some bins' rows vary more than others', a shuffle would understate their sums.
        own = share if target.variances is None else self.sums[:, -1] / n_rows
        trend /= np.sqrt(np.maximum(self._by_feature(scores**2 * own), 1))[:, None]
        trend = _deviance(trend, self._by_feature(share * scores**3), *tails)
        spread = np.sqrt(np.maximum(share * (1 - share), 1e-300))
        cells = (
            sums
            / np.sqrt(n_rows * np.maximum((1 - 2 * share) * own + share**2, spread**2))[:, None]
        )
        cells[(share <= 0) | (share >= 1)] = 0
        cells = _deviance(cells, (1 - 2 * share) / spread, *tails)

        # Correlated vectors add up to at most their largest eigenvalue times a chi-square.
        vectors = standardise(target.vectors)
        largest = max(np.linalg.eigvalsh(vectors.T @ vectors / n_rows)[-1], 1.0)
        freedom, n_bins = width / largest, self._by_feature(share > 0)
        by_trend = minus_log_p(trend.sum(axis=1) / largest, freedom * self._is_ordered)
        shape = self._by_feature((1 - share) * cells.sum(axis=1))
        by_shape = minus_log_p(shape / largest, freedom * (n_bins - 1))
        best = np.maximum.reduceat(cells.max(axis=1), self._starts)
        by_bin = minus_log_p(best, 1) - np.log(n_bins * width)
        shape_share = np.where(self._is_ordered, _ANY_SHAPE, np.logaddexp(_ANY_SHAPE, _TREND))
        return np.max([by_trend + _TREND, by_shape + shape_share, by_bin + _ONE_BIN], axis=0)

    def _by_feature(self, by_bin: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_bin, self._starts, dtype=float)

    def _normal_scores(self, share: np.ndarray) -> np.ndarray:
        """Each ordered bin's normal score, standardised over the rows. Other bins get zero."""

        def of_feature(by_bin: np.ndarray) -> np.ndarray:
            return np.repeat(self._by_feature(by_bin), self._sizes)

        known = share * np.repeat(self._is_ordered, self._sizes)
        known[self._starts + self._sizes - 1] = 0
        known /= np.maximum(of_feature(known), 1e-300)
        middle = np.cumsum(known) - known / 2
        middle -= np.repeat((np.cumsum(known) - known)[self._starts], self._sizes)
        scores = ndtri(np.clip(middle, 1e-9, 1 - 1e-9))
        scores = (scores - of_feature(known * scores)) * (known > 0)
        return scores / np.maximum(np.sqrt(of_feature(share * scores**2)), 1e-6)


def _tails(target: WhiteTarget) -> tuple[np.ndarray, np.ndarray]:
    """The skewness of the target's sum over all rows, and what its kurtosis adds on each side."""
    terms = target.vectors if target.groups is None else group_sums(target.vectors, target.groups)
    terms = terms / np.sqrt(len(target.vectors), dtype=float)
    squares = terms * terms
    skewness, normal = (squares * terms).sum(axis=0), squares.sum(axis=0) ** 2 / len(terms)
    return skewness, np.sqrt(np.maximum((squares**2).sum(axis=0) - 3 * normal - skewness**2, 0))


def _deviance(
    z: np.ndarray, own: np.ndarray, skewness: np.ndarray, heavy: np.ndarray
) -> np.ndarray:
    """Squared z-scores, shrunk where a rare value meets a rare class as a Poisson tail demands."""
    u = z * own[:, None]
    u = np.maximum(np.maximum(u * skewness, np.abs(u) * heavy), 1e-4)
    return z**2 * 2 * ((1 + u) * np.log1p(u) - u) / u**2

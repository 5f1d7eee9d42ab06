"""One pass over a table that gathers everything the filters need.

Columns are taken in blocks that fit the processor's cache. Each is sorted once, which gives
both its ranks and its bins; counts come from ``bincount`` and correlations from matrix products.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from scipy.stats import rankdata

from fspl_tpot.data.containers import Matrix, entry_columns
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.target import Target

MAX_BINS = 10
_MISSING_BIN = MAX_BINS
_BLOCK_CELLS = 1 << 16


class Statistics(NamedTuple):
    """Statistics of each feature against the target."""

    chi_square: np.ndarray  #: of the table of bins by classes
    freedom: np.ndarray  #: that table's degrees of freedom
    information: np.ndarray  #: mutual information, in nats
    entropy: np.ndarray
    target_entropy: np.ndarray
    linear: np.ndarray  #: the largest absolute Pearson correlation
    monotone: np.ndarray  #: the same on average ranks
    explained: np.ndarray  #: the share of variance that lies between classes
    spread: np.ndarray  #: variance after scaling to a range of one
    present: np.ndarray  #: the share of rows without a missing value


class TargetVectors:
    """The target as classes to count by, and as centred unit vectors to multiply with."""

    def __init__(self, target: Target) -> None:
        y, continuous = target.values, target.is_regression
        ranks = rankdata(y) if continuous else y
        classes = (ranks - 0.5) * n_bins(len(y)) // len(y) if continuous else y
        _, self.codes, self.counts = np.unique(classes, return_inverse=True, return_counts=True)
        self.indicators = np.eye(len(self.counts))[self.codes]
        centred = self.indicators - self.counts / len(y)
        self.between = centred / np.sqrt(self.counts)
        self.linear = _unit(y[:, None] - y.mean() if continuous else centred)
        self.monotone = _unit(ranks[:, None] - ranks.mean()) if continuous else self.linear


def n_bins(n_rows: int) -> int:
    """The number of quantile bins: the cube root of the rows, from 2 to 10."""
    return int(np.clip(round(n_rows ** (1 / 3)), 2, MAX_BINS))


def summarize(table: EncodedTable, target: TargetVectors) -> Statistics:
    """The statistics of each feature; zeros for one that is set aside."""
    per_column = _summarize_columns(table.values, target)
    features, starts = np.unique(table.source, return_index=True)
    pooled = per_column
    if not len(features) == len(table.source) == table.encoding.n_features:
        pooled = np.zeros((len(per_column), table.encoding.n_features))
        pooled[:, features] = np.maximum.reduceat(per_column, starts, axis=1)
    # A category of many levels keeps the statistics of its best column, the target's mean.
    encoding = table.encoding
    if categories := [i for i, kind in encoding.categories.items() if i not in encoding.means]:
        of_counts = _count_statistics(_category_counts(table, categories, target), target)
        pooled[: len(of_counts), categories] = of_counts
    present = Statistics(*pooled).present
    present[list(encoding.flagged)] = Statistics(*per_column).present[
        np.searchsorted(table.source, encoding.flagged)
    ]
    for position, category in encoding.categories.items():
        if "" in category.known:
            present[position] = np.mean(
                table.parsed.values[:, position] != category.known.index("")
            )
    # Rounding lets equal columns tie, whichever block or BLAS lane each was in.
    return Statistics(*pooled.round(12, out=pooled))


def _summarize_columns(values: Matrix, target: TargetVectors) -> np.ndarray:
    n_rows, n_columns = values.shape
    is_sparse = sparse.issparse(values)
    cells = max(values.nnz // n_columns if is_sparse else n_rows, MAX_BINS * len(target.counts))
    width = max(_BLOCK_CELLS // cells, 1)
    block = _sparse_block if is_sparse else _dense_block
    result = np.empty((len(Statistics._fields), n_columns))
    for at in range(0, n_columns, width):
        result[:, at : at + width] = block(values[:, at : at + width], target)
    return result


def _dense_block(block: np.ndarray, target: TargetVectors) -> np.ndarray:
    values = np.array(block.T, order="C")
    width, n_rows = values.shape
    missing = np.isnan(values)
    known = n_rows - np.count_nonzero(missing, axis=1)
    has_missing = known.min() < n_rows
    if has_missing:
        values[missing] = np.inf  # Sorts last, like NaN, but on numpy's fast path.
    lanes = np.arange(width)
    order = np.argsort(values, axis=1)
    classes = target.codes.take(order)
    order += (lanes * n_rows)[:, None]
    ordered = values.take(order)

    opens_run = np.ones(values.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens_run[:, 1:])
    if has_missing or not opens_run.all():
        starts = np.flatnonzero(opens_run)
        sizes = np.diff(starts, append=values.size)
        runs = _rank_runs(starts // n_rows, sizes, np.isinf(ordered.take(starts)), known, n_rows)
        sorted_ranks, bins = (np.repeat(part, sizes).reshape(values.shape) for part in runs)
    else:  # Without ties, every column has the same ranks and bins in sorted order.
        single = np.ones(n_rows, dtype=np.intp)
        sorted_ranks, bins = _rank_runs(single - 1, single, single == 0, known[:1], n_rows)
    ranks = np.empty(values.shape)
    ranks.ravel()[order] = sorted_ranks

    n_classes = len(target.counts)
    classes += bins * n_classes
    classes += (lanes * (MAX_BINS + 1) * n_classes)[:, None]
    counts = np.bincount(classes.ravel(), minlength=width * (MAX_BINS + 1) * n_classes)

    low = np.where(known > 0, ordered[:, 0], 0.0)
    span = np.where(known > 0, ordered[lanes, known - 1], 0.0) - low
    values -= low[:, None]
    if has_missing:
        values[missing] = 0.0
    values *= _ratio(1.0, span)[:, None]
    values -= _ratio(values.sum(axis=1), known)[:, None]
    if has_missing:
        values[missing] = 0.0  # A missing value counts as the mean.
    squares, rank_squares = (np.einsum("ij,ij->i", part, part) for part in (values, ranks))
    return np.vstack(
        _count_statistics(counts.reshape(width, MAX_BINS + 1, n_classes), target)
        + _product_statistics(values, squares, ranks, rank_squares, known, target)
    )


def _sparse_block(block: sparse.csc_array, target: TargetVectors) -> np.ndarray:
    """As ``_dense_block``, with all of a column's zeros standing as one weighted entry."""
    n_rows, width = block.shape
    lanes, stored = np.arange(width), entry_columns(block)
    zeros = n_rows - np.diff(block.indptr)
    lane = np.concatenate([stored, lanes])
    value = np.concatenate([np.where(np.isnan(block.data), np.inf, block.data), np.zeros(width)])
    weight = np.concatenate([np.ones(block.nnz, dtype=np.intp), zeros])
    missing = np.isinf(value)
    known = n_rows - np.bincount(lane[missing], minlength=width)

    order = np.lexsort((value, lane))
    order = order[weight[order] > 0]
    opens_run = np.ones(len(order), dtype=bool)
    opens_run[1:] = (value[order[1:]] != value[order[:-1]]) | (np.diff(lane[order]) != 0)
    starts, run = np.flatnonzero(opens_run), np.cumsum(opens_run) - 1
    sizes, first = np.add.reduceat(weight[order], starts), order[starts]
    run_ranks, run_bins = _rank_runs(lane[first], sizes, missing[first], known, n_rows)
    ranks, bins = np.zeros(len(lane)), np.zeros(len(lane), dtype=np.intp)
    ranks[order], bins[order] = run_ranks[run], run_bins[run]

    shape = (width, MAX_BINS + 1, len(target.counts))
    cells = np.ravel_multi_index((stored, bins[: block.nnz], target.codes[block.indices]), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    counts[lanes, bins[block.nnz :]] += target.counts - counts.sum(axis=1)

    lowest = np.searchsorted(lane[order], lanes)
    highest = lowest + np.bincount(lane[(weight > 0) & ~missing], minlength=width) - 1
    value[missing] = 0.0
    span = np.where(known > 0, value[order[highest]] - value[order[lowest]], 0.0)
    value *= _ratio(1.0, span)[lane]
    value -= _ratio(np.bincount(lane, value * weight), known)[lane]
    value[missing] = 0.0

    def shifted(entries: np.ndarray) -> sparse.csr_array:
        # The target's vectors are centred, so moving the zeros back to zero changes no product.
        data = entries[: block.nnz] - entries[block.nnz :][stored]
        return sparse.csr_array((data, block.indices, block.indptr), shape=(width, n_rows))

    squares, rank_squares = (np.bincount(lane, weight * part**2) for part in (value, ranks))
    return np.vstack(
        _count_statistics(counts, target)
        + _product_statistics(shifted(value), squares, shifted(ranks), rank_squares, known, target)
    )


def _rank_runs(
    lane: np.ndarray, sizes: np.ndarray, is_missing: np.ndarray, known: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The centred average rank and the bin of each run of equal values, given in sorted order.

    A run goes to the quantile bin of its middle. Where there are few values, each is a bin.
    """
    middle = np.cumsum(sizes) - lane * n_rows - sizes / 2
    filled = np.maximum(known, 1)[lane]
    runs = np.bincount(lane)
    few = runs - (known < n_rows) <= min(MAX_BINS, n_rows // 2)
    bins = (middle * n_bins(n_rows) / filled).astype(np.intp)
    if few.any():
        place = np.arange(len(lane)) - (np.cumsum(runs) - runs)[lane]
        bins = np.where(few[lane], place, bins)
    ranks = middle - filled / 2
    ranks[is_missing], bins[is_missing] = 0.0, _MISSING_BIN
    return ranks, bins


def _category_counts(
    table: EncodedTable, categories: list[int], target: TargetVectors
) -> np.ndarray:
    """Levels by classes for each category. The levels without an indicator count as one."""
    last = np.array([len(table.encoding.categories[i].levels) for i in categories])
    shape = (len(categories), last.max() + 1, len(target.counts))
    levels = np.minimum(table.parsed.values[:, categories].astype(np.intp), last)
    cells = (np.arange(shape[0]) * shape[1] + levels) * shape[2] + target.codes[:, None]
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)


def _count_statistics(counts: np.ndarray, target: TargetVectors) -> list[np.ndarray]:
    n_rows = len(target.codes)
    counts = counts.astype(np.float64)
    per_bin = np.einsum("fbc->fb", counts)
    weighted = (counts * counts) @ (1 / target.counts)
    chi_square = n_rows * np.maximum(_ratio(weighted, per_bin).sum(axis=1) - 1, 0)
    freedom = (np.count_nonzero(per_bin, axis=1) - 1) * (len(target.counts) - 1)

    def entropy(cells: np.ndarray) -> np.ndarray:
        return np.maximum(np.log(n_rows) - xlogy(cells, cells).sum(axis=-1) / n_rows, 0)

    own, of_target = entropy(per_bin), np.full(len(counts), entropy(target.counts))
    information = np.maximum(own + of_target - entropy(counts.reshape(len(counts), -1)), 0)
    return [chi_square, freedom, information, own, of_target]


def _product_statistics(
    values: Matrix,
    squares: np.ndarray,
    ranks: Matrix,
    rank_squares: np.ndarray,
    known: np.ndarray,
    target: TargetVectors,
) -> list[np.ndarray]:
    return [
        _ratio(np.abs(values @ target.linear).max(axis=1), np.sqrt(squares)),
        _ratio(np.abs(ranks @ target.monotone).max(axis=1), np.sqrt(rank_squares)),
        _ratio(((values @ target.between) ** 2).sum(axis=1), squares),
        _ratio(squares, known),
        known / len(target.codes),
    ]


def _ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """``top / bottom``, and zero where ``bottom`` is."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return _ratio(vectors, np.linalg.norm(vectors, axis=0))

"""One pass over a table that gathers everything the filters need.

Columns are taken in blocks that fit the processor's cache. Each is sorted once, which gives
both its ranks and its bins (``column_blocks.py``). Counts then come from ``bincount``, and
correlations from matrix products.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from scipy.stats import rankdata

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.target import Target
from fspl_tpot.selection.column_blocks import (
    MAX_BINS,
    ColumnBlock,
    n_bins,
    prepare_dense_block,
    prepare_sparse_block,
    ratio,
)

#: A block of columns has about this many cells.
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
    """The target as classes to count by, and as centred unit vectors to multiply with.

    A numeric target's classes are its quantile bins.
    """

    def __init__(self, target: Target) -> None:
        y = target.values
        n_rows = len(y)
        if target.is_regression:
            ranks = rankdata(y)
            classes = (ranks - 0.5) * n_bins(n_rows) // n_rows
        else:
            classes = y
        _, self.codes, self.counts = np.unique(classes, return_inverse=True, return_counts=True)
        self.indicators = np.eye(len(self.counts))[self.codes]
        centred = self.indicators - self.counts / n_rows
        #: A centred column's squared products with these add up to its squares between classes.
        self.between = centred / np.sqrt(self.counts)

        # A centred unit column's product with these is its correlation with the target, or with
        # the target's ranks.
        if target.is_regression:
            self.linear = _unit_length(y[:, None] - y.mean())
            self.monotone = _unit_length(ranks[:, None] - ranks.mean())
        else:
            self.linear = _unit_length(centred)
            self.monotone = self.linear


def summarize(table: EncodedTable, target: TargetVectors) -> Statistics:
    """The statistics of each feature; zeros for one that is set aside."""
    by_column = _summarize_columns(table.values, target)
    by_feature = _best_by_feature(by_column, table)

    # A category is counted by its levels. One of many levels keeps the statistics of its best
    # column instead, which is the target's mean.
    encoding = table.encoding
    categories = [position for position in encoding.categories if position not in encoding.means]
    if categories:
        of_levels = _count_statistics(_category_counts(table, categories, target), target)
        by_feature[: len(of_levels), categories] = of_levels

    _correct_present(Statistics(*by_feature).present, Statistics(*by_column).present, table)
    # Rounding lets equal columns tie, whichever block each was in and however BLAS added it up.
    by_feature.round(12, out=by_feature)
    return Statistics(*by_feature)


def _summarize_columns(values: Matrix, target: TargetVectors) -> np.ndarray:
    """An array with a row for each field of ``Statistics``, and the columns of ``values``."""
    n_rows, n_columns = values.shape
    is_sparse = sparse.issparse(values)
    prepare_block = prepare_sparse_block if is_sparse else prepare_dense_block
    # A column takes the room of its stored values or of its table of counts, whichever is larger.
    stored_cells = values.nnz // n_columns if is_sparse else n_rows
    column_cells = max(stored_cells, MAX_BINS * len(target.counts))
    width = max(_BLOCK_CELLS // column_cells, 1)

    result = np.empty((len(Statistics._fields), n_columns))
    for start in range(0, n_columns, width):
        columns = slice(start, start + width)
        block = prepare_block(values[:, columns], target.codes, target.counts)
        of_counts = _count_statistics(block.counts, target)
        of_products = _product_statistics(block, target)
        result[:, columns] = np.vstack([*of_counts, *of_products])
    return result


def _best_by_feature(by_column: np.ndarray, table: EncodedTable) -> np.ndarray:
    """For each statistic, the highest value among each feature's columns."""
    n_features = table.encoding.n_features
    features, starts = np.unique(table.source, return_index=True)
    has_one_column_each = len(features) == len(table.source) == n_features
    if has_one_column_each:
        return by_column
    by_feature = np.zeros((len(by_column), n_features))
    by_feature[:, features] = np.maximum.reduceat(by_column, starts, axis=1)
    return by_feature


def _correct_present(present: np.ndarray, by_column: np.ndarray, table: EncodedTable) -> None:
    """Lower ``present`` for the features whose encoding hides their missing values."""
    encoding = table.encoding
    # The column that flags a number's missing values has none itself, so the number's own counts.
    first_columns = np.searchsorted(table.source, encoding.flagged)
    present[list(encoding.flagged)] = by_column[first_columns]
    # In a category, missing values are the level of the empty name.
    for position, category in encoding.categories.items():
        if "" in category.known:
            missing_code = category.known.index("")
            present[position] = np.mean(table.parsed.values[:, position] != missing_code)


def _category_counts(
    table: EncodedTable, categories: list[int], target: TargetVectors
) -> np.ndarray:
    """Levels by classes for each category. The levels without an indicator count as one."""
    code_of_others = np.array([len(table.encoding.categories[i].levels) for i in categories])
    levels = np.minimum(table.parsed.values[:, categories].astype(np.intp), code_of_others)

    n_levels = code_of_others.max() + 1
    n_classes = len(target.counts)
    shape = (len(categories), n_levels, n_classes)
    # Each value is counted at its place in the flattened array of that shape.
    cells = (np.arange(len(categories)) * n_levels + levels) * n_classes + target.codes[:, None]
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)


def _count_statistics(counts: np.ndarray, target: TargetVectors) -> list[np.ndarray]:
    """The first five fields of ``Statistics``, from counts of columns by bins by classes."""
    n_rows = len(target.codes)
    n_columns = len(counts)
    counts = counts.astype(np.float64)
    bin_counts = np.einsum("fbc->fb", counts)

    # Divide each squared count by the totals of its bin and its class. Pearson's chi-square is the
    # number of rows, times what the sum of those has above one.
    over_class_totals = (counts * counts) @ (1 / target.counts)
    over_both_totals = ratio(over_class_totals, bin_counts).sum(axis=1)
    chi_square = n_rows * np.maximum(over_both_totals - 1, 0)
    freedom = (np.count_nonzero(bin_counts, axis=1) - 1) * (len(target.counts) - 1)

    # Mutual information is what the two entropies have beyond their joint entropy.
    entropy = _entropy(bin_counts, n_rows)
    target_entropy = np.full(n_columns, _entropy(target.counts, n_rows))
    joint_entropy = _entropy(counts.reshape(n_columns, -1), n_rows)
    information = np.maximum(entropy + target_entropy - joint_entropy, 0)
    return [chi_square, freedom, information, entropy, target_entropy]


def _entropy(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """The entropy in nats of counts that add up to ``n_rows`` along the last axis."""
    return np.maximum(np.log(n_rows) - xlogy(counts, counts).sum(axis=-1) / n_rows, 0)


def _product_statistics(block: ColumnBlock, target: TargetVectors) -> list[np.ndarray]:
    """The last five fields of ``Statistics``."""
    # A correlation is the product with a centred unit vector, divided by the column's own length.
    linear_products = np.abs(block.values @ target.linear).max(axis=1)
    linear = ratio(linear_products, np.sqrt(block.value_squares))
    rank_products = np.abs(block.ranks @ target.monotone).max(axis=1)
    monotone = ratio(rank_products, np.sqrt(block.rank_squares))

    squares_between_classes = ((block.values @ target.between) ** 2).sum(axis=1)
    explained = ratio(squares_between_classes, block.value_squares)
    spread = ratio(block.value_squares, block.n_known)
    present = block.n_known / len(target.codes)
    return [linear, monotone, explained, spread, present]


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return ratio(vectors, np.linalg.norm(vectors, axis=0))

"""Sorting a block of columns once, for their ranks, their bins and their range.

Dense and sparse columns take different routes to the same ``ColumnBlock``. On both, infinity stands
for a missing value, since it sorts last as NaN does, but on numpy's fast path. A *run* is a stretch
of equal values in a sorted column, which share their rank and their bin.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import Matrix, entry_columns

#: The most bins for the known values of a column.
MAX_BINS = 10
#: Missing values have one more bin, after those.
_MISSING_BIN = MAX_BINS


class ColumnBlock(NamedTuple):
    """Some columns, ready for the filters' statistics. Each array has a row for each column."""

    #: The number of the table's rows in each bin and class.
    counts: np.ndarray
    #: The values, scaled to a range of one and centred. A missing value counts as the mean. If they
    #: are sparse they are off by a constant, which changes no product with a centred vector.
    values: Matrix
    #: The sum of the squares of the centred values.
    value_squares: np.ndarray
    #: The same two for the average ranks.
    ranks: Matrix
    rank_squares: np.ndarray
    #: The number of values that are not missing.
    n_known: np.ndarray


class _Entries(NamedTuple):
    """The stored cells of sparse columns, and then one entry for all the zeros of each column."""

    columns: np.ndarray
    values: np.ndarray
    #: How many cells the entry stands for.
    sizes: np.ndarray
    is_missing: np.ndarray


def n_bins(n_rows: int) -> int:
    """The number of quantile bins: the cube root of the rows, from 2 to 10."""
    return int(np.clip(round(n_rows ** (1 / 3)), 2, MAX_BINS))


def ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """``top / bottom``, and zero where ``bottom`` is."""
    zeros = np.zeros(np.broadcast(top, bottom).shape)
    return np.divide(top, bottom, out=zeros, where=bottom > 0)


def prepare_dense_block(
    block: np.ndarray, classes: np.ndarray, class_counts: np.ndarray
) -> ColumnBlock:
    """Sort dense columns. ``classes`` has the code of each row's class."""
    values = np.array(block.T, order="C")
    width, n_rows = values.shape
    is_missing = np.isnan(values)
    n_known = n_rows - np.count_nonzero(is_missing, axis=1)
    has_missing = n_known.min() < n_rows
    if has_missing:
        values[is_missing] = np.inf

    order = np.argsort(values, axis=1)
    sorted_classes = classes.take(order)
    order += (np.arange(width) * n_rows)[:, None]  # These are now places in the flat array.
    ordered = values.take(order)

    sorted_ranks, sorted_bins = _dense_ranks_and_bins(ordered, n_known)
    ranks = np.empty(values.shape)
    ranks.ravel()[order] = sorted_ranks
    counts = _dense_counts(sorted_classes, sorted_bins, len(class_counts))

    _scale_and_centre_dense(values, ordered, is_missing, n_known)
    return ColumnBlock(
        counts=counts,
        values=values,
        value_squares=np.einsum("ij,ij->i", values, values),
        ranks=ranks,
        rank_squares=np.einsum("ij,ij->i", ranks, ranks),
        n_known=n_known,
    )


def _dense_ranks_and_bins(
    ordered: np.ndarray, n_known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rank and the bin of each sorted value. Where all columns agree, they are given once."""
    n_rows = ordered.shape[1]
    starts_run = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts_run[:, 1:])

    if n_known.min() == n_rows and starts_run.all():
        # Without ties and missing values, the first column's ranks and bins are those of all.
        return _rank_runs(
            columns=np.zeros(n_rows, dtype=np.intp),
            sizes=np.ones(n_rows, dtype=np.intp),
            is_missing=np.zeros(n_rows, dtype=bool),
            n_known=n_known[:1],
            n_rows=n_rows,
        )

    starts = np.flatnonzero(starts_run)
    sizes = np.diff(starts, append=ordered.size)
    is_missing = np.isinf(ordered.take(starts))
    run_ranks, run_bins = _rank_runs(starts // n_rows, sizes, is_missing, n_known, n_rows)
    ranks = np.repeat(run_ranks, sizes).reshape(ordered.shape)
    bins = np.repeat(run_bins, sizes).reshape(ordered.shape)
    return ranks, bins


def _dense_counts(classes: np.ndarray, bins: np.ndarray, n_classes: int) -> np.ndarray:
    """Count the values by column, bin and class. To save a copy, ``classes`` is overwritten."""
    width = len(classes)
    cells_per_column = (MAX_BINS + 1) * n_classes
    # Each value is counted at its place in the flattened result.
    cells = classes
    cells += bins * n_classes
    cells += (np.arange(width) * cells_per_column)[:, None]
    counts = np.bincount(cells.ravel(), minlength=width * cells_per_column)
    return counts.reshape(width, MAX_BINS + 1, n_classes)


def _scale_and_centre_dense(
    values: np.ndarray, ordered: np.ndarray, is_missing: np.ndarray, n_known: np.ndarray
) -> None:
    """Bring ``values`` to a range of one and a mean of zero, in place."""
    width, n_rows = values.shape
    has_missing = n_known.min() < n_rows
    lowest = np.where(n_known > 0, ordered[:, 0], 0.0)
    highest = np.where(n_known > 0, ordered[np.arange(width), n_known - 1], 0.0)

    values -= lowest[:, None]
    if has_missing:
        values[is_missing] = 0.0  # So they add nothing to the sum.
    values *= ratio(1.0, highest - lowest)[:, None]
    values -= ratio(values.sum(axis=1), n_known)[:, None]
    if has_missing:
        values[is_missing] = 0.0  # Zero is now the mean.


def prepare_sparse_block(
    block: sparse.csc_array, classes: np.ndarray, class_counts: np.ndarray
) -> ColumnBlock:
    """As ``prepare_dense_block``, with all of a column's zeros standing as one entry."""
    n_rows, width = block.shape
    entries = _entries(block)
    n_known = n_rows - np.bincount(entries.columns[entries.is_missing], minlength=width)

    order = np.lexsort((entries.values, entries.columns))
    order = order[entries.sizes[order] > 0]  # A full column has no zeros to stand for.
    ranks, bins = _sparse_ranks_and_bins(entries, order, n_known, n_rows)
    values = _scale_and_centre_sparse(entries, order, n_known)
    return ColumnBlock(
        counts=_sparse_counts(block, entries, bins, classes, class_counts),
        values=_as_sparse_rows(block, entries, values),
        value_squares=np.bincount(entries.columns, entries.sizes * values**2),
        ranks=_as_sparse_rows(block, entries, ranks),
        rank_squares=np.bincount(entries.columns, entries.sizes * ranks**2),
        n_known=n_known,
    )


def _entries(block: sparse.csc_array) -> _Entries:
    n_rows, width = block.shape
    stored_values = np.where(np.isnan(block.data), np.inf, block.data)
    values = np.concatenate([stored_values, np.zeros(width)])
    n_zeros = n_rows - np.diff(block.indptr)
    return _Entries(
        columns=np.concatenate([entry_columns(block), np.arange(width)]),
        values=values,
        sizes=np.concatenate([np.ones(block.nnz, dtype=np.intp), n_zeros]),
        is_missing=np.isinf(values),
    )


def _sparse_ranks_and_bins(
    entries: _Entries, order: np.ndarray, n_known: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rank and the bin of each entry. ``order`` sorts them by column and then by value."""
    values = entries.values[order]
    columns = entries.columns[order]
    starts_run = np.ones(len(order), dtype=bool)
    starts_run[1:] = (values[1:] != values[:-1]) | (columns[1:] != columns[:-1])

    starts = np.flatnonzero(starts_run)
    sizes = np.add.reduceat(entries.sizes[order], starts)
    is_missing = np.isinf(values[starts])
    run_ranks, run_bins = _rank_runs(columns[starts], sizes, is_missing, n_known, n_rows)

    runs = np.cumsum(starts_run) - 1
    ranks = np.zeros(len(entries.values))
    ranks[order] = run_ranks[runs]
    bins = np.zeros(len(entries.values), dtype=np.intp)
    bins[order] = run_bins[runs]
    return ranks, bins


def _sparse_counts(
    block: sparse.csc_array,
    entries: _Entries,
    bins: np.ndarray,
    classes: np.ndarray,
    class_counts: np.ndarray,
) -> np.ndarray:
    """Count the values by column, bin and class."""
    width = block.shape[1]
    shape = (width, MAX_BINS + 1, len(class_counts))
    stored = slice(block.nnz)
    places = (entries.columns[stored], bins[stored], classes[block.indices])
    cells = np.ravel_multi_index(places, shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    # The zeros are those rows of each class that the stored cells leave.
    zero_bins = bins[block.nnz :]
    counts[np.arange(width), zero_bins] += class_counts - counts.sum(axis=1)
    return counts


def _scale_and_centre_sparse(
    entries: _Entries, order: np.ndarray, n_known: np.ndarray
) -> np.ndarray:
    """The entries' values, with a range of one and a mean of zero in each column."""
    width = len(n_known)
    columns = entries.columns
    values = np.where(entries.is_missing, 0.0, entries.values)

    # In sorted order a column's known entries come first, from the lowest to the highest.
    is_known = (entries.sizes > 0) & ~entries.is_missing
    first = np.searchsorted(columns[order], np.arange(width))
    last = first + np.bincount(columns[is_known], minlength=width) - 1
    ranges = np.where(n_known > 0, values[order[last]] - values[order[first]], 0.0)

    values *= ratio(1.0, ranges)[columns]
    means = ratio(np.bincount(columns, values * entries.sizes), n_known)
    values -= means[columns]
    values[entries.is_missing] = 0.0
    return values


def _as_sparse_rows(
    block: sparse.csc_array, entries: _Entries, by_entry: np.ndarray
) -> sparse.csr_array:
    """A row for each column, shifted so that its zeros are zero again and need no storing."""
    n_rows, width = block.shape
    stored = slice(block.nnz)
    of_zeros = by_entry[block.nnz :]
    shifted = by_entry[stored] - of_zeros[entries.columns[stored]]
    return sparse.csr_array((shifted, block.indices, block.indptr), shape=(width, n_rows))


def _rank_runs(
    columns: np.ndarray, sizes: np.ndarray, is_missing: np.ndarray, n_known: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The centred average rank and the bin of each run, given in sorted order.

    A run goes to the quantile bin of its middle. Where there are few values, each is a bin.
    """
    # The running count goes through all columns, and each earlier one has added all its rows.
    run_ends = np.cumsum(sizes) - columns * n_rows
    middles = run_ends - sizes / 2
    known_in_column = np.maximum(n_known, 1)[columns]
    ranks = middles - known_in_column / 2
    bins = (middles * n_bins(n_rows) / known_in_column).astype(np.intp)

    n_runs = np.bincount(columns)
    n_distinct = np.where(n_known < n_rows, n_runs - 1, n_runs)  # Missing values are a run too.
    has_few_values = n_distinct <= min(MAX_BINS, n_rows // 2)
    if has_few_values.any():
        first_runs = np.cumsum(n_runs) - n_runs
        places_in_column = np.arange(len(columns)) - first_runs[columns]
        bins = np.where(has_few_values[columns], places_in_column, bins)

    ranks[is_missing] = 0.0
    bins[is_missing] = _MISSING_BIN
    return ranks, bins

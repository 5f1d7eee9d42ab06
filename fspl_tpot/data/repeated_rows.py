"""Rows that are too alike for chance. They are one observation, and must not test each other."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from fspl_tpot.data.containers import Matrix, range_scaled
from fspl_tpot.data.feature_types import Date, SetAside
from fspl_tpot.data.parsed_table import ParsedTable

#: Equal rows are a coincidence if independent features would give a row this many equals.
_EXPECTED_EQUALS = 0.01
#: A set of equal rows that is this large a share of the table is a common case, and no repeat.
_COMMON_SHARE = 0.1
#: The rows of a dense table are compared on at most this many features.
_MAX_FEATURES = 500
#: The prime by which the hashes of a row's cells are combined into one.
_HASH_MULTIPLIER = np.uint64(1_000_003)

#: Near copies are not sought in a longer table, because every row is compared with every other.
_MAX_ROWS = 10_000
#: With fewer measurements than this, rows can be very close by chance.
_MIN_MEASUREMENTS = 3
#: More measurements than this are projected onto this many random directions.
_DIRECTIONS = 32
#: The distances to this many neighbours of each row are measured.
_NEIGHBOURS = 20
#: The nearer half of those neighbours can be copies. The farther half give the dimension.
_NEAR_NEIGHBOURS = _NEIGHBOURS // 2
#: The distance to a near copy is less than this share of the distance to the next neighbour.
_MAX_DISTANCE_RATIO = 1 / 3
#: Among random points, a gap as wide as that after a near copy has less than this probability.
_MAX_GAP_PROBABILITY = 1e-5
#: A smaller distance counts as this one, so that ratios of distances are defined.
_MIN_DISTANCE = 1e-6
#: This floor keeps the estimate of the dimension finite where all neighbours are equally far.
_MIN_LOG_DISTANCE_GROWTH = 0.02


def group_repeats(table: ParsedTable, groups: np.ndarray | None) -> np.ndarray | None:
    """The groups, joined so that each set of repeated rows is in one. None if there are neither."""
    n_rows = table.shape[0]
    pairs = _repeated_pairs(table)
    if not pairs.size:
        return groups
    if groups is not None:
        # Pairing each row with the first of its group keeps the given groups whole.
        _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        pairs = np.hstack([pairs, [np.arange(n_rows), first_rows[group_of_row]]])
    edges = np.ones(pairs.shape[1])
    graph = sparse.coo_array((edges, tuple(pairs)), shape=(n_rows, n_rows))
    _, joined_groups = connected_components(graph, directed=False)
    return joined_groups


def _repeated_pairs(table: ParsedTable) -> np.ndarray:
    """The positions of rows that repeat each other, with the shape (2, n_pairs)."""
    values = table.values
    if sparse.issparse(values):
        return _equal_rows(values)
    # A copy of a row may have an identifier or a time stamp of its own.
    ignored = {i for i, kind in table.types.items() if isinstance(kind, SetAside | Date)}
    features = [i for i in table.by_content if i not in ignored]
    if len(features) > _MAX_FEATURES or ignored:
        step = 1 + len(features) // _MAX_FEATURES
        values = values[:, features[::step]]
    pairs = _equal_rows(values)
    if 2 * _NEIGHBOURS < table.shape[0] <= _MAX_ROWS:
        numbers = [i for i in features if i not in table.categories and i not in table.texts]
        near_pairs = _near_copies(table.values[:, numbers[:_MAX_FEATURES]])
        pairs = np.hstack([pairs, near_pairs])
    return pairs


def _equal_rows(values: Matrix) -> np.ndarray:
    """Pairs of a repeat and its original, where chance does not explain that they are equal."""
    n_rows = values.shape[0]
    _, first_rows, set_of_row, set_sizes = np.unique(
        _hash_rows(values),
        return_index=True,
        return_inverse=True,
        return_counts=True,
        equal_nan=False,
    )
    max_set_size = max(_COMMON_SHARE * n_rows, 2)
    repeated_sets = np.flatnonzero((set_sizes > 1) & (set_sizes <= max_set_size))
    # The other sets keep a chance of one, so that they never count as repeats.
    log_chances = np.zeros(len(first_rows))
    if len(repeated_sets):
        log_chances[repeated_sets] = _log_chances(values, first_rows[repeated_sets])
    is_unlikely = log_chances < np.log(_EXPECTED_EQUALS / n_rows)
    rows = np.flatnonzero(is_unlikely[set_of_row])
    return np.array([rows, first_rows[set_of_row[rows]]])


def _hash_rows(values: Matrix) -> np.ndarray:
    """One number for each row, which only equal rows share."""
    if sparse.issparse(values):
        column_weights = np.cos(np.arange(values.shape[1]))
        return np.asarray(values @ column_weights)
    hashes = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        # Adding zero turns -0.0 into 0.0, which would otherwise have another hash.
        hashes = hashes * _HASH_MULTIPLIER + pd.util.hash_array(column + 0.0)
    return hashes


def _log_chances(values: Matrix, rows: np.ndarray) -> np.ndarray:
    """The log of the chance to draw each of the ``rows``, if the features were independent."""
    n_rows = values.shape[0]
    if sparse.issparse(values):
        # In a sparse table, all that counts is which cells are filled.
        filled_shares = np.diff(values.indptr).clip(1) / n_rows
        return (values[rows] != 0) @ np.log(filled_shares)
    log_chances = np.zeros(len(rows))
    for column in values.T:
        codes, _ = pd.factorize(column, use_na_sentinel=False)
        counts = np.bincount(codes)
        log_chances += np.log(counts[codes[rows]] / n_rows)
    return log_chances


def _near_copies(values: np.ndarray) -> np.ndarray:
    """Pairs of rows whose measurements are far closer than those of their next neighbours."""
    measurements = values[:, _is_measurement(values)]
    if measurements.shape[1] < _MIN_MEASUREMENTS:
        return np.empty((2, 0), dtype=np.intp)
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS, algorithm="brute")
    distances, neighbours = search.fit(_as_points(measurements)).kneighbors()
    is_before_gap = _is_before_gap(distances)
    # A neighbour is a copy if a gap follows it, or follows any neighbour that is farther away.
    is_copy = np.logical_or.accumulate(is_before_gap[:, ::-1], axis=1)[:, ::-1]
    rows, places = np.nonzero(is_copy)
    return np.array([rows, neighbours[rows, places]])


def _is_measurement(values: np.ndarray) -> np.ndarray:
    """For each column, whether it is known in most rows and has no value that many rows share."""
    ordered = np.sort(values, axis=0)
    max_ties = max(_NEAR_NEIGHBOURS, len(values) // 100)
    has_common_value = (ordered[max_ties:] == ordered[:-max_ties]).any(axis=0)
    # Sorting puts the missing values last.
    is_mostly_missing = np.isnan(ordered[len(values) // 2])
    return ~has_common_value & ~is_mostly_missing


def _as_points(measurements: np.ndarray) -> np.ndarray:
    """The rows as points whose distances depend neither on units nor on outliers."""
    points = rankdata(range_scaled(measurements), axis=0) / len(measurements)
    if points.shape[1] <= _DIRECTIONS:
        return points
    directions = np.random.default_rng(0).normal(size=(points.shape[1], _DIRECTIONS))
    return points @ directions


def _is_before_gap(distances: np.ndarray) -> np.ndarray:
    """For each row's near neighbours, whether the next one is too much farther away for chance.

    Among random points in d dimensions, the ratio of the distances to the j-th and to the next
    neighbour, raised to the power j d, is uniform. So that power is the probability of the gap.
    """
    distances = np.maximum(distances, _MIN_DISTANCE)
    ratios = distances[:, :_NEAR_NEIGHBOURS] / distances[:, 1 : _NEAR_NEIGHBOURS + 1]
    ranks = np.arange(1, _NEAR_NEIGHBOURS + 1)
    probabilities = ratios ** (ranks * _estimate_dimension(distances))
    return (ratios < _MAX_DISTANCE_RATIO) & (probabilities < _MAX_GAP_PROBABILITY)


def _estimate_dimension(distances: np.ndarray) -> float:
    """In d dimensions, twice as many neighbours lie within 2 ** (1 / d) times the distance."""
    growth = distances[:, -1] / distances[:, _NEAR_NEIGHBOURS - 1]
    log_growth = max(np.median(np.log(growth)), _MIN_LOG_DISTANCE_GROWTH)
    return np.log(2) / log_growth

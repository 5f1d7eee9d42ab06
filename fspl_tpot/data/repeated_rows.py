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
#: Near copies are sought in this many random directions, among so many neighbours of so many rows.
_DIRECTIONS, _NEIGHBOURS, _MAX_ROWS = 32, 20, 10_000
#: They are under a third as far as the next neighbour, by a gap that has this chance at most.
_GAP, _CHANCE = 1 / 3, 1e-5
_MAX_FEATURES = 500


def group_repeats(table: ParsedTable, groups: np.ndarray | None) -> np.ndarray | None:
    """The groups, joined so that each set of repeated rows is in one. None if there are neither."""
    n_rows, values = table.shape[0], table.values
    # A copy of a row may have an identifier or a time stamp of its own.
    ignored = {i for i, kind in table.types.items() if isinstance(kind, SetAside | Date)}
    features = [i for i in table.by_content if i not in ignored]
    if sparse.issparse(values):
        links = [_equal_rows(values, np.asarray(values @ np.cos(np.arange(values.shape[1]))))]
    else:
        if len(features) > _MAX_FEATURES or ignored:
            values = values[:, features[:: 1 + len(features) // _MAX_FEATURES]]
        hashes = np.zeros(n_rows, dtype=np.uint64)
        for column in values.T:
            hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(column + 0.0)
        links = [_equal_rows(values, hashes)]
        if 2 * _NEIGHBOURS < n_rows <= _MAX_ROWS:
            numbers = [i for i in features if i not in table.categories][:_MAX_FEATURES]
            links.append(_near_copies(table.values[:, numbers]))
    if not (pairs := np.hstack(links)).size:
        return groups
    if groups is not None:
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        pairs = np.hstack([pairs, [np.arange(n_rows), first[group]]])
    graph = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1]


def _equal_rows(values: Matrix, hashes: np.ndarray) -> np.ndarray:
    """Pairs of a repeat and its original."""
    _, first, kind, counts = np.unique(hashes, True, True, True, equal_nan=False)
    repeated = np.flatnonzero((counts > 1) & (counts <= max(_COMMON_SHARE * len(kind), 2)))
    log_chance, originals = np.zeros(len(first)), first[repeated]
    if sparse.issparse(values):
        shares = np.diff(values.indptr).clip(1) / len(kind)
        log_chance[repeated] = (values[originals] != 0) @ np.log(shares)
    for column in values.T if len(repeated) and not sparse.issparse(values) else ():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_chance[repeated] += np.log(np.bincount(codes)[codes[originals]] / len(kind))
    rows = np.flatnonzero(log_chance[kind] < np.log(_EXPECTED_EQUALS / len(kind)))
    return np.array([rows, first[kind[rows]]])


def _near_copies(values: np.ndarray) -> np.ndarray:
    """Pairs of rows whose measurements are far closer than those of their next neighbours.

    Among random points in d dimensions, the ratio of the distances to the j-th and to the next
    neighbour, raised to the power j d, is uniform. The farther neighbours give d.
    """
    ordered, ties = np.sort(values, axis=0), max(_NEIGHBOURS // 2, len(values) // 100)
    is_measured = ~(ordered[ties:] == ordered[:-ties]).any(axis=0) & ~np.isnan(
        ordered[len(values) // 2]
    )
    values = values[:, is_measured]
    if values.shape[1] < 3:
        return np.empty((2, 0), dtype=np.intp)
    points = rankdata(range_scaled(values), axis=0) / len(values)
    if points.shape[1] > _DIRECTIONS:
        points = points @ np.random.default_rng(0).normal(size=(points.shape[1], _DIRECTIONS))
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS, algorithm="brute")
    distances, neighbours = search.fit(points).kneighbors()
    distances, half = np.maximum(distances, 1e-6), _NEIGHBOURS // 2
    dimensions = np.log(2) / max(np.median(np.log(distances[:, -1] / distances[:, half - 1])), 0.02)
    ratios = distances[:, :half] / distances[:, 1 : half + 1]
    is_gap = (ratios < _GAP) & (ratios ** (np.arange(1, half + 1) * dimensions) < _CHANCE)
    rows, places = np.nonzero(np.cumsum(is_gap[:, ::-1], axis=1)[:, ::-1])
    return np.array([rows, neighbours[rows, places]])

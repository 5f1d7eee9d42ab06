"""Features that are the target but for a few rows, some gaps or a little noise.

Each feature's *miss* is the share of the target that it leaves unexplained: 0 for a copy, and 1 for
noise. A feature is a suspect if it is a near copy. A good measurement can have a small miss too, so
any other feature is a suspect only if it is far ahead of all the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target

#: With fewer rows than this, a feature can match the target by chance.
MIN_ROWS = 20
#: Features are compared with the target on at most this many rows.
_MAX_ROWS = 3000
#: A quick look at every feature decides which ones are compared. It picks this many.
_N_CANDIDATES = 20
#: That look reads about this many cells.
_QUICK_CELLS = 200_000
#: It reads at least this many rows, however wide the table is.
_MIN_QUICK_ROWS = 60
#: It passes over a feature that has a value in fewer rows than this.
_MIN_QUICK_FILLED_ROWS = 15
#: A category is compared with classes if it has up to this many levels, or two for each class.
_FEW_LEVELS = 10
#: It is compared with numbers if its levels have at least this many rows on average.
_MIN_ROWS_PER_LEVEL = 10
#: A near copy of classes gets at most this share of the rows wrong.
_MAX_WRONG_SHARE = 0.02
#: Its miss is at most this, so that a constant is no copy of a target with one dominant class.
_MAX_MISS_OF_CLASS_COPY = 0.25
#: If it is not a code, the classes account for at least this share of its variance.
_MIN_VARIANCE_BETWEEN_CLASSES = 0.96
#: A near copy of numbers has at most this miss.
_MAX_MISS_OF_NUMBER_COPY = 0.01
#: Or else it equals the target in at least this share of the rows.
_MIN_EQUAL_SHARE = 0.9
#: For classes, a feature that is far ahead is a suspect up to this miss.
_MAX_CLASS_MISS_IF_FAR_AHEAD = 0.1
#: For numbers, it is a suspect up to this miss.
_MAX_NUMBER_MISS_IF_FAR_AHEAD = 0.07
#: A feature is far ahead if the logarithm of its miss is this many times that of the next.
_FAR_AHEAD_RATIO = 3
#: A match counts if the natural logarithm of the odds against chance is about this or more.
_MIN_LOG_ODDS = 10


class _Match(NamedTuple):
    """How closely one feature follows the target."""

    miss: float
    is_near_copy: bool


_NO_MATCH = _Match(1.0, False)


def find_near_copies(table: ParsedTable, target: Target, among: np.ndarray) -> list[int]:
    """The suspects under the mask ``among``, for one target of classes or numbers."""
    rows = sample_rows(target, _MAX_ROWS, seed=0)
    y = target.take(rows)
    matches = {}
    for position in _candidates(table, target, among).tolist():
        column = to_dense(table.values[:, [position]])[rows, 0]
        category = table.categories.get(position)
        if category is not None and category.levels[0] == "":
            column = np.where(column == 0, np.nan, column)
        matches[position] = _best_match(column, y, category is not None, table.shape[1])
    copies = [position for position, match in matches.items() if match.is_near_copy]
    misses = {position: match.miss for position, match in matches.items() if not match.is_near_copy}
    return copies + _far_ahead(misses, y)


def _candidates(table: ParsedTable, target: Target, among: np.ndarray) -> np.ndarray:
    """The features whose values, or whose gaps, differ most between the target's strata."""
    positions = np.flatnonzero(among)
    if len(positions) <= _N_CANDIDATES:
        return positions
    n_rows = int(np.clip(_QUICK_CELLS // len(positions), _MIN_QUICK_ROWS, _MAX_ROWS))
    rows = sample_rows(target, n_rows, seed=0)
    sample = table.values[rows]
    if sparse.issparse(sample):
        # A feature that is zero in all these rows cannot follow the target.
        positions = np.intersect1d(positions, sample.nonzero()[1])
    sample = to_dense(sample[:, positions])
    strata = target.strata[rows]
    shares = _variance_between(sample, strata)
    if target.is_regression:
        # A few huge errors would hide a copy from the variances.
        y = target.values[rows, None]
        shares = np.maximum(shares, np.mean((sample == y) & (y != 0), axis=0))
    is_missing = np.isnan(sample)
    if is_missing.any():
        shares = np.maximum(shares, _variance_between(is_missing.astype(float), strata))
    return positions[np.argsort(-shares, kind="stable")[:_N_CANDIDATES]]


def _variance_between(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each column, the share of the variance of its known values that lies between strata."""
    is_known = ~np.isnan(values)
    n_known = is_known.sum(axis=0)
    means = values.sum(axis=0, where=is_known) / np.maximum(n_known, 1)
    centred = np.where(is_known, values - means, 0.0)
    in_stratum = (np.unique(strata)[:, None] == strata).astype(float)
    counts = np.maximum(in_stratum @ is_known, 1)
    between = (np.square(in_stratum @ centred) / counts).sum(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    can_tell = (total > 0) & (n_known >= _MIN_QUICK_FILLED_ROWS)
    return np.divide(between, total, out=np.zeros(len(total)), where=can_tell)


def _best_match(column: np.ndarray, target: Target, is_category: bool, n_features: int) -> _Match:
    """The closest match among the ways to read a feature's gaps."""
    is_filled = ~np.isnan(column)
    if not is_filled.any():
        return _NO_MATCH
    readings = [(column[is_filled], target.values[is_filled])]
    if not is_filled.all() and not target.is_regression:
        # A gap can stand for a class, and so can having any value at all.
        readings.append((np.nan_to_num(column, nan=np.nanmin(column) - 1), target.values))
        readings.append((is_filled.astype(float), target.values))
    if target.is_regression and not is_category and (column == 0).any():
        # Gaps are often filled with zero, and a sparse matrix has no other kind.
        is_nonzero = is_filled & (column != 0)
        readings.append((column[is_nonzero], target.values[is_nonzero]))

    match_of = _match_numbers if target.is_regression else _match_classes
    matches = [_NO_MATCH]
    for values, y in readings:
        if len(y) >= MIN_ROWS and np.ptp(values) > 0 and np.ptp(y) > 0:
            match = match_of(values, y, is_category)
            if _is_beyond_chance(match, y, n_features):
                matches.append(match)
    return min(matches, key=lambda match: (not match.is_near_copy, match.miss))


def _is_beyond_chance(match: _Match, y: np.ndarray, n_features: int) -> bool:
    """Whether the rows hold enough information that none of so many features matches by luck."""
    _, counts = np.unique(y, return_counts=True)
    information = -counts @ np.log(counts / len(y))
    return bool(information * (1 - match.miss) ** 2 >= np.log(n_features) + _MIN_LOG_ODDS)


def _match_classes(values: np.ndarray, y: np.ndarray, is_category: bool) -> _Match:
    """The miss is the errors of a simple rule on this feature, over those of guessing."""
    _, y, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    distinct, bins = np.unique(values, return_inverse=True)
    if is_category and len(distinct) > max(_FEW_LEVELS, 2 * len(class_sizes)):
        return _NO_MATCH
    # A number is a code if it has a value for each class, and at most one more for "unknown".
    is_code = is_category or len(distinct) <= len(class_sizes) + 1
    if not is_code:
        bins = _one_range_per_class(values, y, class_sizes)

    # The rule answers each bin's most frequent class. A bin of one row shows nothing.
    n_cells = (bins.max() + 1) * len(class_sizes)
    counts = np.bincount(bins * len(class_sizes) + y, minlength=n_cells)
    n_right = counts.reshape(-1, len(class_sizes)).max(axis=1)
    n_wrong = len(y) - n_right[n_right > 1].sum()
    miss = min(n_wrong / (len(y) - class_sizes.max()), 1.0)

    is_close = n_wrong <= max(_MAX_WRONG_SHARE * len(y), 1) and miss <= _MAX_MISS_OF_CLASS_COPY
    if not is_close or is_code:
        return _Match(miss, is_close)
    # A noisy copy lies in one tight cluster for each class, which a measurement does not.
    share = _variance_between(values[:, None], y)[0]
    return _Match(miss, share >= _MIN_VARIANCE_BETWEEN_CLASSES)


def _one_range_per_class(values: np.ndarray, y: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Cut the values into ranges that have the sizes of the classes, in the order of those."""
    ranks = rankdata(values)
    mean_ranks = np.bincount(y, ranks) / class_sizes
    last_ranks = np.cumsum(class_sizes[np.argsort(mean_ranks)])
    return np.searchsorted(last_ranks, ranks)


def _match_numbers(values: np.ndarray, y: np.ndarray, is_category: bool) -> _Match:
    """The miss is one less the squared correlation of the ranks, so units do not matter."""
    ranks_of_y = rankdata(y)
    if is_category:
        _, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) > len(y) / _MIN_ROWS_PER_LEVEL:
            return _NO_MATCH
        miss = 1 - _variance_between(ranks_of_y[:, None], levels)[0]
        return _Match(miss, miss <= _MAX_MISS_OF_NUMBER_COPY)

    miss = 1 - np.corrcoef(rankdata(values), ranks_of_y)[0, 1] ** 2
    # Two counts that are mostly zero are mostly equal, so the most frequent value is left out.
    distinct, counts = np.unique(y, return_counts=True)
    is_telling = y != distinct[counts.argmax()]
    is_mostly_equal = np.mean(values[is_telling] == y[is_telling]) >= _MIN_EQUAL_SHARE
    if is_mostly_equal and np.mean(values == y) >= _MIN_EQUAL_SHARE:
        return _Match(min(miss, float(np.mean(values != y))), True)
    return _Match(miss, miss <= _MAX_MISS_OF_NUMBER_COPY)


def _far_ahead(misses: dict[int, float], target: Target) -> list[int]:
    """The best feature, if it predicts the target almost perfectly and no other comes close."""
    if not misses:
        return []
    best, *others = sorted(misses, key=misses.__getitem__)
    limit = _MAX_NUMBER_MISS_IF_FAR_AHEAD if target.is_regression else _MAX_CLASS_MISS_IF_FAR_AHEAD
    # So few rows cannot show a miss below one row's share.
    best_miss = max(misses[best], 1 / len(target))
    next_miss = misses[others[0]] if others else 1.0
    if best_miss <= limit and best_miss < next_miss**_FAR_AHEAD_RATIO:
        return [best]
    return []

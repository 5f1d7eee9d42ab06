"""Tests of one feature at a time, from the sums of the target in the feature's bins.

Over all shuffles of the rows, the mean, variance and skewness of such a sum are known. So the sum
is compared with a normal distribution whose tail is corrected for the skewness, and no shuffle is
drawn. A feature takes three tests: for a trend over its bins, for any difference among them, and
for one bin that stands out.

Where the rows of a group may depend on each other, a feature must also pass those tests with the
group as their unit (``group_tests.py``). The tests of the rows still count, since only they allow
for the skewness of rare values and rare classes.

A date and a text are tested through several columns each, none of which owes anything to the
target. A Bonferroni correction joins their p-values, so the feature's p-value is valid too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaincc, gammaln

from fspl_tpot.data.containers import Matrix, to_csc, to_dense
from fspl_tpot.data.date_parts import varying_parts
from fspl_tpot.data.derived_columns import fit_text_columns
from fspl_tpot.data.feature_types import Category, FeatureType
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.selection.bin_sums import (
    BinLayout,
    bin_scores,
    sum_in_quantile_bins,
    sum_in_sparse_bins,
)
from fspl_tpot.selection.group_tests import (
    Units,
    bin_strengths,
    group_mean_strengths,
    has_group_means,
    independent_units,
)
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.whitening import WhiteTarget, group_sums

#: At most this many features are tested at once.
_BLOCK_FEATURES = 5000
#: The tests of groups take as many features at once as have this many sums in each bin.
_BLOCK_SUMS = 100_000
#: The test of the groups' means takes as many features at once as fill this many cells.
_BLOCK_CELLS = 2_000_000
#: A sparse matrix is very sparse if it has more cells than this ...
_VERY_SPARSE_CELLS = 20_000_000
#: ... and stores less than this share of them. It is then binned without being made dense.
_VERY_SPARSE_SHARE = 0.05

#: The log of the share of a feature's false alarms that the test for a trend may raise.
_LOG_SHARE_TREND = np.log(0.6)
#: The same for the test for any difference among the bins.
_LOG_SHARE_ANY_SHAPE = np.log(0.3)
#: The same for the test for one bin that stands out.
_LOG_SHARE_ONE_BIN = np.log(0.1)

#: Where the groups' means are tested too, that test has this share, and the three have the rest.
_SHARE_GROUP_MEANS = 0.25

#: The log of the share of a date's false alarms for the date itself, and of that for its parts.
#: A text divides them in the same way between its components and its words.
_LOG_SHARE_HALF = np.log(0.5)

#: Below this, a p-value is about to underflow.
_SMALLEST_P = 1e-300


class _BinTotals(NamedTuple):
    """All that the tests need to know of the features. Each array has a row for each bin."""

    layout: BinLayout
    n_rows: int
    #: The bin's share of the rows.
    row_shares: np.ndarray
    #: Its share of the target's variance. That is the same, unless some rows vary more than others.
    variance_shares: np.ndarray
    #: The sum of each of the target's vectors in the bin, less its mean over all shuffles.
    excess: np.ndarray


class _TargetShape(NamedTuple):
    """How the target differs from independent normal vectors."""

    #: For each vector, the skewness of its sum over all rows.
    skewness: np.ndarray
    #: For each vector, what its kurtosis adds to both tails, on the scale of a skewness.
    heaviness: np.ndarray
    #: The largest eigenvalue of the vectors' correlations. Their squared z-scores add up to at most
    #: this many times a chi-square.
    inflation: float
    #: The degrees of freedom of that chi-square.
    freedom: float


def marginal_tests(table: ParsedTable, target: WhiteTarget) -> np.ndarray:
    """Minus the log of each feature's p-value, corrected for trying three tests.

    It goes below zero, so that weak features have an order too.
    """
    strength = _test_columns(table, target)
    for position in table.dates:
        parts = _parts_as_categories(table.values[:, position])
        if parts is not None:
            of_parts = _test_best_column(parts, target)
            strength[position] = max(strength[position], of_parts) + _LOG_SHARE_HALF
    for position in table.texts:
        strength[position] = _test_text(table, position, target)
    return strength


def _parts_as_categories(days: np.ndarray) -> ParsedTable | None:
    """The weekday, the month and the hour, as far as they vary. None if none does."""
    columns = []
    types: dict[int, FeatureType] = {}
    for place, part in enumerate(varying_parts(days).values()):
        values, codes = np.unique(part, return_inverse=True)
        columns.append(codes.astype(float))
        types[place] = Category(tuple(map(str, values)))
    return ParsedTable(np.column_stack(columns), types) if columns else None


def _test_text(table: ParsedTable, position: int, target: WhiteTarget) -> float:
    """Test each word, and each component, in which many weak words can add up."""
    text = table.texts[position]
    column = table.values[:, position]
    fitted = fit_text_columns(text, column, target=None)
    has_word = (text.count(column, fitted.words) > 0).astype(float)
    of_words = _test_best_column(ParsedTable(to_csc(has_word), {}), target)
    of_components = _test_best_column(ParsedTable(fitted.derive(table, position), {}), target)
    return max(of_words, of_components) + _LOG_SHARE_HALF


def _test_best_column(table: ParsedTable, target: WhiteTarget) -> float:
    """The strength of the best column, whose p-value is multiplied by the number of columns."""
    return float(_test_columns(table, target).max() - np.log(table.shape[1]))


def _test_columns(table: ParsedTable, target: WhiteTarget) -> np.ndarray:
    """Test each column as a number or as a category."""
    skips_zeros = sparse.issparse(table.values) and is_very_sparse(table.values)
    strength = _test_rows(table, target, skips_zeros)

    units = independent_units(target)
    # The tests of groups can only lower a strength, and at zero the p-value is already one.
    promising = np.flatnonzero(strength > 0)
    if units is not None and len(promising):
        of_groups = _test_groups(table, promising, target, units, skips_zeros)
        strength[promising] = np.minimum(strength[promising], of_groups)

    if has_group_means(target) and not skips_zeros:
        of_means = _test_group_means(table, target) + np.log(_SHARE_GROUP_MEANS)
        strength = np.maximum(strength + np.log(1 - _SHARE_GROUP_MEANS), of_means)
    return strength


def _test_rows(table: ParsedTable, target: WhiteTarget, skips_zeros: bool) -> np.ndarray:
    columns = _columns_to_sum(target)
    shape = _target_shape(target)
    # A target of many classes has many sums for each bin, so its blocks are narrower.
    block_features = _BLOCK_FEATURES // (1 + columns.shape[1] // 10)

    strengths = []
    for block in _blocks(table, np.arange(table.shape[1]), block_features):
        layout, sums = _sum_in_bins(block, columns, target, skips_zeros)
        totals = _bin_totals(layout, sums, target, table.shape[0])
        n_filled_bins = layout.sum_by_feature(totals.row_shares > 0)
        by_bin = _bin_statistics(totals, shape)

        trend = _test_trend(totals, shape)
        any_shape = _test_any_shape(totals, shape, by_bin, n_filled_bins)
        one_bin = _test_one_bin(layout, by_bin, n_filled_bins)
        strengths.append(_best_of_three_tests(layout, trend, any_shape, one_bin))
    return np.concatenate(strengths)


def _test_groups(
    table: ParsedTable, features: np.ndarray, target: WhiteTarget, units: Units, skips_zeros: bool
) -> np.ndarray:
    block_features = int(np.clip(_BLOCK_SUMS // units.columns.shape[1], 1, _BLOCK_FEATURES))
    strengths = []
    for block in _blocks(table, features, block_features):
        layout, sums = _sum_in_bins(block, units.columns, target, skips_zeros)
        strengths.append(_best_of_three_tests(layout, *bin_strengths(layout, sums, units)))
    return np.concatenate(strengths)


def _test_group_means(table: ParsedTable, target: WhiteTarget) -> np.ndarray:
    n_rows, n_features = table.shape
    blocks = _blocks(table, np.arange(n_features), max(_BLOCK_CELLS // n_rows, 1))
    strengths = [group_mean_strengths(_without_past(block, target), target) for block in blocks]
    return np.concatenate(strengths)


def _sum_in_bins(
    table: ParsedTable, columns: Matrix, target: WhiteTarget, skips_zeros: bool
) -> tuple[BinLayout, np.ndarray]:
    if skips_zeros:
        return sum_in_sparse_bins(table.values, columns)
    return sum_in_quantile_bins(_without_past(table, target), columns)


def is_very_sparse(values: Matrix) -> bool:
    """Whether a sparse matrix is too large and too empty to be worth making dense."""
    n_cells = values.shape[0] * values.shape[1]
    return n_cells > _VERY_SPARSE_CELLS and values.nnz < _VERY_SPARSE_SHARE * n_cells


def minus_log_p(statistic: np.ndarray, freedom: np.ndarray | float) -> np.ndarray:
    """Minus the log of the chi-square tail. It stays finite, and keeps the order, far out.

    Without any degree of freedom there is nothing to test, and the result is zero.
    """
    # The tail is the upper incomplete gamma function Q(a, x), at half of each argument.
    a = np.maximum(freedom, 1) / 2
    x = np.where(freedom > 0, statistic, 0) / 2
    a, x = np.broadcast_arrays(a, x)
    p_value = gammaincc(a, x)
    strength = -np.log(np.maximum(p_value, _SMALLEST_P))

    # Far out, Q(a, x) is close to x**(a - 1) * exp(-x) / gamma(a) / (1 - (a - 1) / x), whose log
    # does not underflow.
    is_far = p_value < _SMALLEST_P
    a = a[is_far]
    x = x[is_far]
    strength[is_far] = x - (a - 1) * np.log(x) + gammaln(a) + np.log1p(-(a - 1) / x)
    return np.abs(strength)  # A p-value of one would give a negative zero.


def _blocks(table: ParsedTable, features: np.ndarray, block_features: int) -> Iterator[ParsedTable]:
    """These features in blocks. A whole table that fits in one is not copied."""
    if len(features) == table.shape[1] <= block_features:
        yield table
        return
    for start in range(0, len(features), block_features):
        yield table.take_features(features[start : start + block_features])


def _without_past(table: ParsedTable, target: WhiteTarget) -> ParsedTable:
    """The numbers less what their past predicts, by the target's filter in time."""
    if not target.depends_on_past:
        return table
    values = to_dense(table.values)
    is_missing = np.isnan(values)
    n_known = np.maximum((~is_missing).sum(axis=0), 1)
    means = np.nansum(values, axis=0) / n_known
    # A missing value counts as the mean in the past of other rows, and itself stays missing.
    centred = np.nan_to_num(values - means)
    filtered = np.where(is_missing, np.nan, target.filter @ centred)
    categories = list(table.categories)
    filtered[:, categories] = values[:, categories]
    return ParsedTable(filtered, table.types)


def _columns_to_sum(target: WhiteTarget) -> np.ndarray:
    """Ones, whose sum counts the rows; the target's vectors; and the rows' variances, if any."""
    columns = [np.ones(len(target.vectors)), target.vectors]
    if target.variances is not None:
        columns.append(target.variances)
    return np.column_stack(columns)


def _bin_totals(
    layout: BinLayout, sums: np.ndarray, target: WhiteTarget, n_rows: int
) -> _BinTotals:
    """Take apart the sums of ``_columns_to_sum``."""
    row_shares = sums[:, 0] / n_rows
    variance_shares = row_shares if target.variances is None else sums[:, -1] / n_rows

    n_vectors = target.vectors.shape[1]
    vector_sums = sums[:, 1 : 1 + n_vectors]
    # The bins of any one feature hold all rows. On average, a shuffle gives each its share.
    overall = vector_sums[: layout.sizes[0]].sum(axis=0)
    excess = vector_sums - row_shares[:, None] * overall
    return _BinTotals(layout, n_rows, row_shares, variance_shares, excess)


def _target_shape(target: WhiteTarget) -> _TargetShape:
    n_rows, n_vectors = target.vectors.shape

    # The sum over all rows is made of independent terms: one for each row, or for each group.
    terms = target.vectors if target.groups is None else group_sums(target.vectors, target.groups)
    terms = terms / np.sqrt(n_rows, dtype=float)
    squares = terms * terms
    skewness = (squares * terms).sum(axis=0)
    # The tails are heavy by what the fourth powers have beyond those of normal terms, and beyond
    # what the skewness accounts for.
    fourth_powers = (squares**2).sum(axis=0)
    normal_fourth_powers = 3 * (squares.sum(axis=0) ** 2 / len(terms))
    heaviness = np.sqrt(np.maximum(fourth_powers - normal_fourth_powers - skewness**2, 0))

    vectors = standardise(target.vectors)
    correlations = vectors.T @ vectors / n_rows
    inflation = max(np.linalg.eigvalsh(correlations)[-1], 1.0)
    return _TargetShape(skewness, heaviness, inflation, freedom=n_vectors / inflation)


def _best_of_three_tests(
    layout: BinLayout, trend: np.ndarray, any_shape: np.ndarray, one_bin: np.ndarray
) -> np.ndarray:
    """Minus the log of each feature's best p-value, once each is divided by its test's share."""
    # A category has no trend, so that test's share goes to the test for any shape.
    both_shares = np.logaddexp(_LOG_SHARE_ANY_SHAPE, _LOG_SHARE_TREND)
    log_share_any_shape = np.where(layout.is_ordered, _LOG_SHARE_ANY_SHAPE, both_shares)
    corrected = [
        trend + _LOG_SHARE_TREND,
        any_shape + log_share_any_shape,
        one_bin + _LOG_SHARE_ONE_BIN,
    ]
    return np.max(corrected, axis=0)


def _test_trend(totals: _BinTotals, shape: _TargetShape) -> np.ndarray:
    """Test the correlation of the target with the normal scores of a number's bins."""
    layout = totals.layout
    scores = bin_scores(layout, totals.row_shares)
    z = layout.sum_by_feature(scores[:, None] * totals.excess) / np.sqrt(totals.n_rows)
    # Where the outer bins' rows vary more than others, a shuffle would understate that sum.
    variances = layout.sum_by_feature(scores**2 * totals.variance_shares)
    z /= np.sqrt(np.maximum(variances, 1))[:, None]

    score_skewness = layout.sum_by_feature(totals.row_shares * scores**3)
    statistics = _corrected_squares(z, score_skewness, shape).sum(axis=1)
    freedom = np.where(layout.is_ordered, shape.freedom, 0)
    return minus_log_p(statistics / shape.inflation, freedom)


def _test_any_shape(
    totals: _BinTotals, shape: _TargetShape, by_bin: np.ndarray, n_filled_bins: np.ndarray
) -> np.ndarray:
    """Test all of a feature's bins together, as Pearson's chi-square test does."""
    # Each bin was compared with all other rows. This factor turns that into Pearson's term.
    terms = (1 - totals.row_shares) * by_bin.sum(axis=1)
    statistics = totals.layout.sum_by_feature(terms)
    return minus_log_p(statistics / shape.inflation, shape.freedom * (n_filled_bins - 1))


def _test_one_bin(layout: BinLayout, by_bin: np.ndarray, n_filled_bins: np.ndarray) -> np.ndarray:
    """Test the bin that stands out most. Its p-value is multiplied by the number of choices."""
    n_vectors = by_bin.shape[1]
    largest = np.maximum.reduceat(by_bin.max(axis=1), layout.starts)
    return minus_log_p(largest, 1) - np.log(n_filled_bins * n_vectors)


def _bin_statistics(totals: _BinTotals, shape: _TargetShape) -> np.ndarray:
    """For each bin and vector, a chi-square of one degree that compares it with all other rows."""
    share = totals.row_shares
    # Being in the bin is a column of zeros and ones, which has this deviation and skewness.
    deviation = np.sqrt(np.maximum(share * (1 - share), 1e-300))
    skewness = (1 - 2 * share) / deviation

    # The excess weighs the bin's rows by 1 - share and the others by -share. With the rows' own
    # variances, that adds up to this variance. It counts where it is above that of a shuffle.
    own_variance = (1 - 2 * share) * totals.variance_shares + share**2
    variance = totals.n_rows * np.maximum(own_variance, deviation**2)
    z = totals.excess / np.sqrt(variance)[:, None]
    # A bin of no rows, or of all, has nothing to be compared with.
    z[(share <= 0) | (share >= 1)] = 0
    return _corrected_squares(z, skewness, shape)


def _corrected_squares(
    z: np.ndarray, feature_skewness: np.ndarray, shape: _TargetShape
) -> np.ndarray:
    """Squared z-scores, shrunk where a rare value meets a rare class.

    A sum of a few large terms has the tail of a Poisson count, which is longer than a normal one.
    So the square is replaced by the deviance of a Poisson count with the same z-score and skewness.
    """
    # Such a count lies above its mean by the share u, which is its z-score times its skewness. The
    # sum's skewness is the feature's times the target's, and heavy tails count on either side.
    skewed_z = z * feature_skewness[:, None]
    u = np.maximum(skewed_z * shape.skewness, np.abs(skewed_z) * shape.heaviness)
    # As u nears zero the result nears the plain square, but the formula would divide by zero.
    u = np.maximum(u, 1e-4)
    return z**2 * 2 * ((1 + u) * np.log1p(u) - u) / u**2

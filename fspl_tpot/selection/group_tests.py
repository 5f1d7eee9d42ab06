"""Tests whose unit is the group, so that its rows may depend on each other in any way.

A *contrast* is a column that stands for a feature: its normal scores, the indicator of one of its
bins, or its product with another feature. The sum of a contrast times the target is made of one
term for each group. Those terms are independent, so their spread shows how far chance moves the
sum. That is the cluster-robust variance. It gets Bell and McCaffrey's corrections for few groups:
each term is scaled by its leverage, and the degrees of freedom count only groups that weigh in.

The test of ``group_mean_strengths`` is simpler. It treats the groups' means as the rows.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc, ndtri

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.selection.bin_sums import BinLayout, bin_scores
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.whitening import WhiteTarget, group_sums

#: The group is the unit if a row shares a varying target with this many others, on average.
_MIN_DEPENDENT_ROWS = 0.1
#: The target varies in a group if its variance there is above this. Its overall variance is one.
_MIN_VARIANCE_IN_GROUP = 1e-6
#: More groups than this are joined into this many units, which are independent too.
_MAX_UNITS = 100
#: A unit with this share of a contrast is too large to be compared with the other units.
_DOMINANT_SHARE = 0.499
#: For classes, a variance is raised by this over its degrees of freedom, as a share of itself. It
#: was set by simulation, for 10 and 20 subjects whose class follows a slope of their own.
_CLASS_MARGIN = 5.0
#: With this many degrees of freedom, a variance is as good as known.
_MAX_FREEDOM = 1e6
#: The groups' means are tested if a group has this many rows on average.
_MIN_ROWS_PER_MEAN = 2
#: This is added to a divisor that may be zero.
_TINY = 1e-12
#: Below this, a p-value is about to underflow.
_SMALLEST_P = 1e-300


class Units(NamedTuple):
    """The target, arranged for sums over independent units of rows.

    The last unit has the rows that are alone in their group. They depend on no other row, so their
    variance is known, and costs no degrees of freedom.
    """

    #: For each unit, a column of ones and one for each vector, which are zero outside its rows.
    columns: sparse.csr_array
    #: The rows of each unit.
    sizes: np.ndarray
    #: The sums of the vectors in each unit.
    totals: np.ndarray
    #: The weight of each unit's term. Large groups get less, so that a few do not decide alone.
    weights: np.ndarray
    #: The weight of a unit's rows in the mean of a contrast.
    row_weights: np.ndarray
    #: The square of a contrast's sum in a unit, times this, is what whitening takes from it.
    discounts: np.ndarray
    #: The variance of each vector among the rows of the last unit.
    single_variances: np.ndarray
    has_classes: bool


class _Scores(NamedTuple):
    """The contrasts' sums with the target. Each array has a row for each contrast."""

    #: The sum over all rows, for each vector.
    totals: np.ndarray
    #: What each unit but the last adds to that, beyond its share of the effect, for each vector.
    residuals: np.ndarray
    #: The variance that the last unit adds, for each vector.
    known_variances: np.ndarray
    #: The degrees of freedom of the whole variance.
    freedom: np.ndarray
    has_classes: bool

    @property
    def variances(self) -> np.ndarray:
        return np.square(self.residuals).sum(axis=1) + self.known_variances + _TINY


def needs_group_tests(target: WhiteTarget) -> bool:
    """Whether the rows of a group may be tied in ways that whitening does not undo.

    Whitening undoes what all rows of a group share. That is all there is in a group of two rows,
    and in one whose rows have the same target, as repeated rows do.
    """
    if target.groups is None:
        return False
    sizes = np.bincount(target.groups)[:, None]
    vectors = target.vectors.astype(float)
    means = group_sums(vectors, target.groups) / sizes
    variances = group_sums(np.square(vectors - means[target.groups]), target.groups) / sizes
    is_varying = variances.max(axis=1) > _MIN_VARIANCE_IN_GROUP
    tied_sizes = sizes[is_varying & (sizes[:, 0] > 2)]
    return bool(np.sum(tied_sizes * (tied_sizes - 1)) > _MIN_DEPENDENT_ROWS * len(vectors))


def independent_units(target: WhiteTarget) -> Units | None:
    """The units of the tests, or None if the rows can be those."""
    if target.groups is None or target.mean_factors is None or not needs_group_tests(target):
        return None
    unit_of_row, n_units = _assign_units(target.groups)
    sizes = np.bincount(unit_of_row, minlength=n_units)

    # Whitening the features as the target was whitened is the same as whitening the target twice.
    vectors = target.vectors.astype(float)
    group_sizes = np.bincount(target.groups)
    means = group_sums(vectors, target.groups) / group_sizes[:, None]
    vectors -= ((1 - target.mean_factors) * means)[target.groups]

    weight_of_row = np.square(target.mean_factors).mean(axis=1)[target.groups]
    row_weights = np.bincount(unit_of_row, weight_of_row, minlength=n_units) / sizes.clip(1)
    discounts = (1 - row_weights) / sizes.clip(1)
    discounts[-1] = 0
    if np.count_nonzero(group_sizes > 1) > _MAX_UNITS:
        discounts[:] = 0  # The sum in a unit of several groups is not that of any one group.

    group_size_of_row = group_sizes[target.groups]
    mean_group_sizes = np.bincount(unit_of_row, group_size_of_row, n_units) / sizes.clip(1)
    weights = 1 / np.sqrt(mean_group_sizes.clip(1))

    columns = _spread_over_units(vectors, unit_of_row, n_units)
    totals = columns.sum(axis=0).reshape(n_units, -1)[:, 1:]
    single_squares = np.square(vectors[unit_of_row == n_units - 1]).sum(axis=0)
    single_variances = single_squares / max(sizes[-1], 1)
    return Units(
        columns=columns,
        sizes=sizes,
        totals=totals,
        weights=weights,
        row_weights=weights * row_weights,
        discounts=discounts,
        single_variances=single_variances,
        has_classes=target.has_classes,
    )


def _assign_units(groups: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's unit, and the number of units. They take the groups in turn, by size."""
    sizes = np.bincount(groups)
    n_of_several_rows = int(np.count_nonzero(sizes > 1))
    last_unit = min(n_of_several_rows, _MAX_UNITS)
    largest_first = np.argsort(-sizes, kind="stable")
    unit_of_group = np.full(len(sizes), last_unit)
    unit_of_group[largest_first[:n_of_several_rows]] = np.arange(n_of_several_rows) % _MAX_UNITS
    return unit_of_group[groups], last_unit + 1


def _spread_over_units(
    vectors: np.ndarray, unit_of_row: np.ndarray, n_units: int
) -> sparse.csr_array:
    values = np.column_stack([np.ones(len(vectors)), vectors])
    n_rows, width = values.shape
    places = width * unit_of_row[:, None] + np.arange(width)
    row_starts = np.arange(0, values.size + 1, width)
    return sparse.csr_array((values.ravel(), places.ravel(), row_starts), (n_rows, width * n_units))


def bin_strengths(
    layout: BinLayout, sums: np.ndarray, units: Units
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minus the log of each feature's p-values: for a trend, for any shape, and for one bin.

    ``sums`` has the sums of ``units.columns`` in each bin.
    """
    sums = sums.reshape(len(sums), len(units.sizes), -1)
    counts = sums[:, :, 0]
    products = sums[:, :, 1:]
    row_shares = counts.sum(axis=1) / units.sizes.sum()

    heights = bin_scores(layout, row_shares)[:, None]
    trends = _scores(
        sums=layout.sum_by_feature(heights * counts),
        squares=layout.sum_by_feature(heights**2 * counts),
        products=layout.sum_by_feature(heights[:, :, None] * products),
        units=units,
    )
    trend = _test_together(trends, starts=np.arange(len(layout.sizes)))

    # As in Pearson's test, each bin's indicator is divided by the root of its share of the rows.
    heights = 1 / np.sqrt(row_shares[:, None] + _TINY)
    bins = _scores(heights * counts, heights**2 * counts, heights[:, :, None] * products, units)
    any_shape = _test_together(bins, layout.starts)

    n_choices = layout.sum_by_feature(row_shares > 0) * products.shape[2]
    one_bin = np.maximum.reduceat(_test_best_vector(bins), layout.starts) - np.log(n_choices)
    return trend, any_shape, one_bin


def column_strengths(columns: np.ndarray, units: Units) -> np.ndarray:
    """Minus the log of the p-value of each column's correlation with the target."""
    columns = columns.astype(float)
    shape = (columns.shape[1], len(units.sizes), -1)
    sums = (columns.T @ units.columns).reshape(shape)
    squares = (np.square(columns).T @ units.columns).reshape(shape)
    scores = _scores(sums[:, :, 0], squares[:, :, 0], sums[:, :, 1:], units)
    return _test_together(scores, starts=np.arange(columns.shape[1]))


def _scores(sums: np.ndarray, squares: np.ndarray, products: np.ndarray, units: Units) -> _Scores:
    """From each contrast's sums in each unit: of itself, its square, and its target products."""
    means = (sums @ units.row_weights / (units.sizes @ units.row_weights))[:, None]
    squares = squares - 2 * means * sums + means**2 * units.sizes
    sums = sums - means * units.sizes
    products = units.weights[:, None] * (products - means[:, :, None] * units.totals)
    totals = products.sum(axis=1)

    # A unit's leverage is its share of the whitened contrast's squares, and so of any real effect.
    whitened_squares = units.weights * np.maximum(squares - units.discounts * sums**2, 0)
    known_variances = whitened_squares[:, -1:] * units.single_variances
    whitened_squares[:, -1] = known_variances.mean(axis=1)
    leverages = whitened_squares[:, :-1] / (whitened_squares.sum(axis=1, keepdims=True) + _TINY)

    # Nothing shows that a dominant unit's term is an effect, so all of that term counts as chance.
    fitted_shares = np.where(leverages < _DOMINANT_SHARE, leverages, 0)[:, :, None]
    residuals = products[:, :-1] - fitted_shares * totals[:, None]
    residuals /= np.sqrt(1 - fitted_shares)
    return _Scores(totals, residuals, known_variances, _freedom(leverages), units.has_classes)


def _freedom(leverages: np.ndarray) -> np.ndarray:
    """Satterthwaite's degrees of freedom of the variance. Equal units give their number less one.

    They are one over the sum of the squared covariances of all pairs of residuals.
    """
    with_itself = np.square(leverages)
    factors = with_itself / (1 - np.minimum(leverages, _DOMINANT_SHARE))
    with_others = factors.sum(axis=1) ** 2 - np.square(factors).sum(axis=1)
    return np.clip(1 / (with_itself.sum(axis=1) + with_others + _TINY), 1, _MAX_FREEDOM)


def _test_best_vector(scores: _Scores) -> np.ndarray:
    """A t-test of each contrast with the vector that suits it best, not corrected for choosing."""
    statistics = np.square(scores.totals) / scores.variances
    largest = statistics.max(axis=1)
    if scores.has_classes:
        largest = _with_class_margin(largest, scores.freedom)
    return _minus_log_f_tail(largest, 1, scores.freedom)


def _test_together(scores: _Scores, starts: np.ndarray) -> np.ndarray:
    """Rao and Scott's F-test of all vectors and of all contrasts from each start to the next."""
    by_contrast = scores.variances.sum(axis=1)
    variances = np.add.reduceat(by_contrast, starts)
    statistics = np.add.reduceat(np.square(scores.totals).sum(axis=1), starts) / variances
    freedom = variances / np.add.reduceat(by_contrast / scores.freedom, starts)
    if scores.has_classes:
        statistics = _with_class_margin(statistics, freedom)

    # Sums that move together count as fewer than they are.
    n_independent = np.maximum(variances / _largest_variances(scores, starts), 1)
    return _minus_log_f_tail(statistics, n_independent, n_independent * freedom)


def _with_class_margin(statistics: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Statistics that are lowered for few units, and hardly changed for many.

    A class has no size, so the units' terms can all be about equally large. If their signs then
    agree by chance, their spread is smaller than that of normal terms would be.
    """
    return statistics / (1 + _CLASS_MARGIN / freedom)


def _largest_variances(scores: _Scores, starts: np.ndarray) -> np.ndarray:
    """For each set of contrasts, a bound on the largest eigenvalue of its sums' covariances."""
    estimated = []
    for part in np.split(scores.residuals.transpose(1, 0, 2), starts[1:], axis=1):
        by_unit = part.reshape(len(part), -1)
        estimated.append(np.linalg.norm(by_unit, ord=2) ** 2)
    known = np.maximum.reduceat(scores.known_variances.max(axis=1), starts)
    return np.array(estimated) + known + _TINY


def _minus_log_f_tail(
    statistics: np.ndarray, numerator: np.ndarray | float, denominator: np.ndarray | float
) -> np.ndarray:
    """For the F distribution with these degrees of freedom."""
    return -np.log(np.maximum(fdtrc(numerator, denominator, statistics), _SMALLEST_P))


def has_group_means(target: WhiteTarget) -> bool:
    """Whether the groups' means can show what the rows do not."""
    if target.groups is None:
        return False
    n_groups = target.groups.max() + 1
    return bool(2 < n_groups <= len(target.groups) / _MIN_ROWS_PER_MEAN)


def group_mean_strengths(table: ParsedTable, target: WhiteTarget) -> np.ndarray:
    """Minus the log of the p-value of a t-test: do a feature's group means follow the target's?

    Averaging removes the noise within the groups, which hides such an effect from the other tests.
    """
    groups = np.asarray(target.groups)
    sizes = np.bincount(groups)
    n_groups = len(sizes)
    sums = group_sums(target.vectors, groups)
    targets = standardise(sums / np.sqrt(sizes)[:, None]).astype(float)

    means = _group_means(to_dense(table.values), groups)
    ranks = pd.DataFrame(means).rank()
    quantiles = ((ranks - 0.5) / ranks.count()).fillna(0.5)
    scores = standardise(ndtri(quantiles.to_numpy())).astype(float)

    # The errors' variance is their mean square, or its mean weighted by the squared scores if that
    # is larger. The added term keeps a perfect order of a few groups from proving anything.
    correlations = scores.T @ targets / n_groups
    weighted_variances = (
        np.square(scores).T @ np.square(targets) / n_groups
        - 2 * correlations * ((scores**3).T @ targets) / n_groups
        + np.square(correlations) * np.mean(np.square(scores) ** 2, axis=0)[:, None]
    )
    variances = np.maximum(1 - np.square(correlations), weighted_variances) + 1 / n_groups
    statistics = (n_groups - 2) * np.square(correlations) / variances
    strength = _minus_log_f_tail(statistics.max(axis=1), 1, n_groups - 2) - np.log(targets.shape[1])

    # The t-test needs scores that are about normal, which those of many equal means are not.
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(means, axis=0), axis=0) > 0, axis=0)
    is_tested = n_distinct > n_groups / 2
    for position, category in table.categories.items():
        if len(category.levels) > 2:
            is_tested[position] = False  # The mean of its codes means nothing.
    return np.where(is_tested, strength, -np.inf)


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each column's mean in each group, up to a shift; NaN where the group has no known value."""
    n_rows = len(values)
    membership = sparse.csr_array((np.ones(n_rows), (groups, np.arange(n_rows))))
    is_known = ~np.isnan(values)
    shifted = np.where(is_known, values - np.fmin.reduce(values), 0)
    counts = membership @ is_known
    means = membership @ shifted / np.where(counts > 0, counts, np.nan)
    # Dropping the last digits lets equal means tie, whatever the errors of floating point.
    return (means / (np.fmax.reduce(means) + _SMALLEST_P)).round(12)


def with_flipped_groups(vectors: np.ndarray, groups: np.ndarray, n_flips: int) -> np.ndarray:
    """The target and then versions with a random sign for each group: rows by versions by vectors.

    Unlike a shuffle, this keeps whatever ties the rows of a group together.
    """
    sizes = np.bincount(groups)[:, None, None]
    signs = np.random.default_rng(0).choice([-1, 1], (len(sizes), 1 + n_flips, 1))
    signs[:, 0] = 1
    means = group_sums(vectors, groups)[:, None] / sizes
    within = vectors[:, None] - means[groups]

    # Flipping moves the overall mean, which no feature follows. So each version's group means are
    # centred, and then scaled to the spread of the real ones.
    flipped_means = signs * means
    flipped_means -= np.sum(sizes * flipped_means, axis=0) / len(vectors)
    spreads = np.linalg.norm(sizes * flipped_means, axis=0) + _TINY
    flipped_means *= spreads[0] / spreads
    return (signs[groups] * within + flipped_means[groups]).astype(np.float32)

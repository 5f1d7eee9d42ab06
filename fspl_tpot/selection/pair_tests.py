"""Tests of the product of two features, which find pairs that matter only together."""

import numpy as np

from fspl_tpot.selection.group_tests import column_strengths, independent_units
from fspl_tpot.selection.marginal_tests import minus_log_p
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.whitening import WhiteTarget

#: Pairs are tested against the target's first vectors, and no more than this many.
MAX_PAIR_VECTORS = 3
#: Added to each variance, so that a product that never varies divides by no zero.
_EXTRA_VARIANCE = 1e-3


def best_partners(scores: np.ndarray, target: WhiteTarget) -> tuple[np.ndarray, np.ndarray]:
    """For each column, minus the log of its best product's p-value; and the partner in it.

    The statistic of two columns ``a`` and ``b`` is the sum of ``a * b * target`` over the rows,
    squared and divided by its variance. Without a relation it is a chi-square of one degree of
    freedom. Each p-value is multiplied by the number of partners and vectors that were tried.
    Where the group is the unit, the best product must pass the test of groups too.
    """
    # Clipping keeps the few rows that are extreme in both columns from making the whole product.
    columns = standardise(np.clip(scores, -1, 1))
    n_rows, n_columns = columns.shape
    squares = np.square(columns)

    # Over all shuffles, the sum's variance is the number of rows times the product's variance.
    mean_products = columns.T @ columns / n_rows
    shuffled_variances = squares.T @ squares - n_rows * mean_products**2

    statistics = np.zeros_like(shuffled_variances)
    vectors = target.vectors[:, :MAX_PAIR_VECTORS]
    centred = vectors - vectors.mean(axis=0)
    for index in range(centred.shape[1]):
        vector = centred[:, index, None]
        sums = (columns * vector).T @ columns
        # The sum of the terms' own squares estimates the variance too. The larger estimate counts,
        # so that a few rare rows prove nothing.
        weighted = squares * np.abs(vector)
        observed_variances = weighted.T @ weighted
        variances = np.maximum(observed_variances, shuffled_variances) + _EXTRA_VARIANCE
        statistics = np.maximum(statistics, np.square(sums) / variances)

    n_tests = n_columns * vectors.shape[1]
    strength = minus_log_p(statistics.max(axis=1), 1) - np.log(n_tests)
    partners = statistics.argmax(axis=1)

    units = independent_units(target)
    if units is not None:
        of_groups = column_strengths(columns * columns[:, partners], units) - np.log(n_columns)
        strength = np.minimum(strength, of_groups)
    return strength, partners

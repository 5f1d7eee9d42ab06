"""Removing the effects of required features, time and groups from the target before testing.

If the target's values are uncorrelated with a variance of at most one, then its sum over any rows
that an unrelated feature picks has at most the variance that a shuffle would give it. Such a target
is called white. To make it so, whatever ties rows together is taken out of it: required features,
time and groups.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.cox import expected_events
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.normal_scores import standardise, target_vectors
from fspl_tpot.selection.required_effects import confounders

#: The ridge penalty of the Cox model. It keeps the effect of a level without events finite.
_COX_PENALTY = 0.1

#: The number of slow waves that are removed as a trend.
_TREND_WAVES = 4
#: Each wave needs this many rows.
_ROWS_PER_WAVE = 10
#: The numbers of earlier rows that an autoregression chooses among.
_LAG_COUNTS = (0, 1, 2, 4, 8, 16, 24)
#: Each lag needs this many rows.
_ROWS_PER_LAG = 12
#: Groups with at least this many rows on average each have a past of their own.
_MIN_ROWS_PER_SERIES = 3

#: Differences within groups are magnified no more than this, since a few rows may make them all.
_MAX_MAGNIFICATION = 3.0


class WhiteTarget(NamedTuple):
    """What the features are tested against."""

    vectors: np.ndarray
    #: Rows whose vectors have to be added up to give independent terms. The codes have no gaps.
    groups: np.ndarray | None = None
    #: The matrix that took the past out of the target. Numeric features go through it too.
    filter: Any = None
    #: Each row's relative variance, where it is known to differ, as it does by censoring.
    variances: np.ndarray | None = None
    #: For each group and vector, how its mean was scaled, relative to the differences from it.
    mean_factors: np.ndarray | None = None
    #: Whether the vectors stand for classes. Only the tests of groups ask.
    has_classes: bool = False

    @property
    def depends_on_past(self) -> bool:
        """Whether earlier rows predicted the target. If not, the filter is the identity."""
        return self.filter is not None and self.filter.nnz > len(self.vectors)


def whiten(data: Dataset, known: np.ndarray | None = None) -> WhiteTarget:
    """The target's vectors, without what the rows' dependence and the ``known`` columns explain."""
    basis = confounders(data)

    if data.task == SURVIVAL:
        vectors, variances = _martingale_residuals(data.target, basis, known)
    else:
        vectors = target_vectors(data.target)
        variances = None

    if known is None:
        known = np.empty((data.shape[0], 0))
    else:
        vectors = standardise(residuals(vectors, known))

    time_filter = None
    if data.times is not None:
        _, moments = np.unique(data.times, return_inverse=True)
        basis = np.hstack([basis, _trend_waves(moments)])
        time_filter = _autoregression(residuals(vectors, basis), moments, data.groups)
        vectors = time_filter @ vectors
        basis = time_filter @ basis
        known = time_filter @ known

    if basis.size:
        vectors = _remove_effects(vectors, basis)

    # Rows of the same moment are tied together as those of a group are.
    if data.times is not None:
        vectors, _ = _count_groups_once(vectors, moments)
    if data.groups is None:
        return WhiteTarget(vectors.astype(np.float32), None, time_filter, variances)

    groups, _ = pd.factorize(data.groups)
    vectors, mean_factors = _count_groups_once(vectors, groups)
    if basis.size or known.size:
        vectors = _refit_within_groups(vectors, np.hstack([basis, known]), groups, mean_factors)
    return WhiteTarget(
        vectors=vectors.astype(np.float32),
        groups=groups,
        filter=time_filter,
        variances=variances,
        mean_factors=mean_factors,
        has_classes=data.task == CLASSIFICATION,
    )


def residuals(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What least squares on ``basis`` and a constant leaves."""
    return _residuals_without_constant(vectors, np.column_stack([np.ones(len(basis)), basis]))


def _residuals_without_constant(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What least squares on ``basis`` alone leaves."""
    coefficients = np.linalg.lstsq(basis.T @ basis, basis.T @ vectors, rcond=1e-10)[0]
    return vectors - basis @ coefficients


def _remove_effects(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Take the effect of ``basis`` out of the vectors' mean, and out of their variance."""
    vectors = standardise(residuals(vectors, basis))
    variances = _row_variances(vectors, basis)
    # Rows of more than the average variance are scaled down. That can bring a little of the mean
    # effect back, so it is removed once more.
    scaled = vectors / np.sqrt(np.maximum(variances, 1))
    return residuals(scaled, basis)


def _row_variances(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row's variance, by a regression of the squares of standardised vectors on ``basis``."""
    n_rows, n_columns = basis.shape
    squares = np.square(vectors)
    errors = residuals(squares, basis)
    differences = squares - errors - 1
    # Many columns explain something by chance, and dividing by that would only cost power. So the
    # fit is shrunk by the share of it that chance accounts for, as James and Stein do.
    by_chance = np.square(errors).sum(axis=0) * n_columns / max(n_rows - n_columns, 1)
    explained = np.maximum(np.square(differences).sum(axis=0), 1e-12)
    return 1 + differences * np.maximum(1 - by_chance / explained, 0)


def _martingale_residuals(
    target: Target, basis: np.ndarray, known: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's event less the events that a Cox model expects of it; and its relative variance.

    The known columns go into the Cox model. Outside it, a known effect would seem to grow with
    whatever delays censoring.
    """
    risk_factors = basis if known is None else np.hstack([basis, known])
    events = target.values[:, 1]
    expected = expected_events(target, standardise(risk_factors), _COX_PENALTY)
    excess = unit_weights(target) * (events - expected)
    # The variance of a count is its mean, which the observed and the expected count both estimate.
    variances = events + expected
    return standardise(excess[:, None]), variances / np.mean(variances)


def _trend_waves(moments: np.ndarray) -> np.ndarray:
    """Cosines of one, two and more half periods over the whole time, which span a slow trend."""
    elapsed_share = moments / max(moments.max(), 1)
    half_periods = np.arange(1, _TREND_WAVES + 1)
    waves = np.cos(np.pi * np.outer(elapsed_share, half_periods))
    return waves[:, : len(moments) // _ROWS_PER_WAVE]


def _autoregression(vectors: np.ndarray, moments: np.ndarray, groups: np.ndarray | None) -> Any:
    """The matrix that subtracts from each row what the rows before it, in its group, predict."""
    n_rows = len(vectors)
    order, n_earlier = _order_in_time(moments, groups)
    coefficients = _fit_lags(vectors[order], n_earlier)
    n_lags = len(coefficients)

    # A row of the matrix has a one for the row itself, and minus the coefficients for the rows
    # before it. The first rows of a series lack a past, and become zeros.
    places = np.flatnonzero(n_earlier >= n_lags)
    rows = np.repeat(order[places], n_lags + 1)
    columns = order[places[:, None] - np.arange(n_lags + 1)].ravel()
    weights = np.tile(np.r_[1, -coefficients], len(places))
    return sparse.csr_array((weights, (rows, columns)), shape=(n_rows, n_rows))


def _order_in_time(moments: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows by series and then by time; and for each, how many precede it in its series."""
    n_rows = len(moments)
    if groups is None or np.bincount(groups).mean() < _MIN_ROWS_PER_SERIES:
        series = np.zeros(n_rows)
    else:
        series = groups
    order = np.lexsort([moments, series])
    series_starts = np.searchsorted(series[order], series[order])
    return order, np.arange(n_rows) - series_starts


def _fit_lags(ordered: np.ndarray, n_earlier: np.ndarray) -> np.ndarray:
    """The coefficients that predict a row from those before it, the nearest first."""
    # Most rows must have that much of a past, and there must be enough rows for each lag.
    max_lags = min(np.median(n_earlier) / 2 + 1, len(ordered) / _ROWS_PER_LAG)
    lag_counts = [count for count in _LAG_COUNTS if count <= max_lags]
    longest = lag_counts[-1]

    # Every number of lags is fitted on the same rows, so that their errors can be compared.
    places = np.flatnonzero(n_earlier >= longest)
    by_lag = np.array([ordered[places - lag].ravel() for lag in range(longest + 1)]).T
    present = by_lag[:, 0]
    fits = []
    errors = []
    for count in lag_counts:
        past = by_lag[:, 1 : count + 1]
        coefficients = np.linalg.lstsq(past, present, rcond=None)[0]
        fits.append(coefficients)
        errors.append(np.mean(np.square(present - past @ coefficients)) + 1e-12)

    # Akaike's criterion takes a longer past only if it lowers the error by more than chance would.
    criteria = len(places) * np.log(errors) + 2 * np.array(lag_counts)
    return fits[np.argmin(criteria)]


def _count_groups_once(
    vectors: np.ndarray, group_of_row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scale the group means and the differences from them, as a model of random effects would.

    In that model a value is an effect that its group shares, plus the row's own noise. Each part is
    divided by its deviation, so a large group of equal values weighs as much as one row. The second
    result is ``WhiteTarget.mean_factors``.
    """
    sizes = np.bincount(group_of_row)
    n_rows = len(vectors)
    n_groups = len(sizes)
    if n_groups in (1, n_rows):
        return vectors, np.ones((n_groups, vectors.shape[1]))

    means = group_sums(vectors, group_of_row) / sizes[:, None]
    within = vectors - means[group_of_row]
    noise_variance = np.square(within).sum(axis=0) / (n_rows - n_groups)
    # The means vary by the shared effect, and by the noise that averaging leaves in them.
    noise_in_means = noise_variance * np.mean(1 / sizes)
    shared_variance = np.maximum(means.var(axis=0, ddof=1) - noise_in_means, 0)

    # This is the variance of a group's sum, for each of its rows.
    group_variances = np.maximum(sizes[:, None] * shared_variance + noise_variance, 1e-12)
    means -= np.average(means, axis=0, weights=sizes[:, None] / group_variances)
    between = means / np.sqrt(group_variances)

    scale = max(np.sqrt(np.mean(np.square(vectors))), 1e-12)
    noise_deviation = np.maximum(np.sqrt(noise_variance), scale / _MAX_MAGNIFICATION)
    within /= noise_deviation
    mean_factors = noise_deviation / np.sqrt(group_variances)
    # Vectors that an earlier step scaled down stay that small.
    return min(scale, 1) * (within + between[group_of_row]), mean_factors


def _refit_within_groups(
    vectors: np.ndarray, basis: np.ndarray, groups: np.ndarray, mean_factors: np.ndarray
) -> np.ndarray:
    """Take ``basis`` out once more, with its group means scaled as those of the vectors were.

    The first fit was swayed by the chance differences among the groups. Its error is the same in
    every group, so any feature that follows ``basis`` would seem to have an effect.
    """
    basis = np.column_stack([np.ones(len(basis)), basis])
    means = group_sums(basis, groups) / np.bincount(groups)[:, None]
    refitted = []
    for vector, factors in zip(vectors.T, mean_factors.T, strict=True):
        scaled = basis - ((1 - factors[:, None]) * means)[groups]
        refitted.append(_residuals_without_constant(vector, scaled))
    return np.column_stack(refitted)


def group_sums(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sums of the vectors over each group's rows, in one row for each group's code."""
    return np.transpose([np.bincount(groups, column) for column in vectors.T])

"""Removing the effects of required features, time and groups from the target before testing.

If the target's values are uncorrelated with a variance of at most one, then its sum over any rows
that an unrelated feature picks has at most the variance that a shuffle would give it. So whatever
ties rows together is taken out of the target: required features, time and groups.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr
from sklearn.preprocessing import SplineTransformer

from fspl_tpot.data.containers import range_scaled, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.multi_column_targets import expected_events
from fspl_tpot.data.target import SURVIVAL
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_vectors

#: The orders of autoregression to choose among, and the slow waves that are removed as a trend.
_LAGS, _WAVES = (0, 1, 2, 4, 8, 16, 24), 4
#: Differences within groups are magnified no more than this, since a few rows may make them all.
_MAX_GAIN = 3.0
_MAX_KNOTS = 20


class WhiteTarget(NamedTuple):
    """What the features are tested against."""

    vectors: np.ndarray
    #: Rows whose vectors have to be added up to give independent terms.
    groups: np.ndarray | None = None
    #: The filter that took the past out of the target. Numeric features go through it too.
    filter: Any = None
    #: Each row's relative variance, where it is known to differ, as it does by censoring.
    variances: np.ndarray | None = None


def whiten(data: Dataset, known: np.ndarray | None = None) -> WhiteTarget:
    """The target's vectors, without what the rows' dependence and the ``known`` columns explain."""
    groups, times, filter = data.groups, data.times, None
    basis, vectors, variances = confounders(data), target_vectors(data.target), None
    if data.task == SURVIVAL:
        # Outside the Cox model, a known effect would seem to grow with whatever delays censoring.
        risks = standardise(basis if known is None else np.hstack([basis, known]))
        events, expected = data.target.values[:, 1], expected_events(data.target, risks)
        vectors = standardise((unit_weights(data.target) * (events - expected))[:, None])
        variances = (events + expected) / np.mean(events + expected)
    if known is not None:
        vectors = standardise(residuals(vectors, known))
    if times is not None:
        moments = np.unique(times, return_inverse=True)[1]
        waves = np.cos(np.pi * np.outer(moments / max(moments.max(), 1), np.arange(1, _WAVES + 1)))
        basis = np.hstack([basis, waves[:, : len(waves) // 10]])
        filter = _autoregression(residuals(vectors, basis), moments, groups)
        vectors, basis = filter @ vectors, filter @ basis
    if basis.size:
        vectors = standardise(residuals(vectors, basis))
        # Where the required features leave more variance than elsewhere, it is scaled down.
        variance = np.square(vectors) - residuals(np.square(vectors), basis)
        vectors = residuals(vectors / np.sqrt(np.maximum(variance, 1)), basis)
    for units in (times, groups):
        vectors = vectors if units is None else _count_groups_once(vectors, units)
    return WhiteTarget(vectors.astype(np.float32), groups, filter, variances)


def confounders(data: Dataset) -> np.ndarray:
    """Columns that span the effects of the required features: levels, and curves of numbers."""
    columns = [np.empty((n_rows := data.shape[0], 0))]
    for position in data.required:
        values = to_dense(data.features.values[:, [position]])
        if position in data.features.categories or len(np.unique(values)) <= 5:
            codes = np.unique(values, return_inverse=True)[1].reshape(-1, 1)
            columns.append(codes == np.flatnonzero(np.bincount(codes[:, 0]) > 1))
        else:
            score = normal_scores(data, np.array([position])).values[:, :1]
            # A cubic spline of the ranks follows any smooth effect, and a step closely enough.
            knots = np.clip(min(n_rows**0.4, n_rows / 10 / len(data.required)), 2, _MAX_KNOTS)
            spline = SplineTransformer(round(knots), include_bias=False).fit_transform(ndtr(score))
            columns += [spline, score, range_scaled(values), np.isnan(values)]
    return np.hstack(columns)


def residuals(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What least squares on ``basis`` and a constant leaves."""
    basis = np.column_stack([np.ones(len(basis)), basis])
    return vectors - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ vectors, rcond=1e-10)[0]


def _autoregression(vectors: np.ndarray, moments: np.ndarray, groups: np.ndarray | None) -> Any:
    """The matrix that subtracts from each row what the rows before it, in its group, predict."""
    n_rows = len(vectors)
    series = np.zeros(n_rows) if groups is None or np.bincount(groups).mean() < 3 else groups
    order = np.lexsort([moments, series])
    age = np.arange(n_rows) - np.searchsorted(series[order], series[order])
    orders = [lags for lags in _LAGS if lags <= min(np.median(age) / 2 + 1, n_rows / 12)]
    rows = np.flatnonzero(age >= orders[-1])
    past = np.array([vectors[order[rows - lag]].ravel() for lag in range(orders[-1] + 1)]).T
    fits = [np.linalg.lstsq(past[:, 1 : lags + 1], past[:, 0], rcond=None)[0] for lags in orders]
    errors = [np.mean(np.square(past[:, 0] - past[:, 1 : len(c) + 1] @ c)) + 1e-12 for c in fits]
    best = fits[np.argmin(len(rows) * np.log(errors) + 2 * np.array(orders))]  # By Akaike.
    rows = np.flatnonzero(age >= len(best))  # The earlier ones lack a past, and become zeros.
    lagged = order[rows[:, None] - np.arange(len(best) + 1)]
    weights = np.tile(np.r_[1, -best], len(rows))
    places = np.repeat(order[rows], len(best) + 1), lagged.ravel()
    return sparse.csr_array((weights, places), shape=(n_rows, n_rows))


def _count_groups_once(vectors: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Scale the group means and the differences from them, as a model of random effects would."""
    _, group, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if len(sizes) in (1, len(vectors)):
        return vectors
    means = group_sums(vectors, group) / sizes[:, None]
    within = vectors - means[group]
    noise = np.square(within).sum(axis=0) / (len(vectors) - len(sizes))
    shared = np.maximum(means.var(axis=0, ddof=1) - noise * np.mean(1 / sizes), 0)
    variance = np.maximum(sizes[:, None] * shared + noise, 1e-12)
    means -= np.average(means, axis=0, weights=sizes[:, None] / variance)
    scale = max(np.sqrt(np.mean(np.square(vectors))), 1e-12)
    within /= np.maximum(np.sqrt(noise), scale / _MAX_GAIN)
    return min(scale, 1) * (within + (means / np.sqrt(variance))[group])


def group_sums(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One row for each code."""
    return np.transpose([np.bincount(groups, column) for column in vectors.T])

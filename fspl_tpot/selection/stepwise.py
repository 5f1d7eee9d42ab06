"""The embedded methods that order the features by what each adds to those before it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import false_discovery_control

from fspl_tpot.data.containers import range_scaled
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.selection.closed_form import fit_ridge
from fspl_tpot.selection.evidence import JOINT_ROWS, PASSING_Q, Evidence
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.marginal_tests import is_very_sparse, minus_log_p
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_columns
from fspl_tpot.selection.whitening import confounders, residuals

#: Each path of forward selection sees this share of the rows, and takes at most so many steps. Its
#: ridge penalty spreads the picks over features that are alike, as noisy measurements call for.
_PATH_SHARE, _STEPS, _RIDGE = 0.75, 40, 0.7
N_PATHS = 32
#: The paths see this many columns, and as many rows as make so many cells.
_MAX_COLUMNS, _MAX_CELLS = 1000, 3_000_000
#: Beyond this many features, only the filter ranks them.
MAX_SCORED = 6000
#: The reference model's share of the target. With more rows it would only repeat the labels.
_REFERENCE_SHARE, _REFERENCE_ROWS = 0.75, 1200
#: A feature that failed the filter has to gain this many times as much to be picked.
_HANDICAP = 4.0
#: From the first correlation with an earlier feature, importance fades. The second marks a copy.
_SIMILAR, _COPY = 0.95, 0.9995


class Stepwise(NamedTuple):
    """A row of ``STEPWISE``. Raise ``version`` when results change, and builds redo them."""

    title: str
    version: int = 2


#: The method behind ``FSPLSelector``.
SELECTORS_ORDER = "guided"
STEPWISE = {
    "forward": Stepwise("forward selection"),
    "boosting": Stepwise("gradient boosting"),
    "guided": Stepwise("forward selection against a reference model"),
}


class FeatureOrder(NamedTuple):
    """The required features, then the others from the best down. Copies are left out."""

    features: np.ndarray
    #: For every feature of the table; they add up to one.
    importances: np.ndarray
    #: The first features of each subsample of the rows, in its own order.
    by_subsample: list[np.ndarray]
    #: How many, from the first on, are required, passed the filter, or move with the signal.
    n_related: int
    #: For every feature, the earlier one that it is a copy of, or itself.
    originals: np.ndarray


def order_features(
    data: Dataset, evidence: Evidence, method: str, costs: np.ndarray, n_paths: int = N_PATHS
) -> FeatureOrder:
    """Order the features of ``evidence``. Of two that tell the same, the cheaper comes first."""
    required, n_rows = np.array(data.required, dtype=np.intp), data.shape[0]
    importances, ranked = np.zeros(data.shape[1]), evidence.order[: n_scored(data)]
    originals = np.arange(data.shape[1])
    if not len(ranked):
        return FeatureOrder(required, importances, [required], len(required), originals)
    data = data.sample(max(min(_MAX_CELLS // len(ranked), JOINT_ROWS), _REFERENCE_ROWS))
    features = np.r_[required, ranked[np.argsort(costs[ranked], kind="stable")]]
    X, source = normal_scores(data, features)
    originals[features] = features[_originals(X[:, : len(features)])]
    is_used = (originals[features] == features)[source] & (source >= len(required))
    X, members = _with_products(X[:, is_used], features[source[is_used]], evidence.pairs)
    if not X.size:
        return FeatureOrder(required, importances, [required], len(required), originals)

    targets = robust_targets(data.target)
    if len(required):
        basis = confounders(data)
        X, targets = residuals(X, basis).astype(np.float32), residuals(targets, basis)
    weights = unit_weights(data.target)
    relevance = _relevance(X, targets, weights)
    tiers = np.full(data.shape[1], 2)
    tiers[members[_moves_with_signal(X, targets, weights)]] = 1
    tiers[evidence.q_values <= PASSING_Q] = 0
    if method == "guided" and len(X) <= _REFERENCE_ROWS:
        targets, relevance = _reference(X, targets, weights, relevance)

    # A sample of the rows knows less than the filter, which saw them all.
    has_passed = evidence.q_values[members].max(axis=1) <= PASSING_Q
    preference = np.where(has_passed, 1, len(X) / n_rows / _HANDICAP)
    prices = np.maximum(
        costs[members].mean(axis=1), costs[costs > 0].min(initial=costs.max() or 1) / 2
    )
    preference *= np.maximum(np.sqrt(prices.min() / prices), 0.02)
    best = np.argsort(-(relevance * preference).astype(np.float32), kind="stable")
    best, rest = best[:_MAX_COLUMNS], best[_MAX_COLUMNS:]
    if method == "boosting":
        votes, picks = (
            _boosting_gains(X[:, best], targets, weights, preference[best]),
            np.empty((0, 0), dtype=np.intp),
        )
    else:
        votes, picks = _vote(X[:, best], targets, weights, preference[best], n_paths)
    places, votes = _spread(X[:, best], votes)
    np.add.at(importances, members[best], votes[:, None])
    tail = pd.unique(
        np.r_[members[np.r_[best[places], rest]].ravel(), evidence.order[len(ranked) :]]
    )
    tail = tail[np.argsort(tiers[tail], kind="stable")]

    def completed(first: np.ndarray) -> np.ndarray:
        order = pd.unique(np.r_[first, tail[:MAX_SCORED]])
        return np.r_[required, order[np.argsort(tiers[order], kind="stable")]]

    paths = [completed(members[best[path]].ravel()) for path in picks] or [completed(tail[:0])]
    order = np.r_[required, tail]
    n_related = len(required) + int(np.count_nonzero(tiers[order[len(required) :]] < 2))
    return FeatureOrder(order, importances / (importances.sum() or 1), paths, n_related, originals)


def n_scored(data: Dataset) -> int:
    """How many features get normal scores. Those are dense, so a very sparse table gets fewer."""
    values = data.features.values
    return _MAX_COLUMNS if sparse.issparse(values) and is_very_sparse(values) else MAX_SCORED


def robust_targets(target: Target) -> np.ndarray:
    """Standardised indicators of the classes, or the numbers with wild ones pulled in.

    Each of several targets counts the same, however many columns it has.
    """
    if target.has_several:
        return np.hstack(
            [each / np.sqrt(each.shape[1]) for each in map(robust_targets, target.parts)]
        )
    if not target.is_regression:
        return standardise(target_columns(target))
    y = target.values.reshape(len(target), -1)
    return standardise(range_scaled(y.clip(*robust_range(y))))


def robust_range(y: np.ndarray) -> np.ndarray:
    """The central nine tenths of the values, and as much again on either side."""
    low, high = np.quantile(y, [0.05, 0.95], axis=0)
    return np.where(high > low, [2 * low - high, 2 * high - low], [y.min(axis=0), y.max(axis=0)])


def _originals(X: np.ndarray) -> np.ndarray:
    """For each column, the first that it repeats. Sorted by a projection, copies are neighbours."""
    order = np.argsort(np.abs(np.cos(np.arange(len(X)) ** 2) @ X), kind="stable")
    is_same = np.abs(np.einsum("ij,ij->j", X[:, order[1:]], X[:, order[:-1]])) >= _COPY * len(X)
    is_first = np.r_[True, ~is_same]
    return np.minimum.reduceat(order, np.flatnonzero(is_first))[np.cumsum(is_first) - 1][
        np.argsort(order)
    ]


def _with_products(X: np.ndarray, source: np.ndarray, pairs: np.ndarray) -> tuple[Any, Any]:
    """The columns and the products of the pairs; and for each, the two features behind it."""
    pairs = pairs[np.isin(pairs, source).all(axis=1)]
    members = np.vstack([np.column_stack([source, source]), pairs])
    if len(pairs):
        places = (source == pairs[:, :, None]).argmax(axis=2)
        X = np.hstack([X, standardise(np.clip(X[:, places], -1, 1).prod(axis=2))])
    return X, members


def _relevance(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = weights[:, None] * (targets - np.average(targets, axis=0, weights=weights))
    return np.square(X.T @ centred.astype(np.float32) / len(X)).sum(axis=1)


def _moves_with_signal(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which columns are clearly correlated with what all the others together say of the target.

    Such a column is one more measurement of the signal, however weak. Independent noise is not.
    """
    targets, squares = (weights[:, None] * targets).astype(np.float32), np.square(X)
    slopes = X.T @ targets
    signal = X @ slopes - squares.sum(axis=1, keepdims=True) * targets  # No row speaks for itself.
    signal = (signal - signal.mean(axis=0)).astype(float)
    own = squares.sum(axis=0)[:, None] * slopes - (squares * X).T @ targets
    variances = np.maximum(squares.T @ np.square(signal), np.square(signal).sum(axis=0)) + 1e-12
    statistic = (np.square(X.T @ signal - own) / variances).max(axis=1)
    p_values = np.minimum(targets.shape[1] * np.exp(-minus_log_p(statistic, 1)), 1)
    return false_discovery_control(p_values) <= PASSING_Q


def _reference(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, relevance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The targets mixed with what good models predict for each row without having seen it.

    Those predictions are less noisy than the labels, and so are the features chosen by them.
    """
    weighted = X * np.sqrt(relevance, dtype=np.float32)
    found = [fit_ridge(columns, targets).left_out for columns in (X, weighted)]
    mixed = _REFERENCE_SHARE * np.mean(found, axis=0) + (1 - _REFERENCE_SHARE) * targets
    return mixed, _relevance(X, mixed, weights)


def _vote(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, preference: np.ndarray, n_paths: int
) -> tuple[np.ndarray, np.ndarray]:
    """How early forward selection picks each column over subsamples of the rows, and its picks."""
    drawn = np.random.default_rng(0).random((n_paths, len(X))) < _PATH_SHARE
    steps = np.clip(len(X) // 4, 1, _STEPS)
    picks = forward_paths(X, targets, weights * (drawn + 1e-6), steps, _RIDGE, preference)[0]
    points = np.tile(1 / (2 + np.arange(picks.shape[1])), n_paths)
    return np.bincount(picks.ravel(), points, X.shape[1]) / n_paths, picks


def _boosting_gains(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, preference: np.ndarray
) -> np.ndarray:
    """Each column's gain in gradient-boosted trees, added up over the targets."""
    lightgbm, gains = import_lightgbm(), np.zeros(X.shape[1])
    rounds = max(60 // targets.shape[1], 6)
    options = {"learning_rate": min(6 / rounds, 0.4), "num_leaves": 12, "max_bin": 31}
    options |= {"min_data_in_leaf": int(np.clip(len(X) // 15, 1, 20)), "feature_fraction": 0.5}
    options |= {"feature_contri": preference.tolist(), "num_threads": 1, "verbose": -1}
    data = lightgbm.Dataset(X, targets[:, 0].copy(), weight=weights, params=options).construct()
    for column in targets.T if data.feature_num_bin(0) else ():
        booster = lightgbm.train(
            options, data.set_label(column.copy()), rounds, keep_training_booster=True
        )
        gains += booster.feature_importance("gain")
    return gains


def _spread(X: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns by their votes, and the votes. A near copy of an earlier one loses most."""
    voted, votes, order = np.flatnonzero(votes), votes.round(9), []
    lengths = np.maximum(np.linalg.norm(X[:, voted], axis=0), 1e-6)
    similarity = np.abs(X[:, voted].T @ X[:, voted]) / np.outer(lengths, lengths)
    fading, share = ((1 - similarity) / (1 - _SIMILAR)).clip(1e-3, 1), np.ones(len(voted))
    for _ in voted:
        order.append(voted[best := (votes[voted] * share).argmax()])
        votes[voted[best]] *= share[best]
        share = np.minimum(share, fading[best])
        share[best] = -1
    return pd.unique(np.r_[order, np.arange(X.shape[1])].astype(np.intp)), votes

"""Filters that see features together, and so cost more than the shared pass. Higher is better."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge
from sklearn.metrics import euclidean_distances

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import repeat_rows
from fspl_tpot.selection.embedded import fit_embedded
from fspl_tpot.selection.filter_statistics import TargetVectors
from fspl_tpot.selection.quick_models import SmallForest, fit_trees

#: The number of extra trees.
_TREES = 50
#: ReliefF looks at this many random rows, which it calls probes.
_PROBES = 200
#: It compares each probe with this many of its nearest rows.
_NEIGHBOURS = 10


def fit_extra_trees(X: Matrix, target: Target, seed: int) -> SmallForest:
    """Trees with random thresholds, whose importances favour many-valued features less."""
    return fit_trees(X, target, seed, _TREES, splitter="random", min_samples_leaf=2)


def blend_parts(X: Matrix, target: Target, seed: int) -> tuple[SmallForest, np.ndarray, np.ndarray]:
    """Extra trees, each feature's share of their importance, and of an L1 linear model's."""
    forest = fit_extra_trees(X, target, seed)
    by_trees = np.maximum(forest.feature_importances_, 0)
    if target.is_regression:
        linear = fit_embedded("lasso", X, target, seed)
        # A regression tree's importance is a variance, and the weights are deviations.
        by_trees = np.sqrt(by_trees)
    else:
        linear = fit_embedded("svc", X, target, seed)
    return forest, _shares(by_trees), _shares(linear.feature_importances_)


def blend(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The mean of the trees' and the linear model's shares, so that it serves either kind."""
    _, by_trees, by_linear_model = blend_parts(X, target, seed)
    return (by_trees + by_linear_model) / 2


def forest(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The extra trees' importances."""
    importances = fit_extra_trees(X, target, seed).feature_importances_
    return _shares(np.maximum(importances, 0))


def mrmr(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The order of picking by the F statistic over the mean correlation with earlier picks."""
    X, target = repeat_rows(X, target)
    X = _unit_columns(X)
    explained = np.square(X.T @ unit_vectors(target)).sum(axis=1)
    relevance = explained / np.maximum(1 - explained, 1e-12)
    correlations = np.abs(X.T @ X)

    n_columns = X.shape[1]
    scores = np.zeros(n_columns)
    # The sum of the correlations orders as their mean does. It starts above zero, as a divisor.
    redundancy = np.full(n_columns, 1e-3)
    for n_left in range(n_columns, 0, -1):
        is_picked = scores > 0
        best = np.where(is_picked, -1, relevance / redundancy).argmax()
        scores[best] = n_left / n_columns
        redundancy += correlations[best]
    return scores


def relieff(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """How much more a feature differs between near rows whose targets differ than whose agree."""
    X, target = repeat_rows(X, target)
    X = to_dense(X)
    X = X / np.maximum(np.ptp(X, axis=0), 1e-12)
    y = target.values
    probes = np.random.default_rng(seed).permutation(len(y))[:_PROBES]
    distances = euclidean_distances(X[probes], X)
    distances[np.arange(len(probes)), probes] = np.inf  # A row is not its own neighbour.

    def mean_difference(neighbours: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each feature's weighted mean distance between the probes and their neighbours."""
        differences = np.abs(X[probes, None] - X[neighbours])
        return np.einsum("pn,pnf->f", _shares(weights), differences)

    if target.is_regression:
        # A neighbour counts as differing by the share of the target's range that lies between them.
        neighbours, exists = _nearest(distances)
        gaps = np.abs(y[probes, None] - y[neighbours]) / (np.ptp(y) or 1)
        where_targets_differ = mean_difference(neighbours, np.where(exists, gaps, 0))
        where_targets_agree = mean_difference(neighbours, np.where(exists, 1 - gaps, 0))
    else:
        is_same_class = y[probes, None] == y
        of_other_classes, other_exists = _nearest(np.where(is_same_class, np.inf, distances))
        of_same_class, same_exists = _nearest(np.where(is_same_class, distances, np.inf))
        where_targets_differ = mean_difference(of_other_classes, other_exists)
        where_targets_agree = mean_difference(of_same_class, same_exists)
    return where_targets_differ - where_targets_agree


def _nearest(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's nearest rows, and which of them count: one at an infinite distance does not."""
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
    exists = np.isfinite(np.take_along_axis(distances, neighbours, axis=1))
    return neighbours, exists


def recursive_elimination(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """How long a feature lasts as a ridge regression drops its weakest tenth, again and again."""
    if X.shape[1] < 2:
        return np.ones(1)
    X, target = repeat_rows(X, target)
    wrapper = RFE(Ridge(alpha=0.1), n_features_to_select=1, step=0.1)
    wrapper.fit(_unit_columns(X), unit_vectors(target))
    return 1 / wrapper.ranking_


def unit_vectors(target: Target) -> np.ndarray:
    """Vectors whose squared products with a centred unit feature add up to its share explained."""
    vectors = TargetVectors(target)
    return vectors.linear if target.is_regression else vectors.between


def _unit_columns(X: Matrix) -> np.ndarray:
    X = to_dense(X)
    X = X - X.mean(axis=0)
    return X / np.maximum(np.linalg.norm(X, axis=0), 1e-12)


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1)


class Ranker(NamedTuple):
    """A row of ``RANKERS``. Raise ``version`` when scores change, and builds redo them."""

    #: From standardised columns, the target and a seed, to one score per column.
    score: Callable[[Matrix, Target, int], np.ndarray]
    title: str
    #: It sees this many features, the best by Fisher score. The rest follow in that order.
    max_features: int = 1000
    #: Whether a category gets the Euclidean norm of its indicators' scores, or else the highest.
    #: Their sum would let many levels of noise outweigh one good feature.
    adds_up: bool = False
    version: int = 1


RANKERS = {
    "blend": Ranker(blend, "blended importance", max_features=3000, adds_up=True),
    "forest": Ranker(forest, "the importance to extra trees", max_features=3000, adds_up=True),
    "mrmr": Ranker(mrmr, "relevance over redundancy (mRMR)"),
    "relieff": Ranker(relieff, "ReliefF"),
    "rfe": Ranker(recursive_elimination, "recursive elimination"),
}

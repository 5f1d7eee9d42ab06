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

_TREES = 50
_PROBES, _NEIGHBOURS = 200, 10


def fit_extra_trees(X: Matrix, target: Target, seed: int) -> SmallForest:
    """Trees with random thresholds, whose importances favour many-valued features less."""
    return fit_trees(X, target, seed, _TREES, splitter="random", min_samples_leaf=2)


def blend_parts(X: Matrix, target: Target, seed: int) -> tuple[SmallForest, np.ndarray, np.ndarray]:
    """Extra trees, each feature's share of their importance, and of an L1 linear model's."""
    forest = fit_extra_trees(X, target, seed)
    linear = fit_embedded("lasso" if target.is_regression else "svc", X, target, seed)
    # A regression tree's importance is a variance, and the weights are deviations.
    by_trees = np.maximum(forest.feature_importances_, 0) ** (0.5 if target.is_regression else 1)
    return forest, _shares(by_trees), _shares(linear.feature_importances_)


def blend(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The mean of the trees' and the linear model's shares, so that it serves either kind."""
    return np.mean(blend_parts(X, target, seed)[1:], axis=0)


def forest(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The extra trees' importances."""
    return _shares(np.maximum(fit_extra_trees(X, target, seed).feature_importances_, 0))


def mrmr(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """The order of picking by the F statistic over the mean correlation with earlier picks."""
    X, target = repeat_rows(X, target)
    X = _unit_columns(X)
    explained = np.square(X.T @ unit_vectors(target)).sum(axis=1)
    relevance, similarity = explained / np.maximum(1 - explained, 1e-12), np.abs(X.T @ X)
    scores, redundancy = np.zeros(X.shape[1]), np.full(X.shape[1], 1e-3)
    for left in range(X.shape[1], 0, -1):
        best = np.where(scores > 0, -1, relevance / redundancy).argmax()
        scores[best] = left / X.shape[1]
        redundancy += similarity[best]
    return scores


def relieff(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """How much more a feature differs between near rows whose targets differ than whose agree."""
    X, target = repeat_rows(X, target)
    X, y = to_dense(X), target.values
    X = X / np.maximum(np.ptp(X, axis=0), 1e-12)
    probes = np.random.default_rng(seed).permutation(len(y))[:_PROBES]
    distances = euclidean_distances(X[probes], X)
    distances[np.arange(len(probes)), probes] = np.inf

    def nearest(among: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
        allowed = np.where(among, distances, np.inf)
        rows = np.argsort(allowed, axis=1, kind="stable")[:, :_NEIGHBOURS]
        return rows, np.isfinite(np.take_along_axis(allowed, rows, axis=1))

    def difference(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.einsum("pk,pkf->f", _shares(weights), np.abs(X[probes, None] - X[rows]))

    if not target.is_regression:
        same = y[probes, None] == y
        return difference(*nearest(~same)) - difference(*nearest(same))
    rows, found = nearest(True)
    apart = np.abs(y[probes, None] - y[rows]) / (np.ptp(y) or 1)
    return difference(rows, found * apart) - difference(rows, found * (1 - apart))


def recursive_elimination(X: Matrix, target: Target, seed: int) -> np.ndarray:
    """How long a feature lasts as a ridge regression drops its weakest tenth, again and again."""
    if X.shape[1] < 2:
        return np.ones(1)
    X, target = repeat_rows(X, target)
    wrapper = RFE(Ridge(alpha=0.1), n_features_to_select=1, step=0.1)
    return 1 / wrapper.fit(_unit_columns(X), unit_vectors(target)).ranking_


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
    "blend": Ranker(blend, "blended importance", 3000, adds_up=True),
    "forest": Ranker(forest, "the importance to extra trees", 3000, adds_up=True),
    "mrmr": Ranker(mrmr, "relevance over redundancy (mRMR)"),
    "relieff": Ranker(relieff, "ReliefF"),
    "rfe": Ranker(recursive_elimination, "recursive elimination"),
}

"""Features of a Laplacian kernel in which the columns that predict the target count most."""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    is_classifier,
)
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV
from sklearn.metrics.pairwise import laplacian_kernel, manhattan_distances
from sklearn.utils import check_random_state

from fspl_tpot.data.containers import Matrix, to_dense

MAX_COMPONENTS = 800
_TREES = 20
#: Added to the kernel's diagonal, because repeated rows make it singular.
_JITTER = 1e-6


class LaplacianFeatures(TransformerMixin, BaseEstimator):
    """``Nystroem`` on weighted columns, with a Cholesky factor in place of its slower SVD.

    A column's weight is its importance in a small forest, raised to the power ``weighting``. The
    weights are scaled so that the mean distance between rows is one.
    """

    def __init__(self, weighting: float = 1.0, continuous: bool = False, random_state: Any = None):
        self.weighting = weighting
        self.continuous = continuous
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "LaplacianFeatures":
        """Weigh the columns, and draw the rows that the others are compared with."""
        X = to_dense(X)
        weights = self._importances(X, y, sample_weight) ** self.weighting
        rows = X[check_random_state(self.random_state).permutation(len(X))[:MAX_COMPONENTS]]
        distances = manhattan_distances(rows * weights)
        typical = distances.mean() or 1.0
        self.weights_ = weights / typical
        self.components_ = rows * self.weights_
        identity = np.eye(len(rows))
        factor = cholesky(np.exp(-distances / typical) + _JITTER * identity, lower=True)
        self.normalization_ = solve_triangular(factor, identity, lower=True)
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Features whose inner products approximate the kernel."""
        kernel = laplacian_kernel(to_dense(X) * self.weights_, self.components_, gamma=1.0)
        return kernel @ self.normalization_.T

    def _importances(self, X: np.ndarray, y: Any, sample_weight: Any) -> np.ndarray:
        if not self.weighting:
            return np.ones(X.shape[1])
        forest = (ExtraTreesRegressor if self.continuous else ExtraTreesClassifier)(
            _TREES,
            max_features=min(1.0, 3 / X.shape[1] ** 0.5),
            min_samples_leaf=max(3, len(X) // 100),
            random_state=self.random_state,
        )
        with np.errstate(invalid="ignore"):  # They are NaN if no split gains anything.
            return np.fmax(forest.fit(X, y, sample_weight).feature_importances_, 1e-9)


_PENALTIES = (0.003, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_MAX_TUNING_ROWS = 800


class TunedRidge(BaseEstimator):
    """Leaves one row out at a time within a sample, and then fits ``estimator_`` on all rows."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Any:
        """Find the penalty, and fit."""
        y = np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MAX_TUNING_ROWS]
        search, kind = (
            (RidgeClassifierCV, RidgeClassifier) if is_classifier(self) else (RidgeCV, Ridge)
        )
        penalty = search(alphas=_PENALTIES).fit(X[rows], y[rows], weights[rows]).alpha_
        self.estimator_ = kind(float(penalty)).fit(X, y, weights)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The labels or numbers."""
        return self.estimator_.predict(X)


class TunedRidgeClassifier(ClassifierMixin, TunedRidge):
    """The form for classes."""

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Each class's margin."""
        return self.estimator_.decision_function(X)


class TunedRidgeRegressor(RegressorMixin, TunedRidge):
    """The form for numbers."""

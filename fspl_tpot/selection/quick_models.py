"""A linear model and a small forest, which stand for whatever is trained on the kept features."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import REGRESSION, Target
from fspl_tpot.data.weights import unit_weights


@dataclass(frozen=True, eq=False)
class SmallForest:
    """Fitted trees, and how often each drew each training row."""

    classes_: np.ndarray
    trees: list[Any]
    draws: np.ndarray
    #: Regression trees see a standardised target, since they take tiny variances for zero.
    mean: float = 0.0
    scale: float = 1.0

    @property
    def feature_importances_(self) -> np.ndarray:
        return np.mean([t.tree_.compute_feature_importances() for t in self.trees], axis=0)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self._each(X).mean(axis=0)

    def predict(self, X: Matrix) -> np.ndarray:
        return self._each(X).mean(axis=0)[:, 0]

    def out_of_bag(self, X: Matrix) -> np.ndarray:
        """The outputs for the training rows, each from the trees that did not draw it."""
        return np.average(self._each(X), axis=0, weights=self._unseen())

    def _unseen(self) -> np.ndarray:
        unseen = (self.draws == 0)[:, :, None] + 1e-9
        return np.repeat(unseen, max(len(self.classes_), 1), axis=2)

    def _each(self, X: Matrix) -> np.ndarray:
        X = _single_precision(X, "csr")
        outputs = [tree.tree_.predict(X).reshape(X.shape[0], -1) for tree in self.trees]
        return self.mean + self.scale * np.array(outputs)


def fit_trees(X: Matrix, target: Target, seed: int, count: int, **options: Any) -> SmallForest:
    """Trees on bootstrap samples. A split tries √features of them, or twice that for regression."""
    X, random = _single_precision(X, "csc"), np.random.RandomState(seed)
    y, weights = target.values, unit_weights(target)
    kind, classes, mean, scale = DecisionTreeClassifier, np.unique(y), 0.0, 1.0
    usual: dict[str, Any] = {"max_features": "sqrt"}
    if target.is_regression:
        kind, classes, mean, scale = DecisionTreeRegressor, np.empty(0), y.mean(), y.std() or 1.0
        usual = {"max_features": min(math.ceil(2 * math.sqrt(X.shape[1])), X.shape[1])}
        y, usual["min_samples_leaf"] = (y - mean) / scale, 3
    trees, draws = [], []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(count):
            draws.append(np.bincount(random.randint(len(y), size=len(y)), minlength=len(y)))
            tree = kind(random_state=random, **usual | options)
            trees.append(tree.fit(X, y, sample_weight=draws[-1] * weights, check_input=False))
    return SmallForest(classes, trees, np.array(draws), mean, scale)


def _single_precision(X: Matrix, layout: str) -> Matrix:
    X = X.astype(np.float32)
    return X.asformat(layout).sorted_indices() if sparse.issparse(X) else X


_FOREST_TREES = 20
_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_MAX_DENSE_SIDE = 2000


def linear_model(task: str) -> Any:
    """A logistic regression with the default penalty, or a ridge that chooses its own."""
    if task == REGRESSION:
        return RidgeCV(_PENALTIES)
    return LogisticRegression(tol=1e-3, max_iter=100)


def fit_linear(X: Matrix, target: Target, seed: int) -> Any:
    """The linear model, on standardised columns."""
    model = linear_model(target.task)
    if target.is_regression and sparse.issparse(X) and min(X.shape) > _MAX_DENSE_SIDE:
        model = Ridge(_PENALTIES[3])  # Choosing would take a dense square of that side.
    return model.fit(X, target.values, None if target.weights is None else unit_weights(target))


def fit_forest(X: Matrix, target: Target, seed: int) -> SmallForest:
    """A random forest of 20 trees."""
    return fit_trees(X, target, seed, _FOREST_TREES)


#: In the order of ``Task.default_model_metrics``.
DEFAULT_MODELS = (fit_linear, fit_forest)

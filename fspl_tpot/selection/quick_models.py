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

#: The trees of the forest that stands for a model.
_FOREST_TREES = 20
#: The least rows in a leaf of a regression tree.
_REGRESSION_LEAF_ROWS = 3
#: The penalties that a ridge regression chooses among.
_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
#: Choosing takes a dense square of the table's shorter side, which may be at most this long.
_MAX_DENSE_SIDE = 2000
#: The penalty for a sparse table that is too large for that.
_FIXED_PENALTY = 100.0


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
        by_tree = [tree.tree_.compute_feature_importances() for tree in self.trees]
        return np.mean(by_tree, axis=0)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self._outputs_by_tree(X).mean(axis=0)

    def predict(self, X: Matrix) -> np.ndarray:
        return self._outputs_by_tree(X).mean(axis=0)[:, 0]

    def out_of_bag(self, X: Matrix) -> np.ndarray:
        """The outputs for the training rows, each from the trees that did not draw it."""
        outputs = self._outputs_by_tree(X)
        # With the tiny addition, a row that every tree drew gets the mean of them all.
        weights = np.where(self.draws == 0, 1.0, 0.0) + 1e-9
        weights = np.repeat(weights[:, :, None], outputs.shape[2], axis=2)
        return np.average(outputs, axis=0, weights=weights)

    def _outputs_by_tree(self, X: Matrix) -> np.ndarray:
        """An array of trees by rows by classes. A regression has one column in their place."""
        X = _single_precision(X, "csr")
        outputs = [tree.tree_.predict(X).reshape(X.shape[0], -1) for tree in self.trees]
        return self.mean + self.scale * np.array(outputs)


def fit_trees(X: Matrix, target: Target, seed: int, count: int, **options: Any) -> SmallForest:
    """Trees on bootstrap samples. A split tries √features of them, or twice that for regression."""
    X = _single_precision(X, "csc")
    y = target.values
    weights = unit_weights(target)
    if not target.is_regression:
        options = {"max_features": "sqrt"} | options
        trees, draws = _fit_on_samples(DecisionTreeClassifier, options, X, y, weights, seed, count)
        return SmallForest(np.unique(y), trees, draws)

    n_features = X.shape[1]
    max_features = min(math.ceil(2 * math.sqrt(n_features)), n_features)
    options = {"max_features": max_features, "min_samples_leaf": _REGRESSION_LEAF_ROWS} | options
    mean = y.mean()
    scale = y.std() or 1.0
    y = (y - mean) / scale
    trees, draws = _fit_on_samples(DecisionTreeRegressor, options, X, y, weights, seed, count)
    return SmallForest(np.empty(0), trees, draws, mean, scale)


def _fit_on_samples(
    tree_class: type,
    options: dict[str, Any],
    X: Matrix,
    y: np.ndarray,
    weights: np.ndarray,
    seed: int,
    count: int,
) -> tuple[list[Any], np.ndarray]:
    """``count`` fitted trees, and how often each one's bootstrap sample drew each row."""
    random = np.random.RandomState(seed)
    n_rows = len(y)
    trees = []
    draws = []
    # For trees this small, scikit-learn's checks would take much of the time.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(count):
            times_drawn = np.bincount(random.randint(n_rows, size=n_rows), minlength=n_rows)
            tree = tree_class(random_state=random, **options)
            tree.fit(X, y, sample_weight=times_drawn * weights, check_input=False)
            trees.append(tree)
            draws.append(times_drawn)
    return trees, np.array(draws)


def _single_precision(X: Matrix, layout: str) -> Matrix:
    X = X.astype(np.float32)
    return X.asformat(layout).sorted_indices() if sparse.issparse(X) else X


def linear_model(task: str) -> Any:
    """A logistic regression with the default penalty, or a ridge that chooses its own."""
    if task == REGRESSION:
        return RidgeCV(_PENALTIES)
    return LogisticRegression(tol=1e-3, max_iter=100)


def fit_linear(X: Matrix, target: Target, seed: int) -> Any:
    """The linear model, on standardised columns."""
    model = linear_model(target.task)
    if target.is_regression and sparse.issparse(X) and min(X.shape) > _MAX_DENSE_SIDE:
        model = Ridge(_FIXED_PENALTY)
    weights = None if target.weights is None else unit_weights(target)
    return model.fit(X, target.values, sample_weight=weights)


def fit_forest(X: Matrix, target: Target, seed: int) -> SmallForest:
    """A random forest of 20 trees."""
    return fit_trees(X, target, seed, _FOREST_TREES)


#: In the order of ``Task.default_model_metrics``.
DEFAULT_MODELS = (fit_linear, fit_forest)

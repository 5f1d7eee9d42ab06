"""The three embedded methods. Each is a model that leaves features unused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Lasso
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime.inner_fits import inner_fits

_REWEIGHTINGS = 3


@dataclass(frozen=True, eq=False)
class LinearModel:
    """One-versus-rest weights. Probabilities are a softmax of the scores, not calibrated."""

    classes_: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, solver: Any, scale: Any, shift: Any = 0.0) -> "LinearModel":
        """Take over a solver's weights. Two classes share one vector, with opposite signs."""
        weights = np.reshape(solver.coef_, (np.size(solver.intercept_), -1)).T * scale
        intercepts = np.ravel(solver.intercept_) * scale + shift
        if len(classes) == 2:
            weights, intercepts = weights * [-1, 1], intercepts * [-1, 1]
        return cls(classes, weights, intercepts)

    @property
    def feature_importances_(self) -> np.ndarray:
        return np.abs(self.weights).sum(axis=1)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return softmax(X @ self.weights + self.intercepts, axis=1)


def fit_tree(X: Matrix, target: Target, strength: float, seed: int) -> DecisionTreeClassifier:
    """A decision tree with at least ``2 * strength`` rows a leaf."""
    leaf = max(min(round(2 * strength), len(target) // 4), 1)
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed)
    return _fit(tree, X, target)


def fit_lasso(X: Matrix, target: Target, strength: float, seed: int) -> LinearModel:
    """A lasso on each class's standardised indicator.

    The penalty is ``strength / sqrt(rows)``, the size of a correlation that arises by chance.
    """
    classes = np.unique(target.values)
    indicators = target.values[:, None] == (classes[1:] if len(classes) == 2 else classes)
    share = np.average(indicators, axis=0, weights=target.weights)
    deviation = np.maximum(np.sqrt(share * (1 - share)), 1e-12)
    standardised = replace(target, values=(indicators - share) / deviation)
    solver = _fit(_lasso(X, len(share), strength, seed), X, standardised)
    # These slopes make the softmax follow the fitted share near a half.
    slope = 2 if len(classes) == 2 else 4
    return LinearModel.of(classes, solver, slope * deviation, slope * (share - 0.5))


def fit_svc(X: Matrix, target: Target, strength: float, seed: int) -> LinearModel:
    """A linear support vector classifier with an L1 penalty and ``C = 0.1 / strength``."""
    cost = max(0.1, 2 / len(target)) / strength  # Under 20 rows, 0.1 would leave every weight zero.
    solver = LinearSVC(penalty="l1", dual=False, C=cost, tol=1e-2, max_iter=50, random_state=seed)
    return LinearModel.of(np.unique(target.values), _fit(solver, X, target), 1.0)


def regress_tree(X: Matrix, target: Target, strength: float, seed: int) -> DecisionTreeRegressor:
    """A regression tree with at least ``5 * strength`` rows a leaf."""
    leaf = max(min(round(5 * strength), len(target) // 4), 1)
    tree = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=seed)
    return _fit(tree, X, target)


def regress_lasso(X: Matrix, target: Target, strength: float, seed: int) -> Lasso:
    """A lasso with half the classifier's penalty, since less of a measured target is noise."""
    return _fit(_lasso(X, 1, strength / 2, seed).set_params(tol=1e-3), X, target)


def regress_svc(X: Matrix, target: Target, strength: float, seed: int) -> Lasso:
    """An L1 model whose loss grows linearly with a large error, as a support vector machine's.

    scikit-learn's SVR has no L1 penalty. So this is Huber's loss, by a reweighted lasso.
    """
    solver = regress_lasso(X, target, strength / 2, seed).set_params(warm_start=True)
    for _ in range(_REWEIGHTINGS):
        errors = np.abs(target.values - solver.predict(X))
        weights = unit_weights(target) / np.maximum(errors, max(2 * np.median(errors), 1e-3))
        solver.fit(X, target.values, sample_weight=weights)
    return solver


def _fit(model: Any, X: Matrix, target: Target) -> Any:
    return model.fit(X, target.values, None if target.weights is None else unit_weights(target))


def _lasso(X: Matrix, outputs: int, strength: float, seed: int) -> Lasso:
    return Lasso(
        alpha=strength / np.sqrt(max(X.shape[0], 4 * strength**2)),
        precompute=not sparse.issparse(X) and X.shape[1] < min(X.shape[0], 100 * outputs),
        max_iter=100,
        tol=1e-2,
        selection="random",
        random_state=seed,
    )


@dataclass(frozen=True, eq=False)
class Rescaled:
    """A regressor that was fitted on a standardised target, predicting in the user's unit."""

    model: Any
    mean: float
    scale: float

    @property
    def feature_importances_(self) -> np.ndarray:
        linear = hasattr(self.model, "coef_")
        return np.abs(self.model.coef_) if linear else self.model.feature_importances_

    def predict(self, X: Matrix) -> np.ndarray:
        return self.mean + self.scale * self.model.predict(X)


class Embedded(NamedTuple):
    """A row of ``EMBEDDED``. Raise ``version`` when results change, and builds redo them."""

    #: Takes standardised columns; the result has importances, classes and probabilities.
    fit: Callable[[Matrix, Target, float, int], Any]
    title: str
    #: The same for regression, on a standardised target.
    regress: Callable[[Matrix, Target, float, int], Any]
    #: A feature is kept if its importance is above this multiple of the mean importance.
    floor: float = 0.0
    version: int = 1


EMBEDDED = {
    "tree": Embedded(fit_tree, "a decision tree", regress_tree, floor=0.25),
    "lasso": Embedded(fit_lasso, "a lasso", regress_lasso),
    "svc": Embedded(fit_svc, "an L1 linear SVM", regress_svc),
}


def fit_embedded(method: str, X: Matrix, target: Target, seed: int, strength: float = 1.0) -> Any:
    """Fit a method on standardised columns. Solvers are cut short on purpose, so silently."""
    with inner_fits():
        if not target.is_regression:
            return EMBEDDED[method].fit(X, target, strength, seed)
        mean, scale = target.values.mean(), target.values.std() or 1.0
        standardised = replace(target, values=(target.values - mean) / scale)
        return Rescaled(EMBEDDED[method].regress(X, standardised, strength, seed), mean, scale)

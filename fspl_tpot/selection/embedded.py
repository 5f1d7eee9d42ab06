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

#: How often a lasso is fitted again with new weights, to approach Huber's loss.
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
        n_outputs = np.size(solver.intercept_)
        weights = np.reshape(solver.coef_, (n_outputs, -1)).T * scale
        intercepts = np.ravel(solver.intercept_) * scale + shift
        if len(classes) == 2:
            weights = weights * [-1, 1]
            intercepts = intercepts * [-1, 1]
        return cls(classes, weights, intercepts)

    @property
    def feature_importances_(self) -> np.ndarray:
        return np.abs(self.weights).sum(axis=1)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return softmax(X @ self.weights + self.intercepts, axis=1)


def fit_tree(X: Matrix, target: Target, strength: float, seed: int) -> DecisionTreeClassifier:
    """A decision tree with at least ``2 * strength`` rows a leaf."""
    leaf = _leaf_rows(2 * strength, len(target))
    tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed)
    return _fit(tree, X, target)


def fit_lasso(X: Matrix, target: Target, strength: float, seed: int) -> LinearModel:
    """A lasso on each class's standardised indicator.

    The penalty is ``strength / sqrt(rows)``, the size of a correlation that arises by chance.
    """
    classes = np.unique(target.values)
    fitted_classes = classes[1:] if len(classes) == 2 else classes
    indicators = target.values[:, None] == fitted_classes
    share = np.average(indicators, axis=0, weights=target.weights)
    deviation = np.maximum(np.sqrt(share * (1 - share)), 1e-12)
    standardised = replace(target, values=(indicators - share) / deviation)
    solver = _lasso(X, len(fitted_classes), strength, seed)
    _fit(solver, X, standardised)
    # These slopes make the softmax follow the fitted share near a half.
    slope = 2 if len(classes) == 2 else 4
    return LinearModel.of(classes, solver, scale=slope * deviation, shift=slope * (share - 0.5))


def fit_svc(X: Matrix, target: Target, strength: float, seed: int) -> LinearModel:
    """A linear support vector classifier with an L1 penalty and ``C = 0.1 / strength``."""
    cost = max(0.1, 2 / len(target)) / strength  # Under 20 rows, 0.1 would leave every weight zero.
    solver = LinearSVC(penalty="l1", dual=False, C=cost, tol=1e-2, max_iter=50, random_state=seed)
    _fit(solver, X, target)
    return LinearModel.of(np.unique(target.values), solver, scale=1.0)


def regress_tree(X: Matrix, target: Target, strength: float, seed: int) -> DecisionTreeRegressor:
    """A regression tree with at least ``5 * strength`` rows a leaf."""
    leaf = _leaf_rows(5 * strength, len(target))
    tree = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=seed)
    return _fit(tree, X, target)


def regress_lasso(X: Matrix, target: Target, strength: float, seed: int) -> Lasso:
    """A lasso with half the classifier's penalty, since less of a measured target is noise."""
    solver = _lasso(X, 1, strength / 2, seed).set_params(tol=1e-3)
    return _fit(solver, X, target)


def regress_svc(X: Matrix, target: Target, strength: float, seed: int) -> Lasso:
    """An L1 model whose loss grows linearly with a large error, as a support vector machine's.

    scikit-learn's SVR has no L1 penalty. So this is Huber's loss, by a reweighted lasso.
    """
    solver = regress_lasso(X, target, strength / 2, seed).set_params(warm_start=True)
    for _ in range(_REWEIGHTINGS):
        errors = np.abs(target.values - solver.predict(X))
        # A squared error that is divided by the error grows linearly. Small errors all get the same
        # divisor, so their loss stays a square.
        large_error = max(2 * np.median(errors), 1e-3)
        weights = unit_weights(target) / np.maximum(errors, large_error)
        solver.fit(X, target.values, sample_weight=weights)
    return solver


def _fit(model: Any, X: Matrix, target: Target) -> Any:
    weights = None if target.weights is None else unit_weights(target)
    return model.fit(X, target.values, sample_weight=weights)


def _leaf_rows(wanted: float, n_rows: int) -> int:
    """The least rows of a leaf. A small table still gets room for four leaves."""
    return max(min(round(wanted), n_rows // 4), 1)


def _lasso(X: Matrix, n_outputs: int, strength: float, seed: int) -> Lasso:
    n_rows, n_columns = X.shape
    # However few the rows are, the penalty stays at or below a correlation of one half.
    penalty = strength / np.sqrt(max(n_rows, 4 * strength**2))
    # The columns' products pay off for a narrow table, and the more so if outputs share them.
    is_narrow = n_columns < min(n_rows, 100 * n_outputs)
    return Lasso(
        alpha=penalty,
        precompute=is_narrow and not sparse.issparse(X),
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
        if hasattr(self.model, "coef_"):
            return np.abs(self.model.coef_)
        return self.model.feature_importances_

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
        mean = target.values.mean()
        scale = target.values.std() or 1.0
        standardised = replace(target, values=(target.values - mean) / scale)
        model = EMBEDDED[method].regress(X, standardised, strength, seed)
        return Rescaled(model, mean, scale)

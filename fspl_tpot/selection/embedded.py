"""The three embedded methods. Each is a classifier that leaves columns unused."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.tables.frames import Matrix
from fspl_tpot.tables.scaling import Standardizer, compact
from fspl_tpot.tables.target import encode_labels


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


def fit_tree(X: Matrix, y: np.ndarray, strength: float, seed: int) -> DecisionTreeClassifier:
    """A decision tree with at least ``2 * strength`` rows a leaf."""
    leaf = max(min(round(2 * strength), len(y) // 4), 1)
    return DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed).fit(X, y)


def fit_lasso(X: Matrix, y: np.ndarray, strength: float, seed: int) -> LinearModel:
    """A lasso on each class's standardised indicator.

    The penalty is ``strength / sqrt(rows)``, the size of a correlation that arises by chance.
    """
    classes = np.unique(y)
    indicators = y[:, None] == (classes[1:] if len(classes) == 2 else classes)
    share, deviation = indicators.mean(axis=0), indicators.std(axis=0)
    solver = Lasso(
        alpha=strength / np.sqrt(max(len(y), 4 * strength**2)),
        precompute=not sparse.issparse(X) and X.shape[1] < min(len(y), 100 * len(share)),
        max_iter=100,
        tol=1e-2,
        selection="random",
        random_state=seed,
    ).fit(X, (indicators - share) / deviation)
    # These slopes make the softmax follow the fitted share near a half.
    slope = 2 if len(classes) == 2 else 4
    return LinearModel.of(classes, solver, slope * deviation, slope * (share - 0.5))


def fit_svc(X: Matrix, y: np.ndarray, strength: float, seed: int) -> LinearModel:
    """A linear support vector classifier with an L1 penalty and ``C = 0.1 / strength``."""
    cost = max(0.1, 2 / len(y)) / strength  # Under 20 rows, 0.1 would leave every weight zero.
    solver = LinearSVC(penalty="l1", dual=False, C=cost, tol=1e-2, max_iter=50, random_state=seed)
    return LinearModel.of(np.unique(y), solver.fit(X, y), 1.0)


class Embedded(NamedTuple):
    """A row of :data:`EMBEDDED`. Raise ``version`` when results change, and builds redo them."""

    #: Takes standardised features; the result has importances, classes and probabilities.
    fit: Callable[[Matrix, np.ndarray, float, int], Any]
    title: str
    #: A column is kept if its importance is above this multiple of the mean importance.
    floor: float = 0.0
    version: int = 1


EMBEDDED = {
    "tree": Embedded(fit_tree, "a decision tree", floor=0.25),
    "lasso": Embedded(fit_lasso, "a lasso"),
    "svc": Embedded(fit_svc, "an L1 linear SVC"),
}


def fit_embedded(method: str, X: Matrix, y: np.ndarray, seed: int, strength: float = 1.0) -> Any:
    """Fit a method on standardised features. Solvers are cut short on purpose, so silently."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return EMBEDDED[method].fit(X, y, strength, seed)


class EmbeddedClassifier(ClassifierMixin, BaseEstimator):
    """An embedded method as a classifier, on features that it standardises itself.

    Parameters
    ----------
    method : {"tree", "lasso", "svc"}, default="svc"
    strength : float, default=1.0
        Multiplies the L1 penalty, or the rows in a leaf.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> EmbeddedClassifier("tree").fit([[0], [1], [5]], ["a", "a", "b"]).predict([[4]]).tolist()
    ['b']
    """

    def __init__(self, method: str = "svc", *, strength: float = 1.0, random_state: Any = 0):
        self.method = method
        self.strength = strength
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any) -> "EmbeddedClassifier":
        """Standardise and fit."""
        check_choice("method", self.method, EMBEDDED)
        if not self.strength > 0:
            raise ValueError(f"strength must be above zero, got {self.strength!r}.")
        X = validate_data(self, X, accept_sparse="csc")
        codes, self.classes_ = encode_labels(y, X.shape[0])
        self.scaler_ = Standardizer().set_output(transform="default")
        scaled = compact(self.scaler_.fit_transform(X))
        seed = draw_seed(self.random_state)
        self.model_ = fit_embedded(self.method, scaled, codes, seed, self.strength)
        self.feature_importances_ = self.model_.feature_importances_
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities. They rank rows well, but are not calibrated."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csc", reset=False)
        return self.model_.predict_proba(self.scaler_.transform(X))

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

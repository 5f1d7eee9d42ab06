"""The embedded methods as scikit-learn predictors."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.scaling import Standardizer, compact
from fspl_tpot.data.target import encode_labels, encode_numbers
from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.embedded import EMBEDDED, fit_embedded


def check_strength(strength: Any) -> None:
    """Refuse a ``strength`` that is not a positive number."""
    if not (isinstance(strength, Real) and 0 < float(strength) < np.inf):
        raise ValueError(f"strength must be above zero, got {strength!r}.")


class _EmbeddedModel(BaseEstimator):
    def __init__(self, method: str = "svc", *, strength: float = 1.0, random_state: Any = 0):
        self.method = method
        self.strength = strength
        self.random_state = random_state

    def _fit(self, X: Matrix, y: np.ndarray) -> Any:
        check_choice("method", self.method, EMBEDDED)
        check_strength(self.strength)
        self.scaler_ = Standardizer().set_output(transform="default")
        scaled = compact(self.scaler_.fit_transform(X))
        seed = draw_seed(self.random_state)
        self.model_ = fit_embedded(self.method, scaled, y, seed, self.strength)
        self.feature_importances_ = self.model_.feature_importances_
        return self

    def _scaled(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return self.scaler_.transform(validate_data(self, X, accept_sparse="csc", reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class EmbeddedClassifier(ClassifierMixin, _EmbeddedModel):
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

    def fit(self, X: Matrix, y: Any) -> "EmbeddedClassifier":
        """Standardise and fit."""
        X = validate_data(self, X, accept_sparse="csc")
        codes, self.classes_ = encode_labels(y, X.shape[0], for_regression="EmbeddedRegressor")
        return self._fit(X, codes)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities. They rank rows well, but are not calibrated."""
        scaled = self._scaled(X)
        return self.model_.predict_proba(scaled)

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class EmbeddedRegressor(RegressorMixin, _EmbeddedModel):
    """An embedded method as a regressor. It has the parameters of ``EmbeddedClassifier``.

    Examples
    --------
    >>> EmbeddedRegressor("tree").fit([[0], [1], [5]], [0.0, 0.0, 3.0]).predict([[4]]).tolist()
    [3.0]
    """

    def fit(self, X: Matrix, y: Any) -> "EmbeddedRegressor":
        """Standardise and fit."""
        X = validate_data(self, X, accept_sparse="csc")
        return self._fit(X, encode_numbers(y, X.shape[0]))

    def predict(self, X: Matrix) -> np.ndarray:
        """The predicted numbers."""
        scaled = self._scaled(X)
        return self.model_.predict(scaled)

"""The embedded methods as scikit-learn predictors."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix, is_ready_for
from fspl_tpot.data.scaling import Standardizer, compact
from fspl_tpot.data.target import CLASSIFICATION, Target, encode_numbers, encode_target
from fspl_tpot.data.weights import with_weights
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.embedded import EMBEDDED, fit_embedded


@dataclass(eq=False, repr=False)
class _EmbeddedModel(BaseEstimator):
    _parameter_rules: ClassVar = {
        "method": rules.one_of(EMBEDDED),
        "strength": rules.POSITIVE,
        "random_state": rules.RANDOM_STATE,
    }

    method: str = "svc"
    _: KW_ONLY
    strength: float = 1.0
    random_state: Any = 0

    def _fit(self, X: Matrix, target: Target) -> Any:
        rules.check_estimator_params(self)
        self.scaler_ = Standardizer()
        scaled = compact(self.scaler_.fit_transform(X))
        seed = draw_seed(self.random_state)
        self.model_ = fit_embedded(self.method, scaled, target, seed, self.strength)
        self.feature_importances_ = self.model_.feature_importances_
        return self

    def _scaled(self, X: Matrix) -> Matrix:
        if is_ready_for(self, X):
            return self.scaler_.transform(X)
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csc", reset=False)
        return self.scaler_.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class EmbeddedClassifier(ClassifierMixin, _EmbeddedModel):
    """An embedded method as a classifier, on features that it standardises itself.

    Parameters
    ----------
    method : {"tree", "lasso", "svc"}, default="svc"
        The embedded method.
    strength : float, default=1.0
        Multiplies the L1 penalty, or the rows in a leaf.
    random_state : int, RandomState or None, default=0
        Seeds the method.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Zero for a feature that the model does not use.

    Examples
    --------
    >>> EmbeddedClassifier("tree").fit([[0], [1], [5]], ["a", "a", "b"]).predict([[4]]).tolist()
    ['b']
    """

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "EmbeddedClassifier":
        """Standardise and fit.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        EmbeddedClassifier
            This classifier, fitted.
        """
        X = validate_data(self, X, accept_sparse="csc")
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="EmbeddedRegressor")
        self.classes_ = target.classes
        return self._fit(X, with_weights(target, sample_weight))

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Estimate class probabilities. They rank rows well, but are not calibrated.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per class, in the order of ``classes_``.
        """
        scaled = self._scaled(X)
        return self.model_.predict_proba(scaled)

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class EmbeddedRegressor(RegressorMixin, _EmbeddedModel):
    """An embedded method as a regressor.

    Parameters
    ----------
    method : {"tree", "lasso", "svc"}, default="svc"
        The embedded method.
    strength : float, default=1.0
        Multiplies the L1 penalty, or the rows in a leaf.
    random_state : int, RandomState or None, default=0
        Seeds the method.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Zero for a feature that the model does not use.

    Examples
    --------
    >>> EmbeddedRegressor("tree").fit([[0], [1], [5]], [0.0, 0.0, 3.0]).predict([[4]]).tolist()
    [3.0]
    """

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "EmbeddedRegressor":
        """Standardise and fit.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        EmbeddedRegressor
            This regressor, fitted.
        """
        X = validate_data(self, X, accept_sparse="csc")
        target = encode_numbers(y, X.shape[0])
        return self._fit(X, with_weights(target, sample_weight))

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        scaled = self._scaled(X)
        return self.model_.predict(scaled)

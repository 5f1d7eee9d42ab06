"""Thin classifiers that give every gene the same interface: probabilities, and their argmax."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import GradientBoostingClassifier

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.target import CLASSIFICATION, Target, encode_target
from fspl_tpot.data.weights import fit_weighted, with_weights

_MAX_BOOSTED_TREES = 300


def is_numbered(classes: np.ndarray) -> bool:
    """Whether each label is its own position."""
    return classes.dtype.kind == "i" and np.array_equal(classes, np.arange(len(classes)))


class _ByProbability(ClassifierMixin, BaseEstimator):
    def _make(self, y: np.ndarray) -> BaseEstimator:
        raise NotImplementedError

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Any:
        """Fit the wrapped classifier on the positions of the labels in ``classes_``.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. For a classifier that takes no weights, rows are repeated.

        Returns
        -------
        self
            This classifier, fitted.
        """
        target = encode_target(y, len(y), CLASSIFICATION, regressor="a regressor")
        codes, self.classes_ = target.values, target.classes
        target = with_weights(target, sample_weight)
        self.estimator_ = fit_weighted(self._make(codes), X, codes, target)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Estimate class probabilities. Where they come from margins, they are not calibrated.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per class, in the order of ``classes_``.
        """
        X = X if hasattr(X, "shape") else np.asarray(X)
        return predict_outputs(
            self.estimator_, X, Target(np.empty(0), CLASSIFICATION, self.classes_)
        )

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class AdaptedClassifier(_ByProbability):
    """Any classifier, made to take labels of any type and to give probabilities.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba`` or ``decision_function``.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy.
    classes_ : ndarray of shape (n_classes,)
        The labels.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> AdaptedClassifier(SVC()).fit([[0], [5]], ["a", "b"]).predict_proba([[4]]).shape
    (1, 2)
    """

    def __init__(self, estimator: BaseEstimator):
        self.estimator = estimator

    def _make(self, y: np.ndarray) -> BaseEstimator:
        return clone(self.estimator)


@dataclass(eq=False, repr=False)
class BoostingClassifier(_ByProbability):
    """Gradient boosting whose cost does not grow with the classes: 60 rounds or 300 trees."""

    learning_rate: float = 0.2
    depth: int = 3
    random_state: Any = None

    def _make(self, y: np.ndarray) -> BaseEstimator:
        return GradientBoostingClassifier(
            n_estimators=int(np.clip(_MAX_BOOSTED_TREES // len(np.unique(y)), 5, 60)),
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            max_features="sqrt",
            random_state=self.random_state,
        )

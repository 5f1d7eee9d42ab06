"""Thin classifiers that give every gene the same interface: probabilities, and their argmax."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.ensemble import GradientBoostingClassifier, VotingClassifier
from sklearn.preprocessing import LabelEncoder

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION
from fspl_tpot.data.weights import fit_weighted, with_weights
from fspl_tpot.scoring.predictions import predict_outputs

_MAX_BOOSTED_TREES = 300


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

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> AdaptedClassifier(SVC()).fit([[0], [5]], ["a", "b"]).estimator_.classes_.tolist()
        [0, 1]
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

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> model = AdaptedClassifier(SVC()).fit([[0], [5]], ["a", "b"])
        >>> model.predict_proba([[2.5]]).round(2).tolist()
        [[0.5, 0.5]]
        """
        return _probabilities(self.estimator_, X, self.classes_)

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

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> AdaptedClassifier(SVC()).fit([[0], [5]], ["a", "b"]).predict([[4]]).tolist()
        ['b']
        """
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _probabilities(model: Any, X: Matrix, classes: np.ndarray) -> np.ndarray:
    X = X if hasattr(X, "shape") else np.asarray(X)
    return predict_outputs(model, X, Target(np.empty(0), CLASSIFICATION, classes))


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


class BoostingClassifier(_ByProbability):
    """Gradient boosting whose cost does not grow with the classes: 60 rounds or 300 trees."""

    def __init__(self, learning_rate: float = 0.2, depth: int = 3, random_state: Any = None):
        self.learning_rate = learning_rate
        self.depth = depth
        self.random_state = random_state

    def _make(self, y: np.ndarray) -> BaseEstimator:
        return GradientBoostingClassifier(
            n_estimators=int(np.clip(_MAX_BOOSTED_TREES // len(np.unique(y)), 5, 60)),
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            max_features="sqrt",
            random_state=self.random_state,
        )


def combine(outputs: list[np.ndarray], weights: Any, *, hard: bool) -> np.ndarray:
    """The weighted mean of the members' outputs or, if ``hard``, their shares of the votes."""
    mean = np.average(outputs, axis=0, weights=weights)
    if not hard:
        return mean
    votes = np.sum([np.eye(mean.shape[1])[output.argmax(axis=1)] for output in outputs], axis=0)
    return (votes + mean / 2) / (len(outputs) + 0.5)  # Half a soft vote breaks ties, and no more.


class MajorityClassifier(VotingClassifier):
    """A hard or soft vote with probabilities. It takes weights even if a member does not."""

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "MajorityClassifier":
        """Fit each member."""
        self.le_ = LabelEncoder().fit(y)
        self.classes_ = self.le_.classes_
        self.estimators_ = _fit_each(self.estimators, X, self.le_.transform(y), sample_weight)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """The weighted mean of the members' probabilities, or each class's share of the votes."""
        outputs = [_probabilities(member, X, self.classes_) for member in self.estimators_]
        return combine(outputs, self.weights, hard=self.voting == "hard")

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A soft vote's columns are named as scikit-learn's own class names them."""
        names = super().get_feature_names_out(input_features)
        if self.voting == "hard":
            return names
        return np.array([name.replace("majority", "voting", 1) for name in names], dtype=object)


class MeanRegressor(RegressorMixin, BaseEstimator):
    """The weighted mean of regressors. Unlike ``VotingRegressor``, it takes many outputs."""

    def __init__(self, estimators: list[tuple[str, BaseEstimator]], weights: Any = None):
        self.estimators = estimators
        self.weights = weights

    def fit(self, X: Matrix, y: np.ndarray, sample_weight: Any = None) -> "MeanRegressor":
        """Fit each member."""
        self.estimators_ = _fit_each(self.estimators, X, y, sample_weight)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """The weighted mean of the members' predictions."""
        return combine([member.predict(X) for member in self.estimators_], self.weights, hard=False)


def _fit_each(members: list[tuple[str, Any]], X: Matrix, y: Any, sample_weight: Any) -> list[Any]:
    target = with_weights(Target(np.asarray(y), REGRESSION), sample_weight)
    return [fit_weighted(clone(member), X, target.values, target) for _, member in members]

"""Thin classifiers that give every gene the same interface: probabilities, and their argmax."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.ensemble import GradientBoostingClassifier, VotingClassifier

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.tasks import CLASSIFICATION
from fspl_tpot.scoring.predictions import probabilities

_MAX_BOOSTED_TREES = 300


class _ByProbability(ClassifierMixin, BaseEstimator):
    def _make(self, y: np.ndarray) -> BaseEstimator:
        raise NotImplementedError

    def fit(self, X: Matrix, y: Any) -> Any:
        """Fit the wrapped classifier on class codes."""
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="a regressor")
        codes, self.classes_ = target.values, target.classes
        self.estimator_ = self._make(codes).fit(X, codes)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities. Where they come from margins, they are not calibrated."""
        return probabilities(self.estimator_, X)

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class AdaptedClassifier(_ByProbability):
    """Any classifier, made to take labels of any type and to give probabilities."""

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
    """Hard voting that has probabilities: the share of the votes."""

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Each class's share of the votes."""
        return combine([member.predict_proba(X) for member in self.estimators_], None, hard=True)

    def predict(self, X: Matrix) -> np.ndarray:
        """The class with the most votes."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class MeanRegressor(RegressorMixin, BaseEstimator):
    """The weighted mean of regressors. Unlike ``VotingRegressor``, it takes many outputs."""

    def __init__(self, estimators: list[tuple[str, BaseEstimator]], weights: Any = None):
        self.estimators = estimators
        self.weights = weights

    def fit(self, X: Matrix, y: np.ndarray) -> "MeanRegressor":
        """Fit each member."""
        self.estimators_ = [clone(member).fit(X, y) for _, member in self.estimators]
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """The weighted mean of the members' predictions."""
        return combine([member.predict(X) for member in self.estimators_], self.weights, hard=False)

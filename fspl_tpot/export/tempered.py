"""Temperature scaling as a plain classifier, whose source is copied into standalone scripts."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class Tempered(ClassifierMixin, BaseEstimator):
    """A classifier's probabilities, or a softmax of its margins, raised to a power."""

    def __init__(self, estimator: Any, power: float = 1.0):
        self.estimator = estimator
        self.power = power

    def fit(self, X: Any, y: Any) -> "Tempered":
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if hasattr(self.estimator_, "predict_proba"):
            found = self.estimator_.predict_proba(X)
        else:
            margins = self.estimator_.decision_function(X)
            found = softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)
        return found if self.power == 1 else softmax(self.power * np.log(found + 1e-3), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

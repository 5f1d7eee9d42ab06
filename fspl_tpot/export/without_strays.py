"""Leaving out stray targets, as a plain regressor whose source is copied into scripts."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone


class WithoutStrays(RegressorMixin, BaseEstimator):
    """A regressor that is fitted on the rows whose target lies between two limits."""

    def __init__(self, estimator: Any, low: float, high: float):
        self.estimator = estimator
        self.low = low
        self.high = high

    def fit(self, X: Any, y: Any) -> "WithoutStrays":
        y = np.asarray(y)
        is_usual = (self.low <= y) & (y <= self.high)
        self.estimator_ = clone(self.estimator).fit(X[is_usual], y[is_usual])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

"""Temperature scaling as a plain classifier, whose source is copied into standalone scripts."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter


class Tempered(ClassifierMixin, BaseEstimator):
    """A classifier's probabilities, or a softmax of its margins, raised to a power.

    It is fitted on numbered classes. ``class_weight`` is "balanced", or a dict by those numbers.
    """

    def __init__(self, estimator: Any, power: float = 1.0, class_weight: Any = None):
        self.estimator = estimator
        self.power = power
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> "Tempered":
        self.estimator_ = clone(self.estimator)
        weights = compute_sample_weight(self.class_weight, y)
        if self.class_weight is None:
            self.estimator_.fit(X, y)
        elif has_fit_parameter(self.estimator_, "sample_weight"):
            self.estimator_.fit(X, y, sample_weight=weights)
        else:
            repeats = np.maximum(np.rint(weights / np.median(weights)), 1).astype(int)
            self.estimator_.fit(np.repeat(X, repeats, axis=0), np.repeat(y, repeats))
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if hasattr(self.estimator_, "predict_proba"):
            found = self.estimator_.predict_proba(X)
        else:
            margins = self.estimator_.decision_function(X)
            if margins.ndim == 1:  # Two classes share one margin, with opposite signs.
                margins = np.column_stack([-margins, margins])
            found = softmax(margins, axis=1)
        if self.power == 1:
            return found
        return softmax(self.power * np.log(found + 1e-3), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

"""A learner that is fitted on a sample of the rows, because all of them would take too long."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier

from fspl_tpot.data.containers import Matrix, take_rows
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.learners.linear import Wrapper


@dataclass(eq=False, repr=False)
class Sampled(Wrapper):
    """Fits a copy of ``estimator`` on at most ``n_rows`` rows, among which is every class."""

    estimator: Any
    n_rows: int
    random_state: Any = 0

    @property
    def predicts_from_codes(self) -> bool:
        """Whether a matrix with the codes of the categories serves as well as a frame."""
        return getattr(self.estimator, "predicts_from_codes", False)

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        unequal_weights = weights if np.ptp(weights) > 0 else None
        if is_classifier(self):
            classes, codes = np.unique(y, return_inverse=True)
            target = Target(codes, CLASSIFICATION, classes, weights=unequal_weights)
        else:
            target = Target(y, REGRESSION, weights=unequal_weights)
        rows = sample_rows(target, self.n_rows, self.random_state)
        return fit_weighted(clone(self.estimator), take_rows(X, rows), y[rows], target.take(rows))


class SampledClassifier(ClassifierMixin, Sampled):
    """The form for classes."""

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities."""
        return self.estimator_.predict_proba(X)


class SampledRegressor(RegressorMixin, Sampled):
    """The form for numbers."""

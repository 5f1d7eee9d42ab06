"""Linear learners that tune themselves, and leave a plain scikit-learn model in ``estimator_``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge, RidgeClassifier, TweedieRegressor
from sklearn.preprocessing import LabelBinarizer

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.metrics import softmax_of_margins
from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.learners.calibration import best_power, sharpen
from fspl_tpot.learners.ensemble import EnsembleRegressor
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.selection.closed_form import fit_ridge


class Wrapper(MigratesPickles, BaseEstimator):
    """A subclass implements ``_fit``, which gets weights of mean one and returns a fitted model."""

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Any:
        y = np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        self.estimator_ = self._fit(X, y, weights)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        return self.estimator_.predict(X)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class TunedRidge(Wrapper):
    """Ridge regression, tuned by leave-one-out; or, with ``components``, partial least squares."""

    components: int = 0

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        X, targets = (
            to_dense(X),
            y.reshape(len(y), -1).astype(float) if is_regressor(self) else None,
        )
        model: Any = Ridge() if is_regressor(self) else RidgeClassifier()
        if targets is None:
            model._label_binarizer = LabelBinarizer(neg_label=-1).fit(y)
            targets = model._label_binarizer.transform(y).astype(float)
            vars(model)["classes_"] = model._label_binarizer.classes_
        centre, level = (np.average(part, axis=0, weights=weights) for part in (X, targets))
        roots = np.sqrt(weights)[:, None]
        X, targets = roots * (X - centre), roots * (targets - level)
        if self.components:
            # Components beyond the rank would fit rounding errors.
            some = X[:, np.argsort(~X.any(axis=0), kind="stable")[: 10 * self.components]]
            rank = int(np.linalg.matrix_rank(some, tol=1e-6 * np.linalg.norm(some)))
            count = min(self.components, rank or 1)
            coefficients = PLSRegression(count, scale=False, max_iter=20).fit(X, targets).coef_.T
            left_out = X @ coefficients
        else:
            coefficients, left_out, model.alpha = fit_ridge(X, targets)
        model.coef_, model.intercept_ = coefficients.T, level - centre @ coefficients
        model.n_features_in_, model.alpha = X.shape[1], float(model.alpha)
        if is_regressor(self) and y.ndim == 1:
            model.coef_, model.intercept_ = model.coef_[0], model.intercept_[0]
        if is_classifier(self):
            codes = Target(np.searchsorted(model.classes_, y), CLASSIFICATION, model.classes_)
            self.power_ = best_power(softmax_of_margins(left_out / roots + level), codes)
        return model


class TunedRidgeClassifier(ClassifierMixin, TunedRidge):
    """The form for classes. ``power_`` calibrates the softmax of its margins."""

    def decision_function(self, X: Matrix) -> np.ndarray:
        return self.estimator_.decision_function(X)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return sharpen(softmax_of_margins(self.decision_function(X)), self.power_)


class TunedRidgeRegressor(RegressorMixin, TunedRidge):
    """The form for numbers."""


@dataclass(eq=False, repr=False)
class LogLinearRegressor(RegressorMixin, Wrapper):
    """A linear model of the log of the mean, or a plain one if the target can be negative."""

    C: float = 1.0

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        if y.min() < 0 or not y.any():
            return Ridge(1 / self.C).fit(X, y, weights)
        # Near the gamma distribution, and still defined at zero. Its loss grows as y ** 0.1.
        alpha = float(y.mean() ** 0.1 / self.C / len(y))
        model = TweedieRegressor(power=1.9, alpha=alpha, link="log")
        # Its error grows exponentially on an unusual row, so it stops at the largest target.
        capped = EnsembleRegressor([("model", model)], bounds=(0.0, float(y.max())))
        return capped.fit(X, y, weights)

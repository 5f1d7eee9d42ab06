"""Linear learners that tune themselves, and leave a plain scikit-learn model in ``estimator_``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge, RidgeClassifier, TweedieRegressor
from sklearn.preprocessing import LabelBinarizer

from fspl_tpot.data.containers import Matrix, is_ready_for, to_dense
from fspl_tpot.data.metrics import softmax_of_margins
from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.learners.calibration import best_power, sharpen
from fspl_tpot.learners.ensemble import EnsembleRegressor
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.selection.closed_form import fit_ridge

#: The rank of a table is estimated from this many columns for each component that is asked for.
_COLUMNS_PER_COMPONENT = 10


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

    def _outputs(self, X: Matrix) -> np.ndarray | None:
        """The linear function of ``X``. None leaves it to the plain model, which checks ``X``."""
        if not is_ready_for(self.estimator_, X):
            return None
        return X @ self.estimator_.coef_.T + self.estimator_.intercept_

    def _solve(self, model: Any, X: Matrix, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give ``model`` its coefficients, and return its predictions for the training rows.

        Those of ridge regression leave their own row out.
        """
        X = to_dense(X)
        column_means = np.average(X, axis=0, weights=weights)
        target_means = np.average(targets, axis=0, weights=weights)
        # A weighted fit is a plain fit on rows that are multiplied by the roots of their weights.
        roots = np.sqrt(weights)[:, None]
        X = roots * (X - column_means)
        targets = roots * (targets - target_means)

        if self.components:
            coefficients = _partial_least_squares(X, targets, self.components)
            predictions = X @ coefficients
        else:
            coefficients, predictions, alpha = fit_ridge(X, targets)
            model.alpha = float(alpha)
        model.coef_ = coefficients.T
        model.intercept_ = target_means - column_means @ coefficients
        model.n_features_in_ = X.shape[1]
        return predictions / roots + target_means


def _partial_least_squares(X: np.ndarray, targets: np.ndarray, n_components: int) -> np.ndarray:
    """The coefficients for centred data, in one column for each target."""
    # Components beyond the rank would fit rounding errors.
    is_all_zero = ~X.any(axis=0)
    all_zero_last = np.argsort(is_all_zero, kind="stable")
    some_columns = X[:, all_zero_last[: _COLUMNS_PER_COMPONENT * n_components]]
    tolerance = 1e-6 * np.linalg.norm(some_columns)
    rank = int(np.linalg.matrix_rank(some_columns, tol=tolerance))
    n_components = min(n_components, max(rank, 1))
    model = PLSRegression(n_components, scale=False, max_iter=20).fit(X, targets)
    return model.coef_.T


class TunedRidgeClassifier(ClassifierMixin, TunedRidge):
    """The form for classes. ``power_`` calibrates the softmax of its margins."""

    def decision_function(self, X: Matrix) -> np.ndarray:
        margins = self._outputs(X)
        if margins is None:
            return self.estimator_.decision_function(X)
        has_two_classes = len(self.classes_) == 2
        return margins.ravel() if has_two_classes else margins

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return sharpen(softmax_of_margins(self.decision_function(X)), self.power_)

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        binarizer = LabelBinarizer(neg_label=-1).fit(y)
        model = RidgeClassifier()
        model._label_binarizer = binarizer
        # In some releases of scikit-learn, classes_ is a property that cannot be set.
        vars(model)["classes_"] = binarizer.classes_
        signs = binarizer.transform(y).astype(float)
        margins = self._solve(model, X, signs, weights)

        codes = np.searchsorted(model.classes_, y)
        target = Target(codes, CLASSIFICATION, model.classes_)
        self.power_ = best_power(softmax_of_margins(margins), target)
        return model


class TunedRidgeRegressor(RegressorMixin, TunedRidge):
    """The form for numbers."""

    def predict(self, X: Matrix) -> np.ndarray:
        predicted = self._outputs(X)
        return self.estimator_.predict(X) if predicted is None else predicted

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        model = Ridge()
        targets = y.reshape(len(y), -1).astype(float)
        self._solve(model, X, targets, weights)
        if y.ndim == 1:
            model.coef_ = model.coef_[0]
            model.intercept_ = model.intercept_[0]
        return model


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

"""The model of a formula as a learner: a penalised regression on its features' terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from fspl_tpot.data.containers import Matrix, Table, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_types import Category, FeatureType
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.learners.boosting import as_codes
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.selection.closed_form import fit_ridge
from fspl_tpot.selection.evidence import JOINT_ROWS
from fspl_tpot.selection.own_scale import PENALTIES
from fspl_tpot.selection.stepwise import robust_targets
from fspl_tpot.terms.design import choose_terms
from fspl_tpot.terms.models import model_for, scores_of

#: Of more features than this, the learner reads those that go best with the target.
_MAX_FEATURES = 100
#: A row weighs about this much in a logistic regression, and one in a ridge regression.
_LOGISTIC_ROW_WEIGHT = 0.15


@dataclass(eq=False, repr=False)
class FormulaLearner(MigratesPickles, BaseEstimator):
    """Each feature enters as it is, or with a logarithm, a bend, levels or its missing values.

    The penalty is tuned by leave-one-out. That is too little for features which were chosen on the
    same rows, so ``shrinkage`` adds to it. At one, it about halves the effects.
    """

    shrinkage: float = 0.0

    #: Once it is fitted, a matrix with the codes of the categories serves as well as a frame.
    predicts_from_codes = True

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Any:
        """Choose the terms, and fit their coefficients."""
        target = self._target(np.asarray(y), sample_weight)
        codes = as_codes(X)
        self.n_features_in_ = codes.shape[1]
        self.features_ = _features_to_read(codes, target)
        categories = _categories(X, self.features_)
        # A formula rounds its knots in the user's units, which must not change a search's model.
        self.units_ = _deviations(to_dense(codes[:, self.features_]))
        self.units_[list(categories)] = 1.0

        data = Dataset(
            ParsedTable(self._read(codes), categories), target, X, np.arange(len(target))
        )
        places = np.arange(len(self.features_))
        self.design_ = choose_terms(
            data.sample(JOINT_ROWS), places, places.tolist(), has_logarithms=False
        )
        columns = self.design_.columns(data)
        self.penalty_ = self._penalty(columns, data.target)
        self.coefficients_ = model_for(data.target).fit(columns, self.penalty_)
        return self

    def _target(self, y: np.ndarray, weights: Any) -> Target:
        if not is_classifier(self):
            return Target(y.astype(float), REGRESSION, weights=weights)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return Target(codes, CLASSIFICATION, self.classes_, weights=weights)

    def _penalty(self, columns: np.ndarray, target: Target) -> float:
        penalty = self.shrinkage * len(columns)
        if columns.any():
            centred = columns - columns.mean(axis=0)
            penalty += fit_ridge(centred, robust_targets(target), PENALTIES).penalty
        if is_classifier(self):
            penalty *= _LOGISTIC_ROW_WEIGHT
        return max(float(penalty), model_for(target).min_penalty)

    def _read(self, codes: Matrix) -> np.ndarray:
        """The ``features_`` in their ``units_``. A term's position is one among these."""
        return to_dense(codes[:, self.features_]) / self.units_

    def _scores(self, X: Table) -> np.ndarray:
        return scores_of(self.design_.columns_of(self._read(as_codes(X))), self.coefficients_)


class FormulaClassifier(ClassifierMixin, FormulaLearner):
    """The form for classes."""

    def predict_proba(self, X: Table) -> np.ndarray:
        """Class probabilities."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return np.column_stack([expit(-scores), expit(scores)])
        return softmax(scores, axis=1)

    def predict(self, X: Table) -> np.ndarray:
        """The most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class FormulaRegressor(RegressorMixin, FormulaLearner):
    """The form for numbers."""

    def predict(self, X: Table) -> np.ndarray:
        """The numbers."""
        return self._scores(X)[:, 0]


def _categories(X: Table, features: np.ndarray) -> dict[int, FeatureType]:
    """The categories by their places among the ``features``. Each level is named by its code."""
    categories: dict[int, FeatureType] = {}
    if isinstance(X, pd.DataFrame):
        for place, dtype in enumerate(X.dtypes.iloc[features]):
            if isinstance(dtype, pd.CategoricalDtype):
                categories[place] = Category(tuple(map(str, range(len(dtype.categories)))))
    return categories


def _deviations(values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation without its missing values, or one if it has none."""
    deviations = np.ma.masked_invalid(values).std(axis=0).filled(0.0)
    return np.where(deviations > 0, deviations, 1.0)


def _features_to_read(codes: Matrix, target: Target) -> np.ndarray:
    """The positions of all features or, of too many, of those that correlate most."""
    n_features = codes.shape[1]
    if n_features <= _MAX_FEATURES:
        return np.arange(n_features)
    values = np.nan_to_num(to_dense(codes))
    covariances = np.linalg.norm(values.T @ robust_targets(target), axis=1)
    correlations = covariances / _deviations(values)
    return np.sort(np.argsort(-correlations, kind="stable")[:_MAX_FEATURES])

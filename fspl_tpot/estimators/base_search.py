"""What the searches share: they end with one pipeline, and predict by it."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.encoder import accept_any_table
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.data.target import Target, encode_numbers
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION
from fspl_tpot.data.weights import with_weights
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.parameters import to_seconds
from fspl_tpot.runtime.pickles import MigratesPickles
from fspl_tpot.scoring.scorer import Scorer
from fspl_tpot.selection.used_features import used_features


class Search(MigratesPickles, BaseEstimator):
    """``fit`` ends by calling ``_adopt`` with the fitted winner."""

    scoring: Any
    max_time_mins: float | None
    max_eval_time_mins: float | None
    _task: ClassVar[str]

    #: The class that a classifier names when the target turns out to be continuous.
    _regressor: ClassVar[str] = ""

    def _start_clock(self) -> Deadline:
        seconds = to_seconds(self.max_time_mins)
        # No evaluation gets more than a quarter, or one slow draw could be the whole search.
        return Deadline(seconds, min(to_seconds(self.max_eval_time_mins), max(seconds / 4, 5)))

    def _validate_input(self, X: Table, y: Any, **by_row: Any) -> Dataset:
        X = check_names(self, X, reset=True)
        return validate_input(X, y, task=self._task, regressor=self._regressor, **by_row)

    def _adopt(self, pipeline: Pipeline) -> Pipeline:
        self._pipeline = pipeline
        self.support_ = used_features(pipeline)
        self.selected_columns_ = input_names(self, None)[self.support_].tolist()
        return pipeline

    def _ask(self, method: str, X: Table) -> np.ndarray:
        check_is_fitted(self)
        return getattr(self._pipeline, method)(check_names(self, X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_pipeline")

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())


class Classifies(ClassifierMixin, Search):
    """The predictions of a search for classes."""

    _task = CLASSIFICATION

    def _adopt(self, pipeline: Pipeline) -> Pipeline:
        self.classes_ = pipeline.classes_
        return super()._adopt(pipeline)

    def predict_proba(self, X: Table) -> np.ndarray:
        """The probability of each of ``classes_``. From some learners it is not calibrated."""
        return self._ask("predict_proba", X)

    def predict(self, X: Table) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """The score by ``scoring``, as in scikit-learn's own searches."""
        probabilities = self.predict_proba(X)
        known = Target(np.arange(len(self.classes_)), self._task, self.classes_)
        target = with_weights(known.encode_like(y), sample_weight)
        outputs = np.pad(probabilities, [(0, 0), (0, target.n_outputs - known.n_outputs)])
        return Scorer(self.scoring, target).score(outputs, target, X)


class Regresses(RegressorMixin, Search):
    """The predictions of a search for numbers."""

    _task = REGRESSION

    def predict(self, X: Table) -> np.ndarray:
        """The predicted numbers."""
        return self._ask("predict", X)

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """The score by ``scoring``, as in scikit-learn's own searches."""
        outputs = self.predict(X)[:, None]
        target = with_weights(encode_numbers(y, len(outputs)), sample_weight)
        return Scorer(self.scoring, target).score(outputs, target, X)

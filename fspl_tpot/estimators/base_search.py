"""What the searches share: they end with one pipeline, and predict by it."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.encoder import accept_any_table, check_names, input_names
from fspl_tpot.data.target import (
    CLASSIFICATION,
    REGRESSION,
    Labels,
    codes_of,
    encode_labels,
    encode_numbers,
    encode_target,
)
from fspl_tpot.scoring.scorer import Scorer
from fspl_tpot.selection.used_features import columns_read


class Search(BaseEstimator):
    """``fit`` ends by calling ``_adopt`` with the fitted winner."""

    scoring: Any
    _task: ClassVar[str]

    def _encode(self, y: Any, n_rows: int) -> Labels:
        return encode_target(y, n_rows, self._task)

    def _adopt(self, pipeline: Pipeline) -> Pipeline:
        self._pipeline = pipeline
        self.support_ = columns_read(pipeline)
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
    #: The class to name when the target turns out to be continuous.
    _regressor: ClassVar[str]

    def _encode(self, y: Any, n_rows: int) -> Labels:
        return encode_labels(y, n_rows, for_regression=self._regressor)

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

    def score(self, X: Table, y: Any) -> float:
        """The score by ``scoring``, as in scikit-learn's own searches."""
        probabilities = self.predict_proba(X)
        codes, classes = codes_of(y, self.classes_)
        unseen = np.zeros((len(probabilities), len(classes) - len(self.classes_)))
        return Scorer(self.scoring, classes)(np.hstack([probabilities, unseen]), X, codes)


class Regresses(RegressorMixin, Search):
    """The predictions of a search for numbers."""

    _task = REGRESSION

    def predict(self, X: Table) -> np.ndarray:
        """The predicted numbers."""
        return self._ask("predict", X)

    def score(self, X: Table, y: Any) -> float:
        """The score by ``scoring``, as in scikit-learn's own searches."""
        outputs = self.predict(X)[:, None]
        return Scorer(self.scoring, np.empty(0))(outputs, X, encode_numbers(y, len(outputs)))

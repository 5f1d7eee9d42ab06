"""What the searches share: they end with one pipeline, and predict by it."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.selection.scorers import Scorer
from fspl_tpot.selection.tracing import columns_read
from fspl_tpot.tables.encoder import accept_any_table, check_names, input_names
from fspl_tpot.tables.frames import Table
from fspl_tpot.tables.target import codes_of


class SearchClassifier(ClassifierMixin, BaseEstimator):
    """``fit`` ends by calling :meth:`_adopt` with the fitted winner."""

    scoring: Any

    def _adopt(self, pipeline: Pipeline) -> Pipeline:
        self._pipeline = pipeline
        self.classes_ = pipeline.classes_
        self.support_ = columns_read(pipeline)
        self.selected_columns_ = input_names(self, None)[self.support_].tolist()
        return pipeline

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_pipeline")

    def predict_proba(self, X: Table) -> np.ndarray:
        """The probability of each of ``classes_``. From some learners it is not calibrated."""
        check_is_fitted(self)
        return self._pipeline.predict_proba(check_names(self, X, reset=False))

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

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())

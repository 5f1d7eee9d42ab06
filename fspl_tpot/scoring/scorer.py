"""A user's ``scoring``, for models that were fitted on the encoded target."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Labels
from fspl_tpot.scoring.metrics import METRICS, model_metrics

_DOMINANT_SHARE = 0.9
#: The recorded metric that stands in for a scorer whose name starts so.
_CLOSEST = {
    "average_precision": "roc_auc",
    "neg_log_loss": "roc_auc",
    "neg_brier_score": "roc_auc",
    "matthews_corrcoef": "balanced_accuracy",
    "neg_mean_absolute": "d2_absolute_error_score",
    "neg_median_absolute": "d2_absolute_error_score",
    "neg_mean_": "r2",
    "neg_root_mean_": "r2",
    "explained_variance": "r2",
    **{name: name for metrics in METRICS.values() for name in metrics.model},
}


class _Replay(ClassifierMixin, BaseEstimator):
    """Hands predictions that were made earlier to a scikit-learn scorer."""

    def __init__(self, classes: np.ndarray, probabilities: np.ndarray):
        self.classes = self.classes_ = classes
        self.probabilities = probabilities

    def predict_proba(self, X: Table) -> np.ndarray:
        return self.probabilities

    def predict(self, X: Table) -> np.ndarray:
        return self.classes_[self.probabilities.argmax(axis=1)]


class _ReplayNumbers(RegressorMixin, BaseEstimator):
    def __init__(self, predictions: np.ndarray):
        self.predictions = predictions

    def predict(self, X: Table) -> np.ndarray:
        return self.predictions


class Scorer:
    """Scores outputs by a scikit-learn scorer or by its name. Without classes, it is regression.

    Names work for any labels: with two classes, the later in sorted order is the positive one;
    with more, "f1", "precision", "recall" and "roc_auc" are macro averages.
    """

    def __init__(self, scoring: str | Callable[..., float] | None, classes: np.ndarray) -> None:
        self.task = CLASSIFICATION if len(classes) else REGRESSION
        self._recorded = METRICS[self.task].model
        self.scoring = self._recorded[0] if scoring is None else scoring
        self.classes = classes
        self._scorer = get_scorer(self.scoring)
        name = self.scoring if isinstance(self.scoring, str) else ""
        closest = (metric for start, metric in _CLOSEST.items() if name.startswith(start))
        #: The recorded metric that is closest, for asking the meta-model.
        self.metric = next(closest, self._recorded[0])
        if self.task == REGRESSION and self.metric not in self._recorded:
            raise ValueError(f"The scoring {name!r} is for classes, and the task is regression.")
        if self.metric not in self._recorded:  # An error between ordered classes.
            self.metric = self._recorded[0]

    def __call__(self, outputs: np.ndarray, X: Table, y: np.ndarray) -> float:
        """The score of a column of probabilities for every class, or of one of predictions."""
        if self.task == REGRESSION:
            return float(self._scorer(_ReplayNumbers(outputs[:, 0]), X, y))
        if not isinstance(self.scoring, str):
            return float(self._scorer(_Replay(self.classes, outputs), X, self.classes[y]))
        of_one_class = len(self.classes) == 2 and self.scoring in ("f1", "precision", "recall")
        if self.scoring in self._recorded and not of_one_class:
            return model_metrics(y, outputs)[self.scoring]
        return float(self._scorer(_Replay(np.arange(len(self.classes)), outputs), X, y))


def warn_of_dominant_class(labels: Labels, scoring: Any) -> None:
    """Say so where always answering one class would already be very accurate."""
    if labels.task == REGRESSION or scoring not in (None, "accuracy"):
        return
    shares = np.bincount(labels.values) / len(labels.values)
    if shares.max() >= _DOMINANT_SHARE:
        warnings.warn(
            f"The class {labels.classes.tolist()[shares.argmax()]!r} dominates, with "
            f"{shares.max():.0%} of the rows, so accuracy can hardly tell pipelines apart. "
            'Consider the scoring "balanced_accuracy" or "roc_auc".',
            stacklevel=3,
        )

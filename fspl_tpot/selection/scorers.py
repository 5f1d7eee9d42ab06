"""A user's ``scoring``, for models that were fitted on class codes."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from fspl_tpot.selection.metrics import MODEL_METRICS, model_metrics
from fspl_tpot.tables.frames import Table
from fspl_tpot.tables.target import Labels

_DOMINANT_SHARE = 0.9


class _Replay(ClassifierMixin, BaseEstimator):
    """Hands predictions that were made earlier to a scikit-learn scorer."""

    def __init__(self, classes: np.ndarray, probabilities: np.ndarray):
        self.classes = self.classes_ = classes
        self.probabilities = probabilities

    def predict_proba(self, X: Table) -> np.ndarray:
        return self.probabilities

    def predict(self, X: Table) -> np.ndarray:
        return self.classes_[self.probabilities.argmax(axis=1)]


class Scorer:
    """Scores class probabilities by a scikit-learn scorer or by its name.

    Names work for any labels: with two classes, the later in sorted order is the positive one;
    with more, "f1", "precision", "recall" and "roc_auc" are macro averages.
    """

    def __init__(self, scoring: str | Callable[..., float] | None, classes: np.ndarray) -> None:
        self.scoring = "accuracy" if scoring is None else scoring
        self.classes = classes
        self._scorer = get_scorer(self.scoring)

    @property
    def metric(self) -> str:
        """The recorded metric that is closest, for asking the meta-model."""
        name = self.scoring if isinstance(self.scoring, str) else "accuracy"
        if name in ("average_precision", "neg_log_loss", "neg_brier_score"):
            return "roc_auc"
        if name == "matthews_corrcoef":
            return "balanced_accuracy"
        return next((metric for metric in MODEL_METRICS if name.startswith(metric)), "accuracy")

    def __call__(self, probabilities: np.ndarray, X: Table, codes: np.ndarray) -> float:
        """The score of a column of probabilities for every class."""
        if not isinstance(self.scoring, str):
            return float(self._scorer(_Replay(self.classes, probabilities), X, self.classes[codes]))
        of_one_class = len(self.classes) == 2 and self.scoring in ("f1", "precision", "recall")
        if self.scoring in MODEL_METRICS and not of_one_class:
            return model_metrics(codes, probabilities)[self.scoring]
        return float(self._scorer(_Replay(np.arange(len(self.classes)), probabilities), X, codes))


def every_class(probabilities: np.ndarray, seen: np.ndarray, n_classes: int) -> np.ndarray:
    """Add columns of zeros for the codes that a model did not see in training."""
    result = np.zeros((len(probabilities), n_classes))
    result[:, seen] = probabilities
    return result


def warn_of_dominant_class(labels: Labels, scoring: Any) -> None:
    """Say so where always answering one class would already be very accurate."""
    shares = np.bincount(labels.codes) / len(labels.codes)
    if scoring in (None, "accuracy") and shares.max() >= _DOMINANT_SHARE:
        warnings.warn(
            f"The class {labels.classes.tolist()[shares.argmax()]!r} dominates, with "
            f"{shares.max():.0%} of the rows, so accuracy can hardly tell pipelines apart. "
            'Consider the scoring "balanced_accuracy" or "roc_auc".',
            stacklevel=3,
        )

"""The recorded metrics, all from one matrix of outputs: probabilities, or a column of predictions.

A build computes them a few hundred thousand times, and scikit-learn's functions spend longer on
checking their input than a small model takes to fit. The tests hold the two equal.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, is_continuous


class Metrics(NamedTuple):
    """The names of one task's metrics."""

    #: Of the embedded model; the first is the default. F1, precision and recall are macro averages.
    model: tuple[str, ...]
    #: Of the linear model and the forest that stand for a user's next step, on the kept columns.
    judges: tuple[str, str]
    #: The mean of the two judges.
    next_model: str

    @property
    def learnt(self) -> tuple[str, ...]:
        """Those that a meta-model answers for."""
        return (*self.model, self.next_model)


METRICS = {
    CLASSIFICATION: Metrics(
        ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc"),
        ("logistic_auc", "forest_auc"),
        "next_model_auc",
    ),
    REGRESSION: Metrics(
        ("r2", "d2_absolute_error_score"), ("ridge_r2", "forest_r2"), "next_model_r2"
    ),
}
NEXT_MODEL = tuple(metrics.next_model for metrics in METRICS.values())
#: One wild extrapolation would otherwise outweigh every other fold and table.
_LOWEST_SKILL = -1.0


def roc_auc(codes: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean one-versus-rest ROC AUC of the classes present; a half if only one is."""
    present = np.unique(codes)
    if len(present) < 2:
        return 0.5
    if probabilities.shape[1] == 2:
        present = present[1:]
    members = codes[:, None] == present
    ranks = rankdata(probabilities[:, present], axis=0)
    inside = members.sum(axis=0)
    wins = (ranks * members).sum(axis=0) - inside * (inside + 1) / 2
    return float(np.mean(wins / (inside * (len(codes) - inside))))


def auc_or_r2(y: np.ndarray, outputs: np.ndarray) -> float:
    """ROC AUC, or R² no lower than -1."""
    return _skill(y - outputs[:, 0], y - y.mean(), 2) if is_continuous(y) else roc_auc(y, outputs)


def model_metrics(y: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
    """Each of the task's metrics of an embedded model."""
    if is_continuous(y):
        absolute = _skill(y - outputs[:, 0], y - np.median(y), 1)
        return {"r2": auc_or_r2(y, outputs), "d2_absolute_error_score": absolute}
    n_classes, predicted = outputs.shape[1], outputs.argmax(axis=1)
    hits = np.bincount(y[y == predicted], minlength=n_classes)
    true, claimed = (np.bincount(part, minlength=n_classes) for part in (y, predicted))
    seen = true + claimed > 0
    recall = hits / np.maximum(true, 1)
    return {
        "accuracy": float(hits.sum() / len(y)),
        "balanced_accuracy": float(recall[true > 0].mean()),
        "f1": float((2 * hits[seen] / (true + claimed)[seen]).mean()),
        "precision": float((hits / np.maximum(claimed, 1))[seen].mean()),
        "recall": float(recall[seen].mean()),
        "roc_auc": roc_auc(y, outputs),
    }


def _skill(errors: np.ndarray, trivial_errors: np.ndarray, power: int) -> float:
    ours, trivial = (np.sum(np.abs(part) ** power) for part in (errors, trivial_errors))
    return max(float(1 - ours / trivial), _LOWEST_SKILL) if trivial > 0 else 0.0

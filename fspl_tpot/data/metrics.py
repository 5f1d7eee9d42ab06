"""A model's outputs, which are probabilities by class or a column of numbers, and their metrics.

A build computes the metrics a few hundred thousand times, and scikit-learn's functions spend longer
on checking their input than a small model takes to fit. The tests hold the two equal.
"""

from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.metrics import d2_absolute_error_score, roc_auc_score

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

#: One wild extrapolation would otherwise outweigh every other fold and table.
_LOWEST_SKILL = -1.0


def roc_auc(target: Target, probabilities: np.ndarray) -> float:
    """The mean one-versus-rest ROC AUC of the classes present; a half if only one is."""
    present = np.unique(target.values[unit_weights(target) > 0])
    if len(present) < 2:
        return 0.5
    if probabilities.shape[1] == 2:
        present = present[1:]
    members, scores = target.values[:, None] == present, probabilities[:, present]
    if target.weights is not None:
        pairs = zip(members.T, scores.T, strict=True)
        return float(np.mean([roc_auc_score(*p, sample_weight=target.weights) for p in pairs]))
    inside = members.sum(axis=0)
    wins = (rankdata(scores, axis=0) * members).sum(axis=0) - inside * (inside + 1) / 2
    return float(np.mean(wins / (inside * (len(target) - inside))))


def auc_or_r2(target: Target, outputs: np.ndarray) -> float:
    """ROC AUC, or R² no lower than -1."""
    if not target.is_regression:
        return roc_auc(target, outputs)
    y, weights = target.values, unit_weights(target)
    dummy_error = weights @ np.square(y - np.average(y, weights=weights))
    error = weights @ np.square(y - outputs[:, 0])
    return max(float(1 - error / dummy_error), _LOWEST_SKILL) if dummy_error > 0 else 0.0


def model_metrics(target: Target, outputs: np.ndarray) -> dict[str, float]:
    """Each of the task's metrics of an embedded model."""
    y, weights = target.values, unit_weights(target)
    if target.is_regression:
        d2 = d2_absolute_error_score(y, outputs[:, 0], sample_weight=weights) if np.ptp(y) else 0.0
        return {"r2": auc_or_r2(target, outputs), "d2_absolute_error_score": max(d2, _LOWEST_SKILL)}
    n_classes, predicted = outputs.shape[1], outputs.argmax(axis=1)
    hits = np.bincount(y, weights * (y == predicted), minlength=n_classes)
    true, claimed = (np.bincount(part, weights, minlength=n_classes) for part in (y, predicted))
    seen = true + claimed > 0
    recall = hits / np.maximum(true, 1e-300)
    return {
        "accuracy": float(hits.sum() / weights.sum()),
        "balanced_accuracy": float(recall[true > 0].mean()),
        "f1": float((2 * hits[seen] / (true + claimed)[seen]).mean()),
        "precision": float((hits / np.maximum(claimed, 1e-300))[seen].mean()),
        "recall": float(recall[seen].mean()),
        "roc_auc": roc_auc(target, outputs),
    }


def probabilities(classifier: Any, X: Table) -> np.ndarray:
    """A fitted classifier's probabilities or, if it has none, a softmax of its margins."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    margins = classifier.decision_function(X)
    return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)


def predict_outputs(model: Any, X: Table, target: Target, *, on_labels: bool = False) -> np.ndarray:
    """The outputs of a model that was fitted on the target's values or, if so told, its labels.

    A class that the model did not see in training gets a column of zeros.
    """
    if target.is_regression:
        return np.reshape(model.predict(X), (X.shape[0], -1))
    seen = np.searchsorted(target.classes, model.classes_) if on_labels else model.classes_
    outputs = np.zeros((X.shape[0], target.n_outputs))
    outputs[:, seen] = probabilities(model, X)
    return outputs


def dummy_outputs(training: Target, n_rows: int) -> np.ndarray:
    """The training rows' mean, or their shares of the classes, for every row."""
    if training.is_regression:
        return np.full((n_rows, 1), np.average(training.values, weights=training.weights))
    counts = np.bincount(training.values, training.weights, minlength=training.n_outputs)
    return np.tile(counts / counts.sum(), (n_rows, 1))

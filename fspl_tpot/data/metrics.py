"""A model's outputs, which are probabilities by class or a column of numbers, and their metrics.

A build computes the metrics a few hundred thousand times, and scikit-learn's functions spend longer
on checking their input than a small model takes to fit. The tests hold the two equal.
"""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics import d2_absolute_error_score

from fspl_tpot.data.containers import Table
from fspl_tpot.data.multi_column_targets import concordance
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights

#: One wild extrapolation would otherwise outweigh every other fold and table.
_LOWEST_SKILL = -1.0


def default_scores(target: Target, outputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """R² no lower than -1, the mean one-versus-rest ROC AUC, or the concordance; on sets of rows.

    ``masks`` has one row per set. Rows of one label get a dummy's score.
    """
    weights, y = masks * unit_weights(target), target.values
    if target.has_several:
        return np.mean(
            [default_scores(*pair, masks) for pair in target.split_outputs(outputs)], axis=0
        )
    if target.task == SURVIVAL:
        return concordance(target, outputs[:, 0], weights)
    if target.is_regression:
        centred = y - y.mean()
        means = weights @ centred / weights.sum(axis=1)
        dummy = (weights * np.square(centred - means[:, None])).sum(axis=1)
        varies = dummy > 1e-20 * (centred @ centred)
        skill = 1 - weights @ np.square(y - outputs[:, 0]) / np.where(varies, dummy, 1)
        return np.where(varies, np.maximum(skill, _LOWEST_SKILL), 0.0)
    areas, counts = np.zeros((2, len(masks)))
    for code in np.unique(y) if outputs.shape[1] > 2 else [1]:
        order = np.argsort(outputs[:, code])
        ranked, ordered = outputs[order, code], weights[:, order]
        starts = np.flatnonzero(np.r_[True, ranked[1:] > ranked[:-1]])
        inside = np.add.reduceat(ordered * (y[order] == code), starts, axis=1)
        outside = np.add.reduceat(ordered * (y[order] != code), starts, axis=1)
        pairs = inside.sum(axis=1) * outside.sum(axis=1)
        wins = (inside * (outside.cumsum(axis=1) - outside / 2)).sum(axis=1)
        areas, counts = areas + wins / np.maximum(pairs, 1e-300), counts + (pairs > 0)
    return np.where(counts > 0, areas / np.maximum(counts, 1), 0.5)


def auc_or_r2(target: Target, outputs: np.ndarray) -> float:
    """The same on all rows."""
    return float(default_scores(target, outputs, np.ones((1, len(target))))[0])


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
        "roc_auc": auc_or_r2(target, outputs),
    }


def probabilities(classifier: Any, X: Table) -> np.ndarray:
    """A fitted classifier's probabilities or, if it has none, a softmax of its margins."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    return softmax_of_margins(classifier.decision_function(X))


def softmax_of_margins(margins: np.ndarray) -> np.ndarray:
    """Two classes share one margin, with opposite signs."""
    is_shared = margins.size == len(margins)
    return softmax(np.column_stack([-margins, margins]) if is_shared else margins, axis=1)


def predict_outputs(model: Any, X: Table, target: Target, *, on_labels: bool = False) -> np.ndarray:
    """The outputs of a model that was fitted on the target's values or, if so told, its labels.

    A class that the model did not see in training gets a column of zeros.
    """
    if target.has_several and all(task == CLASSIFICATION for _, task, _ in target.descriptions):
        found = model.predict_proba(X)  # A list, or for labels of two classes one column each.
        found = found if isinstance(found, list) else [np.column_stack([1 - p, p]) for p in found.T]
        return np.hstack(
            [
                np.pad(p, [(0, 0), (0, part.n_outputs - p.shape[1])])
                for p, part in zip(found, target.parts, strict=True)
            ]
        )
    if target.task != CLASSIFICATION:  # A model of scikit-survival says so if it predicts times.
        sign = 1 if getattr(model, "_predict_risk_score", True) else -1
        return sign * np.reshape(model.predict(X), (X.shape[0], -1))
    found = probabilities(model, X)
    if found.shape[1] == target.n_outputs:
        return found.astype(float, copy=False)
    seen = np.searchsorted(target.classes, model.classes_) if on_labels else model.classes_
    outputs = np.zeros((X.shape[0], target.n_outputs))
    outputs[:, seen] = found
    return outputs


def dummy_outputs(training: Target, n_rows: int) -> np.ndarray:
    """The training rows' mean, or their shares of the classes, for every row."""
    if training.has_several:
        return np.hstack([dummy_outputs(part, n_rows) for part in training.parts])
    if training.task == SURVIVAL:
        return np.zeros((n_rows, 1))
    if training.is_regression:
        return np.full((n_rows, 1), np.average(training.values, weights=training.weights))
    counts = np.bincount(training.values, training.weights, minlength=training.n_outputs)
    return np.tile(counts / counts.sum(), (n_rows, 1))

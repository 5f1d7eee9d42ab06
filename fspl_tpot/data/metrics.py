"""A model's outputs, which are probabilities by class or a column of numbers, and their metrics.

A build computes the metrics a few hundred thousand times, and scikit-learn's functions spend longer
on checking their input than a small model takes to fit. The tests hold the two equal.
"""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.metrics import d2_absolute_error_score

from fspl_tpot.data.containers import Table, is_ready_for
from fspl_tpot.data.multi_column_targets import concordance
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights

#: One wild extrapolation would otherwise outweigh every other fold and table.
_LOWEST_SKILL = -1.0
_FORESTS = (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
#: Up to this many rows, a forest's trees are asked directly.
_FEW_ROWS = 1000


def default_scores(target: Target, outputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """R² no lower than -1, the mean one-versus-rest ROC AUC, or the concordance; on sets of rows.

    ``masks`` has one row per set. Rows of one label get a dummy's score.
    """
    if target.has_several:
        parts = target.split_outputs(outputs)
        return np.mean([default_scores(part, own, masks) for part, own in parts], axis=0)
    weights = masks * unit_weights(target)
    if target.task == SURVIVAL:
        return concordance(target, outputs[:, 0], weights)
    if target.is_regression:
        return _r2(target.values, outputs[:, 0], weights)
    return _mean_roc_auc(target.values, outputs, weights)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """R² under each row of ``weights``."""
    centred = y - y.mean()
    means = weights @ centred / weights.sum(axis=1)
    dummy_errors = (weights * np.square(centred - means[:, None])).sum(axis=1)
    varies = dummy_errors > 1e-20 * (centred @ centred)
    skill = 1 - weights @ np.square(y - predicted) / np.where(varies, dummy_errors, 1)
    return np.where(varies, np.maximum(skill, _LOWEST_SKILL), 0.0)


def _mean_roc_auc(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean over the classes that are present, under each row of ``weights``."""
    codes = np.unique(y) if outputs.shape[1] > 2 else [1]
    total = np.zeros(len(weights))
    n_present = np.zeros(len(weights))
    for code in codes:
        order = np.argsort(outputs[:, code])
        ranked = outputs[order, code]
        is_inside = y[order] == code
        # Rows with equal outputs form one run, and a pair within a run counts as half right.
        run_starts = np.flatnonzero(np.r_[True, ranked[1:] > ranked[:-1]])
        inside = np.add.reduceat(np.where(is_inside, weights[:, order], 0), run_starts, axis=1)
        outside = np.add.reduceat(np.where(is_inside, 0, weights[:, order]), run_starts, axis=1)
        pairs = inside.sum(axis=1) * outside.sum(axis=1)
        right_pairs = (inside * (outside.cumsum(axis=1) - outside / 2)).sum(axis=1)
        total += right_pairs / np.maximum(pairs, 1e-300)
        n_present[pairs > 0] += 1
    return np.where(n_present > 0, total / np.maximum(n_present, 1), 0.5)


def auc_or_r2(target: Target, outputs: np.ndarray) -> float:
    """The same on all rows."""
    return float(default_scores(target, outputs, np.ones((1, len(target))))[0])


def model_metrics(target: Target, outputs: np.ndarray) -> dict[str, float]:
    """Each of the task's metrics of an embedded model."""
    y = target.values
    weights = unit_weights(target)
    if target.is_regression:
        d2 = d2_absolute_error_score(y, outputs[:, 0], sample_weight=weights) if np.ptp(y) else 0.0
        return {"r2": auc_or_r2(target, outputs), "d2_absolute_error_score": max(d2, _LOWEST_SKILL)}
    return label_metrics(target, outputs.argmax(axis=1)) | {"roc_auc": auc_or_r2(target, outputs)}


def label_metrics(
    target: Target, predicted: np.ndarray, positive: int | None = None
) -> dict[str, float]:
    """Those of the metrics that judge only the codes of the predicted classes.

    F1, precision and recall are those of the ``positive`` class, or else the means of the classes.
    """
    y = target.values
    weights = unit_weights(target)
    n_classes = target.n_outputs
    hits = np.bincount(y, weights * (y == predicted), minlength=n_classes)
    true = np.bincount(y, weights, minlength=n_classes)
    claimed = np.bincount(predicted, weights, minlength=n_classes)
    averaged = true + claimed > 0 if positive is None else [positive]
    recall = hits / np.maximum(true, 1e-300)
    return {
        "accuracy": float(hits.sum() / weights.sum()),
        "balanced_accuracy": float(recall[true > 0].mean()),
        "f1": float((2 * hits / np.maximum(true + claimed, 1e-300))[averaged].mean()),
        "precision": float((hits / np.maximum(claimed, 1e-300))[averaged].mean()),
        "recall": float(recall[averaged].mean()),
    }


def probabilities(classifier: Any, X: Table) -> np.ndarray:
    """A fitted classifier's probabilities or, if it has none, a softmax of its margins."""
    if _is_forest_on_few_rows(classifier, X):
        return _mean_of_trees(classifier, X)
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    return softmax_of_margins(classifier.decision_function(X))


def _is_forest_on_few_rows(model: Any, X: Table) -> bool:
    is_forest = type(model) in _FORESTS and model.n_outputs_ == 1
    return is_forest and is_ready_for(model, X) and len(X) <= _FEW_ROWS


def _mean_of_trees(forest: Any, X: np.ndarray) -> np.ndarray:
    """What a forest predicts. Its own method checks every tree first, which takes far longer."""
    rows = np.ascontiguousarray(X, dtype=np.float32)
    outputs = [tree.tree_.predict(rows) for tree in forest.estimators_]
    return np.mean(outputs, axis=0).reshape(len(rows), -1)


def softmax_of_margins(margins: np.ndarray) -> np.ndarray:
    """Two classes share one margin, with opposite signs."""
    is_shared = margins.size == len(margins)
    return softmax(np.column_stack([-margins, margins]) if is_shared else margins, axis=1)


def predict_outputs(model: Any, X: Table, target: Target, *, on_labels: bool = False) -> np.ndarray:
    """The outputs of a model that was fitted on the target's values or, if so told, its labels.

    A class that the model did not see in training gets a column of zeros.
    """
    if target.has_several and all(part.task == CLASSIFICATION for part in target.parts):
        return _probabilities_of_several(model, X, target)
    if target.task != CLASSIFICATION:
        return _numbers(model, X)
    found = probabilities(model, X)
    if found.shape[1] == target.n_outputs:
        return found.astype(float, copy=False)
    seen = np.searchsorted(target.classes, model.classes_) if on_labels else model.classes_
    outputs = np.zeros((X.shape[0], target.n_outputs))
    outputs[:, seen] = found
    return outputs


def _probabilities_of_several(model: Any, X: Table, target: Target) -> np.ndarray:
    by_target = model.predict_proba(X)
    if not isinstance(by_target, list):  # For two classes each, it may give one column each.
        by_target = [np.column_stack([1 - column, column]) for column in by_target.T]
    padded = []
    for found, part in zip(by_target, target.parts, strict=True):
        n_unseen = part.n_outputs - found.shape[1]
        padded.append(np.pad(found, [(0, 0), (0, n_unseen)]))
    return np.hstack(padded)


def _numbers(model: Any, X: Table) -> np.ndarray:
    if _is_forest_on_few_rows(model, X):
        return _mean_of_trees(model, X)
    predicted = np.reshape(model.predict(X), (X.shape[0], -1))
    # A model of scikit-survival says so if it predicts times, which fall as the risk rises.
    return predicted if getattr(model, "_predict_risk_score", True) else -predicted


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

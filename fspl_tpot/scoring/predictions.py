"""A model's predictions as one matrix of *outputs*: probabilities by class, or numbers."""

from typing import Any

import numpy as np
from scipy.special import softmax

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import Target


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

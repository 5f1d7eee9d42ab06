"""A model's predictions as one matrix: a column of probabilities a class, or one of numbers."""

from typing import Any

import numpy as np
from scipy.special import softmax

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import is_continuous


def width_of(y: np.ndarray) -> int:
    """The columns of the outputs for an encoded target. Only regression has one."""
    return 1 if is_continuous(y) else max(int(y.max()) + 1, 2)


def probabilities(classifier: Any, X: Matrix) -> np.ndarray:
    """A fitted classifier's probabilities or, if it has none, a softmax of its margins."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    margins = classifier.decision_function(X)
    return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)


def every_class(found: np.ndarray, seen: np.ndarray, n_classes: int) -> np.ndarray:
    """Add columns of zeros for the codes that a model did not see in training."""
    result = np.zeros((len(found), n_classes))
    result[:, seen] = found
    return result


def outputs_of(model: Any, X: Matrix, width: int) -> np.ndarray:
    """The outputs of a model that was fitted on an encoded target."""
    if width == 1:
        return np.reshape(model.predict(X), (-1, 1))
    return every_class(probabilities(model, X), model.classes_, width)


def dummy_outputs(y: np.ndarray, n_rows: int, width: int) -> np.ndarray:
    """The mean of ``y``, or its shares of the classes, for every row."""
    row = [y.mean()] if width == 1 else np.bincount(y, minlength=width) / len(y)
    return np.tile(row, (n_rows, 1))

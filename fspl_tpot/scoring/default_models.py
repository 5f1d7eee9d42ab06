"""The two models that stand for whatever a user trains on the kept columns."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import REGRESSION, task_of
from fspl_tpot.scoring.small_forest import SmallForest, fit_trees

_FOREST_TREES = 20
_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_MAX_DENSE_SIDE = 2000


def linear_model(task: str) -> Any:
    """A logistic regression with the default penalty, or a ridge that chooses its own."""
    if task == REGRESSION:
        return RidgeCV(_PENALTIES)
    return LogisticRegression(tol=1e-3, max_iter=100)


def fit_linear(X: Matrix, y: np.ndarray, seed: int) -> Any:
    """The linear judge, on standardised features."""
    if task_of(y) == REGRESSION and sparse.issparse(X) and min(X.shape) > _MAX_DENSE_SIDE:
        return Ridge(_PENALTIES[3]).fit(X, y)  # Choosing would take a dense square of that side.
    return linear_model(task_of(y)).fit(X, y)


def fit_forest(X: Matrix, y: np.ndarray, seed: int) -> SmallForest:
    """A random forest of 20 trees."""
    return fit_trees(X, y, seed, _FOREST_TREES)


#: In the order of ``Metrics.judges``.
DEFAULT_MODELS = (fit_linear, fit_forest)

"""The two default downstream models, which stand for whatever is trained on the kept features."""

from typing import Any

from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target
from fspl_tpot.data.tasks import REGRESSION
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.scoring.small_forest import SmallForest, fit_trees

_FOREST_TREES = 20
_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_MAX_DENSE_SIDE = 2000


def linear_model(task: str) -> Any:
    """A logistic regression with the default penalty, or a ridge that chooses its own."""
    if task == REGRESSION:
        return RidgeCV(_PENALTIES)
    return LogisticRegression(tol=1e-3, max_iter=100)


def fit_linear(X: Matrix, target: Target, seed: int) -> Any:
    """The linear model, on standardised columns."""
    model = linear_model(target.task)
    if target.is_regression and sparse.issparse(X) and min(X.shape) > _MAX_DENSE_SIDE:
        model = Ridge(_PENALTIES[3])  # Choosing would take a dense square of that side.
    return model.fit(X, target.values, None if target.weights is None else unit_weights(target))


def fit_forest(X: Matrix, target: Target, seed: int) -> SmallForest:
    """A random forest of 20 trees."""
    return fit_trees(X, target, seed, _FOREST_TREES)


#: In the order of ``Task.default_model_metrics``.
DEFAULT_MODELS = (fit_linear, fit_forest)

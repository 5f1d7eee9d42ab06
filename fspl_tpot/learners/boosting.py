"""LightGBM that chooses its own number of rounds, and splits on categories as such."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor

from fspl_tpot.data.containers import Matrix, Table, take_rows
from fspl_tpot.learners.linear import Wrapper
from fspl_tpot.runtime.errors import import_lightgbm

_MAX_ROUNDS, _MIN_ROUNDS, _PATIENCE = 500, 20, 15
#: All classes together get two trees a row at most, within these bounds. On few rows that are easy
#: to separate, the held-out loss falls for ever, and a refit would cost far more than the folds.
_TREES = (200, 2000)
#: One row in so many is held out to find the number of rounds.
_HOLD_OUT_EVERY = 5
_MIN_ROWS_TO_STOP_EARLY = 100


@dataclass(eq=False, repr=False)
class EarlyStopped(Wrapper):
    """Stops early on a fifth of the rows, and then fits ``estimator_`` on all of them."""

    learning_rate: float = 0.1
    leaves: int = 16
    features: float = 0.5
    extra_trees: bool = False
    #: Whether to model the logarithm of the mean, if the target is never negative.
    log: bool = False
    random_state: Any = None

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        lightgbm = import_lightgbm()
        kind = lightgbm.LGBMClassifier if is_classifier(self) else lightgbm.LGBMRegressor
        n_classes = len(np.unique(y)) if is_classifier(self) else 1
        rounds = np.clip(2 * len(y), *_TREES) // (n_classes if n_classes > 2 else 1)
        most = int(np.clip(rounds, _MIN_ROUNDS, _MAX_ROUNDS))
        model = kind(
            n_estimators=min(most, round(6 / self.learning_rate)),
            learning_rate=self.learning_rate,
            num_leaves=self.leaves,
            # Of very many columns, a tree needs to see only a few times the square root.
            colsample_bytree=round(self.features * min(1, 10 / X.shape[1] ** 0.5), 4),
            min_child_samples=int(np.clip(len(y) // (10 * max(n_classes, 4)), 2, 20)),
            extra_trees=self.extra_trees,
            reg_lambda=1.0,
            max_bin=63 if X.shape[1] > 30 else 255,
            force_col_wise=True,
            random_state=self.random_state,
            n_jobs=1,
            verbose=-1,
        )
        if self.log and is_regressor(self) and y.min() >= 0 and y.any():
            model.set_params(objective="tweedie", tweedie_variance_power=1.7, metric="l2")
        if categories := [
            i for i, dtype in enumerate(getattr(X, "dtypes", ())) if dtype == "category"
        ]:
            smallest = model.min_child_samples
            model.set_params(
                cat_feature=categories,
                min_data_per_group=int(np.clip(len(y) // 15, smallest, 100)),
                cat_smooth=min(smallest, 10),
            )
        X = _codes(X)
        if len(y) >= _MIN_ROWS_TO_STOP_EARLY and len(test := self._held_out(y)):
            train = np.delete(np.arange(len(y)), test)
            parameters = _native_parameters(model, n_classes)
            codes = np.unique(y, return_inverse=True)[1] if is_classifier(self) else y
            fitting = lightgbm.Dataset(take_rows(X, train), codes[train], weight=weights[train])
            stopping = fitting.create_valid(take_rows(X, test), codes[test], weight=weights[test])
            stop = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=1e-4 * np.var(codes))
            best = lightgbm.train(parameters, fitting, most, [stopping], callbacks=[stop])
            model.set_params(n_estimators=max(round(1.1 * best.best_iteration), _MIN_ROUNDS))
        return model.fit(X, y, sample_weight=weights)

    def predict(self, X: Matrix) -> np.ndarray:
        """The labels or numbers."""
        return self.estimator_.predict(_codes(X))

    def _held_out(self, y: np.ndarray) -> np.ndarray:
        """Every fifth row in the order of the target, but never a class's first."""
        shuffled = np.random.default_rng(self.random_state).permutation(len(y))
        order = shuffled[np.argsort(y[shuffled], kind="stable")]
        places = np.arange(_HOLD_OUT_EVERY // 2, len(y), _HOLD_OUT_EVERY)
        if is_classifier(self):
            places = places[y[order[places]] == y[order[places - 1]]]
        return order[places]


class LightGBMClassifier(ClassifierMixin, EarlyStopped):
    """The form for classes."""

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities."""
        return self.estimator_.predict_proba(_codes(X))


class LightGBMRegressor(RegressorMixin, EarlyStopped):
    """The form for numbers."""


def _native_parameters(model: Any, n_classes: int) -> dict[str, Any]:
    """For ``lightgbm.train``, whose way to take validation rows is the same in every release."""
    wrapper_only = ("n_estimators", "class_weight", "importance_type", "objective")
    parameters = {k: v for k, v in model.get_params().items() if k not in wrapper_only}
    if n_classes > 2:
        return parameters | {"objective": "multiclass", "num_class": n_classes}
    return parameters | {
        "objective": "binary" if n_classes == 2 else model.objective or "regression"
    }


def _codes(X: Table) -> Matrix:
    """A frame's categories as their codes, so that the fitted model takes a plain matrix."""
    if not isinstance(X, pd.DataFrame):
        return sparse.csr_matrix(X) if sparse.issparse(X) else X
    return X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)

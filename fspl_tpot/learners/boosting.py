"""LightGBM that chooses its own number of rounds, and splits on categories as such."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor

from fspl_tpot.data.containers import Matrix, Table, take_rows
from fspl_tpot.learners.centring import centred, is_far_from_zero
from fspl_tpot.learners.linear import Wrapper
from fspl_tpot.runtime.errors import import_lightgbm

_MIN_ROUNDS = 20
_MAX_ROUNDS = 500
#: Boosting stops after this many rounds without a gain on the held-out rows.
_PATIENCE_ROUNDS = 15
#: All classes together get this many trees a row, within the next two bounds. On few rows that are
#: easy to separate, the held-out loss falls for ever, and a refit would cost too much.
_TREES_PER_ROW = 2
_MIN_TREES = 200
_MAX_TREES = 2000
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

    #: Once it is fitted, a matrix with the codes of the categories serves as well as a frame.
    predicts_from_codes: ClassVar[bool] = True

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        n_classes = len(np.unique(y)) if is_classifier(self) else 1
        max_rounds = _max_rounds(len(y), n_classes)
        model = self._model(X, y, n_classes)
        model.set_params(n_estimators=min(max_rounds, round(6 / self.learning_rate)))
        X = _codes(X)
        test = self._held_out(y)
        if len(y) >= _MIN_ROWS_TO_STOP_EARLY and len(test):
            labels = np.unique(y, return_inverse=True)[1] if is_classifier(self) else y
            parameters = _native_parameters(model, n_classes)
            best = _best_rounds(parameters, X, labels, weights, test, max_rounds)
            # With the held-out rows back, a tenth more rounds are of use.
            model.set_params(n_estimators=max(round(1.1 * best), _MIN_ROUNDS))
        return model.fit(X, y, sample_weight=weights)

    def _model(self, X: Table, y: np.ndarray, n_classes: int) -> Any:
        """LightGBM with the settings for this table, except the number of rounds."""
        lightgbm = import_lightgbm()
        kind = lightgbm.LGBMClassifier if is_classifier(self) else lightgbm.LGBMRegressor
        leaf_rows = int(np.clip(len(y) // (10 * max(n_classes, 4)), 2, 20))
        model = kind(
            learning_rate=self.learning_rate,
            num_leaves=self.leaves,
            # Of very many columns, a tree needs to see only a few times the square root.
            colsample_bytree=round(self.features * min(1, 10 / X.shape[1] ** 0.5), 4),
            min_child_samples=leaf_rows,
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
        categories = _category_positions(X)
        if categories:
            model.set_params(
                cat_feature=categories,
                min_data_per_group=int(np.clip(len(y) // 15, leaf_rows, 100)),
                cat_smooth=min(leaf_rows, 10),
            )
        return model

    def _booster_outputs(self, X: Table) -> np.ndarray:
        """On one row, LightGBM's wrapper for scikit-learn takes longer than its trees do."""
        if hasattr(self.estimator_, "booster_"):
            return self.estimator_.booster_.predict(_codes(X), num_threads=1)
        # LightGBM is inside another estimator, such as the one that centres the target.
        if is_classifier(self):
            return self.estimator_.predict_proba(_codes(X))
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
        found = self._booster_outputs(X)
        if found.ndim == 1:  # Of two classes, it gives the second.
            found = np.column_stack([1 - found, found])
        return found[:, : len(self.classes_)]

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class LightGBMRegressor(RegressorMixin, EarlyStopped):
    """The form for numbers."""

    def predict(self, X: Matrix) -> np.ndarray:
        """The numbers."""
        return self._booster_outputs(X)

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        if is_far_from_zero(y):
            return centred(clone(self)).fit(X, y, sample_weight=weights)
        return super()._fit(X, y, weights)


def _max_rounds(n_rows: int, n_classes: int) -> int:
    trees = np.clip(_TREES_PER_ROW * n_rows, _MIN_TREES, _MAX_TREES)
    trees_per_round = n_classes if n_classes > 2 else 1
    return int(np.clip(trees // trees_per_round, _MIN_ROUNDS, _MAX_ROUNDS))


def _best_rounds(
    parameters: dict[str, Any],
    X: Matrix,
    labels: np.ndarray,
    weights: np.ndarray,
    test: np.ndarray,
    max_rounds: int,
) -> int:
    """The number of rounds on the other rows that does best on the ``test`` rows."""
    lightgbm = import_lightgbm()
    train = np.delete(np.arange(len(labels)), test)
    fitting = lightgbm.Dataset(take_rows(X, train), labels[train], weight=weights[train])
    stopping = fitting.create_valid(take_rows(X, test), labels[test], weight=weights[test])
    least_gain = 1e-4 * np.var(labels)
    stop = lightgbm.early_stopping(_PATIENCE_ROUNDS, verbose=False, min_delta=least_gain)
    booster = lightgbm.train(parameters, fitting, max_rounds, [stopping], callbacks=[stop])
    return booster.best_iteration


def _native_parameters(model: Any, n_classes: int) -> dict[str, Any]:
    """For ``lightgbm.train``, whose way to take validation rows is the same in every release."""
    wrapper_only = ("n_estimators", "class_weight", "importance_type", "objective")
    parameters = {k: v for k, v in model.get_params().items() if k not in wrapper_only}
    if n_classes > 2:
        return parameters | {"objective": "multiclass", "num_class": n_classes}
    if n_classes == 2:
        return parameters | {"objective": "binary"}
    return parameters | {"objective": model.objective or "regression"}


def _category_positions(X: Table) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return []
    return [place for place, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def _codes(X: Table) -> Matrix:
    """A frame's categories as their codes, so that the fitted model takes a plain matrix."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    if not isinstance(X, pd.DataFrame):
        return X
    X = X.copy(deep=False)
    for place in _category_positions(X):
        X.isetitem(place, X.iloc[:, place].cat.codes)
    return X.to_numpy(float)

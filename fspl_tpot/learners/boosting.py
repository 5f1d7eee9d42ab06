"""LightGBM that chooses its own number of rounds, and splits on categories as such."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from fspl_tpot.data.containers import Matrix, Table, take_rows
from fspl_tpot.learners.centring import centred, is_far_from_zero
from fspl_tpot.learners.linear import Wrapper
from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.runtime.randomness import draw_seed

_MIN_ROUNDS = 20
#: The next three limits are for this learning rate. They grow in proportion as it falls.
_USUAL_LEARNING_RATE = 0.1
#: Boosting stops after this many rounds without a gain on the held-out rows.
_PATIENCE_ROUNDS = 25
_MAX_ROUNDS = 1000
#: The most trees of all classes together.
_MAX_TREES = 2000
#: Beyond this many rows, the limits on rounds and trees grow in proportion to the rows.
_USUAL_ROWS = 10_000
#: All classes together get no more trees than this a row, if they have the next number. On few rows
#: that are easy to separate, the held-out loss falls for ever, and a refit would cost too much.
_TREES_PER_ROW = 2
_MIN_TREES = 200
#: A gain counts if it is this share of what one row adds to the variance of the target.
_LEAST_GAIN_IN_ROWS = 0.01
#: One row in so many is held out to find the number of rounds.
_HOLD_OUT_EVERY = 5
_MIN_ROWS_TO_STOP_EARLY = 100
#: Fewer rows get this many rounds at the usual learning rate.
_FIXED_ROUNDS = 60


@dataclass(eq=False, repr=False)
class EarlyStopped(Wrapper):
    """Stops early on a fifth of the rows, and then fits ``estimator_`` on all of them.

    With several ``folds``, ``estimator_`` is the mean of one model for each, which stops early on
    its own fold and is fitted on the others.
    """

    learning_rate: float = 0.1
    leaves: int = 16
    features: float = 0.5
    extra_trees: bool = False
    #: Whether to model the logarithm of the mean, if the target is never negative.
    log: bool = False
    random_state: Any = None
    #: The share of the rows that each tree is grown on.
    subsample: float = 1.0
    folds: int = 1

    #: Once it is fitted, a matrix with the codes of the categories serves as well as a frame.
    predicts_from_codes: ClassVar[bool] = True

    def _fit(self, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        n_classes = len(np.unique(y)) if is_classifier(self) else 1
        model = self._model(X, y, n_classes)
        X = as_codes(X)
        test = self._held_out(y, _HOLD_OUT_EVERY, _HOLD_OUT_EVERY // 2)
        if len(y) < _MIN_ROWS_TO_STOP_EARLY or not len(test):
            max_rounds = _max_rounds(len(y), n_classes, self.learning_rate)
            rounds = round(_FIXED_ROUNDS * _USUAL_LEARNING_RATE / self.learning_rate)
            model.set_params(n_estimators=min(rounds, max_rounds))
            return model.fit(X, y, sample_weight=weights)
        if self.folds > 1:
            return self._mean_of_folds(model, X, y, weights)

        best = _stopped_early(model, X, y, weights, test).best_iteration
        # With the held-out rows back, a tenth more rounds are of use.
        model.set_params(n_estimators=max(round(1.1 * best), _MIN_ROUNDS))
        return model.fit(X, y, sample_weight=weights)

    def _mean_of_folds(self, model: Any, X: Matrix, y: np.ndarray, weights: np.ndarray) -> Any:
        fitted = []
        for fold in range(self.folds):
            test = self._held_out(y, self.folds, fold)
            if len(test):
                seeded = clone(model).set_params(random_state=draw_seed(self.random_state) + fold)
                fitted.append(_fit_on_other_rows(seeded, X, y, weights, test))
        named = [(f"fold{number}", one) for number, one in enumerate(fitted, start=1)]
        if is_classifier(self):
            mean = VotingClassifier(named, voting="soft")
            mean.le_ = LabelEncoder().fit(y)
            mean.classes_ = mean.le_.classes_
        else:
            mean = VotingRegressor(named)
        mean.estimators_ = fitted
        mean.named_estimators_ = Bunch(**dict(named))
        return mean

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
        if self.subsample < 1:
            model.set_params(subsample=self.subsample, subsample_freq=1)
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
            return self.estimator_.booster_.predict(as_codes(X), num_threads=1)
        if isinstance(self.estimator_, VotingClassifier | VotingRegressor):
            codes = as_codes(X)
            boosters = [model.booster_ for model in self.estimator_.estimators_]
            return np.mean([one.predict(codes, num_threads=1) for one in boosters], axis=0)
        # LightGBM is inside another estimator, such as the one that centres the target.
        if is_classifier(self):
            return self.estimator_.predict_proba(as_codes(X))
        return self.estimator_.predict(as_codes(X))

    def _held_out(self, y: np.ndarray, every: int, start: int) -> np.ndarray:
        """Evenly spaced rows in the order of the target, but never a class's first."""
        shuffled = np.random.default_rng(self.random_state).permutation(len(y))
        order = shuffled[np.argsort(y[shuffled], kind="stable")]
        places = np.arange(start, len(y), every)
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


def _slowness(learning_rate: float) -> float:
    """How many times the usual rounds a learning rate needs."""
    return max(_USUAL_LEARNING_RATE / learning_rate, 1.0)


def _max_rounds(n_rows: int, n_classes: int, learning_rate: float) -> int:
    growth = _slowness(learning_rate) * max(n_rows / _USUAL_ROWS, 1.0)
    trees = np.clip(_TREES_PER_ROW * n_rows, _MIN_TREES, growth * _MAX_TREES)
    trees_per_round = n_classes if n_classes > 2 else 1
    return int(np.clip(trees // trees_per_round, _MIN_ROUNDS, growth * _MAX_ROUNDS))


def _stopped_early(
    model: Any, X: Matrix, y: np.ndarray, weights: np.ndarray, test: np.ndarray
) -> Any:
    """The model's booster on the other rows, with the rounds that do best on the ``test`` rows."""
    lightgbm = import_lightgbm()
    labels = y
    n_classes = 1
    if is_classifier(model):
        classes, labels = np.unique(y, return_inverse=True)
        n_classes = len(classes)
    train = np.delete(np.arange(len(y)), test)
    fitting = lightgbm.Dataset(take_rows(X, train), labels[train], weight=weights[train])
    stopping = fitting.create_valid(take_rows(X, test), labels[test], weight=weights[test])
    patience = round(_PATIENCE_ROUNDS * _slowness(model.learning_rate))
    least_gain = _LEAST_GAIN_IN_ROWS * np.var(labels) / len(y)
    stop = lightgbm.early_stopping(patience, verbose=False, min_delta=least_gain)
    parameters = _native_parameters(model, n_classes)
    max_rounds = _max_rounds(len(y), n_classes, model.learning_rate)
    return lightgbm.train(parameters, fitting, max_rounds, [stopping], callbacks=[stop])


def _fit_on_other_rows(
    model: Any, X: Matrix, y: np.ndarray, weights: np.ndarray, test: np.ndarray
) -> Any:
    """Fit the model itself in that way. It takes the booster over by adding one round to it."""
    booster = _stopped_early(model, X, y, weights, test)
    train = np.delete(np.arange(len(y)), test)
    model.set_params(n_estimators=1)
    model.fit(take_rows(X, train), y[train], sample_weight=weights[train], init_model=booster)
    # A standalone script fits it again from its parameters.
    return model.set_params(n_estimators=model.booster_.current_iteration())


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


def as_codes(X: Table) -> Matrix:
    """A frame's categories as their codes, so that the fitted model takes a plain matrix."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    if not isinstance(X, pd.DataFrame):
        return X
    X = X.copy(deep=False)
    for place in _category_positions(X):
        X.isetitem(place, X.iloc[:, place].cat.codes)
    return X.to_numpy(float)

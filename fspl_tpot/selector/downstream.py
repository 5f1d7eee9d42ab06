"""The model that a user will train on the kept features, and how it is scored."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer

from fspl_tpot.data.containers import Table, take_columns
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.data.metrics import dummy_outputs, predict_outputs
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import CLASSIFICATION, DOWNSTREAM_METRICS, REGRESSION, SURVIVAL, Target
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.selector.closed_form_curve import nested_outputs

#: A model's outputs for a fold's test rows, and the codes that a classifier predicts by itself.
Prediction = tuple[np.ndarray, np.ndarray | None]
_DEFAULT_SCORES = {CLASSIFICATION: "roc_auc", REGRESSION: "r2", SURVIVAL: "concordance"}


class DownstreamModel:
    """The user's ``estimator`` and ``scoring``, or two ridge regressions and the default score.

    Without ``encode``, the estimator gets the user's own columns if it can take them.
    """

    def __init__(
        self, estimator: Any, scoring: Any, target: Target, encode: Any, seed: int
    ) -> None:
        self.estimator, self.encode, self.seed = estimator, encode, seed
        defaults = {_DEFAULT_SCORES[part.task] for part in target.parts}
        is_default = scoring is None or scoring in (*defaults, *DOWNSTREAM_METRICS)
        if not is_default and target.task == SURVIVAL:
            raise ValueError("Survival is scored by the concordance index. Leave scoring out.")
        if scoring is not None and len(defaults) > 1:
            raise ValueError("No one scoring suits both classes and numbers. Leave it out.")
        if estimator is not None:
            _check_estimator(estimator, target)
        self.scorer = None if is_default else Scorer(scoring, target)
        #: The name of the score.
        self.scoring = self.scorer.name if self.scorer else "_and_".join(sorted(defaults))
        self.title = (
            "a linear and a kernel ridge regression"
            if estimator is None
            else type(estimator).__name__
        )

    def predict(
        self, train: Dataset, test: Dataset, order: np.ndarray, sizes: Sequence[int]
    ) -> list[list[Prediction]]:
        """For each of the ascending ``sizes``, what its models predict from the first features."""
        dummy, count = (
            dummy_outputs(train.target, test.shape[0]),
            2 if self.estimator is None else 1,
        )
        blank = (
            np.zeros_like(dummy) if self.scorer is None and train.task == CLASSIFICATION else dummy
        )
        found: list[list[Prediction]] = [[(blank, None)] * count for size in sizes if not size]
        sizes = sizes[len(found) :]
        if self.estimator is not None:
            return found + [
                [self._by_estimator(train, test, np.sort(order[:size]))] for size in sizes
            ]
        for models in nested_outputs(train, test, order, sizes) if len(sizes) else ():
            found.append([(self._for_scorer(each, dummy, train.target), None) for each in models])
        return found

    def predict_from(self, train: Dataset, test: Dataset, features: np.ndarray) -> list[Prediction]:
        """What the models predict from one set of features, which has the best first."""
        return self.predict(train, test, features, [len(features)])[0]

    def scores(
        self, data: Dataset, tests: Sequence[np.ndarray], folds: Sequence[Any]
    ) -> list[Score]:
        """From each fold's list of what ``predict`` gives, the mean of the models' scores."""
        held_out, scores = HeldOut(data, tests, self.scorer), []
        for by_fold in zip(*folds, strict=True):
            each = []
            for model in zip(*by_fold, strict=True):
                outputs, codes = zip(*model, strict=True)
                predicted = None if any(one is None for one in codes) else np.concatenate(codes)
                each.append(held_out.score(np.concatenate(outputs), predicted))
            scores.append(Score.average(each))
        return scores

    def _for_scorer(self, outputs: np.ndarray, dummy: np.ndarray, target: Target) -> np.ndarray:
        """Probabilities, or numbers in the training range, since a log error needs the sign."""
        if self.scorer is None:
            return outputs
        if target.has_several:
            parts = zip(target.split_outputs(outputs), target.split_outputs(dummy), strict=True)
            return np.hstack(
                [self._for_scorer(found, level, part) for (part, found), (_, level) in parts]
            )
        if target.is_regression:
            return outputs.clip(target.values.min(), target.values.max())
        shares = np.maximum(outputs + dummy, 0.01 * dummy)
        return shares / shares.sum(axis=1, keepdims=True)

    def _by_estimator(self, train: Dataset, test: Dataset, kept: np.ndarray) -> Prediction:
        target, labels = train.target, train.target.plain_labels

        def fit_and_predict(X: Table, X_test: Table) -> Prediction:
            model = clone(self.estimator)
            unseeded = [
                n for n, v in model.get_params().items() if "random_state" in n and v is None
            ]
            fit_weighted(model.set_params(**dict.fromkeys(unseeded, self.seed)), X, labels, target)
            on_labels = labels is not target.values
            outputs = predict_outputs(model, X_test, target, on_labels=on_labels)
            if target.task != CLASSIFICATION or self.scorer is None:
                return outputs, None
            predicted = np.ravel(model.predict(X_test))
            return outputs, np.searchsorted(target.classes, predicted) if on_labels else predicted

        if not self.encode:
            with suppress(ValueError, TypeError):  # It needs numbers without missing values.
                return fit_and_predict(_native(train, kept), _native(test, kept))
        table = fit_encoding(train.features.take_features(kept), target)
        return fit_and_predict(
            table.filled, table.encoding.apply(test.features.take_features(kept)).filled
        )


def _native(data: Dataset, kept: np.ndarray) -> Table:
    """The user's own columns, with text that is a category given that dtype."""
    X = take_columns(data.raw, kept)
    if not isinstance(X, pd.DataFrame):
        return X
    categories = data.names[[position for position in data.features.categories if position in kept]]
    return X.astype(dict.fromkeys(categories, "category"))


def _check_estimator(estimator: Any, target: Target) -> None:
    wrong = {CLASSIFICATION: is_regressor, REGRESSION: is_classifier}
    if any(wrong[part.task](estimator) for part in target.parts if part.task in wrong):
        raise ValueError(
            f"The task is {target.task}, and {type(estimator).__name__} is for the other one. "
            "Change the estimator, or set task."
        )
    for step in estimator.get_params().values():
        if isinstance(step, ColumnTransformer) and not all(
            callable(columns) for _, _, columns in step.transformers
        ):
            raise ValueError(
                "The estimator has a ColumnTransformer that lists columns, and it is fitted on "
                "subsets that lack some. Choose them with make_column_selector, or pass the last "
                "step alone: categories and missing values are then encoded for it."
            )

"""The model that a user will train on the kept features, and how it is scored."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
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
from fspl_tpot.selector.closed_form_curve import as_outputs, nested_outputs
from fspl_tpot.selector.references import REFERENCES

#: A model's outputs for a fold's test rows, and the codes that a classifier predicts by itself.
Prediction = tuple[np.ndarray, np.ndarray | None]
_DEFAULT_SCORES = {CLASSIFICATION: "roc_auc", REGRESSION: "r2", SURVIVAL: "concordance"}
#: The name of the model that draws the curve, unless the user gives one or a reference does better.
USUAL_MODEL = "kernel ridge"
#: For a scorer, an output stays above its lowest value by this fraction of the dummy's distance.
_MIN_FRACTION_OF_DUMMY = 0.01


class DownstreamModel:
    """The user's ``estimator`` and ``scoring``, or one of our models and the default score.

    Without ``encode``, the estimator gets the user's own columns if it can take them.
    """

    def __init__(
        self, estimator: Any, scoring: Any, target: Target, encode: Any, seed: int
    ) -> None:
        default_scores = {_DEFAULT_SCORES[part.task] for part in target.parts}
        is_default = scoring is None or scoring in (*default_scores, *DOWNSTREAM_METRICS)
        if not is_default and target.task == SURVIVAL:
            raise ValueError("Survival is scored by the concordance index. Leave scoring out.")
        if scoring is not None and len(default_scores) > 1:
            raise ValueError("No one scoring suits both classes and numbers. Leave it out.")
        if estimator is not None:
            _check_estimator(estimator, target)

        self.estimator = estimator
        self.encode = encode
        self.seed = seed
        #: None stands for the default score.
        self.scorer = None if is_default else Scorer(scoring, target)
        #: The name of the score.
        self.scoring = self.scorer.name if self.scorer else "_and_".join(sorted(default_scores))
        #: The name of the model, for the curve.
        self.name = USUAL_MODEL if estimator is None else type(estimator).__name__

    def with_model(self, name: str) -> "DownstreamModel":
        """The same scoring for a model that is named on the curve, such as a reference."""
        if name == self.name:
            return self
        other = copy(self)
        other.estimator = None
        other.name = name
        return other

    def title_of(self, name: str) -> str:
        """A model that is named on the curve, in words."""
        if self.estimator is not None:
            return name
        return REFERENCES[name].title if name in REFERENCES else "a kernel ridge regression"

    def predict(
        self, train: Dataset, test: Dataset, order: np.ndarray, sizes: Sequence[int]
    ) -> list[Prediction | None]:
        """For each of the ascending ``sizes``, the prediction from the first so many features.

        It is None for a size at which the user's estimator cannot be fitted.
        """
        dummy = [self.predict_without_features(train, test) for size in sizes if size == 0]
        sizes = [size for size in sizes if size > 0]
        if not sizes:
            return [*dummy]
        if self.estimator is not None:
            return [*dummy, *self._by_estimator_where_it_fits(train, test, order, sizes)]
        if self.name in REFERENCES:
            fit = REFERENCES[self.name].fit
            by_size = [fit(train, test, order[:size]).predicted for size in sizes]
        else:
            by_size = nested_outputs(train, test, order, sizes)
        return [*dummy, *(self.as_prediction(predicted, train.target) for predicted in by_size)]

    def predict_from(
        self, train: Dataset, test: Dataset, features: np.ndarray
    ) -> Prediction | None:
        """The prediction from one set of features, which has the best first."""
        return self.predict(train, test, features, [len(features)])[0]

    def predict_without_features(self, train: Dataset, test: Dataset) -> Prediction:
        """The dummy model's prediction."""
        dummy = dummy_outputs(train.target, test.shape[0])
        if self.scorer is None and train.task == CLASSIFICATION:
            # The classes' shares differ between folds, which would sway a ROC AUC over all folds.
            dummy = np.zeros_like(dummy)
        return dummy, None

    def as_prediction(self, predicted: np.ndarray, target: Target) -> Prediction:
        """From what one of our models predicts of ``robust_targets`` to what can be scored."""
        outputs = as_outputs(predicted, target)
        dummy = dummy_outputs(target, len(outputs))
        return self._for_scorer(outputs, dummy, target), None

    def scores(
        self,
        data: Dataset,
        tests: Sequence[np.ndarray],
        folds: Sequence[Sequence[Prediction | None]],
    ) -> list[Score]:
        """One score for each set of features, from each fold's predictions for all sets."""
        held_out = HeldOut(data, tests, self.scorer)
        return [_score_set(held_out, by_fold) for by_fold in zip(*folds, strict=True)]

    def _by_estimator_where_it_fits(
        self, train: Dataset, test: Dataset, order: np.ndarray, sizes: Sequence[int]
    ) -> list[Prediction | None]:
        """Five principal components need five features. If no size fits, the error is raised."""
        predictions: list[Prediction | None] = []
        errors = []
        for size in sizes:
            try:
                predictions.append(self._by_estimator(train, test, np.sort(order[:size])))
            except ValueError as error:
                predictions.append(None)
                errors.append(error)
        if len(errors) == len(sizes):
            raise errors[-1]
        return predictions

    def _for_scorer(self, outputs: np.ndarray, dummy: np.ndarray, target: Target) -> np.ndarray:
        """Probabilities, or numbers in the training range, since a log error needs the sign."""
        if self.scorer is None:
            return outputs
        if target.has_several:
            parts = zip(target.split_outputs(outputs), target.split_outputs(dummy), strict=True)
            by_part = []
            for (part, part_outputs), (_, part_dummy) in parts:
                by_part.append(self._for_scorer(part_outputs, part_dummy, part))
            return np.hstack(by_part)
        if target.is_regression:
            # A Poisson deviance needs more than zero, even where the lowest count is zero.
            lowest = target.values.min()
            above_lowest = lowest + _MIN_FRACTION_OF_DUMMY * (dummy - lowest)
            return outputs.clip(above_lowest, target.values.max())
        shares = np.maximum(outputs + dummy, _MIN_FRACTION_OF_DUMMY * dummy)
        return shares / shares.sum(axis=1, keepdims=True)

    def _by_estimator(self, train: Dataset, test: Dataset, kept: np.ndarray) -> Prediction:
        """On the user's own columns if the estimator takes them, and otherwise on encoded ones."""
        target = train.target
        if not self.encode:
            with suppress(ValueError, TypeError):  # It needs numbers without missing values.
                return self._fit_and_predict(_native(train, kept), target, _native(test, kept))
        train_table = fit_encoding(train.features.take_features(kept), target)
        test_table = train_table.encoding.apply(test.features.take_features(kept))
        return self._fit_and_predict(train_table.filled, target, test_table.filled)

    def _fit_and_predict(self, X: Table, target: Target, X_test: Table) -> Prediction:
        model = self._seeded_estimator()
        labels = target.plain_labels
        on_labels = labels is not target.values
        fit_weighted(model, X, labels, target)
        outputs = predict_outputs(model, X_test, target, on_labels=on_labels)
        if target.task != CLASSIFICATION or self.scorer is None:
            return outputs, None
        predicted = np.ravel(model.predict(X_test))
        codes = np.searchsorted(target.classes, predicted) if on_labels else predicted
        return outputs, codes

    def _seeded_estimator(self) -> Any:
        """A copy of the estimator, with the seed for each ``random_state`` that was left unset."""
        model = clone(self.estimator)
        seeds = {
            name: self.seed
            for name, value in model.get_params().items()
            if "random_state" in name and value is None
        }
        return model.set_params(**seeds)


def _score_set(held_out: HeldOut, predictions: Sequence[Prediction | None]) -> Score:
    by_fold = [prediction for prediction in predictions if prediction is not None]
    if len(by_fold) < len(predictions):
        return Score.unknown()
    outputs = np.concatenate([fold_outputs for fold_outputs, _ in by_fold])
    codes = [fold_codes for _, fold_codes in by_fold if fold_codes is not None]
    if len(codes) < len(by_fold):
        return held_out.score(outputs)
    return held_out.score(outputs, np.concatenate(codes))


def _native(data: Dataset, kept: np.ndarray) -> Table:
    """The user's own columns, with text that is a category given that dtype."""
    X = take_columns(data.raw, kept)
    if not isinstance(X, pd.DataFrame):
        return X
    positions = [position for position in data.features.categories if position in kept]
    return X.astype(dict.fromkeys(data.names[positions], "category"))


def _check_estimator(estimator: Any, target: Target) -> None:
    tasks = {part.task for part in target.parts}
    is_wrong_for_classes = CLASSIFICATION in tasks and is_regressor(estimator)
    is_wrong_for_numbers = REGRESSION in tasks and is_classifier(estimator)
    if is_wrong_for_classes or is_wrong_for_numbers:
        raise ValueError(
            f"The task is {target.task}, and {type(estimator).__name__} is for the other one. "
            "Change the estimator, or set task."
        )
    if any(_lists_columns(step) for step in estimator.get_params().values()):
        raise ValueError(
            "The estimator has a ColumnTransformer that lists columns, and it is fitted on "
            "subsets that lack some. Choose them with make_column_selector, or pass the last "
            "step alone: categories and missing values are then encoded for it."
        )


def _lists_columns(step: Any) -> bool:
    if not isinstance(step, ColumnTransformer):
        return False
    return not all(callable(columns) for _, _, columns in step.transformers)

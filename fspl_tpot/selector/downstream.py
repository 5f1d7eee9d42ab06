"""The model that a user will train on the kept features, and how it is scored."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer

from fspl_tpot.data.containers import Table, take_columns
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2, dummy_outputs, predict_outputs
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, TASKS, Target
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.quick_models import DEFAULT_MODELS


class DownstreamModel:
    """The user's ``estimator`` and ``scoring``, or a linear model and a forest by ROC AUC or R².

    With ``encode=False``, the estimator gets the user's own columns if it can take them.
    """

    def __init__(
        self,
        estimator: Any,
        scoring: str | Callable[..., float] | None,
        target: Target,
        *,
        encode: bool = False,
    ) -> None:
        if estimator is not None:
            _check_estimator(estimator, target)
        self.estimator, self.classes, self.encode = estimator, target.classes, encode
        task = TASKS[target.task]
        is_default = scoring in (None, task.downstream_scoring, task.downstream_metric)
        self._scorer = None if is_default else Scorer(scoring, target)
        #: The name of the score.
        self.scoring = (
            task.downstream_scoring if is_default else getattr(scoring, "__name__", str(scoring))
        )
        #: Whether it is what the meta-model learnt to predict.
        self.is_known = is_default and estimator is None

    @property
    def title(self) -> str:
        """The model in words."""
        if self.estimator is not None:
            return type(self.estimator).__name__
        task = TASKS[CLASSIFICATION if len(self.classes) else REGRESSION]
        return f"a {task.linear_model} and a random forest"

    def can_score(self, test: Target) -> bool:
        """ROC AUC and R² mean nothing on rows that all have one label."""
        return self._scorer is not None or test.varies

    def outputs(self, fold: FoldScorer, kept: np.ndarray) -> list[np.ndarray]:
        """What each of its models predicts for a fold's test rows, from the kept features."""
        if not kept[fold.stages.table.source].any():
            return [self._dummy(fold)] * (len(DEFAULT_MODELS) if self.estimator is None else 1)
        if self.estimator is not None:
            return [self._fit_estimator(fold, kept)[0]]
        outputs, target = fold.downstream_outputs(kept), fold.stages.target
        if target.is_regression and self._scorer is not None:  # A log error needs the sign kept.
            return [np.clip(each, target.values.min(), target.values.max()) for each in outputs]
        return outputs

    def score(self, fold: FoldScorer, kept: np.ndarray) -> float:
        """The mean score of those outputs."""
        if self.estimator is not None and kept[fold.stages.table.source].any():
            return self._score(fold, *self._fit_estimator(fold, kept))
        return float(np.mean([self._score(fold, each) for each in self.outputs(fold, kept)]))

    def dummy_score(self, fold: FoldScorer) -> float:
        """The score of answering the training rows' mean, or class shares, for every row."""
        return self._score(fold, self._dummy(fold))

    def point(self, fold: FoldScorer) -> float:
        """One point: a hundredth of a unit or, for an error, of the dummy's error."""
        if self._scorer is None or re.search(r"(^|\()(r2|d2_|explained_)", self.scoring):
            return 0.01
        return 0.01 * (-dummy if (dummy := self.dummy_score(fold)) < 0 else 1)

    def _dummy(self, fold: FoldScorer) -> np.ndarray:
        return dummy_outputs(fold.stages.target, fold.test.shape[0])

    def _score(self, fold: FoldScorer, outputs: np.ndarray, predicted: Any = None) -> float:
        if self._scorer is None:
            return auc_or_r2(fold.test.target, outputs)
        return self._scorer(outputs, fold.test, predicted)

    def _fit_estimator(self, fold: FoldScorer, kept: np.ndarray) -> tuple[np.ndarray, Any]:
        """The estimator's outputs, and a classifier's predicted codes."""
        stages, target = fold.stages, fold.stages.target

        def fit_and_predict(X: Table, X_test: Table) -> tuple[np.ndarray, Any]:
            model = clone(self.estimator)
            unseeded = [
                n for n, v in model.get_params().items() if "random_state" in n and v is None
            ]
            model.set_params(**dict.fromkeys(unseeded, stages.seed))
            fit_weighted(model, X, target.labels, target)
            outputs = predict_outputs(model, X_test, target, on_labels=True)
            if target.is_regression or self._scorer is None:
                return outputs, None
            return outputs, np.searchsorted(target.classes, np.ravel(model.predict(X_test)))

        if not self.encode:
            with suppress(ValueError, TypeError):  # It needs numbers without missing values.
                return fit_and_predict(_native(stages.data, kept), _native(fold.test, kept))
        columns = kept[stages.table.source]
        return fit_and_predict(stages.table.filled[:, columns], fold.encoded_test[:, columns])


def _native(data: Dataset, kept: np.ndarray) -> Table:
    """The user's own columns, with text that is a category given that dtype."""
    X = take_columns(data.raw, kept)
    if not isinstance(X, pd.DataFrame):
        return X
    categories = data.names[[position for position in data.features.categories if kept[position]]]
    return X.astype(dict.fromkeys(categories, "category"))


def _check_estimator(estimator: Any, target: Target) -> None:
    if (is_classifier if target.is_regression else is_regressor)(estimator):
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

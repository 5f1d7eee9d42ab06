"""A user's ``scoring``, applied to predictions that were made earlier."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, log_loss

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2, label_metrics
from fspl_tpot.data.parsing import loose_spelling
from fspl_tpot.data.target import CLASSIFICATION, TASKS, Target
from fspl_tpot.runtime.parameters import ParameterError

#: A class with this share of the rows makes accuracy a poor score.
_DOMINANT_SHARE = 0.9
#: A smaller probability counts as this one, so that its logarithm is finite.
_MIN_PROBABILITY = 1e-300
#: A function whose first parameter has one of these names is a metric, and not a scorer.
_FIRST_PARAMETERS_OF_METRICS = ("y_true", "labels_true", "y1")
#: The recorded metric that stands in for a scorer whose name starts so.
_CLOSEST = {
    "average_precision": "roc_auc",
    "neg_log_loss": "roc_auc",
    "neg_brier_score": "roc_auc",
    "matthews_corrcoef": "balanced_accuracy",
    "neg_mean_absolute": "d2_absolute_error_score",
    "neg_median_absolute": "d2_absolute_error_score",
    "neg_mean_": "r2",
    "neg_root_mean_": "r2",
    "explained_variance": "r2",
    **{name: name for task in TASKS.values() for name in task.metrics},
}
#: With two classes, these score the positive one.
_OF_POSITIVE_CLASS = ("f1", "precision", "recall")


class _StoredPredictions(BaseEstimator):
    """Stands in for a fitted model. Asked about some of a frame's rows, it finds them by index."""

    def __init__(self, outputs: np.ndarray, predicted: np.ndarray, index: pd.Index | None):
        self.outputs = outputs
        self.predicted = predicted
        self.index = index

    def _rows(self, X: Table) -> Any:
        if self.index is None or not self.index.is_unique or not isinstance(X, pd.DataFrame):
            return slice(None)
        rows = self.index.get_indexer(X.index)
        if (rows < 0).any():
            # The scorer has given the frame another index, so it is taken to mean all rows.
            return slice(None)
        return rows

    def predict(self, X: Table) -> np.ndarray:
        return self.predicted[self._rows(X)]


class _StoredRegressor(RegressorMixin, _StoredPredictions):
    pass


class _StoredClassifier(ClassifierMixin, _StoredPredictions):
    classes_: np.ndarray

    def predict_proba(self, X: Table) -> np.ndarray:
        return self.outputs[self._rows(X)]

    def predict_log_proba(self, X: Table) -> np.ndarray:
        return np.log(np.maximum(self.predict_proba(X), _MIN_PROBABILITY))

    def decision_function(self, X: Table) -> np.ndarray:
        logs = self.predict_log_proba(X)
        if logs.shape[1] == 2:
            return logs[:, 1] - logs[:, 0]
        return logs


class Scorer:
    """Gives scikit-learn's value for a scorer or its name, on the user's labels and raw rows.

    Where scikit-learn refuses a name for these labels, it still works: the later of two classes
    is the positive one. With more, "f1", "precision", "recall" and "roc_auc" are macro averages.
    """

    def __init__(self, scoring: str | Callable[..., float] | None, target: Target) -> None:
        #: The metrics that meta-datasets record for this task. The first is the default.
        self._recorded = TASKS[target.parts[0].task].metrics
        self.scoring = self._recorded[0] if scoring is None else scoring
        self._scorer = _checked(self.scoring)
        self.name = getattr(self.scoring, "__name__", str(self.scoring))
        #: The recorded metric that is closest, for asking the meta-model.
        self.metric = self._closest_recorded_metric(target)

    def _closest_recorded_metric(self, target: Target) -> str:
        default = self._recorded[0]
        if self.name not in get_scorer_names():
            return default
        matches = (metric for start, metric in _CLOSEST.items() if self.name.startswith(start))
        closest = next(matches, default)
        if closest in self._recorded:
            return closest
        if target.is_regression:
            raise ValueError(
                f"The scoring {self.name!r} is for classes, and the task is regression."
            )
        # A score for regression makes sense for classes too, if they are ordered numbers.
        return default

    def __call__(self, outputs: np.ndarray, test: Dataset, predicted: Any = None) -> float:
        """The score of outputs for the rows of ``test``."""
        X = test.raw if callable(self.scoring) else None
        if not test.target.has_several:
            return self.score(outputs, test.target, X, predicted)
        scores = [
            self.score(outputs_of_part, part, X)
            for part, outputs_of_part in test.target.split_outputs(outputs)
        ]
        return float(np.mean(scores))

    def score(
        self, outputs: np.ndarray, target: Target, X: Table = None, predicted: Any = None
    ) -> float:
        """The score of outputs. ``predicted`` holds class codes, by default the most probable."""
        if target.is_regression:
            model = _StoredRegressor(outputs, outputs[:, 0], _index_of(X))
            return self._ask(model, X, target.values, target)
        if self.scoring == "neg_log_loss":
            # scikit-learn's scorer would refuse rows among which a class is lacking.
            labels = np.arange(target.n_outputs)
            return -log_loss(target.values, outputs, sample_weight=target.weights, labels=labels)
        if self.scoring in self._recorded:
            return self._score_by_recorded_metric(outputs, target, predicted)
        return self._score_by_scorer(outputs, target, X, predicted)

    def _score_by_recorded_metric(
        self, outputs: np.ndarray, target: Target, predicted: Any
    ) -> float:
        if self.scoring == "roc_auc":
            return auc_or_r2(target, outputs)
        if predicted is None:
            predicted = outputs.argmax(axis=1)
        positive = 1 if target.n_outputs == 2 else None
        return label_metrics(target, predicted, positive)[str(self.scoring)]

    def _score_by_scorer(
        self, outputs: np.ndarray, target: Target, X: Table, predicted: Any
    ) -> float:
        """Ask the scorer about classes: by the user's labels where possible, or else by codes."""
        if predicted is None:
            predicted = outputs.argmax(axis=1)

        def score_with_labels(classes: np.ndarray) -> float:
            model = _StoredClassifier(outputs, classes[predicted], _index_of(X))
            model.classes_ = classes
            return self._ask(model, X, classes[target.values], target)

        # The user's own scorer may name a label, so it gets them if scikit-learn can take them.
        if callable(self.scoring) and target.plain_labels is not target.values:
            return score_with_labels(target.classes)
        if target.classes.dtype.kind in "biuf":
            # The size of a numeric label can matter, but some scorers take only 0 and 1.
            with suppress(ValueError):
                return score_with_labels(target.classes)
        return score_with_labels(np.arange(target.n_outputs))

    def _ask(self, model: BaseEstimator, X: Table, y: np.ndarray, target: Target) -> float:
        """Call the scorer, with the target's weights if it takes them."""
        if target.weights is not None:
            try:
                return float(self._scorer(model, X, y, sample_weight=target.weights))
            except TypeError as error:
                if "sample_weight" not in str(error):
                    raise
                warnings.warn(
                    "The scorer takes no sample_weight, so it is unweighted.", stacklevel=2
                )
        return float(self._scorer(model, X, y))


def _index_of(X: Table) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


def _checked(scoring: Any) -> Callable[..., float]:
    """Refuse a metric, which takes labels and predictions, where a scorer is needed."""
    if inspect.isfunction(scoring) and _looks_like_metric(scoring):
        raise ParameterError(
            f"scoring must take (estimator, X, y), and {scoring.__name__} looks like a metric. "
            f"Pass sklearn.metrics.make_scorer({scoring.__name__})."
        )
    return get_scorer(scoring)


def _looks_like_metric(function: Callable[..., float]) -> bool:
    signature = inspect.signature(function)
    try:
        signature.bind("estimator", "X", "y")
    except TypeError:
        return True
    first_parameter = next(iter(signature.parameters))
    return first_parameter in _FIRST_PARAMETERS_OF_METRICS


def warn_of_dominant_class(target: Target, scoring: Any) -> None:
    """Say so where always answering one class would already be very accurate."""
    if target.task != CLASSIFICATION or scoring not in (None, "accuracy"):
        return
    totals = np.bincount(target.values, target.weights)
    shares = totals / totals.sum()
    if shares.max() >= _DOMINANT_SHARE:
        dominant = target.classes.tolist()[shares.argmax()]
        whole = "rows" if target.weights is None else "weight"
        warnings.warn(
            f"The class {dominant!r} dominates, with "
            f"{shares.max():.0%} of the {whole}, so accuracy can hardly tell pipelines apart. "
            'Consider the scoring "balanced_accuracy" or "roc_auc".',
            stacklevel=3,
        )


def scorer_for_class(name: str | None, label: str, y: Any) -> Any:
    """A scorer by its name, for which the class written ``label`` is the positive one."""
    classes = np.unique(y)
    wanted = loose_spelling(label)
    found = [one for one in classes.tolist() if loose_spelling(str(one)) == wanted]
    if len(classes) != 2 or not found:
        raise ValueError(
            f"--positive must name one of two classes, and they are {classes[:10].tolist()}."
        )
    if name not in (*_OF_POSITIVE_CLASS, "jaccard", "average_precision"):
        # The other scorers treat both classes alike.
        return name
    positive = found[0]
    metric = getattr(metrics, f"{name}_score")
    method = "predict_proba" if name == "average_precision" else "predict"
    scorer = metrics.make_scorer(metric, response_method=method, pos_label=positive)
    scorer.__name__ = name
    scorer.pos_label = positive
    return scorer

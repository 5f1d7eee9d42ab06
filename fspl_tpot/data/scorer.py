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
from fspl_tpot.data.metrics import model_metrics
from fspl_tpot.data.parsing import loose_spelling
from fspl_tpot.data.target import CLASSIFICATION, TASKS, Target
from fspl_tpot.runtime.parameters import ParameterError

_DOMINANT_SHARE = 0.9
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
        self.outputs, self.predicted, self.index = outputs, predicted, index

    def _rows(self, X: Table) -> Any:
        if self.index is None or not self.index.is_unique or not isinstance(X, pd.DataFrame):
            return slice(None)
        rows = self.index.get_indexer(X.index)
        return rows if rows.min(initial=0) >= 0 else slice(None)

    def predict(self, X: Table) -> np.ndarray:
        return self.predicted[self._rows(X)]


class _StoredRegressor(RegressorMixin, _StoredPredictions):
    pass


class _StoredClassifier(ClassifierMixin, _StoredPredictions):
    classes_: np.ndarray

    def predict_proba(self, X: Table) -> np.ndarray:
        return self.outputs[self._rows(X)]

    def predict_log_proba(self, X: Table) -> np.ndarray:
        return np.log(np.maximum(self.predict_proba(X), 1e-300))

    def decision_function(self, X: Table) -> np.ndarray:
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


class Scorer:
    """Gives scikit-learn's value for a scorer or its name, on the user's labels and raw rows.

    Where scikit-learn refuses a name for these labels, it still works: the later of two classes
    is the positive one. With more, "f1", "precision", "recall" and "roc_auc" are macro averages.
    """

    def __init__(self, scoring: str | Callable[..., float] | None, target: Target) -> None:
        self._recorded = TASKS[target.parts[0].task].metrics
        self.scoring = self._recorded[0] if scoring is None else scoring
        self._scorer = _checked(self.scoring)
        self.name = getattr(self.scoring, "__name__", str(self.scoring))
        name = self.name if self.name in get_scorer_names() else ""
        closest = (metric for start, metric in _CLOSEST.items() if name.startswith(start))
        #: The recorded metric that is closest, for asking the meta-model.
        self.metric = next(closest, self._recorded[0])
        if self.metric not in self._recorded:
            if target.is_regression:
                raise ValueError(
                    f"The scoring {name!r} is for classes, and the task is regression."
                )
            self.metric = self._recorded[0]  # An error between ordered classes.

    def __call__(self, outputs: np.ndarray, test: Dataset, predicted: Any = None) -> float:
        """The score of outputs for the rows of ``test``."""
        X = test.raw if callable(self.scoring) else None
        if test.target.has_several:
            return float(
                np.mean(
                    [
                        self.score(found, part, X)
                        for part, found in test.target.split_outputs(outputs)
                    ]
                )
            )
        return self.score(outputs, test.target, X, predicted)

    def score(
        self, outputs: np.ndarray, target: Target, X: Table = None, predicted: Any = None
    ) -> float:
        """The score of outputs. ``predicted`` holds class codes, by default the most probable."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        if target.is_regression:
            return self._ask(
                _StoredRegressor(outputs, outputs[:, 0], index), X, target.values, target
            )
        if self.scoring == "neg_log_loss":  # Its scorer refuses rows that lack a class.
            labels = np.arange(target.n_outputs)
            return -log_loss(target.values, outputs, sample_weight=target.weights, labels=labels)
        is_binary = target.n_outputs == 2 and self.scoring in _OF_POSITIVE_CLASS
        if self.scoring in self._recorded and not is_binary:
            as_predicted = predicted is not None and self.scoring != "roc_auc"
            outputs = np.eye(target.n_outputs)[predicted] if as_predicted else outputs
            return model_metrics(target, outputs)[str(self.scoring)]
        predicted = outputs.argmax(axis=1) if predicted is None else predicted

        def with_classes(classes: np.ndarray) -> float:
            model = _StoredClassifier(outputs, classes[predicted], index)
            model.classes_ = classes
            return self._ask(model, X, classes[target.values], target)

        if callable(self.scoring) and target.plain_labels is not target.values:
            return with_classes(target.classes)
        if target.classes.dtype.kind in "biuf":
            with suppress(ValueError):
                return with_classes(target.classes)
        return with_classes(np.arange(target.n_outputs))

    def _ask(self, model: BaseEstimator, X: Table, y: np.ndarray, target: Target) -> float:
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


def _checked(scoring: Any) -> Callable[..., float]:
    """Refuse a metric, which takes labels and predictions, where a scorer is needed."""
    if inspect.isfunction(scoring):
        signature = inspect.signature(scoring)
        try:
            signature.bind("estimator", "X", "y")
            is_metric = next(iter(signature.parameters)) in ("y_true", "labels_true", "y1")
        except TypeError:
            is_metric = True
        if is_metric:
            raise ParameterError(
                f"scoring must take (estimator, X, y), and {scoring.__name__} looks like a metric. "
                f"Pass sklearn.metrics.make_scorer({scoring.__name__})."
            )
    return get_scorer(scoring)


def warn_of_dominant_class(target: Target, scoring: Any) -> None:
    """Say so where always answering one class would already be very accurate."""
    if target.task != CLASSIFICATION or scoring not in (None, "accuracy"):
        return
    shares = np.bincount(target.values, target.weights)
    shares = shares / shares.sum()
    if shares.max() >= _DOMINANT_SHARE:
        warnings.warn(
            f"The class {target.classes.tolist()[shares.argmax()]!r} dominates, with "
            f"{shares.max():.0%} of the rows, so accuracy can hardly tell pipelines apart. "
            'Consider the scoring "balanced_accuracy" or "roc_auc".',
            stacklevel=3,
        )


def scorer_for_class(name: str | None, label: str, y: Any) -> Any:
    """A scorer by its name, for which the class written ``label`` is the positive one."""
    classes = np.unique(y)
    found = [one for one in classes.tolist() if loose_spelling(str(one)) == loose_spelling(label)]
    if len(classes) != 2 or not found:
        raise ValueError(
            f"--positive must name one of two classes, and they are {classes[:10].tolist()}."
        )
    if name not in (*_OF_POSITIVE_CLASS, "jaccard", "average_precision"):
        return name  # It treats both classes alike.
    method = "predict_proba" if name == "average_precision" else "predict"
    scorer = metrics.make_scorer(
        getattr(metrics, f"{name}_score"), response_method=method, pos_label=found[0]
    )
    scorer.__name__, scorer.pos_label = name, found[0]
    return scorer

"""The tasks, and the target: class labels of any type as integer codes, or numbers as floats."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.utils import column_or_1d

from fspl_tpot.data.containers import MAX_CLASSES, MAX_ROWS_BY_CLASSES, check_size
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.parameters import check, one_of

_MAX_SMALL_CLASSES = 30
_MAX_STRATA = 10
_SKEWED = 1.0


@dataclass(frozen=True, eq=False)
class Target(MigratesPickles):
    """What is predicted, for which task, and how much each row counts."""

    #: Positions in ``classes``, or floats. Survival has the columns time and event. Several
    #: targets, and a meta-model's outputs, have one column each.
    values: np.ndarray
    task: str
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: None if all rows count the same.
    weights: np.ndarray | None = None
    #: Each of several targets' name, task and classes.
    descriptions: tuple[tuple[Any, str, np.ndarray], ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def has_several(self) -> bool:
        """Whether these are several targets, each with a task of its own."""
        return bool(self.descriptions)

    @property
    def is_regression(self) -> bool:
        return self.task == REGRESSION

    @property
    def n_outputs(self) -> int:
        """The columns of a model's predictions: one per class, or one per number to predict."""
        if self.has_several:
            return sum(part.n_outputs for part in self.parts)
        return self.values[0].size if self.is_regression else len(self.classes) or 1

    @property
    def parts(self) -> list["Target"]:
        """Each of several targets, or the only one."""
        return [
            Target(y if task == REGRESSION else y.astype(np.intp), task, classes, self.weights)
            for y, (_, task, classes) in zip(self.values.T, self.descriptions, strict=False)
        ] or [self]

    def split_outputs(self, outputs: np.ndarray) -> list[tuple["Target", np.ndarray]]:
        """Each of the ``parts`` with its columns of a model's outputs."""
        ends = np.cumsum([part.n_outputs for part in self.parts])
        return list(zip(self.parts, np.split(outputs, ends[:-1], axis=1), strict=True))

    @property
    def labels(self) -> np.ndarray:
        """The user's own labels; for survival, in the form of scikit-survival."""
        if self.task == SURVIVAL:
            return np.array([(e, t) for t, e in self.values], [("event", bool), ("time", float)])
        if self.has_several:
            return np.column_stack([part.labels for part in self.parts])
        return self.values if self.is_regression else self.classes[self.values]

    @property
    def plain_labels(self) -> np.ndarray:
        """The labels if scikit-learn can take them. For others, such as intervals, the codes."""
        is_plain = self.classes.dtype != object or isinstance(self.classes[0], str)
        return self.labels if is_plain else self.values

    @property
    def bounds(self) -> tuple[float, float] | None:
        """For a skewed target that is never negative, the range in which predictions stay.

        They keep the sign, and a model on a log scale cannot run away.
        """
        y = self.values
        if not self.is_regression or y.ndim > 1 or y.min() < 0 or not self.varies:
            return None
        is_skewed = np.mean(((y - y.mean()) / y.std()) ** 3) > _SKEWED
        return (float(y.min() / 10), float(y.max() * 100)) if is_skewed else None

    @property
    def varies(self) -> bool:
        if self.task == SURVIVAL:
            return len(self) > 1 and bool(self.values[:, 1].any())
        return len(self) > 0 and bool(np.ptp(self.values, axis=0).any())

    @property
    def strata(self) -> np.ndarray:
        """Codes to sample and split by: the classes, the events, or up to ten quantile bins."""
        if self.task == SURVIVAL:
            return self.values[:, 1].astype(np.intp)
        if self.has_several:
            return self.parts[0].strata
        if not self.is_regression:
            return self.values
        count = np.clip(len(self) // 10, 1, _MAX_STRATA)
        return (
            (rankdata(self.values.reshape(len(self), -1)[:, 0], method="ordinal") - 1)
            * count
            // len(self)
        ).astype(np.intp)

    def take(self, rows: np.ndarray) -> "Target":
        """The rows at the given positions."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    def encode_like(self, y: Any) -> "Target":
        """Encode other labels in the same way. New classes get the codes after the known ones."""
        y = _column(y, len(y))
        if self.is_regression:
            return Target(_numbers(y), self.task)
        known = pd.Index(self.classes)
        if len(unseen := pd.unique(y[known.get_indexer(y) < 0])):
            known = known.append(pd.Index(unseen))
        return Target(known.get_indexer(y), self.task, np.asarray(known))


def encode_target(
    y: Any, n_rows: int, task: str = "auto", *, regressor: str = "", rows: Any = slice(None)
) -> Target:
    """Check and encode ``y`` for a task, which "auto" infers. Only the given ``rows`` count.

    A classifier passes the name of its ``regressor`` twin, and continuous values are then refused.
    """
    if (
        task == SURVIVAL
        or getattr(getattr(y, "dtype", None), "names", None)
        or np.asarray(y, dtype=object if isinstance(y, list) else None).shape[1:] > (1,)
    ):
        raise ValueError(
            "y should be a 1d array: this takes one target of classes or numbers. FSPLSelector, "
            "and `fspl select`, take survival times and several targets."
        )
    check("task", task, TASK_OR_AUTO)
    y = _column(y, n_rows, rows)
    if task == CLASSIFICATION and regressor and _cannot_be_classes(y):
        raise ValueError(
            f"Unknown label type: the target is continuous ({len(np.unique(y))} values in {len(y)} "
            f"rows), and this classifies. For regression, use {regressor}."
        )
    if task == CLASSIFICATION or (task == "auto" and not _looks_continuous(y)):
        return _classes(y)
    if np.ptp(y := _numbers(y)) == 0:
        cause = "there is 1 sample" if len(y) == 1 else f"it is {y[0]:g} in every row"
        raise ValueError(f"The target does not vary: {cause}.")
    return Target(y, REGRESSION)


def encode_numbers(y: Any, n_rows: int) -> Target:
    """The target of a plain regressor, which may be constant."""
    return Target(_numbers(_column(y, n_rows)), REGRESSION)


def _column(y: Any, n_rows: int, rows: Any = slice(None)) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series | pd.Categorical | pd.Index):
        y = np.asarray(y.astype(object) if isinstance(y.dtype, pd.CategoricalDtype) else y)
    elif isinstance(y, list | tuple):
        y = np.array(y, dtype=object)  # Otherwise a NaN among strings turns into "nan".
    y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows in X and {len(y)} labels in y."
        )
    if missing := int(pd.isna(y := y[rows]).sum()):
        raise ValueError(
            f"The target is missing (NaN) in {missing} of {len(y)} rows. Drop or label those rows."
        )
    if y.dtype == object and pd.api.types.infer_dtype(y) != "string":
        y = np.asarray(pd.Series(y, dtype=object).infer_objects())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("The target y contains infinity.")
    return y


def _cannot_be_classes(y: np.ndarray) -> bool:
    if y.dtype.kind not in "iuf":
        return False
    values = np.unique(y)
    return bool((values % 1).any()) or len(values) > max(_MAX_SMALL_CLASSES, len(y) / 3)


def _looks_continuous(y: np.ndarray) -> bool:
    """Integers are taken as continuous if there are many values, and some of them are rare."""
    if y.dtype.kind not in "iuf" or _cannot_be_classes(y):
        return y.dtype.kind in "iuf"
    counts = np.unique(y, return_counts=True)[1]
    return len(counts) > 20 and bool(np.mean(counts < 3) > 0.1)


def _numbers(y: np.ndarray) -> np.ndarray:
    numbers = pd.to_numeric(y, errors="coerce") if y.dtype.kind in "OSU" else y
    if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        example = y[np.argmax(pd.isna(numbers))]
        raise ValueError(f"Regression needs a target of numbers, and it holds {str(example)!r}.")
    return numbers.astype(float)


def _classes(y: np.ndarray) -> Target:
    try:
        # Only the distinct labels are sorted, since sorting millions of strings is slow.
        codes, distinct = pd.factorize(y) if y.dtype == object else (slice(None), y)
        classes, ranks = np.unique(distinct, return_inverse=True)
    except TypeError as error:
        raise ValueError("The target mixes text and numbers. Convert it to one type.") from error
    if len(classes) > max(_MAX_SMALL_CLASSES, 0.9 * len(y)):
        raise ValueError(f"The target has {len(classes)} values in {len(y)} rows: not classes.")
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {classes.tolist()[0]!r}. At least two are needed."
        )
    check_size(len(classes), MAX_CLASSES, "classes", "Merge the rare ones")
    check_size(len(classes) * len(y), MAX_ROWS_BY_CLASSES, "rows times classes", "Use fewer rows")
    return Target(ranks[codes], CLASSIFICATION, classes)


CLASSIFICATION, REGRESSION = "classification", "regression"
#: Only the selector takes these two.
SURVIVAL, SEVERAL = "survival", "several"


class Task(NamedTuple):
    """A row of ``TASKS``. The names of metrics are those that meta-datasets store."""

    #: Metrics of the embedded model; the first is the default. F1 and the like are macro averages.
    metrics: tuple[str, ...]
    #: The scores of the two default downstream models: a linear model and a forest.
    default_model_metrics: tuple[str, str]
    #: The mean of those two.
    downstream_metric: str

    @property
    def learnt_metrics(self) -> tuple[str, ...]:
        """The metrics that a meta-model predicts."""
        return (*self.metrics, self.downstream_metric)


TASKS = {
    CLASSIFICATION: Task(
        metrics=("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc"),
        default_model_metrics=("logistic_auc", "forest_auc"),
        downstream_metric="next_model_auc",
    ),
    REGRESSION: Task(
        metrics=("r2", "d2_absolute_error_score"),
        default_model_metrics=("ridge_r2", "forest_r2"),
        downstream_metric="next_model_r2",
    ),
}
DOWNSTREAM_METRICS = tuple(task.downstream_metric for task in TASKS.values())
TASK_OR_AUTO = one_of("auto", TASKS)

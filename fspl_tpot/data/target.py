"""The tasks, and the target: class labels of any type as integer codes, or numbers as floats."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.utils import column_or_1d

from fspl_tpot.data.containers import MAX_CLASSES, MAX_ROWS_BY_CLASSES, check_size
from fspl_tpot.data.label_spelling import merge_spellings, spelt_as_known
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.errors import InputWarning
from fspl_tpot.runtime.parameters import check, one_of

CLASSIFICATION = "classification"
REGRESSION = "regression"
#: The task of a target that is a time, and whether an event happened then.
SURVIVAL = "survival"
#: The task of several targets at once, each of which has a task of its own.
SEVERAL = "several"

#: Up to this many distinct labels can be classes, however few rows each has.
_MAX_SMALL_CLASSES = 30
#: Beyond that, whole numbers can be classes only if they have this many rows each on average.
_MIN_ROWS_PER_NUMERIC_CLASS = 3
#: Beyond that too, no labels are classes if there are more of them than this for each row.
_MAX_CLASSES_PER_ROW = 0.9
#: Whole numbers with more distinct values than this are inferred to be a quantity. The number of
#: rows has no say, so that more rows never turn a quantity into classes.
_MAX_INFERRED_CLASSES = 20
#: Whole numbers with up to this many distinct values are taken as classes without a warning.
_MAX_EVIDENT_CLASSES = 10
#: A value is rare if it has fewer rows than this.
_RARE_BELOW_ROWS = 3
#: Many whole numbers are evidently a quantity if more than this share of them are rare.
_MAX_RARE_SHARE = 0.1
#: A numeric target is cut into at most this many quantile bins, to split and sample by.
_MAX_STRATA = 10
#: Each of those bins has at least this many rows.
_MIN_ROWS_PER_STRATUM = 10
#: A target counts as skewed if its skewness is above this.
_MIN_SKEWNESS = 1.0
#: Predictions of a skewed target stay above its smallest value divided by this.
_LOWER_BOUND_DIVISOR = 10
#: Predictions of a skewed target stay below its largest value times this.
_UPPER_BOUND_FACTOR = 100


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
    #: If rows with stray numbers were left out, the limits that those were outside of.
    usual_range: tuple[float, float] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def part_names(self) -> list[Any]:
        """Of several targets, the name of each."""
        return [description[0] for description in self.descriptions]

    @property
    def has_several(self) -> bool:
        """Whether these are several targets, each with a task of its own."""
        return bool(self.descriptions)

    @property
    def is_regression(self) -> bool:
        return self.task == REGRESSION

    @property
    def n_events(self) -> int:
        """For survival, the number of rows whose time is not censored."""
        return int(np.count_nonzero(self.values[:, 1]))

    def describe(self) -> str:
        """A sentence that lets the user see whether the target was read as it was meant."""
        if self.task == SURVIVAL:
            return (
                f"The event happened in {self.n_events:,} of {len(self):,} rows, and the other "
                f"{len(self) - self.n_events:,} are censored."
            )
        if self.has_several:
            tasks = ", ".join(f"{name!r} ({task})" for name, task, _ in self.descriptions)
            return f"The targets are {tasks}."
        if self.is_regression:
            return f"The target is a quantity from {self.values.min():g} to {self.values.max():g}."
        sentence = f"The target has {len(self.classes):,} classes."
        if len(self.classes) > 2 and self.classes.dtype.kind in "iuf":
            return f'{sentence} If its numbers are a quantity, set the task to "regression".'
        return sentence

    @property
    def n_outputs(self) -> int:
        """The columns of a model's predictions: one per class, or one per number to predict."""
        if self.has_several:
            return sum(part.n_outputs for part in self.parts)
        if self.is_regression:
            return self.values[0].size
        # Survival has no classes, and its one output is the risk.
        return max(len(self.classes), 1)

    @property
    def parts(self) -> list["Target"]:
        """Each of several targets, or the only one."""
        if not self.has_several:
            return [self]
        parts = []
        for column, (_, task, classes) in zip(self.values.T, self.descriptions, strict=False):
            values = column if task == REGRESSION else column.astype(np.intp)
            parts.append(Target(values, task, classes, self.weights))
        return parts

    def split_outputs(self, outputs: np.ndarray) -> list[tuple["Target", np.ndarray]]:
        """Each of the ``parts`` with its columns of a model's outputs."""
        parts = self.parts
        ends = np.cumsum([part.n_outputs for part in parts])
        outputs_of_parts = np.split(outputs, ends[:-1], axis=1)
        return list(zip(parts, outputs_of_parts, strict=True))

    @property
    def labels(self) -> np.ndarray:
        """The user's own labels; for survival, in the form of scikit-survival."""
        if self.task == SURVIVAL:
            records = [(event, time) for time, event in self.values]
            return np.array(records, dtype=[("event", bool), ("time", float)])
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

        It keeps them from being negative, and a model on a log scale from predicting huge values.
        """
        y = self.values
        if not self.is_regression or y.ndim > 1 or y.min() < 0 or not self.varies:
            return None
        standardised = (y - y.mean()) / y.std()
        skewness = np.mean(standardised**3)
        if skewness > _MIN_SKEWNESS:
            lowest = float(y.min() / _LOWER_BOUND_DIVISOR)
            highest = float(y.max() * _UPPER_BOUND_FACTOR)
            return lowest, highest
        return None

    @property
    def varies(self) -> bool:
        """Whether there is something to learn: two different values or, for survival, an event."""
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
        n_rows = len(self)
        n_bins = np.clip(n_rows // _MIN_ROWS_PER_STRATUM, 1, _MAX_STRATA)
        first_column = self.values.reshape(n_rows, -1)[:, 0]
        ranks = rankdata(first_column, method="ordinal") - 1
        return (ranks * n_bins // n_rows).astype(np.intp)

    def take(self, rows: np.ndarray) -> "Target":
        """The rows at the given positions."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    def encode_like(self, y: Any) -> "Target":
        """Encode other labels in the same way. New classes get the codes after the known ones."""
        y = _column(y, len(y))
        if self.is_regression:
            return Target(_numbers(y), self.task)
        y = spelt_as_known(y, self.classes)
        known = pd.Index(self.classes)
        is_unseen = known.get_indexer(y) < 0
        if is_unseen.any():
            unseen = pd.unique(y[is_unseen])
            known = known.append(pd.Index(unseen))
        return Target(known.get_indexer(y), self.task, np.asarray(known))


def encode_target(
    y: Any, n_rows: int, task: str = "auto", *, regressor: str = "", rows: Any = slice(None)
) -> Target:
    """Check and encode ``y`` for a task, which "auto" infers. Only the given ``rows`` count.

    A classifier passes the name of its ``regressor`` twin, and continuous values are then refused.
    """
    if task == SURVIVAL or is_structured_array(y) or has_several_columns(y):
        raise ValueError(
            "y should be a 1d array: this takes one target of classes or numbers. For several "
            "targets, wrap the model in scikit-learn's MultiOutputRegressor or "
            "MultiOutputClassifier. FSPLSelector, and `fspl select`, take survival times and "
            "several targets."
        )
    check("task", task, TASK_OR_AUTO)
    y = _column(y, n_rows, rows)
    if task == CLASSIFICATION and regressor and _cannot_be_classes(y):
        raise ValueError(
            f"Unknown label type: the target is continuous ({len(np.unique(y))} values in {len(y)} "
            f"rows), and this classifies. For regression, use {regressor}."
        )
    if task == "auto":
        task = _infer_task(y)
    if task == CLASSIFICATION:
        return _classes(y)
    y = _numbers(y)
    if np.ptp(y) == 0:
        cause = "there is 1 sample" if len(y) == 1 else f"it is {y[0]:g} in every row"
        raise ValueError(f"The target does not vary: {cause}.")
    return Target(y, REGRESSION)


def encode_numbers(y: Any, n_rows: int) -> Target:
    """The target of a plain regressor, which may be constant."""
    return Target(_numbers(_column(y, n_rows)), REGRESSION)


def is_structured_array(y: Any) -> bool:
    """Whether ``y`` is an array with named fields."""
    dtype = getattr(y, "dtype", None)
    return bool(getattr(dtype, "names", None))


def has_several_columns(y: Any) -> bool:
    """Whether ``y`` is more than a sequence of labels, or a single column of them."""
    # As objects, the rows of a list may differ in length, and its text is not copied.
    dtype = object if isinstance(y, list) else None
    shape_of_row = np.asarray(y, dtype=dtype).shape[1:]
    return shape_of_row > (1,)


def _column(y: Any, n_rows: int, rows: Any = slice(None)) -> np.ndarray:
    """The labels of the given ``rows`` in one dimension. None may be missing or infinite."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(_as_array(y), warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows in X and {len(y)} labels in y."
        )
    y = y[rows]
    n_missing = np.count_nonzero(pd.isna(y))
    if n_missing:
        raise ValueError(
            f"The target is missing (NaN) in {n_missing} of {len(y)} rows. Drop or label those "
            "rows."
        )
    if y.dtype == object and pd.api.types.infer_dtype(y) != "string":
        y = np.asarray(pd.Series(y, dtype=object).infer_objects())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("The target y contains infinity.")
    return y


def _as_array(y: Any) -> np.ndarray:
    if isinstance(y, list | tuple):
        # Otherwise a NaN among strings turns into "nan".
        return np.array(y, dtype=object)
    is_from_pandas = isinstance(y, pd.Series | pd.Categorical | pd.Index)
    if is_from_pandas and isinstance(y.dtype, pd.CategoricalDtype):
        return np.asarray(y.astype(object))
    return np.asarray(y)


def _cannot_be_classes(y: np.ndarray) -> bool:
    """Whether these are numbers with fractions, or with too many values for their rows."""
    if y.dtype.kind not in "iuf":
        return False
    values = np.unique(y)
    has_fractions = bool((values % 1).any())
    max_classes = max(_MAX_SMALL_CLASSES, len(y) / _MIN_ROWS_PER_NUMERIC_CLASS)
    return has_fractions or len(values) > max_classes


def _infer_task(y: np.ndarray) -> str:
    """The task that the labels suggest. Where whole numbers could be either, a warning says so."""
    if y.dtype.kind not in "iuf":
        return CLASSIFICATION
    if _cannot_be_classes(y):
        return REGRESSION
    values, counts = np.unique(y, return_counts=True)
    if len(values) <= _MAX_EVIDENT_CLASSES:
        return CLASSIFICATION
    if len(values) <= _MAX_INFERRED_CLASSES:
        _warn_of_guess(values, CLASSIFICATION, "a quantity", REGRESSION)
        return CLASSIFICATION
    if np.mean(counts < _RARE_BELOW_ROWS) <= _MAX_RARE_SHARE:
        _warn_of_guess(values, REGRESSION, "codes of classes", CLASSIFICATION)
    return REGRESSION


def _warn_of_guess(values: np.ndarray, task: str, other_meaning: str, other_task: str) -> None:
    warning = InputWarning(
        f"The target has {len(values)} different whole numbers, from {values[0]:.0f} to "
        f"{values[-1]:.0f}, and the task is taken to be {task}.",
        f'If they are {other_meaning}, pass task="{other_task}".',
        f"If they are {other_meaning}, use --task {other_task}.",
    )
    warnings.warn(warning, stacklevel=4)


def _numbers(y: np.ndarray) -> np.ndarray:
    numbers = pd.to_numeric(y, errors="coerce") if y.dtype.kind in "OSU" else y
    if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        example = y[np.argmax(pd.isna(numbers))]
        raise ValueError(f"Regression needs a target of numbers, and it holds {str(example)!r}.")
    return numbers.astype(float)


def _classes(y: np.ndarray) -> Target:
    try:
        classes, codes = _sorted_classes_and_codes(y)
    except TypeError as error:
        raise ValueError("The target mixes text and numbers. Convert it to one type.") from error
    classes, codes = merge_spellings(classes, codes)
    if len(classes) > max(_MAX_SMALL_CLASSES, _MAX_CLASSES_PER_ROW * len(y)):
        raise ValueError(f"The target has {len(classes)} values in {len(y)} rows: not classes.")
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {classes.tolist()[0]!r}. At least two are needed."
        )
    check_size(len(classes), MAX_CLASSES, "classes", "Merge the rare ones")
    check_size(len(classes) * len(y), MAX_ROWS_BY_CLASSES, "rows times classes", "Use fewer rows")
    return Target(codes, CLASSIFICATION, classes)


def _sorted_classes_and_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if y.dtype != object:
        return np.unique(y, return_inverse=True)
    # Only the distinct labels are sorted, since sorting millions of strings is slow.
    positions, distinct = pd.factorize(y)
    classes, ranks = np.unique(distinct, return_inverse=True)
    return classes, ranks[positions]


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

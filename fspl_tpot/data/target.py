"""The target: class labels of any type as integer codes, or numbers as floats.

Inside the package, the type of ``y`` tells the task.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.utils import column_or_1d

from fspl_tpot.data.size_limits import MAX_CLASSES, MAX_ROWS_BY_CLASSES, check_size
from fspl_tpot.runtime.checks import check_choice

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
_MAX_SMALL_CLASSES = 30
_MAX_STRATA = 10


class Labels(NamedTuple):
    """Codes into ``classes`` or, for regression, floats and no classes."""

    values: np.ndarray
    classes: np.ndarray

    @property
    def task(self) -> str:
        return task_of(self.values)

    @property
    def original(self) -> np.ndarray:
        """The user's labels."""
        return self.values if is_continuous(self.values) else self.classes[self.values]


def is_continuous(y: np.ndarray) -> bool:
    """Whether an encoded target is for regression."""
    return y.dtype.kind == "f"


def task_of(y: np.ndarray) -> str:
    """The task of an encoded target."""
    return REGRESSION if is_continuous(y) else CLASSIFICATION


def strata(y: np.ndarray) -> np.ndarray:
    """Codes to sample and split by: the classes, or up to ten quantile bins of ten rows or more."""
    if not is_continuous(y):
        return y
    count = np.clip(len(y) // 10, 1, _MAX_STRATA)
    return ((rankdata(y, method="ordinal") - 1) * count // len(y)).astype(np.intp)


def encode_target(y: Any, n_rows: int, task: str = "auto") -> Labels:
    """Check and encode ``y`` for a task, which "auto" infers."""
    check_choice("task", task, ("auto", *TASKS))
    y = _column(y, n_rows)
    if task == CLASSIFICATION or (task == "auto" and not _measures(y)):
        return _classes(y)
    if np.ptp(y := _numbers(y)) == 0:
        cause = "there is 1 sample" if len(y) == 1 else f"it is {y[0]:g} in every row"
        raise ValueError(f"The target does not vary: {cause}.")
    return Labels(y, np.empty(0))


def encode_labels(y: Any, n_rows: int, *, for_regression: str = "a regressor") -> Labels:
    """The target of a classifier, whose error for a continuous one names ``for_regression``."""
    y = _column(y, n_rows)
    if _cannot_be_classes(y):
        raise ValueError(
            f"Unknown label type: the target is continuous ({len(np.unique(y))} values in {len(y)} "
            f"rows), and this classifies. For regression, use {for_regression}."
        )
    return _classes(y)


def encode_numbers(y: Any, n_rows: int) -> np.ndarray:
    """The target of a plain regressor, which may be constant."""
    return _numbers(_column(y, n_rows))


def codes_of(y: Any, classes: np.ndarray) -> Labels:
    """Number ``y`` by known classes. Labels that are not among them get the codes after theirs."""
    y = column_or_1d(np.asarray(y), warn=True)
    if not len(classes):
        return Labels(y.astype(float), classes)
    known = pd.Index(classes)
    unseen = pd.unique(y[known.get_indexer(y) < 0])
    if len(unseen):
        known = known.append(pd.Index(unseen))
    return Labels(known.get_indexer(y), np.asarray(known))


def _column(y: Any, n_rows: int) -> np.ndarray:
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
    if missing := int(pd.isna(y).sum()):
        raise ValueError(
            f"The target is missing (NaN) in {missing} of {len(y)} rows. Drop or label those rows."
        )
    if y.dtype == object:
        y = np.asarray(pd.Series(y, dtype=object).infer_objects())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("The target y contains infinity.")
    return y


def _cannot_be_classes(y: np.ndarray) -> bool:
    if y.dtype.kind not in "iuf":
        return False
    values = np.unique(y)
    return bool((values % 1).any()) or len(values) > max(_MAX_SMALL_CLASSES, len(y) / 3)


def _measures(y: np.ndarray) -> bool:
    """Whole numbers measure something if there are many, and they thin out as counts do."""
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


def _classes(y: np.ndarray) -> Labels:
    try:
        classes, codes = np.unique(y, return_inverse=True)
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
    return Labels(codes, classes)

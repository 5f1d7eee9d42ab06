"""Class labels of any type, as codes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

_MAX_SMALL_CLASSES = 30


class Labels(NamedTuple):
    """``classes[codes]`` gives the user's labels back."""

    codes: np.ndarray
    classes: np.ndarray


def encode_labels(
    y: Any, n_rows: int, *, for_regression: str = "scikit-learn's SelectFromModel(LassoCV())"
) -> Labels:
    """Check that ``y`` holds two classes or more, and number them in sorted order.

    ``for_regression`` is what the error recommends for a continuous target.
    """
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
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError("The target mixes text and numbers. Convert it to one type.") from error
    if y.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("The target y contains infinity.")
    crowded = len(classes) > max(_MAX_SMALL_CLASSES, len(y) / 3)
    if (y.dtype.kind == "f" and (classes % 1).any()) or (crowded and y.dtype.kind in "iuf"):
        raise ValueError(
            f"Unknown label type: the target is continuous ({len(classes)} values in {len(y)} "
            f"rows), and this classifies. For regression, use {for_regression}."
        )
    if crowded and len(classes) > 0.9 * len(y):
        raise ValueError(f"The target has {len(classes)} values in {len(y)} rows: not classes.")
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {classes.tolist()[0]!r}. At least two are needed."
        )
    return Labels(codes, classes)


def codes_of(y: Any, classes: np.ndarray) -> Labels:
    """Number ``y`` by known classes. Labels that are not among them get the codes after theirs."""
    y = column_or_1d(np.asarray(y), warn=True)
    known = pd.Index(classes)
    unseen = pd.unique(y[known.get_indexer(y) < 0])
    if len(unseen):
        known = known.append(pd.Index(unseen))
    return Labels(known.get_indexer(y), np.asarray(known))

"""Recording the names of the features in ``fit``, and checking them afterwards."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Table, as_table, is_sparse_frame
from fspl_tpot.runtime.errors import list_names


def check_names(estimator: BaseEstimator, X: Table, *, reset: bool) -> Table:
    """Record or verify the names and number of the features, and return ``as_table(X)``."""
    table = as_table(X)
    validate_data(estimator, table, reset=reset, skip_check_array=True)
    # scikit-learn checks names only if they are strings.
    is_unchecked = isinstance(table, pd.DataFrame) and not hasattr(estimator, "feature_names_in_")
    if reset:
        estimator._labels = table.columns if is_unchecked else None
    elif is_unchecked and (known := getattr(estimator, "_labels", None)) is not None:
        moved = [(was, now) for was, now in zip(known, table.columns, strict=True) if was != now]
        if moved and not set(known).isdisjoint(table.columns):
            raise ValueError(
                f"Column {moved[0][1]!r} is where {moved[0][0]!r} was in fit. Use the same order."
            )
    return table


def input_names(estimator: BaseEstimator, given: Any = None) -> np.ndarray:
    """The names that ``get_feature_names_out(given)`` starts from."""
    if not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)
    known = getattr(estimator, "feature_names_in_", None)
    count = estimator.n_features_in_
    if given is None:
        if known is not None:
            return known.copy()
        labels = getattr(estimator, "_labels", None)
        if labels is not None and not labels.equals(pd.RangeIndex(count)):
            return labels.to_numpy(dtype=object)
        given = [f"x{i}" for i in range(count)]
    if known is not None and not np.array_equal(known, given):
        raise ValueError("input_features is not equal to feature_names_in_")
    if len(given) != count:
        raise ValueError(
            f"input_features should have length equal to number of features ({count}), got "
            f"{len(given)}"
        )
    return np.fromiter(given, dtype=object)


def feature_mask(names: pd.Index, wanted: Any, parameter: str) -> np.ndarray:
    """The features that a parameter names: by name, by position or as a mask."""
    mask = np.zeros(len(names), dtype=bool)
    wanted = _as_list(wanted, names)
    if wanted and all(isinstance(item, bool | np.bool_) for item in wanted):
        if len(wanted) != len(names):
            raise ValueError(f"{parameter} is a mask of {len(wanted)} for {len(names)} features.")
        return np.array(wanted)
    for item in wanted:
        if item in names:
            mask[names.get_loc(item)] = True
        elif isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            mask[int(item)] = True
        else:
            raise ValueError(f"{parameter} has {item!r}, which is no feature's name or position.")
    return mask


def _as_list(wanted: Any, names: pd.Index) -> list[Any]:
    if wanted is None:
        return []
    is_one_name = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    is_name_of_several_levels = isinstance(wanted, tuple) and wanted in names.to_flat_index()
    return [wanted] if is_one_name or is_name_of_several_levels else list(wanted)


def aligned(estimator: BaseEstimator, X: Table, needed: np.ndarray) -> Table:
    """``X`` with the columns of ``fit``. A frame needs only the ``needed`` ones, in any order."""
    table = as_table(X)
    names = input_names(estimator)
    is_named = hasattr(estimator, "feature_names_in_") or estimator._labels is not None
    if not is_named or not isinstance(table, pd.DataFrame):
        return check_names(estimator, table, reset=False)
    is_in_order = table.shape[1] == len(names) and (table.columns.to_numpy(object) == names).all()
    if not is_in_order:
        table = _with_columns(table, pd.Index(names), needed)
        table = check_names(estimator, table, reset=False)
    if len(table) > 1 and not is_sparse_frame(table):
        is_empty = table.isna().all().to_numpy() & needed
        if is_empty.any():
            message = f"The model reads {list_names(names[is_empty])}, which is empty."
            warnings.warn(message, stacklevel=4)
    return table


def _with_columns(frame: pd.DataFrame, names: pd.Index, needed: np.ndarray) -> pd.DataFrame:
    """The frame with exactly these columns, if it has the needed ones. The others may be blank."""
    if not names[needed].isin(frame.columns).all():
        return frame
    if is_sparse_frame(frame):
        return frame.reindex(columns=names, fill_value=0)
    return frame[names[needed]].reindex(columns=names)

"""Rows are paired by position. This checks that their pandas indexes do not say otherwise."""

import warnings
from typing import Any

import pandas as pd

#: Two indexes name the same samples if they have more than this share of their names in common.
_MIN_COMMON_SHARE = 0.5


def check_row_order(**arguments: Any) -> None:
    """Compare the index of each pandas object among the ``arguments`` with that of the first."""
    indexes = {
        name: value.index
        for name, value in arguments.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    }
    if not indexes:
        return
    first, *others = indexes
    for other in others:
        _compare(first, indexes[first].to_flat_index(), other, indexes[other].to_flat_index())


def _compare(first: str, first_index: pd.Index, other: str, other_index: pd.Index) -> None:
    # Different lengths are refused elsewhere, with a message of their own.
    if len(first_index) != len(other_index) or first_index.equals(other_index):
        return
    is_common = other_index.isin(first_index)
    is_moved = is_common & (first_index.to_numpy(object) != other_index.to_numpy(object))
    if not is_moved.any():
        return
    has_same_names = is_common.all() and first_index.isin(other_index).all()
    # An index of 0, 1, 2 and so on may be left from a reset, and then names no sample.
    positions = pd.RangeIndex(len(first_index))
    are_both_named = not first_index.equals(positions) and not other_index.equals(positions)

    row = is_moved.argmax()
    found = (
        f"where {first} has the index {first_index.tolist()[row]!r}, {other} has "
        f"{other_index.tolist()[row]!r}. Rows are paired by position. To pair them by index, pass "
        f"{other}.loc[{first}.index]. If the order is right, pass {other}.to_numpy()."
    )
    if has_same_names and are_both_named:
        raise ValueError(f"{first} and {other} have the same samples in another order: {found}")
    shares_most_names = are_both_named and is_common.mean() > _MIN_COMMON_SHARE
    if has_same_names or shares_most_names:
        warnings.warn(f"{first} and {other} may be in different orders: {found}", stacklevel=4)

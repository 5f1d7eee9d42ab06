"""The targets of more than one column: survival times, and several targets at once."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.survival_names import (
    check_event_name,
    check_no_delayed_entry,
    flag_names,
    says_censored,
)
from fspl_tpot.data.target import (
    SEVERAL,
    SURVIVAL,
    Target,
    encode_target,
    has_several_columns,
    is_structured_array,
)
from fspl_tpot.runtime.errors import InputError, InputWarning, list_names

#: Two columns with these names are a survival target, even if the user names no task.
_SURVIVAL_NAMES = ({"time", "event"}, {"time", "status"})
#: A column with such a name may be a survival time.
_TIME = re.compile("time|days|months|years|duration|surv")


def encode_any_target(y: Any, n_rows: int, task: str, rows: Any = slice(None)) -> Target:
    """``encode_target``, which also takes survival times and several targets."""
    # A structured array is the form in which scikit-survival holds a target.
    is_survival = task == SURVIVAL or is_structured_array(y)
    if hasattr(type(y), "to_pandas"):
        y = y.to_pandas()
    elif sparse.issparse(y):
        y = to_dense(y)
    if not is_survival and not has_several_columns(y):
        return encode_target(y, n_rows, task, rows=rows)
    frame = pd.DataFrame(y)
    if len(frame) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X and {len(frame)} in y.")
    names = {_plain_name(name) for name in frame.columns}
    if is_survival or task == "auto":
        check_no_delayed_entry(frame, is_survival=is_survival)
    flags = flag_names(frame)
    has_censoring_flag = frame.shape[1] == 2 and len(flags) == 1 and says_censored(flags[0])
    if is_survival or (task == "auto" and has_censoring_flag):
        for name in flags:
            check_event_name(name, is_structured=is_structured_array(y))
    if is_survival or (task == "auto" and names in _SURVIVAL_NAMES):
        return _survival(frame.iloc[rows])
    if task == "auto":
        _warn_if_like_survival(frame)
    return _several_targets(frame, task, rows)


def holds_durations(y: Any) -> bool:
    """Whether the times of a survival target are durations, and not plain numbers."""
    if hasattr(type(y), "to_pandas"):
        y = y.to_pandas()
    return any(dtype.kind == "m" for dtype in pd.DataFrame(y).dtypes)


def target_column_names(y: Any) -> tuple[str, ...]:
    """The names of a target's columns. Those of a plain array have none."""
    names = y.dtype.names if is_structured_array(y) else getattr(y, "columns", ())
    return tuple(name for name in names if isinstance(name, str))


def _plain_name(name: Any) -> str:
    return str(name).strip().lower()


def _warn_if_like_survival(frame: pd.DataFrame) -> None:
    """Warn of two columns of which one holds only 0 and 1, if a name speaks of time."""
    if frame.shape[1] != 2:
        return
    names_a_time = any(_TIME.search(_plain_name(name)) for name in frame.columns)
    if len(flag_names(frame)) == 1 and names_a_time:
        warning = InputWarning(
            f"{list_names(frame.columns)} count as two targets, so no time is censored.",
            'For survival, pass task="survival".',
            "For survival, name the event with --event.",
        )
        warnings.warn(warning, stacklevel=3)


def _several_targets(frame: pd.DataFrame, task: str, rows: Any) -> Target:
    columns = []
    descriptions = []
    for name, column in frame.items():
        try:
            part = encode_target(column, len(frame), task, rows=rows)
        except ValueError as error:
            raise ValueError(f"In the target {name!r}: {error}") from None
        columns.append(part.values)
        descriptions.append((name, part.task, part.classes))
    values = np.column_stack(columns).astype(float)
    return Target(values, SEVERAL, descriptions=tuple(descriptions))


def _survival(frame: pd.DataFrame) -> Target:
    times, events = _time_and_event_columns(frame)
    n_missing = np.count_nonzero(frame.isna().any(axis=1))
    if n_missing:
        raise ValueError(f"The time or the event is missing in {n_missing} of {len(frame)} rows.")
    event_values = _checked_events(events)
    time_values = _checked_times(times)
    return Target(np.column_stack([time_values, event_values]), SURVIVAL)


def _time_and_event_columns(frame: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The time comes first, unless the names or the types of the columns say otherwise."""
    if frame.shape[1] != 2:
        raise InputError(
            "A survival target has two columns: the time, and whether the event happened.",
            "Pass both in y.",
            "Name the second with --event.",
        )
    first = frame.iloc[:, 0]
    second = frame.iloc[:, 1]
    is_event_first = (
        first.dtype.kind == "b"
        or _plain_name(first.name) in ("event", "status")
        or _plain_name(second.name) == "time"
    )
    if is_event_first:
        return second, first
    return first, second


def _checked_events(events: pd.Series) -> np.ndarray:
    invalid = events[~events.isin([0, 1, False, True])].tolist()
    if invalid:
        raise ValueError(
            f"The event {events.name!r} holds {invalid[0]!r}. It must be 1 where it happened, "
            "and 0 where the time is censored."
        )
    numbers = events.astype(float)
    if not numbers.any():
        raise ValueError(f"There is no event: {events.name!r} is 0 in every row.")
    return numbers.to_numpy(float)


def _checked_times(times: pd.Series) -> np.ndarray:
    numbers = times.dt.total_seconds() if times.dtype.kind == "m" else times
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ValueError(f"The time {times.name!r} must be a number or a duration in every row.")
    if numbers.min() < 0:
        raise ValueError(f"The time {times.name!r} holds {times.min()}, and must not be negative.")
    return numbers.to_numpy(float)


def concordance(target: Target, risks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Harrell's index for each row of ``weights``: how often the earlier event had more risk."""
    times, events = target.values.T
    event_rows = np.flatnonzero(events)
    # These matrices pair each event, along the first axis, with every row, along the second.
    event_times = times[event_rows, None]
    # A row that is censored at the time of an event has outlived that event.
    outlives = (times > event_times) | ((times == event_times) & (events == 0))
    # A pair earns 1 if the event had the higher risk, 0.5 for a tie, and otherwise 0.
    credit = outlives * (np.sign(risks[event_rows, None] - risks) + 1) / 2

    def weighted_sum(pairs: np.ndarray) -> np.ndarray:
        return ((weights[:, event_rows] @ pairs) * weights).sum(axis=1)

    earned = weighted_sum(credit)
    possible = weighted_sum(outlives)
    # Rows without any pair to compare get the score of guessing.
    return np.where(possible > 0, earned / np.maximum(possible, 1e-300), 0.5)

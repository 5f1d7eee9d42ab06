"""The targets of more than one column: survival times, and several targets at once."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import PoissonRegressor

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.target import SEVERAL, SURVIVAL, Target, encode_target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime.errors import InputError, InputWarning, list_names

_SURVIVAL_NAMES = ({"time", "event"}, {"time", "status"})
_TIME = re.compile("time|days|months|years|duration|surv")


def encode_any_target(y: Any, n_rows: int, task: str, rows: Any = slice(None)) -> Target:
    """``encode_target``, which also takes survival times and several targets."""
    is_structured = bool(getattr(getattr(y, "dtype", None), "names", None))
    y = y.to_pandas() if hasattr(type(y), "to_pandas") else to_dense(y) if sparse.issparse(y) else y
    is_wide = is_structured or np.asarray(y, dtype=object if isinstance(y, list) else None).shape[
        1:
    ] > (1,)
    if not is_wide and task != SURVIVAL:
        return encode_target(y, n_rows, task, rows=rows)
    frame = pd.DataFrame(y)
    if len(frame) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X and {len(frame)} in y.")
    names = {str(name).strip().lower() for name in frame.columns}
    if is_structured or task == SURVIVAL or (task == "auto" and names in _SURVIVAL_NAMES):
        return _survival(frame.iloc[rows])
    is_flag = [column.isin([0, 1]).all() for _, column in frame.items()]
    if task == "auto" and sorted(is_flag) == [False, True] and _TIME.search(" ".join(names)):
        problem = f"{list_names(frame.columns)} count as two targets, so no time is censored."
        remedies = (
            'For survival, pass task="survival".',
            "For survival, name the event with --event.",
        )
        warnings.warn(InputWarning(problem, *remedies), stacklevel=2)
    parts = []
    for name, column in frame.items():
        try:
            parts.append(encode_target(column, n_rows, task, rows=rows))
        except ValueError as error:
            raise ValueError(f"In the target {name!r}: {error}") from None
    kinds = tuple(
        (name, part.task, part.classes) for name, part in zip(frame.columns, parts, strict=True)
    )
    return Target(
        np.column_stack([part.values for part in parts]).astype(float), SEVERAL, descriptions=kinds
    )


def _survival(frame: pd.DataFrame) -> Target:
    if frame.shape[1] != 2:
        problem = "A survival target has two columns: the time, and whether the event happened."
        raise InputError(problem, "Pass both in y.", "Name the second with --event.")
    (_, times), (_, events) = frame.items()
    if (
        times.dtype.kind == "b"
        or str(times.name).strip().lower() in ("event", "status")
        or str(events.name).strip().lower() == "time"
    ):
        times, events = events, times
    if missing := int(frame.isna().any(axis=1).sum()):
        raise ValueError(f"The time or the event is missing in {missing} of {len(frame)} rows.")
    if others := events[~events.isin([0, 1, False, True])].head(1).tolist():
        raise ValueError(
            f"The event {events.name!r} holds {others[0]!r}. It must be 1 where it happened, "
            "and 0 where the time is censored."
        )
    if not (events := events.astype(float)).any():
        raise ValueError(f"There is no event: {events.name!r} is 0 in every row.")
    numbers = times.dt.total_seconds() if times.dtype.kind == "m" else times
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ValueError(f"The time {times.name!r} must be a number or a duration in every row.")
    if numbers.min() < 0:
        raise ValueError(f"The time {times.name!r} holds {times.min()}, and must not be negative.")
    return Target(np.column_stack([numbers.to_numpy(float), events.to_numpy(float)]), SURVIVAL)


def expected_events(target: Target, basis: np.ndarray | None = None) -> np.ndarray:
    """Each row's cumulative hazard at its time, by a Cox model on ``basis``.

    The event less this is the martingale residual, whose mean is zero however rows are censored.
    """
    (times, events), weights = target.values.T, unit_weights(target)
    moment, risks = np.unique(times, return_inverse=True)[1], np.ones(len(times))
    for round in range(4 if basis is not None and basis.size else 1)[::-1]:
        at_risk = np.cumsum(np.bincount(moment, weights * risks)[::-1])[::-1]
        baseline = np.cumsum(np.bincount(moment, weights * events) / at_risk)[moment]
        if round:  # Given Breslow's baseline, the Cox model is a Poisson regression.
            exposure = np.maximum(baseline, 1e-9)
            risks = (
                PoissonRegressor(alpha=1e-3)
                .fit(basis, events / exposure, weights * exposure)
                .predict(basis)
            )
    return baseline * risks


def concordance(target: Target, risks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Harrell's index for each row of ``weights``: how often the earlier event had more risk."""
    times, events = target.values.T
    first = np.flatnonzero(events)
    is_later = (times > times[first, None]) | ((times == times[first, None]) & (events == 0))
    is_right = is_later * (np.sign(risks[first, None] - risks) + 1) / 2
    right, pairs = (
        ((weights[:, first] @ part) * weights).sum(axis=1) for part in (is_right, is_later)
    )
    return np.where(pairs > 0, right / np.maximum(pairs, 1e-300), 0.5)

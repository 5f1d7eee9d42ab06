"""The one step that validates a user's input, and the object that everything after it takes."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Table, as_table, column_names, take_rows
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.data.leaks import LeakWarning, find_leaks
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.data.splits import Fold, make_folds
from fspl_tpot.data.target import Target, encode_target
from fspl_tpot.data.weights import with_weights


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated rows. Types are inferred, and nothing has been fitted."""

    features: ParsedTable
    target: Target
    #: The user's whole table, and the positions of these rows in it.
    original: Table
    rows: np.ndarray
    groups: np.ndarray | None = None  #: integer codes
    times: np.ndarray | None = None
    #: The names of the features that are copies of the target.
    leaks: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        return self.target.task

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape

    @property
    def names(self) -> pd.Index:
        return column_names(self.original)

    @property
    def raw(self) -> Table:
        """These rows as the user gave them, for the user's own scorer or estimator."""
        return take_rows(self.original, self.rows)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The rows at the given positions."""
        return replace(
            self,
            features=self.features.take(rows),
            target=self.target.take(rows),
            rows=self.rows[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def split(self, cv: Any, seed: int) -> list[Fold]:
        """Folds that respect the groups and the time."""
        return make_folds(self.target, cv, seed=seed, groups=self.groups, times=self.times)


def validate_input(
    X: Table,
    y: Any,
    *,
    task: str = "auto",
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    always_keep: Any = None,
    day_first: bool | None = None,
    regressor: str = "",
) -> Dataset:
    """Check the input of any entry point, infer its task and types, and warn of leaks.

    ``y`` may already be a ``Target``. ``regressor`` is as in ``encode_target``.
    """
    X = as_table(X)
    n_rows = X.shape[0]
    target = y if isinstance(y, Target) else encode_target(y, n_rows, task, regressor=regressor)
    target = with_weights(target, sample_weight, class_weight)
    if target.weights is not None and not target.take(np.flatnonzero(target.weights)).varies:
        raise ValueError("The weights leave only one class or value of the target.")
    required = None
    if always_keep is not None:
        required = feature_mask(column_names(X), always_keep, "always_keep")
    features = infer_and_parse(X, required, day_first)
    positions = find_leaks(features, target)
    if leaks := tuple(map(str, column_names(X)[positions])) if positions else ():
        warnings.warn(
            f"Likely leak: {', '.join(map(repr, leaks[:10]))} is a copy of the target. Drop it "
            "unless it is known at the time of prediction.",
            LeakWarning,
            stacklevel=3,
        )
    groups, times = check_groups(groups, n_rows), check_times(times, n_rows)
    return Dataset(features, target, X, np.arange(n_rows), groups, times, leaks)


def check_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """The groups as integer codes."""
    if groups is None:
        return None
    codes = pd.factorize(np.ravel(groups))[0]
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes)} values for {n_rows} rows.")
    if missing := int((codes < 0).sum()):
        raise ValueError(f"The group is missing in {missing} of {n_rows} rows.")
    return codes


def check_times(times: Any, n_rows: int) -> np.ndarray | None:
    """The times as an array that can be sorted."""
    if times is None:
        return None
    times = np.asarray(times)
    if times.shape != (n_rows,):
        raise ValueError(f"times has the shape {times.shape} for {n_rows} rows.")
    if missing := int(pd.isna(times).sum()):
        raise ValueError(f"The time is missing in {missing} of {n_rows} rows.")
    if isinstance(times[0], str):
        raise ValueError("times holds text. Convert it to numbers or dates.")
    return times

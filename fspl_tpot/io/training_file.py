"""A file split into what a model may see, what it predicts, and how its rows may be divided."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Category, Date, Number, infer_type
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.parsing import are_numbers
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SEVERAL, SURVIVAL
from fspl_tpot.io.column_checks import check_columns, refuse_annotations
from fspl_tpot.io.reading import read_cells, read_frame
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.io.target_column import parse_events, parse_known, parse_target
from fspl_tpot.runtime.progress import progress_bar


class Roles(NamedTuple):
    """The columns that are no features, and the features to read as ``categorical``."""

    targets: Sequence[str]
    drop: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    #: With this, the target is a survival time.
    event: str | None = None
    categorical: Sequence[str] = ()
    #: The values of ``event`` that mean that it happened, if that is not 1.
    event_values: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """The columns that are no features."""
        named = (*self.targets, *self.drop, self.group, self.time, self.weight, self.event)
        return list(dict.fromkeys(filter(None, named)))

    @property
    def written(self) -> list[str]:
        """The columns that an output has beside the kept features."""
        return self._replace(drop=()).names

    def found_in(self, source: TableFile) -> "Roles":
        """The same columns, named exactly as the file has them."""

        def find_one(name: str | None) -> str | None:
            return source.find(name) if name else name

        def find_all(names: Sequence[str]) -> Sequence[str]:
            return [source.find(name) for name in names] if names else names

        return Roles(
            targets=find_all(self.targets),
            drop=find_all(self.drop),
            group=find_one(self.group),
            time=find_one(self.time),
            weight=find_one(self.weight),
            event=find_one(self.event),
            categorical=find_all(self.categorical),
            event_values=self.event_values,
        )

    def features_of(self, source: TableFile) -> pd.Index:
        """The file's other columns."""
        features = pd.Index(source.names).drop(self.found_in(source).names)
        if source.sample_column in features:
            features = features.drop(source.sample_column)
        if features.empty:
            raise ValueError(f"{source.path} has no column to learn from besides {self.names}.")
        return features


@dataclass(frozen=True, eq=False)
class TrainingFile:
    """A table to learn from. The target, the group, the time and the weight are not among ``X``."""

    X: pd.DataFrame
    y: Any  #: a frame for survival and for several targets
    source: TableFile
    groups: pd.Series | None = None
    times: pd.Series | None = None
    task: str = CLASSIFICATION
    weights: pd.Series | None = None

    @classmethod
    def load(cls, source: TableFile, roles: Roles, task: str = "auto") -> "TrainingFile":
        """Read and check all rows of an open file."""
        _warn_if_header_holds_values(source)
        roles = roles.found_in(source)
        refuse_annotations(source)
        group_and_event = [name for name in (roles.group, roles.event) if name]
        as_text = [*roles.targets, *group_and_event, *roles.categorical]
        with progress_bar("Reading") as update:
            frame = read_frame(source, as_text, update, keep=roles.names)
        not_numbers = [*group_and_event, *roles.categorical, *roles.drop]
        if task == CLASSIFICATION:
            not_numbers += roles.targets
        check_columns(frame, roles.targets, skip=not_numbers)
        training = cls.from_frame(frame, source, roles, task)
        # Empty columns without a name are dropped in reading, so the header cannot tell this.
        if training.X.empty:
            raise ValueError(f"{source.path} has no column to learn from besides {roles.names}.")
        return training

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, source: TableFile, roles: Roles, task: str
    ) -> "TrainingFile":
        """Split a frame that holds the columns with a role, and any of the others."""
        y, task = _target_and_task(frame, source, roles, task)
        groups = None if roles.group is None else frame[roles.group]
        weights = None if roles.weight is None else _check_weights(frame[roles.weight])
        times = None if roles.time is None else _parse_times(frame[roles.time])
        features = frame.drop(columns=roles.names, errors="ignore")
        X = with_categories(features, roles.categorical)
        return cls(X, y, source, groups=groups, times=times, task=task, weights=weights)

    @property
    def by_row(self) -> dict[str, Any]:
        """The other arguments of an estimator's ``fit``."""
        return {"groups": self.groups, "times": self.times, "sample_weight": self.weights}

    def take(self, rows: np.ndarray) -> "TrainingFile":
        """The rows at the given positions."""
        taken = {}
        for field in ("X", "y", "groups", "times", "weights"):
            values = getattr(self, field)
            if values is not None:
                taken[field] = values.iloc[rows]
        return replace(self, **taken)


def without_missing_targets(source: TableFile, roles: Roles, task: str = "auto") -> TableFile:
    """The file without the rows that lack a target or an event. A warning counts them."""
    names = list(dict.fromkeys(filter(None, [*roles.targets, roles.event])))
    if not names:
        return source
    cells = read_cells(source, names)
    column_task = REGRESSION if roles.event else task
    is_known = np.ones(len(cells), dtype=bool)
    for name in names:
        known = parse_known(cells[name], column_task, source.decimal_of(name))
        is_known &= cells.index.isin(known.index)
    if is_known.all():
        return source
    shown = " or ".join(map(repr, names))
    if not is_known.any():
        raise ValueError(f"Every row of {source.path} lacks {shown}.")
    n_missing = np.count_nonzero(~is_known)
    warnings.warn(f"Left out {n_missing:,} of {len(cells):,} rows that lack {shown}.", stacklevel=2)
    return source.take(np.flatnonzero(is_known))


def with_categories(X: pd.DataFrame, categorical: Sequence[str] = ()) -> pd.DataFrame:
    """Mark the categories: a part of the rows could take the levels 1, 2 and 3+ for numbers."""
    names = [name for name in X if name in categorical]
    text = X.select_dtypes(exclude=["number", "bool", "category"])
    text = text.drop(columns=names, errors="ignore")
    names += [name for name in text if isinstance(infer_type(text[name]), Category)]
    if not names:
        return X
    # ``X.astype`` with a dict would take every other column apart too.
    parts = [X.drop(columns=names), X[names].astype("category")]
    return pd.concat(parts, axis=1)[X.columns]


def _warn_if_header_holds_values(source: TableFile) -> None:
    """Warn if at most one name is a word, as in a row of numbers with its label."""
    if not source.format.header or source.format.transpose or len(source.names) <= 2:
        return
    words = (name for name in source.names if not are_numbers([name]))
    first_two_words = list(islice(words, 2))
    if len(first_two_words) < 2:
        warnings.warn(
            f"The column names of {source.path} are numbers, such as {source.names[:3]}. If its "
            "first line holds values, use --no-header, and give --target a position from 1.",
            stacklevel=2,
        )


def _target_and_task(
    frame: pd.DataFrame, source: TableFile, roles: Roles, task: str
) -> tuple[Any, str]:
    """What is predicted, and the task that it shows, unless there are several targets."""
    decimals = {name: source.decimal_of(name) for name in roles.targets}
    if roles.event:
        columns = [parse_target(frame[name], REGRESSION, mark) for name, mark in decimals.items()]
        if task not in ("auto", SURVIVAL):
            raise ValueError(f"--event is for survival, and --task is {task}.")
        task = SURVIVAL
        decimal = source.decimal_of(roles.event)
        columns.append(parse_events(frame[roles.event], roles.event_values, decimal))
    else:
        columns = [parse_target(frame[name], task, mark) for name, mark in decimals.items()]

    y = pd.concat(columns, axis=1) if len(columns) > 1 else columns[0]
    inferred_task = encode_any_target(y, len(y), task).task
    if inferred_task == SEVERAL:
        return y, task
    return y, inferred_task


def _check_weights(weights: pd.Series) -> pd.Series:
    """The weights, unless one of them is not a number."""
    if weights.dtype.kind not in "biuf" or weights.isna().any():
        raise ValueError(f"The weight {weights.name!r} must be a number in every row.")
    return weights


def _parse_times(times: pd.Series) -> pd.Series:
    column = Number() if times.dtype.kind in "iuf" else infer_type(times)
    if not isinstance(column, Number | Date):
        raise ValueError(f"The time column {times.name!r} must hold numbers or dates (2024-01-31).")
    parsed = pd.Series(column.parse(times), index=times.index, name=times.name)
    n_missing = int(parsed.isna().sum())
    if n_missing:
        raise ValueError(f"The time {times.name!r} is missing in {n_missing} of {len(times)} rows.")
    return parsed

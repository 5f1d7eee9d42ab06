"""A file split into what a model may see, what it predicts, and how its rows may be divided."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Category, Date, Number, infer_type
from fspl_tpot.data.multi_column_targets import encode_any_target
from fspl_tpot.data.parsing import are_numbers
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SEVERAL, SURVIVAL
from fspl_tpot.io.header import find_column
from fspl_tpot.io.reading import read_frame
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.runtime.progress import progress_bar

_FEW_LABELS = 20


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

    @property
    def names(self) -> list[str]:
        """The columns that are no features."""
        named = (*self.targets, *self.drop, self.group, self.time, self.weight, self.event)
        return list(dict.fromkeys(filter(None, named)))

    def found_in(self, source: TableFile) -> "Roles":
        """The same columns, named exactly as the file has them."""
        find = partial(find_column, source.names)
        found: list[Any] = [
            one and (find(one) if isinstance(one, str) else [*map(find, one)]) for one in self
        ]
        return Roles(*found)

    def features_of(self, source: TableFile) -> pd.Index:
        """The file's other columns."""
        features = pd.Index(source.names).drop(self.found_in(source).names)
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
        as_text = [*roles.targets, *filter(None, [roles.group, roles.event]), *roles.categorical]
        with progress_bar("Reading") as update:
            frame = read_frame(source, as_text, update, keep=roles.names)
        training = cls.from_frame(frame, source, roles, task)
        if training.X.empty:  # Padding is dropped, so the names alone cannot tell.
            raise ValueError(f"{source.path} has no column to learn from besides {roles.names}.")
        return training

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, source: TableFile, roles: Roles, task: str
    ) -> "TrainingFile":
        """Split a frame that holds the columns with a role, and any of the others."""
        labels = partial(_labels, decimal=source.format.decimal)
        parts = [
            labels(frame[name], REGRESSION if roles.event else task)
            for name in dict.fromkeys(roles.targets)
        ]
        if roles.event:
            if task not in ("auto", SURVIVAL):
                raise ValueError(f"--event is for survival, and --task is {task}.")
            events, task = labels(frame[roles.event], REGRESSION), SURVIVAL
            truth = events.astype(str).str.lower().map({"true": True, "false": False})
            parts.append(events if truth.isna().any() else truth.astype(bool))
        y = pd.concat(parts, axis=1) if parts[1:] else parts[0]
        if (found := encode_any_target(y, len(y), task).task) != SEVERAL:
            task = found
        groups, times, weights = (
            None if name is None else frame[name]
            for name in (roles.group, roles.time, roles.weight)
        )
        if weights is not None and (weights.dtype.kind not in "biuf" or weights.isna().any()):
            raise ValueError(f"The weight {weights.name!r} must be a number in every row.")
        times = None if times is None else _parse_times(times)
        X = with_categories(frame.drop(columns=roles.names, errors="ignore"), roles.categorical)
        return cls(X, y, source, groups, times, task, weights)

    @property
    def roles(self) -> list[str]:
        """The names of the target, the group, the time and the weight."""
        others = (part.name for part in self.by_row.values() if part is not None)
        return list(dict.fromkeys([*pd.DataFrame(self.y).columns, *others]))

    @property
    def by_row(self) -> dict[str, Any]:
        """The other arguments of an estimator's ``fit``."""
        return {"groups": self.groups, "times": self.times, "sample_weight": self.weights}

    def take(self, rows: np.ndarray) -> "TrainingFile":
        """The rows at the given positions."""
        parts = {name: getattr(self, name) for name in ("X", "y", "groups", "times", "weights")}
        return replace(self, **{n: p.iloc[rows] for n, p in parts.items() if p is not None})


def with_categories(X: pd.DataFrame, categorical: Sequence[str] = ()) -> pd.DataFrame:
    """Mark the categories: a part of the rows could take the levels 1, 2 and 3+ for numbers."""
    names = [name for name in X if name in categorical]
    text = X.select_dtypes(exclude=["number", "bool", "category"]).drop(
        columns=names, errors="ignore"
    )
    names += [name for name in text if isinstance(infer_type(text[name]), Category)]
    if not names:
        return X
    # ``X.astype`` with a dict would take every other column apart too.
    parts = [X.drop(columns=names), X[names].astype("category")]
    return pd.concat(parts, axis=1)[X.columns]


def _warn_if_header_holds_values(source: TableFile) -> None:
    words = (name for name in source.names if not are_numbers([name]))
    if source.format.header and len(source.names) > 2 and len(list(islice(words, 2))) < 2:
        warnings.warn(
            f"The column names of {source.path} are numbers, such as {source.names[:3]}. If its "
            "first line holds values, use --no-header, and give --target a position from 1.",
            stacklevel=2,
        )


def _labels(cells: pd.Series, task: str, decimal: str | None) -> pd.Series:
    """Numbers where nothing is lost by it. ``007``, and a few labels like ``+1``, stay text."""
    if (missing := cells.isna()).any():
        raise ValueError(
            f"The target is missing in {missing.sum()} of {len(cells)} rows, first in data row "
            f"{missing.idxmax() + 1}. An empty cell, ?, NA, N/A and NULL count as missing."
        )
    if cells.dtype.kind in "iuf":
        return cells.astype(int) if (cells % 1 == 0).all() else cells
    codes, written = pd.factorize(cells)
    merged, distinct = pd.factorize(written.str.strip())
    codes = merged[codes]
    text = pd.Series(distinct.to_numpy(object)[codes], cells.index, object, cells.name)
    if (twins := distinct[distinct.str.casefold().duplicated(keep=False)]).size:
        warnings.warn(f"The labels {twins.tolist()[:6]} count as different classes.", stacklevel=2)
    numbers = _as_numbers(pd.Series(distinct, name=text.name), decimal)
    if numbers is None:
        return text
    if task != REGRESSION:
        fractions = numbers[numbers % 1 != 0]
        has_symbols = distinct.str.contains(r"[+%$€£¥]").any() or numbers.isna().any()
        could_be_classes = task == CLASSIFICATION or len(distinct) <= _FEW_LABELS
        if distinct.str.match(r"0\d").any() or (
            could_be_classes and (has_symbols or fractions.duplicated().any())
        ):
            return text
    return pd.Series(numbers.to_numpy()[codes], index=text.index, name=text.name)


def _as_numbers(distinct: pd.Series, decimal: str | None) -> pd.Series | None:
    """Read as any other column is; None if they are words."""
    plain = pd.to_numeric(distinct.astype(object), errors="coerce")
    if plain.notna().all() and (decimal != "," or plain.dtype.kind in "iu"):
        return distinct.astype(float) if plain.dtype.kind == "f" else plain  # It rounds exactly.
    if distinct.str.lower().isin(["true", "false"]).any() or not are_numbers(distinct):
        return None
    numbers = pd.Series(Number(decimal or "").parse(distinct))
    return numbers.astype(int) if (numbers % 1 == 0).all() else numbers


def _parse_times(times: pd.Series) -> pd.Series:
    column = Number() if times.dtype.kind in "iuf" else infer_type(times)
    if not isinstance(column, Number | Date):
        raise ValueError(f"The time column {times.name!r} must hold numbers or dates (2024-01-31).")
    parsed = pd.Series(column.parse(times), name=times.name)
    if missing := int(parsed.isna().sum()):
        raise ValueError(f"The time {times.name!r} is missing in {missing} of {len(times)} rows.")
    return parsed

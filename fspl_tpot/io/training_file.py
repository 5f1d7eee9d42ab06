"""A file split into what a model may see, what it predicts, and how its rows may be divided."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import check_groups, check_times
from fspl_tpot.data.feature_types import Category, Date, Number, infer_type
from fspl_tpot.data.parsing import are_numbers
from fspl_tpot.data.splits import Fold, make_folds
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION
from fspl_tpot.io.column_names import find_column
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import detect_format, read_table
from fspl_tpot.runtime.storage import PathLike

_FEW_LABELS = 20


@dataclass(frozen=True, eq=False)
class TrainingFile:
    """A table to learn from. The target, the group, the time and the weight are not among ``X``."""

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None
    times: pd.Series | None = None
    file_format: FileFormat = field(default_factory=FileFormat)  #: as detected
    task: str = CLASSIFICATION
    weights: pd.Series | None = None
    header: Sequence[str] = ()  #: all of the file's columns

    @classmethod
    def read(
        cls,
        path: PathLike,
        file_format: FileFormat,
        target: str,
        drop: Sequence[str] | None = None,
        group: str | None = None,
        time: str | None = None,
        task: str = "auto",
        weight: str | None = None,
    ) -> "TrainingFile":
        """Read and check a file."""
        file_format = detect_format(path, file_format)
        frame = read_table(path, file_format, as_text=[target, *filter(None, [group])])
        y, groups, times, weights = (
            None if name is None else frame[find_column(frame.columns, name)]
            for name in (target, group, time, weight)
        )
        assert y is not None
        y = _labels(y, task, file_format.decimal)
        task = encode_target(y, len(y), task).task
        named = [target, *(drop or ()), *filter(None, [group, time, weight])]
        X = frame.drop(columns=[find_column(frame.columns, name) for name in named])
        if X.empty:
            raise ValueError(f"{path} has no column to learn from besides {named}.")
        # A part of the rows could take the levels 1, 2 and 3+ for numbers.
        text = X.select_dtypes(exclude=["number", "bool"])
        X = X.astype({n: "category" for n in text if isinstance(infer_type(text[n]), Category)})
        if weights is not None and (weights.dtype.kind not in "biuf" or weights.isna().any()):
            raise ValueError(f"The weight {weights.name!r} must be a number in every row.")
        times = None if times is None else _moments(times)
        return cls(X, y, groups, times, file_format, task, weights, frame.columns.tolist())

    @property
    def roles(self) -> list[str]:
        """The names of the target, the group, the time and the weight."""
        parts = (self.y, self.groups, self.times, self.weights)
        return list(dict.fromkeys(part.name for part in parts if part is not None))

    def take(self, rows: np.ndarray) -> "TrainingFile":
        """The rows at the given positions."""
        parts = {name: getattr(self, name) for name in ("X", "y", "groups", "times", "weights")}
        return replace(self, **{n: p.iloc[rows] for n, p in parts.items() if p is not None})

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Folds that respect the groups and the time."""
        target = encode_target(self.y, len(self.y), self.task)
        groups, times = check_groups(self.groups, len(target)), check_times(self.times, len(target))
        return make_folds(target, count, seed=seed, groups=groups, times=times)

    def cv(self, count: int, seed: int) -> int | list[Fold]:
        """An estimator's ``cv`` argument that respects the groups and the time."""
        return count if self.groups is None and self.times is None else self.folds(count, seed)


def _labels(text: pd.Series, task: str, decimal: str | None) -> pd.Series:
    """Numbers where nothing is lost by it. ``007``, and a few labels like ``+1``, stay text."""
    text = text.str.strip()
    codes, distinct = pd.factorize(text)
    if missing := int((codes < 0).sum()):
        raise ValueError(
            f"The target is missing in {missing} of {len(text)} rows, first in data row "
            f"{text.index[codes < 0][0] + 1}. An empty cell, ?, NA, N/A and NULL count as missing."
        )
    if (twins := distinct[distinct.str.casefold().duplicated(keep=False)]).size:
        warnings.warn(f"The labels {twins.tolist()[:6]} count as different classes.", stacklevel=2)
    numbers = _as_numbers(pd.Series(distinct, name=text.name), decimal)
    if numbers is None:
        return text
    if task != REGRESSION:
        fractions = numbers[numbers % 1 != 0]
        spelling_matters = distinct.str.contains(r"[+%$€£¥]").any() or numbers.isna().any()
        could_be_classes = task == CLASSIFICATION or len(distinct) <= _FEW_LABELS
        if distinct.str.match(r"0\d").any() or (
            could_be_classes and (spelling_matters or fractions.duplicated().any())
        ):
            return text
    return pd.Series(numbers.to_numpy()[codes], index=text.index, name=text.name)


def _as_numbers(distinct: pd.Series, decimal: str | None) -> pd.Series | None:
    """Read as any other column is; None if they are words."""
    plain = pd.to_numeric(distinct.astype(object), errors="coerce")
    if plain.notna().all() and (decimal != "," or plain.dtype.kind in "iu"):
        return plain
    if distinct.str.lower().isin(["true", "false"]).any() or not are_numbers(distinct):
        return None
    numbers = pd.Series(Number(decimal or "").parse(distinct))
    return numbers.astype(int) if (numbers % 1 == 0).all() else numbers


def _moments(times: pd.Series) -> pd.Series:
    column = Number() if times.dtype.kind in "iuf" else infer_type(times)
    if not isinstance(column, Number | Date):
        raise ValueError(f"The time column {times.name!r} must hold numbers or dates (2024-01-31).")
    moments = pd.Series(column.parse(times), name=times.name)
    if missing := int(moments.isna().sum()):
        raise ValueError(f"The time {times.name!r} is missing in {missing} of {len(times)} rows.")
    return moments

"""The types that a feature can have, how each is inferred, and how its values are parsed."""

import re
import warnings
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types

from fspl_tpot.data.parsing import (
    MISSING_NUMBER,
    are_dates,
    are_numbers,
    infer_day_first,
    infer_decimal_mark,
    level_of,
    parse_dates,
    parse_number,
    without_missing,
)
from fspl_tpot.runtime.errors import InputError

_MIN_ROWS_FOR_ID = 20
#: The apostrophe is the one that keeps a spreadsheet from running a negative duration.
_CLOCK = re.compile(r"'?(-?\d+ days?,? \+?|-)?\d+:\d\d:\d\d(\.\d+)?")


class CellError(TypeError, ValueError):
    """A cell holds no single value. scikit-learn expects a ``TypeError``; it is bad input too."""


def _distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Codes, with -1 for a missing value, and the values that they stand for."""
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise CellError(
            f"Column {values.name!r} holds lists or other containers. Each argument must be a "
            "string, a number or a date."
        ) from error
    return codes, [
        v.decode(errors="replace") if isinstance(v, bytes) else v for v in distinct.tolist()
    ]


def _check_read(values: pd.Series, read: pd.Series, kind: str, wanted: str) -> None:
    if unread := values[read.isna() & values.notna()].head(1).tolist():
        raise ValueError(f"Column {values.name!r} holds {kind}, but {unread[0]!r} is not {wanted}.")


@dataclass(frozen=True)
class Number:
    """Numbers, possibly written as text such as ``1,200.50`` or ``12%``."""

    kind: ClassVar[str] = "number"
    decimal: str = ""  #: empty if the training rows did not show it

    def parse(self, values: pd.Series) -> np.ndarray:
        codes, distinct = _distinct(values)
        mark = self.decimal or infer_decimal_mark(values.name, distinct) or "."
        numbers = [parse_number(value, mark) for value in distinct]
        if None in numbers:
            raise InputError(
                f"Column {values.name!r} holds numbers, but {distinct[numbers.index(None)]!r} is "
                "not one.",
                "Correct it, or replace it with a missing value.",
                "Correct it or leave it empty; for another decimal mark use --decimal.",
            )
        return np.array([*numbers, np.nan])[codes]


@dataclass(frozen=True)
class Date:
    """Points in time, as days since 1970 in UTC."""

    kind: ClassVar[str] = "date"
    day_first: bool | None = None  #: None if the training rows did not show it

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iuf":  # As text, 2024 would pass for a year.
            _check_read(values, values * np.nan, "dates", "a date")
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if values.dtype.kind == "M":
            stamps = pd.to_datetime(values, utc=True)
        else:
            text = without_missing(values)
            if (order := self.day_first) is None:
                order = infer_day_first(values.name, text.dropna().unique())
            stamps = parse_dates(text, order)
        days = (stamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / 86400
        return days.to_numpy(dtype=float, na_value=np.nan)


@dataclass(frozen=True)
class Duration:
    """Lengths of time, as seconds."""

    kind: ClassVar[str] = "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        spans = values
        if values.dtype.kind != "m":  # pandas would take a bare number for nanoseconds.
            text = values.astype("string").str.lstrip("'")
            bare = pd.to_numeric(text, errors="coerce").notna()
            spans = pd.to_timedelta(text.mask(bare), errors="coerce")
        _check_read(values, spans, "durations", "a duration with a unit")
        seconds = spans.dt.total_seconds()
        return seconds.to_numpy(dtype=float, na_value=np.nan)


@dataclass(frozen=True)
class Category:
    """Levels, of which ``""`` is the missing value. Each of ``levels`` gets an indicator."""

    kind: ClassVar[str] = "category"
    levels: tuple[str, ...]
    #: The known levels that need no indicator; None if there were too many to list.
    others: tuple[str, ...] | None = ()

    def parse(self, values: pd.Series) -> np.ndarray:
        """Each value's position among the known levels, or -1."""
        codes, distinct = _distinct(values)
        lookup = np.array(self._positions([*distinct, ""]))
        if self._numbers_replace_words(distinct):
            raise ValueError(
                f"Column {values.name!r} held text such as {self.levels[-1]!r} in fit, and now "
                f"holds {distinct[0]!r}. Pass it as text."
            )
        return lookup[codes]

    def unseen(self, values: pd.Series) -> list[Any]:
        """The values that training is known not to have had."""
        distinct = _distinct(values)[1]
        places = zip(distinct, self._positions(distinct), strict=True)
        return [] if self.others is None else [value for value, place in places if place < 0]

    def _numbers_replace_words(self, distinct: list[Any]) -> bool:
        """Whether training had words, and these are new values, none of which is text."""
        if not distinct or any(isinstance(value, str) for value in distinct):
            return False
        known = [level for level in (*self.levels, *(self.others or ())) if level]
        are_words = all(level[0].isalpha() and not are_numbers([level]) for level in known)
        return bool(known) and are_words and max(self._positions(distinct)) < 0

    def _positions(self, values: list[Any]) -> list[int]:
        """Positions among the known levels. Letter case counts only where training had both."""
        exact = {level: i for i, level in enumerate((*self.levels, *(self.others or ())))}
        folded = {level.casefold(): i for level, i in exact.items()}
        return [
            exact.get(level, folded.get(level.casefold(), -1)) for level in map(level_of, values)
        ]


@dataclass(frozen=True)
class SetAside:
    """An identifier or free text. Nearly every row has its own value, so none can be learnt."""

    kind: ClassVar[str] = "set aside"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.zeros(len(values))


FeatureType = Number | Date | Duration | Category | SetAside


def infer_type(values: pd.Series, day_first: bool | None = None) -> FeatureType:
    """The type of a feature that is not stored as numbers. A category lists all its levels."""
    if values.dtype.kind == "m":
        return Duration()
    if types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.PeriodDtype):
        return Date()
    codes, distinct = _distinct(values)
    written = [value for value in distinct if str(value).strip().lower() not in MISSING_NUMBER]
    if written and not isinstance(values.dtype, pd.CategoricalDtype):
        if all(isinstance(v, timedelta) or _CLOCK.fullmatch(str(v).strip()) for v in written):
            return Duration()
        if number := _infer_number(values.name, written):
            return number
        if are_dates(written):
            return Date(infer_day_first(values.name, written) if day_first is None else day_first)
        words = [v for v in written[:200] if not are_numbers([v])]
        if 0 < len(words) <= 0.15 * len(written[:200]):
            warnings.warn(
                f"Column {values.name!r} is mostly numbers, but holds {words[0]!r}, so it is read "
                "as text. If that is a typo, correct it.",
                stacklevel=2,
            )
    levels = set(map(level_of, distinct)) | ({""} if (codes < 0).any() else set())
    return Category(tuple(sorted(levels)))


def _infer_number(name: Any, written: list[Any]) -> Number | None:
    if (mark := infer_decimal_mark(name, written)) is not None:
        return Number(mark)
    if len(written) > _MIN_ROWS_FOR_ID:
        for mark in ".,":
            # A measurement with a typo in it must not pass for an identifier. Parsing names it.
            words = sum(parse_number(value, mark) is None for value in written[:200])
            fractions = any(mark in str(value) for value in written[:200])
            if fractions and words <= 0.05 * len(written[:200]):
                return Number(mark)
    return None


def is_free_text(category: Category, codes: np.ndarray) -> bool:
    """Whether nearly every row has a level of its own."""
    has_missing = category.levels[0] == ""
    filled = np.count_nonzero(codes) if has_missing else len(codes)
    return bool(filled >= 8 and len(category.levels) - has_missing > 0.9 * filled)


def is_identifier(values: np.ndarray) -> np.ndarray:
    """Which columns are serial numbers: distinct integers that fill a third of their grid or more.

    Measurements that dense would repeat a value. A third, because a split leaves holes.
    """
    found = np.zeros(values.shape[1], dtype=bool)
    if len(values) >= 2 * _MIN_ROWS_FOR_ID:
        head = np.diff(np.sort(values[: 2 * _MIN_ROWS_FOR_ID], axis=0), axis=0)
        suspects = np.flatnonzero(~(head < 1).any(axis=0))
        steps = np.diff(np.sort(values[:, suspects], axis=0), axis=0)
        known = ~np.isnan(steps)
        whole = ((steps >= 1) & (steps < 2**53) & (steps % 1 == 0)).all(axis=0, where=known)
        whole &= known.mean(axis=0) > 0.9
        steps = np.nan_to_num(steps[:, whole])
        grid = np.gcd.reduce(steps.astype(np.int64), axis=0)
        found[suspects[whole]] = steps.sum(axis=0) < 3 * len(values) * grid
    return found

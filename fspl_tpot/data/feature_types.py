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
    loose_spelling,
    matches_format,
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
    percent: bool = False  #: whether they were written with a percent sign

    def parse(self, values: pd.Series) -> np.ndarray:
        codes, distinct = _distinct(values)
        mark = self.decimal or infer_decimal_mark(values.name, distinct) or "."
        numbers = [parse_number(value, mark) for value in distinct]
        if None in numbers:
            raise InputError(
                f"Column {values.name!r} holds numbers, but {distinct[numbers.index(None)]!r} is "
                "not one.",
                f"Correct it or, if these are codes, pass categorical=[{values.name!r}].",
                "Correct it or leave it empty. For codes use --categorical, and for another "
                "decimal mark --decimal.",
            )
        if self.percent and distinct and not any("%" in str(value) for value in distinct):
            warnings.warn(
                f"Column {values.name!r} held percentages in training, and now holds "
                f"{distinct[0]!r}, which counts as {distinct[0]}%.",
                stacklevel=2,
            )
        return np.array([*numbers, np.nan])[codes]


@dataclass(frozen=True)
class Date:
    """Points in time, as days since 1970 in UTC."""

    kind: ClassVar[str] = "date"
    day_first: bool | None = None  #: None if the training rows did not show it
    format: str | None = None

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iuf" and self.format:
            values = values.astype("Int64")
        elif values.dtype.kind in "iuf":  # As text, 2024 would pass for a year.
            _check_read(values, values * np.nan, "dates", "a date")
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if values.dtype.kind == "M":
            stamps = pd.to_datetime(values, utc=True)
        else:
            text = without_missing(values)
            if (order := self.day_first) is None and not self.format:
                order = infer_day_first(values.name, text.dropna().unique())
            stamps = parse_dates(text, order, self.format)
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
    #: The known levels that have no indicator; None if they were not recorded.
    others: tuple[str, ...] | None = ()

    @property
    def known(self) -> tuple[str, ...]:
        """Every level, in the order of their codes."""
        return (*self.levels, *(self.others or ()))

    def parse(self, values: pd.Series) -> np.ndarray:
        """Each value's code, or -1. Case and leading zeros count where training had two forms."""
        codes, distinct = _distinct(values)
        exact = {level: code for code, level in enumerate(self.known)}
        found = [exact.get(level_of(value), -1) for value in distinct]
        if -1 in found:
            loose = {loose_spelling(level): exact[level] for level in sorted(exact)}
            levels = map(level_of, distinct)
            found = [exact.get(level, loose.get(loose_spelling(level), -1)) for level in levels]
            self._report_unseen(values.name, distinct, found)
        return np.array([*found, exact.get("", -1)])[codes]

    def _report_unseen(self, name: Any, distinct: list[Any], codes: list[int]) -> None:
        unseen = [v for v, code in zip(distinct, codes, strict=True) if code < 0 and level_of(v)]
        words = [level for level in self.known if level]
        had_words = words and all(word[0].isalpha() and not are_numbers([word]) for word in words)
        if had_words and max(codes) < 0 and not any(isinstance(v, str) for v in distinct):
            raise ValueError(
                f"Column {name!r} held text such as {words[-1]!r} in fit, and now holds "
                f"{distinct[0]!r}. Pass it as text."
            )
        if unseen and self.others is not None:
            message = f"Column {name!r} has values that training did not: {unseen[:5]}."
            warnings.warn(message, stacklevel=2)


@dataclass(frozen=True)
class Empty:
    """A feature without any value in training. Whatever it holds later is missing too."""

    kind: ClassVar[str] = "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.full(len(values), np.nan)


@dataclass(frozen=True)
class SetAside:
    """An identifier or free text. Nearly every row has its own value, so none can be learnt."""

    kind: ClassVar[str] = "set aside"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.zeros(len(values))


FeatureType = Number | Date | Duration | Category | Empty | SetAside


def infer_type(
    values: pd.Series, day_first: bool | None = None, date_format: str | None = None
) -> FeatureType:
    """The type of a feature that is not stored as numbers. A category lists all its levels."""
    if values.dtype.kind == "m":
        return Duration()
    if types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.PeriodDtype):
        return Date()
    distinct = _distinct(values)[1]
    written = [value for value in distinct if str(value).strip().lower() not in MISSING_NUMBER]
    if written and not isinstance(values.dtype, pd.CategoricalDtype):
        if date_format and matches_format(written, date_format):
            return Date(format=date_format)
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
    return as_category(values)


def as_category(values: pd.Series) -> Category:
    """The missing level first, and the others as they appear, so that no spelling has a say."""
    codes, distinct = _distinct(values)
    levels = dict.fromkeys([*map(level_of, distinct), *[""] * bool((codes < 0).any())])
    return Category(tuple(sorted(levels, key=bool)))


def _infer_number(name: Any, written: list[Any]) -> Number | None:
    if (mark := infer_decimal_mark(name, written)) is not None:
        digits = [value.strip() for value in written if isinstance(value, str)]
        digits = list({value for value in digits if value.isdigit()})
        if len(set(map(loose_spelling, digits))) < len(digits):  # 01 and 1 are two codes.
            return None
        return Number(mark, all("%" in str(value) for value in written))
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

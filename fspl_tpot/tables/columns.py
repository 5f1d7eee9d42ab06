"""What a column that is not plainly numeric holds, and how it becomes numbers."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types

#: Spellings of "missing" in any column. ``None`` and ``-`` can be real categories.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
_MISSING_NUMBER = {word.lower() for word in MISSING} | {
    *("none", "missing", "unknown", "n.a.", "-", "--", "\u2013", "\u2014", "."),
    *("#div/0!", "#value!", "#num!", "#ref!"),
}
MAX_LEVELS = 32
_MIN_ROWS_FOR_ID = 20
_DECORATION = re.compile(r"[%$€£¥\s'\u2019]")
_NUMBER = {
    ".": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf"),
    ",": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?|[+-]?inf"),
}
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?")
_LOCAL_DATE = re.compile(r"\d\d?[./-]\d\d?[./-]\d{4}( .*)?")


def _distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Codes, with -1 for a gap, and the values that they stand for."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise TypeError(
            f"Column {values.name!r} holds lists or other containers. Each argument must be a "
            "string, a number or a date."
        ) from error
    return codes, distinct.tolist()


def _parse_number(value: Any, decimal: str) -> float | None:
    """The number that ``value`` spells, NaN if it spells a gap, and None otherwise."""
    if not isinstance(value, str):
        try:
            return float(value)
        except TypeError:
            return None
    text = value.strip().lower()
    if text in _MISSING_NUMBER:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    text = _DECORATION.sub("", text).replace("\u2212", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(text.replace("," if decimal == "." else ".", "").replace(",", "."))


def _level(value: Any) -> str:
    """One spelling for a category, whether a reader made it ``1``, ``1.0`` or ``"1"``."""
    text = str(value).strip()
    if text in MISSING:
        return ""
    if text.lower() in ("true", "false"):
        return text.lower()
    whole = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return whole[1] if whole else text


@dataclass(frozen=True)
class Number:
    """Numbers, possibly written as text such as ``1,200.50`` or ``12%``."""

    kind: ClassVar[str] = "number"
    suffixes: ClassVar[tuple[str, ...]] = ("",)
    decimal: str = "."

    def encode(self, values: pd.Series) -> np.ndarray:
        codes, distinct = _distinct(values)
        numbers = [_parse_number(value, self.decimal) for value in distinct]
        if None in numbers:
            raise ValueError(
                f"Column {values.name!r} holds numbers, but {distinct[numbers.index(None)]!r} is "
                "not one. Correct it or leave it empty; for another decimal mark use --decimal."
            )
        return np.array([*numbers, np.nan])[codes, None]


@dataclass(frozen=True)
class Date:
    """Points in time, as days since 1970 in UTC."""

    kind: ClassVar[str] = "date"
    suffixes: ClassVar[tuple[str, ...]] = ("",)

    def encode(self, values: pd.Series) -> np.ndarray:
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        elif not types.is_datetime64_any_dtype(values):
            text = values.astype("string").str.strip()
            values = text.mask(text.str.lower().isin(_MISSING_NUMBER))
        stamps = pd.to_datetime(values, utc=True, format="ISO8601", errors="coerce")
        unread = values[stamps.isna() & values.notna()]
        if len(unread):
            raise ValueError(
                f"Column {values.name!r} holds dates, but {unread.iloc[0]!r} is not a date in "
                "the form 2024-01-31."
            )
        days = (stamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / 86400
        return days.to_numpy(dtype=float, na_value=np.nan)[:, None]


@dataclass(frozen=True)
class Duration:
    """Lengths of time, as seconds."""

    kind: ClassVar[str] = "number"
    suffixes: ClassVar[tuple[str, ...]] = ("",)

    def encode(self, values: pd.Series) -> np.ndarray:
        seconds = pd.to_timedelta(values).dt.total_seconds()
        return seconds.to_numpy(dtype=float, na_value=np.nan)[:, None]


@dataclass(frozen=True)
class Category:
    """An indicator for each of ``levels``; ``""`` is the gap. Other values are all zeros."""

    kind: ClassVar[str] = "category"
    levels: tuple[str, ...]

    @property
    def suffixes(self) -> tuple[str, ...]:
        return tuple(f"={level or 'missing'}" for level in self.levels)

    def encode(self, values: pd.Series) -> np.ndarray:
        codes, distinct = _distinct(values)
        position = {level: index for index, level in enumerate(self.levels)}
        lookup = np.array([position.get(_level(value), -1) for value in [*distinct, ""]])
        return lookup[codes, None] == np.arange(len(self.levels))


@dataclass(frozen=True)
class SetAside:
    """An identifier or free text. Nearly every row has its own value, so none can be learnt."""

    kind: ClassVar[str] = "set aside"
    suffixes: ClassVar[tuple[str, ...]] = ()

    def encode(self, values: pd.Series) -> np.ndarray:
        return np.empty((len(values), 0))


Column = Number | Date | Duration | Category | SetAside


def learn_column(values: pd.Series) -> Column:
    """Decide from training rows what a column holds."""
    if types.is_timedelta64_dtype(values):
        return Duration()
    if types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.PeriodDtype):
        return Date()
    codes, distinct = _distinct(values)
    written = [value for value in distinct if str(value).strip().lower() not in _MISSING_NUMBER]
    if written and not isinstance(values.dtype, pd.CategoricalDtype):
        if number := _learn_number(values, written):
            is_id = len(written) == len(values) and count_rows(number.encode(values))[0]
            return SetAside() if is_id else number
        if all(_ISO_DATE.fullmatch(str(value).strip()) for value in written):
            return Date()
        if all(_LOCAL_DATE.fullmatch(str(value).strip()) for value in written):
            raise ValueError(
                f"Column {values.name!r} holds dates such as {written[0]!r}, where day and month "
                "can be confused. Write them as 2024-01-31, or leave the column out (--drop)."
            )
    return _learn_category(codes, distinct)


def _learn_number(values: pd.Series, written: list[Any]) -> Number | None:
    readings = [
        decimal
        for decimal in _NUMBER
        if all(_parse_number(value, decimal) is not None for value in written)
    ]
    commas = [value for value in written if isinstance(value, str) and "," in value]
    if len(readings) == 2 and commas:
        raise ValueError(
            f"Column {values.name!r} holds numbers such as {commas[0]!r}, where the comma can mark "
            "decimals or thousands. Convert the column, or pass --decimal , or --decimal ."
        )
    if readings:
        return Number(readings[0])
    if len(written) > _MIN_ROWS_FOR_ID:
        for decimal in _NUMBER:
            # A measurement with a typo in it must not pass for an identifier. Encoding names it.
            words = sum(_parse_number(value, decimal) is None for value in written[:200])
            fractions = any(decimal in str(value) for value in written[:200])
            if fractions and words <= 0.05 * len(written[:200]):
                return Number(decimal)
    return None


def _learn_category(codes: np.ndarray, distinct: list[Any]) -> Category | SetAside:
    counts: dict[str, int] = {}
    for value, count in zip(["", *distinct], np.bincount(codes + 1), strict=True):
        if count:
            counts[_level(value)] = counts.get(_level(value), 0) + int(count)
    filled = len(codes) - counts.get("", 0)
    if filled >= 8 and len(counts) - ("" in counts) > 0.9 * filled:
        return SetAside()
    levels = sorted(sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS])
    if len(levels) == 2:  # One indicator says it all: the gap's, if there is one.
        levels = [""] if "" in levels else levels[1:]
    return Category(tuple(levels))


def count_rows(values: np.ndarray) -> np.ndarray:
    """Which columns are row numbers: distinct integers that fill a third of their range or more.

    Measurements that dense would repeat a value. A third, because a split leaves holes.
    """
    found = np.zeros(values.shape[1], dtype=bool)
    if len(values) >= 2 * _MIN_ROWS_FOR_ID:
        span = np.ptp(values, axis=0)
        dense = np.flatnonzero((span >= len(values) - 1) & (span < 3 * len(values)))
        steps = np.diff(np.sort(values[:, dense], axis=0), axis=0)
        found[dense] = ((steps >= 1) & (steps % 1 == 0)).all(axis=0)
    return found

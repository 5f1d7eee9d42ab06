"""The types that a feature can have, how each is inferred, and how its values are parsed."""

import re
import warnings
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types

from fspl_tpot.data.free_text import Text, typical_word_count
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

#: A column with more distinct values than this could be mistaken for an identifier.
_MANY_VALUES = 20
#: Typos among numbers are counted in this many of a column's distinct values.
_SAMPLED_VALUES = 200
#: Fractions with up to this share of words among them are numbers, and the words are errors.
_MAX_TYPO_SHARE = 0.05
#: A column with up to this share of words among its numbers is read as text, with a warning.
_MAX_SUSPICIOUS_WORD_SHARE = 0.15
#: With fewer filled rows than this, an identifier cannot be told from a category.
_MIN_UNIQUE_ROWS = 8
#: A column is nearly unique if it has more levels than this for each filled row.
_UNIQUE_LEVELS_PER_ROW = 0.9
#: A column that is nearly unique is free text if its values typically have this many words.
_MIN_WORDS_IF_UNIQUE = 2
#: One whose values repeat is free text if they typically have this many words, ...
_MIN_WORDS_IF_REPEATED = 3
#: ... if it has more levels than this, ...
_MIN_TEXT_LEVELS = 32
#: ... and more than this for each filled row.
_TEXT_LEVELS_PER_ROW = 0.3
#: A warning names at most this many values that training did not have.
_SHOWN_UNSEEN_VALUES = 5
_SECONDS_PER_DAY = 86400
#: A duration such as ``1 day, 2:30:00``. A negative one may start with an apostrophe, which keeps
#: a spreadsheet from taking it for a formula.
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
    decoded = [
        value.decode(errors="replace") if isinstance(value, bytes) else value
        for value in distinct.tolist()
    ]
    return codes, decoded


def _refuse_unread(unread: pd.Series, kind: str, wanted: str) -> None:
    """Name the first of a column's cells that could not be read, if there is one."""
    if len(unread):
        example = unread.head(1).tolist()[0]
        raise ValueError(f"Column {unread.name!r} holds {kind}, but {example!r} is not {wanted}.")


@dataclass(frozen=True)
class Number:
    """Numbers, possibly written as text such as ``1,200.50`` or ``12%``."""

    kind: ClassVar[str] = "number"
    #: The decimal mark. It is empty if the training rows did not show it.
    decimal: str = ""
    #: Whether the training rows were written with a percent sign.
    percent: bool = False

    def parse(self, values: pd.Series) -> np.ndarray:
        codes, distinct = _distinct(values)
        mark = self.decimal or infer_decimal_mark(values.name, distinct) or "."
        numbers = [parse_number(value, mark) for value in distinct]
        if None in numbers:
            word = distinct[numbers.index(None)]
            raise InputError(
                f"Column {values.name!r} holds numbers, but {word!r} is not one.",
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
        # A missing value has the code -1, which picks the last entry.
        return np.array([*numbers, np.nan])[codes]


@dataclass(frozen=True)
class Date:
    """Points in time, as days since 1970 in UTC."""

    kind: ClassVar[str] = "date"
    #: Whether the day comes before the month. It is None if the training rows did not show it.
    day_first: bool | None = None
    format: str | None = None

    def parse(self, values: pd.Series) -> np.ndarray:
        since_1970 = self._timestamps(values) - pd.Timestamp(0, unit="s", tz="UTC")
        days = since_1970.dt.total_seconds() / _SECONDS_PER_DAY
        return days.to_numpy(dtype=float, na_value=np.nan)

    def _timestamps(self, values: pd.Series) -> pd.Series:
        if values.dtype.kind in "iuf":
            if self.format:
                values = values.astype("Int64")
            else:
                # Without a format no number is a date. As text, 2024 would pass for a year.
                _refuse_unread(values.dropna(), "dates", "a date")
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if values.dtype.kind == "M":
            return pd.to_datetime(values, utc=True)
        text = without_missing(values)
        day_first = self.day_first
        if day_first is None and not self.format:
            day_first = infer_day_first(values.name, text.dropna().unique())
        return parse_dates(text, day_first, self.format)


@dataclass(frozen=True)
class Duration:
    """Lengths of time, as seconds."""

    kind: ClassVar[str] = "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind == "m":
            spans = values
        else:
            text = values.astype("string").str.lstrip("'")
            # pandas would take a number without a unit for nanoseconds.
            lacks_unit = pd.to_numeric(text, errors="coerce").notna()
            spans = pd.to_timedelta(text.mask(lacks_unit), errors="coerce")
        is_unread = spans.isna() & values.notna()
        _refuse_unread(values[is_unread], "durations", "a duration with a unit")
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
        """Each value's code, or -1 for a level that training did not have.

        Letter case and leading zeros are ignored, except where training had both spellings.
        """
        positions, distinct = _distinct(values)
        levels = [level_of(value) for value in distinct]
        exact = {level: code for code, level in enumerate(self.known)}
        codes = [exact.get(level, -1) for level in levels]
        if -1 in codes:
            loose = {loose_spelling(level): exact[level] for level in sorted(exact)}
            for index, level in enumerate(levels):
                if codes[index] == -1:
                    codes[index] = loose.get(loose_spelling(level), -1)
            self._check_still_text(values.name, distinct, codes)
            self._warn_of_unseen(values.name, distinct, codes)
        # A missing value has the position -1, which picks the last entry.
        code_of_missing = exact.get("", -1)
        return np.array([*codes, code_of_missing])[positions]

    def _check_still_text(self, name: Any, distinct: list[Any], codes: list[int]) -> None:
        """Refuse a column that held words in training, and now holds no text and no known level."""
        if max(codes) >= 0 or any(isinstance(value, str) for value in distinct):
            return
        words = [level for level in self.known if level]
        if words and all(word[0].isalpha() and not are_numbers([word]) for word in words):
            raise ValueError(
                f"Column {name!r} held text such as {words[-1]!r} in fit, and now holds "
                f"{distinct[0]!r}. Pass it as text."
            )

    def _warn_of_unseen(self, name: Any, distinct: list[Any], codes: list[int]) -> None:
        if self.others is None:
            # Not every level was recorded, so a value without a code may have been in training.
            return
        unseen = [
            value
            for value, code in zip(distinct, codes, strict=True)
            if code < 0 and level_of(value)
        ]
        if unseen:
            shown = unseen[:_SHOWN_UNSEEN_VALUES]
            message = f"Column {name!r} has values that training did not: {shown}."
            warnings.warn(message, stacklevel=2)


@dataclass(frozen=True)
class Empty:
    """A feature without any value in training. Whatever it holds later is missing too."""

    kind: ClassVar[str] = "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.full(len(values), np.nan)


@dataclass(frozen=True)
class SetAside:
    """An identifier. Nearly every row has its own value, so none can be learnt."""

    kind: ClassVar[str] = "set aside"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.zeros(len(values))


FeatureType = Number | Date | Duration | Category | Text | Empty | SetAside


def infer_type(
    values: pd.Series, day_first: bool | None = None, date_format: str | None = None
) -> FeatureType:
    """The type of a feature that is not stored as numbers. A category lists all its levels."""
    if values.dtype.kind == "m":
        return Duration()
    if types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.PeriodDtype):
        return Date()
    _, distinct = _distinct(values)
    written = [value for value in distinct if str(value).strip().lower() not in MISSING_NUMBER]
    if not written or isinstance(values.dtype, pd.CategoricalDtype):
        return as_category(values)
    if date_format and matches_format(written, date_format):
        return Date(format=date_format)
    if all(_is_duration(value) for value in written):
        return Duration()
    number = _infer_number(values.name, written)
    if number is not None:
        return number
    if are_dates(written):
        if day_first is None:
            day_first = infer_day_first(values.name, written)
        return Date(day_first)
    _warn_if_mostly_numbers(values.name, written)
    return as_category(values)


def _is_duration(value: Any) -> bool:
    return isinstance(value, timedelta) or bool(_CLOCK.fullmatch(str(value).strip()))


def _warn_if_mostly_numbers(name: Any, written: list[Any]) -> None:
    sample = written[:_SAMPLED_VALUES]
    words = [value for value in sample if not are_numbers([value])]
    if 0 < len(words) <= _MAX_SUSPICIOUS_WORD_SHARE * len(sample):
        warnings.warn(
            f"Column {name!r} is mostly numbers, but holds {words[0]!r}, so it is read as text. "
            "If that is a typo, correct it.",
            stacklevel=3,
        )


def as_category(values: pd.Series) -> Category:
    """A category with all the levels of a column.

    The missing level comes first. The others come in the order in which they appear, and not in
    that of the alphabet, so that renaming a level changes no result.
    """
    codes, distinct = _distinct(values)
    found = dict.fromkeys(level_of(value) for value in distinct)
    levels = [level for level in found if level]
    has_missing = "" in found or (codes < 0).any()
    if has_missing:
        levels.insert(0, "")
    return Category(tuple(levels))


def _infer_number(name: Any, written: list[Any]) -> Number | None:
    """The type of a column whose distinct values are numbers, or None if they are not."""
    mark = infer_decimal_mark(name, written)
    if mark is None:
        return _number_with_typos(written)
    if _leading_zeros_matter(written):
        return None
    return Number(mark, percent=all("%" in str(value) for value in written))


def _leading_zeros_matter(written: list[Any]) -> bool:
    """Whether a column holds both ``01`` and ``1``, which are then two codes and not one number."""
    texts = {value.strip() for value in written if isinstance(value, str)}
    digits = [text for text in texts if text.isdigit()]
    without_zeros = {loose_spelling(text) for text in digits}
    return len(without_zeros) < len(digits)


def _number_with_typos(written: list[Any]) -> Number | None:
    """The type of a measurement with a few typos in it, or None for any other column.

    As text it would be set aside as an identifier. As a number, parsing it names the typo.
    """
    if len(written) <= _MANY_VALUES:
        return None
    sample = written[:_SAMPLED_VALUES]
    for mark in (".", ","):
        typos = [value for value in sample if parse_number(value, mark) is None]
        has_fractions = any(mark in str(value) for value in sample)
        if has_fractions and len(typos) <= _MAX_TYPO_SHARE * len(sample):
            return Number(mark)
    return None


def is_nearly_unique(category: Category, codes: np.ndarray) -> bool:
    """Whether nearly every row has a level of its own."""
    n_levels, n_filled = _count_filled(category, codes)
    return n_filled >= _MIN_UNIQUE_ROWS and n_levels > _UNIQUE_LEVELS_PER_ROW * n_filled


def is_free_text(category: Category, codes: np.ndarray) -> bool:
    """Whether the levels are made of words, and are too many to be learnt one by one."""
    if is_nearly_unique(category, codes):
        return typical_word_count(category.levels) >= _MIN_WORDS_IF_UNIQUE
    n_levels, n_filled = _count_filled(category, codes)
    if n_levels <= max(_MIN_TEXT_LEVELS, _TEXT_LEVELS_PER_ROW * n_filled):
        return False
    return typical_word_count(category.levels) >= _MIN_WORDS_IF_REPEATED


def _count_filled(category: Category, codes: np.ndarray) -> tuple[int, int]:
    """The numbers of levels and of rows that are not missing."""
    n_levels = len(category.levels)
    n_filled = len(codes)
    if category.levels[0] == "":
        # The missing level has the code zero. Neither it nor its rows count.
        n_levels -= 1
        n_filled = int(np.count_nonzero(codes))
    return n_levels, n_filled

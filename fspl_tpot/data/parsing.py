"""Numbers, dates and missing values as people write them."""

import re
import shlex
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from fspl_tpot.data.date_formats import fitting_formats
from fspl_tpot.runtime.errors import InputError

#: Missing values in any column. ``None`` and ``-`` can be real categories.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
#: Missing values among numbers or dates, in lower case. A spreadsheet's errors count too.
MISSING_NUMBER = (
    {word.lower() for word in MISSING}
    | {"none", "missing", "unknown", "n.a.", "-nan", "+nan"}
    | {"-", "--", "\u2013", "\u2014", "."}
    | {"#div/0!", "#value!", "#num!", "#ref!"}
)

#: Signs, brackets and units stand around the digits, and never among them.
_AFFIXED = re.compile(r"'?([-+($€£¥%\s]*)(.*?)([-)$€£¥%\s]*)", re.DOTALL)
_UNITS = re.compile(r"[$€£¥%\s]")
#: A number's sign, by what stands before and after it. Accountants put a loss in brackets.
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("", "-"): -1, ("(", ")"): -1}
#: Longer text is no number, and the patterns would be slow on it.
_MAX_NUMBER_CHARACTERS = 400


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """The pattern of a number without its sign, under a decimal mark and a mark of thousands."""
    # Digits are grouped in threes, or in twos as in India, with the same separator throughout.
    first_group = rf"[1-9]\d{{0,2}}(?P<separator>[{thousands} '\u2019])"
    middle_groups = r"(\d{3}(?P=separator))*|(\d\d(?P=separator))+"
    grouped = rf"{first_group}({middle_groups})\d{{3}}"
    with_whole_part = rf"(\d+|{grouped})([{decimal}]\d*)?"
    only_fraction = rf"[{decimal}]\d+"
    exponent = r"e[+-]?\d+"
    return re.compile(rf"({with_whole_part}|{only_fraction})({exponent})?|inf")


#: The pattern of a number, by its decimal mark.
_NUMBER = {
    ".": _number_pattern(decimal=".", thousands=","),
    ",": _number_pattern(decimal=",", thousands="."),
}
#: What may stand between groups of digits, by the decimal mark.
_GROUPING = {".": re.compile(r"[, '\u2019]"), ",": re.compile(r"[. '\u2019]")}
#: Normalising would turn 10² into 102.
_RAISED_DIGIT = re.compile("[\u00b2\u00b3\u00b9\u2070-\u209c\u2460-\u24ff]")

#: A date such as ``01/02/2024``, in which either the day or the month comes first.
_LOCAL_DATE = re.compile(
    r"(?P<first>\d\d?)(?P<separator>[./-])(?P<second>\d\d?)[./-](?P<year>\d{4}|\d\d),?( .*)?"
)
#: A month's name in English, whole or shortened.
_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
#: The year first, or the month by its name. pandas alone would take "T1" or "3 A" for a date too.
_OTHER_DATE = re.compile(
    # 2024-01-31
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?"
    # 2024-01
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])"
    # 2024 Jan 31
    rf"|\d{{4}}[-/ ]{_MONTH}([-/ ]\d\d?)?"
    # 31 Jan 2024 or Jan 31, 2024, perhaps after the day of the week
    rf"|([a-z]{{3,9}},? )?(\d\d?[-/ ]?{_MONTH}|{_MONTH}( \d\d?)?),?[-/ ]?(\d{{4}}|\d\d))"
    # A time of day may follow any of them.
    r"(,?[-T :_]\d\d?[:.]\d\d.*)?",
    re.ASCII | re.IGNORECASE,
)
#: Text that is the same number, such as ``01``, ``1`` and ``1.0``.
WHOLE_NUMBER = r"^(-?)0*(\d+)(\.0)?$"


def parse_number(value: Any, decimal: str) -> float | None:
    """The number that ``value`` is or holds as text, NaN for a missing one, and None otherwise."""
    if not isinstance(value, str):
        try:
            return float(value)
        except TypeError:
            return None
    text = normalize("NFKC", value).strip().lower().replace("\u2212", "-")
    if text in MISSING_NUMBER:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    if len(text) > _MAX_NUMBER_CHARACTERS or _RAISED_DIGIT.search(value):
        return None
    before, digits, after = _AFFIXED.fullmatch(text).groups()  # type: ignore[union-attr]
    sign_before = _UNITS.sub("", before)
    sign_after = _UNITS.sub("", after)
    sign = _SIGNS.get((sign_before, sign_after))
    if sign is None or not _NUMBER[decimal].fullmatch(digits):
        return None
    ungrouped = _GROUPING[decimal].sub("", digits)
    return sign * float(ungrouped.replace(",", "."))


def level_of(value: Any) -> str:
    """The name of a category's level: text as it is written, and ``1`` for the number 1.0."""
    if isinstance(value, bool):
        return str(value).lower()
    text = normalize("NFKC", str(value)).strip()
    if text in MISSING:
        return ""
    if isinstance(value, float):
        return text.removesuffix(".0")
    return text


def loose_spelling(level: str) -> str:
    """A level without letter case and leading zeros."""
    return re.sub(WHOLE_NUMBER, r"\1\2", level.casefold())


def infer_decimal_mark(name: Any, written: list[Any]) -> str | None:
    """The mark under which every value is a number: "" if either will do, None if neither."""
    marks = _possible_marks(written)
    if not marks:
        return None
    if len(marks) == 1:
        return marks[0]
    commas = [value for value in written if isinstance(value, str) and "," in value]
    if commas:
        raise InputError(
            f"Column {name!r} holds numbers such as {commas[0]!r}, where the comma can mark "
            "decimals or thousands.",
            'Convert the column, or read the file with decimal="," or thousands=",".',
            "Pass --decimal , or --decimal .",
        )
    return ""


def _possible_marks(values: list[Any]) -> list[str]:
    """The decimal marks under which each of the values is a number or missing."""
    marks = []
    for mark in _NUMBER:
        if all(parse_number(value, mark) is not None for value in values):
            marks.append(mark)
    return marks


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether each value is a number or missing, under either decimal mark."""
    return all(_is_number(value) for value in values)


def _is_number(value: Any) -> bool:
    return any(parse_number(value, mark) is not None for mark in _NUMBER)


def shown_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a file with these cells; None if they show neither, or both."""
    shown = set()
    for cell in set(cells):
        marks = [mark for mark in _NUMBER if parse_number(cell, mark) is not None]
        if len(marks) == 1:
            shown.update(marks)
    return shown.pop() if len(shown) == 1 else None


def without_missing(values: pd.Series) -> pd.Series:
    """The values as stripped text, in which words such as ``n/a`` are missing."""
    text = values.astype("string").str.strip()
    return text.mask(text.str.lower().isin(MISSING_NUMBER))


def are_dates(values: Iterable[Any]) -> bool:
    """Whether each value is written as a date."""
    return all(_is_date(value) for value in values)


def _is_date(value: Any) -> bool:
    text = str(value).strip()
    return bool(_OTHER_DATE.fullmatch(text) or _LOCAL_DATE.fullmatch(text))


def are_local_dates(text: pd.Series) -> bool:
    """Whether these are dates, and some of them are written like ``01/02/2024``."""
    known = text.dropna()
    return are_dates(known) and any(map(_LOCAL_DATE.fullmatch, known))


def infer_day_first(name: Any, written: Iterable[Any]) -> bool | None:
    """The order of dates such as ``31/01/2024``; None if there are none."""
    matches = (_LOCAL_DATE.fullmatch(str(value).strip()) for value in written)
    dates = [match for match in matches if match]
    if not dates:
        return None
    # A number above 12 is no month, and dates with dots are written with the day first.
    shows_day_first = any(int(date["first"]) > 12 or date["separator"] == "." for date in dates)
    shows_month_first = any(int(date["second"]) > 12 for date in dates)
    is_ambiguous = shows_day_first == shows_month_first
    # Years of two digits are left to parse_dates, whose error asks for the whole format.
    if is_ambiguous and all(len(date["year"]) == 4 for date in dates):
        raise InputError(
            f"Column {name!r} holds dates such as {dates[0].group()!r}, where day and month can be "
            "confused.",
            "Pass day_first=True or False.",
            "Pass --day-first or --month-first.",
        )
    return shows_day_first


def date_spellings(day_first: bool | None) -> dict[str, str]:
    """Replacements after which pandas reads a date rightly. It would swap day and month unasked."""
    return {
        # 31/01/2024 becomes 2024-01-31.
        r"^(\d\d?)[./-](\d\d?)[./-](\d{4}),?": r"\3-\2-\1" if day_first else r"\3-\1-\2",
        # 2024-01-31-12.30.00 becomes 2024-01-31 12:30:00.
        r"^(\d{4}-\d\d-\d\d|\d\d?[A-Za-z]{3}\d{4})[-:_](\d\d)[:.](\d\d)[:.]": r"\1 \2:\3:",
    }


def parse_dates(
    text: pd.Series, day_first: bool | None, date_format: str | None = None
) -> pd.Series:
    """Times in UTC. ``text`` comes from ``without_missing``, and what is no date is refused."""
    codes, distinct = pd.factorize(text)
    # A missing value has the code -1, which picks the None at the end.
    written = pd.Series([*distinct, None], dtype=object)
    if date_format is None:
        written = _respelled_for_pandas(written, day_first)
    stamps = _to_stamps(written, date_format)
    is_unread = stamps.isna().to_numpy()[:-1]
    if is_unread.any():
        raise _unread_date_error(text.name, distinct[is_unread][0], distinct.tolist())
    return stamps.iloc[codes].set_axis(text.index)


def _to_stamps(written: pd.Series, date_format: str | None) -> pd.Series:
    """Times in UTC, with a missing one for what is no date."""
    stamps = pd.to_datetime(written, utc=True, format=date_format or "mixed", errors="coerce")
    # pandas 2 reads a column in nanoseconds, which end in 2262. One value alone may be later.
    for position in np.flatnonzero(stamps.isna() & written.notna()):
        stamp = _to_stamp(written.iloc[position], date_format)
        if stamp is None:
            break
        if stamps.dt.unit != "us":
            stamps = stamps.dt.as_unit("us")
        stamps.iloc[position] = stamp
    return stamps


def _to_stamp(text: str, date_format: str | None) -> pd.Timestamp | None:
    try:
        stamp = pd.Timestamp(datetime.strptime(text, date_format) if date_format else text)
    except ValueError:
        return None
    return stamp.tz_convert("UTC") if stamp.tzinfo else stamp.tz_localize("UTC")


def _respelled_for_pandas(written: pd.Series, day_first: bool | None) -> pd.Series:
    """The dates in spellings that pandas reads rightly. What it would have to guess is blanked."""
    # Four digits after a colon belong to the time of day or to its zone, and are no year.
    has_year = written.str.contains(r"^\d{4}|^[^:]*\d{4}", na=False)
    is_date = np.array([_is_date(value) or _is_compact_date(value) for value in written])
    written = written.where(has_year & is_date)
    for pattern, replacement in date_spellings(day_first).items():
        written = written.str.replace(pattern, replacement, regex=True)
    return written


def _is_compact_date(value: Any) -> bool:
    """Whether a value is written like ``20240131``."""
    return bool(re.fullmatch(r"\d{8}", str(value)))


def _unread_date_error(name: Any, value: str, written: list[str]) -> InputError:
    """The error offers only formats that fit all the column's ``written`` values."""
    lacks_century = _is_date(value) and not re.search(r"\d{4}", value)
    fault = "has no century" if lacks_century else "is not one"
    problem = f"Column {name!r} holds dates, but {value!r} {fault}."
    formats = fitting_formats(written)
    if not formats:
        remedy = "Correct it, so that all its dates are written in one way."
        return InputError(problem, remedy, remedy)
    keywords = " or ".join(f'date_format="{form}"' for form in formats)
    flags = " or ".join(f"--date-format {shlex.quote(form)}" for form in formats)
    return InputError(problem, f"Give the format: {keywords}", f"Give the format: {flags}")


def matches_format(written: list[Any], date_format: str) -> bool:
    """Whether each value is a date in a format of ``strftime``."""

    def all_match(values: list[Any]) -> bool:
        texts = pd.Series([str(value) for value in values], dtype=object)
        return bool(_to_stamps(texts, date_format).notna().all())

    # The first value rules out most columns, so that they need not be read in full.
    return all_match(written[:1]) and all_match(written)

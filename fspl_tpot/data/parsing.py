"""Numbers, dates and missing values as people write them."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from fspl_tpot.runtime.errors import InputError

#: Missing values in any column. ``None`` and ``-`` can be real categories.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
MISSING_NUMBER = {word.lower() for word in MISSING} | {
    *("none", "missing", "unknown", "n.a.", "-", "--", "\u2013", "\u2014", "."),
    *("#div/0!", "#value!", "#num!", "#ref!", "-nan", "+nan"),
}
#: Signs, brackets and units stand around the digits, and never among them.
_AFFIXED = re.compile(r"'?([-+($€£¥%\s]*)(.*?)([-)$€£¥%\s]*)", re.DOTALL)
_UNITS = re.compile(r"[$€£¥%\s]")
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("", "-"): -1, ("(", ")"): -1}
_MAX_NUMBER_LENGTH = 400
#: D is the decimal mark and T the other one. Digits come in threes, or in twos as in India.
_DIGITS = r"(\d+|[1-9]\d{0,2}([T '\u2019])((\d{3}\2)*|(\d\d\2)+)\d{3})(D\d*)?|D\d+"
_NUMBER = {
    mark: re.compile(
        rf"(?:{_DIGITS.replace('T', thousands).replace('D', f'[{mark}]')})(e[+-]?\d+)?|inf"
    )
    for mark, thousands in (".,", ",.")
}
_GROUPING = {".": re.compile(r"[, '\u2019]"), ",": re.compile(r"[. '\u2019]")}
#: Normalising would turn 10² into 102.
_RAISED_DIGIT = re.compile("[\u00b2\u00b3\u00b9\u2070-\u209c\u2460-\u24ff]")

_LOCAL_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d),?( .*)?")
_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
#: The year first, or the month by its name. pandas alone would take "T1" or "3 A" for a date too.
_OTHER_DATE = re.compile(
    r"(?ai)(\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d[-/](0[1-9]|1[0-2])"
    rf"|\d{{4}}[-/ ]{_MONTH}([-/ ]\d\d?)?"
    rf"|([a-z]{{3,9}},? )?(\d\d?[-/ ]?{_MONTH}|{_MONTH}( \d\d?)?),?[-/ ]?(\d{{4}}|\d\d))"
    r"(,?[-T :_]\d\d?[:.]\d\d.*)?"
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
    if len(text) > _MAX_NUMBER_LENGTH or _RAISED_DIGIT.search(value):
        return None
    before, digits, after = _AFFIXED.fullmatch(text).groups()  # type: ignore[union-attr]
    sign = _SIGNS.get((_UNITS.sub("", before), _UNITS.sub("", after)))
    if sign is None or not _NUMBER[decimal].fullmatch(digits):
        return None
    return sign * float(_GROUPING[decimal].sub("", digits).replace(",", "."))


def level_of(value: Any) -> str:
    """The name of a category's level: text as it is written, and ``1`` for the number 1.0."""
    if isinstance(value, bool):
        return str(value).lower()
    text = normalize("NFKC", str(value)).strip()
    return "" if text in MISSING else text.removesuffix(".0") if isinstance(value, float) else text


def loose_spelling(level: str) -> str:
    """A level without letter case and leading zeros."""
    return re.sub(WHOLE_NUMBER, r"\1\2", level.casefold())


def infer_decimal_mark(name: Any, written: list[Any]) -> str | None:
    """The mark under which every value is a number: "" if either will do, None if neither."""
    marks = [m for m in _NUMBER if all(parse_number(value, m) is not None for value in written)]
    if len(marks) < 2:
        return marks[0] if marks else None
    if commas := [value for value in written if isinstance(value, str) and "," in value]:
        raise InputError(
            f"Column {name!r} holds numbers such as {commas[0]!r}, where the comma can mark "
            "decimals or thousands.",
            'Convert the column, or read the file with decimal="," or thousands=",".',
            "Pass --decimal , or --decimal .",
        )
    return ""


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether each value is a number or missing, under either decimal mark."""
    return all(any(parse_number(v, mark) is not None for mark in _NUMBER) for v in values)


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
    forms = (_OTHER_DATE, _LOCAL_DATE)
    return all(any(form.fullmatch(str(value).strip()) for form in forms) for value in values)


def are_local_dates(text: pd.Series) -> bool:
    """Whether these are dates, and some of them are written like ``01/02/2024``."""
    known = text.dropna()
    return are_dates(known) and any(map(_LOCAL_DATE.fullmatch, known))


def infer_day_first(name: Any, written: Iterable[Any]) -> bool | None:
    """The order of dates such as ``31/01/2024``; None if there are none."""
    dates = [date for value in written if (date := _LOCAL_DATE.fullmatch(str(value).strip()))]
    if not dates:
        return None
    early = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    late = any(int(date[3]) > 12 for date in dates)
    if early == late and all(len(date[4]) == 4 for date in dates):
        raise InputError(
            f"Column {name!r} holds dates such as {dates[0][0]!r}, where day and month can be "
            "confused.",
            "Pass day_first=True or False.",
            "Pass --day-first or --month-first.",
        )
    return early


def date_spellings(day_first: bool | None) -> dict[str, str]:
    """Replacements after which pandas reads a date rightly. It would swap day and month unasked."""
    return {
        r"^(\d\d?)[./-](\d\d?)[./-](\d{4}),?": r"\3-\2-\1" if day_first else r"\3-\1-\2",
        r"^(\d{4}-\d\d-\d\d|\d\d?[A-Za-z]{3}\d{4})[-:_](\d\d)[:.](\d\d)[:.]": r"\1 \2:\3:",
    }


def parse_dates(
    text: pd.Series, day_first: bool | None, date_format: str | None = None
) -> pd.Series:
    """Times in UTC. ``text`` comes from ``without_missing``, and what is no date is refused."""
    codes, distinct = pd.factorize(text)
    written = pd.Series([*distinct, None], dtype=object)
    if date_format is None:
        has_year = written.str.contains(r"^\d{4}|^[^:]*\d{4}", na=False)
        is_date = [are_dates([value]) or bool(re.fullmatch(r"\d{8}", value)) for value in distinct]
        written = written.where(has_year & np.append(is_date, False).astype(bool))
        for pattern, replacement in date_spellings(day_first).items():
            written = written.str.replace(pattern, replacement, regex=True)
    stamps = pd.to_datetime(written, utc=True, format=date_format or "mixed", errors="coerce")
    if len(unread := distinct[stamps.isna().to_numpy()[:-1]]):
        lacks_century = are_dates(unread[:1]) and not re.search(r"\d{4}", unread[0])
        raise InputError(
            f"Column {text.name!r} holds dates, but {unread[0]!r} "
            + ("has no century." if lacks_century else "is not one."),
            'Correct it, or give the format, such as date_format="%d/%m/%y".',
            "Correct it, or give the format, such as --date-format %d/%m/%y.",
        )
    return stamps.iloc[codes].set_axis(text.index)


def matches_format(written: list[Any], date_format: str) -> bool:
    """Whether each value is a date in a format of ``strftime``."""
    return all(
        pd.to_datetime(list(map(str, some)), format=date_format, errors="coerce", utc=True)
        .notna()
        .all()
        for some in (written[:1], written)
    )

"""Numbers, dates and gaps as people write them."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

#: Spellings of "missing" in any column. ``None`` and ``-`` can be real categories.
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
MISSING_NUMBER = {word.lower() for word in MISSING} | {
    *("none", "missing", "unknown", "n.a.", "-", "--", "\u2013", "\u2014", "."),
    *("#div/0!", "#value!", "#num!", "#ref!"),
}
_DECORATION = re.compile(r"[%$€£¥\s'\u2019]")
_ACCOUNTANTS_MINUS = re.compile(r"\((.+)\)|(.+)-")
_NUMBER = {
    ".": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf"),
    ",": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?|[+-]?inf"),
}
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SPELT_DATE = re.compile(rf"(?i)(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ]\d{{4}}")
_LOCAL_DATE = re.compile(r"^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)( .*)?$")


def parse_number(value: Any, decimal: str) -> float | None:
    """The number that ``value`` spells, NaN if it spells a gap, and None otherwise."""
    if not isinstance(value, str):
        try:
            return float(value)
        except TypeError:
            return None
    text = normalize("NFKC", value).strip().lower()
    if text in MISSING_NUMBER:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    text = _DECORATION.sub("", text).replace("\u2212", "-")
    if owed := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{owed[1] or owed[2]}"
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(text.replace("," if decimal == "." else ".", "").replace(",", "."))


def level_of(value: Any) -> str:
    """One spelling for a category, whether a reader made it ``1``, ``1.0`` or ``"1"``."""
    text = normalize("NFKC", str(value)).strip()
    if text in MISSING:
        return ""
    if text.lower() in ("true", "false"):
        return text.lower()
    whole = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return whole[1] if whole else text


def decimal_mark(name: Any, written: list[Any]) -> str | None:
    """The mark under which every value is a number: "" if either will do, None if neither."""
    marks = [m for m in _NUMBER if all(parse_number(value, m) is not None for value in written)]
    if len(marks) < 2:
        return marks[0] if marks else None
    if commas := [value for value in written if isinstance(value, str) and "," in value]:
        raise ValueError(
            f"Column {name!r} holds numbers such as {commas[0]!r}, where the comma can mark "
            "decimals or thousands. Convert the column, or pass --decimal , or --decimal ."
        )
    return ""


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether each value is a number or a gap, under either decimal mark."""
    return all(any(parse_number(v, mark) is not None for mark in _NUMBER) for v in values)


def shown_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a file with these cells; None if they show neither, or both."""
    shown = set()
    for cell in set(cells):
        marks = [mark for mark in _NUMBER if parse_number(cell, mark) is not None]
        if len(marks) == 1:
            shown.update(marks)
    return shown.pop() if len(shown) == 1 else None


def are_dates(values: Iterable[Any]) -> bool:
    """Whether each value is written as a date."""
    forms = (_ISO_DATE, _SPELT_DATE, _LOCAL_DATE)
    return all(any(form.fullmatch(str(value).strip()) for form in forms) for value in values)


def day_first(name: Any, written: Iterable[Any]) -> bool | None:
    """The order of dates such as ``31/01/2024``; None if there are none."""
    dates = [date for value in written if (date := _LOCAL_DATE.match(str(value).strip()))]
    if not dates:
        return None
    early = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    late = any(int(date[3]) > 12 for date in dates)
    if early == late or any(len(date[4]) < 4 for date in dates):
        raise ValueError(
            f"Column {name!r} holds dates such as {dates[0][0]!r}, where day and month or the "
            "century can be confused. Write them as 2024-01-31, or leave the column out (--drop)."
        )
    return early


def parse_dates(text: pd.Series, is_day_first: bool | None) -> pd.Series:
    """Moments in UTC, and NaT for what is no date."""
    if is_day_first is not None:
        iso = r"\4-\3-\1\5" if is_day_first else r"\4-\1-\3\5"
        text = text.str.replace(_LOCAL_DATE, iso, regex=True)
    stamps = pd.to_datetime(text, utc=True, format="ISO8601", errors="coerce")
    spelt = text.where(text.str.fullmatch(_SPELT_DATE.pattern, na=False))
    return stamps.fillna(pd.to_datetime(spelt, utc=True, format="mixed", errors="coerce"))

"""Dates and durations in SAS and SPSS, which store a number and a format to show it in."""

import re
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.runtime.errors import list_names

_SECONDS_PER_DAY = 86_400
_MICROSECONDS_PER_SECOND = 1_000_000
#: Dates lie between these, as in Python.
_FIRST_DATE = np.datetime64("0001-01-01T00:00:00")
_LAST_DATE = np.datetime64("9999-12-31T23:59:59")
#: The longest duration that every version of pandas holds, which is about 285 years.
_MAX_DURATION_SECONDS = 9e9


class _TimeFormats(NamedTuple):
    """Formats whose numbers count the same unit from the same start."""

    names: str  #: a regular expression, without the width that follows a format's name
    unit_seconds: int
    start: str | None  #: None for a duration


_FORMATS = {
    "SPSS": [
        _TimeFormats("[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS", 1, "1582-10-14"),
        _TimeFormats("[DM]?TIME", 1, None),
    ],
    "SAS": [
        _TimeFormats(
            "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|(WEEK|WORD)DAT[EX]|MONYY|YYMON"
            "|JULIAN|NLDATE|([BE]|IS)8601DA",
            _SECONDS_PER_DAY,
            "1960-01-01",
        ),
        _TimeFormats(
            "DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|([BE]|IS)8601D[NTXZ]", 1, "1960-01-01"
        ),
        _TimeFormats("TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|([BE]|IS)8601TM", 1, None),
    ],
}


def convert_times(
    frame: pd.DataFrame, shown_as: Mapping[str, str | None], program: str
) -> dict[str, np.ndarray]:
    """The columns whose format is that of a date or a duration, as such."""
    converted = {}
    out_of_range = []
    for name in frame.select_dtypes("number"):
        kind = _time_formats(shown_as.get(name) or "", program)
        if kind is None:
            continue
        seconds = frame[name].to_numpy(float) * kind.unit_seconds
        converted[name] = _to_times(seconds, kind.start)
        if np.isnat(converted[name]).sum() > np.isnan(seconds).sum():
            out_of_range.append(name)
    if out_of_range:
        warnings.warn(
            f"Dates or durations that are out of range count as missing in "
            f"{list_names(out_of_range)}.",
            stacklevel=2,
        )
    return converted


def _time_formats(shown_as: str, program: str) -> _TimeFormats | None:
    for kind in _FORMATS[program]:
        if re.fullmatch(rf"({kind.names})[\d.]*", shown_as, re.IGNORECASE):
            return kind
    return None


def _to_times(seconds: np.ndarray, start: str | None) -> np.ndarray:
    """Durations, or dates if there is a ``start``. What is out of range is missing."""
    if start is None:
        return _to_durations(seconds, abs(seconds) <= _MAX_DURATION_SECONDS)
    origin = np.datetime64(start, "s")
    lowest = (_FIRST_DATE - origin).astype(float)
    highest = (_LAST_DATE - origin).astype(float)
    return origin + _to_durations(seconds, (lowest <= seconds) & (seconds <= highest))


def _to_durations(seconds: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    whole, fraction = np.divmod(np.where(is_valid, seconds, 0), 1)
    microseconds = np.rint(fraction * _MICROSECONDS_PER_SECOND)
    durations = whole.astype("timedelta64[s]") + microseconds.astype("timedelta64[us]")
    durations[~is_valid] = np.timedelta64("NaT", "us")
    return durations

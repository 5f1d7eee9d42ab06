"""The weekday, the month and the hour of dates, which are given as days since 1970 in UTC."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_HOURS_PER_DAY = 24
#: 1 January 1970 was a Thursday, and Monday has the number zero.
WEEKDAY_OF_DAY_ZERO = 3

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _weekday(days: np.ndarray) -> np.ndarray:
    return (np.floor(days) + WEEKDAY_OF_DAY_ZERO) % len(_WEEKDAYS)


def _month(days: np.ndarray) -> np.ndarray:
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    months_since_1970 = dates.astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(days), np.nan, months_since_1970 % len(_MONTHS) + 1)


def _hour(days: np.ndarray) -> np.ndarray:
    # In floating point, dividing a whole number by 24 and multiplying it again is exact.
    return np.floor(days * _HOURS_PER_DAY) % _HOURS_PER_DAY


class DatePart(NamedTuple):
    """A row of ``DATE_PARTS``."""

    #: The part of each date as a number, and NaN for a missing date.
    of: Callable[[np.ndarray], np.ndarray]
    #: What each of those numbers is called.
    labels: dict[int, str]
    #: The attribute of a timestamp of pandas that gives the same numbers.
    attribute: str


DATE_PARTS = {
    "weekday": DatePart(_weekday, dict(enumerate(_WEEKDAYS)), "day_of_week"),
    "month": DatePart(_month, dict(enumerate(_MONTHS, start=1)), "month"),
    "hour": DatePart(_hour, {hour: str(hour) for hour in range(_HOURS_PER_DAY)}, "hour"),
}


def varying_parts(days: np.ndarray) -> dict[str, np.ndarray]:
    """By name, the parts that take more than one value in these dates."""
    parts = {name: part.of(days) for name, part in DATE_PARTS.items()}
    return {
        name: values
        for name, values in parts.items()
        if np.fmax.reduce(values) > np.fmin.reduce(values)
    }

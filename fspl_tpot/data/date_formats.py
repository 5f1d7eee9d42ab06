"""Finding the ``strftime`` formats that fit some dates, so that a refusal can offer them."""

from collections.abc import Sequence
from datetime import datetime
from itertools import product

#: Orders of day, month and year. A bar stands for the separator.
_ORDERS = ("%d|%m|%y", "%m|%d|%y", "%d|%m|%Y", "%m|%d|%Y", "%d|%b|%y", "%d|%B|%y")
_SEPARATORS = ("/", "-", ".", " ", "")
#: Other ways to write a day or a month.
_OTHER_DAYS = ("%b %d, %y", "%B %d, %y", "%b %d %y", "%b-%y", "%b %y", "%b%y", "%B %y")
#: What may follow the day.
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S")
#: A format is tried on at most this many values.
_TRIED_VALUES = 5000


def fitting_formats(written: Sequence[str]) -> list[str]:
    """The common formats in which all of these are dates."""
    days = [order.replace("|", separator) for order, separator in product(_ORDERS, _SEPARATORS)]
    formats = [day + time for day, time in product([*days, *_OTHER_DAYS], _TIMES)]
    # Digits alone, such as 2024, would fit a format without separators by chance.
    values = written[:_TRIED_VALUES]
    if any(value.isdigit() for value in values):
        return []
    return [form for form in formats if all(_fits(value, form) for value in values)]


def _fits(value: str, date_format: str) -> bool:
    try:
        datetime.strptime(value, date_format)
    except ValueError:
        return False
    return True

"""Checks of arguments, whose errors quote the bad value."""

import math
from typing import Any


def check_choice(name: str, value: Any, choices: Any) -> None:
    """Refuse a value that is not one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, got {value!r}.")


def check_minutes(name: str, minutes: float | None) -> float:
    """A time limit in seconds; infinite for None."""
    if minutes is not None and not minutes > 0:
        raise ValueError(f"{name} must be above zero or None, got {minutes!r}.")
    return math.inf if minutes is None else 60 * minutes

"""Checks of arguments, whose errors quote the bad value."""

import math
from importlib import import_module
from types import ModuleType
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


def install_hint(extra: str) -> str:
    """The command that installs an extra."""
    return f'In the fspl-tpot folder, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """A module that an extra brings."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}. {install_hint(extra)}") from error

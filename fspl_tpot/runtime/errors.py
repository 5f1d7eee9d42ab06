"""Our errors, and their wording: bad input, a missing extra, a task that failed."""

from importlib import import_module
from types import ModuleType
from typing import Any

#: The description of a failed task is cut off at this length.
_MAX_DESCRIPTION_CHARACTERS = 300


class OutOfTime(TimeoutError):
    """The deadline of the whole run has come."""

    def __init__(self, message: str = "the time was used up") -> None:
        super().__init__(message)


class WorkerDied(RuntimeError):
    """A task ended the process that ran it."""

    def __init__(self, message: str = "the worker died, perhaps for lack of memory") -> None:
        super().__init__(message)


def too_slow(seconds: float) -> TimeoutError:
    """The error of a task that overran its own limit."""
    return TimeoutError(f"took longer than {seconds:.3g} s")


def describe_error(error: Exception) -> str:
    """Why a task failed, in one line."""
    kind = "timeout" if isinstance(error, TimeoutError) else f"error: {type(error).__name__}"
    words = f"{kind}: {error}".split()
    return " ".join(words)[:_MAX_DESCRIPTION_CHARACTERS]


def is_timeout(description: str) -> bool:
    """Whether ``describe_error`` wrote this of a task that ran out of time."""
    return description.startswith("timeout")


class Remedy(Exception):
    """A problem, its remedy in Python, and its remedy on the command line."""

    def __str__(self) -> str:
        problem = self.args[0]
        remedy_in_python = self.args[1]
        return f"{problem} {remedy_in_python}"

    @property
    def for_command_line(self) -> str:
        problem = self.args[0]
        remedy_on_command_line = self.args[2]
        return f"{problem} {remedy_on_command_line}"


class InputError(Remedy, ValueError):
    """Bad input, with its remedy."""


class InputWarning(Remedy, UserWarning):
    """Doubtful input, with its remedy."""


def install_hint(extra: str) -> str:
    """The command that installs an extra."""
    return f'In the fspl-tpot folder, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra brings, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}. {install_hint(extra)}") from error


def import_lightgbm() -> ModuleType:
    """LightGBM, or an error that names the system package that it lacks."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        raise ImportError(
            "LightGBM needs the OpenMP library. On a Mac, run `brew install libomp`; on Debian or "
            f"Ubuntu, `apt install libgomp1`; on Fedora or Alpine, install libgomp. ({error})"
        ) from error


def list_names(names: Any, shown: int = 5) -> str:
    """The first few names in a sentence, and how many more there are."""
    parts = [repr(name) for name in list(names[:shown])]
    if len(names) > shown:
        parts.append(f"{len(names) - shown:,} more")
    if len(parts) == 1:
        return parts[0]
    all_but_last = ", ".join(parts[:-1])
    return f"{all_but_last} and {parts[-1]}"

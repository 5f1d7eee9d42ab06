"""Our errors, and their wording: bad input, a missing extra, a task that failed."""

from importlib import import_module
from types import ModuleType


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
    return " ".join(f"{kind}: {error}".split())[:300]


class InputError(ValueError):
    """Raised with a problem, its remedy in Python, and its remedy on the command line."""

    def __str__(self) -> str:
        return f"{self.args[0]} {self.args[1]}"

    @property
    def for_command_line(self) -> str:
        return f"{self.args[0]} {self.args[2]}"


def install_hint(extra: str) -> str:
    """The command that installs an extra."""
    return f'In the fspl-tpot folder, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra brings, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}. {install_hint(extra)}") from error

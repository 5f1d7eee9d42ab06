"""What a command prints: its result on standard output, and all else on standard error."""

import io
import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import typer

from fspl_tpot.runtime.deadline import sigterm_interrupts
from fspl_tpot.runtime.errors import Remedy

#: The exit code after bad input or another failure.
_EXIT_FAILED = 1
#: The exit code that shells give to a program that Ctrl-C stopped.
_EXIT_INTERRUPTED = 130
#: Tables are laid out for this width, so that a narrow terminal does not shorten their cells.
_TABLE_WIDTH_CHARACTERS = 200


def with_short_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Show each warning once, and bad input as one line with a non-zero exit."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        _spare_address_space()
        _escape_unprintable_output()
        with warnings.catch_warnings(), sigterm_interrupts():
            warnings.showwarning = _warning_printer()
            try:
                command(*args, **kwargs)
            except (ValueError, OSError, ImportError, RuntimeError) as error:
                print(f"Error: {_one_line(error)}", file=sys.stderr)
                raise typer.Exit(_EXIT_FAILED) from error
            except MemoryError as error:
                print(f"Error: Out of memory. Use fewer rows or jobs. {error}", file=sys.stderr)
                raise typer.Exit(_EXIT_FAILED) from error
            except KeyboardInterrupt:
                print("Interrupted.", file=sys.stderr)
                raise typer.Exit(_EXIT_INTERRUPTED) from None

    return run


def _warning_printer() -> Callable[..., None]:
    """A stand-in for ``warnings.showwarning`` that prints each message once, in one line."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        line = _one_line(message)
        if line not in shown:
            shown.add(line)
            print(f"Warning: {line}", file=sys.stderr)

    return show


def _escape_unprintable_output() -> None:
    """Let any column's name be printed, also where the terminal's encoding lacks its letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _spare_address_space() -> None:
    """Under ``ulimit -v``, keep pyarrow's own allocator from reserving a gigabyte at its start."""
    if sys.platform == "linux":
        import resource

        soft_limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if soft_limit != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _one_line(message: object) -> str:
    if isinstance(message, Remedy):
        message = message.for_command_line
    return " ".join(str(message).split())


def show_json(result: dict[str, Any]) -> None:
    """Print strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_finite_or_none(result), indent=2, default=str))


def _finite_or_none(value: Any) -> Any:
    """The value, with None for each NaN and infinity at any depth."""
    if isinstance(value, dict):
        return {key: _finite_or_none(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite_or_none(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def show_table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print a table, whole, with the user's text as it is."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False, emoji=False, width=_TABLE_WIDTH_CHARACTERS)
    console.print(table, crop=False)


def list_columns(names: Sequence[str], most: int = 30) -> str:
    """Names in a line. ``--json`` has them all."""
    line = ", ".join(names[:most])
    if len(names) > most:
        line += f", and {len(names) - most:,} more (--json lists all)"
    return line

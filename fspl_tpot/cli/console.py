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


def with_short_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Show each warning once, and bad input as one line with a non-zero exit."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        shown = set()
        _spare_address_space()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Any name can be printed.

        def show(message: Warning | str, *_: Any, **__: Any) -> None:
            if (line := _one_line(message)) not in shown:
                shown.add(line)
                print(f"Warning: {line}", file=sys.stderr)

        with warnings.catch_warnings(), sigterm_interrupts():
            warnings.showwarning = show
            try:
                command(*args, **kwargs)
            except (ValueError, OSError, ImportError, RuntimeError) as error:
                print(f"Error: {_one_line(error)}", file=sys.stderr)
                raise typer.Exit(1) from error
            except MemoryError as error:
                print(f"Error: Out of memory. Use fewer rows or jobs. {error}", file=sys.stderr)
                raise typer.Exit(1) from error
            except KeyboardInterrupt:
                print("Interrupted.", file=sys.stderr)
                raise typer.Exit(130) from None

    return run


def _spare_address_space() -> None:
    """Under ``ulimit -v``, keep pyarrow's own allocator from reserving a gigabyte at its start."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _one_line(message: object) -> str:
    message = message.for_command_line if isinstance(message, Remedy) else message
    return " ".join(str(message).split())


def show_json(result: dict[str, Any]) -> None:
    """Print strict JSON: a number that is not finite becomes null."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(result), indent=2, default=str))


def show_table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print a table, whole, with the user's text as it is."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False, width=200).print(table, crop=False)


def list_columns(names: Sequence[str], most: int = 30) -> str:
    """Names in a line. ``--json`` has them all."""
    more = f", and {len(names) - most:,} more (--json lists all)" if len(names) > most else ""
    return ", ".join(names[:most]) + more

"""A progress bar on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress_bar(title: str, *, show: bool = True) -> Iterator[Callable[..., None]]:
    """Yield ``update(done, total, note="")``. In a log, the bar becomes occasional lines."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    note_column = TextColumn("{task.fields[note]}", markup=False)
    columns = (TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    animated = show and (console.is_terminal or console.is_jupyter)
    printed = -float("inf")
    with Progress(
        *columns, note_column, console=console, disable=not animated, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=None, note="")

        def update(done: float, total: float, note: str = "") -> None:
            nonlocal printed
            bar.update(task, completed=done, total=total, note=note)
            if show and not animated and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
                printed = time.monotonic()
                console.print(f"{title}: {min(done / total, 1):.0%} {note}".rstrip())

        yield update

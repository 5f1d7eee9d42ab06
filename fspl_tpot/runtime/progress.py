"""Progress bars on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BEFORE_SHOWING = 1
#: Called with the work that is done, and the total.
Update = Callable[[float, float], None]


def no_update(done: float, total: float) -> None:
    """The ``Update`` for work that nobody watches."""


@contextmanager
def terminal_progress(title: str) -> Iterator[Update]:
    """A bar that appears only at a terminal and after a second, and that leaves no line behind."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        yield no_update
        return
    columns = (TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, timer = (
        bar.add_task(title, total=None),
        threading.Timer(_SECONDS_BEFORE_SHOWING, bar.start),
    )
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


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

"""Progress bars, for a person at a terminal or in a notebook."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fspl_tpot.runtime.inner_fits import is_inner_fit

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BEFORE_SHOWING = 3
#: Called with the work that is done, and the total.
Update = Callable[[float, float], None]


def no_update(done: float, total: float) -> None:
    """The ``Update`` for work that nobody watches."""


@contextmanager
def progress_bar(title: str, verbose: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield ``update(done, total, note="")``.

    By default a bar appears after three seconds where someone is watching, and leaves nothing
    behind. If ``verbose``, it appears at once, and in a log as occasional lines. Zero is silent.
    """
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    is_worker = (
        multiprocessing.parent_process() or threading.current_thread() != threading.main_thread()
    )
    is_watched = (console.is_terminal or console.is_jupyter) and not is_worker and verbose != 0
    note = TextColumn("{task.fields[note]}", markup=False)
    columns = (TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), note)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, printed = bar.add_task(title, total=None, note=""), -float("inf")
    cells: list[Any] = []

    def update(done: float, total: float, note: str = "") -> None:
        nonlocal printed
        bar.update(task, completed=done, total=total, note=note)
        if time.monotonic() - printed > (1 if cells else _SECONDS_BETWEEN_LINES):
            line = f"{title}: {min(done / total, 1):.0%} {note}".rstrip()
            if cells:
                cells[0].update({"text/plain": line}, raw=True)
            elif verbose and not is_watched:
                console.print(line)
            printed = time.monotonic()

    def start() -> None:
        if not console.is_jupyter:
            return bar.start()
        display = import_module("IPython.display").display  # rich's own bar needs ipywidgets.
        cells.append(display({"text/plain": f"{title}..."}, raw=True, display_id=True))

    timer = threading.Timer(0 if verbose else _SECONDS_BEFORE_SHOWING, start)
    if is_watched and not is_inner_fit():
        timer.start()
    try:
        yield update
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        if bar.live.is_started:
            bar.stop()
        for cell in cells:
            cell.update({"text/plain": ""}, raw=True)

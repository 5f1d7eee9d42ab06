"""Progress bars, for a person at a terminal or in a notebook."""

import math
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

#: A log gets a line of progress at most this often.
_SECONDS_BETWEEN_LINES = 5
#: The line in a notebook is rewritten at most this often.
_SECONDS_BETWEEN_NOTEBOOK_UPDATES = 1
#: Unless it is asked for, no bar appears for work that ends sooner than this.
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
    is_watched = verbose != 0 and _is_interactive(console)
    display = _ProgressDisplay(title, console, prints_lines=bool(verbose) and not is_watched)
    delay = 0 if verbose else _SECONDS_BEFORE_SHOWING
    timer = threading.Timer(delay, display.show)
    if is_watched and not is_inner_fit():
        timer.start()
    try:
        yield display.update
    finally:
        timer.cancel()
        if timer.is_alive():
            # The timer may be starting the bar right now. That must end before it is hidden.
            timer.join()
        display.hide()


def _is_interactive(console: Console) -> bool:
    """Whether this is the main thread of a program in a terminal or a notebook."""
    is_child_process = multiprocessing.parent_process() is not None
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_child_process or not is_main_thread:
        return False
    return console.is_terminal or console.is_jupyter


class _ProgressDisplay:
    """A bar in a terminal, one changing line in a notebook, or occasional lines in a log."""

    def __init__(self, title: str, console: Console, *, prints_lines: bool) -> None:
        self._title = title
        self._console = console
        self._prints_lines = prints_lines
        self._bar = Progress(
            TextColumn(title),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(title, total=None, note="")
        #: IPython's handle on the line in a notebook, once that is shown.
        self._notebook_line: Any = None
        self._time_of_last_line = -math.inf

    def show(self) -> None:
        if self._console.is_jupyter:
            # A notebook gets plain text, because rich's own bar needs ipywidgets there.
            display = import_module("IPython.display").display
            content = {"text/plain": f"{self._title}..."}
            self._notebook_line = display(content, raw=True, display_id=True)
        else:
            self._bar.start()

    def update(self, done: float, total: float, note: str = "") -> None:
        self._bar.update(self._task, completed=done, total=total, note=note)
        if not self._is_line_due():
            return
        share = min(done / total, 1)
        line = f"{self._title}: {share:.0%} {note}".rstrip()
        if self._notebook_line is not None:
            self._notebook_line.update({"text/plain": line}, raw=True)
        elif self._prints_lines:
            self._console.print(line)
        self._time_of_last_line = time.monotonic()

    def hide(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        if self._notebook_line is not None:
            self._notebook_line.update({"text/plain": ""}, raw=True)

    def _is_line_due(self) -> bool:
        waited = time.monotonic() - self._time_of_last_line
        if self._notebook_line is not None:
            return waited > _SECONDS_BETWEEN_NOTEBOOK_UPDATES
        return waited > _SECONDS_BETWEEN_LINES

"""Worker processes that can be stopped in the middle of compiled code."""

import multiprocessing
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from fspl_tpot.runtime.limits import describe_error, inner_fits, time_limit, too_slow
from fspl_tpot.runtime.parallel import WorkerDied

_LONGEST_WAIT = 3600.0


class Result(NamedTuple):
    """What became of one task."""

    position: int
    value: Any  #: None after an error
    error: str
    seconds: float


@dataclass(eq=False)
class _Worker:
    process: Any
    pipe: Connection
    position: int = 0
    start: float = 0.0
    limit: float = 0.0

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Workers:
    """Calls ``function`` on tasks, each within a time limit. Use it in a ``with`` block.

    On Linux the workers are forks: they start at once and share the function's data, so one that
    overruns or dies is simply replaced. joblib cannot stop a single task. Where forking is unsafe
    or forbidden, joblib runs the tasks, and a limit takes effect between calls into compiled code.
    """

    def __init__(self, function: Callable[[Any], Any], n_jobs: int | None) -> None:
        self.function, self.size = function, effective_n_jobs(n_jobs or 1)
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._idle + self._busy:
            worker.stop()
        self._idle, self._busy = [], []

    def run(self, tasks: Sequence[Any], limit: Callable[[], float]) -> Iterator[Result]:
        """Yield results as they come. A task starts only if ``limit()`` gives it some seconds."""
        if sys.platform != "linux" or multiprocessing.current_process().daemon:
            yield from self._run_unforked(tasks, limit)
            return
        for position, task in enumerate(tasks):
            if len(self._busy) == self.size:
                yield self._next_result()
            if (seconds := limit()) <= 0:
                break
            worker = self._idle.pop() if self._idle else self._fork()
            self._busy.append(worker)
            worker.position, worker.start, worker.limit = position, time.monotonic(), seconds
            worker.pipe.send((position, task))
        while self._busy:
            yield self._next_result()

    def _run_unforked(self, tasks: Sequence[Any], limit: Callable[[], float]) -> Iterator[Result]:
        for start in range(0, len(tasks), self.size):
            if (seconds := limit()) <= 0:
                break
            yield from Parallel(self.size)(
                delayed(_attempt)(self.function, position, task, min(seconds, 1e6))
                for position, task in enumerate(tasks[start : start + self.size], start)
            )

    def _fork(self) -> _Worker:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self.function, theirs, ours), daemon=True)
        with warnings.catch_warnings():
            # About other threads. A worker that did hang on one's lock would time out.
            warnings.simplefilter("ignore", DeprecationWarning)
            process.start()
        theirs.close()
        return _Worker(process, ours)

    def _next_result(self) -> Result:
        while True:
            due = min(self._busy, key=lambda worker: worker.start + worker.limit)
            left = due.start + due.limit - time.monotonic()
            ready = wait([worker.pipe for worker in self._busy], min(left, _LONGEST_WAIT))
            if ready or left < _LONGEST_WAIT:
                break
        worker = next((worker for worker in self._busy if worker.pipe in ready), due)
        try:
            result = worker.pipe.recv() if ready else None
            cause: Exception = too_slow(worker.limit)
        except (EOFError, ConnectionError):
            result, cause = None, WorkerDied()
        self._busy.remove(worker)
        if result:
            self._idle.append(worker)
            return result
        worker.stop()
        return Result(worker.position, None, describe_error(cause), time.monotonic() - worker.start)


def _serve(function: Callable[[Any], Any], pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # So that the pipe ends if the parent is killed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)  # OpenMP's threads do not survive a fork.
    try:
        while True:
            pipe.send(_attempt(function, *pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _attempt(
    function: Callable[[Any], Any], position: int, task: Any, limit: float | None = None
) -> Result:
    start = time.monotonic()
    try:
        with inner_fits(), time_limit(limit):
            return Result(position, function(task), "", time.monotonic() - start)
    except Exception as error:
        return Result(position, None, describe_error(error), time.monotonic() - start)

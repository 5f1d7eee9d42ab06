"""A pool of processes in which one task can be stopped, even inside compiled code.

The executors of loky and of the standard library cannot stop one task, and fail every task when
one worker dies. So each worker here is a process with a pipe of its own.
"""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import cloudpickle
from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

from fspl_tpot.runtime.errors import WorkerDied, too_slow
from fspl_tpot.runtime.inner_fits import inner_fits

#: The time that a new process has for its imports. It does not count against a task's limit.
_SECONDS_TO_START = 120.0
_LONGEST_WAIT = 3600.0
_PR_SET_PDEATHSIG = 1
_STARTING = threading.RLock()


class Job(NamedTuple):
    """A pickled task, its position among the tasks, and its time limit in seconds."""

    position: int
    task: bytes
    limit: float


class Result(NamedTuple):
    """What became of one task."""

    position: int
    value: Any  #: None after an error
    error: Exception | None
    seconds: float


def attempt(function: Callable[[Any], Any], position: int, task: Any) -> Result:
    """Call ``function(task)`` in this process, and time it."""
    start = time.monotonic()
    try:
        return Result(position, function(task), None, time.monotonic() - start)
    except Exception as error:
        return Result(position, None, error, time.monotonic() - start)


class ProcessPool:
    """Calls ``function`` on jobs. A worker that overruns or dies is replaced."""

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        self.function, self.size = function, size
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []

    def submit(self, job: Job, *, is_retry: bool = False) -> None:
        """Start a job at once. The caller keeps to ``size``."""
        worker = self._idle.pop() if self._idle else _Worker(self.function)
        self._busy.append(worker)
        worker.send(job, is_retry)

    def wait(self, timeout: float) -> list[Result]:
        """The jobs that have ended. It may return none before the ``timeout``."""
        first_due = min(worker.due for worker in self._busy) - time.monotonic()
        wait([worker.pipe for worker in self._busy], min(timeout, first_due, _LONGEST_WAIT))
        results = []
        for worker in list(self._busy):
            if result := worker.poll():
                self._busy.remove(worker)
                if not worker.pipe.closed:
                    self._idle.append(worker)
                elif isinstance(result.error, WorkerDied) and not worker.is_retry:
                    self.submit(worker.job, is_retry=True)  # It may have been killed from outside.
                    continue
                results.append(result)
        return results

    def close(self) -> None:
        """End every worker."""
        for worker in self._idle + self._busy:
            worker.stop()
        self._idle, self._busy = [], []


class _Worker:
    """One process. It sends None as a task begins, and then the ``Result``."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        forks = _can_fork()
        context: Any = multiprocessing.get_context("fork") if forks else get_context("loky")
        self.pipe, their_pipe = context.Pipe()
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        # A fork has the function already, with its data. A new interpreter is sent a copy.
        self._unsent = [] if forks else [cloudpickle.dumps(function)]
        arguments = (function if forks else None, their_pipe, their_lifeline, os.getpid())
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        # Python warns of forking beside other threads. A fork that hung on a lock would time out.
        with _STARTING, inner_fits():
            # A daemon, such as Dask's worker, may start no process, lest that be left behind.
            parent = multiprocessing.current_process()
            was_daemon, parent.daemon = parent.daemon, False
            try:
                self._process.start()
            finally:
                parent.daemon = was_daemon
        their_pipe.close()
        their_lifeline.close()

    def send(self, job: Job, is_retry: bool) -> None:
        self.job, self.is_retry, self._began = job, is_retry, time.monotonic()
        self.due = self._began + _SECONDS_TO_START + job.limit
        with suppress(ConnectionError):  # The next poll finds that it has died.
            self.pipe.send((self._unsent, job))
        self._unsent = []

    def poll(self) -> Result | None:
        """The job's result, if it has ended. A process that has overrun is stopped."""
        try:
            while self.pipe.poll():
                if result := self.pipe.recv():
                    return result
                self._began = time.monotonic()
                self.due = self._began + self.job.limit
            if time.monotonic() < self.due:
                return None
            error: Exception = too_slow(self.job.limit)
        except (EOFError, OSError):
            error = WorkerDied()
        self.stop()
        return Result(self.job.position, None, error, time.monotonic() - self._began)

    def stop(self) -> None:
        if self._process.exitcode is None:
            with suppress(OSError):  # loky's processes have no kill().
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.pipe.close()
        self._lifeline.close()


def _can_fork() -> bool:
    """A fork starts at once and shares the data. A program opts out by ``set_start_method``."""
    is_main = multiprocessing.current_process().name == "MainProcess"
    chosen = multiprocessing.get_start_method(allow_none=True) if is_main else None
    return sys.platform == "linux" and chosen in (None, "fork")


def _serve(function: Any, pipe: Connection, lifeline: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _end_with_parent(lifeline, parent, is_fork=function is not None)
    os.environ["OMP_NUM_THREADS"] = "1"
    if function is not None:
        _STARTING.release()  # The fork was made while its parent held it.
    # OpenMP's threads do not survive a fork, and the thread that had them would wait for ever.
    server = threading.Thread(target=_answer, args=(function, pipe))
    server.start()
    server.join()


def _answer(function: Any, pipe: Connection) -> None:
    threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        while True:
            pickled_function, job = pipe.recv()
            function = pickle.loads(*pickled_function) if pickled_function else function
            task = pickle.loads(job.task)
            pipe.send(None)
            result = attempt(function, job.position, task)
            if result.seconds > job.limit:
                result = result._replace(value=None, error=too_slow(job.limit))
            pipe.send_bytes(cloudpickle.dumps(result._replace(error=_portable(result.error))))


def _end_with_parent(lifeline: Connection, parent: int, *, is_fork: bool) -> None:
    def watch() -> None:
        wait([lifeline])  # The parent holds the only other end.
        os._exit(1)

    if sys.platform == "linux":  # Unlike a thread, this works while compiled code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    if not is_fork:
        threading.Thread(target=watch, daemon=True).start()


def _portable(error: Exception | None) -> Exception | None:
    """The error or, if it does not survive pickling, its text."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")

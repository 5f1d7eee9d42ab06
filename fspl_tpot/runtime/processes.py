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
#: The system cannot wait for an infinite time, so a wait without a limit ends after this long.
_LONGEST_WAIT_SECONDS = 3600.0
#: The option of Linux's ``prctl`` that has a process signalled when its parent ends.
_PR_SET_PDEATHSIG = 1
#: Windows has no SIGKILL, and its SIGTERM ends a process just as surely.
_KILL_SIGNAL = getattr(signal, "SIGKILL", signal.SIGTERM)
#: Threads start their workers one at a time, because each changes the flag ``daemon`` meanwhile.
_START_LOCK = threading.RLock()


class Job(NamedTuple):
    """A pickled task, its position among the tasks, and its time limit in seconds."""

    position: int
    task: bytes
    limit: float


class Result(NamedTuple):
    """What became of one task."""

    position: int
    #: What the function returned, or None after an error.
    value: Any
    error: Exception | None
    seconds: float


def attempt(function: Callable[[Any], Any], position: int, task: Any) -> Result:
    """Call ``function(task)`` in this process, and time it."""
    start = time.monotonic()
    try:
        value = function(task)
    except Exception as error:
        return Result(position, value=None, error=error, seconds=time.monotonic() - start)
    return Result(position, value=value, error=None, seconds=time.monotonic() - start)


class ProcessPool:
    """Calls ``function`` on jobs. A worker that overruns or dies is replaced."""

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        self.function = function
        self.size = size
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []

    def submit(self, job: Job, *, is_retry: bool = False) -> None:
        """Start a job at once. The caller keeps to ``size``."""
        worker = self._idle.pop() if self._idle else _Worker(self.function)
        self._busy.append(worker)
        worker.send(job, is_retry)

    def wait(self, timeout: float) -> list[Result]:
        """The jobs that have ended. It may return none before the ``timeout``."""
        self._wait_for_any_worker(timeout)
        results = []
        for worker in list(self._busy):
            result = worker.poll()
            if result is None:
                continue
            self._busy.remove(worker)
            if not worker.is_stopped:
                self._idle.append(worker)
                results.append(result)
            elif isinstance(result.error, WorkerDied) and not worker.is_retry:
                # The worker may have been killed from outside, so the job gets a second chance.
                self.submit(worker.job, is_retry=True)
            else:
                results.append(result)
        return results

    def _wait_for_any_worker(self, timeout: float) -> None:
        """Sleep until a worker sends something, dies or overruns, or until the ``timeout``."""
        first_due = min(worker.due for worker in self._busy)
        seconds = min(timeout, first_due - time.monotonic(), _LONGEST_WAIT_SECONDS)
        wait([worker.pipe for worker in self._busy], seconds)

    def close(self) -> None:
        """End every worker."""
        for worker in self._idle + self._busy:
            worker.stop()
        self._idle = []
        self._busy = []


class _Worker:
    """One process, as its parent sees it. It sends None as a task begins, then the ``Result``."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        context: Any
        self._unsent_function: bytes | None
        if _can_fork():
            # A fork has the function already, with its data.
            context = multiprocessing.get_context("fork")
            inherited_function = function
            self._unsent_function = None
        else:
            # A new interpreter is sent a copy with its first job.
            context = get_context("loky")
            inherited_function = None
            self._unsent_function = cloudpickle.dumps(function)
        self.pipe, their_pipe = context.Pipe()
        # Nothing is sent on this second pipe. When it closes, the worker knows that we have ended.
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        arguments = (inherited_function, their_pipe, their_lifeline, os.getpid())
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        _start(self._process)
        their_pipe.close()
        their_lifeline.close()

    @property
    def is_stopped(self) -> bool:
        return self.pipe.closed

    def send(self, job: Job, is_retry: bool) -> None:
        self.job = job
        self.is_retry = is_retry
        self._start_clock(_SECONDS_TO_START + job.limit)
        # If the process has died, the next poll finds that out.
        with suppress(ConnectionError):
            self.pipe.send((self._unsent_function, job))
        self._unsent_function = None

    def poll(self) -> Result | None:
        """The job's result, if it has ended. A process that has overrun is stopped."""
        try:
            result = self._receive()
        except (EOFError, OSError):
            return self._fail(WorkerDied())
        if result is None and time.monotonic() >= self.due:
            return self._fail(too_slow(self.job.limit))
        return result

    def stop(self) -> None:
        if self._process.exitcode is None:
            # loky's processes have no method kill.
            with suppress(OSError):
                os.kill(self._process.pid, _KILL_SIGNAL)
        self._process.join()
        self.pipe.close()
        self._lifeline.close()

    def _start_clock(self, seconds: float) -> None:
        self._began = time.monotonic()
        self.due = self._began + seconds

    def _receive(self) -> Result | None:
        """Read what the process has sent so far, and return the result if that is among it."""
        while self.pipe.poll():
            message = self.pipe.recv()
            if message is not None:
                return message
            # The task has begun, so its own limit counts from now.
            self._start_clock(self.job.limit)
        return None

    def _fail(self, error: Exception) -> Result:
        self.stop()
        seconds = time.monotonic() - self._began
        return Result(self.job.position, value=None, error=error, seconds=seconds)


def _start(process: Any) -> None:
    # inner_fits silences Python's warning of a fork beside other threads. The danger is that the
    # fork hangs on a lock, and then its task times out like any other.
    with _START_LOCK, inner_fits():
        # Python lets a daemon, such as Dask's worker, start no process, because that could be left
        # behind. Ours end with their parent, so the flag is lifted for the moment.
        parent = multiprocessing.current_process()
        was_daemon = parent.daemon
        parent.daemon = False
        try:
            process.start()
        finally:
            parent.daemon = was_daemon


def _can_fork() -> bool:
    """A fork starts at once and shares the data. A program opts out by ``set_start_method``."""
    if sys.platform != "linux":
        return False
    if multiprocessing.current_process().name != "MainProcess":
        # In a child, the start method only says how the child was started, and is nobody's choice.
        return True
    return multiprocessing.get_start_method(allow_none=True) in (None, "fork")


def _serve(function: Any, pipe: Connection, lifeline: Connection, parent_pid: int) -> None:
    """The main function of a worker. Only a fork has its ``function`` from the start."""
    is_fork = function is not None
    # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _end_with_parent(lifeline, parent_pid, is_fork=is_fork)
    os.environ["OMP_NUM_THREADS"] = "1"
    if is_fork:
        # The fork was made while its parent held this lock.
        _START_LOCK.release()
    # The jobs run in a new thread. OpenMP's threads do not survive a fork, and the thread that
    # had them would wait for them for ever.
    server = threading.Thread(target=_answer_jobs, args=(function, pipe))
    server.start()
    server.join()


def _answer_jobs(function: Any, pipe: Connection) -> None:
    """Run one job after another, until the parent closes the pipe."""
    threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        while True:
            pickled_function, job = pipe.recv()
            if pickled_function is not None:
                function = pickle.loads(pickled_function)
            task = pickle.loads(job.task)
            # Unpickling can import modules, so the parent is told only now that the task begins.
            pipe.send(None)
            result = attempt(function, job.position, task)
            if result.seconds > job.limit:
                result = result._replace(value=None, error=too_slow(job.limit))
            result = result._replace(error=_portable(result.error))
            pipe.send_bytes(cloudpickle.dumps(result))


def _end_with_parent(lifeline: Connection, parent_pid: int, *, is_fork: bool) -> None:
    """See to it that this process ends when its parent does, even if that is killed."""
    if sys.platform == "linux":
        # Unlike a thread, this works while compiled code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # The parent may have ended before that took effect.
        if os.getppid() != parent_pid:
            os._exit(1)
    # A fork has inherited the parent's end of the lifeline, and would never see it close.
    if not is_fork:
        threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    wait([lifeline])
    os._exit(1)


def _portable(error: Exception | None) -> Exception | None:
    """The error or, if it does not survive pickling, its text."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")

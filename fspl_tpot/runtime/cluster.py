"""Running tasks on a Dask cluster."""

import math
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import Any

import cloudpickle
from joblib import parallel_config
from joblib.parallel import get_active_backend

from fspl_tpot.runtime.errors import WorkerDied, import_extra
from fspl_tpot.runtime.processes import Job, ProcessPool, Result

#: A scheduler that has not answered after this long is taken to be absent.
_SECONDS_TO_CONNECT = 10
#: A wait for results ends after this long, so that the caller can look at its deadline.
_LONGEST_WAIT_SECONDS = 1


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Run the block's tasks on a scheduler's workers or, without an address, here."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        _check_versions_of_workers(client)
        yield


def _check_versions_of_workers(client: Any) -> None:
    ours = _version()
    versions = client.run(_version, on_error="return")
    for worker, theirs in versions.items():
        if theirs != ours:
            raise RuntimeError(f"The worker {worker} needs fspl-tpot {ours}; it has {theirs}.")


def _version() -> str:
    # The package itself is asked, because the metadata of an editable install can be stale.
    return import_module("fspl_tpot").__version__


def active_client() -> Any:
    """The client of ``parallel_config(backend="dask")``, or None."""
    if "distributed" not in sys.modules:
        return None
    backend, _ = get_active_backend()
    return getattr(backend, "client", None)


def is_dask_task() -> bool:
    """Whether this thread is a Dask worker's. It must not wait for other tasks of the cluster."""
    if "distributed" not in sys.modules:
        return False
    try:
        return sys.modules["distributed"].get_worker() is not None
    except ValueError:
        # This is Dask's answer outside a worker.
        return False


class DaskPool:
    """A ``ProcessPool`` whose processes are children of a cluster's workers.

    Dask cannot stop a task, and loses a worker to one that crashes. A child can be replaced.
    """

    def __init__(self, function: Callable[[Any], Any], client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)
        #: The position of each job that has been submitted and has not ended, by its future.
        self._running: dict[futures.Future[Result], int] = {}
        # As a task, the function is sent once, and unlike scattered data it outlives any worker.
        with _no_warning_of_large_graphs():
            self._host = client.submit(_Host, cloudpickle.dumps(function), pure=False)

    @property
    def size(self) -> int:
        """The threads that the cluster has now. Without any, one job waits for a worker to join."""
        threads_by_worker = self._client.nthreads()
        return max(sum(threads_by_worker.values()), 1)

    def submit(self, job: Job) -> None:
        """Hand a job to the scheduler."""
        with _no_warning_of_large_graphs():
            future = self._executor.submit(_Host.run, self._host, *job)
        self._running[future] = job.position

    def wait(self, timeout: float) -> list[Result]:
        """The jobs that have ended. It may return none before the ``timeout``."""
        timeout = min(timeout, _LONGEST_WAIT_SECONDS)
        done, _ = futures.wait(self._running, timeout, return_when=futures.FIRST_COMPLETED)
        results = []
        for future in done:
            position = self._running.pop(future)
            results.append(self._result(future, position))
        return results

    def close(self) -> None:
        """Withdraw the jobs. Dask then forgets each ``_Host``, which ends its processes."""
        self._executor.shutdown(wait=False)
        self._host.release()

    def _result(self, future: futures.Future[Result], position: int) -> Result:
        try:
            return future.result()
        except sys.modules["distributed"].KilledWorker:
            return Result(position, value=None, error=WorkerDied(), seconds=0.0)
        except futures.CancelledError as error:
            raise OSError("The Dask scheduler has gone, or has cancelled the work.") from error


@contextmanager
def _no_warning_of_large_graphs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


class _Host:
    """The function on one Dask worker, with a child process for each of the worker's threads."""

    def __init__(self, pickled_function: bytes) -> None:
        self._pickled = pickled_function
        self._owner_pid = os.getpid()
        #: A pool of one process for each thread, by the thread's identifier.
        self._pools: dict[int, ProcessPool] = {}

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        return pickle.loads(self._pickled)

    def run(self, position: int, task: bytes, limit: float) -> Result:
        """Run a job, given as its fields, in this thread's child process."""
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = ProcessPool(self._function, size=1)
        pool = self._pools[thread]
        pool.submit(Job(position, task, limit))
        while True:
            results = pool.wait(math.inf)
            if results:
                return results[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        # A copy for another worker takes the function along, and starts processes of its own.
        return _Host, (self._pickled,)

    def __del__(self) -> None:
        if os.getpid() != self._owner_pid:
            # This is the copy in a forked child, and the processes are not its own.
            return
        for pool in self._pools.values():
            pool.close()

"""Running tasks on a Dask cluster."""

import math
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from typing import Any

import cloudpickle
from joblib import parallel_config
from joblib.parallel import get_active_backend

from fspl_tpot.runtime.errors import WorkerDied, import_extra
from fspl_tpot.runtime.processes import Job, ProcessPool, Result

_SECONDS_TO_CONNECT = 10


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
        ours = _version()
        for worker, theirs in client.run(_version, on_error="return").items():
            if theirs != ours:
                raise RuntimeError(f"The worker {worker} needs fspl-tpot {ours}; it has {theirs}.")
        yield


def _version() -> str:
    return import_module("fspl_tpot").__version__  # An editable install's metadata can be stale.


def active_client() -> Any:
    """The client of ``parallel_config(backend="dask")``, or None."""
    return (
        getattr(get_active_backend()[0], "client", None) if "distributed" in sys.modules else None
    )


def is_dask_task() -> bool:
    """Whether this thread is a Dask worker's. It must not wait for other tasks of the cluster."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker() is not None
    return False


class DaskPool:
    """A ``ProcessPool`` whose processes are children of a cluster's workers.

    Dask cannot stop a task, and loses a worker to one that crashes. A child can be replaced.
    """

    def __init__(self, function: Callable[[Any], Any], client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._running: dict[futures.Future[Result], int] = {}
        # As a task, the function is sent once, and unlike scattered data it outlives any worker.
        with _large_graphs():
            self._host = client.submit(_Host, cloudpickle.dumps(function), pure=False)

    @property
    def size(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, job: Job) -> None:
        """Hand a job to the scheduler."""
        with _large_graphs():
            self._running[self._executor.submit(_Host.run, self._host, *job)] = job.position

    def wait(self, timeout: float) -> list[Result]:
        """The jobs that have ended. It may return none before the ``timeout``."""
        done = futures.wait(self._running, min(timeout, 1), futures.FIRST_COMPLETED).done
        return [self._result(future, self._running.pop(future)) for future in done]

    def close(self) -> None:
        """Withdraw the jobs. Dask then forgets each ``_Host``, which ends its processes."""
        self._executor.shutdown(wait=False)
        self._host.release()

    def _result(self, future: futures.Future[Result], position: int) -> Result:
        try:
            return future.result()
        except sys.modules["distributed"].KilledWorker:
            return Result(position, None, WorkerDied(), 0.0)
        except futures.CancelledError as error:
            raise OSError("The Dask scheduler has gone, or has cancelled the work.") from error


@contextmanager
def _large_graphs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


class _Host:
    """The function on one Dask worker, with a child process for each of the worker's threads."""

    def __init__(self, pickled_function: bytes) -> None:
        self._pickled, self._owner = pickled_function, os.getpid()
        self._pools: dict[int, ProcessPool] = {}

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        return pickle.loads(self._pickled)

    def run(self, *job: Any) -> Result:
        pool = self._pools.setdefault(threading.get_ident(), ProcessPool(self._function, 1))
        pool.submit(Job(*job))
        while not (results := pool.wait(math.inf)):
            pass
        return results[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _Host, (self._pickled,)

    def __del__(self) -> None:
        for pool in self._pools.values() if os.getpid() == self._owner else ():
            pool.close()

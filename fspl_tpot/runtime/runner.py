"""The one way to run tasks under a deadline: in this process, in workers, or on Dask."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import cloudpickle
from joblib import effective_n_jobs

from fspl_tpot.runtime.cluster import DaskPool, active_client, is_dask_task
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.processes import Job, ProcessPool, Result, attempt

T = TypeVar("T")
_Pool = DaskPool | ProcessPool


class TaskRunner:
    """Calls ``function`` on tasks, under ``inner_fits``. Use it in a ``with`` block.

    The function is sent to a worker once, so it should hold the data, and may keep a cache. Under
    ``parallel_config(backend="dask")`` the workers are the cluster's. With one job and no time
    limit there is nothing to stop, so the tasks run in the calling process.
    """

    def __init__(
        self, function: Callable[[Any], Any], n_jobs: int | None, deadline: Deadline | None = None
    ) -> None:
        self.deadline = deadline or Deadline()
        self._function = partial(_call_as_inner_fit, function)
        self._pool = _make_pool(self._function, n_jobs, self.deadline)
        #: The time limit of each running task, by its position.
        self._limits: dict[int, float] = {}

    def __enter__(self) -> "TaskRunner":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    @property
    def n_workers(self) -> int:
        return self._pool.size if self._pool else 1

    def run(self, tasks: Iterable[Any]) -> Iterator[Result]:
        """Start the tasks in order, and yield each result as it comes.

        A task that raises, overruns or kills its worker has an ``error``. That is ``OutOfTime`` if
        it had less than ``deadline.per_task``. If the deadline leaves a task unfinished, this
        raises ``OutOfTime``. So does every later run, since a late result could pass for its own.
        """
        if self._limits:
            # An earlier run has left tasks behind.
            raise OutOfTime
        if self._pool is None:
            yield from self._run_here(tasks)
        else:
            yield from self._run_in_pool(self._pool, tasks)

    def _run_here(self, tasks: Iterable[Any]) -> Iterator[Result]:
        for position, task in enumerate(tasks):
            self.deadline.check()
            yield attempt(self._function, position, task)

    def _run_in_pool(self, pool: _Pool, tasks: Iterable[Any]) -> Iterator[Result]:
        n_workers = pool.size
        for position, task in enumerate(tasks):
            while len(self._limits) >= n_workers:
                yield from self._collect(pool)
                # A cluster can gain or lose workers meanwhile.
                n_workers = pool.size
            limit = self.deadline.task_limit()
            while not limit:
                # There is no time for a new task, but those that are running may still end.
                yield from self._collect(pool)
                limit = self.deadline.task_limit()
            self._limits[position] = limit
            pool.submit(Job(position, cloudpickle.dumps(task), limit))
        while self._limits:
            yield from self._collect(pool)

    def _collect(self, pool: _Pool) -> Iterator[Result]:
        """Wait for running tasks, and yield those that end. Raise ``OutOfTime`` if none can."""
        if not self._limits:
            raise OutOfTime
        results = pool.wait(max(self.deadline.remaining(), 0))
        if not results and self.deadline.remaining() <= 0:
            raise OutOfTime
        for result in results:
            limit = self._limits.pop(result.position)
            has_overrun = result.error is not None and result.seconds >= limit
            if has_overrun and limit < self.deadline.per_task:
                # The deadline gave the task less than its usual time, so it is not to blame.
                result = result._replace(error=OutOfTime())
            yield result


def _make_pool(
    function: Callable[[Any], Any], n_jobs: int | None, deadline: Deadline
) -> _Pool | None:
    """The workers for the tasks, or None if they can run in this process."""
    client = active_client()
    if client is None:
        size = effective_n_jobs(n_jobs)
    elif is_dask_task():
        # This is one of the cluster's own tasks, which has one thread to work with.
        size = 1
    else:
        return DaskPool(function, client)
    has_time_limit = min(deadline.seconds, deadline.per_task) < math.inf
    if size > 1 or has_time_limit:
        return ProcessPool(function, size)
    return None


def _call_as_inner_fit(function: Callable[[Any], T], task: Any) -> T:
    with inner_fits():
        return function(task)

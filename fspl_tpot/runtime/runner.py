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
        self._pool: DaskPool | ProcessPool | None = None
        #: The time limit of each running task, by its position.
        self._limits: dict[int, float] = {}
        client = active_client()
        size = effective_n_jobs(n_jobs) if client is None else 1
        if client is not None and not is_dask_task():
            self._pool = DaskPool(self._function, client)
        elif size > 1 or min(self.deadline.seconds, self.deadline.per_task) < math.inf:
            self._pool = ProcessPool(self._function, size)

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
        limits, size = self._limits, self.n_workers
        if limits:
            raise OutOfTime
        for position, task in enumerate(tasks):
            if self._pool is None:
                self.deadline.check()
                yield attempt(self._function, position, task)
                continue
            while len(limits) >= size:
                yield from self._collect(self._pool, limits)
                size = self.n_workers
            while not (limit := self.deadline.task_limit()):
                yield from self._collect(self._pool, limits)
            limits[position] = limit
            self._pool.submit(Job(position, cloudpickle.dumps(task), limit))
        while self._pool and limits:
            yield from self._collect(self._pool, limits)

    def _collect(self, pool: DaskPool | ProcessPool, limits: dict[int, float]) -> Iterator[Result]:
        results = pool.wait(max(self.deadline.remaining(), 0)) if limits else []
        if not results and (not limits or self.deadline.remaining() <= 0):
            raise OutOfTime
        for result in results:
            limit = limits.pop(result.position)
            is_cut_short = result.seconds >= limit and limit < self.deadline.per_task
            yield result._replace(error=OutOfTime()) if is_cut_short and result.error else result


def _call_as_inner_fit(function: Callable[[Any], T], task: Any) -> T:
    with inner_fits():
        return function(task)

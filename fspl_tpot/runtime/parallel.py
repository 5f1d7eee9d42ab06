"""Tasks on joblib's active backend, local or Dask, that outlive the death of a worker."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed

T = TypeVar("T")


class WorkerDied(RuntimeError):
    """A task ended the process that ran it."""

    def __init__(self, message: str = "the worker died, perhaps for lack of memory") -> None:
        super().__init__(message)


def run_tasks(
    tasks: Iterable[partial[T]],
    n_jobs: int | None,
    *,
    on_death: Callable[[partial[T], WorkerDied], T] | None = None,
    ordered: bool = True,
    **options: Any,
) -> Iterator[T]:
    """Yield each task's result as soon as it is known.

    When a local worker dies, the tasks under way are run again one at a time. One that kills its
    worker again gives ``on_death(task, error)``, or else raises. Dask reruns tasks by itself.
    """
    numbered = enumerate(tasks)
    under_way: dict[int, partial[T]] = {}

    def calls() -> Iterator[Any]:
        for number, task in numbered:
            under_way[number] = task
            # As arguments, data would be scattered by Dask, and lost with the worker that has it.
            yield delayed(partial(_numbered, number, task))()

    return_as = "generator" if ordered else "generator_unordered"
    while True:
        try:
            for number, result in Parallel(n_jobs, return_as=return_as, batch_size=1, **options)(
                calls()
            ):
                del under_way[number]
                yield result
            return
        except BrokenProcessPool:
            for task in map(under_way.pop, sorted(under_way)):
                try:
                    yield from Parallel(n_jobs, **options)([delayed(task)()])
                except BrokenProcessPool as cause:
                    if on_death is None:
                        raise WorkerDied from cause
                    yield on_death(task, WorkerDied())


def _numbered(number: int, task: Callable[[], T]) -> tuple[int, T]:
    return number, task()

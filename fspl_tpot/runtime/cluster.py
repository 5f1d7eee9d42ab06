"""Sending joblib's tasks to a Dask scheduler."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from joblib import parallel_config

from fspl_tpot.runtime.extras import import_extra

_SECONDS_TO_CONNECT = 10


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Run the block's parallel work on a scheduler's workers or, without an address, here."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # run_tasks says why.
        ours = _version()
        for worker, theirs in client.run(_version, on_error="return").items():
            if theirs != ours:
                raise RuntimeError(f"The worker {worker} needs fspl-tpot {ours}; it has {theirs}.")
        if max(client.nthreads().values(), default=1) > 1:
            warnings.warn(
                "Threads of one worker share a solver's random numbers, so results can vary. "
                "Start workers with --nthreads 1.",
                stacklevel=3,
            )
        yield


def _version() -> str:
    return metadata.version("fspl-tpot")

"""Bounds on one evaluation: its time, its threads and its noise."""

import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from joblib import parallel_config
from sklearn import config_context
from threadpoolctl import ThreadpoolController


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raise ``TimeoutError`` if the block takes longer than ``seconds``.

    In the main thread of a Unix process, which is where joblib's workers run, the block is
    interrupted as soon as it is back in Python code. Elsewhere it fails once it has finished.
    """
    if seconds is None:
        yield
        return
    if seconds <= 0:
        raise too_slow(seconds)
    start, running = time.monotonic(), False

    def expire(*_: object) -> None:
        if running:
            raise too_slow(seconds)

    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        handler = signal.signal(signal.SIGALRM, expire)
        # The alarm repeats, in case a library swallows the first exception.
        outer, interval = signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)
        try:
            running = True
            yield
        finally:
            running = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            if outer:
                left = max(outer - (time.monotonic() - start), 1e-3)
                signal.setitimer(signal.ITIMER_REAL, left, interval)
    else:
        yield
    if time.monotonic() - start > seconds:
        raise too_slow(seconds)


def too_slow(seconds: float) -> TimeoutError:
    """The error that ``time_limit`` raises."""
    return TimeoutError(f"took longer than {seconds:.3g} s")


def describe_error(error: Exception) -> str:
    """Why an evaluation failed, in one line."""
    kind = "timeout" if isinstance(error, TimeoutError) else f"error: {type(error).__name__}"
    return " ".join(f"{kind}: {error}".split())[:300]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the pools takes longer than a small fit.


@contextmanager
def inner_fits() -> Iterator[None]:
    """Settings for the many small fits inside a search.

    One thread makes sums round alike in a worker and in its parent, so that ``n_jobs`` cannot
    change a result. A forest's own jobs stay off a cluster. Warnings about a candidate that the
    user never sees are dropped.
    """
    with (
        _thread_pools().limit(limits=1),
        parallel_config(backend="threading", n_jobs=1),
        config_context(transform_output="default"),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield

"""Settings for the many small fits inside a search or a selection."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from joblib import parallel_config
from sklearn import config_context
from threadpoolctl import ThreadpoolController


class _ThisThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return is_inner_fit()


class _InnerFitWarning(Warning, metaclass=_ThisThread):
    """In a filter, it stands for any warning of a thread that is within ``inner_fits``."""


_within = ContextVar("is_inner_fit", default=False)
_lock, _settings, _holders = threading.RLock(), ExitStack(), 0
if hasattr(os, "register_at_fork"):  # A fork must not inherit a lock that another thread holds.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def is_inner_fit() -> bool:
    """Whether this thread is within ``inner_fits``."""
    return _within.get()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the pools takes longer than a small fit.


@contextmanager
def outer_fit() -> Iterator[None]:
    """One thread, and scikit-learn's default configuration, for all of a public ``fit``.

    One thread makes sums round alike in a worker and in its parent, so that ``n_jobs`` cannot
    change a result. The warning filters and BLAS belong to the whole process. So the first of the
    fits that run at once saves their state, and the last restores it.
    """
    global _holders
    with _lock:
        if (_holders := _holders + 1) == 1:
            _settings.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            _settings.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", _InnerFitWarning)
    try:
        with (
            _thread_pools().select(user_api="openmp").limit(limits=1),
            config_context(transform_output="default", enable_metadata_routing=False),
        ):
            yield
    finally:
        with _lock:
            if not (_holders := _holders - 1):
                _settings.close()


@contextmanager
def inner_fits() -> Iterator[None]:
    """The same, without warnings about a candidate, and with a forest's jobs kept off a cluster."""
    token = _within.set(True)
    try:
        with outer_fit(), parallel_config(backend="threading", n_jobs=1):
            yield
    finally:
        _within.reset(token)

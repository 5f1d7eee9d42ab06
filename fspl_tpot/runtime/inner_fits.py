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
    """A filter of warnings matches by ``issubclass``, so this makes it depend on the thread."""

    def __subclasscheck__(cls, category: type) -> bool:
        return is_inner_fit()


class _InnerFitWarning(Warning, metaclass=_ThisThread):
    """In a filter, it stands for any warning of a thread that is within ``inner_fits``."""


_within = ContextVar("is_inner_fit", default=False)
#: The number of fits that are running in this process, in any thread.
_n_running_fits = 0
#: Closing this restores the settings that those fits share.
_shared_settings = ExitStack()
#: This guards the two variables above.
_lock = threading.RLock()

# A fork must not inherit a lock that another thread holds.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def is_inner_fit() -> bool:
    """Whether this thread is within ``inner_fits``."""
    return _within.get()


@cache
def _thread_pools() -> ThreadpoolController:
    # This is cached because finding the pools takes longer than a small fit.
    return ThreadpoolController()


@contextmanager
def _settings_of_process() -> Iterator[None]:
    """One thread for BLAS, and a filter that silences the warnings of inner fits.

    Both belong to the whole process. So the first of the fits that run at once saves their state,
    and the last restores it.
    """
    global _n_running_fits
    with _lock:
        _n_running_fits += 1
        if _n_running_fits == 1:
            _shared_settings.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            _shared_settings.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", _InnerFitWarning)
    try:
        yield
    finally:
        with _lock:
            _n_running_fits -= 1
            if _n_running_fits == 0:
                _shared_settings.close()


@contextmanager
def outer_fit() -> Iterator[None]:
    """One thread, and scikit-learn's default configuration, for all of a public ``fit``.

    One thread makes sums round alike in a worker and in its parent, so that ``n_jobs`` cannot
    change a result.
    """
    with (
        _settings_of_process(),
        _thread_pools().select(user_api="openmp").limit(limits=1),
        config_context(transform_output="default", enable_metadata_routing=False),
    ):
        yield


@contextmanager
def inner_fits() -> Iterator[None]:
    """The same, without warnings about a candidate, and with a forest's jobs kept off a cluster."""
    token = _within.set(True)
    try:
        with outer_fit(), parallel_config(backend="threading", n_jobs=1):
            yield
    finally:
        _within.reset(token)

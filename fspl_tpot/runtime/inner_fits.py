"""Settings for the many small fits inside a search or a selection."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from joblib import parallel_config
from sklearn import config_context
from threadpoolctl import ThreadpoolController


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the pools takes longer than a small fit.


@contextmanager
def inner_fits() -> Iterator[None]:
    """One thread, no warnings, and scikit-learn's default configuration.

    One thread makes sums round alike in a worker and in its parent, so that ``n_jobs`` cannot
    change a result. A forest's own jobs stay off a cluster. Warnings about a candidate that the
    user never sees are dropped. Weights are passed to each fit directly, without routing.
    """
    with (
        _thread_pools().limit(limits=1),
        parallel_config(backend="threading", n_jobs=1),
        config_context(transform_output="default", enable_metadata_routing=False),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield

"""FSPLSelector on large generated tables: its time beside one F-test's, and its peak memory."""

import resource
import time

import numpy as np
from scipy import sparse
from sklearn.feature_selection import f_classif

from benchmarks.manual import as_stored
from fspl_tpot import FSPLSelector

PEERS = ()
#: Rows, columns and the share of cells that are filled.
SHAPES = {
    "1,000,000 x 100": (1_000_000, 100, 1),
    "200 x 100,000": (200, 100_000, 1),
    "100,000 x 1,000,000, sparse": (100_000, 1_000_000, 1e-4),
}
#: The first columns decide the class, and the others are noise.
N_SIGNALS = 10


def dense_table(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, n_columns))
    signal = X[:, :N_SIGNALS].sum(axis=1)
    y = signal + random.standard_normal(n_rows) > 0
    return X, y


def sparse_table(n_rows, n_columns, filled_share):
    """It is built from its compressed arrays, so that making it does not set the peak."""
    random = np.random.default_rng(0)
    cells_per_row = round(filled_share * n_columns)
    columns = random.integers(N_SIGNALS, n_columns, (n_rows, cells_per_row), dtype=np.int32)
    # Every second row has a cell in one of the signals, which are thus fuller than the noise.
    columns[::2, 0] %= N_SIGNALS
    row_starts = cells_per_row * np.arange(n_rows + 1, dtype=np.int32)
    values = random.random(columns.size)
    X = sparse.csr_array((values, columns.ravel(), row_starts), shape=(n_rows, n_columns))
    X.sum_duplicates()
    signal = X[:, :N_SIGNALS].sum(axis=1)
    y = signal + 0.1 * random.standard_normal(n_rows) > 0.2
    return X, y


def cases():
    return [{"arm": shape} for shape in SHAPES]


def measure(case: dict) -> dict:
    n_rows, n_columns, filled_share = SHAPES[case["arm"]]
    if filled_share == 1:
        X, y = dense_table(n_rows, n_columns)
        input_bytes = X.nbytes
    else:
        X, y = sparse_table(n_rows, n_columns, filled_share)
        input_bytes = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes

    start = time.process_time()
    kept = FSPLSelector().fit(X, y).support_
    selector_seconds = time.process_time() - start
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    start = time.process_time()
    f_classif(X, y)
    f_test_seconds = time.process_time() - start

    return {
        "CPU seconds": round(selector_seconds),
        "Times `f_classif`": round(selector_seconds / f_test_seconds),
        "Peak, MB": round(peak_bytes / 1e6),
        "Three times the input and 500 MB": round(3 * input_bytes / 1e6 + 500),
        "Kept": kept.sum(),
        "Signals kept": kept[:N_SIGNALS].sum(),
    }


def report(rows):
    return {"scale": as_stored(rows, "Shape")}

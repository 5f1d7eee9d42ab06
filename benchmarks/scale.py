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
SIGNALS = 10


def make_table(rows, columns, filled):
    """Noise, of which the first ten columns decide the class. In a sparse table they are fuller."""
    random = np.random.default_rng(0)
    if filled == 1:
        X = random.standard_normal((rows, columns))
        signal = X[:, :SIGNALS].sum(axis=1)
        return X, signal + random.standard_normal(rows) > 0, X.nbytes
    # Built in place, so that making it does not set the peak.
    each = round(filled * columns)
    places = random.integers(SIGNALS, columns, (rows, each), dtype=np.int32)
    places[::2, 0] %= SIGNALS
    starts = each * np.arange(rows + 1, dtype=np.int32)
    X = sparse.csr_array((random.random(places.size), places.ravel(), starts), (rows, columns))
    X.sum_duplicates()
    y = X[:, :SIGNALS].sum(axis=1) + 0.1 * random.standard_normal(rows) > 0.2
    return X, y, X.data.nbytes + X.indices.nbytes + X.indptr.nbytes


def cases():
    return ({"arm": shape} for shape in SHAPES)


def measure(case: dict) -> dict:
    X, y, size = make_table(*SHAPES[case["arm"]])
    start = time.process_time()
    kept = FSPLSelector().fit(X, y).support_
    end, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    f_classif(X, y)
    return {
        "CPU seconds": round(end - start),
        "Times `f_classif`": round((end - start) / (time.process_time() - end)),
        "Peak, MB": round(peak / 1e6),
        "Three times the input and 500 MB": round(3 * size / 1e6 + 500),
        "Kept": kept.sum(),
        "Signals kept": kept[:SIGNALS].sum(),
    }


def report(rows):
    return {"scale": as_stored(rows, "Shape")}

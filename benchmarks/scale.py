"""Time and peak memory of recommend and FSPLSelector on large tables, each in a fresh process.

Usage: python benchmarks/scale.py [CASE ...]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot import FSPLSelector, recommend

#: Rows, columns and the share of cells that are filled. The first is the unit of the ratios.
CASES = {
    "base": (10_000, 500, 1),
    "10x rows": (100_000, 500, 1),
    "10x columns": (10_000, 5_000, 1),
    "tall": (1_000_000, 100, 1),
    "wide": (200, 100_000, 1),
    "sparse": (100_000, 1_000_000, 1e-4),
}
CALLS = {"recommend": recommend, "FSPLSelector": lambda X, y: FSPLSelector().fit(X, y)}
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


def run(case, call):
    X, y, size = make_table(*CASES[case])
    CALLS[call](*make_table(100, 20, 1)[:2])  # Loads and refits the meta-model, which is not timed.
    start = time.perf_counter()
    result = CALLS[call](X, y)
    figures = {
        "seconds": time.perf_counter() - start,
        "input MB": size / 1e6,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }
    figures["of 3 x input + 500"] = figures["peak MB"] / (3 * figures["input MB"] + 500)
    if call == "FSPLSelector":
        figures |= {"kept": result.support_.sum(), "signals": result.support_[:SIGNALS].sum()}
    return figures


if __name__ == "__main__":
    cases = sys.argv[1:] or CASES
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for call in CALLS:
            frame = pd.DataFrame({case: pool.apply(run, (case, call)) for case in cases}).T
            frame.insert(1, "times the first", frame["seconds"] / frame["seconds"].iloc[0])
            print(call, frame.round(2).to_string(), sep="\n", flush=True)

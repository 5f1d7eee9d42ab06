"""`fspl select` on a table of 8 GB as floats, under a memory cap of 2 GB.

Ten features shift the chance of a class so little that 20,000 rows do not show it. Linux only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import stats

from benchmarks.manual import as_stored

PEERS = ()
N_ROWS, N_FEATURES = 1_000_000, 1000
CAP, PART_ROWS, SAMPLE_ROWS, N_SIGNALS = 2 * 10**9, 50_000, 20_000, 10
#: Each signal's correlation with the class.
CORRELATION = 0.009


def make_table(folder, n_rows, names, signals):
    """Sixteen values a column, so that the files are small. Return the sample's p-values."""
    random, levels = np.random.default_rng(0), stats.zscore(np.arange(16.0))
    for part in range(n_rows // PART_ROWS):
        X = levels[random.integers(16, size=(len(names), PART_ROWS), dtype=np.uint8)]
        y = random.random(PART_ROWS) < 0.5 + CORRELATION / 2 * X[signals].sum(axis=0)
        parquet.write_table(pa.table([*X, y], [*names, "y"]), folder / f"{part:04}.parquet")
    X, y = X[:, :SAMPLE_ROWS], y[:SAMPLE_ROWS]
    return stats.ttest_ind(X[:, y], X[:, ~y], axis=1).pvalue


def cases():
    return [{"arm": f"{N_ROWS:,} x {N_FEATURES:,}"}]


def measure(case: dict) -> dict:
    names = np.array([f"f{i}" for i in range(N_FEATURES)])
    signals = np.linspace(0, N_FEATURES - 1, N_SIGNALS).astype(int)
    with tempfile.TemporaryDirectory() as table:
        # In a process of its own, since a child's peak starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            p_values = pool.submit(
                make_table, Path(table), N_ROWS, names.tolist(), signals
            ).result()
        process = subprocess.Popen(
            [sys.executable, "-m", "fspl_tpot", "select", table, "--target", "y", "--json"],
            stdout=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        )
        kept, (*_, usage) = json.load(process.stdout)["columns"], os.wait4(process.pid, 0)
    return {
        "CPU seconds": round(usage.ru_utime + usage.ru_stime),
        "Peak, MB": round(usage.ru_maxrss * 1024 / 1e6),
        "Kept": len(kept),
        "Signals kept": np.isin(names[signals], kept).sum(),
        "Signals found by t-tests on 20,000 rows": (
            stats.false_discovery_control(p_values) <= 0.05
        )[signals].sum(),
    }


def report(rows):
    return {"large_file": as_stored(rows, "Shape")}

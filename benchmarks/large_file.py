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
N_ROWS = 1_000_000
N_FEATURES = 1000
#: The features that bear on the class.
N_SIGNALS = 10
#: Each signal's correlation with the class.
CORRELATION = 0.009
#: The rows of one Parquet file.
PART_ROWS = 50_000
#: The rows that the t-tests get, as they would from a user who samples the table.
SAMPLE_ROWS = 20_000
#: The memory that the command may take.
CAP_BYTES = 2 * 10**9


def make_table(folder, n_rows, names, signals):
    """Sixteen values a column, so that the files are small. Return the sample's p-values."""
    random = np.random.default_rng(0)
    levels = stats.zscore(np.arange(16.0))
    for part in range(n_rows // PART_ROWS):
        codes = random.integers(len(levels), size=(len(names), PART_ROWS), dtype=np.uint8)
        columns = levels[codes]
        chances = 0.5 + CORRELATION / 2 * columns[signals].sum(axis=0)
        y = random.random(PART_ROWS) < chances
        table = pa.table([*columns, y], names=[*names, "y"])
        parquet.write_table(table, folder / f"{part:04}.parquet")
    sample = columns[:, :SAMPLE_ROWS]
    is_positive = y[:SAMPLE_ROWS]
    return stats.ttest_ind(sample[:, is_positive], sample[:, ~is_positive], axis=1).pvalue


def select_under_cap(folder: str) -> tuple[list[str], resource.struct_rusage]:
    """The columns that the command keeps, and the resources that it used."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fspl_tpot", "select", folder, "--target", "y", "--json"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
    )
    kept = json.load(process.stdout)["columns"]
    _, _, usage = os.wait4(process.pid, 0)
    return kept, usage


def cases():
    return [{"arm": f"{N_ROWS:,} x {N_FEATURES:,}"}]


def measure(case: dict) -> dict:
    names = [f"f{i}" for i in range(N_FEATURES)]
    signals = np.linspace(0, N_FEATURES - 1, N_SIGNALS).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        # Another process makes the table, since the command's peak starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            p_values = pool.submit(make_table, Path(folder), N_ROWS, names, signals).result()
        kept, usage = select_under_cap(folder)
    passes_t_test = stats.false_discovery_control(p_values) <= 0.05
    return {
        "CPU seconds": round(usage.ru_utime + usage.ru_stime),
        "Peak, MB": round(usage.ru_maxrss * 1024 / 1e6),
        "Kept": len(kept),
        "Signals kept": len({names[signal] for signal in signals} & set(kept)),
        "Signals found by t-tests on 20,000 rows": passes_t_test[signals].sum(),
    }


def report(rows):
    return {"large_file": as_stored(rows, "Shape")}

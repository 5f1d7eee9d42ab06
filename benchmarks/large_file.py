"""`fspl select` and `fspl apply` on a table of 8 GB as floats, under a memory cap of 2 GB.

Usage: python benchmarks/large_file.py [ROWS [COLUMNS]]

Ten features shift the chance of a class so little that 20,000 rows do not show it. Linux only.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import stats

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


def fspl(*arguments):
    """Run a command under the cap, print what it took, and return its result."""
    command = [sys.executable, "-m", "fspl_tpot", *map(str, arguments), "--json"]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    print(f"{arguments[0]}: exit {status}, {seconds:.0f} CPU seconds, peak {peak:.0f} MB")
    return json.loads(output)


def main(n_rows=1_000_000, n_features=1000):
    names = np.array([f"f{i}" for i in range(n_features)])
    signals = np.linspace(0, n_features - 1, N_SIGNALS).astype(int)
    with tempfile.TemporaryDirectory() as scratch:
        table, saved, out = (Path(scratch, name) for name in ("table", "s.json", "out.parquet"))
        table.mkdir()
        # In a process of its own, since a child's peak starts at its parent's.
        with multiprocessing.Pool(1) as pool:
            p_values = pool.apply(make_table, (table, n_rows, names.tolist(), signals))
        found = (stats.false_discovery_control(p_values) <= 0.05)[signals].sum()
        print(f"{8 * n_rows * n_features / 1e9:.1f} GB as floats")
        print(
            f"A t-test on {SAMPLE_ROWS:,} rows finds {found} signals at a 5% false discovery rate"
        )
        kept = fspl("select", table, "--target", "y", "--save", saved, "--out", out)["columns"]
        print(f"Kept {len(kept)} features, with {np.isin(names[signals], kept).sum()} signals")
        fspl("apply", saved, table, "--out", out.with_suffix(".csv"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Reading and writing a CSV file beside pyarrow, in CPU seconds and peak memory.

Usage: python benchmarks/files.py [CASE ...]

"Ours" is what `fspl select --out` does besides selecting, if it keeps every column: it reads and
checks the table, and then copies the cells. Each side runs in a fresh process, on one thread.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.training_file import TrainingFile
from fspl_tpot.io.writing import copy_columns

#: Rows, columns, and whether the labels are in quotes, as R writes them.
CASES = {
    "wide": (100, 50_000, False),
    "tall": (500_000, 100, False),
    "tall, quoted": (500_000, 100, True),
    "very wide": (10, 1_000_000, False),
}


def make_file(path, rows, columns, quoted):
    random = np.random.default_rng(0)
    words = np.array([f"{value / 100}" for value in range(-500, 500)], dtype=object)
    labels = ['"no"', '"yes"'] if quoted else ["no", "yes"]
    with path.open("w") as file:
        print(*(f"f{i}" for i in range(columns)), "y", sep=",", file=file)
        for row in range(rows):
            print(",".join(words[random.integers(1000, size=columns)]), end=",", file=file)
            print(labels[row % 2], file=file)


def ours(path, out):
    training = TrainingFile.read(path, FileFormat(), "y")
    read = time.process_time()
    copy_columns(training.source, {name: name for name in training.source.names}, out)
    return read


def pyarrow(path, out):
    """With its default block of 1 MB, pyarrow is several times slower on the wide file."""
    options = csv.ReadOptions(use_threads=False, block_size=64 << 20)
    table = csv.read_csv(path, options)
    read = time.process_time()
    csv.write_csv(table, out)
    return read


def measure(side, path):
    pa.set_cpu_count(1)
    start = time.process_time()
    read = side(path, path.with_name("out.csv"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return read - start, time.process_time() - read, peak


def run(case, pool):
    rows, columns, quoted = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        make_file(path := Path(folder, "table.csv"), rows, columns, quoted)
        figures = {"file MB": path.stat().st_size / 1e6}
        # An Arrow table takes kilobytes for each column, so a million of them may not fit.
        for side in (ours, pyarrow) if columns < 1_000_000 else (ours,):
            names = [f"{side.__name__} {what}" for what in ("read s", "write s", "peak MB")]
            figures |= zip(names, pool.apply(measure, (side, path)), strict=True)
    figures["of 3 x matrix + 500"] = figures["ours peak MB"] / (3 * 8 * rows * columns / 1e6 + 500)
    if "pyarrow read s" in figures:
        seconds = [figures[f"{s} read s"] + figures[f"{s} write s"] for s in ("ours", "pyarrow")]
        figures["time ratio"] = seconds[0] / seconds[1]
    return figures


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = {case: run(case, pool) for case in sys.argv[1:] or CASES}
    print(pd.DataFrame(results).round(2).to_string())

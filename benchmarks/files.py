"""Reading and writing a CSV file beside pyarrow, in CPU seconds and peak memory.

"Ours" is what `fspl select --out` does besides selecting, if it keeps every column: it reads and
checks the table, and then copies the cells. Each side runs on one thread.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.manual import as_stored
from fspl_tpot.io.reading import open_table
from fspl_tpot.io.training_file import Roles, TrainingFile
from fspl_tpot.io.writing import copy_columns

PEERS = ()
#: Rows, columns, and whether the labels are in quotes, as R writes them.
CASES = {
    "100 x 50,000": (100, 50_000, False),
    "200,000 x 100, labels in quotes": (200_000, 100, True),
}


def make_file(path, rows, columns, quoted):
    random = np.random.default_rng(0)
    words = np.array([f"{value / 100}" for value in range(-500, 500)], dtype=object)
    labels = ['"no"', '"yes"'] if quoted else ["no", "yes"]
    with path.open("w") as file:
        print(*(f"f{i}" for i in range(columns)), "y", sep=",", file=file)
        for row in range(rows):
            cells = words[random.integers(len(words), size=columns)]
            print(",".join(cells), labels[row % 2], sep=",", file=file)


def ours(path, out):
    training = TrainingFile.load(open_table(path), Roles(["y"]))
    copy_columns(training.source, {name: name for name in training.source.names}, out)


def pyarrow(path, out):
    """With its default block of 1 MB, pyarrow is several times slower on the wide file."""
    options = csv.ReadOptions(use_threads=False, block_size=64 * 2**20)
    table = csv.read_csv(path, options)
    csv.write_csv(table, out)


def _seconds_and_peak_mb(side, path):
    pa.set_cpu_count(1)
    start = time.process_time()
    side(path, path.with_name("out.csv"))
    seconds = time.process_time() - start
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak_kib * 1024 / 1e6


def cases():
    return [{"arm": shape} for shape in CASES]


def measure(case: dict) -> dict:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as folder, pool:
        path = Path(folder, "table.csv")
        make_file(path, *CASES[case["arm"]])
        file_mb = path.stat().st_size / 1e6
        # Ours runs first, so that the peak of the process is its own.
        our_seconds, peak_mb = pool.submit(_seconds_and_peak_mb, ours, path).result()
        their_seconds, _ = pool.submit(_seconds_and_peak_mb, pyarrow, path).result()
    return {
        "File, MB": round(file_mb),
        "Times pyarrow": round(our_seconds / their_seconds, 1),
        "Peak, MB": round(peak_mb),
    }


def report(rows):
    return {"files": as_stored(rows, "Shape")}

"""Reading a table with its features in rows, beside the same table the usual way round.

Each is read and checked as `fspl select` does it, on one thread and in a process of its own. The
usual table holds its target. The transposed one is joined with a file of labels.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.manual import as_stored
from fspl_tpot.cli.file_flags import FileFlags
from fspl_tpot.cli.options import ColumnFlags
from fspl_tpot.io.training_file import TrainingFile

PEERS = ()
N_FEATURES = 60_000
N_SAMPLES = 1000
#: What the cells are drawn from.
CELLS = {
    "Decimals": [f"{value / 1000:.3f}" for value in range(15_000)],
    "Counts": [str(value) for value in range(15_000)],
}


def make_files(folder, cells, n_features, n_samples):
    words = np.array(cells, dtype=object)
    random = np.random.default_rng(0)
    codes = random.integers(len(words), size=(n_samples, n_features), dtype=np.int16)
    features = [f"gene{i}" for i in range(n_features)]
    samples = [f"s{i}" for i in range(n_samples)]
    labels = [("no", "yes")[i % 2] for i in range(n_samples)]
    _write(folder / "usual.csv", ["y", *features], labels, (words[row] for row in codes))
    _write(folder / "turned.csv", ["gene", *samples], features, (words[row] for row in codes.T))
    _write(folder / "labels.csv", ["sample", "y"], samples, ([label] for label in labels))


def _write(path, header, first_column, rows):
    with path.open("w") as file:
        print(",".join(header), file=file)
        for first, cells in zip(first_column, rows, strict=True):
            print(first, ",".join(cells), sep=",", file=file)


def _read(path, flags):
    """The CPU seconds, the peak memory in MB, and each feature's sum."""
    pa.set_cpu_count(1)
    start = time.process_time()
    source, roles, _ = ColumnFlags(target=["y"]).open(path, flags)
    training = TrainingFile.load(source, roles)
    seconds = time.process_time() - start
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak_kib * 1024 / 1e6, training.X.sum().to_numpy()


def _in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cases():
    return [{"arm": kind} for kind in CELLS]


def measure(case: dict) -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _in_new_process(make_files, folder, CELLS[case["arm"]], N_FEATURES, N_SAMPLES)
        file_mb = (folder / "turned.csv").stat().st_size / 1e6
        usual_seconds, usual_mb, usual_sums = _in_new_process(
            _read, folder / "usual.csv", FileFlags()
        )
        flags = FileFlags(transpose=True, labels=folder / "labels.csv")
        seconds, peak_mb, sums = _in_new_process(_read, folder / "turned.csv", flags)
    np.testing.assert_allclose(sums, usual_sums)
    return {
        "File, MB": round(file_mb),
        "CPU time, times the usual": round(seconds / usual_seconds, 2),
        "Peak memory, times the usual": round(peak_mb / usual_mb, 2),
        "Peak, MB": round(peak_mb),
    }


def report(rows):
    return {"transposed": as_stored(rows, "Cells")}

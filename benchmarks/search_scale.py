"""What a second process saves FSPLSearch on long tables, and what a million rows cost it."""

import threading
import time

import numpy as np
import pandas as pd
import psutil

from benchmarks import corpus
from benchmarks.long_tables import PlainLightGBM
from benchmarks.manual import markdown
from benchmarks.search.own_arms import search_for

JOBS = "two jobs"
MILLION = "a million rows"
PEERS = ()
TABLES = ["young_women_wages", "vietnam_insurance", "third_child"]
N_ROWS = 1_000_000
N_FEATURES = 20
N_TEST_ROWS = 100_000
MINUTES = 2


def cases():
    on_two_jobs = [{"arm": JOBS, "table": table} for table in TABLES]
    return [*on_two_jobs, {"arm": MILLION, "table": "generated"}]


def measure(case: dict) -> dict:
    return _two_jobs(case["table"]) if case["arm"] == JOBS else _million_rows()


def _two_jobs(table: str) -> dict:
    """Without a time limit, the work and the result are the same for any number of jobs."""
    X, y, task = corpus.read_long(table)
    figures = {}
    for n_jobs in (1, 2):
        search = search_for(task, population_size=20, generations=0, cv="auto", n_jobs=n_jobs)
        start = time.monotonic()
        search.fit(X, y)
        figures[f"seconds_{n_jobs}"] = round(time.monotonic() - start, 1)
    return figures


def _generated(n_rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Two classes, from lines, products and a wave of eight features. The others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, N_FEATURES))
    signal = X[:, :3].sum(axis=1) + X[:, 3] * X[:, 4] + 2 * np.sin(2 * X[:, 5] + X[:, 6] * X[:, 7])
    y = signal + rng.logistic(size=n_rows) > 0
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y.astype(int))


def _million_rows() -> dict:
    X, y = _generated(N_ROWS, seed=0)
    test = _generated(N_TEST_ROWS, seed=1)
    models = {
        "LightGBM": PlainLightGBM("classification"),
        "FSPLSearch": search_for("classification", max_time_mins=MINUTES),
    }
    figures = {"input_mb": round(X.memory_usage().sum() / 1e6)}
    for name, model in models.items():
        seconds, peak_bytes = _fit_and_watch(model, X, y)
        figures[name] = {
            "Score": corpus.score(model, *test, "classification"),
            "Seconds": round(seconds),
            "Peak, MB": round(peak_bytes / 1e6),
        }
    return figures


def _fit_and_watch(model, X, y) -> tuple[float, int]:
    """The seconds, and the most memory that this process and its workers held together."""
    readings = []
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(0.2):
            readings.append(_bytes_with_children(psutil.Process()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.monotonic()
    try:
        model.fit(X, y)
    finally:
        is_over.set()
        watcher.join()
    return time.monotonic() - start, max(readings)


def _bytes_with_children(process: psutil.Process) -> int:
    """A page that processes share counts once."""
    total = 0
    for one in [process, *process.children(recursive=True)]:
        try:
            total += one.memory_full_info().pss
        except psutil.Error:  # A worker has just ended.
            continue
    return total


def report(rows: pd.DataFrame) -> dict[str, str]:
    jobs = [
        {
            "Table": f"`{row.table}`",
            "Seconds with one job": round(row.seconds_1),
            "Speed-up with two": f"{row.seconds_1 / row.seconds_2:.2f}",
        }
        for row in rows[rows["arm"] == JOBS].itertuples()
    ]
    million = []
    for _, row in rows[rows["arm"] == MILLION].iterrows():
        for name in ("FSPLSearch", "LightGBM"):
            times_input = f"{row[name]['Peak, MB'] / row['input_mb']:.1f}"
            million.append({"Model": name, **row[name], "Times the input": times_input})
    return {"two jobs": markdown(jobs), "million rows": markdown(million)}

"""The time of a search's ``predict`` on one row of a raw frame, beside one LightGBM model's."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from benchmarks.manual import as_stored
from fspl_tpot import FSPLSearch, FSPLSearchRegressor


class Table(NamedTuple):
    task: str
    n_numbers: int
    n_texts: int
    missing_share: float


PEERS = ()
TABLES = {
    "20 mixed columns": Table("classification", n_numbers=14, n_texts=6, missing_share=0.05),
    "20 numbers": Table("classification", n_numbers=20, n_texts=0, missing_share=0),
    "1,000 numbers": Table("classification", n_numbers=1000, n_texts=0, missing_share=0),
    "20 mixed columns, regression": Table(
        "regression", n_numbers=14, n_texts=6, missing_share=0.05
    ),
}
N_TRAINING_ROWS = 1000
#: Each repeat predicts another row that the models have not seen.
N_REPEATS = 300
#: The text columns take turns at having these numbers of levels.
N_LEVELS = (3, 8, 30)
#: A count of genes ends the search, so that the machine's speed does not choose the members.
BUDGET = {"population_size": 20, "generations": 0, "cv": 3}


def cases():
    return [{"arm": name} for name in TABLES]


def make_table(table: Table, n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The target has linear effects, a product and a step, so that several learners are of use."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, table.n_numbers))).add_prefix("x")
    y = X["x0"] - X["x1"] + X["x2"] * X["x3"] + np.sign(X["x4"]) + rng.normal(size=n_rows)
    for position in range(table.n_texts):
        n_levels = N_LEVELS[position % len(N_LEVELS)]
        codes = rng.integers(n_levels, size=n_rows)
        effects = rng.normal(scale=0.5, size=n_levels)
        X[f"text{position}"] = [f"level {code}" for code in codes]
        y += effects[codes]
    X = X.mask(rng.random(X.shape) < table.missing_share)
    if table.task == "classification":
        return X, np.where(y > 0, "yes", "no")
    return X, y.to_numpy()


def measure(case: dict) -> dict:
    table = TABLES[case["arm"]]
    X, y = make_table(table, N_TRAINING_ROWS + N_REPEATS)
    if table.task == "regression":
        search = FSPLSearchRegressor(**BUDGET)
        lightgbm = LGBMRegressor(n_jobs=1, verbose=-1)
    else:
        search = FSPLSearch(**BUDGET)
        lightgbm = LGBMClassifier(n_jobs=1, verbose=-1)
    text_columns = X.select_dtypes(exclude="number").columns

    def with_categories(frame: pd.DataFrame) -> pd.DataFrame:
        if text_columns.empty:
            return frame
        return frame.astype(dict.fromkeys(text_columns, "category"))

    converted = with_categories(X)
    search.fit(X.iloc[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS])
    lightgbm.fit(converted.iloc[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS])

    calls = {
        "search": (search.predict, X),
        "LightGBM": (lambda row: lightgbm.predict(with_categories(row)), X),
        "LightGBM, converted": (lightgbm.predict, converted),
    }
    seconds = median_seconds(calls, range(N_TRAINING_ROWS, len(X)))
    return {
        "Members": len(search.ensemble_.to_frame()),
        "Milliseconds": round(1000 * seconds["search"], 2),
        "Times LightGBM with `astype`": round(seconds["search"] / seconds["LightGBM"], 2),
        "Times LightGBM alone": round(seconds["search"] / seconds["LightGBM, converted"], 2),
    }


def median_seconds(calls: dict[str, tuple[Callable, pd.DataFrame]], positions: range) -> pd.Series:
    """Each function's median time on single rows of its frame.

    The functions take turns, so that a busy moment of the machine slows all of them. Their order
    is drawn anew for each row, so that none always finds the caches warmed by another.
    """
    rng = np.random.default_rng(0)
    seconds = {name: [] for name in calls}
    for position in positions:
        for name in rng.permutation(list(calls)):
            predict, frame = calls[name]
            row = frame.iloc[[position]]
            start = time.perf_counter()
            predict(row)
            seconds[name].append(time.perf_counter() - start)
    return pd.DataFrame(seconds).median()


def report(rows: pd.DataFrame) -> dict[str, str]:
    return {"predict": as_stored(rows, "Table")}

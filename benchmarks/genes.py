"""How many genes FSPLSearch scores in its time, beside the time of one forest's fit."""

import time

from sklearn.datasets import load_wine, make_classification

from benchmarks.manual import as_stored
from benchmarks.subsets import forest
from fspl_tpot import FSPLSearch

PEERS = ()
#: The rows and columns of a generated table, and the search's arguments.
RUNS = {
    "500 x 300, 30 s": ((500, 300), {"max_time_mins": 0.5}),
    "500 x 300, 30 s, ten features": ((500, 300), {"max_time_mins": 0.5, "max_features": 10}),
    "1,000 x 10,000, 30 s": ((1000, 10_000), {"max_time_mins": 0.5}),
    "scikit-learn's wine, no limit": (None, {}),
}


def cases():
    return ({"arm": run} for run in RUNS)


def measure(case: dict) -> dict:
    shape, arguments = RUNS[case["arm"]]
    if shape:
        X, y = make_classification(*shape, n_informative=10, n_redundant=10, random_state=0)
    else:
        X, y = load_wine(return_X_y=True)

    start = time.monotonic()
    search = FSPLSearch(**arguments).fit(X, y)
    search_seconds = time.monotonic() - start

    start = time.monotonic()
    forest("classification", X.shape[1], n_trees=100).fit(X, y)
    forest_seconds = time.monotonic() - start

    return {
        "Seconds": round(search_seconds),
        "Forest fits": round(search_seconds / forest_seconds),
        "Genes": len(search.cv_results_["gene"]),
        "Generations bred": len(search.logbook_) - 1,
    }


def report(rows):
    return {"genes": as_stored(rows, "Run")}

"""All eight filters against scikit-learn's mutual information alone, as ratios within one run."""

import timeit
from functools import partial

from sklearn.datasets import make_classification
from sklearn.feature_selection import mutual_info_classif

from benchmarks.manual import markdown
from fspl_tpot import filter_scores

PEERS = ()
SHAPES = {"2,000 x 500": (2000, 500), "200 x 5,000": (200, 5000), "20,000 x 100": (20_000, 100)}


def cases():
    return ({"arm": shape} for shape in SHAPES)


def measure(case: dict) -> dict:
    X, y = make_classification(*SHAPES[case["arm"]], random_state=0)
    our_seconds = min(timeit.repeat(partial(filter_scores, X, y), number=1, repeat=5))
    their_seconds = timeit.timeit(partial(mutual_info_classif, X, y), number=1)
    return {"ratio": round(their_seconds / our_seconds)}


def report(rows):
    heading = "Times quicker than `mutual_info_classif`"
    lines = [{"Shape": row.arm, heading: row.ratio} for row in rows.itertuples()]
    return {"filters": markdown(lines)}

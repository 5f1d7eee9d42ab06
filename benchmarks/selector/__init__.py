"""FSPLSelector beside other selectors: on clean tables, with probes, and on other arithmetic."""

import json
import os
import subprocess
import sys
import time

import numpy as np

from benchmarks import corpus
from benchmarks.selector.methods import METHODS
from benchmarks.selector.report import report as report
from benchmarks.selector.tables import NARROW, WIDE
from benchmarks.subsets import SIZES, Split, summary
from fspl_tpot.meta_training.distractors import add_distractors

PEERS = METHODS.keys() - {"FSPLSelector", "fdr=0.1"}
MAX_ROWS = 900
#: The first split's selection, for a process that is told to use other arithmetic.
_FIRST_LIST = """
import sys
from benchmarks.selector import METHODS, splits
print(METHODS["FSPLSelector"](splits(sys.argv[1], "clean")[0])[0].tolist())
"""


def cases():
    for arm in METHODS:
        for variant in ["probes"] if arm in ("fdr=0.1", "Boruta") else ["clean", "probes"]:
            yield from ({"arm": arm, "variant": variant, "table": name} for name in WIDE + NARROW)
    yield from ({"arm": "FSPLSelector", "variant": "arithmetic", "table": t} for t in WIDE[::3])
    yield from ({"arm": "FSPLSelector", "variant": "cost", "table": t} for t in WIDE + NARROW)


def splits(table: str, variant: str) -> list[Split]:
    X, y, task = corpus.read(table, MAX_ROWS)
    if variant == "probes":
        return [Split(add_distractors(X, "probes", 0), y, task, *corpus.folds(y, task)[0])]
    return [Split(X, y, task, *fold) for fold in corpus.folds(y, task)]


def measure(case: dict) -> dict:
    parts = splits(case["table"], case["variant"])
    first = parts[0]
    if case["variant"] == "arithmetic":
        return {"jaccard": _overlap_with_other_arithmetic(case["table"], first)}
    if case["variant"] == "cost":
        return {"task": first.task, "cost": _costs(first)}
    lists, orders = zip(*map(METHODS[case["arm"]], parts), strict=True)
    figures = {"task": first.task}
    subsets = {"default": lists}
    if case["variant"] == "probes":
        is_probe = first.raw.columns.str.startswith("probes:")[lists[0]]
        figures["probes"] = round(is_probe.mean(), 3) if len(is_probe) else 0.0
    elif orders[0] is not None and first.n_features >= 2 * max(SIZES):
        subsets |= {str(size): [order[:size] for order in orders] for size in SIZES}
    for name, each in subsets.items():
        scores = [split.scores(kept) for split, kept in zip(parts, each, strict=True)]
        figures[name] = summary(each, scores, first.n_features)
    return figures


def _costs(split: Split) -> dict[str, float]:
    """Each method's CPU time as a multiple of the forest's, from one process."""
    seconds = {}
    for name in ("Forest importance", "FSPLSelector", "LightGBM gain", "Lasso"):
        start = time.process_time()
        METHODS[name](split)
        seconds[name] = time.process_time() - start
    return {name: round(one / seconds["Forest importance"], 2) for name, one in seconds.items()}


def _overlap_with_other_arithmetic(table: str, split: Split) -> float:
    command = [sys.executable, "-W", "ignore", "-c", _FIRST_LIST, table]
    other = subprocess.check_output(command, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})
    other, own = json.loads(other), METHODS["FSPLSelector"](split)[0]
    return round(len(np.intersect1d(own, other)) / len(np.union1d(own, other)), 3)

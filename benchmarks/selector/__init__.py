"""FSPLSelector beside other selectors: on clean tables, with probes, and on other arithmetic."""

import json
import os
import subprocess
import sys
import time

import numpy as np

from benchmarks import corpus
from benchmarks.selector.methods import METHODS, lightgbm
from benchmarks.selector.report import report as report
from benchmarks.selector.tables import NARROW, WIDE
from benchmarks.subsets import OURS, SIZES, Selection, Split, score_method, summary
from fspl_tpot.meta_training.distractors import add_distractors

PEERS = METHODS.keys() - {"FSPLSelector", "fdr=0.1"}
MAX_ROWS = 900
#: These methods run only on the tables with probes.
PROBES_ONLY = ("fdr=0.1", "Boruta")
#: The first split's selection, for a process that is told to use other arithmetic.
_PRINT_FIRST_LIST = """
import sys
from benchmarks.selector import METHODS, clean_splits
split = clean_splits(sys.argv[1])[0]
print(METHODS["FSPLSelector"](split).kept.tolist())
"""


def cases():
    for arm in METHODS:
        variants = ["probes"] if arm in PROBES_ONLY else ["clean", "probes"]
        for variant in variants:
            for table in WIDE + NARROW:
                yield {"arm": arm, "variant": variant, "table": table}
    for table in WIDE[::3]:
        yield {"arm": "FSPLSelector", "variant": "arithmetic", "table": table}
    for table in WIDE + NARROW:
        yield {"arm": "FSPLSelector", "variant": "cost", "table": table}


def clean_splits(table: str) -> list[Split]:
    X, y, task = corpus.read(table, MAX_ROWS)
    return [Split(X, y, task, train, test) for train, test in corpus.folds(y, task)]


def measure(case: dict) -> dict:
    method = METHODS[case["arm"]]
    table = case["table"]
    if case["variant"] == "clean":
        return _on_clean_table(case["arm"], table)
    if case["variant"] == "probes":
        return _with_probes(method, table)
    if case["variant"] == "cost":
        return _costs(table)
    return _overlap_with_other_arithmetic(table)


def _on_clean_table(arm: str, table: str) -> dict:
    splits = clean_splits(table)
    # The first 20 features of a narrower table would be most of it, whatever the method.
    is_wide_enough = splits[0].n_features >= 2 * max(SIZES)
    sizes = SIZES if is_wide_enough else ()
    selections = {split: METHODS[arm](split) for split in splits}
    row = {"task": splits[0].task} | score_method(selections.get, splits, Split.scores, sizes)
    if arm in (OURS, "All features"):
        row["folds"] = [_judged_by_three(split, selections[split]) for split in splits]
    return row


def _judged_by_three(split: Split, selection: Selection) -> dict:
    """The scores of a ridge, a forest and LightGBM, and the margin of what the verdict claimed."""
    # Each tree sees a share of a wide table, or LightGBM would take most of the benchmark's time.
    share = min(1, 10 / max(len(selection.kept), 1) ** 0.5)
    boosted = split.score(lightgbm(split, num_leaves=15, colsample_bytree=share), selection.kept)
    margin = None if selection.margin is None else round(selection.margin, 2)
    return {"scores": [*split.scores(selection.kept), boosted], "margin": margin}


def _with_probes(method, table: str) -> dict:
    X, y, task = corpus.read(table, MAX_ROWS)
    train, test = corpus.folds(y, task)[0]
    split = Split(add_distractors(X, "probes", 0), y, task, train, test)
    kept = method(split).kept
    is_probe = split.raw.columns.str.startswith("probes:")[kept]
    return {
        "task": task,
        "probes": round(is_probe.mean(), 3) if len(kept) else 0.0,
        "default": summary([kept], [split], Split.scores),
    }


def _costs(table: str) -> dict:
    """Each method's CPU time as a multiple of the forest's, from one process."""
    split = clean_splits(table)[0]
    seconds = {}
    for name in ("Forest importance", "FSPLSelector", "LightGBM gain", "Lasso"):
        start = time.process_time()
        METHODS[name](split)
        seconds[name] = time.process_time() - start
    costs = {name: round(seconds[name] / seconds["Forest importance"], 2) for name in seconds}
    return {"task": split.task, "cost": costs}


def _overlap_with_other_arithmetic(table: str) -> dict:
    command = [sys.executable, "-W", "ignore", "-c", _PRINT_FIRST_LIST, table]
    printed = subprocess.check_output(command, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})
    other = json.loads(printed)
    own = METHODS["FSPLSelector"](clean_splits(table)[0]).kept
    overlap = len(np.intersect1d(own, other)) / len(np.union1d(own, other))
    return {"jaccard": round(overlap, 3)}

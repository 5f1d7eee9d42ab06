"""The searches beside cold TPOT, AutoGluon and a forest, each on one core.

It takes three environments: one with the extra `tpot`, one with `tpot1`, and one with
"autogluon.tabular[lightgbm,catboost,xgboost]". A run does the arms that its environment allows.
"""

import time
from importlib import import_module, metadata
from importlib.util import find_spec

from sklearn.dummy import DummyClassifier, DummyRegressor

from benchmarks import corpus
from benchmarks.search.tables import FEWER, TABLES, WIDE

GENERATIONS = ("0.12", "1.1")
#: The seconds of the short seeded runs, at which the chart also reads the cold runs' curves.
SHORT = (10, 5)
#: Other ways to evolve, and a control. They run on the first split of each table.
DESIGNS = {
    "proportional selection": {"selection": "proportional"},
    "a population of 12": {"population_size": 12, "generations": 100, "patience": None},
    "no seeds": {"use_recommendation": False},
    "no seeds, random genes": {"use_recommendation": False},
}
_FIRST_SPLITS = dict.fromkeys(FEWER, 1)
#: Each arm's module, its seconds, and its tables with their numbers of splits.
_PEERS = {
    "cold 0.12": ("tpot_arms", 30, TABLES),
    "cold 1.1": ("tpot_arms", 30, TABLES),
    "AutoGluon": ("autogluon_arms", 30, TABLES),
    "LightGBM's ten, AutoGluon": ("autogluon_arms", 30, WIDE),
    "forest": ("own_arms", 0, TABLES),
    "TPOT's default 0.12": ("tpot_arms", 30, _FIRST_SPLITS),
    "TPOT's default 1.1": ("tpot_arms", 30, _FIRST_SPLITS),
    "cold for 5 minutes 0.12": ("tpot_arms", 300, _FIRST_SPLITS),
    "cold for 5 minutes 1.1": ("tpot_arms", 300, dict.fromkeys(FEWER[:10], 1)),
}
ARMS = _PEERS | {
    "seeded 0.12": ("tpot_arms", 30, TABLES),
    "seeded 1.1": ("tpot_arms", 30, TABLES),
    **{f"seeded for {s} s {g}": ("tpot_arms", s, TABLES) for g in GENERATIONS for s in SHORT},
    "our config 0.12": ("tpot_arms", 30, _FIRST_SPLITS),
    "our space 1.1": ("tpot_arms", 30, _FIRST_SPLITS),
    "FSPLSearch": ("own_arms", 30, TABLES),
    "FSPLSearch for 5 s": ("own_arms", 5, TABLES),
    "ten features": ("own_arms", 30, WIDE),
    "ten features, random genes": ("own_arms", 30, WIDE),
    **{f"ten features, {design}": ("own_arms", 30, dict.fromkeys(WIDE, 1)) for design in DESIGNS},
    "the selector's ten, FSPLSearch": ("own_arms", 30, WIDE),
}
PEERS = set(_PEERS)


def cases():
    for arm, (_, _, tables) in ARMS.items():
        for table, splits in tables.items():
            yield from ({"arm": arm, "table": table, "split": split} for split in range(splits))


def can_run(arm: str) -> bool:
    module = ARMS[arm][0]
    if module == "tpot_arms":
        is_there = find_spec("tpot") and metadata.version("tpot").startswith(arm.split()[-1])
    else:
        is_there = find_spec("autogluon" if module == "autogluon_arms" else "deap")
    return bool(is_there and import_module(f"{__name__}.{module}"))  # Imports are not timed.


def measure(case: dict) -> dict:
    (module, seconds, _), (X, y, task) = ARMS[case["arm"]], corpus.read(case["table"])
    arms = import_module(f"{__name__}.{module}")
    train, test = corpus.folds(y, task, seed=case["split"] // 3)[case["split"] % 3]
    model = arms.make_model(case["arm"], case["table"], task, seconds)

    def score(fitted) -> float:
        return corpus.score(fitted, X.iloc[test], y.iloc[test], task)

    start, facts = time.monotonic(), {}
    try:
        model.fit(X.iloc[train], y.iloc[train])
    except RuntimeError:  # It fitted nothing in the time, and counts as a dummy.
        dummy = DummyRegressor() if task == "regression" else DummyClassifier()
        model, facts = dummy.fit(X.iloc[train], y.iloc[train]), {"no_model": True}
    figures = {"task": task, "seconds": round(time.monotonic() - start, 1), "score": score(model)}
    return figures | (facts or arms.facts(model, X.iloc[train], y.iloc[train], score))


def report(rows):
    return import_module(f"{__name__}.report").report(rows)

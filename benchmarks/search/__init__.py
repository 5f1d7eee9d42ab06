"""The searches beside cold TPOT, AutoGluon and a forest, each on one core.

It takes three environments: one with the extra `tpot`, one with `tpot1`, and one with
"autogluon.tabular[lightgbm,catboost,xgboost]". A run does the arms that its environment allows.
"""

import time
from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

from sklearn.dummy import DummyClassifier, DummyRegressor

from benchmarks import corpus
from benchmarks.search.tables import FEWER, LONG, TABLES, WIDE


class Arm(NamedTuple):
    #: The module of this package that makes its model.
    module: str
    seconds: int
    #: Its tables, with the number of splits of each.
    tables: dict[str, int]


GENERATIONS = ("0.12", "1.1")
#: The seconds of the short seeded runs, at which the chart also reads the cold runs' curves.
SHORT_SECONDS = (10, 5)
#: Other ways to evolve, and a control. They run on the first split of each table.
DESIGNS = {
    "proportional selection": {"selection": "proportional"},
    "a population of 12": {"population_size": 12, "generations": 100, "patience": None},
    "no seeds": {"use_recommendation": False},
    "no seeds, random genes": {"use_recommendation": False},
}
_FEWER_ONCE = dict.fromkeys(FEWER, 1)
_WIDE_ONCE = dict.fromkeys(WIDE, 1)
_PEER_ARMS = {
    "cold 0.12": Arm("tpot_arms", 30, TABLES),
    "cold 1.1": Arm("tpot_arms", 30, TABLES),
    "AutoGluon": Arm("autogluon_arms", 30, TABLES),
    "LightGBM's ten, AutoGluon": Arm("autogluon_arms", 30, WIDE),
    "forest": Arm("own_arms", 0, TABLES),
    "TPOT's default 0.12": Arm("tpot_arms", 30, _FEWER_ONCE),
    "TPOT's default 1.1": Arm("tpot_arms", 30, _FEWER_ONCE),
    "cold for 5 minutes 0.12": Arm("tpot_arms", 300, _FEWER_ONCE),
    "cold for 5 minutes 1.1": Arm("tpot_arms", 300, dict.fromkeys(FEWER[:10], 1)),
}
_OWN_ARMS = {
    "seeded 0.12": Arm("tpot_arms", 30, TABLES),
    "seeded 1.1": Arm("tpot_arms", 30, TABLES),
    "seeded for 10 s 0.12": Arm("tpot_arms", 10, TABLES),
    "seeded for 5 s 0.12": Arm("tpot_arms", 5, TABLES),
    "seeded for 10 s 1.1": Arm("tpot_arms", 10, TABLES),
    "seeded for 5 s 1.1": Arm("tpot_arms", 5, TABLES),
    "our config 0.12": Arm("tpot_arms", 30, _FEWER_ONCE),
    "our space 1.1": Arm("tpot_arms", 30, _FEWER_ONCE),
    "FSPLSearch": Arm("own_arms", 30, TABLES),
    "FSPLSearch for 5 minutes": Arm("own_arms", 300, LONG),
    "FSPLSearch for 5 s": Arm("own_arms", 5, TABLES),
    "ten features": Arm("own_arms", 30, WIDE),
    "ten features, random genes": Arm("own_arms", 30, WIDE),
    "ten features, proportional selection": Arm("own_arms", 30, _WIDE_ONCE),
    "ten features, a population of 12": Arm("own_arms", 30, _WIDE_ONCE),
    "ten features, no seeds": Arm("own_arms", 30, _WIDE_ONCE),
    "ten features, no seeds, random genes": Arm("own_arms", 30, _WIDE_ONCE),
    "the selector's ten, FSPLSearch": Arm("own_arms", 30, WIDE),
}
ARMS = _PEER_ARMS | _OWN_ARMS
PEERS = set(_PEER_ARMS)


def cases():
    for name, arm in ARMS.items():
        for table, n_splits in arm.tables.items():
            for split in range(n_splits):
                yield {"arm": name, "table": table, "split": split}


def can_run(arm: str) -> bool:
    if not _is_installed(arm):
        return False
    # The row's process inherits this import, which is therefore not timed.
    _module_of(arm)
    return True


def _is_installed(arm: str) -> bool:
    module = ARMS[arm].module
    if module == "autogluon_arms":
        return find_spec("autogluon") is not None
    if module == "own_arms":
        return find_spec("deap") is not None
    generation = arm.split()[-1]
    return find_spec("tpot") is not None and metadata.version("tpot").startswith(generation)


def _module_of(arm: str) -> ModuleType:
    return import_module(f"{__name__}.{ARMS[arm].module}")


def measure(case: dict) -> dict:
    arm = case["arm"]
    X, y, task = corpus.read(case["table"])
    seed, fold = divmod(case["split"], corpus.N_FOLDS)
    train, test = corpus.folds(y, task, seed)[fold]
    X_train = X.iloc[train]
    y_train = y.iloc[train]
    module = _module_of(arm)
    model = module.make_model(arm, case["table"], task, ARMS[arm].seconds)

    def score(fitted) -> float:
        return corpus.score(fitted, X.iloc[test], y.iloc[test], task)

    start = time.monotonic()
    has_model = True
    try:
        model.fit(X_train, y_train)
    except RuntimeError:  # It fitted nothing in the time, and counts as a dummy.
        has_model = False
        model = DummyRegressor() if task == "regression" else DummyClassifier()
        model.fit(X_train, y_train)
    seconds = time.monotonic() - start

    figures = {"task": task, "seconds": round(seconds, 1), "score": score(model)}
    if not has_model:
        return figures | {"no_model": True}
    if arm == "FSPLSearch" and task == "regression" and model.estimate_ is not None:
        low, high = model.predict_interval(X.iloc[test], level=0.9).T
        figures["covered"] = round(y.iloc[test].between(low, high).mean(), 3)
    return figures | module.facts(model, X_train, y_train, score)


def report(rows):
    # That module imports this one's arms, so it cannot be imported at the top.
    return import_module(f"{__name__}.report").report(rows)

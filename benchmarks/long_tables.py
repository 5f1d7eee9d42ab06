"""FSPLSearch for a minute on whole tables of 26,000 rows or more, beside LightGBM and AutoGluon.

AutoGluon needs an environment of its own, as in the benchmark `search`.
"""

import time
from importlib import import_module
from importlib.util import find_spec

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from benchmarks import corpus
from benchmarks.manual import lead, markdown

SEARCH = "FSPLSearch"
LIGHTGBM = "LightGBM"
AUTOGLUON = "AutoGluon"
PEERS = {LIGHTGBM, AUTOGLUON}
SECONDS = 60
#: The corpus has four more long tables, on which the search's steps were chosen.
TABLES = [
    "chemistry_grades",
    "desert_rodent_weights",
    "lecture_ratings",
    "movie_ratings",
    "young_women_wages",
    "police_stop_reasons",
    "third_child",
    "vietnam_insurance",
]


class PlainLightGBM:
    """500 trees of 63 leaves. Dates are numbers, and any other text is a category."""

    def __init__(self, task: str) -> None:
        kind = LGBMRegressor if task == "regression" else LGBMClassifier
        self.model = kind(n_estimators=500, num_leaves=63, n_jobs=1, verbose=-1)

    def fit(self, X, y) -> None:
        text = X.select_dtypes(exclude="number").drop(columns="date", errors="ignore")
        self.dtypes = text.astype("category").dtypes.to_dict()
        self.model.fit(self._typed(X), y)
        self.classes_ = getattr(self.model, "classes_", None)

    def _typed(self, X):
        if "date" in X:
            X = X.assign(date=pd.to_datetime(X["date"]).astype("int64"))
        return X.astype(self.dtypes)

    def predict(self, X):
        return self.model.predict(self._typed(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self._typed(X))


def cases():
    return [{"arm": arm, "table": table} for arm in (SEARCH, *sorted(PEERS)) for table in TABLES]


def can_run(arm: str) -> bool:
    """The row's process inherits these imports, which are therefore not timed."""
    needed = "autogluon" if arm == AUTOGLUON else "deap"
    if find_spec(needed) is None:
        return False
    import_module(f"benchmarks.search.{'autogluon_arms' if arm == AUTOGLUON else 'own_arms'}")
    return True


def make_model(arm: str, task: str):
    if arm == LIGHTGBM:
        return PlainLightGBM(task)
    if arm == AUTOGLUON:
        return import_module("benchmarks.search.autogluon_arms").AutoGluon(task, SECONDS, None)
    own_arms = import_module("benchmarks.search.own_arms")
    return own_arms.search_for(task, max_time_mins=SECONDS / 60)


def measure(case: dict) -> dict:
    X, y, task = corpus.read_long(case["table"])
    train, test = corpus.folds(y, task)[0]
    model = make_model(case["arm"], task)
    start = time.monotonic()
    model.fit(X.iloc[train], y.iloc[train])
    seconds = time.monotonic() - start
    return {
        "task": task,
        "rows": len(train),
        "seconds": round(seconds, 1),
        "score": corpus.score(model, X.iloc[test], y.iloc[test], task),
        "stop": getattr(model, "stop_reason_", None),
    }


def report(rows: pd.DataFrame) -> dict[str, str]:
    scores = rows.pivot(index="table", columns="arm", values="score")
    seconds = rows.pivot(index="table", columns="arm", values="seconds")
    arms = [arm for arm in (SEARCH, LIGHTGBM, AUTOGLUON) if arm in scores]
    lines = []
    for row in rows[rows["arm"] == SEARCH].itertuples():
        guessing = 0 if row.task == "regression" else 50
        line = {"Table": f"`{row.table}`", "Training rows": f"{row.rows:,}", "Guessing": guessing}
        for arm in arms:
            line[arm] = f"{scores.at[row.table, arm]:.2f} in {seconds.at[row.table, arm]:.0f} s"
        lines.append(line)
    leads = {arm: lead(scores[SEARCH], scores[arm], digits=2) for arm in arms[1:]}
    return {"long": markdown([*lines, {"Table": "Our lead", **leads}])}

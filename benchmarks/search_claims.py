"""Whether a search's model reads few probes, and whether its estimate of the score holds."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks import corpus
from benchmarks.manual import lead, markdown
from benchmarks.search.own_arms import search_for
from benchmarks.search.tables import LONG, OTHERS, TABLES
from fspl_tpot import FSPLFormulaClassifier, FSPLFormulaRegressor
from fspl_tpot.meta_training.distractors import add_distractors
from fspl_tpot.search import base
from fspl_tpot.search.finish import Finisher

PROBES = "probes"
ESTIMATE = "true labels"
NOISE = "random labels"
PEERS = ()
#: Probes are added to the tables that are not wide, cut to this many rows.
PROBED_TABLES = [*OTHERS, *list(LONG)[::3]]
PROBED_ROWS = 1500
PROBED_SECONDS = 20
#: The frontier's models of these sizes are compared with formulas.
SIZES = (3, 10)
ESTIMATE_ROWS = 100
MAX_OTHER_ROWS = 2000
ESTIMATE_GENERATIONS = 3
CAUTION = "not clearly better than guessing"


def cases():
    for table in PROBED_TABLES:
        yield {"arm": PROBES, "table": table}
    manifest = corpus.manifest()
    for arm in (ESTIMATE, NOISE):
        for table in TABLES:
            has_other_rows = manifest.loc[table, "rows"] >= 3 * ESTIMATE_ROWS
            has_few_classes = not manifest.loc[table, "classes"] > 7
            if has_other_rows and has_few_classes:
                yield {"arm": arm, "table": table}


def measure(case: dict) -> dict:
    if case["arm"] == PROBES:
        return _with_probes(case["table"])
    return _estimate(case["table"], shuffle=case["arm"] == NOISE)


def _with_probes(table: str) -> dict:
    X, y, task = corpus.read(table, PROBED_ROWS)
    X = add_distractors(X, "probes", 0)
    is_probe = X.columns.str.startswith("probes:")
    train, test = corpus.folds(y, task)[0]
    search = search_for(task, max_time_mins=PROBED_SECONDS / 60, model=corpus.unseen_model(table))
    with patch.object(base, "Finisher", _KeepingFinisher):
        search.fit(X.iloc[train], y.iloc[train])

    # The control is the ensemble of the same candidates, of which none was dropped for its size.
    finisher = _KeepingFinisher.latest
    candidates = list(finisher.evaluator.candidates.values())
    unpruned = finisher.fit_blend(candidates, np.inf, chosen_among=[]).ensemble

    def score(model) -> float:
        return corpus.score(model, X.iloc[test], y.iloc[test], task)

    figures = {
        "task": task,
        "score": score(search),
        "probes": search.support_[is_probe].mean(),
        "unpruned_score": score(unpruned),
        "unpruned_probes": unpruned.get_support()[is_probe].mean(),
    }
    formula = FSPLFormulaRegressor if task == "regression" else FSPLFormulaClassifier
    for size in SIZES:
        figures[f"frontier_{size}"] = score(search.with_max_features(size))
        fitted = formula(max_features=size, cv=None).fit(X.iloc[train], y.iloc[train])
        figures[f"formula_{size}"] = score(fitted)
    return figures


class _KeepingFinisher(Finisher):
    """Keeps the search's candidates within reach after its fit."""

    latest: Finisher

    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        _KeepingFinisher.latest = self


def _estimate(table: str, shuffle: bool) -> dict:
    X, y, task = corpus.read(table, ESTIMATE_ROWS + MAX_OTHER_ROWS)
    if shuffle:
        y = pd.Series(np.random.default_rng(0).permutation(y))
    classes = y if task == "classification" else None
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=ESTIMATE_ROWS, stratify=classes, random_state=0
    )
    search = search_for(task, generations=ESTIMATE_GENERATIONS, model=corpus.unseen_model(table))
    search.fit(X_train, y_train)
    score, low, high = (round(100 * value, 2) for value in search.estimate_[:3])
    return {
        "task": task,
        "estimate": score,
        "low": low,
        "high": high,
        "folds": round(100 * search._final.score[0], 2),
        "score": corpus.score(search, X_test, y_test, task),
        "claims_signal": CAUTION not in " ".join(search._summary()[0]),
    }


def report(rows: pd.DataFrame) -> dict[str, str]:
    probed = rows[rows["arm"] == PROBES]
    estimated = rows[rows["arm"] != PROBES]
    blocks = {}
    if len(probed):
        blocks["search probes"] = _probes_table(probed)
    if len(estimated):
        blocks["search estimate"] = _estimates_table(estimated)
    return blocks


def _probes_table(rows: pd.DataFrame) -> str:
    lines = []
    for task, of_task in [*rows.groupby("task"), ("both", rows)]:
        line = {
            "Task": task,
            "Tables": len(of_task),
            "Probes read, median": f"{of_task['probes'].median():.0%}",
            "The same if no member is dropped": f"{of_task['unpruned_probes'].median():.0%}",
            "Lead over that": lead(of_task["score"], of_task["unpruned_score"], digits=2),
        }
        for size in SIZES:
            over_formula = lead(of_task[f"frontier_{size}"], of_task[f"formula_{size}"])
            line[f"Lead over a formula of {size}"] = over_formula
        lines.append(line)
    return markdown(lines)


def _estimates_table(rows: pd.DataFrame) -> str:
    lines = []
    for (arm, task), runs in rows.groupby(["arm", "task"], sort=False):
        holds = runs["score"].between(runs["low"], runs["high"])
        test_scores = runs["score"].clip(lower=corpus.LOWEST_POINTS)
        lines.append(
            {
                "Labels": arm.split()[0],
                "Task": task,
                "Other rows": f"{test_scores.mean():.1f}",
                "Optimism of the folds": lead(runs["folds"], test_scores),
                "Optimism of the estimate": lead(runs["estimate"], test_scores),
                "In the interval": f"{holds.sum()} of {len(runs)}",
                "Its width, median": round((runs["high"] - runs["low"]).median()),
                "Better than guessing": f"{int(runs['claims_signal'].sum())} of {len(runs)}",
            }
        )
    return markdown(lines)

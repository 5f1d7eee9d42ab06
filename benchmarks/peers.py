"""FSPLSelector beside the selectors that people use now, on shared outer folds.

Usage: python benchmarks/peers.py CORPUS [--task regression] [--again fspl] [--report]

It needs the extra `benchmark`. Each table is added to benchmarks/results/peers_TASK.jsonl as it
ends, and a later call goes on from there.
"""

import argparse
import itertools
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from boruta import BorutaPy
from corpus import draw_tables, model_without, read_problem, store, stored
from mrmr import mrmr_classif, mrmr_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV, SelectFromModel, f_classif, f_regression
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fspl_tpot import FSPLSelector, TableEncoder
from fspl_tpot.data.splits import make_folds, sample_rows
from fspl_tpot.data.target import encode_target, is_continuous
from fspl_tpot.scoring.metrics import TASKS, auc_or_r2
from fspl_tpot.scoring.predictions import outputs_of, width_of

ROWS = 600
TABLES = {"classification": 40, "regression": 20}
CONDITION = "rows >= 100 and 15 <= features <= 3000 and not classes > 20"
MOST_BY_MRMR = 100


def forest(y, **options):
    if is_continuous(y):
        return RandomForestRegressor(max_features=1 / 3, random_state=0, **options)
    return RandomForestClassifier(random_state=0, **options)


def anova(X, y):
    scores = np.nan_to_num((f_regression if is_continuous(y) else f_classif)(X, y)[0])
    return np.argsort(-scores, kind="stable").argsort() < np.ceil(X.shape[1] / 4)


def rfecv(X, y):
    def scoring(model, test_X, test_y):  # scikit-learn's AUC fails where a fold lacks a class.
        return auc_or_r2(test_y, outputs_of(model, test_X, width_of(y)))

    # Shuffled, because files are often sorted, which would mislead its unshuffled default.
    folds = make_folds(y, 3, seed=0)
    return RFECV(forest(y), step=0.1, cv=folds, scoring=scoring).fit(X, y).support_


def boruta(X, y):
    """The confirmed and the tentative columns."""
    found = BorutaPy(forest(y, max_depth=5), n_estimators=100, max_iter=50, random_state=0)
    found.fit(X, y)
    return found.support_ | found.support_weak_


def mrmr(X, y):
    count = min(int(np.ceil(X.shape[1] / 4)), MOST_BY_MRMR)
    choose = mrmr_regression if is_continuous(y) else mrmr_classif
    chosen = choose(pd.DataFrame(X), pd.Series(y), count, n_jobs=1, show_progress=False)
    return np.isin(np.arange(X.shape[1]), chosen)


def fspl(X, y, **options):
    task = "regression" if is_continuous(y) else "classification"
    return FSPLSelector(task=task, **options).fit(X, y).support_


PEERS = {
    "all columns": lambda X, y: np.ones(X.shape[1], dtype=bool),
    "top quarter by ANOVA": anova,
    "SelectFromModel": lambda X, y: SelectFromModel(forest(y)).fit(X, y).get_support(),
    "RFECV": rfecv,
    "Boruta": boruta,
    "mRMR": mrmr,
}


def judge(X, y, test_X, test_y, width):
    """The mean test score of a linear model and a forest, in points."""
    if not X.shape[1]:
        return 0.0 if is_continuous(y) else 50.0
    linear = RidgeCV(np.logspace(-1, 3, 5)) if is_continuous(y) else LogisticRegression()
    models = (make_pipeline(StandardScaler(), linear), forest(y))
    outputs = (outputs_of(model.fit(X, y), test_X, width) for model in models)
    return 100 * np.mean([auc_or_r2(test_y, each) for each in outputs])


def timed(call, *arguments):
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def run_table(corpus, table, task, methods):
    """Every method gets the same matrix, which is encoded from the fold's training rows."""
    problem = read_problem(corpus, table["name"], task)
    y = encode_target(problem.y, len(problem.y), task).values
    rows = sample_rows(y, ROWS, seed=0)
    raw, y = problem.X.iloc[rows], y[rows]
    runs, unit = {name: [] for name in methods}, []
    for train, test in make_folds(y, 3, seed=0):
        encoder = TableEncoder()
        X, test_X = encoder.fit_transform(raw.iloc[train]), encoder.transform(raw.iloc[test])
        unit.append(timed(forest(y).fit, X, y[train])[1])
        for name, method in methods.items():
            kept, seconds = timed(method, X, y[train])
            score = judge(X[:, kept], y[train], test_X[:, kept], y[test], width_of(y))
            runs[name].append((score, kept.mean(), seconds, set(encoder.source_[kept])))
    for name, folds in runs.items():
        *figures, columns = zip(*folds, strict=True)
        score, share, seconds = np.mean(figures, axis=1).round(4)
        pairs = itertools.combinations(columns, 2)
        yield {
            **{key: table[key] for key in ("name", "source", "features")},
            "method": name,
            "score": score,
            "share": share,
            "stability": round(np.mean([len(a & b) / max(len(a | b), 1) for a, b in pairs]), 3),
            "seconds": seconds,
            "forest_fits": round(seconds / np.mean(unit), 2),
        }


def report(task):
    runs = pd.DataFrame(stored(f"peers_{task}")).drop_duplicates(["name", "method"], keep="last")
    by = {key: runs.pivot(index="name", columns="method", values=key) for key in runs.columns[4:]}
    gaps = by["score"].rsub(by["score"]["fspl"], axis=0)
    summary = {
        "score": by["score"].mean(),
        "fspl ahead by": gaps.mean(),
        "standard error": gaps.sem(),
        "wins": (gaps > 0.1).sum(),
        "losses": (gaps < -0.1).sum(),
        "share kept": by["share"].mean(),
        "stability": by["stability"].mean(),
        "CPU s": by["seconds"].mean(),
        "forest fits": by["forest_fits"].median(),
    }
    print(f"{len(gaps)} tables", pd.DataFrame(summary).round(2).to_string(), sep="\n")
    print("Worst against all columns:", gaps["all columns"].nsmallest(3).round(1).to_dict())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--task", choices=TABLES, default="classification")
    parser.add_argument("--again", nargs="+", default=[], help="methods to run once more")
    parser.add_argument("--report", action="store_true", help="only sum up what is stored")
    arguments = parser.parse_args()
    task, name = arguments.task, f"peers_{arguments.task}"
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    tables = draw_tables(arguments.corpus, CONDITION, task).head(TABLES[task])
    for table in [] if arguments.report else tables.to_dict("records"):
        model = model_without(table["family"], task)
        # A process refits the meta-model once, for all its selections. That is not timed.
        model.predict(model.experience.features[:1], scoring=TASKS[task].downstream_metric)
        methods = PEERS | {
            "fspl": partial(fspl, model=model),
            "fspl without a race": partial(fspl, model=model, k=1),
        }
        done = {run["method"] for run in stored(name) if run["name"] == table["name"]}
        methods = {m: call for m, call in methods.items() if m not in done - {*arguments.again}}
        for result in list(run_table(arguments.corpus, table, task, methods)) if methods else []:
            store(name, result)
    report(task)


if __name__ == "__main__":
    main()

"""The formulas beside the lasso, best subsets and a search; and how honest their estimate is."""

import time
from itertools import cycle

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks import corpus
from benchmarks.formula import peers
from benchmarks.formula.arms import (
    BEST_SUBSETS,
    ESTIMATE,
    ESTIMATE_OF_NOISE,
    FORMULA,
    LASSO,
    LASSO_ON_LOGARITHMS,
    SEARCH,
    SIZES,
    TIME,
)
from benchmarks.formula.report import report
from benchmarks.formula.scoring import calibration_slope, points, predictions
from benchmarks.selector.tables import WIDE
from benchmarks.subsets import Split
from benchmarks.survival import TABLES as SURVIVAL
from fspl_tpot import (
    FSPLFormulaClassifier,
    FSPLFormulaRegressor,
    FSPLFormulaSurvival,
    FSPLSearch,
    FSPLSearchRegressor,
)

__all__ = ["PEERS", "cases", "measure", "report"]

PEERS = {LASSO, LASSO_ON_LOGARITHMS, BEST_SUBSETS}
TABLES = [*WIDE, *SURVIVAL]
#: A search takes far longer than a formula, so it runs on six tables of classes and six of numbers.
SEARCHED_TABLES = [
    "chess_forum_endgame",
    "forage_type_nir",
    "lsvt_voice_rehabilitation",
    "microarray_gravier",
    "microbiome_kostic",
    "scene",
    "atp1d",
    "cookie_fat_nir",
    "lake_ph_diatoms",
    "microbiome_ravel_ph",
    "pac_retention",
    "solubility",
]
#: The methods are compared on this many rows of a table.
MAX_ROWS = 600
#: An estimate is made from this many rows.
ESTIMATE_ROWS = 100
#: It is checked on tables that have at least this many other rows, ...
MIN_OTHER_ROWS = 100
#: ... and on at most this many of those.
MAX_OTHER_ROWS = 1500

FORMULAS = {
    "classification": FSPLFormulaClassifier,
    "regression": FSPLFormulaRegressor,
    "survival": FSPLFormulaSurvival,
}


def cases():
    for arm in (FORMULA, LASSO, LASSO_ON_LOGARITHMS, BEST_SUBSETS):
        for table in TABLES:
            yield {"arm": arm, "table": table}
    for table in SEARCHED_TABLES:
        yield {"arm": SEARCH, "table": table}
    for task in ("classification", "regression"):
        yield {"arm": TIME, "table": task}
    n_rows = corpus.manifest()["rows"]
    long_tables = [table for table in TABLES if n_rows[table] >= ESTIMATE_ROWS + MIN_OTHER_ROWS]
    for table, size in zip(long_tables, cycle(SIZES)):
        yield {"arm": ESTIMATE, "table": table, "size": size}
    for table, size in zip(long_tables, cycle(sorted(2 * SIZES))):
        yield {"arm": ESTIMATE_OF_NOISE, "table": table, "size": size}


def measure(case: dict) -> dict:
    arm = case["arm"]
    if arm == TIME:
        return _time(task=case["table"])
    if arm in (ESTIMATE, ESTIMATE_OF_NOISE):
        return _estimate(case["table"], case["size"], shuffle=arm == ESTIMATE_OF_NOISE)

    X, y, task = corpus.read(case["table"], MAX_ROWS)
    folds = corpus.folds(y["event"] if task == "survival" else y, task)
    start = time.process_time()
    if arm == FORMULA:
        figures = _formula(X, y, task, folds)
    elif arm == SEARCH:
        figures = _search(case["table"], X, y, task, folds)
    else:
        figures = _peer(arm, X, y, task, folds)
    return {"task": task, **figures, "seconds": round(time.process_time() - start, 1)}


def _formula(X, y, task: str, folds: list) -> dict:
    figures = {}
    for size in SIZES:
        scores = []
        n_features = []
        outputs = []
        for train, test in folds:
            model = FORMULAS[task](max_features=size, cv=None).fit(X.iloc[train], y.iloc[train])
            scores.append(points(model, X.iloc[test], y.iloc[test], task))
            n_features.append(len(model.selected_columns_))
            outputs.append(predictions(model, X.iloc[test], y, task))
        tested = np.concatenate([test for _, test in folds])
        slope = calibration_slope(np.vstack(outputs), y.iloc[tested], task)
        figures[f"scores_{size}"] = scores
        figures[f"features_{size}"] = n_features
        figures[f"slope_{size}"] = round(slope, 3)
    return figures


def _peer(arm: str, X, y, task: str, folds: list) -> dict:
    figures = {f"scores_{size}": [] for size in SIZES}
    for train, test in folds:
        table = peers.with_logarithms(X, train) if arm == LASSO_ON_LOGARITHMS else X
        split = Split(table, y, task, train, test)
        choose = peers.best_subsets if arm == BEST_SUBSETS else peers.first_on_lasso_path
        for size, kept in zip(SIZES, choose(split, SIZES), strict=True):
            train_columns, test_columns = split.columns(kept)
            model = peers.refit(train_columns, split.y, task)
            figures[f"scores_{size}"].append(points(model, test_columns, split.y_test, task))
    return figures


def _search(table: str, X, y, task: str, folds: list) -> dict:
    """A short search: its seeds and three small generations."""
    search = FSPLSearchRegressor if task == "regression" else FSPLSearch
    scoring = "r2" if task == "regression" else "roc_auc"
    options = {"population_size": 20, "generations": 3, "model": corpus.unseen_model(table)}
    figures = {f"scores_{size}": [] for size in SIZES}
    for train, test in folds:
        for size in SIZES:
            model = search(max_features=size, scoring=scoring, random_state=0, **options)
            model.fit(X.iloc[train], y.iloc[train])
            figures[f"scores_{size}"].append(points(model, X.iloc[test], y.iloc[test], task))
    return figures


def _estimate(table: str, size: int, shuffle: bool) -> dict:
    """Each size has training rows of its own."""
    X, y, task = corpus.read(table, ESTIMATE_ROWS + MAX_OTHER_ROWS)
    rng = np.random.default_rng(size)
    train, test = np.split(rng.permutation(len(X)), [ESTIMATE_ROWS])
    if shuffle:
        y = y.iloc[rng.permutation(len(y))]
    model = FORMULAS[task](max_features=size).fit(X.iloc[train], y.iloc[train])
    return {
        "task": task,
        "estimate": round(100 * model.estimate_.score, 2),
        "low": round(100 * model.estimate_.low, 2),
        "high": round(100 * model.estimate_.high, 2),
        "test": points(model, X.iloc[test], y.iloc[test], task),
    }


def _time(task: str) -> dict:
    """A default fit on 200 x 10,000, beside a forest of 100 trees that try the root of those."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10_000))
    y = X[:, :5].sum(axis=1) + rng.normal(size=200)
    forest = RandomForestRegressor(max_features="sqrt", random_state=0)
    if task == "classification":
        y = y > 0
        forest = RandomForestClassifier(random_state=0)

    figures = {}
    for name, model in (("forest_seconds", forest), ("seconds", FORMULAS[task]())):
        start = time.process_time()
        model.fit(X, y)
        figures[name] = round(time.process_time() - start, 2)
    return figures

"""Selecting for several targets, which are five held-out columns of a wide table."""

import numpy as np
import pandas as pd
from sklearn.linear_model import MultiTaskLassoCV, RidgeCV, lasso_path
from sklearn.metrics import r2_score

from benchmarks import corpus
from benchmarks.selector.methods import ours
from benchmarks.subsets import (
    PENALTIES,
    Selection,
    Split,
    all_features,
    compare,
    forest,
    order_of_entry,
    path_by_feature,
    score_method,
)

TABLES = [
    "atp1d",
    "oes10",
    "isolet",
    "scene",
    "lsvt_voice_rehabilitation",
    "microarray_gravier",
    "microarray_alon",
    "tox_171",
    "pac_retention",
    "solubility",
    "arrhythmia",
    "ucr_osuleaf",
]
#: The columns that are held out as targets.
N_TARGETS = 5
#: A column needs more distinct values than this to be a target.
FEW_VALUES = 20
#: Of the other columns, this many at most are the features.
MAX_FEATURES = 500


def multi_task_lasso(split: Split) -> Selection:
    """Features are ordered as they enter the path."""
    Y = ((split.y - split.y.mean()) / split.y.std()).to_numpy()
    largest_alpha = np.linalg.norm(split.X.T @ Y, axis=1).max() / len(Y)
    alphas = largest_alpha * np.geomspace(1, 0.02, 20)

    fitted = MultiTaskLassoCV(alphas=alphas, cv=3, tol=1e-2).fit(split.X, Y)
    kept = np.unique(split.source[fitted.coef_.any(axis=0)])

    _, coefficients, _ = lasso_path(split.X, Y, alphas=alphas, tol=1e-2)
    path = path_by_feature(split, np.abs(coefficients).sum(axis=0))
    return Selection(kept, order_of_entry(path, tie_breaker=path.sum(axis=0)))


METHODS = {
    "FSPLSelector": ours,
    "MultiTaskLassoCV": multi_task_lasso,
    "All features": all_features,
}
PEERS = METHODS.keys() - {"FSPLSelector"}


def cases():
    return ({"arm": arm, "table": table} for arm in METHODS for table in TABLES)


def _scores(split: Split, kept: np.ndarray) -> list[float]:
    """The mean R² over the targets, of a ridge regression and of a forest."""
    train, test = split.columns(kept)
    scale = split.y.std()
    scores = []
    for model in (RidgeCV(PENALTIES, alpha_per_target=True), forest("regression", train.shape[1])):
        predicted = model.fit(train, split.y / scale).predict(test)
        by_target = r2_score(split.y_test / scale, predicted, multioutput="raw_values")
        scores.append(100 * by_target.clip(min=-1).mean())
    return scores


def measure(case: dict) -> dict:
    table, _, _ = corpus.read(case["table"], max_rows=600)
    shuffled = table.sample(frac=1, axis=1, random_state=0)
    numbers = shuffled.select_dtypes("number").dropna(axis=1)
    Y = numbers.loc[:, numbers.nunique() > FEW_VALUES].iloc[:, :N_TARGETS]
    X = shuffled.drop(columns=Y.columns).iloc[:, :MAX_FEATURES]
    folds = corpus.folds(Y, "regression")
    splits = [Split(X, Y, "regression", train, test) for train, test in folds]
    return score_method(METHODS[case["arm"]], splits, _scores)


def report(rows: pd.DataFrame) -> dict[str, str]:
    return {"targets": compare(rows)}

"""Selecting for several targets, which are five held-out columns of a wide table."""

import numpy as np
import pandas as pd
from sklearn.linear_model import MultiTaskLassoCV, RidgeCV, lasso_path
from sklearn.metrics import r2_score

from benchmarks import corpus
from benchmarks.selector.methods import ours
from benchmarks.subsets import PENALTIES, Split, compare, forest, score_method

TABLES = [
    *("atp1d", "oes10", "isolet", "scene", "lsvt_voice_rehabilitation", "microarray_gravier"),
    *("microarray_alon", "tox_171", "pac_retention", "solubility", "arrhythmia", "ucr_osuleaf"),
]
N_TARGETS, MAX_FEATURES = 5, 500


def multi_task_lasso(split: Split):
    """Features are ordered as they enter the path."""
    Y = ((split.y - split.y.mean()) / split.y.std()).to_numpy()
    alphas = np.linalg.norm(split.X.T @ Y, axis=1).max() / len(Y) * np.geomspace(1, 0.02, 20)
    fitted = MultiTaskLassoCV(alphas=alphas, cv=3, tol=1e-2).fit(split.X, Y)
    path = np.abs(lasso_path(split.X, Y, alphas=alphas, tol=1e-2)[1]).sum(axis=0)
    used = np.array([split.by_feature(step) for step in path.T])
    steps = np.maximum.accumulate(used > 0).sum(axis=0)
    return np.unique(split.source[fitted.coef_.any(axis=0)]), np.lexsort(
        [-used.sum(axis=0), -steps]
    )


METHODS = {
    "FSPLSelector": ours,
    "MultiTaskLassoCV": multi_task_lasso,
    "All features": lambda split: (np.arange(split.n_features), None),
}
PEERS = METHODS.keys() - {"FSPLSelector"}


def cases():
    return ({"arm": arm, "table": table} for arm in METHODS for table in TABLES)


def _scores(split: Split, kept: np.ndarray) -> list[float]:
    (train, test), scale = split.columns(kept), split.y.std()
    models = RidgeCV(PENALTIES, alpha_per_target=True), forest("regression", train.shape[1])
    predicted = (model.fit(train, split.y / scale).predict(test) for model in models)
    each = (r2_score(split.y_test / scale, one, multioutput="raw_values") for one in predicted)
    return [100 * scores.clip(min=-1).mean() for scores in each]


def measure(case: dict) -> dict:
    X = corpus.read(case["table"], 600)[0].sample(frac=1, axis=1, random_state=0)
    numbers = X.select_dtypes("number").dropna(axis=1)
    Y = numbers.loc[:, numbers.nunique() > 20].iloc[:, :N_TARGETS]
    X = X.drop(columns=Y.columns).iloc[:, :MAX_FEATURES]
    splits = [Split(X, Y, "regression", *fold) for fold in corpus.folds(Y, "regression")]
    return score_method(METHODS[case["arm"]], splits, _scores)


def report(rows: pd.DataFrame) -> dict[str, str]:
    return {"targets": compare(rows)}

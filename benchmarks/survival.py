"""Selecting for survival, beside the lasso Cox model, univariate Cox tests and the variance."""

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from benchmarks import corpus
from benchmarks.selector.methods import ours
from benchmarks.subsets import (
    Split,
    best_first,
    compare,
    score_method,
)

TABLES = [
    *("aml_pediatric_flt3", "aml_remission", "colon_allelotyping", "glioblastoma_tcga"),
    *("lymphoma_rchop", "mantle_cell_lymphoma", "mouse_listeria_markers", "ovarian_recurrence"),
    *("smart_vascular", "support_critical_care"),
]


def _outcome(y: pd.DataFrame) -> np.ndarray:
    return Surv.from_arrays(y["event"] == 1, y["time"])


def _concordance(y: np.ndarray, risks: np.ndarray) -> float:
    return 100 * concordance_index_censored(y["event"], y["time"], risks)[0]


def lasso_cox(split: Split):
    """Features are ordered as they enter the path. Three folds choose the penalty."""
    X, y = split.X, _outcome(split.y)
    options = {"l1_ratio": 0.99, "tol": 1e-4}
    path = CoxnetSurvivalAnalysis(n_alphas=25, alpha_min_ratio=0.1, **options).fit(X, y)
    scores = np.zeros(len(path.alphas_))
    for train, test in corpus.folds(y["event"], "classification"):
        fitted = CoxnetSurvivalAnalysis(alphas=path.alphas_, **options).fit(X[train], y[train])
        found = [_concordance(y[test], risks) for risks in (X[test] @ fitted.coef_).T]
        scores += np.pad(found, (0, len(scores) - len(found)), mode="edge")
    used = np.array([split.by_feature(step) for step in np.abs(path.coef_).T])
    steps = np.maximum.accumulate(used > 0).sum(axis=0)
    return np.flatnonzero(used[scores.argmax()]), np.lexsort([-_score_tests(split), -steps])


def _score_tests(split: Split) -> np.ndarray:
    """The score statistic of a Cox model of each feature alone."""
    times, events = split.y.to_numpy().T
    at_risk = times >= times[events == 1, None]
    at_risk = at_risk / at_risk.sum(axis=1, keepdims=True)
    means = at_risk @ split.X
    variances = (at_risk @ split.X**2 - means**2).sum(axis=0) + 1e-9
    statistics = np.zeros(split.n_features)
    np.maximum.at(statistics, split.source, (split.X[events == 1] - means).sum(0) ** 2 / variances)
    return statistics


def univariate_cox(split: Split):
    """By default it keeps what has a p-value below 0.05."""
    statistics = _score_tests(split)
    return np.flatnonzero(statistics > 3.84), best_first(statistics)


def variance(split: Split):
    """By default it keeps half."""
    spread = split.raw.var(numeric_only=True).reindex(split.raw.columns).fillna(0)
    order = best_first(spread.to_numpy())
    return order[: len(order) // 2], order


METHODS = {
    "FSPLSelector": ours,
    "Lasso Cox": lasso_cox,
    "Univariate Cox": univariate_cox,
    "Variance": variance,
    "All features": lambda split: (np.arange(split.n_features), None),
}
PEERS = METHODS.keys() - {"FSPLSelector"}


def cases():
    return ({"arm": arm, "table": table} for arm in METHODS for table in TABLES)


def _scores(split: Split, kept: np.ndarray) -> list[float]:
    """Of a ridge Cox model, fitted on the principal axes for speed, and of a survival forest."""
    (train, test), y = split.columns(kept), _outcome(split.y)
    axes = np.linalg.svd(train, full_matrices=False)[2].T
    ridge = CoxPHSurvivalAnalysis(alpha=max(2 * train.shape[1], 10), tol=1e-5).fit(train @ axes, y)
    trees = RandomSurvivalForest(30, min_samples_leaf=8, low_memory=True, random_state=0)
    risks = ridge.predict(test @ axes), trees.fit(train, y).predict(test)
    return [_concordance(_outcome(split.y_test), each) for each in risks]


def measure(case: dict) -> dict:
    X, y, task = corpus.read(case["table"], 600)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0).split(X, y["event"])
    splits = [Split(X, y, task, *fold) for fold in folds]
    return score_method(METHODS[case["arm"]], splits, _scores)


def report(rows: pd.DataFrame) -> dict[str, str]:
    return {"survival": compare(rows)}

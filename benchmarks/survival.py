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
    Selection,
    Split,
    all_features,
    best_first,
    compare,
    order_of_entry,
    path_by_feature,
    score_method,
)

TABLES = [
    "aml_pediatric_flt3",
    "aml_remission",
    "colon_allelotyping",
    "glioblastoma_tcga",
    "lymphoma_rchop",
    "mantle_cell_lymphoma",
    "mouse_listeria_markers",
    "ovarian_recurrence",
    "smart_vascular",
    "support_critical_care",
]
#: A chi-squared statistic of one degree of freedom has a p-value of 0.05 here.
SIGNIFICANT_STATISTIC = 3.84


def _outcome(y: pd.DataFrame) -> np.ndarray:
    return Surv.from_arrays(y["event"] == 1, y["time"])


def _concordance(y: np.ndarray, risks: np.ndarray) -> float:
    return 100 * concordance_index_censored(y["event"], y["time"], risks)[0]


def lasso_cox(split: Split) -> Selection:
    """Features are ordered as they enter the path. Three folds choose the penalty."""
    X = split.X
    y = _outcome(split.y)
    options = {"l1_ratio": 0.99, "tol": 1e-4}
    model = CoxnetSurvivalAnalysis(n_alphas=25, alpha_min_ratio=0.1, **options).fit(X, y)
    totals = np.zeros(len(model.alphas_))
    for train, test in corpus.folds(y["event"], "classification"):
        fitted = CoxnetSurvivalAnalysis(alphas=model.alphas_, **options).fit(X[train], y[train])
        risks_by_penalty = (X[test] @ fitted.coef_).T
        scores = [_concordance(y[test], risks) for risks in risks_by_penalty]
        # A fold's path can end early, and its last score then stands for the rest.
        totals += np.pad(scores, (0, len(totals) - len(scores)), mode="edge")
    path = path_by_feature(split, np.abs(model.coef_))
    kept = np.flatnonzero(path[totals.argmax()])
    return Selection(kept, order_of_entry(path, tie_breaker=_score_tests(split)))


def _score_tests(split: Split) -> np.ndarray:
    """The score statistic of a Cox model of each feature alone. A category has its best level's."""
    times, events = split.y.to_numpy().T
    has_event = events == 1
    # Each event has a row here, which averages over those who were at risk at its time.
    is_at_risk = times >= times[has_event, None]
    weights = is_at_risk / is_at_risk.sum(axis=1, keepdims=True)
    means = weights @ split.X
    variances = (weights @ split.X**2 - means**2).sum(axis=0) + 1e-9
    by_column = (split.X[has_event] - means).sum(axis=0) ** 2 / variances
    by_feature = np.zeros(split.n_features)
    np.maximum.at(by_feature, split.source, by_column)
    return by_feature


def univariate_cox(split: Split) -> Selection:
    """By default it keeps what has a p-value below 0.05."""
    statistics = _score_tests(split)
    return Selection(np.flatnonzero(statistics > SIGNIFICANT_STATISTIC), best_first(statistics))


def variance(split: Split) -> Selection:
    """By default it keeps half."""
    spread = split.raw.var(numeric_only=True).reindex(split.raw.columns).fillna(0)
    order = best_first(spread.to_numpy())
    return Selection(order[: len(order) // 2], order)


METHODS = {
    "FSPLSelector": ours,
    "Lasso Cox": lasso_cox,
    "Univariate Cox": univariate_cox,
    "Variance": variance,
    "All features": all_features,
}
PEERS = METHODS.keys() - {"FSPLSelector"}


def cases():
    return ({"arm": arm, "table": table} for arm in METHODS for table in TABLES)


def _scores(split: Split, kept: np.ndarray) -> list[float]:
    """Of a ridge Cox model, fitted on the principal axes for speed, and of a survival forest."""
    train, test = split.columns(kept)
    y = _outcome(split.y)
    y_test = _outcome(split.y_test)

    axes = np.linalg.svd(train, full_matrices=False).Vh.T
    ridge = CoxPHSurvivalAnalysis(alpha=max(2 * train.shape[1], 10), tol=1e-5)
    ridge.fit(train @ axes, y)

    trees = RandomSurvivalForest(30, min_samples_leaf=8, low_memory=True, random_state=0)
    trees.fit(train, y)

    return [
        _concordance(y_test, ridge.predict(test @ axes)),
        _concordance(y_test, trees.predict(test)),
    ]


def measure(case: dict) -> dict:
    X, y, task = corpus.read(case["table"], max_rows=600)
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    splits = [Split(X, y, task, train, test) for train, test in splitter.split(X, y["event"])]
    return score_method(METHODS[case["arm"]], splits, _scores)


def report(rows: pd.DataFrame) -> dict[str, str]:
    return {"survival": compare(rows)}

"""Other ways to a short linear model. Each chooses features, and all share one penalised refit."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from benchmarks import corpus
from benchmarks.selector.methods import lasso
from benchmarks.subsets import Split, order_of_entry, path_by_feature

#: A linear refit chooses among these penalties by leave-one-out.
RIDGE_PENALTIES = np.geomspace(1e-5, 1e4, 19)
#: A logistic refit chooses among these inverse penalties in three folds.
LOGISTIC_CS = (0.01, 0.1, 1, 10)
#: A Cox refit has this penalty.
COX_PENALTY = 10.0
#: A feature that is never negative gets a logarithm above this skewness.
MIN_SKEWNESS = 1.0


def outcome(y: pd.DataFrame) -> np.ndarray:
    return Surv.from_arrays(y["event"] == 1, y["time"])


def with_logarithms(X: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    """The table as a careful user would prepare it, by what the training rows show."""
    numbers = X.iloc[train].select_dtypes("number")
    skewed = numbers.loc[:, (numbers.skew() > MIN_SKEWNESS) & (numbers.min() >= 0)]
    shifts = skewed.where(skewed > 0).min()
    logarithms = np.log(X[skewed.columns].clip(lower=0) + shifts)
    return pd.concat([X.drop(columns=skewed.columns), logarithms], axis=1)


def first_on_lasso_path(split: Split, sizes: tuple[int, ...]) -> list[np.ndarray]:
    """The features that enter first. For survival the path is Coxnet's."""
    if split.task == "survival":
        model = CoxnetSurvivalAnalysis(l1_ratio=0.99, n_alphas=40, alpha_min_ratio=0.1, tol=1e-5)
        path = path_by_feature(split, np.abs(model.fit(split.X, outcome(split.y)).coef_))
        order = order_of_entry(path, tie_breaker=path.sum(axis=0))
    else:
        order = lasso(split).order
    return [order[:size] for size in sizes]


def best_subsets(split: Split, sizes: tuple[int, ...]) -> list[np.ndarray]:
    """The features of the columns that abess chooses."""
    import abess

    y = split.y.to_numpy()
    if split.task == "regression":
        method = abess.LinearRegression
    elif split.task == "survival":
        method = abess.CoxPHSurvivalAnalysis
    else:
        classes, y = np.unique(y, return_inverse=True)
        method = abess.LogisticRegression if len(classes) == 2 else abess.MultinomialRegression

    varying = np.flatnonzero(split.X.std(axis=0) > 1e-9)
    subsets = []
    for size in sizes:
        model = method(support_size=[size]).fit(split.X[:, varying], y)
        is_chosen = model.coef_.reshape(len(varying), -1).any(axis=1)
        subsets.append(np.unique(split.source[varying[is_chosen]]))
    return subsets


def refit(X: np.ndarray, y, task: str):
    """A ridge, logistic or Cox model on the chosen columns."""
    if task == "regression":
        return RidgeCV(RIDGE_PENALTIES).fit(X, y)
    if task == "survival":
        return CoxPHSurvivalAnalysis(alpha=COX_PENALTY).fit(X, outcome(y))
    y = y.to_numpy()
    best = min(LOGISTIC_CS, key=lambda inverse_penalty: _log_loss_in_folds(X, y, inverse_penalty))
    return LogisticRegression(C=best, max_iter=500).fit(X, y)


def _log_loss_in_folds(X: np.ndarray, y: np.ndarray, inverse_penalty: float) -> float:
    """A row counts only if its class is among those of the fold's training rows."""
    total = 0.0
    for train, test in corpus.folds(y, "classification"):
        model = LogisticRegression(C=inverse_penalty).fit(X[train], y[train])
        is_own_class = y[test, None] == model.classes_
        total -= np.log(model.predict_proba(X[test])[is_own_class] + 1e-15).sum()
    return total

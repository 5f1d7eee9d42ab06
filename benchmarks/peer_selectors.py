"""The selectors that people use now. Each gives a mask of a fold's encoded columns."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from selection_tasks import auc_or_r2, forest
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, f_classif, f_regression
from sklearn.model_selection import KFold, StratifiedKFold


def lightgbm(task, **options):
    kind = LGBMRegressor if task == "regression" else LGBMClassifier
    return kind(importance_type="gain", n_jobs=1, verbose=-1, random_state=0, **options)


def rfecv(fold):
    # Shuffled, because files are often sorted, which would mislead its unshuffled default.
    splitter = KFold if fold.task == "regression" else StratifiedKFold
    cv = splitter(3, shuffle=True, random_state=0)
    return RFECV(forest(fold.task), step=0.1, cv=cv, scoring=auc_or_r2).fit(fold.X, fold.y).support_


def boruta(fold):
    """The confirmed and the tentative columns."""
    from boruta import BorutaPy

    found = BorutaPy(forest(fold.task, max_depth=5), n_estimators=100, max_iter=50, random_state=0)
    found.fit(fold.X, fold.y)
    return found.support_ | found.support_weak_


def ipss(fold):
    """Its defaults, at a stated false discovery rate of 10%."""
    from ipss import ipss

    np.random.seed(0)  # noqa: NPY002 - it takes no seed.
    q_values = ipss(fold.X, fold.y, force_regression=fold.task == "regression")["q_values"]
    return np.array([q_values.get(column, 1) <= 0.1 for column in range(fold.X.shape[1])])


def powershap(fold):
    """Ten rounds of LightGBM, in place of its far slower default of CatBoost."""
    from powershap import PowerShap

    found = PowerShap(lightgbm(fold.task, n_estimators=50), automatic=False, show_progress=False)
    return found.fit(pd.DataFrame(fold.X).add_prefix("x"), fold.y).get_support()


def mrmr(fold):
    from mrmr import mrmr_classif, mrmr_regression

    choose = mrmr_regression if fold.task == "regression" else mrmr_classif
    count = min(int(np.ceil(fold.X.shape[1] / 4)), 100)
    chosen = choose(pd.DataFrame(fold.X), pd.Series(fold.y), count, n_jobs=1, show_progress=False)
    return np.isin(np.arange(fold.X.shape[1]), chosen)


def above_mean(model):
    return lambda fold: SelectFromModel(model(fold.task)).fit(fold.X, fold.y).get_support()


def anova(fold):
    test = f_regression if fold.task == "regression" else f_classif
    return fold.by_feature(np.nan_to_num(test(fold.X, fold.y)[0]))


def lightgbm_gain(fold):
    return fold.by_feature(lightgbm(fold.task).fit(fold.X, fold.y).feature_importances_, np.add)


def forest_rfe(fold):
    """Halve the columns down to 40, then drop five at a time."""
    left, scores = np.arange(fold.X.shape[1]), np.zeros(fold.X.shape[1])
    while len(left) > 5:
        size = max(len(left) // 2, 40) if len(left) > 40 else 5
        step = len(left) - size if len(left) > 40 else 5
        found = RFE(forest(fold.task), n_features_to_select=size, step=step)
        found.fit(fold.X[:, left], fold.y)
        scores[left] += 1 / found.ranking_
        left = left[found.support_]
    return fold.by_feature(scores)


SELECTORS = {
    "all features": lambda fold: np.ones(fold.X.shape[1], dtype=bool),
    "SelectFromModel": above_mean(forest),
    "LightGBM gain": above_mean(lightgbm),
    "RFECV": rfecv,
    "Boruta": boruta,
    "IPSS": ipss,
    "powershap": powershap,
    "mRMR": mrmr,
}
#: These give a score for each feature, and are cut at a given size.
RANKERS = {"ANOVA": anova, "LightGBM gain": lightgbm_gain, "RFE": forest_rfe}

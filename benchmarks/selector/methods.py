"""Each method gives, for a split, the features that it keeps and its order of all features."""

from functools import partial

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import lasso_path

from benchmarks.subsets import (
    Selection,
    Split,
    all_features,
    best_first,
    forest,
    order_of_entry,
    path_by_feature,
)
from fspl_tpot import FSPLSelector


def ours(split: Split, **options) -> Selection:
    selector = FSPLSelector(task=split.task, **options).fit(split.raw, split.y)
    order = np.argsort(selector.columns_["rank"].to_numpy())
    headline = selector.explain().splitlines()[0]
    makes_claim = "as well as all" in headline or "better than all" in headline
    margin = 100 * selector._verdict.margin if makes_claim else None
    return Selection(selector.get_support(indices=True), order, margin)


def _above_the_mean(split: Split, model) -> Selection:
    model.fit(split.X, split.y)
    importances = split.by_feature(model.feature_importances_)
    return Selection(np.flatnonzero(importances >= importances.mean()), best_first(importances))


def lightgbm(split: Split, **more):
    options = {
        "importance_type": "gain",
        "min_child_samples": int(np.clip(len(split.y) // 20, 3, 20)),
        "max_bin": 63,
        "n_jobs": 1,
        "verbose": -1,
        **more,
    }
    if split.task == "regression":
        return LGBMRegressor(n_estimators=100, **options)
    # A round grows a tree for each class, so many classes get fewer rounds.
    n_classes = max(split.y.nunique(), 2)
    n_rounds = max(200 // n_classes, 20)
    return LGBMClassifier(n_estimators=n_rounds, **options)


def lightgbm_gain(split: Split) -> Selection:
    return _above_the_mean(split, lightgbm(split))


def forest_importance(split: Split) -> Selection:
    """Only its default is compared, so it gives no order."""
    model = forest(split.task, split.X.shape[1], n_trees=100)
    return Selection(_above_the_mean(split, model).kept)


def lasso(split: Split) -> Selection:
    """Features are ordered as they enter the path. A quarter of the rows chooses the penalty."""
    X = split.X
    Y = _target_columns(split)
    largest_alpha = np.abs(X.T @ Y).max() / len(X)
    alphas = largest_alpha * np.geomspace(1, 0.02, 25)

    is_held_out = np.random.default_rng(0).random(len(X)) < 0.25
    predicted = X[is_held_out] @ _lasso_paths(X[~is_held_out], Y[~is_held_out], alphas)
    residuals = predicted - Y[is_held_out].T[:, :, None]
    error_by_alpha = np.square(residuals).sum(axis=(0, 1))

    weights = np.abs(_lasso_paths(X, Y, alphas)).sum(axis=0)
    path = path_by_feature(split, weights)
    kept = np.flatnonzero(path[error_by_alpha.argmin()])
    return Selection(kept, order_of_entry(path, tie_breaker=path.sum(axis=0)))


def _target_columns(split: Split) -> np.ndarray:
    """The standardised target, or a column for each class. Two classes need only one."""
    y = split.y.to_numpy()
    if split.task == "regression":
        Y = y[:, None]
    elif y.max() < 2:
        Y = y[:, None] == np.unique(y)[1:]
    else:
        Y = y[:, None] == np.unique(y)
    return (Y - Y.mean(axis=0)) / Y.std(axis=0)


def _lasso_paths(X: np.ndarray, Y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """The coefficients, by column of ``Y``, column of ``X`` and penalty."""
    centred = X - X.mean(axis=0)
    paths = []
    for y in Y.T:
        _, coefficients, _ = lasso_path(centred, y, alphas=alphas, tol=1e-2)
        paths.append(coefficients)
    return np.array(paths)


def boruta(split: Split) -> Selection:
    from boruta import BorutaPy

    model = forest(split.task, split.X.shape[1], max_depth=5)
    fitted = BorutaPy(model, n_estimators=40, max_iter=25, random_state=0).fit(split.X, split.y)
    is_kept = fitted.support_ | fitted.support_weak_
    return Selection(np.unique(split.source[is_kept]))


METHODS = {
    "FSPLSelector": ours,
    "fdr=0.1": partial(ours, fdr=0.1, k=1),
    "All features": all_features,
    "LightGBM gain": lightgbm_gain,
    "Lasso": lasso,
    "Forest importance": forest_importance,
    "Boruta": boruta,
}

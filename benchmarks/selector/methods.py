"""Each method gives, for a split, the features that it keeps and its order of all features."""

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import lasso_path

from benchmarks.subsets import Split, best_first, forest
from fspl_tpot import FSPLSelector


def ours(split: Split, **options):
    selector = FSPLSelector(task=split.task, **options).fit(split.raw, split.y)
    return selector.get_support(indices=True), np.argsort(selector.columns_["rank"].to_numpy())


def _above_the_mean(split: Split, model):
    importances = split.by_feature(model.fit(split.X, split.y).feature_importances_)
    return np.flatnonzero(importances >= importances.mean()), best_first(importances)


def lightgbm_gain(split: Split):
    kind = LGBMRegressor if split.task == "regression" else LGBMClassifier
    options = {"min_child_samples": int(np.clip(len(split.y) // 20, 3, 20)), "max_bin": 63}
    rounds = 100 if split.task == "regression" else max(200 // max(split.y.nunique(), 2), 20)
    model = kind(n_estimators=rounds, importance_type="gain", n_jobs=1, verbose=-1, **options)
    return _above_the_mean(split, model)


def lasso(split: Split):
    """Features are ordered as they enter the path. A quarter of the rows chooses the penalty."""
    X, y = split.X, split.y.to_numpy()
    Y = y[:, None] if split.task == "regression" else y[:, None] == np.unique(y)[int(y.max() < 2) :]
    Y = (Y - Y.mean(axis=0)) / Y.std(axis=0)
    alphas = np.abs(X.T @ Y).max() / len(X) * np.geomspace(1, 0.02, 25)

    def path(rows):
        centred = X[rows] - X[rows].mean(axis=0)
        return np.array([lasso_path(centred, y, alphas=alphas, tol=1e-2)[1] for y in Y[rows].T])

    held_out = np.random.default_rng(0).random(len(X)) < 0.25
    errors = np.square(X[held_out] @ path(~held_out) - Y[held_out].T[:, :, None]).sum(axis=(0, 1))
    weights = np.abs(path(slice(None))).sum(axis=0)
    used = np.array([split.by_feature(step) for step in weights.T])
    steps = np.maximum.accumulate(used > 0).sum(axis=0)
    return np.flatnonzero(used[errors.argmin()]), np.lexsort([-used.sum(axis=0), -steps])


def boruta(split: Split):
    from boruta import BorutaPy

    model = forest(split.task, split.X.shape[1], max_depth=5)
    found = BorutaPy(model, n_estimators=40, max_iter=25, random_state=0).fit(split.X, split.y)
    return np.unique(split.source[found.support_ | found.support_weak_]), None


METHODS = {
    "FSPLSelector": ours,
    "fdr=0.1": lambda split: ours(split, fdr=0.1, k=1),
    "All features": lambda split: (np.arange(split.n_features), None),
    "LightGBM gain": lightgbm_gain,
    "Lasso": lasso,
    "Forest importance": lambda split: (
        _above_the_mean(split, forest(split.task, split.X.shape[1], 100))[0],
        None,
    ),
    "Boruta": boruta,
}

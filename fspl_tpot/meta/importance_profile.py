"""How a table's signal is spread over its features, from one blended ranking and no folds.

These few figures tell how much a downstream model can spare, at a fraction of the landmarks' cost.
"""

import numpy as np
from scipy.linalg import solve_triangular

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.rankers import RANKERS, blend_parts, unit_vectors

#: The cuts, as percents of the features kept. They are listed here, so that new candidates do
#: not change what a stored profile means.
_PERCENTS = (2, 5, 10, 20, 35, 50, 65, 80)
#: What each cut would drop: of the trees' importance, of the weights, and of a linear fit.
_CURVES = ("trees", "weights", "fit")
PROFILE = (
    *(f"profile_{curve}_{percent}" for curve in _CURVES for percent in _PERCENTS),
    "profile_forest_error",
    "profile_linear_fit",
    "profile_weights_used",
    "profile_significant",
)
#: The linear fit takes at most this many columns, from the top of the ranking.
_MAX_FITTED_COLUMNS = 200
#: A feature counts as significant if its chi-squared test has a p-value below this.
_SIGNIFICANT_P_VALUE = 0.01


def profile_sample(data: Dataset, seed: int) -> dict[str, float]:
    """Each of ``PROFILE``, in percent."""
    cache = SelectionCache(data, seed)
    ranker = RANKERS["blend"]
    X = cache.columns(cache.screened(ranker))
    forest, importances, weights = blend_parts(X, data.target, seed)
    blended = cache.pool(ranker, np.mean([importances, weights], axis=0))
    order = np.argsort(-blended, kind="stable")

    curves = {
        "trees": _shares_of_total(cache.pool(ranker, importances)),
        "weights": _shares_of_total(cache.pool(ranker, weights)),
        "fit": _gains_in_fit(cache, order),
    }
    shares = {}
    for name, by_feature in curves.items():
        for percent in _PERCENTS:
            dropped = order[keep_count(percent / 100, len(order)) :]
            shares[f"profile_{name}_{percent}"] = by_feature[dropped].sum()
    shares["profile_forest_error"] = 1 - auc_or_r2(data.target, forest.out_of_bag(X))
    shares["profile_linear_fit"] = curves["fit"].sum()
    shares["profile_weights_used"] = np.mean(curves["weights"] > 0)
    shares["profile_significant"] = np.mean(cache.scores["chi2"] > -np.log(_SIGNIFICANT_P_VALUE))
    return {name: 100 * shares[name] for name in PROFILE}


def _shares_of_total(scores: np.ndarray) -> np.ndarray:
    scores = scores.round(8)  # This removes the tiny amounts that break a ranker's ties.
    total = scores.sum()
    if total == 0:
        return scores
    return scores / total


def _gains_in_fit(cache: SelectionCache, order: np.ndarray) -> np.ndarray:
    """What each feature adds to the R² of a linear fit on those before it, beyond chance."""
    n_rows = len(cache.target)
    feature_of_column = cache.table.source
    place_of_feature = np.argsort(order)
    ranked_columns = np.argsort(place_of_feature[feature_of_column], kind="stable")
    columns = ranked_columns[: np.clip(n_rows // 3, 1, _MAX_FITTED_COLUMNS)]

    X = to_dense(cache.scaled[:, columns])
    X = (X - X.mean(axis=0)) / np.sqrt(n_rows)
    targets = unit_vectors(cache.target)
    norm = np.linalg.norm(targets)
    if norm > 0:
        targets = targets / norm

    # One Cholesky factor holds all the nested fits: each row solved for is one more column's part.
    factor = np.linalg.cholesky(X.T @ X + 1e-3 * np.eye(len(columns)))
    parts = solve_triangular(factor, X.T @ targets, lower=True)
    gains = np.square(parts).sum(axis=1)
    gain_by_chance = (1 - gains.sum()) / max(n_rows - len(columns), 1)
    return np.bincount(feature_of_column[columns], gains - gain_by_chance, minlength=len(order))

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

#: Listed here, so that new candidates do not change what a stored profile means.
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
_MAX_FITTED = 200


def profile_sample(data: Dataset, seed: int) -> dict[str, float]:
    """Each of ``PROFILE``, in percent."""
    shared, ranker = SelectionCache(data, seed), RANKERS["blend"]
    X = shared.columns(shared.screened(ranker))
    forest, *parts = blend_parts(X, data.target, seed)
    trees, weights = (shared.pool(ranker, part).round(8) for part in parts)
    trees, weights = (part / (part.sum() or 1) for part in (trees, weights))
    order = np.argsort(-shared.pool(ranker, np.mean(parts, axis=0)), kind="stable")
    fit = _gains_in_fit(shared, order)
    cuts = [keep_count(percent / 100, len(order)) for percent in _PERCENTS]
    values = [
        *(curve[order[cut:]].sum() for curve in (trees, weights, fit) for cut in cuts),
        1 - auc_or_r2(data.target, forest.out_of_bag(X)),
        fit.sum(),
        np.mean(weights > 0),
        np.mean(shared.scores["chi2"] > -np.log(0.01)),
    ]
    return dict(zip(PROFILE, 100 * np.array(values), strict=True))


def _gains_in_fit(shared: SelectionCache, order: np.ndarray) -> np.ndarray:
    """What each feature adds to the R² of a linear fit on those before it, beyond chance."""
    source, n_rows = shared.table.source, len(shared.target)
    fitted = np.argsort(np.argsort(order)[source], kind="stable")
    fitted = fitted[: max(min(_MAX_FITTED, n_rows // 3), 1)]
    X = to_dense(shared.scaled[:, fitted])
    X = (X - X.mean(axis=0)) / np.sqrt(n_rows)
    targets = unit_vectors(shared.target)
    targets = targets / (np.linalg.norm(targets) or 1)
    # One Cholesky factor holds all the nested fits.
    factor = np.linalg.cholesky(X.T @ X + 1e-3 * np.eye(len(fitted)))
    gains = np.square(solve_triangular(factor, X.T @ targets, lower=True)).sum(axis=1)
    chance = (1 - gains.sum()) / max(n_rows - len(fitted), 1)
    return np.bincount(source[fitted], gains - chance, minlength=len(order))

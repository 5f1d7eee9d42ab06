"""The two ways in which a stepwise method measures what each column adds to the others.

Both take standardised columns, the targets, the rows' weights, and a ``preference`` that multiplies
each column's gain whenever columns compete.
"""

import numpy as np

from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.selection.forward import forward_paths

#: Each path of forward selection sees this share of the rows.
_PATH_ROW_SHARE = 0.75
#: A path takes at most this many steps.
_MAX_STEPS = 40
#: Each step needs this many rows.
_ROWS_PER_STEP = 4
#: The ridge penalty spreads the picks over features that are alike, as noisy measurements call for.
_RIDGE_PENALTY = 0.7

#: The targets share this many rounds of boosting.
_TOTAL_ROUNDS = 60
#: However many targets there are, each gets this many.
_MIN_ROUNDS = 6
#: A leaf has this many rows, unless the table is tiny. More would hide the effect of a rare flag.
_LEAF_ROWS = 5


def forward_importances(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, preference: np.ndarray, n_paths: int
) -> tuple[np.ndarray, np.ndarray]:
    """How early forward selection picks each column, on average over subsamples of the rows.

    The second result has each subsample's picks, in one row each.
    """
    n_rows, n_columns = X.shape
    is_drawn = np.random.default_rng(0).random((n_paths, n_rows)) < _PATH_ROW_SHARE
    # The other rows keep a tiny weight, so that no path is left without any.
    path_weights = weights * (np.where(is_drawn, 1.0, 0.0) + 1e-6)
    steps = np.clip(n_rows // _ROWS_PER_STEP, 1, _MAX_STEPS)
    picks, _ = forward_paths(X, targets, path_weights, steps, _RIDGE_PENALTY, preference)

    # A path's first pick earns a half, its second a third, and so on.
    points_by_step = 1 / (2 + np.arange(picks.shape[1]))
    points = np.bincount(picks.ravel(), np.tile(points_by_step, n_paths), minlength=n_columns)
    return points / n_paths, picks


def boosting_importances(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, preference: np.ndarray
) -> np.ndarray:
    """Each column's gain in gradient-boosted trees, added up over the targets."""
    lightgbm = import_lightgbm()
    rounds = max(_TOTAL_ROUNDS // targets.shape[1], _MIN_ROUNDS)
    options = {
        "learning_rate": min(6 / rounds, 0.4),  # Fewer rounds take longer steps.
        "num_leaves": 12,
        "max_bin": 31,
        "min_data_in_leaf": int(np.clip(len(X) // 15, 1, _LEAF_ROWS)),
        "feature_fraction": 0.5,
        "feature_contri": preference.tolist(),
        "num_threads": 1,
        "verbose": -1,
    }
    # The columns are binned once, and only the label changes from one target to the next.
    binned = lightgbm.Dataset(X, targets[:, 0].copy(), weight=weights, params=options).construct()

    gains = np.zeros(X.shape[1])
    # LightGBM gives no bins to a column that it cannot split, and fails if no column has any.
    if not any(binned.feature_num_bin(column) for column in range(X.shape[1])):
        return gains
    for target in targets.T:
        binned.set_label(target.copy())
        booster = lightgbm.train(options, binned, rounds, keep_training_booster=True)
        gains += booster.feature_importance("gain")
    return gains

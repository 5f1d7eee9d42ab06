"""Landmarks: how quick runs of the embedded methods fare on a few views of a sample.

They are stated in points above or below their own mean, because it is the differences between
pipelines that a meta-model has to predict.
"""

import numpy as np
from sklearn import config_context

from fspl_tpot.data.containers import Table
from fspl_tpot.data.splits import make_folds
from fspl_tpot.data.target import is_continuous, strata
from fspl_tpot.selection.filters import best_columns
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.stages import NONE

VIEWS = {
    "all": (NONE, 1.0),
    "su_half": ("su", 0.5),
    "fisher_half": ("fisher", 0.5),
    "variance_half": ("variance", 0.5),
    "missing_half": ("missing", 0.5),
    "su_tenth": ("su", 0.1),
}
#: Listed here, so that a new embedded method does not change what stored landmarks mean.
PROBES = ("tree", "lasso", "svc")
_METRICS = ("accuracy", "roc_auc")
#: What stands under those two names in regression.
_OF_NUMBERS = ("r2", "d2_absolute_error_score")
_PARTS = ("best", *PROBES, *VIEWS, *(f"{view}_{probe}" for view in VIEWS for probe in PROBES))
LANDMARKS = (
    *(f"landmark_{metric}_{part}" for metric in _METRICS for part in _PARTS),
    *(f"landmark_used_{probe}" for probe in PROBES),
)
#: A view is cut to this many cells by Fisher score. On a wide table, views then often coincide.
_MAX_CELLS = 60_000


def landmark_sample(X: Table, y: np.ndarray, seed: int) -> dict[str, float]:
    """Each of ``LANDMARKS``, by three-fold cross-validation; zeros if there are no folds."""
    if np.bincount(strata(y)).max() < 2 + 2 * is_continuous(y):
        return dict.fromkeys(LANDMARKS, 0.0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        folds = [_probe(FoldScorer(X, y, f, seed)) for f in make_folds(y, 3, seed=seed)]
    *scores, used = np.mean(folds, axis=0)
    values = []
    for points in 100 * np.array(scores):
        gaps = points - points.mean()
        values += [points.max(), *gaps.mean(axis=0), *gaps.mean(axis=1), *gaps.ravel()]
    return dict(zip(LANDMARKS, [*values, *used[0]], strict=True))


def _probe(scorer: FoldScorer) -> np.ndarray:
    """Each metric and the share of features used, by view and by probe."""
    stages = scorer.stages
    most = max(_MAX_CELLS // (len(stages.y) + len(scorer.test_y)), 64)
    metrics = _OF_NUMBERS if is_continuous(stages.y) else _METRICS
    result = np.zeros((len(_METRICS) + 1, len(VIEWS), len(PROBES)))
    for i, view in enumerate(VIEWS.values()):
        mask = best_columns(stages.scores["fisher"], stages.passed(*view), most)
        for j, probe in enumerate(PROBES):
            scores = scorer.model_scores(probe, mask)
            used = np.mean(stages.model(probe, mask).feature_importances_ > 0)
            result[:, i, j] = [*(scores[metric] for metric in metrics), used]
    return result

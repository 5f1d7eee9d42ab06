"""Landmarks: how quick runs of the embedded methods fare on a few views of a sample.

They are stated in points above or below their own mean, because it is the differences between
pipelines that a meta-model has to predict.
"""

import numpy as np
from sklearn import config_context

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.target import TASKS
from fspl_tpot.meta.pipeline_measurer import PipelineMeasurer
from fspl_tpot.selection.cache import NONE
from fspl_tpot.selection.encoded_fold import EncodedFold
from fspl_tpot.selection.filters import best_features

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
#: In regression, R² and D² are stored under these names.
_METRICS = ("accuracy", "roc_auc")
_PARTS = ("best", *PROBES, *VIEWS, *(f"{view}_{probe}" for view in VIEWS for probe in PROBES))
LANDMARKS = (
    *(f"landmark_{metric}_{part}" for metric in _METRICS for part in _PARTS),
    *(f"landmark_used_{probe}" for probe in PROBES),
)
#: A view is cut to this many cells by Fisher score. On a wide table, views then often coincide.
_MAX_CELLS = 60_000


def landmark_sample(data: Dataset, seed: int) -> dict[str, float]:
    """Each of ``LANDMARKS``, by three-fold cross-validation; zeros if there are no folds."""
    if np.bincount(data.target.strata).max() < 2 + 2 * data.target.is_regression:
        return dict.fromkeys(LANDMARKS, 0.0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        folds = [
            _probe(PipelineMeasurer(EncodedFold(data, fold, seed))) for fold in data.split(3, seed)
        ]
    *scores, used = np.mean(folds, axis=0)
    values = []
    for points in 100 * np.array(scores):
        differences = points - points.mean()
        values += [
            points.max(),
            *differences.mean(axis=0),
            *differences.mean(axis=1),
            *differences.ravel(),
        ]
    return dict(zip(LANDMARKS, [*values, *used[0]], strict=True))


def _probe(measurer: PipelineMeasurer) -> np.ndarray:
    """Each metric and the share of features used, by view and by probe."""
    shared = measurer.fold.cache
    most = max(_MAX_CELLS // (len(shared.target) + len(measurer.fold.test.target)), 64)
    metrics = TASKS[shared.target.task].metrics if shared.target.is_regression else _METRICS
    result = np.zeros((len(_METRICS) + 1, len(VIEWS), len(PROBES)))
    for i, view in enumerate(VIEWS.values()):
        mask = best_features(shared.scores["fisher"], shared.passed(*view), most)
        for j, probe in enumerate(PROBES):
            scores = measurer.model_scores(probe, mask)
            used = np.mean(shared.model(probe, mask).feature_importances_ > 0)
            result[:, i, j] = [*(scores[metric] for metric in metrics), used]
    return result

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

#: Each view is a filter, and the share of the features that it keeps.
VIEWS = {
    "all": (NONE, 1.0),
    "su_half": ("su", 0.5),
    "fisher_half": ("fisher", 0.5),
    "variance_half": ("variance", 0.5),
    "missing_half": ("missing", 0.5),
    "su_tenth": ("su", 0.1),
}
#: The embedded methods that are run on each view. They are listed here, so that a new one does
#: not change what stored landmarks mean.
PROBES = ("tree", "lasso", "svc")
#: In regression, R² and D² are stored under these names.
_METRICS = ("accuracy", "roc_auc")
#: A view is cut to this many cells by Fisher score. On a wide table, views then often coincide.
_MAX_CELLS = 60_000
#: That cut leaves a view at least this many features.
_MIN_FEATURES = 64


def _landmark_names() -> tuple[str, ...]:
    """The names, in the order in which ``landmark_sample`` computes the values."""
    runs = [f"{view}_{probe}" for view in VIEWS for probe in PROBES]
    names = []
    for metric in _METRICS:
        names += [f"landmark_{metric}_{part}" for part in ("best", *PROBES, *VIEWS, *runs)]
    names += [f"landmark_used_{probe}" for probe in PROBES]
    return tuple(names)


LANDMARKS = _landmark_names()


def landmark_sample(data: Dataset, seed: int) -> dict[str, float]:
    """Each of ``LANDMARKS``, by three-fold cross-validation; zeros if there are no folds."""
    rows_needed = 4 if data.target.is_regression else 2
    if np.bincount(data.target.strata).max() < rows_needed:
        return dict.fromkeys(LANDMARKS, 0.0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        by_fold = [_run_probes(EncodedFold(data, fold, seed)) for fold in data.split(3, seed)]
    *scores_by_metric, shares_used = np.mean(by_fold, axis=0)

    values = []
    for scores in scores_by_metric:
        points = 100 * scores
        differences = points - points.mean()
        values.append(points.max())
        values.extend(differences.mean(axis=0))  # One for each probe.
        values.extend(differences.mean(axis=1))  # One for each view.
        values.extend(differences.ravel())
    values.extend(shares_used[0])  # Those of the first view, which has all features.
    return dict(zip(LANDMARKS, values, strict=True))


def _run_probes(fold: EncodedFold) -> np.ndarray:
    """A matrix of views by probes for each metric, and a last one for the share of columns used."""
    measurer = PipelineMeasurer(fold)
    cache = fold.cache
    n_rows = len(cache.target) + len(fold.test.target)
    max_features = max(_MAX_CELLS // n_rows, _MIN_FEATURES)
    metrics = TASKS[cache.target.task].metrics if cache.target.is_regression else _METRICS

    result = np.zeros((len(_METRICS) + 1, len(VIEWS), len(PROBES)))
    for i, (filter_name, keep) in enumerate(VIEWS.values()):
        passed = cache.passed(filter_name, keep)
        mask = best_features(cache.scores["fisher"], passed, max_features)
        for j, probe in enumerate(PROBES):
            scores = measurer.model_scores(probe, mask)
            result[:-1, i, j] = [scores[metric] for metric in metrics]
            result[-1, i, j] = np.mean(cache.model(probe, mask).feature_importances_ > 0)
    return result

"""Which kept feature a dropped one could stand in for."""

import numpy as np
import pandas as pd

from fspl_tpot.data.splits import sample_rows
from fspl_tpot.selection.normal_scores import normal_scores
from fspl_tpot.selection.stages import Stages

_LEAST_CORRELATION = 0.9
_MAX_ROWS, _MAX_FEATURES, _MIN_ROWS = 2000, 3000, 20


def find_substitutes(stages: Stages, kept: np.ndarray) -> pd.DataFrame:
    """By position, for each such dropped feature: the ``original``, and their ``correlation``.

    It is the absolute correlation of normal scores, among the features with the most evidence.
    """
    order, data = stages.evidence.order, stages.data
    originals, others = (order[mask[order]][:_MAX_FEATURES] for mask in (kept, ~kept))
    if not len(originals) or not len(others):
        return pd.DataFrame({"original": originals[:0], "correlation": np.empty(0)})
    data = data.take(sample_rows(data.target, _MAX_ROWS, stages.seed))
    similar = np.abs(normal_scores(data, others).T @ normal_scores(data, originals)) / data.shape[0]
    correlation = np.minimum(similar.max(axis=1).astype(float).round(4), 1)
    found = pd.DataFrame(
        {"original": originals[similar.argmax(axis=1)], "correlation": correlation}, index=others
    )
    # A handful of rows correlate by chance.
    found = found[correlation >= (_LEAST_CORRELATION if data.shape[0] >= _MIN_ROWS else 1)]
    return found.sort_values("correlation", ascending=False, kind="stable")

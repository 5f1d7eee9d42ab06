"""Fitting a search's work to its time limit, from the size of the table alone.

Nothing is timed here, so the same arguments give the same folds and seeds on every machine.
"""

import numpy as np

from fspl_tpot.data.dataset import Dataset

FOLDS = 5
#: LightGBM's seconds for one class grow about as this power of the table's cells, times the factor.
_GROWTH, _SECONDS = 2 / 3, 1 / 18_000
#: The share of the time that one model's folds should take, and the most that two folds may take.
_USUAL_SHARE, _MOST_SHARE = 0.05, 0.15
_FEWEST_FEATURES = 100


def affordable_folds(data: Dataset, seconds: float) -> int:
    """Five, or as few as two. Together, k folds train on k - 1 times the table's rows."""
    return int(np.clip(1 + _USUAL_SHARE * seconds / _fit_seconds(data), 2, FOLDS))


def affordable_share(data: Dataset, seconds: float) -> float:
    """The share of the features on which a slow learner can be scored."""
    share = (_MOST_SHARE * seconds / _fit_seconds(data)) ** (1 / _GROWTH)
    return min(float(f"{max(share, _FEWEST_FEATURES / data.shape[1]):.2g}"), 1.0)


def _fit_seconds(data: Dataset) -> float:
    n_outputs = data.target.n_outputs
    cells = max(data.features.values.size, 1)  # Of a sparse table, those that are stored.
    return _SECONDS * cells**_GROWTH * (n_outputs if n_outputs > 2 else 1)

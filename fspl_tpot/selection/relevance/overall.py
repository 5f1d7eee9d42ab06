"""One test of all features together, for a signal that is too thinly spread to show in any one."""

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.selection.normal_scores import normal_scores, target_vectors
from fspl_tpot.selection.relevance.shuffling import dependent_shuffles

_SHUFFLES, _MAX_ROWS, _MAX_CELLS = 199, 1000, 4_000_000


def overall_p_value(data: Dataset, seed: int) -> float:
    """Whether the numeric features' squared correlations with the target beat those of shuffles."""
    data, rng = data.take(sample_rows(data.target, _MAX_ROWS, seed)), np.random.default_rng(seed)
    n_rows, n_features = data.shape
    numbers = np.setdiff1d(np.arange(n_features), list(data.features.categories))
    if not len(numbers):
        return 1.0
    scores = normal_scores(data, numbers[: _MAX_CELLS // n_rows])
    similarity, vectors = scores @ scores.T, target_vectors(data.target)
    shuffles = dependent_shuffles(data.groups, data.times, seed, _SHUFFLES)
    if not len(shuffles):
        shuffles = rng.permuted(np.tile(np.arange(n_rows), (_SHUFFLES, 1)), axis=1)
    shuffled = vectors[np.vstack([np.arange(n_rows), shuffles]).T]
    products = (similarity @ shuffled.reshape(n_rows, -1)).reshape(shuffled.shape)
    statistics = (products * shuffled).sum(axis=(0, 2))
    return float(np.mean(statistics >= statistics[0] * (1 - 1e-5)))

"""Which features could stand in for each other, by the absolute correlation of normal scores."""

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.normal_scores import normal_scores

LEAST_CORRELATION = 0.9
#: Near copies are sought among so many of the best features, on so many rows. A handful of rows
#: would correlate by chance.
_MAX_FEATURES, _MAX_ROWS, _MIN_ROWS = 1500, 1000, 20


def find_originals(
    data: Dataset, ranked: np.ndarray, kept: np.ndarray, originals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, a better ``ranked`` one that is like it, or itself; and their correlation.

    That is a kept feature if one will do. ``originals`` holds those of the exact copies.
    """
    is_copy = originals != np.arange(len(originals))
    originals, correlations = originals.copy(), np.where(is_copy, 1.0, np.nan)
    ranked, data = ranked[~is_copy[ranked]][:_MAX_FEATURES], data.sample(_MAX_ROWS)
    if data.shape[0] >= _MIN_ROWS and len(ranked):
        scores, is_kept = normal_scores(data, ranked).values[:, : len(ranked)], kept[ranked]
        similar = np.tril(np.minimum(np.abs(scores.T @ scores / len(scores)).round(4), 1), -1)
        similar[similar < LEAST_CORRELATION] = 0
        for row in np.flatnonzero(similar.any(axis=1)):
            among = similar[row] * is_kept if similar[row, is_kept].any() else similar[row]
            if among.any():
                originals[ranked[row]], correlations[ranked[row]] = (
                    ranked[among.argmax()],
                    among.max(),
                )
                similar[:, row] *= is_kept[row]
    return originals, correlations.round(4)

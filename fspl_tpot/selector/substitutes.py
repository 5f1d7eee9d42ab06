"""Which features could stand in for each other, by the absolute correlation of normal scores."""

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.normal_scores import normal_scores

#: Features that correlate this much are near copies.
_MIN_CORRELATION = 0.9
#: Near copies are sought among this many of the best features.
_MAX_FEATURES = 1500
#: They are sought on a sample of this many rows.
_MAX_ROWS = 1000
#: Fewer rows than this would correlate by chance.
_MIN_ROWS = 20


def find_originals(
    data: Dataset, ranked: np.ndarray, kept: np.ndarray, originals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, a better ``ranked`` one that is like it, or itself; and their correlation.

    That is a kept feature if one will do. ``originals`` holds those of the exact copies.
    """
    is_exact_copy = originals != np.arange(len(originals))
    originals = originals.copy()
    correlations = np.where(is_exact_copy, 1.0, np.nan)
    ranked = ranked[~is_exact_copy[ranked]][:_MAX_FEATURES]
    sample = data.sample(_MAX_ROWS)
    if sample.shape[0] < _MIN_ROWS or not len(ranked):
        return originals, correlations

    similarities = _similarities_to_better(sample, ranked)
    is_kept = kept[ranked]
    for place in np.flatnonzero(similarities.any(axis=1)):
        to_better = similarities[place]
        if to_better[is_kept].any():
            to_better = np.where(is_kept, to_better, 0)
        if not to_better.any():
            continue
        feature = ranked[place]
        originals[feature] = ranked[to_better.argmax()]
        correlations[feature] = to_better.max()
        if not is_kept[place]:
            similarities[:, place] = 0  # A dropped copy cannot be the original of another feature.
    return originals, correlations.round(4)


def _similarities_to_better(data: Dataset, ranked: np.ndarray) -> np.ndarray:
    """Each row has a feature's correlations with those ranked before it. Low ones are zero."""
    scores = normal_scores(data, ranked).values[:, : len(ranked)]
    correlations = np.abs(scores.T @ scores / len(scores)).round(4)
    similarities = np.tril(np.minimum(correlations, 1), -1)
    similarities[similarities < _MIN_CORRELATION] = 0
    return similarities

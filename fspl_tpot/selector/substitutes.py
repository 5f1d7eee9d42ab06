"""Which features could stand in for each other, by the absolute correlation of normal scores."""

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.selection.normal_scores import normal_scores
from fspl_tpot.selection.two_stages import SharedSelections

LEAST_CORRELATION = 0.9
_MAX_ROWS, _MAX_FEATURES, _MIN_ROWS = 2000, 3000, 20
_SCREENED_ROWS, _SCREENED_FEATURES = 64, 200_000


def find_substitutes(stages: SharedSelections, kept: np.ndarray) -> pd.DataFrame:
    """By position, for each dropped feature that is like a kept one: that ``original``, and their
    ``correlation``. The features with the most evidence are searched.
    """
    order = stages.evidence.order
    originals, others = (order[mask[order]][:_MAX_FEATURES] for mask in (kept, ~kept))
    if not len(originals) or not len(others):
        return pd.DataFrame({"original": originals[:0], "correlation": np.empty(0)})
    similar = _similarity(stages.data, others, originals, stages.seed)
    return _pairs(others, originals, similar)


def find_all_substitutes(
    data: Dataset, ranked: np.ndarray, kept: np.ndarray, named: np.ndarray, seed: int
) -> pd.DataFrame:
    """The same, and also for a feature whose original is kept with it, or dropped with it.

    An original comes earlier in ``ranked``, and is a kept feature if one will do. Of many features,
    those searched are the first, those under the mask ``named``, and exact copies.
    """
    if len(ranked) > (half := _MAX_FEATURES // 2):
        is_searched = named[ranked] | _may_have_copy(data, ranked, seed)
        is_searched[:half] = True
        ranked = ranked[is_searched][:_MAX_FEATURES]
    similar, is_kept = np.tril(_similarity(data, ranked, ranked, seed), -1), kept[ranked]
    for row in np.flatnonzero(similar.any(axis=1)):
        if similar[row, is_kept].any():
            similar[row, ~is_kept] = 0
        if similar[row].any() and not is_kept[row]:
            similar[:, row] = 0
    return _pairs(ranked, ranked, similar)


def _similarity(data: Dataset, rows: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    """The correlations between two lists of features, or zero where they are too low to count."""
    data = data.take(sample_rows(data.target, _MAX_ROWS, seed))
    left = normal_scores(data, rows)
    right = left if columns is rows else normal_scores(data, columns)
    similar = np.minimum(np.abs(left.T @ right / len(left)).astype(float).round(4), 1)
    # A handful of rows correlate by chance.
    return similar * (similar >= (LEAST_CORRELATION if len(left) >= _MIN_ROWS else 1))


def _pairs(features: np.ndarray, originals: np.ndarray, similar: np.ndarray) -> pd.DataFrame:
    found = similar.any(axis=1)
    best = similar[found].argmax(axis=1) if found.any() else []
    pairs = {"original": originals[best], "correlation": similar[found].max(axis=1, initial=0)}
    return pd.DataFrame(pairs, features[found]).sort_values(
        "correlation", ascending=False, kind="stable"
    )


def _may_have_copy(data: Dataset, features: np.ndarray, seed: int) -> np.ndarray:
    """Sorted by a random projection of a few rows, exact copies are neighbours."""
    data = data.take(sample_rows(data.target, _SCREENED_ROWS, seed))
    scores = normal_scores(data, features[:_SCREENED_FEATURES])
    order = np.argsort(np.abs(np.random.default_rng(seed).normal(size=len(scores)) @ scores))
    scores = scores[:, order]
    is_same = np.abs(np.einsum("ij,ij->j", scores[:, 1:], scores[:, :-1])) > 0.9999 * len(scores)
    return np.isin(np.arange(len(features)), [order[1:][is_same], order[:-1][is_same]])

"""Features and the target as standardised columns that outliers cannot sway."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import informative_codes
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

_FOLDS, _MAX_CLASSES = 5, 30
#: A level's mean is shrunk as if it had this many more rows at the overall mean.
_PRIOR_ROWS = 2


def normal_scores(data: Dataset, features: np.ndarray) -> np.ndarray:
    """One column for each of ``features``, with mean zero and variance one, or all zeros.

    A number becomes the normal quantile of its rank. A category becomes the target's mean for its
    level, from other rows. Missing values that are related to the target get a score of their own.
    """
    table, n_rows = data.features.take_features(features), data.shape[0]
    values = to_dense(table.values)
    missing = np.isnan(values)
    ranks = rankdata(np.where(missing, np.inf, values).T, axis=1).T
    if incomplete := np.flatnonzero(missing.any(axis=0)).tolist():
        ranks = (ranks - 0.5) * n_rows / np.maximum(n_rows - missing.sum(axis=0), 1) + 0.5
        ranks[missing] = (n_rows + 1) / 2
    quantiles = ndtri(np.arange(1, 2 * n_rows) / (2 * n_rows)).astype(np.float32)
    scores = standardise(quantiles[np.rint(2 * ranks).astype(np.intp) - 2])

    vectors, strata = target_vectors(data.target), data.target.strata
    for position in incomplete:
        if informative_codes(missing[:, position].astype(np.intp), strata).any():
            both = standardise(np.column_stack([scores[:, position], missing[:, position]]))
            scores[:, position] = _best_direction(both @ (both.T @ vectors), vectors)
    folds = _folds(data)
    for position, category in table.categories.items():
        if len(category.levels) > 2:
            means = _level_means(values[:, position].astype(np.intp), vectors, folds)
            scores[:, position] = _best_direction(means, vectors)
    return standardise(scores)


def target_columns(target: Target) -> np.ndarray:
    """Normal scores of a numeric target, or indicators of the (at most 30 largest) classes."""
    if target.is_regression:
        return ndtri((rankdata(target.values) - 0.5) / len(target)).astype(np.float32)[:, None]
    counts = np.bincount(target.values)
    classes = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MAX_CLASSES)]
    return (target.values[:, None] == classes[len(classes) == 2 :]).astype(np.float32)


def target_vectors(target: Target) -> np.ndarray:
    """``target_columns``, weighted and standardised. A row's weight moves with it in a shuffle."""
    columns, weights = target_columns(target), unit_weights(target).astype(np.float32)
    vectors = weights[:, None] * (columns - np.average(columns.astype(float), 0, weights))
    return (vectors / np.maximum(vectors.std(axis=0), 1e-12)).astype(np.float32)


def standardise(columns: np.ndarray) -> np.ndarray:
    """Single-precision columns of mean zero and variance one. A constant becomes zeros."""
    centred = (columns - columns.mean(axis=0, dtype=float)).astype(np.float32, order="F")
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    centred *= np.where(deviation > 1e-6, 1 / np.maximum(deviation, 1e-6), 0)
    return centred


def _folds(data: Dataset) -> np.ndarray:
    if data.groups is not None:
        return data.groups % _FOLDS
    if data.times is not None:
        return np.argsort(np.argsort(data.times)) * _FOLDS // data.shape[0]
    return np.argsort(np.argsort(data.target.values, kind="stable")) % _FOLDS


def _level_means(codes: np.ndarray, vectors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the mean of ``vectors`` over the rows of its level in the other folds."""
    cells = codes * _FOLDS + folds
    counts, *sums = (
        np.bincount(codes, column)[codes] - np.bincount(cells, column)[cells]
        for column in (np.ones(len(codes)), *vectors.T)
    )
    return np.transpose(sums / (counts + _PRIOR_ROWS))


def _best_direction(predictions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The one mix of predictions of the vectors that agrees best with them."""
    agreement = predictions.T @ vectors
    column = predictions @ np.linalg.eigh(agreement + agreement.T)[1][:, -1]
    return column / (np.abs(column).max() or 1)

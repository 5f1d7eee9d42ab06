"""Features and the target as standardised columns that outliers cannot sway."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri, ndtr, ndtri

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.multi_column_targets import expected_events
from fspl_tpot.data.target import SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights

#: A category's levels get the target's mean from the other folds, shrunk as if each had two more
#: rows. Of the means of several classes, a few principal components are kept.
_FOLDS, _PRIOR_ROWS, _COMPONENTS = 5, 2, 3
#: Missing values get a column if their correlation with the target is this many standard errors.
_CLEAR = 3.0
#: The first features are cut into bins, whose means get a column if they leave a straight line by
#: more than this chance allows.
_MAX_BENT, _BINS, _BENT_P = 100, 10, 1e-4


class NormalScores(NamedTuple):
    """Columns of mean zero and variance one, or of zeros. A feature's first comes in its place."""

    values: np.ndarray
    #: For each column, the place of its feature among those that were asked for.
    source: np.ndarray


def normal_scores(data: Dataset, features: np.ndarray, new: Dataset | None = None) -> NormalScores:
    """Scores of the rows of ``data``, and below them those of ``new`` rows, which fit nothing.

    A number becomes the normal quantile of its rank, and a category the target's mean for its
    level. An effect that is clearly bent, and missing values that are related to the target, each
    get a column of their own.
    """
    table, n_rows = data.features.take_features(features), data.shape[0]
    values = to_dense(table.values)
    if new is not None:
        values = np.vstack([values, to_dense(new.features.values[:, features])])
    scores, vectors = _quantiles(values, n_rows), target_vectors(data.target)
    incomplete = np.flatnonzero(np.isnan(values[:n_rows].sum(axis=0)))
    missing = standardise(np.isnan(values[:, incomplete]), n_rows)
    tells = np.abs(missing[:n_rows].T @ vectors).max(axis=1) > _CLEAR * np.sqrt(n_rows)
    tells |= ~scores[:n_rows, incomplete].any(axis=0)
    extra, source = [missing[:, tells]], [np.arange(len(features)), incomplete[tells]]
    folds = _folds(data)
    for place, bins in _bent(scores[:, :_MAX_BENT], vectors):
        if place not in table.categories:
            extra.append(_level_means(bins, vectors, folds)[:, :1])
            source.append(np.array([place]))
    for place, category in table.categories.items():
        if len(category.levels) > 2:
            means = _level_means(values[:, place].astype(np.intp), vectors, folds)
            scores[:, place] = means[:, 0]
            extra.append(means[:, 1:])
            source.append(np.full(means.shape[1] - 1, place))
    return NormalScores(standardise(np.hstack([scores, *extra]), n_rows), np.concatenate(source))


def target_vectors(target: Target) -> np.ndarray:
    """``target_columns``, weighted and standardised. A row's weight moves with it in a shuffle."""
    columns, weights = target_columns(target), unit_weights(target)
    return standardise(weights[:, None] * (columns - np.average(columns, 0, weights)))


def target_columns(target: Target) -> np.ndarray:
    """Normal scores of a numeric target, indicators of the classes, or martingale residuals."""
    if target.has_several:
        return np.hstack(list(map(target_columns, target.parts)))
    if target.task == SURVIVAL:
        return target.values[:, 1:] - expected_events(target)[:, None]
    if target.is_regression:
        return _quantiles(target.values.reshape(len(target), -1), len(target)).astype(float)
    classes = np.unique(target.values)
    return (target.values[:, None] == classes[len(classes) == 2 :]).astype(float)


def standardise(columns: np.ndarray, n_fitted: int | None = None) -> np.ndarray:
    """Single-precision columns of mean zero and variance one in their first ``n_fitted`` rows."""
    centred = np.subtract(columns, columns[:n_fitted].mean(axis=0, dtype=float), dtype=np.float32)
    fitted = centred[:n_fitted]
    deviation = np.sqrt(np.einsum("ij,ij->j", fitted, fitted) / len(fitted))
    centred *= np.where(deviation > 1e-5, 1 / np.maximum(deviation, 1e-5), 0)
    return centred


def _quantiles(values: np.ndarray, n_fitted: int) -> np.ndarray:
    """The normal quantile of each value's rank among the first rows, and zero if it is missing."""
    missing = np.isnan(values.T)
    values = np.where(missing, np.inf, np.ascontiguousarray(values.T))  # NaN would sort slowly.
    # The default sort is many times slower than the stable one on columns that are mostly zero.
    kind: Any = "stable" if 4 * np.count_nonzero(values) < values.size else None
    order = np.argsort(values, axis=1, kind=kind)
    is_fitted = order < n_fitted
    order += np.arange(len(values))[:, None] * values.shape[1]
    ordered, up_to = values.take(order), np.cumsum(is_fitted, axis=1, dtype=np.int32)
    below = up_to - is_fitted
    if (is_tied := ordered[:, 1:] == ordered[:, :-1]).any():
        below[:, 1:] *= ~is_tied
        np.putmask(up_to[:, :-1], is_tied, n_fitted)
        below = np.maximum.accumulate(below, axis=1)
        up_to = np.minimum.accumulate(up_to[:, ::-1], axis=1)[:, ::-1]
    below += up_to
    if missing.any():
        known = np.maximum(n_fitted - missing[:, :n_fitted].sum(axis=1, keepdims=True), 1)
        below = np.where(np.isinf(ordered), n_fitted, np.rint(below * n_fitted / known)).astype(int)
    levels = np.arange(2 * n_fitted + 1).clip(1, 2 * n_fitted - 1) / (2 * n_fitted)
    scores = np.empty(values.shape, dtype=np.float32)
    scores.put(order, ndtri(levels).astype(np.float32).take(below))
    return scores.T


def _bent(scores: np.ndarray, vectors: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The place and the bins of each column whose bins tell more of the target than its trend."""
    bins = np.minimum(ndtr(scores) * _BINS, _BINS - 1).astype(np.intp)
    n_rows, n_columns = len(vectors), scores.shape[1]
    cells = (bins[:n_rows] + _BINS * np.arange(n_columns)).ravel()
    rows = np.arange(0, cells.size + 1, n_columns or 1)
    members = sparse.csc_array(
        (np.ones(cells.size), cells, rows), (_BINS * n_columns, len(rows) - 1)
    )
    by_bin = np.square(members @ vectors[: len(rows) - 1]).sum(axis=1) / np.maximum(
        members.sum(axis=1), 1
    )
    by_trend = np.square(standardise(scores[:n_rows]).T @ vectors).sum(axis=1) / n_rows
    bends = by_bin.reshape(-1, _BINS).sum(axis=1) - by_trend
    for place in np.flatnonzero(bends > chdtri((_BINS - 2) * vectors.shape[1], _BENT_P)).tolist():
        yield place, bins[:, place]


def _folds(data: Dataset) -> np.ndarray:
    units = np.arange(data.shape[0]) if data.groups is None else data.groups
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS


def _level_means(codes: np.ndarray, vectors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the mean of ``vectors`` over the fitted rows of its level in other folds.

    Without a signal, such means run against the rows' own values, and would pass for one. They
    are zero then.
    """
    n_levels, n_rows = codes.max() + 1, len(vectors)
    cells = codes * (_FOLDS + 1) + np.r_[folds, np.full(len(codes) - n_rows, _FOLDS)]
    weights = np.column_stack([np.ones(n_rows), vectors])
    by_cell = np.array([np.bincount(cells[:n_rows], w, n_levels * (_FOLDS + 1)) for w in weights.T])
    by_level = by_cell.reshape(len(by_cell), n_levels, -1).sum(axis=2)
    counts, *sums = by_level[:, codes] - by_cell[:, cells]
    by_fold = by_cell.reshape(len(by_cell), n_levels, -1).sum(axis=1)
    total, *overall = by_fold.sum(axis=1, keepdims=True) - by_fold[:, cells % (_FOLDS + 1)]
    means = np.transpose(
        (sums - counts * np.array(overall) / total.clip(1)) / (counts + _PRIOR_ROWS)
    )
    means *= (means[:n_rows] * vectors).sum(axis=0) > 0
    if means.shape[1] == 1:
        return means
    spread = by_level[1:] / np.sqrt(by_level[0] + _PRIOR_ROWS)
    return (
        means
        @ np.linalg.svd(spread, full_matrices=False)[0][
            :, : min(_COMPONENTS, max(n_levels - 1, 1), len(sums) - 1)
        ]
    )

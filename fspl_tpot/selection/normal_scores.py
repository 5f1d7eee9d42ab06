"""Features and the target as standardised columns that outliers cannot sway."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri, ndtr, ndtri
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.cox import expected_events
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.date_parts import DATE_PARTS
from fspl_tpot.data.derived_columns import fit_date_columns
from fspl_tpot.data.free_text import Text
from fspl_tpot.data.target import SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights

#: A row's level gets the target's mean from the other folds, of which there are this many in all.
_N_FOLDS = 5
#: A level's mean is shrunk as if it had this many more rows with the overall mean.
_PRIOR_ROWS = 2
#: Of the means of several classes, this many principal components are kept.
_MAX_COMPONENTS = 3
#: Missing values get a column if their correlation with the target is this many standard errors.
_MISSING_STANDARD_ERRORS = 3.0
#: The first features, up to this many, are checked for an effect that is no straight line.
_MAX_CHECKED_FOR_BENDS = 100
#: For that they are cut into this many bins.
_N_BINS = 10
#: The bins' means get a column if they leave a straight line by more than this chance allows.
_BENT_P_VALUE = 1e-4
#: The penalty of the ridge regression on a text's TF-IDF, whose rows have a length of one.
_TEXT_PENALTY = 2.0
#: A column that deviates less than this is constant.
_MIN_DEVIATION = 1e-5


class NormalScores(NamedTuple):
    """Columns of mean zero and variance one, or of zeros. A feature's first comes in its place."""

    values: np.ndarray
    #: For each column, the place of its feature among those that were asked for.
    source: np.ndarray


def normal_scores(data: Dataset, features: np.ndarray, new: Dataset | None = None) -> NormalScores:
    """Scores of the rows of ``data``, and below them those of ``new`` rows, which fit nothing.

    A number becomes the normal quantile of its rank, and a category the target's mean for its
    level. A text becomes what its words predict of the target. An effect that is clearly bent, and
    missing values and parts of a date that are related to the target, each get a column of their
    own.
    """
    n_rows = data.shape[0]
    table = data.features.take_features(features)
    values = to_dense(table.values)
    if new is not None:
        values = np.vstack([values, to_dense(new.features.values[:, features])])
    scores = _normal_quantiles(values, n_rows)
    vectors = target_vectors(data.target)
    folds = _folds(data)

    indicators, incomplete = _missing_indicators(values, scores, vectors)
    extra_columns = [indicators]
    sources = [np.arange(len(features)), incomplete]

    bins = _equal_bins(scores[:, :_MAX_CHECKED_FOR_BENDS])
    for place in _bent_places(scores[:, :_MAX_CHECKED_FOR_BENDS], bins, vectors):
        if place not in table.categories and place not in table.texts:
            means = _level_means(bins[:, place], vectors, folds)
            extra_columns.append(means[:, :1])
            sources.append(np.array([place]))

    for place, category in table.categories.items():
        if len(category.levels) > 2:
            means = _level_means(values[:, place].astype(np.intp), vectors, folds)
            scores[:, place] = means[:, 0]
            extra_columns.append(means[:, 1:])
            sources.append(np.full(means.shape[1] - 1, place))

    for place in table.dates:
        for means in _part_means(values[:, place], data.target, vectors, folds):
            extra_columns.append(means)
            sources.append(np.full(means.shape[1], place))

    for place, text in table.texts.items():
        predicted = _text_predictions(text, values[:, place], vectors, folds)
        scores[:, place] = predicted[:, 0]
        extra_columns.append(predicted[:, 1:])
        sources.append(np.full(predicted.shape[1] - 1, place))

    columns = np.hstack([scores, *extra_columns])
    return NormalScores(standardise(columns, n_rows), np.concatenate(sources))


def target_vectors(target: Target) -> np.ndarray:
    """``target_columns``, weighted and standardised. A row's weight moves with it in a shuffle."""
    columns = target_columns(target)
    weights = unit_weights(target)
    centred = columns - np.average(columns, axis=0, weights=weights)
    return standardise(weights[:, None] * centred)


def target_columns(target: Target) -> np.ndarray:
    """Normal scores of a numeric target, indicators of the classes, or martingale residuals."""
    if target.has_several:
        return np.hstack([target_columns(part) for part in target.parts])
    if target.task == SURVIVAL:
        events = target.values[:, 1:]
        return events - expected_events(target)[:, None]
    if target.is_regression:
        values = target.values.reshape(len(target), -1)
        return _normal_quantiles(values, len(target)).astype(float)
    classes = np.unique(target.values)
    if len(classes) == 2:
        classes = classes[1:]  # The other indicator would say the same.
    return (target.values[:, None] == classes).astype(float)


def standardise(columns: np.ndarray, n_fitted: int | None = None) -> np.ndarray:
    """Single-precision columns of mean zero and variance one in their first ``n_fitted`` rows.

    A constant column becomes zeros.
    """
    means = columns[:n_fitted].mean(axis=0, dtype=float)
    centred = np.subtract(columns, means, dtype=np.float32)
    fitted = centred[:n_fitted]
    sums_of_squares = np.einsum("ij,ij->j", fitted, fitted)
    deviations = np.sqrt(sums_of_squares / len(fitted))
    centred *= np.where(deviations > _MIN_DEVIATION, 1 / np.maximum(deviations, _MIN_DEVIATION), 0)
    return centred


def _normal_quantiles(values: np.ndarray, n_fitted: int) -> np.ndarray:
    """The normal quantile of each value's rank among the first rows, and zero if it is missing."""
    # From here on each feature is a row, since contiguous values sort faster. Infinity stands for a
    # missing value: it sorts last too, and much faster than NaN.
    is_missing = np.isnan(values.T)
    values = np.where(is_missing, np.inf, np.ascontiguousarray(values.T))
    n_features, n_rows = values.shape

    # The default sort is many times slower than the stable one on columns that are mostly zero.
    is_mostly_zero = np.count_nonzero(values) < values.size / 4
    kind: Any = "stable" if is_mostly_zero else None
    order = np.argsort(values, axis=1, kind=kind)
    is_fitted = order < n_fitted
    order += np.arange(n_features)[:, None] * n_rows  # These are now places in the flat array.
    ordered = values.take(order)

    doubled_ranks = _doubled_ranks(ordered, is_fitted, n_fitted)
    if is_missing.any():
        # The known values are stretched over all ranks, and the missing ones get the middle rank.
        n_missing = is_missing[:, :n_fitted].sum(axis=1, keepdims=True)
        n_known = np.maximum(n_fitted - n_missing, 1)
        stretched = np.rint(doubled_ranks * n_fitted / n_known)
        doubled_ranks = np.where(np.isinf(ordered), n_fitted, stretched).astype(int)

    # A doubled rank is a whole number, so its quantile can be looked up in a table. A new value
    # beyond all fitted ones gets the quantile of the outermost.
    possible_ranks = np.arange(2 * n_fitted + 1).clip(1, 2 * n_fitted - 1)
    quantiles = ndtri(possible_ranks / (2 * n_fitted)).astype(np.float32)
    scores = np.empty(values.shape, dtype=np.float32)
    scores.put(order, quantiles.take(doubled_ranks))
    return scores.T


def _doubled_ranks(ordered: np.ndarray, is_fitted: np.ndarray, n_fitted: int) -> np.ndarray:
    """For each value of sorted rows, the fitted values below it plus those that are not above it.

    That is twice its rank, where equal values share the rank of their middle.
    """
    n_up_to = np.cumsum(is_fitted, axis=1, dtype=np.int32)
    n_below = n_up_to - is_fitted
    is_tied = ordered[:, 1:] == ordered[:, :-1]
    if is_tied.any():
        # In a run of equal values, only the first has the right count below it, and only the last
        # has the right count up to it. The others are blanked, and then filled from those two.
        np.putmask(n_below[:, 1:], is_tied, 0)
        np.putmask(n_up_to[:, :-1], is_tied, n_fitted)
        n_below = np.maximum.accumulate(n_below, axis=1)
        n_up_to = np.minimum.accumulate(n_up_to[:, ::-1], axis=1)[:, ::-1]
    n_below += n_up_to
    return n_below


def _missing_indicators(
    values: np.ndarray, scores: np.ndarray, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Columns that mark missing values, where those tell something; and their features' places."""
    n_rows = len(vectors)
    incomplete = np.flatnonzero(np.isnan(values[:n_rows].sum(axis=0)))
    indicators = standardise(np.isnan(values[:, incomplete]), n_rows)
    # The product of two unrelated standardised columns has the root of the rows as standard error.
    products = np.abs(indicators[:n_rows].T @ vectors).max(axis=1)
    is_related = products > _MISSING_STANDARD_ERRORS * np.sqrt(n_rows)
    # If a feature's known values are all equal, being missing is all that it can tell.
    is_otherwise_constant = ~scores[:n_rows, incomplete].any(axis=0)
    is_kept = is_related | is_otherwise_constant
    return indicators[:, is_kept], incomplete[is_kept]


def _equal_bins(scores: np.ndarray) -> np.ndarray:
    """Each normal score's bin, among bins of equally many rows."""
    return np.minimum(ndtr(scores) * _N_BINS, _N_BINS - 1).astype(np.intp)


def _bent_places(scores: np.ndarray, bins: np.ndarray, vectors: np.ndarray) -> list[int]:
    """The columns whose bins explain clearly more of the target than a straight line does."""
    n_rows, n_vectors = vectors.shape
    n_columns = scores.shape[1]
    if n_columns == 0:
        return []

    # This matrix of all columns' bins by rows has a one where the row lies in the bin.
    cells = (bins[:n_rows] + _N_BINS * np.arange(n_columns)).ravel()
    row_starts = np.arange(0, cells.size + 1, n_columns)
    shape = (_N_BINS * n_columns, n_rows)
    membership = sparse.csc_array((np.ones(cells.size), cells, row_starts), shape)

    # A bin's mean explains the square of its sum, divided by its rows.
    bin_rows = np.maximum(membership.sum(axis=1), 1)
    by_bin = np.square(membership @ vectors).sum(axis=1) / bin_rows
    explained_by_bins = by_bin.reshape(n_columns, _N_BINS).sum(axis=1)
    explained_by_line = np.square(standardise(scores[:n_rows]).T @ vectors).sum(axis=1) / n_rows

    # Without a bend the difference is a chi-square, of the bins less a line's two parameters.
    threshold = chdtri((_N_BINS - 2) * n_vectors, _BENT_P_VALUE)
    return np.flatnonzero(explained_by_bins - explained_by_line > threshold).tolist()


def _folds(data: Dataset) -> np.ndarray:
    """A random fold for each row. The rows of a group share theirs."""
    groups = np.arange(data.shape[0]) if data.groups is None else data.groups
    shuffled = np.random.default_rng(0).permutation(groups.max() + 1)
    return shuffled[groups] % _N_FOLDS


def _level_means(codes: np.ndarray, vectors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the mean of ``vectors`` over the fitted rows of its level in other folds.

    Without a signal, such means run against the rows' own values, and would pass for one. They
    are zero then. The means of several vectors are reduced to their principal components.
    """
    n_rows, n_vectors = vectors.shape
    n_levels = codes.max() + 1
    # New rows get a fold of their own. It has no fitted row, so their means come from all folds.
    folds = np.r_[folds, np.full(len(codes) - n_rows, _N_FOLDS)]
    totals = _totals_by_level_and_fold(codes[:n_rows], folds[:n_rows], vectors, n_levels)

    by_level = totals.sum(axis=2)
    level_in_other_folds = by_level[:, codes] - totals[:, codes, folds]
    level_rows = level_in_other_folds[0]
    level_sums = level_in_other_folds[1:]

    by_fold = totals.sum(axis=1)
    all_in_other_folds = by_fold.sum(axis=1, keepdims=True) - by_fold[:, folds]
    all_rows = all_in_other_folds[0].clip(1)
    all_sums = all_in_other_folds[1:]

    # The mean is measured from that of all levels in the same folds, and shrunk towards it.
    expected_sums = level_rows * all_sums / all_rows
    by_vector = np.ascontiguousarray((level_sums - expected_sums) / (level_rows + _PRIOR_ROWS))
    means = by_vector.T
    agrees_with_target = (means[:n_rows] * vectors).sum(axis=0) > 0
    means *= np.where(agrees_with_target, 1.0, 0.0)
    if n_vectors == 1:
        return means
    return means @ _main_directions(by_level)


def _part_means(
    days: np.ndarray, target: Target, vectors: np.ndarray, folds: np.ndarray
) -> list[np.ndarray]:
    """``_level_means`` for each part of a date that the fitted rows relate to the target."""
    parts = fit_date_columns(days[: len(target)], target).parts
    related = [name for name, indicated in parts.items() if indicated]
    by_part = []
    for name in related:
        _, codes = np.unique(DATE_PARTS[name].of(days), return_inverse=True)
        by_part.append(_level_means(codes, vectors, folds))
    return by_part


def _text_predictions(
    text: Text, column: np.ndarray, vectors: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """As ``_level_means``, from a ridge regression on the TF-IDF of the rows in other folds."""
    n_rows, n_vectors = vectors.shape
    words = text.shared_words(column[:n_rows])
    if not words or np.ptp(folds) == 0:
        return np.zeros((len(column), 1))
    counts = text.count(column, words)
    weights = TfidfTransformer(sublinear_tf=True).fit(counts[:n_rows]).transform(counts)
    if n_vectors > 1:
        # The mixtures of the vectors in which the words differ most.
        directions, _, _ = np.linalg.svd((weights[:n_rows].T @ vectors).T, full_matrices=False)
        vectors = vectors @ directions[:, : min(_MAX_COMPONENTS, n_vectors - 1)]

    predicted = np.zeros((len(column), vectors.shape[1]))
    fold_names = np.unique(folds)
    for fold in fold_names:
        train = np.flatnonzero(folds != fold)
        centred = vectors[train] - vectors[train].mean(axis=0)
        ridge = Ridge(_TEXT_PENALTY).fit(weights[train], centred.astype(float))
        by_fold = ridge.predict(weights).reshape(predicted.shape)
        test = np.flatnonzero(folds == fold)
        predicted[test] = by_fold[test]
        predicted[n_rows:] += by_fold[n_rows:] / len(fold_names)
    agrees_with_target = (predicted[:n_rows] * vectors).sum(axis=0) > 0
    return np.where(agrees_with_target, predicted, 0.0)


def _totals_by_level_and_fold(
    codes: np.ndarray, folds: np.ndarray, vectors: np.ndarray, n_levels: int
) -> np.ndarray:
    """Tables of levels by folds: first the number of rows, and then the sum of each vector."""
    n_folds = _N_FOLDS + 1  # The last is that of new rows.
    cells = codes * n_folds + folds
    columns = np.column_stack([np.ones(len(vectors)), vectors])
    totals = [np.bincount(cells, column, minlength=n_levels * n_folds) for column in columns.T]
    return np.reshape(totals, (len(totals), n_levels, n_folds))


def _main_directions(by_level: np.ndarray) -> np.ndarray:
    """The mixtures of the vectors in which the levels differ most, one a column."""
    rows = by_level[0]
    sums = by_level[1:]
    n_vectors, n_levels = sums.shape
    # Dividing by the root of its rows gives each level's sum the same noise.
    directions, _, _ = np.linalg.svd(sums / np.sqrt(rows + _PRIOR_ROWS), full_matrices=False)
    # Centred levels, and centred classes, span one dimension less than their number.
    n_components = min(_MAX_COMPONENTS, max(n_levels - 1, 1), n_vectors - 1)
    return directions[:, :n_components]

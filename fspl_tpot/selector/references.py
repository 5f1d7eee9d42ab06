"""Two plain models that see the features as they are, to check a selection from outside.

The tests, the order and the usual curve all see normal scores. Those hide a small difference
between two large numbers, and an effect whose sign depends on a category. A ridge regression on
the features' own scale sees the first, and boosted trees see the second.

Both models are least-squares fits of ``robust_targets``, so they serve every task.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.derived_columns import fit_derived_columns
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime.errors import import_lightgbm
from fspl_tpot.selection.closed_form import fit_kernel_ridge, fit_ridge
from fspl_tpot.selection.stepwise import robust_targets

#: Relative to a row's squared length. Differences between near copies need the smallest ones.
_PENALTIES = np.geomspace(1e-7, 30, 18)
#: A test value counts as no more than this many standard deviations of the training rows.
_MAX_DEVIATIONS = 10
#: A missing number is filled from another column that correlates with it this much.
_MIN_PARTNER_CORRELATION = 0.7
#: Such partners are sought among at most this many pairs of columns.
_MAX_PARTNER_PAIRS = 1_000_000
#: Trees take long on more features than this, so they get the first ones of the order.
_MAX_TREE_FEATURES = 1000
_MAX_ROUNDS = 40
_MIN_ROUNDS = 3
#: A target of many classes gets fewer rounds, so that all classes together get this many trees.
_MAX_TREES = 80
#: The learning rate times the rounds.
_TOTAL_LEARNING = 6.0
_MAX_LEARNING_RATE = 0.5


class ReferenceFit(NamedTuple):
    """What a reference makes of some features."""

    #: For the test rows, in the unit of ``robust_targets``.
    predicted: np.ndarray
    #: How much it relies on each feature of the table.
    reliance: np.ndarray


def fit_plain_ridge(train: Dataset, test: Dataset, features: np.ndarray) -> ReferenceFit:
    """A ridge regression on the standardised columns, tuned by leave-one-out."""
    features = np.sort(features[train.features.usable[features]])
    X, X_test, source = _standardised_columns(train, test, features)
    weights = unit_weights(train.target)
    roots = np.sqrt(weights)[:, None]
    y = robust_targets(train.target).astype(float)
    y = roots * (y - np.average(y, axis=0, weights=weights))
    centre = (weights @ X) / weights.sum()
    if sparse.issparse(X):
        coefficients = _sparse_ridge(X, centre, roots, y)
    else:
        coefficients = fit_ridge(roots * (X - centre), y, _PENALTIES).coefficients
    predicted = X_test @ coefficients - centre @ coefficients
    squares = np.square(coefficients).sum(axis=1)
    reliance = np.bincount(features[source], squares, minlength=train.shape[1])
    return ReferenceFit(predicted, reliance)


def _standardised_columns(
    train: Dataset, test: Dataset, features: np.ndarray
) -> tuple[Matrix, Matrix, np.ndarray]:
    """The training and the test columns, and each column's place among the ``features``."""
    table = fit_encoding(train.features.take_features(features), train.target)
    test_table = table.encoding.apply(test.features.take_features(features))
    if not len(table.source):
        return np.zeros((train.shape[0], 0)), np.zeros((test.shape[0], 0)), table.source
    scaler = Standardizer().fit(table.filled)
    X = scaler.transform(table.filled)
    X_test = scaler.transform(test_table.filled)
    if sparse.issparse(X) and X.shape[1] < X.shape[0]:
        X = X.toarray()
        X_test = X_test.toarray()
    if not sparse.issparse(X):
        both = np.vstack([X, X_test.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)])
        is_missing = np.vstack(
            [_missing_cells(part, features, table.source) for part in (train, test)]
        )
        _fill_from_partners(both, is_missing, n_train=len(X))
        X, X_test = np.split(both, [len(X)])
    return X, X_test, table.source


def _missing_cells(data: Dataset, features: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Which encoded cells stand for a missing number. A number is its feature's first column."""
    is_missing = np.zeros((data.shape[0], len(source)), dtype=bool)
    places, first_columns = np.unique(source, return_index=True)
    is_missing[:, first_columns] = np.isnan(to_dense(data.features.values[:, features[places]]))
    return is_missing


def _fill_from_partners(X: np.ndarray, is_missing: np.ndarray, n_train: int) -> None:
    """Fill each column's gaps by a line through the column that is most like it, if one is.

    With the mean in its place, one missing day of discharge would make a stay of years, and hide
    what the difference tells in all other rows. Only the first ``n_train`` rows are learnt from.
    """
    incomplete = np.flatnonzero(is_missing.any(axis=0))[: _MAX_PARTNER_PAIRS // X.shape[1]]
    correlations = np.abs(X[:n_train, incomplete].T @ X[:n_train]) / n_train
    for column, with_others in zip(incomplete, correlations, strict=True):
        with_others[column] = 0
        partner = with_others.argmax()
        if with_others[partner] < _MIN_PARTNER_CORRELATION:
            continue
        complete = np.flatnonzero(~is_missing[:n_train, [column, partner]].any(axis=1))
        line = np.column_stack([X[:, partner], np.ones(len(X))])
        coefficients = np.linalg.lstsq(line[complete], X[complete, column], rcond=None)[0]
        gaps = is_missing[:, column]
        X[gaps, column] = line[gaps] @ coefficients


def _sparse_ridge(X: Matrix, centre: np.ndarray, roots: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The coefficients for wide, sparse columns. Their kernel is centred, and they stay sparse."""
    along_centre = X @ centre
    kernel = to_dense(X @ X.T) - along_centre - along_centre[:, None] + centre @ centre
    by_row = roots * fit_kernel_ridge(roots * kernel * roots.T, y, _PENALTIES).coefficients
    return X.T @ by_row - np.outer(centre, by_row.sum(axis=0))


def fit_boosted_trees(train: Dataset, test: Dataset, features: np.ndarray) -> ReferenceFit:
    """A few rounds of LightGBM, which splits on categories and missing values as they are."""
    features = features[train.features.usable[features]][:_MAX_TREE_FEATURES]
    y = robust_targets(train.target).astype(float)
    weights = unit_weights(train.target)
    y -= np.average(y, axis=0, weights=weights)
    predicted = np.zeros((test.shape[0], y.shape[1]))
    reliance = np.zeros(train.shape[1])
    if not len(features):
        return ReferenceFit(predicted, reliance)

    # The trees draw columns by their places, which must not depend on the user's order.
    features = features[train.features.take_features(features).by_content]
    X, X_test, source = _columns_for_trees(train, test, features)
    categories = [i for i, feature in enumerate(source) if feature in train.features.categories]
    rounds = int(np.clip(_MAX_TREES // y.shape[1], _MIN_ROUNDS, _MAX_ROUNDS))
    settings = _tree_settings(X.shape, rounds)
    lightgbm = import_lightgbm()
    rows = lightgbm.Dataset(
        X, y[:, 0], weight=weights, categorical_feature=categories, params=settings
    )
    rows.construct()
    for column in range(y.shape[1]):
        rows.set_label(y[:, column].copy())
        booster = lightgbm.train(settings, rows, rounds, keep_training_booster=True)
        predicted[:, column] = booster.predict(X_test, num_threads=1)
        np.add.at(reliance, source, booster.feature_importance("gain"))
    return ReferenceFit(predicted, reliance)


def _columns_for_trees(
    train: Dataset, test: Dataset, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features as they are and their derived columns, and each column's feature."""
    plain = features[~np.isin(features, list(train.features.texts))]
    X = to_dense(train.features.values[:, plain])
    X_test = to_dense(test.features.values[:, plain])
    source = plain
    derived = fit_derived_columns(train.features.take_features(features), train.target)
    for place, columns in derived.items():
        feature = features[place]
        X = np.hstack([X, columns.derive(train.features, feature)])
        X_test = np.hstack([X_test, columns.derive(test.features, feature)])
        source = np.r_[source, np.full(len(columns.derived_suffixes), feature)]
    return X, X_test, source


def _tree_settings(shape: tuple[int, int], rounds: int) -> dict[str, object]:
    n_rows, n_features = shape
    leaf_rows = int(np.clip(n_rows // 40, 3, 20))
    return {
        "learning_rate": min(_TOTAL_LEARNING / rounds, _MAX_LEARNING_RATE),
        "num_leaves": 12,
        "min_data_in_leaf": leaf_rows,
        "min_data_per_group": leaf_rows,
        "lambda_l2": 1.0,
        "max_bin": 31,
        # Of many features, a tree needs to see only a few times the square root.
        "feature_fraction": min(1.0, 6 / n_features**0.5),
        "feature_pre_filter": False,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }


class Reference(NamedTuple):
    """A row of ``REFERENCES``."""

    fit: Callable[[Dataset, Dataset, np.ndarray], ReferenceFit]
    title: str


REFERENCES = {
    "ridge": Reference(fit_plain_ridge, "a plain ridge regression"),
    "trees": Reference(fit_boosted_trees, "boosted trees"),
}

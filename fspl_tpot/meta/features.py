"""A table's meta-features, from a sample that bounds their cost."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import Table, to_dense
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.meta.descriptors import DESCRIPTORS, describe_sample
from fspl_tpot.meta.importance_profile import PROFILE, profile_sample
from fspl_tpot.meta.landmarks import LANDMARKS, landmark_sample
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.randomness import draw_seed

#: Stored meta-models ask for meta-features by name, so a new definition needs a new name. Raise
#: a version for a correction, and builds compute that meta-feature again.
FEATURE_VERSIONS = dict.fromkeys([*DESCRIPTORS, *LANDMARKS, *PROFILE], "v1")
#: The sample has at most this many rows.
_MAX_ROWS = 1000
#: Of more classes than this, the sample holds only the largest.
_MAX_CLASSES = 30
#: The sample's rows times its features stay within this.
_MAX_CELLS = 1_000_000
#: However few its rows, the sample has at most this many features.
_MAX_FEATURES = 5000
#: About this many of the sample's features may be categorical, as each becomes several columns.
_MAX_CATEGORICAL_FEATURES = 250
#: Keeps the landmarks' folds apart from those on which a build scores the candidates.
_SEED_OFFSET = 1_000_003


def meta_features(X: Table, y: Any, *, task: str = "auto", random_state: Any = 0) -> pd.Series:
    """Describe a table by the paper's 20 meta-features, two more, the landmarks and a profile.

    Apart from the sizes, they come from a sample of at most 1,000 rows and a million cells.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        Class labels, or numbers.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from ``y``.
    random_state : int, RandomState or None, default=0
        Seeds the sample.

    Returns
    -------
    Series
        Always finite, with the same index for every table.

    Examples
    --------
    >>> float(meta_features([[0, 1], [1, 1], [5, 2], [6, 0]], [0, 0, 1, 1])["rows_per_class"])
    2.0
    """
    return describe_table(validate_input(X, y, task=task), seed=draw_seed(random_state))


def describe_table(
    data: Dataset, names: Collection[str] = FEATURE_VERSIONS, seed: int = 0
) -> pd.Series:
    """The meta-features called ``names``."""
    seed = (seed + _SEED_OFFSET) % 2**32
    sample = _sample(data, seed)
    values: dict[str, float] = {}
    with inner_fits():
        if not set(DESCRIPTORS).isdisjoint(names):
            table = fit_encoding(sample.features)
            values |= describe_sample(table, sample.target, data.target.values, data.shape[1])
        if not set(PROFILE).isdisjoint(names):
            values |= profile_sample(sample, seed)
        if not set(LANDMARKS).isdisjoint(names):
            values |= landmark_sample(sample, seed)
    finite = np.nan_to_num([float(values[name]) for name in names], posinf=0.0, neginf=0.0)
    return pd.Series(finite, index=list(names))


def _sample(data: Dataset, seed: int) -> Dataset:
    """A dense sample of the rows and features, without groups or times."""
    rows = _choose_rows(data.target, seed)
    target = data.target.take(rows)
    if not target.is_regression:
        target = _without_absent_classes(target)
    table = data.features.take(rows)
    features = _choose_features(table, data.features.by_content, seed)
    return Dataset(_dense_table(table.take_features(features)), target, None, rows)


def _choose_rows(target: Target, seed: int) -> np.ndarray:
    rows = np.arange(len(target))
    if not target.is_regression:
        class_sizes = np.bincount(target.values)
        largest_classes = np.argsort(-class_sizes, kind="stable")[:_MAX_CLASSES]
        rows = rows[np.isin(target.values, largest_classes)]
    return rows[sample_rows(target.take(rows), _MAX_ROWS, seed)]


def _without_absent_classes(target: Target) -> Target:
    present, codes = np.unique(target.values, return_inverse=True)
    return Target(codes, target.task, target.classes[present], target.weights)


def _choose_features(table: ParsedTable, features: np.ndarray, seed: int) -> np.ndarray:
    """As many of the positions ``features`` as the limits allow for the sampled rows."""
    n_rows = table.values.shape[0]
    limit = min(_MAX_CELLS // n_rows, _MAX_FEATURES)
    if sparse.issparse(table.values):
        features = _non_empty(table, features)
    elif table.categories:
        limit = min(limit, _MAX_CATEGORICAL_FEATURES * len(features) // len(table.categories))
    if len(features) <= limit:
        return features
    return np.random.default_rng(seed).choice(features, limit, replace=False)


def _non_empty(table: ParsedTable, features: np.ndarray) -> np.ndarray:
    """Those of a sparse table's features that hold a value, or else the first one."""
    if not table.values.nnz:
        return features[:1]
    n_stored = np.diff(table.values.indptr)
    return features[n_stored[features] > 0]


def _dense_table(table: ParsedTable) -> ParsedTable:
    """A feature that is set aside becomes a constant, as it was for the stored meta-features."""
    values = to_dense(table.values)
    types = {}
    for feature, feature_type in table.types.items():
        if feature_type == SetAside():
            values[:, feature] = 0
        else:
            types[feature] = feature_type
    return ParsedTable(values, types)

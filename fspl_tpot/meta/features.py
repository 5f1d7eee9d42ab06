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
_MAX_ROWS = 1000
_MAX_CLASSES = 30
_MAX_CELLS = 1_000_000
_MAX_FEATURES = 5000
_MAX_CATEGORIES = 250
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
    target, rows = data.target, np.arange(len(data.target))
    if not target.is_regression:
        largest = np.argsort(-np.bincount(target.values[rows]), kind="stable")[:_MAX_CLASSES]
        rows = rows[np.isin(target.values[rows], largest)]
    rows = rows[sample_rows(target.take(rows), _MAX_ROWS, seed)]
    table, target = data.features.take(rows), target.take(rows)
    if not target.is_regression:
        present, codes = np.unique(target.values, return_inverse=True)
        target = Target(codes, target.task, target.classes[present], target.weights)

    features = data.features.by_content
    size = min(_MAX_CELLS // len(rows), _MAX_FEATURES)
    if sparse.issparse(table.values):
        features = (
            features[np.diff(table.values.indptr)[features] > 0]
            if table.values.nnz
            else features[:1]
        )
    elif table.categories:
        size = min(size, _MAX_CATEGORIES * len(features) // len(table.categories))
    if len(features) > size:
        features = np.random.default_rng(seed).choice(features, size, replace=False)
    table = table.take_features(features)
    # Stored meta-features count a feature that is set aside as a constant.
    values, types = (
        to_dense(table.values),
        {i: t for i, t in table.types.items() if t != SetAside()},
    )
    values[:, list(table.types.keys() - types.keys())] = 0
    return Dataset(ParsedTable(values, types), target, None, rows)

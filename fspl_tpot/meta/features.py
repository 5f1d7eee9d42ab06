"""A table's meta-features, from a sample that bounds their cost."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import Table, as_table, take_columns, take_rows
from fspl_tpot.data.encoder import TableEncoder, settle_kinds
from fspl_tpot.data.leaks import warn_of_leaks
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import encode_target, is_continuous
from fspl_tpot.meta.descriptors import DESCRIPTORS, describe_sample
from fspl_tpot.meta.landmarks import LANDMARKS, landmark_sample
from fspl_tpot.meta.profile import PROFILE, profile_sample
from fspl_tpot.runtime.limits import inner_fits
from fspl_tpot.runtime.randomness import draw_seed

#: Stored meta-models ask for meta-features by name, so a new definition needs a new name. Raise
#: a version for a correction, and builds compute that meta-feature again.
FEATURE_VERSIONS = dict.fromkeys([*DESCRIPTORS, *LANDMARKS, *PROFILE], "v1")
_MAX_ROWS = 1000
_MAX_CLASSES = 30
_MAX_CELLS = 1_000_000
_MAX_COLUMNS = 5000
_MAX_TEXT_COLUMNS = 250
#: Keeps the landmarks' folds apart from those on which a build scores the candidates.
_SEED_OFFSET = 1_000_003


def meta_features(X: Table, y: Any, *, task: str = "auto", random_state: Any = 0) -> pd.Series:
    """Describe a table by the paper's 20 meta-features, two more, the landmarks and a profile.

    Apart from the sizes, they come from a sample of at most 1,000 rows and a million cells.

    Returns
    -------
    Series
        Always finite, with the same index for every table.

    Examples
    --------
    >>> float(meta_features([[0, 1], [1, 1], [5, 2], [6, 0]], [0, 0, 1, 1])["rows_per_class"])
    2.0
    """
    X = as_table(X)
    y = encode_target(y, X.shape[0], task).values
    warn_of_leaks(X, y)
    return describe_table(X, y, seed=draw_seed(random_state))


def describe_table(
    X: Table, y: np.ndarray, names: Collection[str] = FEATURE_VERSIONS, seed: int = 0
) -> pd.Series:
    """The meta-features called ``names``."""
    seed = (seed + _SEED_OFFSET) % 2**32
    sample, sampled = _sample(X, y, seed)
    values: dict[str, float] = {}
    with inner_fits():
        table = TableEncoder().fit_encode(sample)
        if not set(DESCRIPTORS).isdisjoint(names):
            values |= describe_sample(table, sampled, y, X.shape[1])
        if not set(PROFILE).isdisjoint(names):
            values |= profile_sample(table, sampled, seed)
        if not set(LANDMARKS).isdisjoint(names):
            values |= landmark_sample(sample, sampled, seed)
    finite = np.nan_to_num([float(values[name]) for name in names], posinf=0.0, neginf=0.0)
    return pd.Series(finite, index=list(names))


def _sample(X: Table, y: np.ndarray, seed: int) -> tuple[Table, np.ndarray]:
    rows = np.arange(len(y))
    if not is_continuous(y):
        largest = np.argsort(-np.bincount(y), kind="stable")[:_MAX_CLASSES]
        rows = rows[np.isin(y, largest)]
        y = np.unique(y[rows], return_inverse=True)[1]
    chosen = sample_rows(y, _MAX_ROWS, seed)
    rows, y = rows[chosen], y[chosen]

    columns = np.arange(X.shape[1])
    size = min(_MAX_CELLS // len(rows), _MAX_COLUMNS)
    if sparse.issparse(X):
        X, rows = sparse.csc_array(take_rows(X, rows)), np.arange(len(rows))
        columns = np.flatnonzero(np.diff(X.indptr)) if X.nnz else columns[:1]
    else:
        dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype]
        if text := np.mean([dtype.kind not in "biuf" for dtype in dtypes]):
            size = min(size, int(_MAX_TEXT_COLUMNS / text))
    if len(columns) > size:
        columns = np.sort(np.random.default_rng(seed).choice(columns, size, replace=False))
    if len(columns) < X.shape[1]:
        X = take_columns(X, columns)
    return (X.toarray() if sparse.issparse(X) else take_rows(settle_kinds(X), rows)), y

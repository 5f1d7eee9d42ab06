"""Which kept column a dropped one repeats."""

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Matrix, to_dense
from fspl_tpot.data.encoding import EncodedTable

LEAST_CORRELATION = 0.95
_PROBE_ROWS = 500
_SUSPECT_CORRELATION = 0.85
_BLOCK_CELLS = 10_000_000


def find_duplicates(table: EncodedTable, originals: np.ndarray, among: np.ndarray) -> pd.DataFrame:
    """The ``original`` and the ``correlation`` of each duplicate, by position.

    Both arguments are masks of columns. Each feature of a duplicate follows a feature of the one
    original. A sample of the rows finds suspects, and all rows decide.
    """
    X, source = table.filled, table.source
    targets, features = (np.flatnonzero((m & table.varies)[source]) for m in (originals, among))
    partners, correlations = np.zeros(len(source), dtype=np.intp), np.zeros(len(source))
    if len(targets):
        probe = X[np.sort(np.random.default_rng(0).permutation(X.shape[0])[:_PROBE_ROWS])]
        known = _unit(probe[:, targets]).astype(np.float32)
        for block in _blocks(features, max(known.shape)):
            similar = np.abs(_unit(probe[:, block]).T.astype(np.float32) @ known).round(4)
            partners[block], correlations[block] = targets[similar.argmax(1)], similar.max(1)
    for block in _blocks(np.flatnonzero(correlations >= _SUSPECT_CORRELATION), X.shape[0]):
        correlations[block] = np.abs(np.sum(_unit(X[:, block]) * _unit(X[:, partners[block]]), 0))
    pairs = pd.DataFrame({"original": source[partners], "correlation": correlations}, index=source)
    columns = pairs.iloc[features].groupby(level=0)
    weakest = columns.min()
    single = columns["original"].nunique() == 1
    return weakest[single & (weakest["correlation"] >= LEAST_CORRELATION)]


def _blocks(features: np.ndarray, cells_each: int) -> list[np.ndarray]:
    size = max(_BLOCK_CELLS // cells_each, 1)
    return [features[start : start + size] for start in range(0, len(features), size)]


def _unit(X: Matrix) -> np.ndarray:
    X = to_dense(X)
    X = np.where(np.ptp(X, axis=0) > 0, X - X.mean(axis=0), 0)
    return X / np.maximum(np.linalg.norm(X, axis=0), 1e-300)

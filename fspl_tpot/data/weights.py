"""The rows that a selection sees. A weight repeats a row, which every method understands."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.encoder import EncodedTable
from fspl_tpot.data.target import REGRESSION, Labels

_MAX_GROWTH = 4
_MAX_SORTED_ROWS, _SORT_KEYS = 5000, 30


def row_counts(labels: Labels, sample_weight: Any, class_weight: Any, seed: int) -> np.ndarray:
    """How often to take each row. The counts add up to four times the rows at most.

    Small whole weights are the counts. Otherwise the median weight counts once, and fractions are
    settled by systematic sampling in the order of the target, so that each class gets its due.
    """
    weights = _weights(labels, sample_weight, class_weight)
    most = _MAX_GROWTH * len(weights)
    if (weights % 1 == 0).all() and weights.sum() <= most:
        shares = weights / np.gcd.reduce(weights.astype(int))
    else:
        shares = weights / np.median(weights[weights > 0])
        shares *= min(1, most / shares.sum())
    order = np.argsort(labels.values, kind="stable")
    counts = np.empty(len(shares), dtype=np.intp)
    start = np.random.default_rng(seed).uniform(0.01, 0.99)
    counts[order] = np.diff(np.floor(start + np.cumsum(shares[order])), prepend=0)
    if np.ptp(labels.values[counts > 0]) == 0:
        raise ValueError("The weights leave only one class or value of the target.")
    return counts


def repeat_rows(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The positions ``rows``, each as often as ``counts`` says."""
    return np.repeat(rows, counts[rows])


def content_order(table: EncodedTable, y: np.ndarray) -> np.ndarray:
    """The rows by target and values, so that random draws do not hang on a small table's order."""
    if len(y) > _MAX_SORTED_ROWS:
        return np.arange(len(y))
    keys = np.flatnonzero(table.varies[table.source])[:_SORT_KEYS]
    return np.lexsort([*to_dense(table.filled[:, keys]).T[::-1], y])


def _weights(labels: Labels, sample_weight: Any, class_weight: Any) -> np.ndarray:
    n_rows = len(labels.values)
    weights = np.ones(n_rows) if sample_weight is None else np.array(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape} for {n_rows} rows.")
    if class_weight is not None:
        if labels.task == REGRESSION:
            raise ValueError("class_weight is for classes, and the task is regression.")
        weights *= compute_sample_weight(class_weight, labels.original)
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("The weights must contain at least one non-zero number.")
    return weights

"""The target as vectors to correlate with, and shuffles of it that keep rows' dependence."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

N_SHUFFLES = 30
_MAX_CLASSES = 30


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


def dependent_shuffles(
    groups: np.ndarray | None, times: np.ndarray | None, seed: int
) -> np.ndarray:
    """For each shuffle, the row whose target each row gets; none if the rows are independent.

    Groups swap their targets whole. Without groups, the target is shifted in time.
    """
    rng = np.random.default_rng(seed)
    if groups is not None and np.ptp(groups) > 0:
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.lexsort([rng.random(len(groups)) if times is None else times, groups])
        starts = np.cumsum(sizes) - sizes
        within = np.argsort(order) - starts[groups]
        cycles = (rng.permutation(len(sizes)) for _ in range(N_SHUFFLES))
        donors = (np.roll(cycle, 1)[np.argsort(cycle)][groups] for cycle in cycles)
        return np.array([order[starts[d] + within % sizes[d]] for d in donors], dtype=np.int32)
    if times is None:
        return np.empty((0, 0), dtype=np.int32)
    order = np.argsort(times, kind="stable")
    shifts = np.linspace(0.1, 0.9, N_SHUFFLES) * len(order)
    positions = np.argsort(order)
    return np.array([np.roll(order, int(shift))[positions] for shift in shifts], dtype=np.int32)

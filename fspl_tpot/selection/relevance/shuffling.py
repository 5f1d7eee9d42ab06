"""Shuffles of the target that keep the dependence between rows."""

import numpy as np

N_SHUFFLES = 30


def dependent_shuffles(
    groups: np.ndarray | None, times: np.ndarray | None, seed: int, count: int = N_SHUFFLES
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
        cycles = (rng.permutation(len(sizes)) for _ in range(count))
        donors = (np.roll(cycle, 1)[np.argsort(cycle)][groups] for cycle in cycles)
        return np.array([order[starts[d] + within % sizes[d]] for d in donors], dtype=np.int32)
    if times is None:
        return np.empty((0, 0), dtype=np.int32)
    order = np.argsort(times, kind="stable")
    shifts = np.linspace(0.1, 0.9, count) * len(order)
    positions = np.argsort(order)
    return np.array([np.roll(order, int(shift))[positions] for shift in shifts], dtype=np.int32)

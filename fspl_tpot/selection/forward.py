"""Greedy forward selection for a ridge regression, on several weightings of the rows at once."""

from typing import NamedTuple

import numpy as np


class ForwardPaths(NamedTuple):
    """One row per weighting, one column per step."""

    picks: np.ndarray
    #: The share of the targets' variance that each pick adds.
    gains: np.ndarray


def forward_paths(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    steps: int,
    ridge: float,
    prior: np.ndarray | None = None,
) -> ForwardPaths:
    """At each step, add the standardised column that explains most of what is left.

    ``weights`` has one row per path. ``prior`` multiplies each column's gain when picking. A step
    is one rank-one update of a Cholesky factor, so no model is refitted.
    """
    n_paths, n_columns, paths = len(weights), X.shape[1], np.arange(len(weights))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    centred = targets - (weights @ targets)[:, None]
    weighted = (centred * weights[:, :, None]).transpose(0, 2, 1)
    total = np.maximum(np.einsum("pcn,pnc->p", weighted, centred), 1e-12)
    covariances = (weighted.reshape(-1, len(X)) @ X).reshape(n_paths, -1, n_columns)
    means = weights @ X
    variances = np.maximum(weights @ np.square(X) - means**2, 0) + np.float32(ridge)
    steps = min(steps, n_columns)
    factor = np.zeros((n_paths, steps, n_columns), dtype=np.float32)
    free = np.ones((n_paths, n_columns), dtype=np.float32)
    free *= 1 if prior is None else prior
    result = ForwardPaths(np.zeros((n_paths, steps), dtype=np.intp), np.zeros((n_paths, steps)))
    for step in range(steps):
        gains = np.einsum("pcm,pcm->pm", covariances, covariances) / variances
        result.picks[:, step] = best = ((gains + 1e-12) * free).argmax(axis=1)
        result.gains[:, step] = gains[paths, best] / total
        free[paths, best] = -1
        row = (weights * X.T[best]) @ X - means * means[paths, best, None]
        row -= (factor[paths, :step, best][:, None] @ factor[:, :step])[:, 0]
        deviation = np.sqrt(variances[paths, best, None])
        factor[:, step] = row = row / deviation
        covariances -= (covariances[paths, :, best] / deviation)[:, :, None] * row[:, None]
        variances = np.maximum(variances - row**2, ridge)
    return result

"""Greedy forward selection for a ridge regression, on several weightings of the rows at once."""

from typing import Any

import numpy as np


def forward_paths(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    steps: int,
    ridge: float,
    preference: Any = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """At each step, add the standardised column that explains most of what is left.

    ``weights`` has one row per path, and so have the results: the picks, and what each gained.
    ``preference`` multiplies each column's gain when picking. A step is one rank-one update of a
    Cholesky factor, so no model is refitted.
    """
    n_paths, n_columns, paths = len(weights), X.shape[1], np.arange(len(weights))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    centred = (targets - (weights @ targets)[:, None]).astype(np.float32)
    weighted = (centred * weights[:, :, None]).transpose(0, 2, 1)
    covariances = (weighted.reshape(-1, len(X)) @ X).reshape(n_paths, -1, n_columns)
    means = weights @ X
    variances = np.maximum(weights @ np.square(X) - means**2, 0) + np.float32(ridge)

    steps = min(steps, n_columns)
    factor = np.zeros((n_paths, steps, n_columns), dtype=np.float32)
    free = np.ones((n_paths, n_columns), dtype=np.float32) * np.float32(preference)
    picks, gained = np.zeros((n_paths, steps), dtype=np.intp), np.zeros((n_paths, steps))
    for step in range(steps):
        gains = np.einsum("pcm,pcm->pm", covariances, covariances) / variances
        picks[:, step] = best = ((gains + 1e-12) * free).argmax(axis=1)
        gained[:, step], free[paths, best] = gains[paths, best], -1

        row = (weights * X.T[best]) @ X - means * means[paths, best, None]
        row -= (factor[paths, :step, best][:, None] @ factor[:, :step])[:, 0]
        deviation = np.sqrt(variances[paths, best, None])
        factor[:, step] = row = row / deviation
        covariances -= (covariances[paths, :, best] / deviation)[:, :, None] * row[:, None]
        variances = np.maximum(variances - row**2, ridge)
    return picks, gained

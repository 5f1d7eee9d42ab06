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
    ``preference`` multiplies each column's gain when picking.

    No model is refitted. For every column, two things are kept up to date: its covariances with
    the targets and its variance, both without what the picks so far explain. Its gain is the sum
    of those covariances squared, divided by that variance.
    """
    n_paths = len(weights)
    n_columns = X.shape[1]
    steps = min(steps, n_columns)
    paths = np.arange(n_paths)

    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    covariances = _covariances_with_targets(X, targets, weights)
    means = weights @ X
    # A ridge penalty acts like that much noise of its own in each column.
    variances = np.maximum(weights @ np.square(X) - means**2, 0) + np.float32(ridge)

    # A step's loadings are every column's covariance with what is new in that step's pick, scaled
    # to a variance of one. Together they are a Cholesky factor, which grows by one row a step.
    loadings = np.zeros((n_paths, steps, n_columns), dtype=np.float32)
    preferences = np.ones((n_paths, n_columns), dtype=np.float32) * np.float32(preference)
    picks = np.zeros((n_paths, steps), dtype=np.intp)
    picked_gains = np.zeros((n_paths, steps))
    for step in range(steps):
        gains = np.einsum("ptc,ptc->pc", covariances, covariances) / variances
        # A picked column gets a negative preference. The tiny addition puts it behind every other,
        # even when nothing is left to gain.
        best = ((gains + 1e-12) * preferences).argmax(axis=1)
        preferences[paths, best] = -1
        picks[:, step] = best
        picked_gains[:, step] = gains[paths, best]

        # What is new in the pick is what the earlier picks do not explain of it.
        with_pick = (weights * X.T[best]) @ X - means * means[paths, best, None]
        earlier_loadings_of_pick = loadings[paths, :step, best][:, None]
        through_earlier_picks = (earlier_loadings_of_pick @ loadings[:, :step])[:, 0]
        deviation = np.sqrt(variances[paths, best, None])
        column_loadings = (with_pick - through_earlier_picks) / deviation
        target_loadings = covariances[paths, :, best] / deviation
        loadings[:, step] = column_loadings

        # That new part is now taken out of every column and target.
        covariances -= target_loadings[:, :, None] * column_loadings[:, None]
        variances = np.maximum(variances - column_loadings**2, ridge)
    return picks, picked_gains


def _covariances_with_targets(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted covariances, in an array of paths by targets by columns."""
    n_rows, n_columns = X.shape
    target_means = weights @ targets
    centred = (targets - target_means[:, None]).astype(np.float32)
    weighted = (centred * weights[:, :, None]).transpose(0, 2, 1)
    # All paths and targets go through one product of matrices.
    products = weighted.reshape(-1, n_rows) @ X
    return products.reshape(len(weights), -1, n_columns)

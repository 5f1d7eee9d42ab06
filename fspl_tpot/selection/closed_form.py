"""Ridge regression whose penalty is chosen by leave-one-out, in closed form."""

from typing import NamedTuple

import numpy as np

#: The penalties to choose among, relative to a row's mean squared length.
_PENALTIES = np.geomspace(1e-4, 30, 12)


class RidgeFit(NamedTuple):
    """A fit to centred targets."""

    #: Of the columns or, for a fit on a kernel, of the rows.
    coefficients: np.ndarray
    #: What the fit predicts for each training row without that row.
    left_out: np.ndarray
    penalty: float


def fit_kernel_ridge(kernel: np.ndarray, targets: np.ndarray) -> RidgeFit:
    """The penalty is the one with the lowest leave-one-out error."""
    values, vectors = np.linalg.eigh(kernel)
    values, projected = np.maximum(values, 0), vectors.T @ targets
    penalty, left_out = _best_penalty(vectors, values, projected, targets)
    return RidgeFit(vectors @ (projected / (values + penalty)[:, None]), left_out, penalty)


def fit_ridge(X: np.ndarray, targets: np.ndarray) -> RidgeFit:
    """The same on centred columns, by whichever of their two Gram matrices is smaller."""
    if X.shape[1] >= len(X):
        by_row, left_out, penalty = fit_kernel_ridge((X @ X.T).astype(float), targets)
        return RidgeFit(X.T @ by_row.astype(X.dtype), left_out, penalty)
    values, directions = np.linalg.eigh((X.T @ X).astype(float))
    values = np.maximum(values, 1e-6 * values[-1] + 1e-12)
    vectors = X @ (directions / np.sqrt(values)).astype(X.dtype)
    projected = vectors.T @ targets
    penalty, left_out = _best_penalty(vectors, values, projected, targets)
    return RidgeFit(
        directions @ (projected * (np.sqrt(values) / (values + penalty))[:, None]),
        left_out,
        penalty,
    )


def _best_penalty(
    vectors: np.ndarray, values: np.ndarray, projected: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    n_rows = len(targets)
    penalties = _PENALTIES * (values.sum() / n_rows + 1e-12)
    kept = (values / (values + penalties[:, None])).astype(vectors.dtype)
    # Centring takes one more degree of freedom, which a wide fit would otherwise seem to have left.
    leverage = np.square(vectors) @ kept.T + (1 - kept @ vectors.sum(axis=0) ** 2 / n_rows) / n_rows
    fitted = vectors @ (kept[:, :, None] * projected.astype(vectors.dtype))
    errors = (targets - fitted) / np.maximum(1 - leverage.T, 1e-7)[:, :, None]
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    return penalties[best], targets - errors[best]

"""Ridge regression whose penalty is chosen by leave-one-out, in closed form.

Along each eigenvector of the rows' kernel, a ridge keeps the share
``eigenvalue / (eigenvalue + penalty)`` of the target. So one decomposition serves every penalty.
"""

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


def fit_kernel_ridge(
    kernel: np.ndarray, targets: np.ndarray, penalties: np.ndarray = _PENALTIES
) -> RidgeFit:
    """The penalty is the one with the lowest leave-one-out error."""
    eigenvalues, eigenvectors = np.linalg.eigh(kernel)
    eigenvalues = np.maximum(eigenvalues, 0)  # Rounding can make them slightly negative.
    projected = eigenvectors.T @ targets
    penalty, left_out = _best_penalty(eigenvectors, eigenvalues, projected, targets, penalties)
    coefficients = eigenvectors @ (projected / (eigenvalues + penalty)[:, None])
    return RidgeFit(coefficients, left_out, penalty)


def fit_ridge(X: np.ndarray, targets: np.ndarray, penalties: np.ndarray = _PENALTIES) -> RidgeFit:
    """The same on centred columns, by whichever of their two Gram matrices is smaller."""
    n_rows, n_columns = X.shape
    if n_columns >= n_rows:
        fit = fit_kernel_ridge((X @ X.T).astype(float), targets, penalties)
        return fit._replace(coefficients=X.T @ fit.coefficients.astype(X.dtype))

    eigenvalues, directions = np.linalg.eigh((X.T @ X).astype(float))
    # Eigenvalues this far below the largest are rounding errors, which must not be divided by.
    precision = 1e-6 if X.dtype == np.float32 else 1e-11
    eigenvalues = np.maximum(eigenvalues, precision * eigenvalues.max(initial=0) + 1e-12)
    lengths = np.sqrt(eigenvalues)
    # The kernel has the same eigenvalues. Its eigenvectors are the rows along those directions.
    eigenvectors = X @ (directions / lengths).astype(X.dtype)
    projected = eigenvectors.T @ targets
    penalty, left_out = _best_penalty(eigenvectors, eigenvalues, projected, targets, penalties)
    coefficients = directions @ (projected * (lengths / (eigenvalues + penalty))[:, None])
    return RidgeFit(coefficients, left_out, penalty)


def _best_penalty(
    eigenvectors: np.ndarray,
    eigenvalues: np.ndarray,
    projected: np.ndarray,
    targets: np.ndarray,
    relative_penalties: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The penalty of the lowest leave-one-out error, and its prediction for each row."""
    n_rows = len(targets)
    dtype = eigenvectors.dtype
    mean_squared_length = eigenvalues.sum() / n_rows
    penalties = relative_penalties * (mean_squared_length + 1e-12)
    kept_shares = (eigenvalues / (eigenvalues + penalties[:, None])).astype(dtype)
    fitted = eigenvectors @ (kept_shares[:, :, None] * projected.astype(dtype))

    # A row's leverage is the weight of its own target in its fitted value. Centring adds to it as
    # much of a constant as the fit does not hold already. Without that, a wide fit would seem to
    # have a degree of freedom left.
    constant_in_fit = kept_shares @ eigenvectors.sum(axis=0) ** 2 / n_rows
    leverage = np.square(eigenvectors) @ kept_shares.T + (1 - constant_in_fit) / n_rows

    # The error of a fit without the row is the error with it, divided by one less its leverage.
    errors = (targets - fitted) / np.maximum(1 - leverage.T, 1e-7)[:, :, None]
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    return penalties[best], targets - errors[best]

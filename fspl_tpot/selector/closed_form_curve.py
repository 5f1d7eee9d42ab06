"""The usual model of the curve. It sees normal scores, and shares its work between the sizes."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from fspl_tpot.data.containers import Matrix, to_csc, to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.splits import sample_keeping_rare
from fspl_tpot.data.target import SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.closed_form import fit_kernel_ridge, fit_ridge
from fspl_tpot.selection.normal_scores import normal_scores, standardise, target_columns
from fspl_tpot.selection.stepwise import n_scored, robust_range, robust_targets

#: The kernel is fitted on this many rows, unless the linear model needs that of all rows anyway.
_KERNEL_ROWS = 600


def nested_outputs(
    train: Dataset, test: Dataset, order: np.ndarray, sizes: Sequence[int]
) -> list[np.ndarray]:
    """For each size, what the first features predict of ``robust_targets``.

    That is the mean of two ridge regressions, with a linear and with a Gaussian kernel.
    """
    target = train.target
    n_rows = train.shape[0]
    n_ranked = n_scored(train)
    # X has the training rows and then the test rows. Its columns follow the order of the features.
    X, source = normal_scores(train, order[:n_ranked], test)
    X = X[:, np.argsort(source, kind="stable")]
    source = np.sort(source)
    roots = np.sqrt(unit_weights(target))[:, None]
    y = robust_targets(target)
    y = y - np.average(y, axis=0, weights=roots[:, 0] ** 2)

    # The basis is the training rows that the kernel is fitted on.
    basis = np.arange(n_rows)
    if n_rows > max(X.shape[1], _KERNEL_ROWS):
        basis = sample_keeping_rare(target, _KERNEL_ROWS, 0)[0]
    rows = np.r_[basis, n_rows : len(X)]
    # Each size adds its new columns to the rows' inner products and squared lengths.
    products = np.zeros((len(rows), len(basis)))
    lengths = np.zeros(len(rows))

    outputs = []
    previous_width = 0
    previous_size = 0
    for size in sizes:
        width = int(np.searchsorted(source, size))
        new_columns = X[:, previous_width:width]
        blocks = [new_columns[rows] if len(basis) < n_rows else new_columns]
        if size > n_ranked:
            unranked = order[max(previous_size, n_ranked) : size]
            blocks.append(standardised(train, test, unranked)[rows])
        for block in blocks:
            products += to_dense(block @ block[: len(basis)].T)
            lengths += np.ravel((block * block).sum(axis=1))
        previous_width = width
        previous_size = size

        if width < n_rows:
            fit = fit_ridge((roots * X[:n_rows, :width]).astype(np.float32), roots * y)
            linear = X[n_rows:, :width] @ fit.coefficients
        else:
            fit = fit_kernel_ridge(roots * products[:n_rows] * roots.T, roots * y)
            linear = products[n_rows:] @ (roots * fit.coefficients)

        # What the linear model leaves is the kernel's penalty.
        noise = np.clip(np.mean(np.square(fit.left_out - roots * y)), 0.02, 1)
        kernel = gaussian_kernel(products, lengths)
        curved = _predict_by_kernel(kernel, y[basis], noise / roots[basis, 0] ** 2)
        outputs.append((linear + curved) / 2)
    return outputs


def _predict_by_kernel(kernel: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Fit a kernel ridge regression on the kernel's first rows, and predict its other rows."""
    n_fitted = len(y)
    level = y.mean(axis=0)
    factor = linalg.cho_factor(kernel[:n_fitted] + np.diag(penalties), check_finite=False)
    coefficients = linalg.cho_solve(factor, y - level, check_finite=False)
    return level + kernel[n_fitted:] @ coefficients


def standardised(train: Dataset, test: Dataset, features: np.ndarray) -> Matrix:
    """Both sets of rows, scaled by the first. For very many features, ranks would take too long."""
    parts = [part.features.values[:, features] for part in (train, test)]
    if sparse.issparse(parts[0]):
        values = to_csc(sparse.vstack(parts))
        np.nan_to_num(values.data, copy=False)
        return Standardizer().fit(values[: train.shape[0]]).transform(values).tocsr()
    scaled = standardise(np.vstack(parts), train.shape[0])
    return np.nan_to_num(scaled, copy=False).clip(-6, 6)


def as_outputs(predicted: np.ndarray, target: Target) -> np.ndarray:
    """From predictions of ``robust_targets`` to the target's own unit.

    For classes, those are deviations from the classes' shares, which are no probabilities.
    """
    if target.has_several:
        widths = [robust_targets(part).shape[1] for part in target.parts]
        blocks = np.split(predicted, np.cumsum(widths)[:-1], axis=1)
        by_part = [
            as_outputs(block * np.sqrt(block.shape[1]), part)
            for block, part in zip(blocks, target.parts, strict=True)
        ]
        return np.hstack(by_part)
    if target.task == SURVIVAL:
        return predicted
    if target.is_regression:
        y = target.values.clip(*robust_range(target.values))
        return np.average(y, weights=target.weights) + y.std() * predicted
    present = np.unique(target.values)
    outputs = np.zeros((len(predicted), target.n_outputs))
    predicted = predicted * target_columns(target).std(axis=0)
    outputs[:, present] = np.hstack([-predicted, predicted]) if len(present) == 2 else predicted
    return outputs


def gaussian_kernel(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """From the inner products of any rows with the first rows, and all rows' squared lengths."""
    fitted = lengths[: products.shape[1]]
    return np.exp((2 * products - lengths[:, None] - fitted) / max(2 * fitted.mean(), 1e-12))

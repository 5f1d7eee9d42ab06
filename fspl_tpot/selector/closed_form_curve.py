"""The default downstream models of the curve: they share their work between the sizes."""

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
) -> list[list[np.ndarray]]:
    """For each size, what a linear and a kernel ridge regression on the first features predict.

    For classes, those are deviations from the classes' shares, which are no probabilities.
    """
    target, n_rows, ranked = train.target, train.shape[0], n_scored(train)
    X, source = normal_scores(train, order[:ranked], test)
    X, source = X[:, np.argsort(source, kind="stable")], np.sort(source)
    y, roots = robust_targets(target), np.sqrt(unit_weights(target))[:, None]
    y = y - np.average(y, axis=0, weights=roots[:, 0] ** 2)
    basis = np.arange(n_rows)
    if X.shape[1] < n_rows > _KERNEL_ROWS:
        basis = sample_keeping_rare(target, _KERNEL_ROWS, 0)[0]
    rows = np.r_[basis, n_rows : len(X)]
    products, lengths = np.zeros((len(rows), len(basis))), np.zeros(len(rows))

    outputs, done, previous = [], 0, 0
    for size in sizes:
        width = int(np.searchsorted(source, size))
        blocks = [X[:, done:width][rows] if len(basis) < n_rows else X[:, done:width]]
        if size > ranked:
            blocks.append(standardised(train, test, order[max(previous, ranked) : size])[rows])
        for block in blocks:
            products += to_dense(block @ block[: len(basis)].T)
            lengths += np.ravel((block * block).sum(axis=1))
        done, previous = width, size
        if width < n_rows:
            fit = fit_ridge((roots * X[:n_rows, :width]).astype(np.float32), roots * y)
            linear = X[n_rows:, :width] @ fit.coefficients
        else:
            fit = fit_kernel_ridge(roots * products[:n_rows] * roots.T, roots * y)
            linear = products[n_rows:] @ (roots * fit.coefficients)
        # What the linear model leaves is the kernel's penalty.
        noise = np.clip(np.mean(np.square(fit.left_out - roots * y)), 0.02, 1)
        kernel = gaussian_kernel(products, lengths)
        penalised = kernel[: len(basis)] + np.diag(noise / roots[basis, 0] ** 2)
        level = y[basis].mean(axis=0)
        solved = linalg.cho_solve(
            linalg.cho_factor(penalised, check_finite=False), y[basis] - level, check_finite=False
        )
        outputs.append(
            [
                _as_outputs(found, target)
                for found in (linear, level + kernel[len(basis) :] @ solved)
            ]
        )
    return outputs


def standardised(train: Dataset, test: Dataset, features: np.ndarray) -> Matrix:
    """Both sets of rows, scaled by the first. For very many features, ranks would take too long."""
    parts = [part.features.values[:, features] for part in (train, test)]
    if sparse.issparse(parts[0]):
        values = to_csc(sparse.vstack(parts))
        np.nan_to_num(values.data, copy=False)
        return Standardizer().fit(values[: train.shape[0]]).transform(values).tocsr()
    return np.nan_to_num(standardise(np.vstack(parts), train.shape[0]), copy=False).clip(-6, 6)


def _as_outputs(predicted: np.ndarray, target: Target) -> np.ndarray:
    """From predictions of ``robust_targets`` to the target's own unit."""
    if target.has_several:
        widths = [robust_targets(part).shape[1] for part in target.parts]
        each = zip(np.split(predicted, np.cumsum(widths)[:-1], axis=1), target.parts, strict=True)
        return np.hstack(
            [_as_outputs(found * np.sqrt(found.shape[1]), part) for found, part in each]
        )
    if target.task == SURVIVAL:
        return predicted
    if target.is_regression:
        y = target.values.clip(*robust_range(target.values))
        return np.average(y, weights=target.weights) + y.std() * predicted
    present, outputs = np.unique(target.values), np.zeros((len(predicted), target.n_outputs))
    predicted = predicted * target_columns(target).std(axis=0)
    outputs[:, present] = np.hstack([-predicted, predicted]) if len(present) == 2 else predicted
    return outputs


def gaussian_kernel(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """From the inner products of any rows with the first rows, and all rows' squared lengths."""
    fitted = lengths[: products.shape[1]]
    return np.exp((2 * products - lengths[:, None] - fitted) / max(2 * fitted.mean(), 1e-12))

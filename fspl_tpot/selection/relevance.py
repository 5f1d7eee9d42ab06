"""How much each standardised column has to do with the target, before any is picked."""

import numpy as np
from scipy.stats import false_discovery_control

from fspl_tpot.selection.closed_form import RidgeFit, fit_ridge
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.marginal_tests import minus_log_p

#: The reference model's share of the mixed target. The labels have the rest.
_REFERENCE_SHARE = 0.75


def squared_covariances(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's squared covariances with the targets, added up. This is its relevance."""
    centred = targets - np.average(targets, axis=0, weights=weights)
    weighted = (weights[:, None] * centred).astype(np.float32)
    covariances = X.T @ weighted / len(X)
    return np.square(covariances).sum(axis=1)


def moves_with_signal(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which columns are clearly correlated with what all the others together say of the target.

    Such a column is one more measurement of the signal, however weak. Independent noise is not.
    """
    targets = (weights[:, None] * targets).astype(np.float32)
    squares = np.square(X)

    # The signal is the sum of all columns, each times its slope. A row's own target went into those
    # slopes, so its part is taken out again.
    slopes = X.T @ targets
    part_of_row = squares.sum(axis=1, keepdims=True) * targets
    signal = X @ slopes - part_of_row
    signal = (signal - signal.mean(axis=0)).astype(float)

    # Each column is itself a part of the signal, and that must not count as a correlation.
    part_of_column = squares.sum(axis=0)[:, None] * slopes - (squares * X).T @ targets
    products = X.T @ signal - part_of_column

    # A product's variance is that of its own terms, or what a shuffle gives if that is larger.
    signal_squares = np.square(signal)
    variances = np.maximum(squares.T @ signal_squares, signal_squares.sum(axis=0)) + 1e-12
    statistics = (np.square(products) / variances).max(axis=1)
    # The best of several targets counts, so its p-value is multiplied by their number.
    p_values = np.minimum(targets.shape[1] * np.exp(-minus_log_p(statistics, 1)), 1)
    return false_discovery_control(p_values) <= PASSING_Q


def mix_with_reference(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The targets mixed with what good models predict for each row without having seen it.

    Those predictions are less noisy than the labels, and so are the features chosen by them. The
    models are two ridge regressions: one treats all columns alike, and one favours relevant ones.
    """
    favouring = fit_ridge(scaled_by_relevance(X, targets, weights), targets)
    return mix_with_fits([fit_ridge(X, targets), favouring], targets)


def scaled_by_relevance(X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The columns at scales under which a ridge penalises the relevant ones least."""
    relevance = squared_covariances(X, targets, weights)
    return X * np.sqrt(relevance, dtype=np.float32)


def mix_with_fits(fits: list[RidgeFit], targets: np.ndarray) -> np.ndarray:
    """The targets mixed with the mean of these fits' leave-one-out predictions."""
    reference = np.mean([fit.left_out for fit in fits], axis=0)
    return _REFERENCE_SHARE * reference + (1 - _REFERENCE_SHARE) * targets

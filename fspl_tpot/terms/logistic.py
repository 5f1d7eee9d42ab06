"""Logistic regression with a ridge penalty, for two classes or more.

One formula takes some hundred of these fits on a dozen columns, and scikit-learn would spend longer
on checking its input than Newton's method takes. The tests hold the two equal.
"""

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

#: With more coefficients than this, Newton's steps cost more than the many steps of L-BFGS.
_MAX_NEWTON_COEFFICIENTS = 120
#: A fit usually takes under ten of Newton's steps.
_MAX_STEPS = 50
#: A step that does not lower the loss is halved, at most this many times.
_MAX_HALVINGS = 30
#: The fit ends after a step that lowers the loss by less than this much for each row.
_TOLERANCE_PER_ROW = 1e-5
#: The intercepts have this penalty, which keeps that of a class without any row finite.
_INTERCEPT_PENALTY = 1e-3


def class_indicators(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """One column for each score: each class has one, but two classes share that of the second."""
    classes = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return (codes[:, None] == classes).astype(float)


def log_normalisers(scores: np.ndarray) -> np.ndarray:
    """For each row, what to subtract from its scores to get the logs of its probabilities."""
    if scores.shape[1] == 1:
        return np.logaddexp(0, scores)
    highest = scores.max(axis=1, keepdims=True)
    return highest + np.log(np.exp(scores - highest).sum(axis=1, keepdims=True))


def log_losses(scores: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """For each row, minus the log of the probability of its own class."""
    return log_normalisers(scores)[:, 0] - (scores * indicators).sum(axis=1)


def fit_logistic(
    X: np.ndarray,
    indicators: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Minimise the log loss plus ``penalty / 2`` times the squared coefficients.

    The result has a column for each score, with the intercept in its first row. So has ``start``.
    """
    objective = _Objective(X, indicators, weights, penalty)
    flat = np.zeros(objective.size) if start is None else start.T.ravel()
    if objective.size > _MAX_NEWTON_COEFFICIENTS:
        flat = minimize(objective.loss_and_gradient, flat, jac=True, method="L-BFGS-B").x
    else:
        flat = _minimise_by_newton(objective, flat)
    return objective.by_score(flat)


class _Objective:
    """The penalised loss of a flat array, which has one score's coefficients after the other's."""

    def __init__(
        self, X: np.ndarray, indicators: np.ndarray, weights: np.ndarray, penalty: float
    ) -> None:
        self.X = np.column_stack([np.ones(len(X)), X])
        self.indicators = indicators
        self.weights = weights
        self.n_scores = indicators.shape[1]
        penalties = np.full((self.n_scores, self.X.shape[1]), float(penalty))
        penalties[:, 0] = _INTERCEPT_PENALTY
        self.penalties = penalties.ravel()
        self.size = len(self.penalties)

    def by_score(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(self.n_scores, -1).T

    def loss_and_gradient(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = self.X @ self.by_score(flat)
        normalisers = log_normalisers(scores)
        losses = normalisers[:, 0] - (scores * self.indicators).sum(axis=1)
        loss = self.weights @ losses + self.penalties @ flat**2 / 2
        errors = self.weights[:, None] * (np.exp(scores - normalisers) - self.indicators)
        gradient = (errors.T @ self.X).ravel() + self.penalties * flat
        return float(loss), gradient

    def hessian(self, flat: np.ndarray) -> np.ndarray:
        scores = self.X @ self.by_score(flat)
        probabilities = np.exp(scores - log_normalisers(scores))
        if self.n_scores == 1:
            variances = self.weights * (probabilities * (1 - probabilities))[:, 0]
            return (self.X.T * variances) @ self.X + np.diag(self.penalties)
        # The indicators' covariance is the diagonal of the probabilities less their outer product.
        blocks = [(self.X.T * self.weights * column) @ self.X for column in probabilities.T]
        products = (probabilities[:, :, None] * self.X[:, None]).reshape(len(self.X), -1)
        outer = (products.T * self.weights) @ products
        return block_diag(*blocks) - outer + np.diag(self.penalties)


def _minimise_by_newton(objective: _Objective, flat: np.ndarray) -> np.ndarray:
    tolerance = _TOLERANCE_PER_ROW * objective.weights.sum()
    loss, gradient = objective.loss_and_gradient(flat)
    for _ in range(_MAX_STEPS):
        step = np.linalg.solve(objective.hessian(flat), -gradient)
        for _ in range(_MAX_HALVINGS):
            new_loss, gradient = objective.loss_and_gradient(flat + step)
            if new_loss <= loss:
                break
            step /= 2
        else:
            return flat

        flat = flat + step
        if loss - new_loss < tolerance:
            break
        loss = new_loss
    return flat

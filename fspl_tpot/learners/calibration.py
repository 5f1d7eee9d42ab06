"""Temperature scaling of probabilities, and the smooth loss by which models are compared."""

from collections.abc import Callable

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

#: Added to each probability before it is raised to a power, so that zero is not final.
FLOOR = 1e-3
#: The powers that are tried, from about a third to eight.
_POWERS = 2 ** np.arange(-1.5, 3.1, 0.25)
#: The weight of the prior that a model is calibrated already, in units of one row's loss.
_PRIOR_ROWS = 1.5


def sharpen(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Probabilities raised to a power, which is one over the temperature, and normalised."""
    if power == 1:
        return probabilities
    raised = (probabilities + FLOOR) ** power
    return raised / raised.sum(axis=1, keepdims=True)


def loss_inputs(outputs: np.ndarray, target: Target) -> np.ndarray:
    """Each row's error, or the probability of its true class. Both average as the models do."""
    if target.is_regression:
        first_target = target.values.reshape(len(target), -1)[:, 0]
        return outputs[:, 0] - first_target
    return outputs[np.arange(len(target)), target.values]


def row_losses(outputs: np.ndarray, target: Target) -> np.ndarray:
    """Each row's log loss or squared error."""
    loss = loss_function(target.is_regression)
    return loss(loss_inputs(outputs, target))


def best_power(outputs: np.ndarray, target: Target) -> float:
    """The power that calibrates held-out probabilities best. For regression it is one."""
    if target.is_regression:
        return 1.0
    weights = unit_weights(target)
    losses = [weights @ row_losses(sharpen(outputs, power), target) for power in _POWERS]
    penalties = _PRIOR_ROWS * np.log(_POWERS) ** 2
    best = np.argmin(np.array(losses) + penalties)
    return round(float(_POWERS[best]), 2)


def calibrated_loss(outputs: np.ndarray, target: Target) -> tuple[float, float]:
    """The mean loss after calibration, and its standard error."""
    calibrated = sharpen(outputs, best_power(outputs, target))
    losses = row_losses(calibrated, target)
    weights = unit_weights(target) / len(target)
    mean = float(weights @ losses)
    standard_error = float(np.linalg.norm(weights * (losses - mean)))
    return mean, standard_error


def loss_function(is_regression: bool) -> Callable[[np.ndarray], np.ndarray]:
    """From errors to their squares, or from probabilities of the true class to the log loss."""
    return np.square if is_regression else _log_loss


def _log_loss(probabilities: np.ndarray) -> np.ndarray:
    return -np.log((probabilities + FLOOR) / (1 + FLOOR))

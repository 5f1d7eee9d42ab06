"""Cox's model of proportional hazards, fitted by Newton's method with Breslow's rule for ties."""

from typing import NamedTuple

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

#: A fit usually takes under ten steps. It takes more where a column separates the events.
_MAX_STEPS = 50
#: A step that does not lower the loss is halved, at most this many times.
_MAX_HALVINGS = 30
#: The fit ends after a step that lowers the loss by less than this much for each event.
_TOLERANCE_PER_EVENT = 1e-10
#: A direction with less than this share of the largest curvature is a redundancy of the columns.
_MIN_CURVATURE_SHARE = 1e-12
#: No step may make one row's log risk lower than another's by more than this, lest it underflow.
_MAX_LOG_RISK_RANGE = 600.0


class CoxModel(NamedTuple):
    """A row's cumulative hazard is the baseline's times the exponential of its log risk."""

    coefficients: np.ndarray
    #: The columns' means. The baseline is that of a row with these values.
    means: np.ndarray
    #: The distinct times of the events, ascending.
    event_times: np.ndarray
    #: The baseline's cumulative hazard at each of those times.
    baseline_hazard: np.ndarray

    def log_risks(self, X: np.ndarray) -> np.ndarray:
        """The log of each row's hazard over the baseline's."""
        return (X - self.means) @ self.coefficients

    def baseline_at(self, times: np.ndarray) -> np.ndarray:
        """The baseline's cumulative hazard at any times. It is zero before the first event."""
        n_passed = np.searchsorted(self.event_times, times, side="right")
        return np.r_[0.0, self.baseline_hazard][n_passed]


def fit_cox(
    X: np.ndarray,
    times: np.ndarray,
    events: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    penalty: float = 0.0,
) -> CoxModel:
    """Maximise the log partial likelihood, less ``penalty / 2`` times the squared coefficients.

    ``events`` is 1 for an event and 0 for a censored time. A row of weight 2 counts as two rows,
    and all weights must be positive. The columns may be redundant, and there may be none.
    """
    X = np.asarray(X, dtype=float)
    if weights is None:
        weights = np.ones(len(X))
    means = np.average(X, axis=0, weights=weights) if X.size else np.zeros(X.shape[1])
    # With columns of one scale, a small curvature means a redundant column and not a small unit.
    scales = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    likelihood = _PartialLikelihood((X - means) / scales, times, events, weights)
    coefficients = _minimise(likelihood, penalties=penalty / scales**2)
    return CoxModel(
        coefficients=coefficients / scales,
        means=means,
        event_times=likelihood.event_times,
        baseline_hazard=likelihood.baseline_hazard(coefficients),
    )


def expected_events(
    target: Target, basis: np.ndarray | None = None, penalty: float = 0.0
) -> np.ndarray:
    """Each row's cumulative hazard at its time, by a Cox model on ``basis``.

    The event less this is the martingale residual, whose mean is zero however rows are censored.
    """
    times, events = target.values.T
    if basis is None:
        basis = np.empty((len(times), 0))
    model = fit_cox(basis, times, events, weights=unit_weights(target), penalty=penalty)
    return model.baseline_at(times) * np.exp(model.log_risks(basis))


class _PartialLikelihood:
    """The rows from the latest time to the earliest, so that those at risk are the first ones."""

    def __init__(
        self, X: np.ndarray, times: np.ndarray, events: np.ndarray, weights: np.ndarray
    ) -> None:
        latest_first = np.argsort(times, kind="stable")[::-1]
        times = times[latest_first]
        self.X = X[latest_first]
        self.weights = weights[latest_first]
        self.events = self.weights * events[latest_first]

        is_event = self.events > 0
        self.event_times, time_of_event = np.unique(times[is_event], return_inverse=True)
        self.events_by_time = np.bincount(time_of_event, self.events[is_event])
        # For each event time, this is the last row that is still at risk.
        self.last_at_risk = len(times) - 1 - np.searchsorted(times[::-1], self.event_times)
        # For each row, this counts the event times at which it is at risk.
        self.n_times_at_risk = np.searchsorted(self.event_times, times, side="right")

    def loss(self, coefficients: np.ndarray) -> float:
        """Minus the log of the partial likelihood."""
        log_risks = self.X @ coefficients
        if np.ptp(log_risks) > _MAX_LOG_RISK_RANGE:
            return np.inf
        at_risk = self._sum_at_risk(self.weights * np.exp(log_risks))
        return float(self.events_by_time @ np.log(at_risk) - self.events @ log_risks)

    def derivatives(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian of the loss."""
        risks = self.weights * np.exp(self.X @ coefficients)
        baseline = np.r_[0.0, self.baseline_hazard(coefficients)]
        expected = risks * baseline[self.n_times_at_risk]
        gradient = self.X.T @ (expected - self.events)

        # Each event adds the covariance of the columns among the rows at risk, weighted by risk.
        means = self._sum_at_risk(risks[:, None] * self.X) / self._sum_at_risk(risks)[:, None]
        mean_squares = (self.X.T * expected) @ self.X
        squared_means = (means.T * self.events_by_time) @ means
        return gradient, mean_squares - squared_means

    def baseline_hazard(self, coefficients: np.ndarray) -> np.ndarray:
        """Breslow's estimate of the cumulative hazard at each event time."""
        risks = self.weights * np.exp(self.X @ coefficients)
        return np.cumsum(self.events_by_time / self._sum_at_risk(risks))

    def _sum_at_risk(self, by_row: np.ndarray) -> np.ndarray:
        return np.cumsum(by_row, axis=0)[self.last_at_risk]


def _minimise(likelihood: _PartialLikelihood, penalties: np.ndarray) -> np.ndarray:
    """Newton's method from zero, with a ridge penalty for each coefficient."""

    def penalised_loss(coefficients: np.ndarray) -> float:
        return likelihood.loss(coefficients) + float(penalties @ coefficients**2) / 2

    coefficients = np.zeros(len(penalties))
    if len(coefficients) == 0 or len(likelihood.event_times) == 0:
        return coefficients

    loss = penalised_loss(coefficients)
    tolerance = _TOLERANCE_PER_EVENT * likelihood.events.sum()
    for _ in range(_MAX_STEPS):
        gradient, hessian = likelihood.derivatives(coefficients)
        gradient += penalties * coefficients
        hessian += np.diag(penalties)
        step = np.linalg.lstsq(hessian, -gradient, rcond=_MIN_CURVATURE_SHARE)[0]

        for _ in range(_MAX_HALVINGS):
            new_loss = penalised_loss(coefficients + step)
            if new_loss <= loss:
                break
            step /= 2
        else:
            return coefficients

        coefficients = coefficients + step
        if loss - new_loss < tolerance:
            break
        loss = new_loss
    return coefficients

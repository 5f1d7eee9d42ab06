"""The penalised linear, logistic and Cox models, behind one interface.

Each is made for a target, and takes centred columns of about unit scale. Its coefficients have one
column for each score, with the intercept in the first row.
"""

from typing import NamedTuple

import numpy as np

from fspl_tpot.data.cox import fit_cox
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.selection.stepwise import robust_targets
from fspl_tpot.terms.logistic import class_indicators, fit_logistic, log_losses, log_normalisers

#: The penalties to choose among fall by this factor from one to the next.
_PENALTY_STEP_FACTOR = 2.0
#: The largest is this many times the number of rows, and leaves nearly a constant.
_MAX_PENALTY_PER_ROW = 8.0
#: A least-squares approximation gives no row a smaller variance, since it divides by that.
_MIN_VARIANCE = 1e-6


class Approximation(NamedTuple):
    """A weighted least-squares problem whose squared error is about the deviance near a fit.

    Both arrays have one column for each score. It lets many sets of terms be compared cheaply.
    """

    responses: np.ndarray
    weights: np.ndarray
    #: The ridge penalty that belongs to those weights.
    penalty: float


def scores_of(X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """One column for each score."""
    return coefficients[0] + X @ coefficients[1:]


class Model:
    """What the three models share."""

    #: The smallest penalty to choose.
    min_penalty = 0.02
    #: The penalty before one is chosen, and on too few rows to choose one.
    default_penalty = 1.0

    def __init__(self, target: Target) -> None:
        self.target = target
        self.weights = unit_weights(target)

    def penalties(self) -> np.ndarray:
        """The penalties to choose among, from the largest down."""
        largest = _MAX_PENALTY_PER_ROW * len(self.target)
        n_steps = np.log(largest / self.min_penalty) / np.log(_PENALTY_STEP_FACTOR)
        return largest / _PENALTY_STEP_FACTOR ** np.arange(int(n_steps) + 1)

    def fit(self, X: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        """The coefficients. A fit with a similar penalty may serve as the ``start``."""
        raise NotImplementedError

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each row's weighted loss under these scores."""
        raise NotImplementedError

    def approximate(self, X: np.ndarray) -> Approximation:
        """The approximation near the fit on these columns."""
        raise NotImplementedError


class LinearModel(Model):
    """Ridge regression."""

    #: Neighbouring wavelengths differ so little that any larger penalty would hide the difference.
    min_penalty = 1e-5
    #: The penalty of the fit that the approximation starts from.
    _approximation_penalty = 0.01

    def fit(self, X: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        return self._fit_to(self.target.values[:, None], X, penalty)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        return self.weights * np.square(self.target.values - scores[:, 0])

    def approximate(self, X: np.ndarray) -> Approximation:
        # One wild value of the target must not earn a feature a bend.
        responses = robust_targets(self.target).astype(float)
        fitted = scores_of(X, self._fit_to(responses, X, self._approximation_penalty))
        degrees_of_freedom = max(len(X) - X.shape[1] - 1, 1)
        variance = self.weights @ np.square(responses - fitted)[:, 0] / degrees_of_freedom
        variance = max(variance, _MIN_VARIANCE)
        weights = self.weights[:, None] / variance
        return Approximation(responses, weights, self._approximation_penalty / variance)

    def _fit_to(self, responses: np.ndarray, X: np.ndarray, penalty: float) -> np.ndarray:
        means = self.weights @ X / len(X)
        mean_response = self.weights @ responses / len(X)
        centred = X - means
        weighted = centred.T * self.weights
        gram = weighted @ centred + penalty * np.eye(X.shape[1])
        slopes = np.linalg.solve(gram, weighted @ (responses - mean_response))
        return np.vstack([mean_response - means @ slopes, slopes])


class LogisticModel(Model):
    """Logistic regression: one score for two classes, and otherwise one for each."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._indicators = class_indicators(target.values, len(target.classes))

    def fit(self, X: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        return fit_logistic(X, self._indicators, self.weights, penalty, start)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        return self.weights * log_losses(scores, self._indicators)

    def approximate(self, X: np.ndarray) -> Approximation:
        scores = scores_of(X, self.fit(X, self.default_penalty))
        probabilities = np.exp(scores - log_normalisers(scores))
        variances = np.maximum(probabilities * (1 - probabilities), _MIN_VARIANCE)
        responses = scores + (self._indicators - probabilities) / variances
        return Approximation(responses, self.weights[:, None] * variances, self.default_penalty)


class CoxModel(Model):
    """Cox's model of proportional hazards. Its intercept is zero."""

    min_penalty = 0.25

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._times, self._events = target.values.T

    def fit(self, X: np.ndarray, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        fitted = fit_cox(X, self._times, self._events, weights=self.weights, penalty=penalty)
        return np.r_[0.0, fitted.coefficients][:, None]

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each event's term of minus the log of the partial likelihood among these rows."""
        return self.weights * self._events * (self._log_risk_at_own_time(scores) - scores[:, 0])

    def approximate(self, X: np.ndarray) -> Approximation:
        scores = scores_of(X, self.fit(X, self.default_penalty))
        times, hazards = self.baseline(scores)
        n_passed = np.searchsorted(times, self._times, side="right")
        expected = np.r_[0.0, hazards][n_passed, None] * np.exp(scores)
        variances = np.maximum(expected, _MIN_VARIANCE)
        responses = scores + (self._events[:, None] - expected) / variances
        return Approximation(responses, self.weights[:, None] * variances, self.default_penalty)

    def baseline(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The times of the events, and Breslow's cumulative hazard at each for a score of zero."""
        is_event = self._events > 0
        increments = self.weights * np.exp(-self._log_risk_at_own_time(scores))
        times, time_of_event = np.unique(self._times[is_event], return_inverse=True)
        return times, np.cumsum(np.bincount(time_of_event, increments[is_event]))

    def _log_risk_at_own_time(self, scores: np.ndarray) -> np.ndarray:
        """For each row, the log of the summed risk of the rows that last at least as long."""
        latest_first = np.argsort(-self._times, kind="stable")
        log_risks = scores[:, 0] + np.log(self.weights)
        running = np.logaddexp.accumulate(log_risks[latest_first])
        n_at_risk = np.searchsorted(-self._times[latest_first], -self._times, side="right")
        return running[n_at_risk - 1]


_MODELS = {REGRESSION: LinearModel, CLASSIFICATION: LogisticModel, SURVIVAL: CoxModel}


def model_for(target: Target) -> Model:
    """The model of this target's task."""
    return _MODELS[target.task](target)

"""The Cox fit, against scikit-survival's."""

import numpy as np
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from fspl_tpot.data.cox import expected_events, fit_cox
from fspl_tpot.data.target import SURVIVAL, Target


def patients(coefficient, decimals=12):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    event_times = rng.exponential(np.exp(-coefficient * X[:, 0] - 0.5 * X[:, 1]))
    end_times = rng.exponential(2, 200)
    return X, np.minimum(event_times, end_times).round(decimals), event_times <= end_times


@pytest.mark.parametrize("coefficient", [0, 2, 5])
@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("penalty", [0, 10])
def test_the_fit_is_that_of_scikit_survival(coefficient, decimals, penalty):
    X, times, events = patients(coefficient, decimals)
    peer = CoxPHSurvivalAnalysis(alpha=penalty).fit(X, Surv.from_arrays(events, times))
    model = fit_cox(X, times, events, penalty=penalty)
    assert model.coefficients == pytest.approx(peer.coef_, abs=1e-5)

    hazards = peer.predict_cumulative_hazard_function(X)
    expected = [hazard(time) for hazard, time in zip(hazards, times, strict=True)]
    target = Target(np.column_stack([times, events]), SURVIVAL)
    assert expected_events(target, X, penalty) == pytest.approx(expected, abs=1e-4)


def test_a_weight_counts_as_that_many_rows():
    X, times, events = patients(2, decimals=1)
    weights = 1 + np.arange(200) % 3
    rows = np.repeat(np.arange(200), weights)
    weighted = fit_cox(X, times, events, weights=weights, penalty=1)
    repeated = fit_cox(X[rows], times[rows], events[rows], penalty=1)
    assert weighted.coefficients == pytest.approx(repeated.coefficients)
    assert weighted.baseline_hazard == pytest.approx(repeated.baseline_hazard)


def test_units_copies_and_constants_change_no_risk():
    X, times, events = patients(2)
    awkward = np.column_stack([X * [1e-6, 1, 1e6] + [0, 1e5, 0], X[:, 0], np.full(200, 0.1)])
    expected = fit_cox(X, times, events).log_risks(X)
    assert fit_cox(awkward, times, events).log_risks(awkward) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_events", [0, 1, 50])
def test_a_column_that_orders_the_events_perfectly_gives_finite_hazards(n_events):
    times = np.arange(50.0)
    target = Target(np.column_stack([times, times < n_events]), SURVIVAL)
    assert expected_events(target, times[:, None]).sum() == pytest.approx(n_events)

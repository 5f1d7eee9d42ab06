"""Times to an event, of which some are censored."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxPHSurvivalAnalysis, IPCRidge
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import fspl_tpot as fspl
from fspl_tpot.data.multi_column_targets import concordance, encode_any_target


def outcome(risk, rng, censoring=0.0):
    """About 60% of the times are censored, and sooner where ``censoring`` is high."""
    event = rng.exponential(np.exp(-risk))
    end = rng.exponential(0.6 * np.exp(-censoring), len(risk))
    return pd.DataFrame({"time": np.minimum(event, end), "event": (event <= end).astype(int)})


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 12)), columns=list("abcdefghijkl"))
    return X, outcome((X["a"] + X["b"]).to_numpy(), rng)


def test_five_true_features_among_two_thousand_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2000))
    y = outcome(0.8 * X[:, :5].sum(axis=1), rng)
    selector = fspl.FSPLSelector(task="survival", cv=3).fit(X, y)
    assert 0.5 < 1 - y["event"].mean() < 0.7
    assert selector.support_[:5].all()
    assert selector.support_.sum() <= 7
    assert "do better than all of them: concordance" in selector.explain().splitlines()[0]


@pytest.mark.filterwarnings("ignore::fspl_tpot.NoSignalWarning")
@pytest.mark.parametrize("censoring", [0.0, 1.5])
def test_censoring_and_chance_make_no_discovery(censoring):
    found = 0
    for rng in map(np.random.default_rng, range(15)):
        X = rng.normal(size=(200, 20))
        y = outcome(np.zeros(200), rng, censoring * X[:, 0])
        found += fspl.FSPLSelector(fdr=0.1, k=1).fit(X, y).support_.any()
    assert found <= 2


def test_the_concordance_is_that_of_scikit_survival(patients):
    times, events = patients[1]["time"].round(1), patients[1]["event"] == 1
    risks = patients[0]["a"].round(1).to_numpy()
    target = encode_any_target(Surv.from_arrays(events, times), 300, "auto")
    expected = concordance_index_censored(events, times, risks)[0]
    assert concordance(target, risks, np.ones((1, 300))) == pytest.approx([expected])


def test_a_structured_array_and_a_survival_estimator_work(patients):
    X, y = patients[0], Surv.from_arrays(patients[1]["event"] == 1, patients[1]["time"])
    selector = fspl.FSPLSelector(CoxPHSurvivalAnalysis(alpha=1), cv=2, tolerance=0.01).fit(X, y)
    assert (selector.task_, *selector.get_feature_names_out()) == ("survival", "a", "b")


def test_a_feature_that_follows_a_required_one_is_no_discovery(patients):
    X = patients[0].assign(echo=lambda X: X["a"] + 0.5 * X["c"])
    selector = fspl.FSPLSelector(always_keep=["a"], fdr=0.05, k=1).fit(X, patients[1])
    assert selector.get_feature_names_out().tolist() == ["a", "b"]


def test_the_report_draws_kaplan_meier_curves(patients):
    report = fspl.selection_report(*patients, selector=fspl.FSPLSelector(k=1))
    assert report.to_html().count("Kaplan-Meier") == report.selector.support_.sum() == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": -1.0}, "must not be negative"),
        ({"event": 2}, "holds 2"),
        ({"event": 0}, "no event"),
    ],
)
def test_bad_outcomes_are_refused(patients, change, message):
    with pytest.raises(ValueError, match=message):
        fspl.FSPLSelector(task="survival").fit(patients[0], patients[1].assign(**change))


@pytest.mark.parametrize(
    "fit", [fspl.recommend, fspl.FSPLSearch().fit, fspl.FSPLTPOTRegressor().fit]
)
def test_the_other_entry_points_name_the_selector(patients, fit):
    for y in (patients[1], patients[1].to_records(index=False)):
        with pytest.raises(ValueError, match="FSPLSelector"):
            fit(patients[0], y)


def test_censoring_beside_a_true_signal_makes_no_discovery():
    found = 0
    for rng in map(np.random.default_rng, range(10)):
        X = rng.normal(size=(400, 10))
        y = outcome(X[:, 0], rng, censoring=2 * X[:, 5])
        found += fspl.FSPLSelector(fdr=0.1, k=1).fit(X, y).support_[5]
    assert found <= 1


@pytest.mark.parametrize("estimator", [CoxPHSurvivalAnalysis(), IPCRidge()])
def test_an_estimator_may_lack_a_penalty_or_predict_times(patients, estimator):
    X = patients[0][["a", "b"]].assign(ward=["x", "y", "z"] * 100)
    selector = fspl.FSPLSelector(estimator, task="survival", cv=StratifiedKFold(2)).fit(
        X, patients[1]
    )
    assert selector.curve_["score"].min() > 0.6


@pytest.mark.parametrize("column", ["time", "event"])
def test_a_copy_of_the_outcome_is_a_leak(patients, column):
    with pytest.warns(fspl.LeakWarning, match="'copy'"):
        fspl.FSPLSelector(k=1).fit(patients[0].assign(copy=patients[1][column]), patients[1])


def test_a_time_and_a_flag_under_other_names_are_doubted(patients):
    with pytest.warns(UserWarning, match='no time is censored.*task="survival"'):
        fspl.FSPLSelector(k=1).fit(patients[0], patients[1].set_axis(["days", "died"], axis=1))

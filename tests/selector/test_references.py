"""Signals that the tests cannot see, and tables on which the rows cannot tell."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

from fspl_tpot import FSPLSelector, NoSignalWarning, selection_report

both_tasks = pytest.mark.parametrize("task", ["classification", "regression"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise_table(rng, n_rows, n_features):
    return pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")


def target(task, signal, rng, noise=0.5):
    y = signal + noise * rng.normal(size=len(signal))
    return y if task == "regression" else y > np.median(y)


def assert_keeps(selector, names):
    kept = set(selector.get_feature_names_out())
    assert kept >= set(names)
    assert len(kept) <= len(names) + 2


def hospital_stays(rng, n_noise=10, n_rows=1000):
    X = noise_table(rng, n_rows, n_noise)
    stay = rng.integers(1, 15, n_rows)
    X["admitted"] = rng.integers(3000, size=n_rows)
    X["discharged"] = X["admitted"] + stay
    return X, stay


@both_tasks
def test_an_effect_whose_sign_depends_on_a_category_is_kept(task, rng):
    X = noise_table(rng, 1000, 10).assign(ward=rng.choice(list("abc"), 1000))
    sign = X["ward"].map({"a": 1, "b": 0, "c": -1})
    selector = FSPLSelector().fit(X, target(task, X["x0"] + 2 * X["x1"] * sign, rng))
    assert_keeps(selector, ["x0", "x1", "ward"])
    assert selector.curve_.query("selected")["score"].item() > 0.8


@both_tasks
@pytest.mark.parametrize("weight_of_x0", [2, 0])
def test_a_small_difference_of_large_numbers_is_kept(task, weight_of_x0, rng):
    X, stay = hospital_stays(rng, n_noise=10 if weight_of_x0 else 60)
    selector = FSPLSelector().fit(X, target(task, stay + weight_of_x0 * X["x0"], rng))
    assert_keeps(selector, ["admitted", "discharged", "x0"] if weight_of_x0 else X.columns[-2:])
    assert selector.curve_.query("selected")["score"].item() > 0.95
    assert "which the tests had missed" in selector.explain()
    assert "ridge regression" in selector.columns_.loc["discharged", "reason"]


@both_tasks
def test_a_difference_that_all_features_show_brings_in_no_noise(task, rng):
    X = noise_table(rng, 600, 60)
    gap = rng.normal(size=600)
    X["twin"] = X["x1"] + 0.05 * gap
    selector = FSPLSelector().fit(X, target(task, gap + 0.5 * X["x0"], rng, noise=0.3))
    assert_keeps(selector, ["x0", "x1", "twin"])


def test_a_few_missing_values_do_not_hide_a_difference(rng):
    X, stay = hospital_stays(rng)
    X["discharged"] = X["discharged"].mask(X.index < 5)
    selector = FSPLSelector().fit(X, target("regression", stay + 2 * X["x0"], rng))
    assert_keeps(selector, ["admitted", "discharged", "x0"])


def test_an_interaction_with_a_category_is_kept_for_many_classes(rng):
    X = noise_table(rng, 600, 10).assign(ward=rng.choice(list("abc"), 600))
    y = target("regression", X["x1"] * np.where(X["ward"] == "b", 1, -1) + X["x0"] / 2, rng, 0.3)
    columns = FSPLSelector().fit(X, pd.qcut(y, 8, labels=False)).columns_
    assert columns.loc[["x0", "x1", "ward"], "kept"].all()
    assert columns.loc["ward", "rank"] == 3
    assert (columns["stage"] == "reference").sum() <= 2


def test_a_row_of_huge_values_makes_no_copies(rng):
    X = noise_table(rng, 300, 10)
    y = target("regression", X["x0"] + X["x1"] + X["x2"], rng)
    X.loc[3] = 9_999_999_999
    selector = FSPLSelector(k=1).fit(X, y)
    assert_keeps(selector, ["x0", "x1", "x2"])
    assert "no plain model has checked it" in selector.explain()


def test_the_verdict_claims_no_check_that_was_not_made(rng):
    X = noise_table(rng, 19, 2)
    caution = FSPLSelector().fit(X, 2 * X["x0"]).explain().splitlines()[1]
    assert "copy of the target" not in caution
    assert "too few to look for leaks" in caution


def test_counts_with_zeros_can_be_scored_by_their_deviance(rng):
    X = noise_table(rng, 200, 8)
    selector = FSPLSelector(scoring="neg_mean_poisson_deviance", task="regression")
    assert_keeps(selector.fit(X, rng.poisson(np.exp(X["x0"]))), ["x0"])


def test_a_limit_leaves_room_for_what_a_reference_needs(rng):
    X, stay = hospital_stays(rng)
    selector = FSPLSelector(max_features=3).fit(X, target("regression", stay + 2 * X["x0"], rng))
    assert set(selector.get_feature_names_out()) == {"x0", "admitted", "discharged"}


def test_fdr_says_what_its_tests_lose(rng):
    X, stay = hospital_stays(rng)
    selector = FSPLSelector(fdr=0.1).fit(X, target("regression", stay + 2 * X["x0"], rng))
    assert "Much is lost: all features score 0.9" in selector.explain()


def test_the_report_scores_with_the_model_that_sees_the_signal(rng):
    X, stay = hospital_stays(rng, n_noise=4, n_rows=400)
    report = selection_report(X, target("regression", stay + 2 * X["x0"], rng))
    assert report.scores[["selected", "all"]].min(axis=None) > 0.95


def test_all_features_of_a_spectrum_score_what_a_plain_ridge_does(rng):
    wavelengths = np.linspace(0, 1, 120)
    peaks = np.exp(-(((wavelengths - rng.random((25, 1))) / 0.08) ** 2))
    amounts = rng.normal(size=(200, 25))
    baseline = 40 * rng.normal(size=(200, 1)) + 20 * rng.normal(size=(200, 1)) * wavelengths
    X = amounts @ peaks + baseline + 0.01 * rng.normal(size=(200, 120))
    y = amounts[:, :12].sum(axis=1)
    ridge = cross_val_score(RidgeCV(np.geomspace(1e-5, 1e3, 9)), X, y, cv=KFold(5)).mean()
    selector = FSPLSelector(max_features=3).fit(X, y)
    assert selector.curve_["score"].iloc[-1] == pytest.approx(ridge, abs=0.05)
    assert "Much is lost" in selector.explain()


@pytest.mark.slow
def test_the_curve_of_a_rare_class_is_that_of_a_logistic_regression(rng):
    X = rng.normal(size=(48_000, 20))
    y = 0.3 * X[:, :15].sum(axis=1) - 6.0 + rng.logistic(size=len(X)) > 0
    selector = FSPLSelector().fit(X[::2], y[::2])
    kept = selector.transform(X)
    model = LogisticRegression().fit(kept[::2], y[::2])
    expected = roc_auc_score(y[1::2], model.decision_function(kept[1::2]))
    row = selector.curve_.query("selected").iloc[0]
    assert abs(row["score"] - expected) < 2 * row["standard_error"]
    assert selector.support_[:15].sum() >= 13


@both_tasks
def test_rows_that_show_no_signal_lose_only_constants_and_copies(task, rng):
    X = noise_table(rng, 60, 300).assign(constant=1.0)
    X["z_copy"] = 3 * X["x5"] + 1
    y = target(task, np.zeros(60), rng)
    with pytest.warns(NoSignalWarning, match="only constants and copies are dropped"):
        selector = FSPLSelector().fit(X, y)
    assert selector.support_.sum() == 300
    with pytest.warns(NoSignalWarning, match="do not rely on this list"):
        assert FSPLSelector(max_features=7).fit(X, y).support_.sum() == 7


def test_noise_beside_a_required_feature_is_dropped_or_named():
    for rng in map(np.random.default_rng, range(6)):
        X = noise_table(rng, 100, 30).rename(columns={"x0": "age"})
        selector = FSPLSelector(always_keep=["age"], max_features=9)
        selector.fit(X, target("classification", X["age"], rng, noise=1))
        has_weak_feature = (selector.columns_.query("kept")["q_value"] > 0.05).any()
        assert not has_weak_feature or "may be noise" in selector.explain()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_every_exact_copy_of_a_very_wide_table_is_marked(container, rng):
    originals = rng.integers(3, size=(80, 6500)).astype(float)
    originals[0, :50] = np.nan
    X = np.hstack([originals, 2 - originals[:, :1500]])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoSignalWarning)
        columns = FSPLSelector(k=1).fit(container(X), rng.normal(size=80)).columns_
    assert (columns["correlation"] == 1).sum() == 1500
    assert columns["kept"].sum() == 6500


def test_sizes_that_the_estimator_cannot_fit_are_left_out(rng):
    X = noise_table(rng, 150, 10)
    y = target("regression", X["x0"] + X["x1"], rng)
    selector = FSPLSelector(PLSRegression(5), max_features=8, cv=2).fit(X, y)
    assert selector.curve_["size"].min() >= 5
    assert 5 <= selector.support_.sum() <= 8
    assert selection_report(X, y, selector=selector).scores["selected"].min() > 0.7
    with pytest.raises(ValueError, match="PLSRegression cannot be fitted on 3 features or fewer"):
        FSPLSelector(PLSRegression(5), max_features=3).fit(X, y)


def test_a_report_gives_the_held_out_gain_over_the_required_features(rng):
    X = noise_table(rng, 200, 20)
    y = target("regression", X["x0"] + X["x1"], rng)
    report = selection_report(X, y, selector=FSPLSelector(always_keep=["x0"]))
    gain = report.scores["selected"].mean() - report.curve[1].mean()
    assert f"the others add {gain:.3f} on held-out rows (95% interval" in report.selector.explain()

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, cross_val_score

from fspl_tpot import (
    FSPLFormulaClassifier,
    FSPLFormulaRegressor,
    FSPLFormulaSurvival,
    NoSignalWarning,
)


def linear(n_rows, n_features=4, noise=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, X[:, 0] + X[:, 1] + noise * rng.normal(size=n_rows)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_the_estimate_is_that_of_cross_validating_the_whole_estimator(scoring):
    X, y = linear(90)
    folds = KFold(3, shuffle=True, random_state=0)
    estimate = FSPLFormulaRegressor(cv=folds, scoring=scoring).fit(X, y).estimate_
    outside = cross_val_score(FSPLFormulaRegressor(cv=None, scoring=scoring), X, y, cv=folds)
    assert estimate.score == pytest.approx(outside.mean(), abs=0.01)
    assert estimate.low < estimate.score < estimate.high
    assert estimate.scoring == (scoring or "r2")


def test_random_labels_on_a_wide_table_score_as_guessing_does():
    X = np.random.default_rng(0).normal(size=(80, 500))
    y = np.arange(80) % 2
    with pytest.warns(NoSignalWarning):
        fitted = FSPLFormulaClassifier(n_repeats=1).fit(X, y)
    assert fitted.score(X, y) > 0.85
    assert fitted.estimate_.low < 0.5 < fitted.estimate_.high
    assert fitted.columns_["frequency"].mean() < 0.6


def test_the_intervals_hold_what_new_rows_give():
    X, y = linear(5000)
    fitted = FSPLFormulaRegressor(max_features=3, n_repeats=2).fit(X[:200], y[:200])
    estimate = fitted.estimate_
    assert estimate.low < fitted.score(X[200:], y[200:]) < estimate.high
    assert estimate.high - estimate.low < 0.3
    assert fitted.gain_ is None
    assert np.bincount(fitted._folds.rows).tolist() == [2] * 200
    assert np.array_equal(fitted._folds.target.values, y[fitted._folds.rows])

    low, high = fitted.predict_interval(X[200:], level=0.8).T
    assert np.mean((low <= y[200:]) & (y[200:] <= high)) == pytest.approx(0.8, abs=0.06)


def test_a_perfect_score_on_few_rows_is_not_called_certain():
    X, _ = linear(30, 3)
    y = np.arange(30) % 2
    X[:, 0] += 20 * y
    estimate = FSPLFormulaClassifier(cv=3, n_repeats=1).fit(X, y).estimate_
    assert estimate.score == estimate.high == 1
    assert estimate.low < 0.95


def test_survival_without_censoring_has_as_narrow_an_interval_as_its_events_allow():
    X, log_risks = linear(300, 2, noise=0)
    times = np.random.default_rng(1).exponential(np.exp(-log_risks))
    y = pd.DataFrame({"time": times, "event": True})
    estimate = FSPLFormulaSurvival(cv=2, n_repeats=1).fit(X, y).estimate_
    assert estimate.high - estimate.low < 0.15


def test_the_gain_over_required_features_is_shown_only_where_there_is_one():
    X, y = linear(200)
    options = {"max_features": 3, "cv": 3, "n_repeats": 1}
    gain = FSPLFormulaRegressor(always_keep=[0], **options).fit(X, y).gain_
    assert 0 < gain.low < 1 / 3 < gain.high
    gain = FSPLFormulaRegressor(always_keep=[0, 1], **options).fit(X, y).gain_
    assert gain.low <= 0
    assert gain.score < 0.01


def test_survival_has_an_estimate_and_a_gain():
    X, log_risks = linear(400, 3, noise=0)
    times = np.random.default_rng(1).exponential(np.exp(-log_risks))
    y = pd.DataFrame({"time": times.clip(max=2), "event": times < 2})
    fitted = FSPLFormulaSurvival(max_features=2, always_keep=[0], cv=3, n_repeats=1).fit(X, y)
    assert fitted.estimate_.scoring == "concordance"
    assert 0.65 < fitted.estimate_.low < 0.8 < fitted.estimate_.high
    assert fitted.gain_.low > 0


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_the_rows_of_a_subject_do_not_score_each_other(cv):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 3)
    X = rng.normal(size=(40, 100))[subjects] + 0.3 * rng.normal(size=(120, 100))
    with pytest.warns(NoSignalWarning):
        fitted = FSPLFormulaClassifier(max_features=5, cv=cv, n_repeats=1).fit(
            X, subjects % 2, groups=subjects
        )
    assert fitted.estimate_.score < 0.7


def test_folds_in_time_test_only_later_rows_and_are_not_repeated():
    X, y = linear(90)
    folds = FSPLFormulaRegressor(cv=2).fit(X, y, times=np.arange(90))._folds
    assert sorted(folds.rows) == list(range(30, 90))


def test_leave_one_out_is_scored_on_all_rows_together():
    X, y = linear(12, 2, noise=0.1)
    estimate = FSPLFormulaRegressor(cv=LeaveOneOut()).fit(X, y).estimate_
    assert estimate.low < estimate.score < estimate.high < 1
    assert estimate.score > 0.8


def test_the_folds_and_the_jobs_change_neither_the_formula_nor_each_other():
    X, y = linear(60)
    without_folds = FSPLFormulaRegressor(cv=None).fit(X, y)
    one_job = FSPLFormulaRegressor(cv=2, n_repeats=1).fit(X, y)
    two_jobs = FSPLFormulaRegressor(cv=2, n_repeats=1, n_jobs=2).fit(X, y)
    assert one_job.estimate_ == two_jobs.estimate_
    assert np.array_equal(without_folds.predict(X), one_job.predict(X))
    assert without_folds.estimate_ is None
    with pytest.raises(ValueError, match="cv=None"):
        without_folds.predict_interval(X)


def test_a_formula_is_made_even_if_no_time_is_left_for_folds():
    X, y = linear(60)
    with pytest.warns(UserWarning, match="No fold ended"):
        fitted = FSPLFormulaRegressor(max_time_mins=1e-6).fit(X, y)
    assert fitted.estimate_ is None
    assert fitted.score(X, y) > 0.5

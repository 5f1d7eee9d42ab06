"""The page of a formula."""

import html

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.nonparametric import kaplan_meier_estimator

import fspl_tpot
from fspl_tpot import FSPLFormulaClassifier, FSPLFormulaRegressor, FSPLFormulaSurvival, model_report
from fspl_tpot.data.target import SURVIVAL, Target
from fspl_tpot.formula import base
from fspl_tpot.report.formula_methods import methods_paragraph
from fspl_tpot.report.survival_curves import risk_groups

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def table():
    """The features, and a number that two of them predict."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["age", "noise", "hum"])
    X[MARKUP] = rng.choice([MARKUP, "plain", "other"], 200)
    return X, X["age"] + 2 * (X[MARKUP] == MARKUP) + 0.5 * rng.normal(size=200)


def test_a_classifiers_page_comes_from_its_folds_and_ends_with_the_methods(table):
    X, signal = table
    y = np.where(signal > 1, MARKUP, "well")
    formula = FSPLFormulaClassifier(always_keep=["age"], cv=3, n_repeats=2).fit(X, y)
    report = model_report(formula)
    page = report.to_html()
    assert report.interval == (formula.estimate_.low, formula.estimate_.high)
    assert report.verdict.endswith(": better than guessing.")
    assert report.warnings == []
    assert f'id="gain">{formula.gain_.score:+.3f}<' in page
    assert "<script>" not in page

    parts = ["ROC curve", "Calibration", 'id="formula"', " for each ", 'id="methods"']
    assert sorted(parts, key=page.index) == parts
    methods = html.unescape(page.split('id="methods"')[1])
    assert "2 repeats of 3-fold cross-validation" in methods
    assert f"fspl-tpot {fspl_tpot.__version__}" in methods
    assert "Nadeau C, Bengio Y (2003)" in methods
    assert "Cox" not in methods


@pytest.mark.parametrize(("rare", "has_note"), [("ill", True), ("worse", False)])
def test_the_page_says_if_the_formula_is_about_the_other_class(table, rare, has_note):
    X, signal = table
    formula = FSPLFormulaClassifier(cv=2, n_repeats=1).fit(X, np.where(signal > 1, rare, "well"))
    page = model_report(formula).to_html()
    assert (f"an odds ratio below 1, makes “{rare}” more likely" in page) == has_note


def test_the_opening_says_that_a_feature_may_leak(table):
    X, signal = table
    X = X.assign(refund=(signal > 1) * (10 + X["noise"]))
    with pytest.warns(fspl_tpot.LeakWarning):
        formula = FSPLFormulaClassifier(cv=2, n_repeats=1).fit(X, signal > 1)
    report = model_report(formula)
    assert report.summary.endswith("But a feature may give the answer away.")
    assert "To find 100% of “True”, one must also flag 0%" in report.to_html()


def test_a_page_on_survival_names_the_targets_columns(table):
    X, signal = table
    y = pd.DataFrame({"months": np.exp(-signal), "died": X["hum"] > -1})
    formula = FSPLFormulaSurvival(cv=2, n_repeats=1).fit(X, y)
    for report in (model_report(formula), model_report(formula, X, y)):
        assert "according to “months” and “died”" in report.to_html()


def test_a_levels_effect_is_its_written_coefficient():
    plan = np.tile(["basic", "basic", "gold"], 30)
    price = 34_323.4 * (plan == "gold") + np.random.default_rng(0).normal(size=90)
    formula = FSPLFormulaRegressor(cv=2, n_repeats=1).fit(pd.DataFrame({"plan": plan}), price)
    term = model_report(formula)._values["terms"][1]
    assert term["effect"].startswith(f"{float(term['coefficient']):,.0f} higher")


def test_the_methods_describe_the_fit_and_not_later_settings(table):
    formula = FSPLFormulaRegressor(max_features=2, cv=2, n_repeats=1).fit(*table)
    before = methods_paragraph(formula)
    assert "Up to 2 features" in before
    formula.set_params(max_features=7, costs={"age": 3}, cv=None)
    assert methods_paragraph(formula) == before


def test_the_probabilities_of_weighted_classes_come_with_a_warning(table):
    X, signal = table
    formula = FSPLFormulaClassifier(class_weight="balanced", cv=3, n_repeats=1).fit(X, signal > 2)
    (warning,) = model_report(formula).warnings
    assert warning.startswith("The classes were weighted")
    assert warning in formula.explain()


def test_a_formula_from_json_is_reported_on_test_rows(table):
    X, y = table
    fitted = FSPLFormulaRegressor(cv=None).fit(X[:120], y[:120])
    formula = FSPLFormulaRegressor.from_json(fitted.to_json())
    with pytest.raises(ValueError, match="no folds"):
        model_report(formula)
    report = model_report(formula, X[120:][formula.selected_columns_], y[120:])
    assert report.scores.loc["model", "score"] == pytest.approx(fitted.score(X[120:], y[120:]))
    assert "on 80 test rows" in report.verdict
    assert "Residuals" in report.to_html()


@pytest.mark.filterwarnings("ignore::fspl_tpot.NoSignalWarning")
def test_a_survival_page_has_risk_groups_and_admits_to_guessing(table):
    rng = np.random.default_rng(1)
    y = pd.DataFrame({"time": rng.exponential(size=200), "event": rng.random(200) < 0.7})
    report = model_report(FSPLFormulaSurvival(cv=3, n_repeats=1).fit(table[0], y))
    assert "do not show that it beats guessing" in report.warnings[0]
    assert "high risk" in report.to_html()
    assert f"({y['event'].sum()} events)" in report.to_html()


def test_each_risk_group_has_the_curve_of_kaplan_and_meier():
    rng = np.random.default_rng(0)
    times = rng.integers(1, 15, 90).astype(float)
    events = rng.random(90) < 0.7
    target = Target(np.column_stack([times, events]), SURVIVAL)
    *_, high = risk_groups(target, risks=np.arange(90.0))
    expected_times, expected = kaplan_meier_estimator(events[60:], times[60:])
    assert_allclose(high.times, expected_times)
    assert_allclose(high.survival, expected)
    assert high.median_time == expected_times[expected <= 0.5][0]


def test_folds_that_the_time_limit_cut_off_are_admitted(table, monkeypatch):
    run_folds = base.run_folds

    def run_two_folds(procedure, data, folds, *others):
        return run_folds(procedure, data, folds[:2], *others)

    monkeypatch.setattr(base, "run_folds", run_two_folds)
    formula = FSPLFormulaRegressor(cv=10, n_repeats=1).fit(*table)
    page = model_report(formula).to_html()
    assert "estimated by 10-fold cross-validation" in page
    assert "Only 2 of the 10 folds ended" in page
    assert "Only 2 of the 10 folds ended" in formula.explain()
    assert "repeated cross-validation" not in formula.explain()

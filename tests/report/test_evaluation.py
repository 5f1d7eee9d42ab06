"""What the report finds and says, without a browser."""

import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit

from fspl_tpot import FSPLSelector, LeakWarning, NoSignalWarning, SelectionReport, selection_report
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.display.wording import show_number, show_score
from fspl_tpot.report.chart import _ticks
from fspl_tpot.report.feature_plots import draw_picture
from fspl_tpot.report.phrases import show_difference, show_share
from fspl_tpot.report.subject import Subject
from fspl_tpot.selector.explanation import explain_selection
from fspl_tpot.selector.verdict_wording import caution, headline


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def quick(X, y, options=None, **by_row):
    """A report whose selector does not cross-validate."""
    return selection_report(X, y, selector=FSPLSelector(k=1, **options or {}), **by_row)


def text(report):
    return " ".join(html.unescape(report.to_html()).split())


def altered(report, **changes):
    return SelectionReport(report.selector, replace(report._found, **changes), [], "")


@pytest.fixture(scope="module")
def two_signals():
    X = normal(150, 12)
    return quick(X, X[:, 0] + X[:, 1] + normal(150, seed=1), {"max_features": 2})


def test_it_selects_four_times_and_never_on_the_rows_that_score(capsys):
    fitted, trained, scored = [], [], []

    class Selector(FSPLSelector):
        def _fit(self, X, *arguments, **by_row):
            fitted.append(set(X.index))
            return super()._fit(X, *arguments, **by_row)

    class Model(LinearRegression):
        def fit(self, X, y):
            self.rows_ = set(X.index)
            return super().fit(X, y)

        def predict(self, X):
            trained.append(self.rows_)
            scored.append((len(fitted) - 1, set(X.index)))
            return super().predict(X)

    X, times = pd.DataFrame(normal(80, 4)), np.arange(80)
    selector = Selector(Model(), k=1, verbose=1)
    report = selection_report(X, X[0] + X[1], selector=selector, times=times)
    assert len(fitted) == 4
    assert {fit for fit, _ in scored} == {1, 2, 3}
    for rows, (fit, test) in zip(trained, scored, strict=True):
        assert max(rows | fitted[fit]) < min(test)
    assert "Checking on held-out rows" in capsys.readouterr().err
    assert report.selector.verbose == 1
    assert not hasattr(selector, "support_")


@pytest.mark.filterwarnings("ignore::fspl_tpot.NoSignalWarning")
def test_a_selection_from_noise_is_no_better_than_guessing():
    report = quick(normal(60, 1000), normal(60, seed=1))
    assert report.verdict.startswith("These rows show no signal")
    assert report.summary.startswith("These rows show no sign that any feature predicts")
    assert "The kept ones likely score" not in text(report)
    assert report._pictures == []
    assert report.curve.mean().max() < 0.1
    assert "only constants and copies are dropped" in " ".join(report.warnings)
    assert "At a hollow point" in text(report)


def test_two_features_of_twelve_thousand_are_confirmed():
    X = normal(60, 12_000)
    report = quick(X, 2 * X[:, 7777] + X[:, 5] + 0.3 * normal(60, seed=1), {"max_features": 2})
    assert "of 12,000 features do better than all of them" in report.verdict
    assert len(report.to_html()) < 500_000


@pytest.mark.parametrize(
    ("score", "of_all", "margin", "words"),
    [
        (0.7, 0.6, 0.05, "features do better than all of them: R² 0.700 against 0.600 on held"),
        (0.7, 0.705, 0.004, "features do as well as all"),
        (0.7, 0.705, 0.05, "The cost, if any, may be up to 0.055."),
        (0.7, 0.8, 0.05, "do less well than all of them: R² 0.700 against 0.800"),
        (0.04, 0.0, 0.05, "with no clear lead on guessing"),
    ],
)
def test_the_verdict_follows_the_scores(score, of_all, margin, words, two_signals):
    scores = {"score": score, "score_of_all": of_all, "dummy_score": 0.0}
    verdict = replace(two_signals._found.verdict, **scores, margin=margin, dummy_margin=0.05)
    assert headline(verdict).startswith("2 of 12 features ")
    assert words in headline(verdict)
    assert ("Much is lost" in caution(verdict)) == (of_all == 0.8)


def test_the_page_and_explain_have_one_verdict():
    X = normal(200, 12)
    report = quick(X, X[:, :8].sum(axis=1), {"fdr": 0.05, "max_features": 5})
    assert report.verdict == report.selector.explain().splitlines()[0]
    assert report.verdict.startswith("8 of 12 features are related")
    assert report.verdict.endswith("5 of 12 features are kept.")


def test_the_interval_holds_the_true_score(two_signals):
    low, high = two_signals.interval
    assert 0.4 < low < 0.62 < high < 0.8  # No model can explain more than two thirds.
    assert two_signals.warnings == []


def test_the_page_says_when_the_folds_kept_other_sizes(two_signals):
    assert "the selection kept" not in text(two_signals)
    page = text(altered(two_signals, scores=two_signals.scores.assign(kept=[2, 5, 9])))
    sentence = "kept 2 to 9 features, and the score given for the 2 kept features is that of those"
    header, body = page.split("</header>")
    assert sentence in header
    assert sentence in body.partition('id="curve"')[2].partition("</figcaption>")[0]


def test_the_curve_says_what_ten_features_score(two_signals):
    assert 10 in two_signals.curve


def test_the_score_of_all_is_that_of_all_though_the_folds_kept_fewer():
    class KeepsFewerInFolds(FSPLSelector):
        def fit(self, X, y, **by_row):
            self.max_features = 1
            return super().fit(X, y, **by_row)

    X = normal(150, 3)
    selector = KeepsFewerInFolds(LinearRegression())
    report = selection_report(X, X.sum(axis=1) + 0.1 * normal(150, seed=1), selector=selector)
    assert report.columns["kept"].all()
    assert report.scores["all"].min() > 0.98
    assert report.scores["selected"].max() < 0.6


def test_a_target_of_noise_is_not_hidden_among_several():
    X = normal(150, 5)
    y = pd.DataFrame({"sales": X[:, 0] + 0.3 * normal(150, seed=1), "junk": normal(150, seed=2)})
    report = quick(X, y, {"max_features": 1})
    assert report.summary.startswith("The one feature chosen from 5 predicts the 2 targets as a")
    assert "No single feature is clearly related to “junk”." in report.warnings


def test_the_opening_says_that_a_feature_may_leak():
    X = pd.DataFrame(normal(150, 3), columns=["refund", "a", "b"])
    y = X["a"] + normal(150, seed=1) > 0
    X["refund"] = y * (10 + X["refund"])
    with pytest.warns(LeakWarning):
        report = quick(X, y)
    assert report.summary.endswith("But a feature may give the answer away.")


def test_a_weighted_share_is_called_so():
    X = normal(160, 2)
    y = np.where(X[:, 0].argsort().argsort() >= 120, "yes", "no")
    y[:2] = "yes"
    page = text(quick(X, y, sample_weight=np.where(y == "yes", 1, 4)))
    share = np.sum(y == "yes") / np.sum(np.where(y == "yes", 1, 4))
    assert f"{share:.0%} in all rows, by weight" in page
    assert "percentages count each row by its weight" in page


def test_the_kept_list_has_one_score_and_one_stability():
    X = normal(90, 1) + normal(90, 15, seed=1)
    selector = FSPLSelector(LinearRegression(), max_features=3, cv=2)
    report = selection_report(X, X.sum(axis=1) + 8 * normal(90, seed=2), selector=selector)
    doubt = report.warnings[-1]
    assert doubt.startswith("The list is uncertain")
    assert f'data-doubt="{doubt}" checked' in text(report)
    assert report.curve[3].tolist() == report.scores["selected"].tolist()


def test_fdr_may_keep_nothing():
    with pytest.warns(NoSignalWarning):
        report = quick(normal(90, 10), np.arange(90) % 2, {"fdr": 0.01})
    assert report.verdict.endswith("better than chance in them. 0 of 10 features are kept.")
    assert report.warnings[0] in text(report)
    assert "nan" not in text(report).partition("<script")[0]


def test_copies_that_fdr_keeps_together_are_shown():
    X = pd.DataFrame(normal(120, 4), columns=list("abcd")).assign(twin=lambda X: -3 * X["a"])
    report = quick(X, X["a"] + normal(120, seed=1) > 0, {"fdr": 0.01})
    assert report.verdict.startswith("2 of 5 features are related to the target")
    assert {*report.columns["duplicates"].dropna().items()} in ({("a", "twin")}, {("twin", "a")})


def test_copies_are_found_at_the_end_of_a_wide_ranking():
    X = normal(100, 4000)
    X[:, 3990], X[:, 3995], X[:, 2] = -X[:, 3500], np.exp(X[:, 3500]), X[:, 0] + 0.2 * X[:, 1]
    found = FSPLSelector(k=1, max_features=1).fit(X, X[:, 0] > 0).columns_["duplicates"].dropna()
    assert found.pop("x2") == "x0"
    assert {*found, *found.index} == {"x3500", "x3990", "x3995"}


def test_groups_show_what_they_buy_and_stay_whole_on_the_curve():
    X = pd.DataFrame(normal(150, 8), columns=list("abcdefgh"))
    selector = FSPLSelector(
        LinearRegression(),
        scoring="neg_mean_absolute_error",
        tolerance=5,
        always_keep=["h"],
        feature_groups={"lab": ["a", "b", "c"], "survey": ["d", "e"]},
        costs={"lab": 7.5, "f": 2},
    )
    report = selection_report(X, 100 * X["a"] + 20 * normal(150, seed=1), selector=selector)
    groups = report.feature_groups
    assert groups.loc["lab", ["features", "cost", "kept"]].tolist() == [3, 7.5, True]
    assert groups.loc["lab", "gain"] > 40 > 3 > groups.loc[["survey", "f"], "gain"].abs().max()
    assert report.curve.columns[:2].tolist() == [1, 4]
    assert -20 < report.interval[0] < report.interval[1] - 1 < -11  # The noise alone gives -16.
    assert "at a cost of 8.5" in text(report)
    assert "What each group buys" in text(report)


@pytest.mark.filterwarnings("ignore::fspl_tpot.NoSignalWarning")
def test_folds_and_intervals_respect_groups():
    X, y, people = (np.repeat(a, 15, axis=0) for a in (normal(20, 9), np.arange(20) % 2, range(20)))
    X += 0.3 * normal(300, 9, seed=1)
    leaky, grouped = (quick(X, y, groups=groups) for groups in (None, people))
    assert grouped.scores["all"].mean() < 0.7 < leaky.scores["all"].mean()
    assert np.ptp(grouped.interval) > 0.2  # As 300 independent rows, it would be 0.13.


def test_weights_count_in_the_scores():
    X, weights = normal(200, 3), np.tile([1, 1e-3], 100)
    y = np.where(weights == 1, X[:, 0], -X[:, 0]) + 0.5 * normal(200, seed=1) > 0
    report = quick(X, y, {"estimator": LogisticRegression()}, sample_weight=weights)
    assert report.interval[0] > 0.8


def test_a_rare_level_counts_in_the_score_and_the_picture():
    level = np.r_[np.zeros(24, int), 1 + np.arange(576) % 96]
    X = pd.DataFrame({"shop": [f"shop {i}" for i in level], "noise": normal(600)})
    report = quick(X, level == 0, {"max_features": 1})
    assert report.scores["selected"].mean() > 0.95
    assert report._pictures[0].bars[0] == ("shop 0", "100%", 1, 24)


def test_the_selectors_own_folds_are_the_outer_ones():
    X = normal(80, 5)
    report = quick(sparse.csr_array(X), X[:, 0] + X[:, 1], {"cv": list(KFold(2).split(X))})
    assert len(report.scores) == 2
    assert "The scores are those of a kernel ridge regression" in text(report)


def test_a_leak_is_marked_and_voids_the_score():
    X = pd.DataFrame(normal(90, 3), columns=list("abc"))
    with pytest.warns(LeakWarning):
        report = quick(X.assign(outcome=X["a"] > 0), X["a"] > 0)
    assert "scores are meaningless: the target has a copy, 'outcome'" in report.verdict
    assert text(report).count("Drop 'outcome' unless") == 3  # Wherever the list is.
    assert '"Leak"' in text(report)


def test_folds_of_one_label_are_scored_together():
    groups, X = np.arange(80) // 20, normal(80, 4)
    X[:, 0] += 20 * (groups % 2)
    report = selection_report(X, groups % 2, selector=FSPLSelector(cv=PredefinedSplit(groups)))
    assert report.scores["selected"].tolist() == [pytest.approx(1, abs=0.01)]
    page = text(report).partition("<script")[0]
    assert all(part in page for part in ("scored together", ">Possible leak</mark>", "in 4 folds"))
    assert "nan" not in page


def test_another_kind_of_selector_is_refused():
    with pytest.raises(ValueError, match="selector must be an FSPLSelector"):
        selection_report(normal(20, 2), normal(20), selector=LinearRegression())


def test_pictures_have_ranges_dates_levels_and_missing_values():
    X = pd.DataFrame(
        {
            "dose": [*np.arange(50.0) / 2, *[np.nan] * 10],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(60) // 30, "D"),
            "ward": ["a"] * 28 + ["b"] * 30 + ["Ann's own"] * 2,
        }
    )
    data = validate_input(X, np.arange(60) / 10)
    dose, day, ward = (draw_picture(data, i, Subject()) for i in range(3))
    assert dose.caption == "Average of the target; the line is 2.95 in all rows"
    assert dose.finding.endswith("is 5.45 for “(missing)”, and 0.45 for “0 to 4.5”.")
    assert dose.bars[0] == ("0 to 4.5", "0.45", pytest.approx(-1), 10)
    assert dose.bars[-1] == ("(missing)", "5.45", pytest.approx(1), 10)
    assert [bar[0] for bar in day.bars] == ["2024-01-01", "2024-01-02"]
    assert [bar[0] for bar in ward.bars] == ["a", "b", "(others)"]
    assert ward.bars[-1] == ("(others)", "", 0, 2)  # Two rows get no bar.


def test_a_picture_is_about_the_rarer_class_and_admits_to_luck():
    X = normal(200, 2)
    data = validate_input(X, (X[:, 0] + normal(200, seed=1) > -1).astype(int))
    signal, noise = (draw_picture(data, i, Subject()) for i in range(2))
    assert signal.caption.startswith("Share of “0”")
    assert "luck" not in signal.finding
    assert noise.finding.endswith("That difference could be luck.")


def test_a_date_is_drawn_by_the_part_that_matters():
    day = pd.Series(pd.date_range("2024-01-01", periods=140))
    y = 3 * (day.dt.day_name() == "Sunday") + normal(140)
    picture = draw_picture(validate_input(day.to_frame("day"), y), 0, Subject())
    assert picture.feature == "day, by weekday"
    assert max(picture.bars, key=lambda bar: bar.reach).label == "Sunday"


def test_kept_text_is_named_and_never_quoted():
    words = np.random.default_rng(0).choice(
        [f"secret{letter}" for letter in "abcdefghijkl"], size=(150, 4)
    )
    X = pd.DataFrame({"note": [" ".join(row) for row in words], "age": normal(150)})
    report = quick(X, 2 * (words == "secreta").any(axis=1) + X["age"] + normal(150, seed=1))
    assert report.columns.loc["note", "kept"]
    assert [picture.feature for picture in report._pictures] == ["age"]
    assert "secret" not in text(report)


def test_a_feature_that_resamples_drop_is_not_called_strong(two_signals):
    columns = two_signals.columns.copy()
    columns.loc["x0", "frequency"] = 0.0
    verdict = two_signals._found.verdict
    lines = list(explain_selection(verdict, columns, two_signals.selector.curve_))
    assert "The strongest is 'x1'." in lines
    page = text(altered(two_signals, columns=columns)).partition("<script")[0]
    assert page.count("among the best.") == page.count("other rows would mostly not keep it") == 1


def test_shares_and_differences_are_not_rounded_into_something_else():
    shares = [show_share(share) for share in (0, 0.004, 0.25, 0.996, 1)]
    assert shares == ["0%", "0.4%", "25%", "99.6%", "100%"]
    assert show_difference(0.02, 0.01, 0.01) == "0.010 to 0.030 higher"
    assert show_difference(-0.02, 0.01, 0.01) == "0.010 to 0.030 lower"
    assert show_difference(-0.01, 0.02, 0.01) == "from 0.030 lower to 0.010 higher"


def test_numbers_read_well_at_any_scale():
    assert [show_number(v) for v in (0, 0.01234, 123456.7, 2e-9)] == [
        "0",
        "0.0123",
        "123,457",
        "2e-09",
    ]
    assert [show_score(-12345.678, 150), show_score(-1e-4, 0.01)] == ["-12,346", "0.000"]
    assert [show_score(-2.5e-5, 1e-6), show_score(-4.97e8, 4e7)] == ["-0.0000250", "-4.97e8"]


@pytest.mark.parametrize(("low", "high"), [(0.61, 0.97), (1, 1), (-9e7, -2e5), (0, 0), (-1, 0.2)])
def test_ticks_span_the_scores(low, high):
    ticks = _ticks(low, high)
    assert ticks[0] <= low <= high <= ticks[-1] + 1e-9
    assert 2 <= len(ticks) <= 8

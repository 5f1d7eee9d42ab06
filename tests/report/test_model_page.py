"""What the page on a search's model finds and says, without a browser."""

import html
import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fspl_tpot import model_report
from fspl_tpot.data.target import CLASSIFICATION, Target
from fspl_tpot.report.class_charts import class_charts, describe_decisions, describe_rule
from fspl_tpot.report.evidence import Lead
from fspl_tpot.report.model_wording import Standing, against_linear, standing_concerns

CLEAR = Lead(0.2, 0.1)
TIE = Lead(-0.01, 0.1)


def text(report):
    return " ".join(html.unescape(report.to_html()).split())


def test_a_good_ranking_counts_though_accuracy_shows_nothing(claims, claims_search):
    X, y = claims.X_test, claims.y_test
    report = model_report(claims_search, X, y)
    roc_auc = roc_auc_score(y == "fraud", claims_search.predict_proba(X)[:, 0])
    assert report.scores.loc["dummy", "lead"] < report.scores.loc["dummy", "margin"]
    assert "probabilities predict “claim” better than guessing, by more than luck" in report.summary
    assert f'id="ranking">{roc_auc:.3f}<' in text(report)
    assert "do not show that its accuracy is better" in report.warnings[0]


def test_a_perfect_ranking_of_a_few_rows_could_be_luck(claims, claims_search):
    rows = claims.X_test["amount"].sort_values().index[[0, 1, -1]]
    report = model_report(claims_search, claims.X_test.loc[rows], ["honest", "honest", "fraud"])
    assert report.summary.endswith("any lead could be luck.")


def test_a_single_group_shows_nothing_of_other_groups(prices, prices_search):
    report = model_report(prices_search, prices.X_test, prices.y_test, groups=np.zeros(84))
    assert report.summary.endswith("any lead could be luck.")
    assert "These rows give no range" in text(report)


@pytest.mark.parametrize("has_groups", [False, True])
def test_the_order_of_the_rows_changes_nothing(claims, claims_search, has_groups):
    def page(order):
        by_row = {"groups": order // 2, "sample_weight": 1 + order % 3} if has_groups else {}
        X, y = claims.X_test.iloc[order], claims.y_test.iloc[order]
        return model_report(claims_search, X, y, **by_row).to_html()

    assert page(np.arange(84)) == page(np.random.default_rng(0).permutation(84))


@pytest.mark.parametrize(("positive", "label"), [(None, "fraud"), ("honest", "honest")])
def test_misses_are_counted_for_the_positive_class(claims, claims_search, positive, label):
    X, y = claims.X_test, claims.y_test
    page = text(model_report(claims_search, X, y, positive=positive))
    is_flagged = claims_search.predict(X) == label
    found = (is_flagged & (y == label)).sum()
    assert f"It finds {found} of {(y == label).sum()} “{label}” rows" in page
    assert f"wrongly flags {is_flagged.sum() - found} of {(y != label).sum()} other rows" in page
    assert f"most likely to be “{label}”" in page
    assert f"Predicted share of “{label}”" in page


def test_positive_must_be_a_class(claims, claims_search, prices, prices_search):
    with pytest.raises(ValueError, match="the classes are 'fraud' and 'honest'"):
        model_report(claims_search, claims.X_test, claims.y_test, positive="yes")
    with pytest.raises(ValueError, match="the task is regression"):
        model_report(prices_search, prices.X_test, prices.y_test, positive=1)


def test_errors_are_in_the_targets_unit_and_noise_gets_no_picture(prices, prices_search):
    report = model_report(prices_search, prices.X_test, prices.y_test)
    errors = np.abs(prices_search.predict(prices.X_test) - prices.y_test)
    shown = re.search(r"Half of its predictions are within ([\d.]+)", text(report))[1]
    assert float(shown) == pytest.approx(errors.quantile(0.5, "lower"), abs=0.05)
    assert "relies most on “area”" in text(report)
    assert {picture.feature for picture in report._values["pictures"]} == {
        *prices.X_test.columns[:3]
    }


def test_groups_widen_the_interval(prices, prices_search):
    rows = np.arange(20).repeat(4)
    X = prices.X_test.iloc[rows] + 0.01 * np.random.default_rng(0).normal(size=(80, 5))
    X["noise"] = np.random.default_rng(1).normal(scale=3, size=80)
    X["hum"] = np.random.default_rng(2).normal(scale=3, size=80)
    y = prices.y_test.iloc[rows]
    alone, grouped = (model_report(prices_search, X, y, groups=given) for given in (None, rows))
    assert np.ptp(grouped.interval) > 1.2 * np.ptp(alone.interval)


@pytest.mark.parametrize(
    ("in_score", "in_ranking", "words", "is_concern"),
    [
        (CLEAR, CLEAR, "It clearly beats a plain linear model", False),
        (Lead(0.01, 0.1), TIE, "do not show that it beats a plain linear model", False),
        (TIE, CLEAR, "It ranks the rows clearly better", False),
        (TIE, TIE, "A plain linear model does as well", True),
        (Lead(-0.2, 0.1), TIE, "A plain linear model does better", True),
    ],
)
def test_the_page_says_when_the_simpler_model_will_do(in_score, in_ranking, words, is_concern):
    standing = Standing(
        noun="model",
        metric="accuracy",
        on_guessing=CLEAR,
        on_linear=in_score,
        ranking_on_linear=in_ranking,
    )
    concerns = standing_concerns(standing)
    assert words in " ".join([against_linear(standing), *concerns])
    assert bool(concerns) == is_concern


def test_weights_count_in_the_shares_and_not_in_the_counts():
    weights = np.array([3.0, 1, 1, 1, 1, 3])
    target = Target(np.array([1, 1, 0, 0, 0, 0]), CLASSIFICATION, np.array(["no", "yes"]), weights)
    assert describe_decisions(target, np.array([1, 0, 0, 0, 0, 1]), 1) == (
        "It finds 1 of 2 “yes” rows (75% by weight), misses 1, and wrongly flags 1 of 4 other "
        "rows (50% by weight)."
    )
    risk = np.array([0.9, 0.3, 0.1, 0.1, 0.2, 0.7])
    roc, calibration = class_charts(target, np.column_stack([1 - risk, risk]), 1)
    assert roc.finding == "To find 100% of “yes”, one must also flag 50% of the other rows."
    assert calibration.finding.endswith("80% were expected to be so, and 50% are.")
    assert describe_rule(target, 0, threshold=0.3).endswith("“no” if its probability is above 70%.")

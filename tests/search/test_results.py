"""What a fitted search shows: its frontier, leaderboard, importances, plots and explanation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

import fspl_tpot as fspl

pytestmark = pytest.mark.xdist_group("results")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 12)), columns=[*"abcdefghijk", "$<b>$"])
Y = X[list("abcd")] @ [3, 2, 1, 1] + 0.5 * RNG.normal(size=400)


@pytest.fixture(scope="module")
def search():
    learners = {name: fspl.LEARNERS[name] for name in ("ridge", "linear", "tree")}
    search = fspl.FSPLSearchRegressor(population_size=24, generations=1, cv=2, learners=learners)
    return search.fit(X[:300], Y[:300])


@pytest.fixture(scope="module", params=["search", "automl"])
def fitted(request):
    if request.param == "search":
        return request.getfixturevalue("search")
    return fspl.FSPLTPOTRegressor(population_size=4, generations=0, cv=2).fit(X[:300], Y[:300])


def test_each_row_of_the_frontier_is_a_model_that_reads_those_features(search):
    frontier = search.frontier_
    assert frontier["features"][:2].tolist() == [["a"], ["a", "b"]]
    for row in frontier.itertuples():
        model = search.with_max_features(row.size)
        assert model.selected_columns_ == row.features
        assert model.score(X[row.features][300:], Y[300:]) == pytest.approx(row.score, abs=0.12)
    assert len(search.frontier_) == len(frontier)


def test_a_smaller_model_has_an_ensemble_only_if_its_search_has(search):
    assert search.with_max_features(2).ensemble_.get_support().sum() == 2
    single = clone(search).set_params(ensemble=False, generations=0).fit(X[:300], Y[:300])
    smaller = single.with_max_features(2)
    assert smaller.ensemble_ is None
    (member,) = smaller.leaderboard_.query("weight > 0").itertuples()
    assert member.features == len(smaller.selected_columns_) == 2
    assert smaller.explain().endswith(f"100%  {member.pipeline}")


def test_the_leaderboard_is_sorted_and_its_weights_add_up(fitted):
    board = fitted.leaderboard_
    assert board["score"].is_monotonic_decreasing
    assert board["score"][0] >= fitted.best_score_ - 1e-9
    assert board["weight"].sum() == pytest.approx(1, abs=0.01)


def test_the_importances_follow_the_truth_and_are_saved(fitted):
    importances = pd.Series(fitted.feature_importances_, X.columns)
    assert importances.nlargest(2).index.tolist() == ["a", "b"]
    assert importances[4:].abs().max() < 0.02 < importances[:4].min()
    assert pickle.loads(pickle.dumps(fitted)).explain() == fitted.explain()


def test_a_notebook_shows_the_verdict_and_explain_as_text(fitted):
    explanation = fitted.explain()
    assert repr(explanation) == str(explanation)
    assert "It relies most on 'a'" in explanation
    assert explanation.splitlines()[0] in fitted._repr_mimebundle_()["text/html"]


def test_each_plot_draws_its_numbers_on_the_given_axes(search):
    selector = fspl.FSPLSelector(cv=2).fit(X, Y)
    for plot, expected in (
        (search.plot_frontier, search.frontier_["score"].max()),
        (search.plot_progress, search.history_["score"].max()),
        (selector.plot_curve, selector.curve_["score"].max()),
    ):
        ax = Figure().subplots()
        assert plot(ax=ax) is ax
        assert any(expected in np.asarray(line.get_ydata()) for line in ax.lines)
    for model in (search, selector):
        ax = model.plot_importances(ax=Figure().subplots())
        ax.figure.draw_without_rendering()
        assert ax.get_yticklabels()[-1].get_text() == "a"


def test_the_report_scores_the_model_beside_two_baselines(fitted):
    report = fspl.model_report(fitted, X[300:], Y[300:])
    assert report.scores.loc["model", "score"] == pytest.approx(fitted.score(X[300:], Y[300:]))
    assert report.scores.loc["dummy", "score"] == pytest.approx(0, abs=0.05)
    assert report.scores.loc["linear", "score"] > 0.95
    assert "on 100 test rows: the model is better than guessing" in report.verdict
    assert not any("fitted on many of these rows" in text for text in report.warnings)
    assert "Residuals" in report.to_html()


def test_the_report_knows_training_rows(search):
    assert "fitted on many of these rows" in fspl.model_report(search, X[:100], Y[:100]).warnings[0]


def test_the_report_gives_a_very_low_score_as_it_is(search):
    report = fspl.model_report(search, X[300:], Y[300:] + 20)
    assert report.scores.loc["model", "score"] == pytest.approx(search.score(X[300:], Y[300:] + 20))


def test_a_feature_has_an_importance_though_fewer_rows_select_its_twin():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(150, 2))
    table = np.repeat(signal, 30, axis=1) + 0.3 * rng.normal(size=(150, 60))
    search = fspl.FSPLSearch(max_features=2, generations=0, population_size=3, cv=2)
    search.fit(table, signal.sum(axis=1) > 0)
    assert fspl.used_features(search, 60).tolist() == search.support_.tolist()
    assert np.flatnonzero(search.feature_importances_ > 0.08).tolist() == [
        *np.flatnonzero(search.support_)
    ]


def test_a_vote_in_one_of_tpots_pipelines_is_listed_member_by_member(wide):
    vote = fspl.VotingLearner("ridge:weight=3+linear:C=0.1:keep=0.5")
    search = fspl.FSPLTPOTClassifier(seeds=[vote, DummyClassifier()], mode="cold", cv=2)
    search.set_params(population_size=2, generations=0).fit(*wide)
    *_, heading, first, second = search.explain().splitlines()
    assert heading.endswith("VotingLearner(learners=...), a vote of")
    assert first.strip() == "ridge(), weight 3"
    assert second.strip() == "guided(keep=0.5) -> linear(C=0.1), weight 1"

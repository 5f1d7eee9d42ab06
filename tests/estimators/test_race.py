import dataclasses

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import make_scorer, mean_squared_error

from fspl_tpot import FSPLSelector, PipelineSpec, recommend
from fspl_tpot.data.containers import column_names
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.estimators.downstream import DownstreamModel
from fspl_tpot.estimators.race import Race
from fspl_tpot.selection.constraints import Constraints

ONE, HALF, ALL = (PipelineSpec("fisher", "none", keep) for keep in (1, 0.5, 1.0))


def race(X, y, regrets, doubt, scoring=None):
    advice = dataclasses.replace(
        recommend(X, y),
        pipelines=list(regrets),
        regrets=list(regrets.values()),
        _prior_deviations=np.full(len(regrets), doubt),
    )
    data, limits = validate_input(X, y), Constraints.of(column_names(X), None, None)
    contest = Race(data, DownstreamModel(None, scoring, data.target), limits, seed=0)
    return contest.run(advice, data.split(3, seed=0), None)


@pytest.fixture
def all_matter():
    X = np.random.default_rng(0).normal(size=(900, 8))
    return X, X.sum(axis=1)


def test_clear_evidence_overrules_the_prior(all_matter):
    X, total = all_matter
    assert race(X, total > 0, {ONE: 0.0, ALL: 0.5}, doubt=1.0)["regret"].argmin() == 1


def test_a_sure_prior_is_not_raced(all_matter):
    X, total = all_matter
    result = race(X, total > 0, {ALL: 0.0, HALF: 3.0}, doubt=0.5)
    assert result["folds"].tolist() == [0, 0]
    assert result["regret"].tolist() == [0.0, 3.0]


def test_rows_that_cannot_tell_are_not_asked(all_matter):
    X, total = all_matter
    few, many = (race(X[:n], total[:n] > 0, {ALL: 0.0, HALF: 0.4}, doubt=0.6) for n in (30, 900))
    assert not few["folds"].any()
    assert many["folds"].all()


def test_a_clear_loser_is_dropped_after_one_fold(all_matter):
    X, total = all_matter
    twin = PipelineSpec("su", "none", 1.0)
    assert race(X, total > 0, {ALL: 0, ONE: 0.1, twin: 0.1}, 1.0)["folds"].tolist() == [3, 1, 3]


@pytest.mark.parametrize(
    "scoring", ["neg_mean_absolute_error", make_scorer(mean_squared_error, greater_is_better=False)]
)
def test_the_unit_of_an_error_does_not_matter(all_matter, scoring):
    X, total = all_matter
    small, large = (
        race(X, total * unit, {HALF: 0.0, ALL: 0.5}, 1.0, scoring)["regret"] for unit in (2**-10, 8)
    )
    assert small.tolist() == pytest.approx(large.tolist(), rel=1e-3)
    assert small.argmin() == 1


def test_small_classes_give_one_warning():
    X = np.random.default_rng(0).normal(size=(11, 4))
    with pytest.warns(UserWarning, match=r"fewer rows .*\['c'\]") as caught:
        FSPLSelector().fit(X, list("aaaaabbbbbc"))
    assert len(caught) == 1


def test_the_winner_decides_and_jobs_do_not(wide):
    one, two = (FSPLSelector(scoring="f1", n_jobs=jobs).fit(*wide) for jobs in (1, 2))
    assert one.race_["folds"].max() == 3
    assert_frame_equal(one.race_, two.race_)
    assert (one.best_spec_.to_selector().fit(*wide).get_support() == one.get_support()).all()

"""What a search says of new rows: its estimate of the score, and a regressor's intervals."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer

from fspl_tpot import LEARNERS, FSPLSearchRegressor, FSPLTPOTRegressor
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.held_out import HeldOut
from fspl_tpot.learners.ensemble_selection import Candidate
from fspl_tpot.search.estimate import choose_again, optimism

RIDGE = {"learners": {"ridge": LEARNERS["ridge"]}, "population_size": 2, "generations": 0}


def rows(n_rows, seed):
    """The best R² is a half."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, X[:, 0] + rng.normal(size=n_rows)


def guessers(n_candidates, groups=None):
    """Candidates whose probabilities are random, on 100 rows."""
    rng = np.random.default_rng(0)
    data = validate_input(rng.normal(size=(100, 1)), np.arange(100) % 2, groups=groups)
    held_out = HeldOut(data, [np.arange(100)], scorer=None)
    candidates = []
    for number, share in enumerate(rng.uniform(0.3, 0.7, size=(n_candidates, 100))):
        outputs = np.column_stack([1 - share, share])
        candidates.append(Candidate.of(None, str(number), outputs, 0.0, data.target))
    return candidates, held_out


def test_the_luck_of_the_best_of_many_guessers_is_taken_off():
    candidates, held_out = guessers(200)
    best = min(candidates, key=lambda candidate: candidate.loss)
    score = held_out.score(best.outputs).mean
    luck = optimism(best.outputs, 0.5, choose_again(candidates, 1, held_out), held_out)
    assert score > 0.62
    assert score - luck == pytest.approx(0.5, abs=0.08)


def test_a_model_that_had_no_rival_has_no_optimism():
    candidates, held_out = guessers(1)
    choices = choose_again(candidates, 1, held_out)
    assert optimism(candidates[0].outputs, 0.5, choices, held_out) == 0


def test_the_rows_of_a_group_are_left_out_together():
    groups = np.arange(100) // 4
    candidates, held_out = guessers(3, groups)
    choices = choose_again(candidates, 1, held_out)
    assert choices
    for choice in choices:
        assert set(np.bincount(groups[choice.rows])) == {0, 4}


@pytest.fixture(
    scope="module",
    params=[
        FSPLSearchRegressor(**RIDGE),
        FSPLSearchRegressor(ensemble=False, **RIDGE),
        FSPLTPOTRegressor(seeds=[Ridge(), Ridge(9)], mode="cold", population_size=2, generations=0),
    ],
    ids=["ensemble", "single", "tpot"],
)
def search(request):
    return pickle.loads(pickle.dumps(request.param.fit(*rows(600, 0))))


def test_the_estimate_holds_the_score_on_new_rows_and_leads_the_explanation(search):
    score, low, high, scoring = search.estimate_
    assert low < search.score(*rows(5000, 1)) < high < low + 0.25
    assert scoring == "r2"
    first_line = search.explain().splitlines()[0]
    assert f"R² {score:.3f} on new rows (95% interval {low:.3f} to {high:.3f})" in first_line


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_an_interval_holds_its_share_of_new_rows(search, level):
    X, y = rows(5000, 1)
    low, high = search.predict_interval(X, level).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=0.04)


def test_a_level_in_percent_is_refused(search):
    with pytest.raises(ValueError, match="between 0 and 1"):
        search.predict_interval(rows(5, 1)[0], level=90)


def test_a_scorer_that_sums_gets_the_estimate_of_the_mean_times_a_folds_rows():
    estimates = []
    for combine in (np.sum, np.mean):
        cost = make_scorer(lambda y, found, how=combine: -how(np.abs(y - found)))
        search = FSPLSearchRegressor(scoring=cost, cv=4, **RIDGE).fit(*rows(200, 0))
        estimates.append(np.array(search.estimate_[:3]))
    assert estimates[0] == pytest.approx(50 * estimates[1])


def test_a_smaller_model_has_its_own_estimate_and_intervals():
    X, _ = rows(300, 0)
    search = FSPLSearchRegressor(**RIDGE).fit(X, X.sum(axis=1))
    small = search.with_max_features(1)
    assert small.estimate_.high < 0.6 < 0.99 < search.estimate_.low
    assert np.ptp(small.predict_interval(X[:1])) > 4 > 0.1 > np.ptp(search.predict_interval(X[:1]))

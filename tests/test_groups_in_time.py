"""Subjects with several visits, given as ``groups`` and ``times`` together."""

import numpy as np
import pandas as pd
import pytest

import fspl_tpot as fspl
from fspl_tpot.data.splits import make_folds
from fspl_tpot.data.target import REGRESSION, Target

#: The visits by which each subject starts later than the one before.
DELAYS = {"together": 0, "staggered": 1, "one after another": 8}


def visits(delay, n_subjects=40):
    groups = np.repeat(np.arange(n_subjects), 8)
    return groups, np.tile(np.arange(8), n_subjects) + delay * groups


def folds_of(groups, times):
    target = Target(np.arange(len(groups), dtype=float), REGRESSION)
    return make_folds(target, 5, seed=0, groups=groups, times=times)


@pytest.mark.parametrize("layout", DELAYS)
@pytest.mark.parametrize("n_subjects", [2, 3, 40])
def test_a_fold_trains_on_earlier_rows_of_other_subjects(layout, n_subjects):
    groups, times = visits(DELAYS[layout], n_subjects)
    folds = folds_of(groups, times)
    assert len(folds) == 5 or n_subjects < 5
    for train, test in folds:
        assert set(groups[train]).isdisjoint(groups[test])
        assert times[train].max() < times[test].min()
        assert len(train) >= np.count_nonzero(times < times[test].min()) / 3


def test_subjects_that_are_seen_together_take_turns():
    groups, times = visits(0)
    tested = [set(groups[test]) for _, test in folds_of(groups, times)]
    assert [len(subjects) for subjects in tested] == [20] * 5
    assert len(tested[0] | tested[1]) == 40


def test_subjects_that_follow_each_other_are_tested_on_all_later_rows():
    groups, times = visits(8)
    tested = np.concatenate([test for _, test in folds_of(groups, times)])
    assert tested.tolist() == list(range(54, 320))


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(320, 4)), columns=list("abcd"))
    groups, times = visits(0)
    y = 3 * X["a"] + rng.normal(size=40)[groups] + 0.5 * rng.normal(size=320)
    return X, y, {"groups": groups, "times": times}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_selector_and_its_report_take_both(study, task):
    X, y, by_row = study
    report = fspl.selection_report(X, y if task == "regression" else y > 0, **by_row)
    assert report.selector.columns_.loc["a", "q_value"] < 0.001
    assert report.scores["selected"].mean() > 0.7


def test_a_search_takes_both(study):
    X, y, by_row = study
    search = fspl.FSPLSearchRegressor(generations=0, population_size=4, random_state=0)
    assert search.fit(X, y, **by_row).best_score_ > 0.6

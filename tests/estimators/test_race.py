import dataclasses

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from fspl_tpot import FSPLSelector, PipelineSpec, recommend
from fspl_tpot.estimators.race import race
from fspl_tpot.tables.folds import make_folds


def winner(X, y, specs, regrets):
    advice = recommend(X, y, scoring="next_model_auc")
    advice = dataclasses.replace(advice, pipelines=specs, regrets=regrets, _doubt=1.0)
    return race(X, y, advice, make_folds(y, 3, seed=0), 0, None)["regret"].argmin()


def test_clear_evidence_overrules_the_prior():
    X = np.random.default_rng(0).normal(size=(1500, 8))
    y = (X.sum(axis=1) > 0).astype(int)
    assert winner(X, y, [PipelineSpec(keep=1), PipelineSpec(keep=1.0)], [0.0, 2.0]) == 1


def test_noise_does_not():
    specs = [PipelineSpec("su", "tree", 0.1), PipelineSpec(keep=1.0), PipelineSpec("variance")]
    winners = []
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(40, 30))
        winners.append(winner(X, np.arange(40) % 2, specs, [0.0, 2.0, 2.0]))
    assert winners == [0] * 5


def test_small_classes_give_one_warning():
    X = np.random.default_rng(0).normal(size=(11, 4))
    with pytest.warns(UserWarning, match=r"fewer rows .*\['c'\]") as caught:
        FSPLSelector().fit(X, list("aaaaabbbbbc"))
    assert len(caught) == 1


def test_the_winner_decides_and_jobs_do_not(mixed):
    one, two = (FSPLSelector(n_jobs=jobs).fit(*mixed) for jobs in (1, 2))
    assert_frame_equal(one.race_, two.race_)
    assert (one.best_spec_.to_selector().fit(*mixed).get_support() == one.get_support()).all()

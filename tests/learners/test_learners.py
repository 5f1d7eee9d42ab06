import time

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from fspl_tpot import LEARNERS, Gene, Learner
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.target import encode_target
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.export.source import Source
from fspl_tpot.learners.catalogue import default_learners
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.recipes import BuildOptions, gene_recipe


def test_lightgbm_splits_on_a_set_of_levels_and_so_does_its_script():
    codes = np.random.default_rng(0).integers(20, size=600)
    X, y = pd.DataFrame({"shop": [f"shop {code}" for code in codes]}), codes % 2
    fitted = Gene.simple("su", 1.0, "lightgbm", leaves=2).to_pipeline().fit(X, y)
    booster = fitted[-1].estimator_.booster_
    root = booster.dump_model()["tree_info"][0]["tree_structure"]
    assert len(root["threshold"].split("||")) == 10
    unseen = pd.DataFrame({"shop": ["shop 1", "shop 2", "new", None]})
    expected = fitted.predict_proba(unseen)
    assert expected[:2].argmax(axis=1).tolist() == [1, 0]
    assert to_plain_model(fitted).predict_proba(unseen) == pytest.approx(expected)
    source = Source()
    script = eval(source.write(to_plain_model(fitted, for_script=True)), source.names)
    assert script.fit(X, y).predict_proba(unseen) == pytest.approx(expected)


def test_the_weighted_kernel_sees_through_noise_and_so_does_its_script():
    X = np.random.default_rng(0).normal(size=(500, 40))
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    plain, weighted = (
        Gene.simple("su", 1.0, "laplacian", weighting=w)
        .to_pipeline(outputs=1)
        .fit(X[:300], y[:300])
        for w in (0.0, 1.0)
    )
    assert plain.score(X[300:], y[300:]) < 0.85 < 0.9 < weighted.score(X[300:], y[300:])
    source = Source()
    script = eval(source.write(to_plain_model(weighted, for_script=True)), source.names)
    assert script.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


@pytest.mark.parametrize("seed", [0, None, np.random.RandomState(0)])
def test_the_kernel_takes_a_table_on_which_no_split_gains(seed):
    X, y = np.array([[0.0], [0], [1], [1]] * 10), np.array([0, 1, 0, 1] * 10)
    model = LEARNERS["laplacian"].build({"weighting": 1.0}, outputs=0, seed=seed).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(0.5)


def test_kernels_are_left_out_of_a_long_table():
    target = encode_target([0, 1], 2)
    short, long = (default_learners((n_rows, 10), target).keys() for n_rows in (1000, 100_000))
    assert {"laplacian", "gaussian"} <= short - long
    assert {"lightgbm", "linear"} <= long


@pytest.mark.parametrize(("n_classes", "rate", "rounds"), [(4, 0.03, 66), (2, 0.01, 264)])
def test_lightgbm_gets_two_trees_a_row_at_most(n_classes, rate, rounds):
    y = np.arange(120) % n_classes
    X = np.random.default_rng(0).normal(size=(120, 3)) + 20 * y[:, None]
    model = LEARNERS["lightgbm"].build({"learning_rate": rate}, outputs=0, seed=0).fit(X, y)
    assert model.estimator_.n_estimators == rounds  # With a tenth more for the held-out rows.


@pytest.mark.parametrize(("seconds", "fits"), [(1.2, "."), (0.6, "..")])
def test_a_learner_is_stopped_once_its_pace_is_too_slow(wide, tmp_path, seconds, fits):
    class Slow(GaussianNB):
        def fit(self, X, y):
            with (tmp_path / "fits").open("a") as file:
                file.write(".")
            until = time.process_time() + seconds
            while time.process_time() < until:
                pass
            return super().fit(X, y)

    data, deadline = validate_input(*wide), Deadline(per_task=10)
    options = BuildOptions(seed=0)
    evaluator = Evaluator(
        data, data.split(20, 0), lambda _: [0.0], options=options, deadline=deadline
    )
    model = gene_recipe(Gene.simple("su", 1.0, "slow"), {"slow": Learner(Slow)})
    with evaluator.opened():
        (outcome,) = evaluator.results([model])
    assert outcome.error.endswith("timeout: at this pace it would take over 10 s")
    assert (tmp_path / "fits").read_text() == fits


@pytest.mark.parametrize("seed", range(20))
def test_partial_least_squares_on_all_components_is_least_squares_on_one_hot_columns(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.eye(3)[rng.integers(3, size=900)], rng.normal(size=900)])
    X, y = X / X.std(axis=0), X[:, 0] + X[:, 3] + rng.normal(size=900)
    model = LEARNERS["pls"].build({"components": 8}, outputs=1, seed=0).fit(X, y)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-8)[0]
    assert model.estimator_.coef_ == pytest.approx(expected, abs=1e-6)

"""Far values of a feature, stray values of the target, and a target that is far from zero."""

import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fspl_tpot import (
    LEARNERS,
    FilterEmbeddedSelector,
    FSPLSearch,
    FSPLSearchRegressor,
    FSPLSelector,
    Gene,
    TableEncoder,
    model_report,
)
from fspl_tpot.data.dataset import validate_input

SMALL = {"population_size": 4, "generations": 0, "cv": 2, "verbose": 0}


def only(*names):
    return {name: LEARNERS[name] for name in names}


def scripted(search, folder, standalone):
    path = folder / "script.py"
    search.export(path, standalone=standalone)
    return runpy.run_path(str(path))["pipeline"]


def test_a_far_value_counts_as_the_nearest_that_is_allowed(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": rng.uniform(1, 500, 400), "other": rng.normal(size=400)})
    y = X["amount"] + rng.normal(0, 100, 400) > 400
    search = FSPLSearch(learners=only("linear"), **SMALL).fit(X, y)
    new = pd.DataFrame({"amount": [5400, 6000, 1e30, -6000], "other": 0.0})
    with pytest.warns(UserWarning, match="'amount' lies far outside") as caught:
        risks = search.predict_proba(new)[:, 1]
    assert len(caught) == 1
    assert_allclose(risks, [1, 1, 1, 0], atol=0.01)
    for model in (search.to_sklearn(), scripted(search, tmp_path, True).fit(X, y)):
        assert_allclose(model.predict_proba(new)[:, 1], risks, atol=1e-6)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "encoder",
    [
        TableEncoder(),
        FSPLSelector(encode=True, k=1, always_keep=[0, 1]),
        FilterEmbeddedSelector(encode=True, always_keep=[0, 1]),
    ],
)
def test_every_encoder_clips_dense_and_sparse_rows_alike(encoder, container):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=100), 1000 + rng.integers(2, size=100)])
    encoder.fit(container(X.astype(float)), X.sum(axis=1) + rng.normal(size=100))
    with pytest.warns(UserWarning, match="far outside"):
        found = encoder.transform(container([[50.0, 0.0], [-50.0, 5000.0], [0.0, 1005.0]]))
    assert sparse.csr_array(found).toarray().tolist() == [[11, 990], [-10, 1011], [0, 1005]]


@pytest.fixture
def near_100():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 4)), columns=list("abcd"))
    return X, 100 + 9 * X["a"] + 4 * X["b"] + 2 * rng.normal(size=800)


@pytest.mark.parametrize("name", ["lightgbm", "random_forest", "lasso"])
def test_a_target_far_from_zero_is_learnt_by_the_search_and_its_exports(near_100, name, tmp_path):
    X, y = near_100[0][:400], near_100[1][:400] + 1.7e9
    search = FSPLSearchRegressor(learners=only(name), **SMALL).fit(X[:300], y[:300])
    assert search.best_score_ > 0.7
    assert search.score(X[300:], y[300:]) > 0.7
    scripts = [scripted(search, tmp_path, alone).fit(X[:300], y[:300]) for alone in (False, True)]
    for model in (search.to_sklearn(), *scripts):
        assert_allclose(model.predict(X[300:]), search.predict(X[300:]), rtol=0, atol=1e-3)


def test_lightgbm_alone_centres_such_a_target(near_100):
    X, y = near_100[0], near_100[1] + 1.7e9
    pipeline = Gene.simple("su", 1.0, "lightgbm").to_pipeline(outputs=1)
    assert pipeline.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_one_stray_target_decides_neither_the_search_nor_its_scripts(near_100, tmp_path):
    X, y = near_100
    y[[17, 700]] = 9999
    with pytest.warns(UserWarning, match="the row with the index 17, where it is 9999"):
        search = FSPLSearchRegressor(learners=only("linear"), **SMALL).fit(X[:600], y[:600])
    assert search.score(X[600:700], y[600:700]) > 0.9
    assert "index 17" in search.explain()
    for standalone in (False, True):
        model = scripted(search, tmp_path, standalone).fit(X[:600], y[:600])
        assert_allclose(model.predict(X[600:]), search.predict(X[600:]), atol=1e-6)

    with pytest.warns(UserWarning, match="y is 9999 at position 100"):
        search.score(X[600:], y[600:])
    report = model_report(search, X[600:], y[600:])
    assert report.scores.loc["model", "score"] > 0.9
    assert any("index 700" in warning for warning in report.warnings)


def test_one_stray_target_does_not_decide_the_selectors_verdict(near_100):
    X, y = near_100
    y[17] = 9999
    selector = FSPLSelector(encode=True)
    with pytest.warns(UserWarning, match="index 17"):
        assert len(selector.fit_transform(X, y)) == len(X)
    assert selector.explain().startswith(FSPLSelector().fit(X.drop(17), y.drop(17)).explain()[:80])


@pytest.mark.parametrize("strays", [[-999], [999], [9999, -9999, 5000], [9999] * 6])
def test_other_strays_are_left_out(near_100, strays):
    X, y = near_100
    y[: len(strays)] = strays
    with pytest.warns(UserWarning, match="Left out"):
        assert validate_input(X, y).rows.tolist() == list(range(len(strays), 800))


def test_heavy_tails_are_left_as_they_are():
    rng = np.random.default_rng(0)
    for _ in range(20):
        for y in (
            rng.lognormal(0, 2, 600),
            rng.pareto(1.5, 600),
            rng.standard_t(2, 600),
            rng.negative_binomial(0.2, 0.01, 600),
            rng.lognormal(5, 1.5, 600) * (rng.random(600) < 0.1),
        ):
            assert len(validate_input(np.zeros((600, 1)), y, task="regression").rows) == 600

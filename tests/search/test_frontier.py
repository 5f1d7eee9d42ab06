"""Every size has a model, and the default one reads only what it needs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fspl_tpot import LEARNERS, FSPLFormulaRegressor, FSPLSearch, FSPLSearchRegressor
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search.evaluator import Evaluator

SHORT = {"population_size": 2, "generations": 0, "cv": 2}


def table(n_rows, seed):
    """Four features matter: by a logarithm, a bend, a level and being missing. 26 are noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 30))).add_prefix("x")
    X["x0"] = np.exp(X["x0"])
    X["x2"] = rng.choice(list("abc"), n_rows)
    X.loc[rng.random(n_rows) < 0.3, "x3"] = np.nan
    y = np.log(X["x0"]) + 2 * X["x1"].clip(lower=0) + 1.5 * (X["x2"] == "b") + 2 * X["x3"].isna()
    return X, y + 0.3 * rng.normal(size=n_rows)


@pytest.fixture(scope="module")
def search():
    return FSPLSearchRegressor(**SHORT).fit(*table(400, 0))


def test_every_size_has_a_model_even_past_the_default_one(search):
    sizes = search.frontier_["size"].tolist()
    assert sizes == [*range(1, 11), 20]
    assert search.frontier_["score"].notna().all()
    for row in search.frontier_.itertuples():
        assert search.with_max_features(row.size).selected_columns_ == row.features


def test_the_default_model_reads_no_feature_that_buys_nothing(search):
    assert {"x0", "x1", "x2", "x3"} <= set(search.selected_columns_)
    assert len(search.selected_columns_) <= 6
    assert search.score(*table(1000, 1)) > 0.95


@pytest.mark.parametrize("size", [1, 3, 4, 10])
def test_no_row_is_worse_than_the_formula(search, size):
    formula = FSPLFormulaRegressor(max_features=size, cv=None).fit(*table(400, 0))
    test = table(1000, 1)
    assert search.with_max_features(size).score(*test) > formula.score(*test) - 0.02


def test_a_formula_among_the_members_converts_to_scikit_learn(search):
    small = search.with_max_features(4)
    assert "formula(shrinkage" in small.ensemble_.to_frame()["member"][0]
    X, _ = table(50, 1)
    assert_allclose(small.to_sklearn().predict(X), small.predict(X))


def test_features_that_all_help_a_little_all_stay():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 25))
    y = X.sum(axis=1) + rng.normal(size=300)
    search = FSPLSearchRegressor(learners={"ridge": LEARNERS["ridge"]}, **SHORT).fit(X, y)
    assert search.support_.all()


def test_the_sizes_that_time_did_not_reach_get_a_quick_model(monkeypatch):
    def one_result(*arguments):
        yield next(results(*arguments))
        raise OutOfTime

    results = Evaluator.results
    monkeypatch.setattr(Evaluator, "results", one_result)
    X, y = table(200, 0)
    search = FSPLSearch(max_time_mins=5, **SHORT).fit(X, y > y.median())
    assert search.frontier_["size"].tolist() == [*range(1, 11), 20, 30]
    small = search.with_max_features(5)
    assert small.estimate_.low > 0.5
    assert small.score(X, y > y.median()) > 0.7


@pytest.mark.parametrize("ensemble", [True, False])
def test_a_row_does_not_collapse_where_a_formula_cannot_see_the_signal(ensemble):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 8))
    y = 2 * X[:, 0] * X[:, 1] + X[:, 3] + 0.3 * rng.normal(size=700)
    learners = {name: LEARNERS[name] for name in ("formula", "gaussian")}
    search = FSPLSearchRegressor(learners=learners, ensemble=ensemble, generations=0, cv=2)
    search.set_params(population_size=12).fit(X[:500], y[:500])
    for size in range(5, 9):
        assert search.with_max_features(size).score(X[500:], y[500:]) > 0.7


def test_required_and_constant_features_bound_the_sizes():
    X, y = table(100, 0)
    X = X[["x0", "x1", "x4", "x5"]].assign(constant=1.0)
    search = FSPLSearchRegressor(always_keep=["x4", "x5"], **SHORT).fit(X, y)
    assert search.frontier_["size"].tolist() == [2, 3, 4]
    assert search.frontier_["features"][0] == ["x4", "x5"]

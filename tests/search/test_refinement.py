"""The steps that make more time pay, and stopping when it no longer does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fspl_tpot import LEARNERS, FSPLSearchRegressor, Gene
from fspl_tpot.export.plain_model import to_plain_model

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, size=(400, 2))
Y = np.sin(4 * X[:, 0] * X[:, 1]) + 0.05 * RNG.normal(size=400)


def test_a_network_that_is_still_learning_gets_more_iterations():
    learners = {"network": LEARNERS["network"]}
    search = FSPLSearchRegressor(learners=learners, population_size=2, generations=1, cv=2)
    history = search.fit(X, Y).history_
    refined = history[history["origin"] == "refined"]
    assert "iterations=240" in refined["pipeline"].iloc[0]
    assert refined["score"].max() > history.drop(refined.index)["score"].max()


def test_a_search_that_time_cannot_help_stops_and_says_so():
    learners = {"ridge": LEARNERS["ridge"]}
    search = FSPLSearchRegressor(learners=learners, population_size=4, generations=500, cv=2)
    search.set_params(max_time_mins=60, patience=2).fit(X, X[:, 0] + Y)
    assert search.stop_reason_ == "converged"
    assert len(search.logbook_) == 3


@pytest.mark.parametrize("y", [Y, Y > 0, np.digitize(Y, [-0.5, 0.5])], ids=["numbers", "2", "3"])
@pytest.mark.parametrize("effort", [{"folds": 3}, {"sample_rows": 200}, {"subsample": 0.7}])
def test_refined_boosting_predicts_well_and_converts(y, effort):
    gene = Gene.simple(
        "fisher", 1.0, "lightgbm", learning_rate=0.3, leaves=8, features=1.0, **effort
    )
    is_regression = y.dtype == float
    pipeline = gene.to_pipeline(outputs=int(is_regression)).fit(X[:300], y[:300])
    assert pipeline.score(X[300:], y[300:]) > 0.7
    method = "predict" if is_regression else "predict_proba"
    expected = getattr(pipeline, method)(X)
    assert_allclose(getattr(to_plain_model(pipeline), method)(X), expected, atol=1e-9)


def test_the_mean_of_the_folds_has_one_model_for_each():
    gene = Gene.simple("fisher", 1.0, "lightgbm", learning_rate=0.3, folds=3)
    mean = gene.to_pipeline(outputs=1).fit(X, Y)[-1].estimator_
    first, second, third = (model.predict(X) for model in mean.estimators_)
    assert not np.allclose(first, second)
    assert_allclose(mean.predict(X), (first + second + third) / 3)

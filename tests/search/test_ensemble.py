"""What ``ensemble=True``, weights and routing add to a search."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from fspl_tpot import (
    LEARNERS,
    EnsembleRegressor,
    FSPLSearch,
    FSPLSearchRegressor,
    Learner,
    used_features,
)
from fspl_tpot.learners.ensemble_selection import mixing_weights
from fspl_tpot.learners.rank_scaling import RankScaler

QUICK = {name: LEARNERS[name] for name in ("svc", "linear", "kernel_svc", "tree")}


def search(kind=FSPLSearch, **options):
    return kind(**{"population_size": 12, "generations": 0, "cv": 3, "learners": QUICK} | options)


def test_the_ensemble_predicts_and_reads_only_the_selected_features(wide):
    X, y = pd.DataFrame(wide[0]).add_prefix("f"), wide[1]
    fitted = search(use_recommendation=False, population_size=2).fit(X, y)
    members = fitted.ensemble_.to_frame()
    assert members["weight"].sum() == pytest.approx(1)
    assert members["n_features"].max() <= len(fitted.selected_columns_) < 60
    blanked = X[fitted.selected_columns_].reindex(columns=X.columns)
    assert_array_equal(fitted.predict_proba(blanked), fitted.ensemble_.predict_proba(X))


@pytest.mark.parametrize("most", [1, 7])
def test_max_features_bounds_all_members_together(wide, most):
    fitted = search(max_features=most, generations=1).fit(*wide)
    assert 1 <= len(fitted.selected_columns_) <= most
    assert used_features(fitted.best_estimator_).sum() <= most
    assert fitted.best_score_ > 0.8


def test_complementary_models_share_the_weight_and_a_useless_one_gets_none():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(4, 500)) * [[0.5], [0.5], [0.5], [9]]
    weights = mixing_weights(errors, np.square, np.ones(500))
    assert weights[:3].min() > 0.15
    assert weights[3] == 0


def test_an_overconfident_learner_is_calibrated():
    X, y = make_classification(1500, 20, n_redundant=16, flip_y=0.2, random_state=0)
    fitted = search(learners={"bayes": Learner(GaussianNB)}).fit(X[:500], y[:500])
    ours, raw = (
        log_loss(y[500:], model.predict_proba(X[500:]))
        for model in (fitted, fitted.best_estimator_)
    )
    assert ours < 0.8 * raw


def test_a_metric_of_labels_gets_its_own_threshold():
    X, y = make_classification(4000, 6, weights=[0.93], class_sep=0.6, random_state=0)
    options = {"learners": {"linear": LEARNERS["linear"]}, "population_size": 4}
    fitted = search(scoring="f1", **options).fit(X[:1500], y[:1500])
    X, y = X[1500:], y[1500:]
    assert fitted.ensemble_.threshold < 0.4
    assert fitted.score(X, y) == f1_score(y, fitted.predict(X))
    assert fitted.score(X, y) > f1_score(y, fitted.predict_proba(X).argmax(axis=1)) + 0.03
    assert_array_equal(fitted.to_sklearn().predict(X), fitted.predict(X))
    assert search(scoring="neg_log_loss", **options).fit(X, y).ensemble_.threshold == 0.5


def test_a_member_may_start_with_a_step_that_does_not_count_its_features(wide):
    class Uncounting(TransformerMixin, BaseEstimator):  # As TPOT's StackingEstimator is.
        def fit(self, X, y):
            return self

        def transform(self, X):
            return X

    members = [("m", make_pipeline(Uncounting(), LinearRegression()))]
    ensemble = EnsembleRegressor(members).fit(*wide)
    assert ensemble.to_frame()["n_features"].tolist() == [ensemble.get_support().sum()] == [60]


def test_a_margin_clips_the_predictions():
    model = EnsembleRegressor([("line", LinearRegression())], margin=0.25).fit([[0], [4]], [0, 4])
    assert model.predict([[4.5], [1000]]) == pytest.approx([4.5, 5])


def test_jobs_and_a_checkpoint_do_not_change_the_ensemble(wide, tmp_path):
    whole = search(generations=2).fit(*wide)
    search(generations=1, checkpoint=tmp_path / "c.json").fit(*wide)
    resumed = search(generations=2, checkpoint=tmp_path / "c.json", n_jobs=2).fit(*wide)
    assert json.loads((tmp_path / "c.json").read_text())["version"] == 4
    assert resumed.cv_results_["error"] == whole.cv_results_["error"]
    assert resumed.ensemble_.to_frame().equals(whole.ensemble_.to_frame())
    assert_array_equal(resumed.predict_proba(wide[0]), whole.predict_proba(wide[0]))


@pytest.mark.parametrize("kind", [FSPLSearch, FSPLSearchRegressor])
@pytest.mark.parametrize("ensemble", [True, False])
def test_weights_decide_between_rows_that_disagree(wide, kind, ensemble):
    X, y = np.tile(wide[0][:, :6], (2, 1)), np.r_[wide[1], 1 - wide[1]]
    learners = {name: LEARNERS[name] for name in ("lightgbm", "rank_kernel_svc", "neighbors")}
    fitted = search(kind, ensemble=ensemble, learners=learners, population_size=4, cv=2)
    fitted.fit(X, y, groups=np.arange(400) % 200, sample_weight=np.repeat([0.02, 1], 200))
    assert np.mean(fitted.predict(X[200:]).round() == y[200:]) > 0.85
    assert fitted.best_score_ > (0.8 if kind is FSPLSearch else 0.4)


def test_metadata_is_routed_as_in_rfecv(wide):
    (X, y), groups = wide, np.arange(200) % 10
    plain = search(cv=GroupKFold(2), population_size=2, use_recommendation=False)
    expected = clone(plain).fit(StandardScaler().fit_transform(X), y, groups=groups).best_score_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), plain).fit(X, y, groups=groups)
        assert pipeline[-1].best_score_ == expected
        assert pipeline.score(X, y) > 0.8
        with pytest.raises(ValueError, match="not explicitly set as requested"):
            make_pipeline(plain).fit(X, y, groups=groups, sample_weight=np.ones(200))
        plain.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        metadata = {"groups": groups, "sample_weight": np.ones(200)}
        assert cross_val_score(plain, X, y, cv=2, params=metadata, error_score="raise").min() > 0.7


@pytest.mark.parametrize(
    "option", [{"max_time_mins": "1"}, {"ensemble": "no"}, {"patience": 0}, {"learners": ["svc"]}]
)
def test_a_bad_parameter_is_refused_by_name(wide, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        FSPLSearch(**option).fit(*wide)


def test_ranks_are_those_of_scikit_learn():
    X = np.random.default_rng(0).exponential(size=(80, 3)).round(1)
    expected = QuantileTransformer(n_quantiles=40).fit(X[:40]).transform(X)
    assert RankScaler().fit(X[:40]).transform(X) == pytest.approx(
        (expected - 0.5) * 12**0.5, abs=0.1
    )


def test_lightgbm_stops_sooner_on_noise_than_on_signal():
    X = np.random.default_rng(0).normal(size=(600, 5))
    model = LEARNERS["lightgbm"].build({}, outputs=1, seed=0)
    noise, signal = (
        clone(model).fit(X[:, :4], y).estimator_.n_estimators for y in (X[:, 4], X[:, 0] * X[:, 1])
    )
    assert noise < signal / 2


def test_a_clear_winner_gets_nearly_all_the_weight():
    rng = np.random.default_rng(0)
    errors = 0.3 * rng.normal(size=1000) + np.outer([0, 1, 1, 1, 1, 1], rng.normal(size=1000))
    assert mixing_weights(errors, np.square, np.ones(1000))[0] > 0.95

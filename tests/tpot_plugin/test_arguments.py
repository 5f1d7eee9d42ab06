"""The arguments that come from TPOT, ensembles, weights and conversion, under either generation."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fspl_tpot import FSPLTPOTClassifier, FSPLTPOTRegressor
from fspl_tpot.tpot_plugin.compat import import_tpot, installed_generation

CONFIG = {
    "sklearn.linear_model.LogisticRegression": {"C": np.logspace(-2, 1, 30)},
    "sklearn.naive_bayes.GaussianNB": {},
    "sklearn.preprocessing.StandardScaler": {},
    "sklearn.feature_selection.SelectPercentile": {
        "percentile": range(30, 100),
        "score_func": {"sklearn.feature_selection.f_classif": None},
    },
}
RIDGE = {"sklearn.linear_model.Ridge": {"alpha": [0.01, 0.1, 1.0]}}
TINY = {"mode": "cold", "generations": 0, "population_size": 2, "cv": 2}
IN_PROCESS = {"max_time_mins": None, "max_eval_time_mins": None}


def quick(**options):
    usual = {"generations": 1, "population_size": 6, "cv": 2, "config_dict": CONFIG}
    return FSPLTPOTClassifier(**usual | IN_PROCESS | options)


def last_steps(search):
    return {text.split(" -> ")[-1].partition("(")[0] for text in search.history_["pipeline"]}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        FSPLTPOTClassifier(
            config_dict={"sklearn.linear_model.LogisticRegression": {"C": [1.0, 2.0, 3.0]}},
            template="Classifier",
            **TINY | IN_PROCESS,
        ),
        FSPLTPOTRegressor(config_dict=RIDGE, template="Regressor", **TINY | IN_PROCESS),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "not the same as repeating rows"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_config_limits_the_operators_and_offspring_size_the_children(wide):
    search = quick(offspring_size=2, generations=2, mutation_rate=1.0, verbosity=0).fit(*wide)
    assert last_steps(search) <= {"LogisticRegression", "GaussianNB"}
    assert search.history_["pipeline"].str.startswith("FilterEmbeddedSelector").any()
    assert 1 <= (search.history_["origin"] == "offspring").sum() <= 4


@pytest.mark.parametrize("light", [{"config_dict": "TPOT light"}, {"search_space": "linear-light"}])
def test_the_light_operators_work(wide, light):
    search = quick(**{"config_dict": None, "generations": 0} | light).fit(np.abs(wide[0]), wide[1])
    assert not search.history_["pipeline"].str.contains("Forest|XGB|Voting").any()
    assert search.history_["score"].isna().sum() <= 1


def test_a_template_shapes_every_pipeline(wide):
    search = quick(template="Selector-StandardScaler-Classifier").fit(*wide)
    for first, middle, _ in search.history_["pipeline"].str.split(" -> "):
        assert first.startswith(("FilterEmbeddedSelector", "SelectPercentile"))
        assert middle == "StandardScaler()"


@pytest.mark.tpot(1)
def test_a_search_space_follows_the_selection(wide):
    space = import_tpot().config.get_search_space(["BernoulliNB"])
    search = quick(config_dict=None, search_space=space, mode="constrain").fit(*wide)
    assert last_steps(search) == {"BernoulliNB"}
    assert search.history_["pipeline"].str.startswith("FilterEmbeddedSelector").all()


def test_early_stop_subsample_and_scorers(wide):
    search = quick(generations=None, early_stop=2, scorers=[lambda *_: 0.5], scorers_weights=[1])
    assert len(search.fit(*wide).history_) <= 18
    assert search.score(*wide) == 0.5
    seed = make_pipeline(PCA(30), GaussianNB())  # It needs more rows than the sample has.
    with pytest.warns(UserWarning, match="The seed PCA.* failed"):
        quick(seeds=[seed], subsample=0.25, generations=0).fit(*wide)


def test_a_warm_start_goes_on_from_the_best_pipelines(wide):
    search = quick(warm_start=True, template=None, generations=0).fit(*wide)
    best = search.best_pipeline_
    history = search.set_params(random_state=1).fit(*wide).history_
    assert (history["pipeline"][0], history["origin"][0]) == (best, "seed")


def test_an_interrupted_run_resumes_to_the_same_ensemble(wide, tmp_path):
    calls, stop_at = [], None

    def scoring(model, X, y):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return model.predict_proba(X)[np.arange(len(y)), y].mean()

    options = {"scoring": scoring, "ensemble": True, "generations": 3}
    whole = quick(**options).fit(*wide)
    stop_at = len(calls) + 2 * len(whole.history_) - 2
    search = quick(periodic_checkpoint_folder=tmp_path / "new", **options)
    assert search.fit(*wide).interrupted_
    calls.clear()
    assert search.fit(*wide).ensemble_.to_frame().equals(whole.ensemble_.to_frame())
    assert_array_equal(search.predict_proba(wide[0]), whole.predict_proba(wide[0]))


def test_an_ensemble_with_weights_converts(mixed):
    X, y = mixed
    flipped = y.map({"stays": "leaves", "leaves": "stays"})
    X, y, weights = pd.concat([X, X]), pd.concat([y, flipped]), np.repeat([0.02, 1], len(X))
    search = quick(config_dict=None, ensemble=True, generations=0, population_size=5)
    search.fit(X.drop(columns="customer"), y, sample_weight=weights)
    X = mixed[0].drop(columns="customer")
    assert search.score(X, flipped) > 0.8
    assert set(search.ensemble_.to_frame()["member"]) <= set(search.leaderboard_["pipeline"])
    converted = search.to_sklearn().predict_proba(X[search.selected_columns_])
    assert_allclose(converted, search.predict_proba(X), atol=1e-6)


def test_a_pipeline_that_scales_before_it_selects_converts(wide):
    X, y = pd.DataFrame(wide[0]).add_prefix("f"), wide[1]
    union = make_union(make_pipeline(SelectKBest(k=5), MinMaxScaler()), SelectKBest(k=2))
    seeds = [
        make_pipeline(StandardScaler(), union, SelectKBest(k=5), PCA(2), LogisticRegression(C=C))
        for C in (1.0, 2.0)
    ]
    search = quick(seeds=seeds, population_size=2, generations=0).fit(X, y)
    assert len(search.selected_columns_) < 5
    converted = search.to_sklearn().predict_proba(X[search.selected_columns_])
    assert_allclose(converted, search.predict_proba(X))


@pytest.mark.tpot(0)
def test_tpots_stacking_converts_and_its_other_operators_are_named(wide):
    def fitted(first):
        seeds = [make_pipeline(first, LogisticRegression(C=C)) for C in (1.0, 2.0)]
        return quick(seeds=seeds, population_size=2, generations=0).fit(*wide)

    builtins = import_tpot().builtins
    search = fitted(builtins.StackingEstimator(GaussianNB()))
    assert_allclose(search.to_sklearn().predict_proba(wide[0]), search.predict_proba(wide[0]))
    with pytest.raises(ValueError, match="ZeroCount from tpot cannot be converted"):
        fitted(builtins.ZeroCount()).to_sklearn()


def test_a_seed_that_needs_many_features_breeds(wide):
    seeds = [make_pipeline(PCA(55), LogisticRegression(C=C)) for C in (0.1, 1.0, 10.0)]
    search = quick(mode="cold", seeds=seeds, population_size=3, offspring_size=12).fit(*wide)
    children = search.history_.query("origin == 'offspring'")["pipeline"]
    assert children.str.contains("n_components=55").mean() > 0.3


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"use_dask": True}, "parallel_config"),
        ({"scorers": ["f1", "recall"]}, "a list of one scorer"),
        ({"search_space": "graph", "config_dict": None}, "linear-light"),
        ({"mutation_rate": 0.9, "crossover_probability": 0.5}, "add up to 1"),
        ({"template": "Classifier", "warm_start": True}, "periodic_checkpoint_folder"),
        ({"max_time_mins": "1"}, "max_time_mins must be"),
    ],
)
def test_an_argument_that_cannot_work_says_what_can(wide, options, advice):
    with pytest.raises(ValueError, match=advice):
        quick(**options).fit(*wide)


@pytest.mark.parametrize("kind", ["TPOTClassifier", "TPOTRegressor"])
def test_every_argument_of_tpot_is_taken_or_refused_with_advice(kind):
    ours = FSPLTPOTClassifier().get_params()
    for name in inspect.signature(getattr(import_tpot(), kind)).parameters.keys() - ours.keys():
        with pytest.raises(TypeError, match=rf"takes no {name}\. \w"):
            FSPLTPOTClassifier(**{name: None})
    with pytest.raises(AttributeError, match="Use history_"):
        _ = FSPLTPOTClassifier().evaluated_individuals_


def test_the_default_score_is_that_of_the_installed_tpot(wide):
    search = quick(generations=0).fit(*wide)
    expected = get_scorer(("accuracy", "roc_auc")[installed_generation()])
    assert search.score(*wide) == pytest.approx(expected(search, *wide))


def test_light_operators_without_time_fall_back_on_the_recommendation(wide):
    with pytest.warns(UserWarning, match="No pipeline was scored"):
        search = FSPLTPOTClassifier(search_space="linear-light", max_time_mins=1e-4).fit(*wide)
    assert search.score(*wide) > 0.8

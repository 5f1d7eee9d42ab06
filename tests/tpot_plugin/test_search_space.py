"""``tpot_search_space`` with the real TPOT 1, on a real Dask cluster."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from fspl_tpot import recommend, tpot_config, tpot_search_space
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.steps import describe, steps_of

pytestmark = [pytest.mark.tpot(1), pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def client():
    import_tpot()
    from distributed import Client, LocalCluster

    local = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    options = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "processes": False,
        "host": "tcp://127.0.0.1",
    }
    with LocalCluster(**options, **local) as cluster, Client(cluster) as client:
        yield client


def run_tpot(space, X, y, client):
    settings = {"generations": 2, "population_size": 5, "max_time_mins": None, "cv": 2}
    tpot = import_tpot().TPOTClassifier(
        search_space=space, client=client, scatter=False, verbose=0, random_state=0, **settings
    )
    tried = tpot.fit(X, y).evaluated_individuals
    assert tried["Eval Error"].isna().all()
    return tpot, [steps_of(pipeline) for pipeline in tried["Instance"]]


def draws(space, count):
    rng = np.random.default_rng(0)
    return [space.generate(rng).export_pipeline() for _ in range(count)]


def text(pipeline):
    return describe(steps_of(pipeline))


@pytest.mark.slow
def test_every_pipeline_starts_with_a_recommendation_or_a_filter(wide, client):
    X, y = wide
    X[::7, 2] = np.nan  # TPOT 1 does not impute.
    tpot, tried = run_tpot(tpot_search_space(X, y), X, y, client)
    shortlist = {(s.filter, s.embedded, s.keep) for s in recommend(X, y).pipelines}
    firsts = {(first.filter, first.embedded, first.keep) for first, *_ in tried}
    assert firsts & shortlist
    assert {embedded for _, embedded, _ in firsts - shortlist} <= {"none"}
    assert len(tried) == 10
    assert np.mean(tpot.predict(X) == y) > 0.8


def test_xgboost_is_not_drawn_since_tpots_time_limit_can_crash_it(wide):
    lasts = {type(pipeline[-1]).__name__ for pipeline in draws(tpot_search_space(*wide), 300)}
    assert "RandomForestClassifier" in lasts
    assert "XGBClassifier" not in lasts


@pytest.mark.slow
def test_a_users_space_follows_the_selection(wide, client):
    base = import_tpot().config.get_search_space(["GaussianNB", "DecisionTreeClassifier"])
    _, tried = run_tpot(tpot_search_space(*wide, base=base), *wide, client)
    assert {tuple(type(step).__name__ for step in steps) for steps in tried} == {
        ("FilterEmbeddedSelector", "GaussianNB"),
        ("FilterEmbeddedSelector", "DecisionTreeClassifier"),
    }
    with pytest.raises(TypeError, match="base must be a SearchSpace"):
        tpot_search_space(*wide, base="linear")


def test_unfixed_pipelines_vary_and_few_fail(wide):
    X, y = wide[0][:100, :20], np.array(["no", "yes"])[wide[1][:100]]

    drawn = draws(tpot_search_space(X, y, k=1, fixed=False), 30)
    firsts = {type(pipeline[0]).__name__ for pipeline in drawn}
    assert firsts > {"FilterEmbeddedSelector", "MergedFilterSelector"}
    for pipeline in drawn:  # TPOT 1 numbers the classes, and scores by probabilities.
        options = {"cv": 2, "scoring": "roc_auc_ovr", "error_score": "raise"}
        assert cross_val_score(pipeline, X, y == "yes", **options).min() >= 0


def test_the_best_gene_can_be_drawn(wide, fitted_search):
    base = import_tpot().config.get_search_space("GaussianNB")
    space = tpot_search_space(*wide, k=1, base=base, search=fitted_search)
    gene = text(fitted_search.best_gene_.to_tpot_pipeline())
    assert gene in map(text, draws(space, 150))
    drawn = "".join(map(text, draws(tpot_search_space(*wide, search=fitted_search), 2000)))
    assert all(part in drawn for part in gene.split(" -> "))


def test_text_is_refused(mixed):
    with pytest.raises(ValueError, match=r"'plan'.*FSPLTPOTClassifier"):
        tpot_search_space(*mixed)


def test_the_other_generations_function_names_this_one(wide):
    with pytest.raises(ImportError, match=r"1\.1\.\d+ is installed.*Pass tpot_search_space"):
        tpot_config(*wide)

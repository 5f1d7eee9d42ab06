"""``tpot_config`` with the real TPOT 0.12."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from fspl_tpot import PipelineSpec, recommend, tpot_config, tpot_search_space
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.learners.voting import parse_members
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.used_features import used_features
from fspl_tpot.tpot_plugin.compat import import_tpot

pytestmark = pytest.mark.tpot(0)
SELECTOR = "FilterEmbeddedSelector"


def plain_tpot(config, **options):
    settings = {"generations": 1, "cv": 2, "random_state": 0, "disable_update_check": True}
    return import_tpot().TPOTClassifier(config_dict=config, **settings | options)


def test_the_config_is_narrowed_to_the_recommendation(wide):
    config = tpot_config(*wide, k=1)
    best = recommend(*wide).pipelines[0]
    assert type(config) is dict
    assert config[f"fspl_tpot.{SELECTOR}"] == {
        "strength": [best.strength],
        "task": ["classification"],
        "filter": [best.filter, "permutation"],
        "embedded": [best.embedded, "forward", "boosting", "guided"],
        "keep": [best.keep],
    }


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_every_operator_loads_and_few_pipelines_fail(wide, labels, capsys):
    X, y = wide[0][:120, :20], np.array(labels)[wide[1][:120]]
    config = tpot_config(X, y)
    del config["fspl_tpot.VotingLearner"]["selection"]  # So that all operators are drawn alike.
    tpot = plain_tpot(config, population_size=15).fit(X, y)
    tried = tpot.evaluated_individuals_.values()
    assert np.isinf([entry["internal_cv_score"] for entry in tried]).mean() <= 0.1
    kinds = {operator.__name__: operator.type() for operator in tpot.operators}
    assert len(kinds) == len(config)
    assert kinds[SELECTOR] == kinds["MergedFilterSelector"] == "Selector"
    assert kinds["VotingLearner"] == kinds["EmbeddedClassifier"] == "Classifier"
    assert capsys.readouterr().out == ""


def test_without_a_template_most_pipelines_use_the_recommendation_and_weights_work(wide):
    config = tpot_config(*wide, k=1)
    config["fspl_tpot.VotingLearner"]["learners"] = ["linear", "svc", "tree", "linear+svc"]
    tpot = plain_tpot(config, population_size=20, offspring_size=1)
    tpot.fit(*wide, sample_weight=1.0 + wide[1])
    tried, best = tpot.evaluated_individuals_, recommend(*wide).pipelines[0]
    assert np.mean(["__selection=" in text for text in tried]) > 0.6
    assert best.name in "".join(tried)
    assert np.isinf([entry["internal_cv_score"] for entry in tried.values()]).mean() <= 0.1


def test_the_first_pipelines_have_one_step_and_none_is_xgboost(wide):
    config = tpot_config(*wide)
    assert not any("xgboost" in path for path in config)  # TPOT's time limit can crash it.
    tpot = plain_tpot(config)
    tpot._fit_init()
    tpot._init_pretest(*wide)
    assert {tpot._operator_count(one) for one in tpot._toolbox.population(n=10)} == {1}


def test_a_large_table_gets_quick_votes_and_mostly_few_features(wide):
    def offered(X, y):
        grid = tpot_config(X, y)["fspl_tpot.VotingLearner"]
        names = {member.name for text in grid["learners"] for member in parse_members(text)}
        specs = map(PipelineSpec.from_name, grid["selection"])
        return names, [keep_count(spec.keep, X.shape[1]) for spec in specs]

    names, counts = offered(np.random.default_rng(0).normal(size=(500, 1500)), np.arange(500) % 8)
    assert names == {"lightgbm", "linear", "ridge"}
    assert np.median(counts) <= 101
    assert max(counts) == 1500
    assert offered(*wide)[0] > names


def test_a_template_fixes_the_first_step_and_the_script_runs(wide, tmp_path, python):
    X, y = pd.DataFrame(wide[0]).add_prefix("f"), pd.Series(wide[1], name="target")
    X.iloc[:150, 9:] = X.iloc[:150, 9:].mask(np.eye(150, 51, dtype=bool))
    config = tpot_config(X, y)
    assert "missing" not in config[f"fspl_tpot.{SELECTOR}"]["filter"]  # TPOT imputes first.
    tpot = plain_tpot(config, population_size=4, template=f"{SELECTOR}-Classifier").fit(X, y)
    assert all(f"({SELECTOR}(input_matrix" in text for text in tpot.evaluated_individuals_)
    kept = tpot.fitted_pipeline_[0].support_.tolist()
    assert used_features(tpot).tolist() == used_features(tpot.fitted_pipeline_).tolist() == kept
    with pytest.raises(ValueError, match="Fit it first"):
        used_features(plain_tpot(config))
    X.join(y).to_csv(tmp_path / "data.csv", index=False)
    script = tpot.export(data_file_path="data.csv").replace("COLUMN_SEPARATOR", ",")
    assert float(python("-c", f"{script}\nprint((results == testing_target).mean())")) > 0.8


def test_a_users_config_is_extended_and_left_as_it_was(wide):
    base = {"sklearn.naive_bayes.GaussianNB": {}, f"fspl_tpot.{SELECTOR}": {"keep": [3]}}
    before = deepcopy(base)
    config = tpot_config(*wide, base=base)
    assert base == before
    assert config[f"fspl_tpot.{SELECTOR}"]["keep"][0] == 3
    tpot = plain_tpot(config, population_size=4, template="Selector-Classifier").fit(*wide)
    assert all(text.startswith("GaussianNB(") for text in tpot.evaluated_individuals_)
    assert tpot.score(*wide) > 0.8
    with pytest.raises(TypeError, match="base must be a config dict"):
        tpot_config(*wide, base="TPOT light")


def test_a_gene_in_the_config_predicts_the_same(wide, fitted_search):
    from deap import creator

    X, y = wide
    X = X[:, validate_input(X[:100], y[:100]).features.by_content]  # As a gene sorts them.
    tpot = plain_tpot(tpot_config(X, y, search=fitted_search))
    tpot._fit_init()
    for gene in fitted_search.hall_of_fame_[:3]:
        text = "input_matrix"
        for step in gene.to_tpot_pipeline():
            name = type(step).__name__
            grid = sorted(tpot.config_dict[f"fspl_tpot.{name}"])
            text = f"{name}({text}, {', '.join(f'{name}__{p}={getattr(step, p)}' for p in grid)})"
        pipeline = tpot._toolbox.compile(expr=creator.Individual.from_string(text, tpot._pset))
        expected = gene.to_pipeline().fit(X[:100], y[:100]).predict_proba(X)
        assert pipeline.fit(X[:100], y[:100]).predict_proba(X) == pytest.approx(expected, abs=0.02)


def test_text_is_refused(mixed):
    with pytest.raises(ValueError, match=r"'plan'.*FSPLTPOTClassifier"):
        tpot_config(*mixed)


def test_the_other_generations_function_names_this_one(wide):
    with pytest.raises(ImportError, match=r"0\.12\.2 is installed.*Pass tpot_config"):
        tpot_search_space(*wide)


def test_used_features_counts_the_empty_column_that_tpot_drops(wide):
    X = np.column_stack([np.full(200, np.nan), wide[0]])
    config = {"sklearn.feature_selection.SelectKBest": {"k": [2]}, "sklearn.svm.LinearSVC": {}}
    tpot = plain_tpot(config, population_size=2, template="Selector-Classifier")
    with pytest.raises(NotFittedError):
        used_features(tpot, 61)
    kept = [False, *tpot.fit(X, wide[1]).fitted_pipeline_[0].get_support()]
    assert used_features(tpot).tolist() == used_features(tpot, 61).tolist() == kept
    with pytest.raises(ValueError, match="n_features is 60, but the model was fitted on 61"):
        used_features(tpot, 60)
    with pytest.raises(ValueError, match="n_features must be"):
        used_features(tpot, X)

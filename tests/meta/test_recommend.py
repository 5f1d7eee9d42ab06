import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fspl_tpot import MetaDataset, MetaModel, recommend
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.target import TASKS
from fspl_tpot.learners.gene import Part
from fspl_tpot.meta.features import FEATURE_VERSIONS
from fspl_tpot.meta.model import STARTING_GENE
from fspl_tpot.meta.recommendation import complementary, shortlist_for
from fspl_tpot.meta.training_data import TrainingData
from fspl_tpot.meta_training.protocol import candidate_version
from fspl_tpot.selection.spec import PAPER_PIPELINES, PipelineSpec


def test_every_recommended_pipeline_predicts_from_the_raw_frame(mixed):
    X, y = mixed
    advice = recommend(X[:120], y[:120], k=4)
    assert len(set(advice.pipelines)) == len(advice.to_frame()) == 4
    assert advice.regrets == sorted(advice.regrets)
    assert advice.pipelines[0].describe() in advice.explain()
    scores = [
        s.to_pipeline().fit(X[:120], y[:120]).score(X[120:], y[120:]) for s in advice.pipelines
    ]
    assert scores[0] > 0.8


def test_the_answer_depends_on_the_table():
    X = np.random.default_rng(0).normal(size=(500, 12))
    assert recommend(X, np.abs(X[:, 0]) > 0.7).pipelines[0].embedded == "tree"
    assert recommend(X, X.sum(axis=1) > 0).pipelines[0].embedded != "tree"


@pytest.mark.parametrize("scoring", TASKS["classification"].learnt_metrics)
def test_each_metric_can_be_asked_about_the_papers_pipelines(scoring, wide):
    advice = recommend(*wide, k=99, keep=0.5, scoring=scoring)
    assert set(advice.pipelines) == set(PAPER_PIPELINES)


def test_missing_is_offered_only_where_gaps_decide(wide):
    X, y = wide

    def amounts():
        return {s.keep for s in recommend(X, y, k=999).pipelines if s.filter == "missing"}

    X[0, 0] = np.nan
    assert amounts() == set()
    X[0, :20] = np.nan
    assert amounts() == {0.75}


def test_a_dominant_class_is_pointed_out(wide):
    with pytest.warns(UserWarning, match="dominates"):
        recommend(wide[0], np.arange(200) < 10)


@pytest.mark.parametrize("options", [{"k": 0}, {"keep": 0.3}, {"scoring": "r2"}])
def test_bad_options(options, wide):
    with pytest.raises(ValueError, match=next(iter(options))):
        recommend(*wide, **options)


def test_the_shortlist_skips_a_near_copy_for_a_complement():
    ways = pd.DataFrame({"best": [0, 0, 6], "copy": [0.1, 0.1, 6], "other": [4, 4, 0]})
    assert complementary(ways.mean(), ways, np.ones(3) / 3, 2) == ["best", "other"]


def test_a_model_without_a_family_is_stored_and_used(tmp_path, wide):
    shipped = MetaModel.shipped()
    families = shipped.experience.tables["family"]
    model = shipped.without(families.iloc[:40])
    assert set(model.experience.tables["family"]) == set(families) - set(families.iloc[:40])
    model.save(tmp_path / "model.json")
    stored = recommend(*wide, model=tmp_path / "model.json").to_frame()
    direct = recommend(*wide, model=model).to_frame()
    assert_frame_equal(stored, direct)


@pytest.mark.parametrize("task", TASKS)
def test_the_shipped_data_is_current_and_the_model_was_made_from_it(task):
    meta = MetaDataset.shipped(task)
    training = MetaModel.shipped(task).experience
    for name, version in set(zip(meta.scores["candidate"], meta.scores["version"], strict=True)):
        assert version == candidate_version(PipelineSpec.from_name(name))
    assert (
        dict(zip(meta.features["feature"], meta.features["version"], strict=True))
        == FEATURE_VERSIONS
    )
    assert TrainingData.of(meta).to_dict() == training.to_dict()


def test_the_reasons_name_what_drove_the_choice():
    X = np.random.default_rng(0).normal(size=(500, 12))
    advice = recommend(X, np.abs(X[:, 0]) > 0.7)
    assert "how a tree fared against linear models" in advice.explain()
    assert advice.interval[0] <= advice.regrets[0] < advice.interval[1]
    regrets = MetaModel.shipped().experience.regrets("accuracy")
    for table, winner in advice._explanation.winners.items():
        assert regrets.loc[table, winner.name] == regrets.loc[table].filter(regex="^(?!miss)").min()
        assert f"{table} ({winner.describe()})" in advice.explain()


def test_the_shortlist_of_a_search_is_the_same_but_claims_nothing_about_causes():
    X = np.random.default_rng(0).normal(size=(500, 12))
    y = np.abs(X[:, 0]) > 0.7
    full = recommend(X, y)
    shortlist = shortlist_for(validate_input(X, y), metric=None, model=None)
    shortlist = pickle.loads(pickle.dumps(shortlist))
    assert_frame_equal(shortlist.to_frame(), full.to_frame())
    assert shortlist.nearest == full.nearest
    pick, regret, drivers, nearest, novelty, *_ = full.explain().splitlines()
    assert drivers.startswith("What favours it")
    assert shortlist.explain().splitlines() == [pick, regret, nearest, novelty]


def test_it_says_when_selection_is_unlikely_to_help():
    X = np.random.default_rng(0).normal(size=(200, 500))
    y = X[:, :4].sum(axis=1) > 0
    assert "unlikely to help" in recommend(X[:, :4], y).explain()
    assert "unlikely to help" not in recommend(X, y).explain()


def test_it_says_when_the_table_is_unlike_any_known(wide):
    shipped = MetaModel.shipped().experience
    small = shipped.features.eval("n_columns < 12 and n_classes == 2").to_numpy()
    X = np.random.default_rng(0).exponential(size=(200, 2000)) ** 3
    stranger = recommend(X, np.arange(200) % 20, model=MetaModel().fit(shipped.take(small)))
    assert "unlike any" in stranger.explain()
    assert "unlike any" not in recommend(*wide).explain()


def test_importing_is_light():
    code = (
        "import sys, fspl_tpot.cli; assert 'numpy' not in sys.modules;"
        "from fspl_tpot import *; assert not {'tpot', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_gene_serves_the_kind_of_scoring_that_it_was_found_for():
    known = MetaModel.shipped().experience
    gene = replace(
        STARTING_GENE, learners=STARTING_GENE.learners[::-1], vote=Part.of("soft", size=1)
    )
    evolved = MetaModel(gene, found_for="accuracy").fit(known)
    plain = MetaModel().fit(known)
    rows = known.features[:3]
    same = [
        evolved.predict(rows, scoring=name).equals(plain.predict(rows, scoring=name))
        for name in ("f1", "next_model_auc")
    ]
    assert same == [False, True]

"""Files written by each format version still open whole. Never regenerate a fixture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from fspl_tpot import LEARNERS, FSPLSearch, FSPLSelector, Gene, MetaDataset, MetaModel
from fspl_tpot.io.reading import open_table
from fspl_tpot.io.stored_selection import StoredSelection
from fspl_tpot.io.writing import copy_columns
from fspl_tpot.meta_training.portfolio_mining import mine_portfolio

FIXTURES = Path(__file__).parent / "fixtures"


def test_meta_dataset_1(tmp_path):
    meta = MetaDataset.load(FIXTURES / "meta-dataset-1")
    assert (len(meta), len(meta.scores), len(meta.features)) == (3, 80, 219)
    assert meta.score_table(repeat=1).notna().sum().tolist() == [1, 1]  # From the journal.
    assert meta.score_table().loc["t1"].tolist() == pytest.approx([0.8736, 0.9744])
    meta.save(tmp_path / "copy")
    assert MetaDataset.load(tmp_path / "copy").score_table().equals(meta.score_table())


def test_meta_model_1():
    features = MetaDataset.load(FIXTURES / "meta-dataset-1").feature_table()
    predicted = MetaModel.load(FIXTURES / "meta-model-1.json").predict(features)
    assert predicted.loc["t0"].tolist() == pytest.approx([5.051, 0.104], abs=0.01)


def test_meta_dataset_2():
    meta = MetaDataset.load(FIXTURES / "meta-dataset-2")
    assert (meta.protocol.task, len(meta.scores), len(meta.features)) == ("regression", 54, 327)
    assert meta.score_table().loc["t1", "fisher+lasso*2.0@1.0"] == pytest.approx(0.8412)


def test_meta_dataset_3():
    meta = MetaDataset.load(FIXTURES / "meta-dataset-3")
    assert (meta.protocol.task, len(meta.scores), len(meta.features)) == ("regression", 54, 327)
    assert meta.score_table().loc["t1", "fisher+lasso*2.0@1.0"] == pytest.approx(0.8412)


def test_meta_model_2():
    features = MetaDataset.load(FIXTURES / "meta-dataset-2").feature_table()
    model = MetaModel.load(FIXTURES / "meta-model-2.json")
    assert (model.task, model.found_for) == ("regression", "r2")
    assert "n_rows" in model.feature_names
    assert model.predict(features).loc["t0"].tolist() == pytest.approx([0, 4.824], abs=0.01)


def test_meta_model_3(wide):
    model = MetaModel.load(FIXTURES / "meta-model-3.json")
    assert (model.task, len(model.experience)) == ("regression", 4)
    selector = FSPLSelector(model=model).fit(wide[0], wide[0][:, :3].sum(axis=1))
    assert selector.best_spec_.name in model.experience.kept
    assert selector.support_[:3].all()


def test_meta_model_4():
    features = MetaDataset.load(FIXTURES / "meta-dataset-2").feature_table()
    predicted = MetaModel.load(FIXTURES / "meta-model-4.json").predict(features)
    assert predicted.loc["t0"].tolist() == pytest.approx([0, 4.824], abs=0.01)


def test_predictions_1_and_a_meta_model_3_with_a_portfolio(tmp_path):
    meta = MetaDataset.load(FIXTURES / "meta-dataset-3")
    (tmp_path / "predictions").mkdir()
    digest = meta.tables["hash"][0]
    shutil.copy(FIXTURES / "predictions-1.json", tmp_path / "predictions" / f"{digest}.json")
    stored = MetaModel.load(FIXTURES / "meta-model-3-portfolio.json").portfolio
    for portfolio in (mine_portfolio(meta, tmp_path), stored):
        assert [gene.members[0].name for gene in portfolio.genes] == ["linear", "tree"]
        assert portfolio.weights.sum() == pytest.approx(1)
        assert portfolio.tables["n_rows"].tolist() == [30]


def test_a_meta_model_1_still_selects(wide):
    selector = FSPLSelector(model=FIXTURES / "meta-model-1.json").fit(*wide)
    assert selector.support_[:4].any()
    assert "nearest known tables" in selector.explain()


def test_selection_1(tmp_path):
    (tmp_path / "new.csv").write_text("plan,other,age\npro,1,040\n")
    source = open_table(tmp_path / "new.csv")
    names = StoredSelection.load(FIXTURES / "selection-1.json").find_in(source)
    copy_columns(source, names, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "age,plan\n040,pro\n"


def test_gene_1():
    gene = Gene.from_json((FIXTURES / "gene-1.json").read_text())
    assert str(gene).endswith("spearman(keep=0.71), variance(keep=0.82)] -> linear(C=0.17)")


def search_of_the_checkpoints():
    i = np.arange(40)
    X = np.column_stack([i * step % 17 for step in (3, 5, 7, 9)]).astype(float)
    y = (X[:, 0] + X[:, 1] > 16).astype(int)
    search = FSPLSearch(
        population_size=4,
        generations=1,
        cv=[(i[:20], i[20:]), (i[20:], i[:20])],
        use_recommendation=False,
        learners={name: LEARNERS[name] for name in ("tree", "linear")},
    )
    return search, X, y


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_checkpoint_opens_and_its_search_goes_on(version, tmp_path):
    search, X, y = search_of_the_checkpoints()
    path = shutil.copy(FIXTURES / f"checkpoint-{version}.json", tmp_path)
    resumed = clone(search).set_params(checkpoint=path).fit(X, y)
    assert resumed.best_score_ == search.fit(X, y).best_score_


@pytest.mark.parametrize("version", [3, 4])
def test_a_checkpoints_predictions_are_used_for_its_own_rows_only(version, tmp_path):
    search, X, y = search_of_the_checkpoints()
    path = Path(shutil.copy(FIXTURES / f"checkpoint-{version}.json", tmp_path))
    outcomes = json.loads(path.read_text())["outcomes"]
    # Format 3 also holds members that were given up after their first fold.
    before = {key: outcome for key, outcome in outcomes.items() if outcome["rows"] == len(X)}
    search.set_params(checkpoint=path)
    with pytest.raises(ValueError, match="other rows"):
        search.fit(X + 1, y)

    search.fit(X, y)
    after = json.loads(path.read_text())
    assert after["version"] == 4
    # A member that was fitted again would have other seconds.
    assert before.items() <= after["outcomes"].items()
    stored_seconds = [outcome["seconds"] for outcome in before.values()]
    assert search.history_["duration"].isin(stored_seconds).any()
    with pytest.raises(ValueError, match="other rows"):
        search.fit(np.where(X == 0, np.nan, X), y)


def test_a_meta_model_of_ones_own_takes_a_tolerance(wide):
    selector = FSPLSelector(model=FIXTURES / "meta-model-1.json", tolerance=1, cv=2).fit(*wide)
    assert selector.support_.sum() == selector.curve_["size"].min()

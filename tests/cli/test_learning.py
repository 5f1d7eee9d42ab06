"""From a folder of tables to a meta-model and its evaluation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fspl_tpot import MetaDataset, MetaModel
from fspl_tpot.meta.model import SHIPPED
from fspl_tpot.meta_training import study as evaluation

pytestmark = pytest.mark.xdist_group("learning")
SMALL = "--population 3 --generations 1 --jobs 1 --json"


@pytest.fixture(scope="module")
def meta(tmp_path_factory, write_tables):
    root = tmp_path_factory.mktemp("learning")
    (root / "families.csv").write_text("name,family\nt0,a\nt1,a\nt2,b\nt3,b\n")
    options = {"keeps": [0.5], "repeats": 1, "folds": 2, "manifest": root / "families.csv"}
    MetaDataset.build(
        write_tables(root / "tables", range(8)), target="y", out=root / "meta", **options
    )
    return root / "meta"


@pytest.mark.parametrize("loss", ["regret", "top1"])
def test_train_then_recommend(fspl, meta, loss):
    result = fspl(f"train {meta} --out m.json --loss {loss} {SMALL}")
    assert 0 <= result["inner_loss"] <= result["starting_inner_loss"]
    assert str(MetaModel.load("m.json").gene) == result["gene"]
    advice = fspl("recommend t.csv --target churn --model m.json --json")
    assert {pipeline["keep"] for pipeline in advice["pipelines"]} <= {0.5, 1.0}


def test_the_study_can_be_recomputed_from_its_files(fspl, meta, tmp_path):
    result = fspl(f"evaluate {meta} --folds 3 --out study {SMALL}")
    picks, scores = (pd.read_csv(f"study/{n}.csv", index_col="table") for n in ("picks", "scores"))
    assert scores.shape == (result["datasets"], 24) == (8, 24)
    assert (picks.groupby("family")["fold"].nunique() == 1).all()
    ordered, regrets = np.sort(scores)[:, ::-1], {}
    for method in set(result["methods"]) - {"random"}:
        got = np.array([scores.loc[table, pick] for table, pick in picks[method].items()])
        regrets[method], figures = ordered[:, 0] - got, result["methods"][method]
        assert figures["regret"] == pytest.approx(regrets[method].mean())
        assert figures["top_k"] == [np.mean(got >= ordered[:, k]) for k in range(9)]
        assert figures["top_k"][0] <= min(figures["filter_top1"], figures["embedded_top1"])
    assert result["methods"]["random"]["regret"] == pytest.approx(np.mean(ordered[:, :1] - ordered))
    assert result["tie_rate"] == np.mean(ordered[:, 0] == ordered[:, 1])
    for fold, rows in picks.groupby("fold"):
        assert set(rows["single_best"]) == {scores[picks["fold"] != fold].mean().idxmax()}
    rival = result["runner_up"]
    expected = stats.ttest_rel(regrets["fspl"], regrets[rival["method"]], alternative="less")
    assert rival["t_test_p"] == pytest.approx(expected.pvalue)
    assert (tmp_path / "study" / "winners.png").read_bytes().startswith(b"\x89PNG")


def test_the_search_sits_inside_the_outer_fold(fspl, meta, monkeypatch):
    seen, find_gene = [], evaluation.find_gene

    def watched(training, *args, **kwargs):
        seen.append(set(training.tables.index))
        return find_gene(training, *args, **kwargs)

    monkeypatch.setattr(evaluation, "find_gene", watched)
    tables = fspl(f"evaluate {meta} --folds 2 {SMALL}")["tables"]
    assert seen == [{t["name"] for t in tables if t["fold"] != fold} for fold in (1, 2)]


def test_the_shipped_model_is_tested_only_on_new_tables(fspl, meta):
    assert fspl(f"evaluate {meta} --shipped --json")["datasets"] == 8
    assert "our re-implementation" in fspl(f"evaluate {meta} --shipped").stdout
    assert (
        "learnt from every one" in fspl(f"evaluate {SHIPPED}/regression --shipped", code=1).stderr
    )


@pytest.mark.parametrize("line", ["train nowhere --out m.json", "evaluate t.csv"])
def test_no_meta_dataset(fspl, line):
    assert "no meta-dataset" in fspl(line, code=1).stderr

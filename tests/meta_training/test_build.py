import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

from fspl_tpot import Gene, MetaDataset, MetaModel, PipelineSpec
from fspl_tpot.meta.features import FEATURE_VERSIONS
from fspl_tpot.meta_training import gene_predictions
from fspl_tpot.meta_training.protocol import Protocol
from fspl_tpot.selection.embedded import EMBEDDED, Embedded

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPECS = [PipelineSpec("su", "svc", 0.5), PipelineSpec("fisher", "tree", 0.5)]


@pytest.fixture
def folder(tmp_path, write_tables):
    return write_tables(tmp_path / "tables", range(2))


def build(folder, **options):
    """The meta-dataset, and the number of steps that were computed."""
    steps = [0]
    options = {"candidates": SPECS, "out": folder.parent / "meta", "target": "y", **options}
    meta = MetaDataset.build(folder, progress=lambda done, _: steps.append(done), **options)
    return meta, steps[-1]


def results(meta):
    return meta.scores[meta.scores["metric"] != "seconds"].reset_index(drop=True)


def test_scores_equal_plain_cross_validation(folder):
    meta, _ = build(folder)
    X = pd.read_csv(folder / "t1.csv")
    y = X.pop("y")
    for repeat in range(2):
        cv = StratifiedKFold(3, shuffle=True, random_state=repeat)
        expected = cross_val_score(SPECS[0].to_pipeline(random_state=repeat), X, y, cv=cv).mean()
        recorded = meta.score_table(repeat=repeat).loc["t1", SPECS[0].name]
        assert recorded == pytest.approx(expected, abs=1e-4)
    assert len(meta.scores) == 2 * 2 * 2 * len(Protocol().recorded)
    assert set(meta.feature_table()) == set(FEATURE_VERSIONS)


def test_the_papers_protocol(folder):
    X = pd.read_csv(folder / "t1.csv")
    X.loc[:9, "f0"] = np.nan
    X.to_csv(folder / "t1.csv", index=False)
    meta, _ = build(folder, protocol="paper")
    train, test = train_test_split(X.dropna(), test_size=0.2, random_state=0)
    pipeline = SPECS[0].to_pipeline().fit(train.drop(columns="y"), train["y"])
    expected = pipeline.score(test.drop(columns="y"), test["y"])
    assert meta.score_table().loc["t1", SPECS[0].name] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(ValueError, match="cannot be mixed"):
        build(folder)


def test_a_later_build_computes_only_what_is_new(folder, write_tables, monkeypatch):
    assert build(folder, candidates=SPECS[:1])[1] == 6  # Features and two repeats, twice.
    assert build(folder, candidates=SPECS[:1])[1] == 0
    assert build(folder)[1] == 4
    meta, steps = build(write_tables(folder, [2]))
    assert steps == 3
    fresh, _ = build(folder, out=folder.parent / "fresh", n_jobs=2)
    assert_frame_equal(results(meta), results(fresh), check_dtype=False)
    monkeypatch.setitem(FEATURE_VERSIONS, "n_rows", "v2")
    assert build(folder)[1] == 3
    monkeypatch.setitem(EMBEDDED, "tree", EMBEDDED["tree"]._replace(version=2))
    meta, steps = build(folder)
    assert steps == 6
    assert set(meta.scores["version"]) == {"v1/1/1", "v1/1/2"}


def test_a_changed_table_is_scored_again_and_a_renamed_one_is_not(folder):
    build(folder)
    (folder / "t0.csv").rename(folder / "=new.csv")
    pd.read_csv(folder / "t1.csv")[:50].to_csv(folder / "t1.csv", index=False)
    meta, steps = build(folder)
    assert steps == 3
    assert meta.feature_table()["n_rows"].to_dict() == {"=new": 60, "t1": 50}
    assert "\n'=new," in (folder.parent / "meta" / "features.csv").read_text()


def test_failures_are_recorded_and_the_build_goes_on(folder, monkeypatch):
    monkeypatch.setitem(EMBEDDED, "slow", Embedded(lambda *_: sum(range(10**18)), "endless", None))
    monkeypatch.setitem(EMBEDDED, "broken", Embedded(lambda *_: 1 / 0, "a fault", None))
    (folder / "bad.csv").write_text("a,b\n1,2\n")
    (folder / "twin.csv").write_bytes((folder / "t0.csv").read_bytes())
    specs = [PipelineSpec("su", "slow"), PipelineSpec("su", "broken"), *SPECS]
    build(folder, candidates=specs, time_limit=0.5, repeats=1)
    meta = MetaDataset.load(folder.parent / "meta")
    status = meta.scores.groupby("candidate")["status"].first()
    assert status["su+slow@0.5"].startswith("timeout")
    assert status["su+broken@0.5"].startswith("error: ZeroDivisionError")
    assert meta.score_table()[SPECS[0].name].notna().tolist() == [True, True]
    tables = meta.tables.set_index("name")["status"]
    assert "no column 'y'" in tables["bad"]
    assert "copy of t0" in tables["twin"]
    assert MetaModel().fit(meta).experience.kept.columns.tolist() == sorted(s.name for s in SPECS)


def test_a_wrong_target_leaves_nothing_behind_and_loses_nothing(folder):
    with pytest.raises(ValueError, match="no column 'label'"):
        build(folder, target="label")
    assert not (folder.parent / "meta").exists()
    before, _ = build(folder)
    for options in ({"target": "label"}, {"drop": ["F0"]}):
        with pytest.raises(ValueError, match="would replace its scores"):
            build(folder, **options)
    assert build(folder, drop=["absent"])[1] == 0
    (folder / "t0.csv").write_text("")
    with pytest.warns(UserWarning, match="t0"):
        build(folder)
    after = MetaDataset.load(folder.parent / "meta")
    assert_frame_equal(after.score_table(), before.score_table(), check_column_type=False)


def test_time_outs_are_retried_under_another_limit(folder):
    assert build(folder, time_limit=1e-6)[0].score_table().isna().all(axis=None)
    assert build(folder, time_limit=1e-6)[1] == 0
    assert build(folder)[0].score_table().notna().all(axis=None)


def test_what_has_not_been_run_is_not_a_failure(folder, write_tables):
    build(folder)
    meta, _ = build(write_tables(folder, [2]), candidates=SPECS[:1])
    with pytest.warns(UserWarning, match="Leaving out 1 tables"):
        assert MetaModel().fit(meta).experience.tables.index.tolist() == ["t0", "t1"]


def test_other_folders_are_not_written_into(folder):
    with pytest.raises(ValueError, match="not a meta-dataset"):
        build(folder, out=folder)


def test_a_second_build_into_one_folder_is_refused(folder):
    def build_again(*_):
        with pytest.raises(RuntimeError, match="Another run is writing"):
            build(folder)

    out = folder.parent / "meta"
    MetaDataset.build(folder, target="y", out=out, candidates=SPECS, progress=build_again)
    assert {path.name for path in out.glob("*.*")} == {"meta.json", "features.csv", "scores.csv.xz"}
    assert build(folder)[1] == 0


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("kept_lines", [1, 40, -1])
def test_truncated_features_are_refused(tmp_path, version, kept_lines):
    path = shutil.copytree(FIXTURES / f"meta-dataset-{version}", tmp_path / "meta") / "features.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:kept_lines]))
    with pytest.raises(ValueError, match=r"features\.csv is truncated"):
        MetaDataset.load(path.parent)


def test_a_parquet_folder_is_one_table(folder):
    table = pd.read_csv(folder / "t1.csv")
    table.assign(site=table.index % 2).to_parquet(folder / "parts.parquet", partition_cols=["site"])
    assert build(folder, repeats=1)[0].feature_table().loc["parts", "n_rows"] == len(table)


def test_families_come_from_the_manifest(folder):
    (folder / "families.csv").write_text("Name;Family\nt0.csv;shared\n")
    meta, _ = build(folder, manifest=folder / "families.csv")
    assert meta.tables["family"].tolist() == ["shared", "t1"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_resumes_after_a_kill(folder, write_tables):
    write_tables(folder, range(3))
    out = folder.parent / "meta"
    command = ["build", folder, "--target", "y", "--out", out, "--keep", "0.5", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "fspl_tpot", *map(str, command)]) as process:
        while len(list(out.glob("journal/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    finished = len(list(out.glob("journal/*.json")))
    meta, steps = build(folder, candidates=None, keeps=[0.5])
    assert steps == 9 - finished
    assert meta.score_table().notna().to_numpy().sum() == 3 * 49


def test_a_parquet_folder_is_one_table_and_a_new_part_changes_it(folder):
    frame = pd.read_csv(folder / "t0.csv")
    (folder / "t0.csv").unlink()
    (folder / "t0.parquet").mkdir()
    frame[:40].to_parquet(folder / "t0.parquet" / "a.parquet")
    before = build(folder)[0].tables
    assert before["status"].tolist() == ["ok", "ok"]
    frame[40:].to_parquet(folder / "t0.parquet" / "b.parquet")
    assert (build(folder)[0].tables["hash"] != before["hash"]).tolist() == [True, False]


def test_a_variant_with_distractors_is_only_for_the_portfolio(folder, monkeypatch):
    monkeypatch.setattr(gene_predictions, "CANDIDATES", [Gene.simple("fisher", 1.0, "ridge")])
    options = {"repeats": 1, "distractors": 1.0, "portfolio": True}
    meta = build(folder, **options)[0]
    assert meta.tables["family"].tolist() == ["t0", "t0", "t1", "t1"]
    assert len(MetaModel().fit(meta).experience) == 2
    assert not build(folder, **options)[1]

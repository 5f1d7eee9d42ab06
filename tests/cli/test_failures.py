"""A kill, a full disk or a damaged file loses nothing."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from fspl_tpot.meta.model import SHIPPED

resource = pytest.importorskip("resource")
FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = "--population 4 --generations 1 --jobs 1 --json"


@pytest.mark.parametrize(
    "command",
    [
        f"search t.csv --target churn --out model.joblib {SMALL}",
        f"train {FIXTURES / 'meta-dataset-2'} --out model.json {SMALL}",
    ],
    ids=["search", "train"],
)
def test_a_killed_run_resumes_to_the_same_result(fspl, command):
    pd.read_csv("t.csv")[["age", "noise", "Churn "]][:60].to_csv("t.csv", index=False)
    resumable = f"{command} --checkpoint scores.json"
    with subprocess.Popen([sys.executable, "-m", "fspl_tpot", *resumable.split()]) as process:
        while process.poll() is None and not Path("scores.json").exists():
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not list(Path().glob("model.*"))
    before = json.loads(Path("scores.json").read_text())["outcomes"]
    assert fspl(resumable) == fspl(command)
    after = json.loads(Path("scores.json").read_text())["outcomes"]
    # Each outcome holds its seconds, so an equal one was not computed again.
    assert [after[key] for key in before] == list(before.values()) != list(after.values())


@contextmanager
def full_disk(size=100):
    """No file can grow past a size. An import would leave broken bytecode, so it writes none."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = before


@pytest.mark.parametrize(
    "command",
    [
        "select t.csv --target churn --out old.csv",
        "select t.csv --target churn --out old.parquet",
        "select t.csv --target churn --save old.json",
        f"search t.csv --target churn {SMALL} --out old.joblib",
        f"train {FIXTURES / 'meta-dataset-2'} {SMALL} --out old.json",
    ],
)
def test_a_full_disk_leaves_the_old_file(fspl, command):
    old = Path(command.split()[-1])
    old.write_text("as it was")
    with full_disk():
        error = fspl(command, 1).stderr
    assert error.startswith(f"Error: Cannot write {old}")  # Before any line of progress.
    assert old.read_text() == "as it was"
    assert sorted(map(str, Path().iterdir())) == [old.name, "t.csv"]


@pytest.mark.parametrize("old", [Path(f"old.{end}") for end in ("csv", "parquet", "xlsx")])
def test_a_disk_that_fills_while_writing_leaves_the_old_file(fspl, old):
    Path("long.csv").write_text("age,plan\n" + "".join(f"{i**3},{i}\n" for i in range(60_000)))
    old.write_text("as it was")
    with full_disk(300_000):
        error = fspl(f"apply {FIXTURES / 'selection-1.json'} long.csv --out {old}", 1).stderr
    assert f"Error: Cannot write {old}" in error
    assert old.read_text() == "as it was"
    assert not list(Path().glob(".*"))


def test_a_full_disk_leaves_a_meta_dataset_whole(fspl, write_tables):
    build = "build tables --target y --out meta --keep 0.5 --protocol paper --jobs 1 --json"
    write_tables(Path("tables"), [0])
    fspl(build)
    before = {path: path.read_bytes() for path in Path("meta").glob("*.*")}
    write_tables(Path("tables"), [1])
    with full_disk():
        assert "Cannot write" in fspl(build, 1).stderr
    assert {path: path.read_bytes() for path in Path("meta").glob("*.*")} == before
    assert fspl(build)["datasets"] == 2


@pytest.mark.parametrize(
    "command",
    [
        "select t.csv --target churn --out",
        "select t.csv --target churn --report",
        "search t.csv --target churn --out",
        "search t.csv --target churn --checkpoint",
        "automl t.csv --target churn --out",
        "build . --target churn --task classification --out",
        f"train {SHIPPED / 'classification'} --out",
        f"evaluate {SHIPPED / 'classification'} --out",
    ],
)
def test_an_unwritable_output_is_refused_before_the_work(fspl, command):
    assert "the folder absent does not exist" in fspl(f"{command} absent/x", 1).stderr


STORED = {
    "meta-model-2.json": "recommend t.csv --target churn --model meta-model-2.json",
    "selection-1.json": "apply selection-1.json t.csv",
    "checkpoint-3.json": "search t.csv --target churn --checkpoint checkpoint-3.json",
    **{
        f"meta-dataset-2/{name}": "train meta-dataset-2 --out model.json"
        for name in ("meta.json", "scores.csv.xz", "features.csv")
    },
}


@pytest.mark.parametrize("name", STORED)
def test_a_damaged_or_newer_file_is_named_and_left_alone(fspl, name):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
    path, whole = Path(name), Path(name).read_bytes()
    cases = {whole[:-12]: "is damaged"}
    if path.suffix == ".json":
        document = json.loads(whole)
        cases[json.dumps({**document, "version": 99}).encode()] = "Upgrade fspl-tpot"
        cases[json.dumps({key: document[key] for key in ("format", "version")}).encode()] = "lacks"
    for content, message in cases.items():
        path.write_bytes(content)
        error = fspl(STORED[name], 1).stderr
        assert message in error
        assert name in error
        assert path.read_bytes() == content

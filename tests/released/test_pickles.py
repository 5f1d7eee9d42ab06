"""Models that the released code pickled still load, and answer as they did."""

import io
import json
import lzma
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from typer.testing import CliRunner

import fspl_tpot
from fspl_tpot.cli import app

FOLDERS = sorted((Path(__file__).parents[1] / "fixtures").glob("released-*"))
RECORDS = {folder.name: json.loads((folder / "pickles.json").read_text()) for folder in FOLDERS}
MODELS = {f"{at}/{n}": then for at in RECORDS for n, then in RECORDS[at]["models"].items()}
COMMANDS = [(folder, task) for folder in FOLDERS for task in RECORDS[folder.name]["command_line"]]
SCRIPTS = [script for folder in FOLDERS for script in sorted(folder.glob("script*.txt"))]


def test_the_environment_has_the_scikit_learn_that_wrote_the_pickles():
    """noxfile.py pins it, so that the tests below are never skipped."""
    assert {one["versions"]["scikit-learn"] for one in RECORDS.values()} == {
        version("scikit-learn")
    }


LOAD_ALL = """
import json, pathlib, sys
import joblib

assert "fspl_tpot" not in sys.modules
paths = pathlib.Path(sys.argv[1]).glob("*/*.pkl.xz")
models = {f"{path.parent.name}/{path.name}": joblib.load(path) for path in paths}
print(json.dumps({name: type(model).__name__ for name, model in models.items()}))
"""


def load(name):
    return joblib.load(FOLDERS[0].parent / f"{name}.pkl.xz")


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_answers_as_it_did(name, cases):
    then, model = MODELS[name], load(name)
    kind = Pipeline if then["class"] == "Pipeline" else getattr(fspl_tpot, then["class"])
    assert isinstance(model, kind)
    now = cases.behaviour(model, *cases.table(*then["table"])[2:])
    assert list(cases.differences(now, then["answers"])) == []
    assert then["class"] in repr(model)
    if hasattr(model, "explain"):
        assert isinstance(text := model.explain(), str)
        assert text.strip()


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name]["parameters"]])
def test_a_pickled_estimator_can_be_cloned(name):
    """A parameter that was added since the release needs a value in old pickles too."""
    model = load(name)
    assert set(MODELS[name]["parameters"]) <= set(model.get_params())
    assert clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("release", RECORDS)
def test_pickled_learners_can_still_be_fitted(release, task, cases):
    learners = load(f"{release}/search-all-learners").learners
    X, y, X_test, _ = cases.table("numeric", task)
    for name in learners:
        values = {key: kind.default for key, kind in learners[name].parameters.items()}
        gene = fspl_tpot.Gene.simple("fisher", 0.5, name, **values)
        today = replace(fspl_tpot.LEARNERS[name], takes_categories=learners[name].takes_categories)
        old, new = (
            gene.to_pipeline(outputs=int(task == "regression"), learners=each).fit(X, y)
            for each in (learners, {name: today})
        )
        np.testing.assert_allclose(old.predict(X_test), new.predict(X_test), err_msg=name)


def test_the_pickles_load_in_a_process_that_has_imported_nothing_of_ours():
    run = subprocess.run(
        [sys.executable, "-c", LOAD_ALL, FOLDERS[0].parent], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    expected = {f"{name}.pkl.xz": then["class"] for name, then in MODELS.items()}
    assert expected.items() <= json.loads(run.stdout).items()


@pytest.mark.parametrize(("folder", "task"), COMMANDS, ids=lambda p: Path(p).name)
def test_a_model_from_fspl_search_predicts_as_it_did(folder, task, cases, tmp_path):
    then, path, rows = (
        RECORDS[folder.name]["command_line"][task],
        tmp_path / "m.joblib",
        "new-rows.csv",
    )
    path.write_bytes(lzma.decompress((folder / f"cli-search-{task}.pkl.xz").read_bytes()))
    result = CliRunner().invoke(app, ["predict", str(path), str(folder / rows), *then["flags"]])
    assert result.exit_code == 0, result.output
    now = cases.plain(pd.read_csv(io.StringIO(result.stdout)))
    assert list(now) == list(then["predictions"])
    assert list(cases.differences(now, then["predictions"])) == []

    model = joblib.load(path)
    direct = cases.plain(model.predict(pd.read_csv(folder / rows)))
    assert list(cases.differences(direct, then["predictions"]["prediction"])) == []
    assert repr(clone(model)) == repr(model)


@pytest.mark.parametrize("name", [n for n in MODELS if "Search" in MODELS[n]["class"]])
def test_a_pickled_search_can_still_be_handed_over(name, cases):
    search, X = load(name), cases.table(*MODELS[name]["table"])[2]
    assert "pipeline = " in search.export(standalone=True)
    if MODELS[name]["table"][0] in ("numeric", "coded"):
        converted = cases.plain(search.to_sklearn().predict(X))
        assert list(cases.differences(converted, MODELS[name]["answers"]["predict"])) == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_exported_script_still_runs(script, cases):
    X, y, X_test, y_test = cases.table("mixed", "classification")
    names = {"__name__": "script"}
    exec(script.read_text(), names)
    pipeline = names["pipeline"].fit(X, y)
    # The test rows are only twelve, so it takes the training rows to tell a model from a guess.
    assert pipeline.score(X, y) >= 0.8 > pd.Series(y).value_counts(normalize=True).max()
    assert set(pipeline.predict(X_test)) <= set(y_test)

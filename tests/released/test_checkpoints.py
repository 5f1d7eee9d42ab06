"""The checkpoints that a release wrote on a raw frame are still taken for that frame."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from fspl_tpot import LEARNERS, FSPLSearch, FSPLTPOTClassifier
from fspl_tpot.data.dataset import validate_input

FOLDER = Path(__file__).parents[1] / "fixtures" / "released-b81db5c"


def outcomes(path):
    return json.loads(path.read_text())["outcomes"]


def test_a_search_resumes_from_a_released_checkpoint(cases, tmp_path):
    X, y, _, _ = cases.table("mixed", "classification")
    path = Path(shutil.copy(FOLDER / "checkpoint.json", tmp_path))
    stored_seconds = [outcome["seconds"] for outcome in outcomes(path).values()]
    learners = {name: LEARNERS[name] for name in ("linear", "laplacian", "rank_linear")}
    search = FSPLSearch(population_size=8, generations=0, cv=2, learners=learners, checkpoint=path)
    assert search.fit(X, y).history_["duration"].isin(stored_seconds).any()


def test_tpot_goes_on_with_the_file_in_a_released_folder(cases, tmp_path):
    X, y, _, _ = cases.table("mixed", "classification")
    folder = shutil.copytree(FOLDER / "tpot-checkpoint", tmp_path / "folder")
    (old_file,) = folder.iterdir()
    before = outcomes(old_file)
    search = FSPLTPOTClassifier(
        seeds=[LogisticRegression(), LogisticRegression(C=0.1)],
        mode="cold",
        population_size=2,
        generations=0,
        cv=2,
        periodic_checkpoint_folder=folder,
    )
    search.fit(X, y)
    (new_file,) = folder.iterdir()
    assert before.items() < outcomes(new_file).items()


def test_a_checkpoint_from_when_text_was_set_aside_still_opens(tmp_path):
    rng = np.random.default_rng(0)
    words = ["alpha", "beta", "gamma", "delta", "good", "bad"]
    words += ["slow", "fast", "red", "blue", "cold", "warm"]
    X = pd.DataFrame({"a": rng.normal(size=80)})
    X["note"] = [" ".join(rng.choice(words, 6)) for _ in range(80)]
    y = X["a"] + rng.normal(size=80) > 0
    path = Path(shutil.copy(FOLDER / "checkpoint-text.json", tmp_path))
    before = outcomes(path)
    search = FSPLSearch(learners={"linear": LEARNERS["linear"]}, population_size=2, generations=0)
    search.set_params(use_recommendation=False, checkpoint=path).fit(X, y)
    assert before.items() < outcomes(path).items()


def test_with_a_checkpoint_the_folds_of_a_long_table_hold_all_rows_as_they_did():
    X = np.random.default_rng(0).normal(size=(40_000, 1))
    limits = FSPLSearch(checkpoint="c.json")._limit_work(validate_input(X, X[:, 0] > 0), np.inf)
    assert (limits.n_folds, limits.row_share, limits.test_share) == (5, 1, 1)

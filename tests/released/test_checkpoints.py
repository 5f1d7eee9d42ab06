"""The checkpoints that a release wrote on a raw frame are still taken for that frame."""

import json
import shutil
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from fspl_tpot import LEARNERS, FSPLSearch, FSPLTPOTClassifier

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

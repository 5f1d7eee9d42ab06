"""Against the real TPOT 0.12."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from fspl_tpot import FSPLTPOTClassifier, recommend, tpot_config

SELECTOR = "FilterEmbeddedSelector"
QUICK = {"max_time_mins": None, "generations": 1, "population_size": 9, "cv": 2}


def plain_tpot(X, y, **options):
    config = tpot_config(X, y)
    from tpot import TPOTClassifier

    settings = {"generations": 1, "cv": 2, "random_state": 0, "disable_update_check": True}
    return TPOTClassifier(config_dict=config, **settings, **options).fit(X, y)


def test_the_config_is_narrowed_to_the_recommendation(wide):
    config = tpot_config(*wide, k=1)
    best = recommend(*wide).pipelines[0]
    assert type(config) is dict
    assert config[f"fspl_tpot.{SELECTOR}"] == {
        "filter": [best.filter],
        "embedded": [best.embedded],
        "keep": [best.keep],
    }


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_few_pipelines_fail(wide, labels, capsys):
    X, y = wide[0][:120, :20], np.array(labels)[wide[1][:120]]
    tried = plain_tpot(X, y, population_size=20).evaluated_individuals_
    assert np.isinf([entry["internal_cv_score"] for entry in tried.values()]).mean() <= 0.1
    assert capsys.readouterr().out == ""


def test_the_exported_script_runs(wide, tmp_path):
    X, y = pd.DataFrame(wide[0]).add_prefix("f"), pd.Series(wide[1], name="target")
    X.iloc[3, 3] = np.nan
    tpot = plain_tpot(X, y, population_size=4, template=f"{SELECTOR}-Classifier")
    assert all(SELECTOR in text for text in tpot.evaluated_individuals_)
    X.join(y).to_csv(tmp_path / "data.csv", index=False)
    script = tpot.export(data_file_path=str(tmp_path / "data.csv")).replace("COLUMN_SEPARATOR", ",")
    script += "\nprint((results == testing_target).mean())"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(output.stdout) > 0.8


def test_the_config_refuses_text(mixed):
    with pytest.raises(ValueError, match=r"'plan'.*FSPLTPOTClassifier"):
        tpot_config(*mixed)


def test_seeds_come_first_and_the_winner_takes_the_raw_frame(mixed):
    X, y = mixed
    state = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    search = FSPLTPOTClassifier(**QUICK).fit(X[:120], y[:120])
    assert (random.getstate(), np.random.get_state()[1].tolist()) == state  # noqa: NPY002
    history, best = search.history_, search.recommendation_.pipelines[0]
    assert history["origin"].tolist()[:4] == ["seed", "seed", "seed", "random"]
    assert "offspring" in set(history["origin"])
    assert (
        f"embedded={best.embedded}, filter={best.filter}, keep={best.keep}"
        in history["pipeline"][0]
    )
    assert SELECTOR not in history["pipeline"][2]
    assert history["score"][:3].notna().all()
    assert search.best_score_ == history["score"].max()
    assert {"plan", "age"} <= set(search.selected_columns_) <= set(X) - {"customer"}
    restored = pickle.loads(pickle.dumps(search))
    assert restored.fitted_pipeline_.score(X[120:], y[120:]) == search.score(X[120:], y[120:]) > 0.8
    assert clone(search).fit(X[:120], y[:120]).history_["pipeline"].equals(history["pipeline"])


def test_constrain_starts_every_pipeline_with_a_selection(wide):
    search = FSPLTPOTClassifier(mode="constrain", **QUICK | {"generations": 2}).fit(*wide)
    for text in search.history_["pipeline"]:
        assert text.count("input_matrix") == text.count(f"{SELECTOR}(input_matrix") > 0
    assert len(search.selected_columns_) < 60


def test_cold_is_tpot_alone(wide):
    search = FSPLTPOTClassifier(mode="cold", **QUICK | {"generations": 0}).fit(
        wide[0][:, :8], wide[1]
    )
    assert set(search.history_["origin"]) == {"random"}
    assert not search.history_["pipeline"].str.contains("Embedded").any()


def test_sparse_input_tiny_classes_and_two_jobs(wide):
    y = np.where(np.arange(200) == 0, 7, wide[1])
    search = FSPLTPOTClassifier(n_jobs=2, scoring="roc_auc", **QUICK | {"generations": 0})
    with pytest.warns(UserWarning, match="fewer rows"):
        search.fit(sparse.csr_array(wide[0]), y)
    assert search.classes_.tolist() == [0, 1, 7]
    assert search.history_["score"][:3].gt(0.8).all()


def test_without_time_the_recommendation_is_fitted(wide):
    with pytest.warns(UserWarning, match="No pipeline was scored"):
        search = FSPLTPOTClassifier(max_time_mins=1e-4).fit(*wide)
    assert search.score(*wide) > 0.8

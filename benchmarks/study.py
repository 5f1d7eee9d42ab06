"""The paper's study on the shipped meta-datasets, with the search inside each outer fold."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.manual import DOCS, markdown
from fspl_tpot import MetaDataset
from fspl_tpot.meta.training_data import TrainingData
from fspl_tpot.meta_training.study import cross_validate
from fspl_tpot.meta_training.study_files import write_study
from fspl_tpot.search.genetic_algorithm import Settings

PEERS = ()


def cases():
    return ({"arm": task} for task in ("classification", "regression"))


def measure(case: dict) -> dict:
    training = TrainingData.of(MetaDataset.shipped(case["arm"]))
    study = cross_validate(training, Settings(population_size=8, generations=2))
    if case["arm"] == "classification":
        with tempfile.TemporaryDirectory() as folder:
            write_study(study, Path(folder))
            for name in ("top_k.png", "winners.png"):
                shutil.copy(Path(folder, name), DOCS / "images")
    return {
        name: value for name, value in study.summary().items() if name not in ("tables", "wins")
    }


def report(rows):
    table, notes = [], []
    for row in rows.itertuples():
        for method in sorted(row.methods.values(), key=lambda method: method["regret"]):
            table.append(
                {
                    "Task": row.arm,
                    "Method": method["label"],
                    "Regret": "{:.2f} ({:.2f} to {:.2f})".format(
                        method["regret"], *method["regret_interval"]
                    ),
                    **{f"Top-{k}": f"{method['top_k'][k - 1]:.0%}" for k in (1, 3, 9)},
                }
            )
        gains = (
            "{:+.2f} ({:+.2f} to {:+.2f})".format(test["gain"], *test["gain_interval"])
            for test in (row.runner_up, row.against_start)
        )
        notes.append(
            "In {}, on {} tables, FSPL gains {} points on the best other method, and {} on its "
            "starting gene.".format(row.arm, row.datasets, *gains)
        )
    return {"study": f"{markdown(table)}\n\n{' '.join(notes)}"}

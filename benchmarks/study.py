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
        _copy_figures(study)
    summary = study.summary()
    return {name: value for name, value in summary.items() if name not in ("tables", "wins")}


def _copy_figures(study) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_study(study, Path(folder))
        for name in ("top_k.png", "winners.png"):
            shutil.copy(Path(folder, name), DOCS / "images")


def report(rows):
    lines = []
    notes = []
    for row in rows.itertuples():
        for method in sorted(row.methods.values(), key=lambda method: method["regret"]):
            lines.append(_method_line(row.arm, method))
        notes.append(
            f"In {row.arm}, on {row.datasets} tables, FSPL gains {_gain(row.runner_up)} points on "
            f"the best other method, and {_gain(row.against_start)} on its starting gene."
        )
    return {"study": f"{markdown(lines)}\n\n{' '.join(notes)}"}


def _method_line(task: str, method: dict) -> dict:
    low, high = method["regret_interval"]
    line = {
        "Task": task,
        "Method": method["label"],
        "Regret": f"{method['regret']:.2f} ({low:.2f} to {high:.2f})",
    }
    for k in (1, 3, 9):
        line[f"Top-{k}"] = f"{method['top_k'][k - 1]:.0%}"
    return line


def _gain(comparison: dict) -> str:
    low, high = comparison["gain_interval"]
    return f"{comparison['gain']:+.2f} ({low:+.2f} to {high:+.2f})"

"""What the benchmarks on corpus tables share: outer splits, an unseen family, stored results."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from fspl_tpot import MetaModel
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.training_file import TrainingFile

RESULTS = Path(__file__).parent / "results"
WIDE = 500


def draw_tables(corpus: Path, condition: str, task: str = "classification") -> pd.DataFrame:
    """Real tables, one a family, in an order fixed by a seed."""
    tables = pd.read_csv(corpus / "manifest.csv")
    tables = tables.query(f"task == {task!r} and not synthetic and {condition}")
    return tables.sample(frac=1, random_state=0).drop_duplicates("family")


def read_problem(corpus: Path, name: str, task: str = "classification") -> TrainingFile:
    return TrainingFile.read(corpus / task / f"{name}.csv.gz", FileFormat(), "target", task=task)


def outer_split(corpus: Path, name: str, training_rows: int) -> tuple[TrainingFile, TrainingFile]:
    """Two thirds of the rows, or ``training_rows`` if that is fewer, and all the rest."""
    problem = read_problem(corpus, name)
    rows = problem.folds(3, seed=0)[0][0]
    rows = rows[sample_rows(pd.factorize(problem.y)[0][rows], training_rows, seed=0)]
    return problem.take(rows), problem.take(np.delete(np.arange(len(problem.y)), rows))


def model_without(family: str, task: str = "classification") -> MetaModel:
    """The shipped gene was chosen on every table, so the starting gene stands in for it."""
    return MetaModel().fit(MetaModel.shipped(task).experience).without(family)


def stored(name: str) -> list[dict]:
    path = RESULTS / f"{name}.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def store(name: str, result: dict) -> None:
    with (RESULTS / f"{name}.jsonl").open("a") as file:
        file.write(json.dumps(result) + "\n")

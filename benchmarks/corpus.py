"""What the benchmarks on corpus tables share: outer splits, an unseen family, stored results."""

import json
from pathlib import Path

import pandas as pd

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


def stored(name: str) -> list[dict]:
    path = RESULTS / f"{name}.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def store(name: str, result: dict) -> None:
    with (RESULTS / f"{name}.jsonl").open("a") as file:
        file.write(json.dumps(result) + "\n")

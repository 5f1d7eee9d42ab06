"""A benchmark's stored rows. Each names the commit that made it."""

import fcntl
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TextIO

import pandas as pd

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
#: How much of a new row is printed, to show the progress.
PRINTED_CHARACTERS = 200


class Store:
    """The peers' rows stand in one file and ours in another.

    Several runs can share the files, so they are read anew for each question.
    """

    def __init__(self, name: str, benchmark: ModuleType) -> None:
        self.peers = benchmark.PEERS
        self.cases = list(benchmark.cases())
        self.fields = sorted({field for case in self.cases for field in case})
        self.own_path = RESULTS / f"{name}.jsonl"
        self.peers_path = RESULTS / f"{name}.peers.jsonl"

    def without_row(self, cases: list[dict]) -> list[dict]:
        """Those of the cases that have not been measured."""
        rows = self._rows_by_key()
        return [case for case in cases if self._key(case) not in rows]

    def add(self, case: dict, figures: dict) -> None:
        row = case | figures | {"commit": _commit()}
        path = self.peers_path if case["arm"] in self.peers else self.own_path
        with _locked(path) as file:
            file.write(_line(row))
        print(_line(case | figures)[:PRINTED_CHARACTERS].rstrip(), flush=True)

    def delete_own_rows(self, cases: list[dict]) -> None:
        """Delete our rows of these cases. The peers' rows stay."""
        deleted = {self._key(case) for case in cases}
        with _locked(self.own_path) as file:
            kept = [line for line in file if self._key(json.loads(line)) not in deleted]
            file.truncate(0)
            file.writelines(kept)

    def frame(self) -> pd.DataFrame:
        """The peers' rows and then ours, in the order of the cases and not of their runs."""
        rows = self._rows_by_key()
        peers_first = sorted(self.cases, key=lambda case: case["arm"] not in self.peers)
        keys = [self._key(case) for case in peers_first]
        return pd.DataFrame([rows[key] for key in keys if key in rows])

    def _rows_by_key(self) -> dict[tuple, dict]:
        rows = _read(self.peers_path) + _read(self.own_path)
        return {self._key(row): row for row in rows}

    def _key(self, row: dict) -> tuple:
        return tuple(row.get(field) for field in self.fields)


@contextmanager
def _locked(path: Path) -> Iterator[TextIO]:
    """Open a file to read it from its start or to append to it, while other runs wait."""
    with path.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield file


def _read(path: Path) -> list[dict]:
    if not path.exists():
        return []
    with _locked(path) as file:
        return [json.loads(line) for line in file]


def _line(row: dict) -> str:
    return json.dumps(row, default=lambda value: value.tolist()) + "\n"


def _commit() -> str:
    """The current commit, with a plus sign if the package has changes that are not committed."""
    commit = _git("rev-parse", "--short", "HEAD")
    if _git("status", "--short", "fspl_tpot"):
        return f"{commit}+"
    return commit


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()

"""A benchmark's stored rows. Each names the commit that made it."""

import ast
import hashlib
import json
import subprocess
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"


class Store:
    """The peers' rows stand in one file and ours in another.

    When the code changes, our rows are due to be measured again. Each stays until it is.
    """

    def __init__(self, name: str, benchmark) -> None:
        self.peers, self.code = benchmark.PEERS, code_digest(benchmark.CODE)
        self.keys = sorted({key for case in benchmark.cases() for key in case})
        self.paths = {True: RESULTS / f"{name}.peers.jsonl", False: RESULTS / f"{name}.jsonl"}
        wanted = set(map(self._key, benchmark.cases()))
        rows = {self._key(row): row for row in _read(self.paths[True]) + _read(self.paths[False])}
        self.rows = {key: row for key, row in rows.items() if key in wanted}

    def has(self, case: dict) -> bool:
        return self._key(case) in self.rows

    def is_due(self, case: dict) -> bool:
        return not self.has(case) or self.rows[self._key(case)].get("code", self.code) != self.code

    def drop_replaced(self) -> None:
        """Rows are appended, so that runs can share a file. This leaves the last of each case."""
        ours = [row for row in self.rows.values() if row["arm"] not in self.peers]
        self.paths[False].write_text("".join(map(_line, ours)))

    def add(self, case: dict, figures: dict) -> None:
        is_peer = case["arm"] in self.peers
        row = case | figures | {"commit": _commit()} | ({} if is_peer else {"code": self.code})
        self.rows[self._key(case)], path = row, self.paths[is_peer]
        RESULTS.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(_line(row))
        print(_line(case | figures)[:200].rstrip(), flush=True)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows.values())

    def _key(self, row: dict) -> tuple:
        return tuple(row.get(key) for key in self.keys)


def code_digest(folders) -> str:
    """A digest of some folders of the package. Comments and docstrings do not count."""
    digest = hashlib.sha256()
    for folder in sorted(folders):
        for path in sorted((ROOT / "fspl_tpot" / folder).rglob("*")):
            if path.suffix == ".py":
                tree = ast.parse(path.read_bytes())
                for node in ast.walk(tree):
                    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                        node.value.value = ""
                digest.update(ast.unparse(tree).encode())
            elif path.name.endswith("-model.json"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _commit() -> str:
    """With a plus sign if the package has changes that are not committed."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    return git("rev-parse", "--short", "HEAD") + "+" * bool(git("status", "-s", "fspl_tpot"))


def _read(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def _line(row: dict) -> str:
    return json.dumps(row, default=lambda value: value.tolist()) + "\n"

"""The searches against AutoGluon, FLAML, TPOT and plain models, at equal time on one core.

Usage: taskset -c 0 python benchmarks/search.py CORPUS ARM ... [--python PATH] [--released FOLDER]

Each run is added to benchmarks/results/search.jsonl as it ends, and a later call goes on from
there. search_report.py sums them up. The arms of AutoGluon and FLAML need the PATH of the
interpreter that search_peers.py describes, those of TPOT one with that generation, and "released"
the FOLDER of the first release's source.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from corpus import RESULTS, stored
from search_tables import search_tables, split_table

from fspl_tpot.meta.distractors import add_distractors


class Arm(NamedTuple):
    module: str = "search_arms"
    seconds: float = 30
    condition: str = "rows > 0"
    n_tables: int | None = None
    has_probes: bool = False


_TPOT = Arm("search_tpot", condition="task == 'classification'", n_tables=8)
_PROBES = Arm(condition="features < 100 and rows <= 3000", n_tables=8, has_probes=True)
_EVOLUTION = Arm(seconds=40, condition="rows <= 600 and features <= 150", n_tables=10)
ARMS = {
    **dict.fromkeys(("search", "forest", "lightgbm"), Arm()),
    "released": Arm(n_tables=15),
    **dict.fromkeys(("autogluon", "autogluon bagging", "flaml"), Arm("search_peers")),
    "short search": Arm(seconds=6),
    "no selection": Arm(condition="features >= 100"),
    **dict.fromkeys(("search with probes", "no selection with probes"), _PROBES),
    **dict.fromkeys(("evolved genes", "random genes"), _EVOLUTION),
    **dict.fromkeys(("cold 0.12", "seeded 0.12", "cold 1.1", "seeded 1.1"), _TPOT),
    **dict.fromkeys(("default config", "our config"), _TPOT),
}


def save_split(corpus: Path, table: tuple, has_probes: bool, folder: Path) -> Path:
    """Features get plain names and classes get numbers, which every library accepts."""
    X, y, train, test = split_table(corpus, table.name, table.task)
    X = add_distractors(X, "probes", seed=0) if has_probes else X.reset_index(drop=True)
    X.columns = [f"x{i}" for i in range(X.shape[1])]
    y = y.to_numpy(float) if table.task == "regression" else pd.factorize(y, sort=True)[0]
    rows = pd.concat([X, pd.Series(y, name="target")], axis=1)
    folder.mkdir()
    rows.iloc[train].to_parquet(folder / "train.parquet", index=False)
    rows.iloc[test].to_parquet(folder / "test.parquet", index=False)
    about = {key: getattr(table, key) for key in ("name", "source", "task", "features", "family")}
    (folder / "about.json").write_text(json.dumps(about))
    return folder


def run(corpus: Path, name: str, python: str, released: Path | None) -> None:
    arm, done = ARMS[name], {result["name"] for result in stored("search") if result["arm"] == name}
    tables = search_tables(corpus, "scoring").query(arm.condition)[: arm.n_tables]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"PYTHONPATH": str(released.absolute())} if name == "released" else {}
    with tempfile.TemporaryDirectory() as splits:
        folders = [
            save_split(corpus, table, arm.has_probes, Path(splits, table.name))
            for table in tables[~tables["name"].isin(done)].itertuples()
        ]
        worker = [Path(python).absolute(), Path(__file__).with_name("search_worker.py")]
        command = [*worker, arm.module, name, str(arm.seconds), RESULTS / "search.jsonl", *folders]
        subprocess.run(command, env=environment, cwd=splits, check=True)  # CatBoost writes logs.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("arms", nargs="+", choices=ARMS)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--released", type=Path)
    arguments = parser.parse_args()
    if "released" in arguments.arms and not arguments.released:
        parser.error("The arm released needs --released.")
    for name in arguments.arms:
        run(arguments.corpus, name, arguments.python, arguments.released)


if __name__ == "__main__":
    main()

"""The searches against each other and against plain models, at equal time on one core.

Usage: python benchmarks/search.py [CORPUS] [--arms ARM ...] [--tables N] [--released FOLDER]

Each run is added to benchmarks/results/search.jsonl as it ends, and a later call goes on from
there. Without CORPUS, the stored results are summed up. The TPOT arms use the installed TPOT, on
the classification tables. FOLDER holds the source of the first release, for the arm "released".
"""

import argparse
import os
import pickle
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pandas as pd
from corpus import store, stored
from search_tables import search_tables, split_table

TRAINING_ROWS, TEST_ROWS, SECONDS = 1000, 3000, 10
ARMS = ("search", "forest", "lightgbm", "released", "cold", "seeded")
COMPARISONS = [
    *(("search", other) for other in ("best gene", "released", "forest", "lightgbm")),
    *(
        (f"{arm} {version}", f"cold {version}")
        for version in ("0.12", "1.1")
        for arm in ("seeded", "seeded ensemble")
    ),
]


def run(corpus: Path, arm: str, tables: pd.DataFrame, released: Path | None) -> None:
    """An arm has a process of its own, so that it can import another release."""
    version = " " + ".".join(metadata.version("tpot").split(".")[:2]) if arm in ARMS[4:] else ""
    done = {result["name"] for result in stored("search") if result["arm"] == arm + version}
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"PYTHONPATH": str(released)} if arm == "released" else {}
    command = [sys.executable, Path(__file__).with_name("search_arms.py"), arm, str(SECONDS)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as worker:
        for table in tables[~tables["name"].isin(done)].itertuples():
            X, y, train, test = split_table(corpus, table.name, table.task, TRAINING_ROWS)
            test = test[:: -(-len(test) // TEST_ROWS)]
            split = X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]
            pickle.dump((table.task, table.family, *split), worker.stdin)
            worker.stdin.flush()
            for name, scores in pickle.load(worker.stdout).items():
                about = {key: getattr(table, key) for key in ("name", "source", "task", "features")}
                store("search", about | {"arm": name + version} | scores)
                print(table.name, name, scores, flush=True)


def summarize() -> None:
    for task, results in pd.DataFrame(stored("search")).groupby("task"):
        columns = ["score", "log_loss", "cpu_seconds", "tried", "failed", "read"]
        by_arm = results.groupby("arm")
        means = (
            by_arm[columns]
            .mean()
            .assign(tables=by_arm.size(), longest=by_arm["share_of_limit"].max())
        )
        print(f"\n{task}\n{means.round(3).to_string()}")
        scores = results.pivot(index="name", columns="arm", values="score")
        for ours, other in COMPARISONS:
            if ours in scores and other in scores:
                lead = (scores[ours] - scores[other]).dropna()
                print(
                    f"{ours} - {other}: {lead.mean():+.2f} (standard error {lead.sem():.2f}), "
                    f"{(lead > 0).sum()} wins, {(lead == 0).sum()} ties, {(lead < 0).sum()} losses"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS[:3])
    parser.add_argument("--tables", type=int, help="only the first so many")
    parser.add_argument("--released", type=Path)
    arguments = parser.parse_args()
    if "released" in arguments.arms and not arguments.released:
        parser.error("The arm released needs --released.")
    for arm in arguments.arms if arguments.corpus else ():
        tables = search_tables(arguments.corpus, "scoring")
        tables = tables.query("task == 'classification'") if arm in ARMS[4:] else tables
        run(arguments.corpus, arm, tables[: arguments.tables], arguments.released)
    summarize()


if __name__ == "__main__":
    main()

"""Run a benchmark, or go on with it, and write its tables and figures into the manual.

A benchmark is a module with these names:

    CODE      the folders of the package that its rows depend on
    PEERS     the arms that do not measure our code, and whose rows are therefore kept
    cases()   one dict for each row, with an "arm" and whatever else identifies it
    measure(case)   that row's figures
    report(rows)    Markdown by name, for the blocks of that name in the manual
    can_run(arm)    optional: whether this environment has what the arm needs
"""

import argparse
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

NAMES = (
    *("search", "selector", "sizes", "fdr", "raw", "survival", "targets"),
    *("study", "recommend", "filters", "genes", "scale", "files", "large_file"),
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.split("\n")[0])
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--corpus", type=Path, help="the folder that holds manifest.csv")
    parser.add_argument("--arm", action="append", help="run only this arm; can be repeated")
    parser.add_argument("--peers", action="store_true", help="run only the peers' arms")
    parser.add_argument("--part", default="1/1", help="such as 1/2, to share the rows among runs")
    parser.add_argument("--report", action="store_true", help="write the arms that are complete")
    arguments = parser.parse_args()
    if arguments.corpus:
        os.environ["FSPL_CORPUS"] = str(arguments.corpus)
    for library in ("OMP", "OPENBLAS", "MKL"):  # Before NumPy is imported.
        os.environ[f"{library}_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")

    from benchmarks.manual import write_blocks
    from benchmarks.store import Store

    benchmark = import_module(f"benchmarks.{arguments.name}")
    store, (part, parts) = Store(arguments.name, benchmark), map(int, arguments.part.split("/"))
    can_run = getattr(benchmark, "can_run", lambda arm: True)
    for case in [] if arguments.report else list(benchmark.cases())[part - 1 :: parts]:
        is_wanted = case["arm"] in (arguments.arm or [case["arm"]])
        is_wanted &= case["arm"] in benchmark.PEERS or not arguments.peers
        if is_wanted and store.is_due(case) and can_run(case["arm"]):
            # A process for each row, so that none inherits the caches or the memory of another.
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                store.add(case, process.submit(benchmark.measure, case).result())
    lacking = sorted({case["arm"] for case in benchmark.cases() if not store.has(case)})
    if due := sorted({case["arm"] for case in benchmark.cases() if store.is_due(case)}):
        print(f"These arms lack rows for today's code: {due}")
    if arguments.report or not due:
        store.drop_replaced()
        rows = store.frame()
        write_blocks(benchmark.report(rows[~rows["arm"].isin(lacking)]))


if __name__ == "__main__":
    main()

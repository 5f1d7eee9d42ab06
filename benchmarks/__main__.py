"""Run a benchmark, or go on with it, and write its tables and figures into the manual.

A benchmark is a module with these names:

    PEERS           the arms that do not measure our code, and whose rows --again therefore keeps
    cases()         one dict for each row, with an "arm" and whatever else identifies it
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
from types import ModuleType

NAMES = (
    "search",
    "search_claims",
    "search_scale",
    "long_tables",
    "selector",
    "planted",
    "fdr",
    "raw",
    "survival",
    "targets",
    "formula",
    "study",
    "recommend",
    "filters",
    "genes",
    "predict",
    "scale",
    "files",
    "transposed",
    "large_file",
)


def main() -> None:
    arguments = parse_arguments()
    if arguments.corpus:
        os.environ["FSPL_CORPUS"] = str(arguments.corpus)
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")

    # These import NumPy, which reads its number of threads only once.
    from benchmarks.manual import write_blocks
    from benchmarks.store import Store

    benchmark = import_module(f"benchmarks.{arguments.name}")
    store = Store(arguments.name, benchmark)
    if not arguments.report:
        cases = chosen_cases(benchmark, arguments)
        if arguments.again:
            store.delete_own_rows(cases)
        for case in store.without_row(cases):
            store.add(case, measure_in_new_process(benchmark, case))

    incomplete_arms = sorted({case["arm"] for case in store.without_row(store.cases)})
    if incomplete_arms:
        print(f"These arms lack rows: {incomplete_arms}")
        if not arguments.report:
            return
    if all(case["arm"] in incomplete_arms for case in store.cases):
        return
    rows = store.frame()
    write_blocks(benchmark.report(rows[~rows["arm"].isin(incomplete_arms)]))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.split("\n")[0])
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--corpus", type=Path, help="the folder that holds manifest.csv")
    parser.add_argument("--arm", action="append", help="run only this arm; can be repeated")
    parser.add_argument("--peers", action="store_true", help="run only the peers' arms")
    parser.add_argument("--part", default="1/1", help="such as 1/2, to share the rows among runs")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--again",
        action="store_true",
        help="first delete our own rows of this run's cases; leave it out to resume",
    )
    mode.add_argument("--report", action="store_true", help="write the arms that are complete")
    return parser.parse_args()


def chosen_cases(benchmark: ModuleType, arguments: argparse.Namespace) -> list[dict]:
    """The cases of this run's part and arms, as far as this environment can run them."""
    part, n_parts = map(int, arguments.part.split("/"))
    cases = list(benchmark.cases())[part - 1 :: n_parts]
    if arguments.arm:
        cases = [case for case in cases if case["arm"] in arguments.arm]
    if arguments.peers:
        cases = [case for case in cases if case["arm"] in benchmark.PEERS]
    if hasattr(benchmark, "can_run"):
        cases = [case for case in cases if benchmark.can_run(case["arm"])]
    return cases


def measure_in_new_process(benchmark: ModuleType, case: dict) -> dict:
    """Each row has a process of its own, so that none inherits another's caches or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(benchmark.measure, case).result()


if __name__ == "__main__":
    main()

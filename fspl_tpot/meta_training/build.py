"""Building a meta-dataset from a folder of tables.

A build plans what the meta-dataset lacks, and computes those steps in parallel. Each result goes
into a journal as it arrives, so that a build that was killed resumes where it stopped.
"""

import warnings
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from fspl_tpot.meta_training.build_plan import BuildOptions, BuildPlanner, TableWork
from fspl_tpot.meta_training.build_steps import failure_entry, run_step, steps_for
from fspl_tpot.meta_training.gene_predictions import predictions_path, write_predictions
from fspl_tpot.meta_training.score_store import JournalEntry, ScoreStore, write_journal_entry
from fspl_tpot.meta_training.table_folder import find_tables, infer_task
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import check_writable, exclusive

#: Is called with the number of steps done and their total.
Progress = Callable[[int, int], None]
#: A build that is killed during its first save can leave files whose names start with these.
_LEFTOVER_PREFIXES = ("scores.csv.xz", "features.csv", ".fspl-")


def default_task(folder: Path, target: str, out: Path) -> str:
    """The task that ``out`` already has, or else that of the tables in ``folder``."""
    if _is_meta_dataset(out):
        return ScoreStore.load(out).protocol.task
    return infer_task(folder, target)


def run_build(options: BuildOptions, n_jobs: int | None, progress: Progress | None) -> ScoreStore:
    """Compute what ``options.out`` lacks, and store it there."""
    _check_options(options)
    paths = find_tables(options.folder, options.manifest)
    out = options.out
    is_new = not out.exists()
    _check_out(out)
    out.mkdir(exist_ok=True)
    try:
        with exclusive(out / ".fspl-lock", out), TaskRunner(run_step, n_jobs) as runner:
            meta = _open(options)
            plan = BuildPlanner(options, meta).plan(paths)
            # Tables with nothing to compute may still have a new name or family.
            entries = [{"table": work.table} for work in plan if not work.n_steps]
            meta._absorb(filter(_succeeded, entries))
            entries += _run_steps(plan, options, meta, runner, progress)
            _add_results(meta, entries, options.folder)
            meta.save(out)
            return meta
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _check_options(options: BuildOptions) -> None:
    if options.repeats < 1 or not options.candidates:
        raise ValueError("A build needs at least one repeat and one candidate.")
    if options.distractors and not options.portfolio:
        warnings.warn("Distractors are only for a portfolio, so none is added.", stacklevel=4)
    if options.time_limit is not None and not options.time_limit > 0:
        raise ValueError(f"The time limit must be above zero, got {options.time_limit!r}.")


def _is_meta_dataset(folder: Path) -> bool:
    return (folder / "meta.json").exists()


def _check_out(out: Path) -> None:
    """Refuse to write where anything but a meta-dataset is."""
    check_writable(out / "meta.json" if out.is_dir() else out)
    if _is_meta_dataset(out):
        return
    has_other_files = any(not path.name.startswith(_LEFTOVER_PREFIXES) for path in out.glob("*"))
    if out.is_file() or has_other_files:
        raise ValueError(f"{out} exists and is not a meta-dataset. Name a new folder.")


def _open(options: BuildOptions) -> ScoreStore:
    if not _is_meta_dataset(options.out):
        return ScoreStore(options.protocol)
    meta = ScoreStore.load(options.out)
    if meta.protocol != options.protocol:
        raise ValueError(
            f"{options.out} was built with {meta.protocol}, and scores from {options.protocol} "
            "cannot be mixed in. Use the same settings, or another folder."
        )
    return meta


def _run_steps(
    plan: list[TableWork],
    options: BuildOptions,
    meta: ScoreStore,
    runner: TaskRunner,
    progress: Progress | None,
) -> list[JournalEntry]:
    """Run every step of the plan, and write each success to the journal as it arrives."""
    table_of_step = []
    for work in plan:
        table_of_step += [work.table] * work.n_steps
    # The steps are made lazily, so that a table is read only when its turn comes.
    steps = chain.from_iterable(steps_for(work, options) for work in plan)

    entries = []
    is_saved = False
    for n_done, result in enumerate(runner.run(steps), start=1):
        if result.error:
            entry = failure_entry(table_of_step[result.position], result.error)
        else:
            entry = result.value
        entries.append(entry)
        if _succeeded(entry):
            # The first save waits for a success, so that a wrong target leaves nothing behind.
            if not is_saved:
                meta.save(options.out)
                is_saved = True
            _store_entry(options.out, n_done, entry)
        if progress:
            progress(n_done, len(table_of_step))
    return entries


def _store_entry(out: Path, number: int, entry: JournalEntry) -> None:
    """Predictions are large, so they are taken out of the entry and get a file of their own."""
    predictions = entry.pop("predictions", None)
    if predictions:
        write_predictions(predictions_path(out, entry["table"]["hash"]), predictions)
    write_journal_entry(out, number, entry)


def _add_results(meta: ScoreStore, entries: list[JournalEntry], folder: Path) -> None:
    """Add the successes. A table that failed is recorded as such, unless it has results already."""
    successes = []
    failed_tables = {}
    for entry in entries:
        if _succeeded(entry):
            successes.append(entry)
        else:
            failed_tables[entry["table"]["name"]] = entry["table"]
    if not successes:
        name, table = next(iter(failed_tables.items()))
        raise ValueError(f"No table in {folder} could be used. {name}: {table['status']}")

    meta._absorb(successes)
    for name in meta.tables.loc[meta.tables["status"] == "ok", "name"]:
        if name in failed_tables:
            table = failed_tables.pop(name)
            warnings.warn(f"Keeping what {name} has so far; {table['status']}", stacklevel=4)
    meta._absorb({"table": table} for table in failed_tables.values())


def _succeeded(entry: JournalEntry) -> bool:
    return entry["table"]["status"] == "ok"

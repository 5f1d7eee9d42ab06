"""The steps of a build. Each runs in a worker, and gives one entry of the journal."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fspl_tpot.data.containers import take_rows
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import read_table
from fspl_tpot.meta.features import FEATURE_VERSIONS, describe_table
from fspl_tpot.meta_training.build_plan import BuildOptions, TableWork
from fspl_tpot.meta_training.distractors import add_distractors
from fspl_tpot.meta_training.gene_predictions import predict_genes
from fspl_tpot.meta_training.protocol import Protocol, measure
from fspl_tpot.meta_training.score_store import JournalEntry, TableRow
from fspl_tpot.runtime.errors import describe_error
from fspl_tpot.selection.spec import PipelineSpec

Step = Callable[[], JournalEntry]


def steps_for(work: TableWork, options: BuildOptions) -> list[Step]:
    """Exactly ``work.n_steps`` steps. If the table cannot be used, each of them reports why.

    The table is read here, so that workers need no access to the folder.
    """
    if not work.n_steps:
        return []
    protocol = options.protocol
    time_limit = options.time_limit
    steps: list[Step] = []
    try:
        data = _read_data(work, options)
        if work.features:
            steps.append(partial(_describe, work.table, _for_worker(data), work.features))
        for repeat, specs in work.candidates.items():
            sample = _for_worker(protocol.sample(data, repeat))
            steps.append(partial(_score, work.table, sample, specs, protocol, repeat, time_limit))
        if work.lacks_predictions:
            sample = _for_worker(protocol.sample(data, 0))
            steps.append(partial(_predict, work.table, sample, protocol, time_limit))
    except (OSError, ValueError) as error:
        report_failure: Step = partial(dict, failure_entry(work.table, error))
        return [report_failure] * work.n_steps
    return steps


def run_step(step: Step) -> JournalEntry:
    return step()


def failure_entry(table: TableRow, error: Exception) -> JournalEntry:
    return {"table": table | {"status": describe_error(error)}}


def _read_data(work: TableWork, options: BuildOptions) -> Dataset:
    protocol = options.protocol
    frame = read_table(work.path)
    y = frame.pop(find_column(frame.columns, options.target))
    is_dropped = frame.columns.map(fold_name).isin([fold_name(name) for name in options.drop])
    X = frame.loc[:, ~is_dropped]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # They would not name the table.
        data = validate_input(X, y, task=protocol.task, regressor="the task regression")
        if not work.distractors:
            return data
        sample = protocol.sample(data, 0)
        X = add_distractors(sample.raw, work.distractors, protocol.seed)
        return validate_input(X, sample.target)


def _for_worker(data: Dataset) -> Dataset:
    """A worker needs the parsed table and the columns' names, so one original row is enough."""
    return replace(data, original=take_rows(data.original, np.arange(1)))


def _describe(table: TableRow, data: Dataset, names: list[str]) -> JournalEntry:
    values = describe_table(data, names)
    rows = []
    for name in names:
        rounded = float(f"{values[name]:.6g}")
        rows.append([table["hash"], name, rounded, FEATURE_VERSIONS[name]])
    return {"table": table, "features": rows}


def _score(
    table: TableRow,
    sample: Dataset,
    specs: list[PipelineSpec],
    protocol: Protocol,
    repeat: int,
    time_limit: float | None,
) -> JournalEntry:
    rows = measure(sample, specs, protocol, repeat, time_limit)
    return {"table": table, "scores": [[table["hash"], *row] for row in rows]}


def _predict(
    table: TableRow, sample: Dataset, protocol: Protocol, time_limit: float | None
) -> JournalEntry:
    return {"table": table, "predictions": predict_genes(sample, protocol, time_limit)}

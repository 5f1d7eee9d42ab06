"""How candidates are measured on one table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.model_selection import train_test_split

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import CLASSIFICATION, TASKS
from fspl_tpot.meta.pipeline_measurer import PipelineMeasurer
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import describe_error
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.encoded_fold import EncodedFold
from fspl_tpot.selection.fixed_selector import ALL_FILTERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import STEPWISE

#: Raise it when the splits, the encoding or the downstream models change. Builds then redo
#: every score.
PROTOCOL_VERSION = 1
_DECIMALS = {"columns": 1, "seconds": 3}


@dataclass(frozen=True)
class Protocol:
    """The splits of a meta-dataset. Scores are comparable only within one protocol."""

    name: str = "cv"
    folds: int = 3
    max_rows: int = 1000
    seed: int = 0
    task: str = CLASSIFICATION

    def __post_init__(self) -> None:
        check("protocol", self.name, one_of("cv", "paper"))
        check("task", self.task, one_of(TASKS))
        if self.folds < 2 or self.max_rows < 10:
            raise ValueError(f"A build needs 2 folds and 10 rows or more, got {self}.")

    @property
    def recorded(self) -> tuple[str, ...]:
        """The figures that are stored for each candidate."""
        task = TASKS[self.task]
        return (*task.metrics, *task.default_model_metrics, "columns", "seconds")

    def sample(self, data: Dataset, repeat: int) -> Dataset:
        """The rows that a repeat uses."""
        if self.name == "paper":
            data = data.take(np.flatnonzero(data.raw.notna().all(axis=1)))
            if data.shape[0] < 10 or not data.target.varies:
                raise ValueError(
                    f"Only {data.shape[0]} rows are complete; the paper drops the rest."
                )
        return data.take(sample_rows(data.target, self.max_rows, self.seed + repeat))

    def split(self, data: Dataset, repeat: int) -> list[Fold]:
        """The folds of a repeat's rows."""
        seed, rows = self.seed + repeat, np.arange(data.shape[0])
        if self.name == "paper":
            train, test = train_test_split(rows, test_size=0.2, random_state=seed)
            return [(train, test)]
        return data.split(self.folds, seed)


def candidate_version(spec: PipelineSpec) -> str:
    """The versions of the protocol, the filter and the embedded method behind a score."""
    rows = (ALL_FILTERS.get(spec.filter), (EMBEDDED | STEPWISE).get(spec.embedded))
    return "/".join(
        map(str, [f"v{PROTOCOL_VERSION}", *(row.version if row else 0 for row in rows)])
    )


def measure(
    data: Dataset,
    specs: Sequence[PipelineSpec],
    protocol: Protocol,
    repeat: int,
    seconds: float | None,
) -> list[list[Any]]:
    """Rows of candidate, repeat, metric, mean over the folds, status and version."""
    values: dict[PipelineSpec, list[dict[str, float]]] = {spec: [] for spec in specs}
    failures: dict[PipelineSpec, str] = {}
    with inner_fits():
        seed = protocol.seed + repeat
        folds = protocol.split(data, repeat)
        measurers = [PipelineMeasurer(EncodedFold(data, fold, seed)) for fold in folds]
        deadline = Deadline(per_task=seconds or math.inf)
        with TaskRunner(partial(_measure_fold, measurers), 1, deadline) as runner:
            for fold in range(len(folds)):
                working = [spec for spec in specs if spec not in failures]
                for result in runner.run((fold, spec) for spec in working):
                    if result.error:
                        failures[working[result.position]] = describe_error(result.error)
                    else:
                        values[working[result.position]].append(result.value)

    def mean(spec: PipelineSpec, metric: str) -> float | None:
        if spec in failures or metric not in values[spec][0]:
            return None
        return round(float(np.mean([v[metric] for v in values[spec]])), _DECIMALS.get(metric, 4))

    return [
        [spec.name, repeat, m, mean(spec, m), failures.get(spec, "ok"), candidate_version(spec)]
        for spec in specs
        for m in protocol.recorded
    ]


def _measure_fold(
    measurers: list[PipelineMeasurer], task: tuple[int, PipelineSpec]
) -> dict[str, float]:
    fold, spec = task
    measurer = measurers[fold]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        kept, seconds = measurer.select(spec)
        return {
            **(
                {}
                if spec.is_stepwise
                else measurer.model_scores(spec.embedded, kept, spec.strength)
            ),
            **measurer.downstream_scores(kept),
            "columns": int(kept.sum()),
            "seconds": seconds,
        }

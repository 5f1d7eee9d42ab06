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
#: A score is stored with this many decimals.
_SCORE_DECIMALS = 4
#: The decimals of the recorded figures that are not scores.
_OTHER_DECIMALS = {"columns": 1, "seconds": 3}

#: What was measured of one candidate on one fold, by metric.
_Figures = dict[str, float]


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
            is_complete = data.raw.notna().all(axis=1)
            data = data.take(np.flatnonzero(is_complete))
            if data.shape[0] < 10 or not data.target.varies:
                raise ValueError(
                    f"Only {data.shape[0]} rows are complete; the paper drops the rest."
                )
        return data.take(sample_rows(data.target, self.max_rows, self.seed + repeat))

    def split(self, data: Dataset, repeat: int) -> list[Fold]:
        """The folds of a repeat's rows."""
        seed = self.seed + repeat
        if self.name == "paper":
            rows = np.arange(data.shape[0])
            train, test = train_test_split(rows, test_size=0.2, random_state=seed)
            return [(train, test)]
        return data.split(self.folds, seed)


def candidate_version(spec: PipelineSpec) -> str:
    """The versions of the protocol, the filter and the embedded method behind a score."""
    filter_method = ALL_FILTERS.get(spec.filter)
    embedded_method = (EMBEDDED | STEPWISE).get(spec.embedded)
    filter_version = filter_method.version if filter_method else 0
    embedded_version = embedded_method.version if embedded_method else 0
    return f"v{PROTOCOL_VERSION}/{filter_version}/{embedded_version}"


def measure(
    data: Dataset,
    specs: Sequence[PipelineSpec],
    protocol: Protocol,
    repeat: int,
    time_limit: float | None,
) -> list[list[Any]]:
    """Rows of candidate, repeat, metric, mean over the folds, status and version."""
    with inner_fits():
        seed = protocol.seed + repeat
        folds = [EncodedFold(data, fold, seed) for fold in protocol.split(data, repeat)]
        figures, failures = _measure_on_folds(folds, specs, time_limit)

    rows = []
    for spec in specs:
        status = failures.get(spec, "ok")
        version = candidate_version(spec)
        for metric in protocol.recorded:
            value = None if spec in failures else _mean_over_folds(figures[spec], metric)
            rows.append([spec.name, repeat, metric, value, status, version])
    return rows


def _measure_on_folds(
    folds: list[EncodedFold], specs: Sequence[PipelineSpec], time_limit: float | None
) -> tuple[dict[PipelineSpec, list[_Figures]], dict[PipelineSpec, str]]:
    """Each candidate's figures by fold, and why some failed. After a failure, it skips the rest."""
    figures: dict[PipelineSpec, list[_Figures]] = {spec: [] for spec in specs}
    failures: dict[PipelineSpec, str] = {}
    measurers = [PipelineMeasurer(fold) for fold in folds]
    deadline = Deadline(per_task=time_limit or math.inf)
    with TaskRunner(partial(_measure_one, measurers), 1, deadline) as runner:
        for fold_number in range(len(folds)):
            working = [spec for spec in specs if spec not in failures]
            for result in runner.run((fold_number, spec) for spec in working):
                spec = working[result.position]
                if result.error:
                    failures[spec] = describe_error(result.error)
                else:
                    figures[spec].append(result.value)
    return figures, failures


def _measure_one(measurers: list[PipelineMeasurer], task: tuple[int, PipelineSpec]) -> _Figures:
    """One candidate on one fold."""
    fold_number, spec = task
    measurer = measurers[fold_number]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        kept, seconds = measurer.select(spec)
        figures = {"columns": int(kept.sum()), "seconds": seconds}
        if not spec.is_stepwise:  # A stepwise method has no model of its own to score.
            figures |= measurer.model_scores(spec.embedded, kept, spec.strength)
        figures |= measurer.downstream_scores(kept)
    return figures


def _mean_over_folds(by_fold: list[_Figures], metric: str) -> float | None:
    if metric not in by_fold[0]:
        return None
    mean = float(np.mean([figures[metric] for figures in by_fold]))
    return round(mean, _OTHER_DECIMALS.get(metric, _SCORE_DECIMALS))

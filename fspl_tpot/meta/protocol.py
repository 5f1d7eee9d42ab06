"""How candidates are measured on one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.model_selection import train_test_split

from fspl_tpot.data.splits import Fold, make_folds, sample_rows
from fspl_tpot.data.target import CLASSIFICATION, TASKS
from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.runtime.limits import describe_error, inner_fits, time_limit
from fspl_tpot.scoring.metrics import METRICS
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.fixed_selector import ALL_FILTERS
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.spec import PipelineSpec

#: Raise it when the splits, the encoding or the judges change, and builds redo every score.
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
        check_choice("protocol", self.name, ("cv", "paper"))
        check_choice("task", self.task, TASKS)
        if self.folds < 2 or self.max_rows < 10:
            raise ValueError(f"A build needs 2 folds and 10 rows or more, got {self}.")

    @property
    def recorded(self) -> tuple[str, ...]:
        """The figures that are stored for each candidate."""
        return (*METRICS[self.task].model, *METRICS[self.task].judges, "columns", "seconds")

    def sample(self, X: pd.DataFrame, y: np.ndarray, repeat: int) -> np.ndarray:
        """The rows that a repeat uses."""
        rows = np.arange(len(X))
        if self.name == "paper":
            rows = rows[X.notna().all(axis=1).to_numpy()]
            if len(rows) < 10 or len(np.unique(y[rows])) < 2:
                raise ValueError(f"Only {len(rows)} rows are complete; the paper drops the rest.")
        return rows[sample_rows(y[rows], self.max_rows, self.seed + repeat)]

    def split(self, y: np.ndarray, repeat: int) -> list[Fold]:
        """The folds of a repeat's rows."""
        seed = self.seed + repeat
        if self.name == "paper":
            train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=seed)
            return [(train, test)]
        return make_folds(y, self.folds, seed=seed)


def candidate_version(spec: PipelineSpec) -> str:
    """The versions of the protocol, the filter and the embedded method behind a score."""
    rows = (ALL_FILTERS.get(spec.filter), EMBEDDED.get(spec.embedded))
    return "/".join(
        map(str, [f"v{PROTOCOL_VERSION}", *(row.version if row else 0 for row in rows)])
    )


def measure(
    X: pd.DataFrame,
    y: np.ndarray,
    specs: Sequence[PipelineSpec],
    protocol: Protocol,
    repeat: int,
    seconds: float | None,
) -> list[list[Any]]:
    """Rows of candidate, repeat, metric, mean over the folds, status and version."""
    values: dict[PipelineSpec, list[dict[str, float]]] = {spec: [] for spec in specs}
    failures: dict[PipelineSpec, str] = {}
    with inner_fits():
        for fold in protocol.split(y, repeat):
            scorer = FoldScorer(X, y, fold, protocol.seed + repeat)
            for spec in specs:
                if spec not in failures:
                    try:
                        values[spec].append(_measure_fold(scorer, spec, seconds))
                    except Exception as error:
                        failures[spec] = describe_error(error)

    def mean(spec: PipelineSpec, metric: str) -> float | None:
        if spec in failures:
            return None
        return round(float(np.mean([v[metric] for v in values[spec]])), _DECIMALS.get(metric, 4))

    return [
        [spec.name, repeat, m, mean(spec, m), failures.get(spec, "ok"), candidate_version(spec)]
        for spec in specs
        for m in protocol.recorded
    ]


def _measure_fold(scorer: FoldScorer, spec: PipelineSpec, limit: float | None) -> dict[str, float]:
    with time_limit(limit), config_context(assume_finite=True, skip_parameter_validation=True):
        kept, seconds = scorer.select(spec)
        return {
            **scorer.model_scores(spec.embedded, kept, spec.strength),
            **scorer.judge_scores(kept),
            "columns": int(kept.sum()),
            "seconds": seconds,
        }

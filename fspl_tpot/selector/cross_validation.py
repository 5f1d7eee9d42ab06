"""Scoring a shortlist of pipelines on folds of the user's rows."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.downstream import DownstreamModel

MAX_ROWS = 2000
#: On n rows of a random target, the best pipeline seldom beats a dummy by these points over √n.
_CHANCE_R2, _CHANCE = 50.0, 185.0


class FoldResults(NamedTuple):
    """The first axis is the fold, and the second the pipeline. A score that was not run is NaN."""

    scores: np.ndarray
    #: The positions of the kept features.
    kept: list[list[np.ndarray]]
    dummy_scores: np.ndarray
    #: The size of one point, in the score's unit.
    points: np.ndarray
    #: The test rows, counted as by ``effective_rows``.
    rows: np.ndarray

    def lead_over_chance(self, scoring: str) -> float:
        """The best pipeline's lead over a dummy model, as a multiple of what luck can give."""
        if not self.kept:
            return 0.0
        lead = ((self.scores.T - self.dummy_scores) / self.points).mean(axis=1).max()
        return lead * np.sqrt(self.rows.sum()) / (_CHANCE_R2 if scoring == "r2" else _CHANCE)


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """All that is the same for each fold and pipeline."""

    data: Dataset
    downstream: DownstreamModel
    constraints: Constraints
    seed: int
    supervised: bool = True
    deadline: float = math.inf  #: by ``time.time``, which workers share

    def run(
        self,
        specs: list[PipelineSpec],
        folds: list[Fold],
        n_jobs: int | None = None,
        update: Update = no_update,
    ) -> FoldResults:
        """Score every pipeline on the folds that end in time, and whose scores are defined."""
        target, done = self.data.target, {}
        folds = [self._sampled(f) for f in folds if self.downstream.can_score(target.take(f[1]))]
        with TaskRunner(partial(self._run_fold, specs), n_jobs if folds else None) as runner:
            for result in runner.run(folds):
                if result.error:
                    raise result.error
                if result.value and np.isfinite(result.value[0]).all():
                    done[result.position] = result.value
                update(len(done), len(folds))
        scores, kept, *rest = [[done[i][part] for i in sorted(done)] for part in range(5)]
        return FoldResults(np.reshape(scores, (-1, len(specs))), kept, *map(np.array, rest))

    def _sampled(self, fold: Fold) -> Fold:
        train, test = (
            rows[sample_rows(self.data.target.take(rows), MAX_ROWS, self.seed)] for rows in fold
        )
        return train, test

    def _run_fold(self, specs: list[PipelineSpec], fold: Fold) -> tuple | None:
        scorer, scores, kept = None, [], []
        for spec in specs:
            if time.time() > self.deadline:
                return None
            scorer = scorer or FoldScorer(
                self.data,
                fold,
                self.seed,
                supervised=self.supervised,
                costs=self.constraints.extra_costs,
            )
            mask = self.constraints.apply(scorer.stages, spec)[1]
            scores.append(self.downstream.score(scorer, mask))
            kept.append(np.flatnonzero(mask))
        assert scorer is not None
        dummy, point = self.downstream.dummy_score(scorer), self.downstream.point(scorer)
        return scores, kept, dummy, point, effective_rows(scorer.test.target)


def effective_rows(target: Target) -> float:
    """The rows of a balanced sample that would tell as much. Rare classes make them few."""
    if target.is_regression:
        return len(target)
    counts = np.unique(target.values, return_counts=True)[1]
    return len(counts) ** 2 / np.sum(1 / counts)

"""Cross-validating a shortlist on the user's rows, with the meta-model's answer as the prior.

Choosing by the folds alone overfits a small table. So the pipelines' regrets have a joint normal
prior, which the folds move as far as their noise allows.
"""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.estimators.downstream import DownstreamModel
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.meta.training_data import MAX_SIZE_REGRET
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.constraints import Constraints
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.spec import PipelineSpec

MAX_ROWS = 2000
#: A few folds can agree by luck. So a score on n rows is taken as no surer than this many points
#: over √n. ROC AUC is steadier than counts of errors or their squares.
_AUC_NOISE, _OTHER_NOISE = 10.0, 18.0
#: Under ``max_features`` the largest size is usually best, and the folds need more to overrule it.
_LIMITED_NOISE = 2.5
#: Added to the prior standard deviation for an estimator or scoring that the meta-model never saw.
_FOREIGN_DEVIATION = 2.0
#: On n rows of a random target, the best pipeline seldom beats a dummy by these points over √n.
_CHANCE_R2, _CHANCE = 50.0, 210.0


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

    def beats_chance(self, scoring: str) -> bool:
        """Whether some pipeline beats a dummy model by more than luck would."""
        if not self.kept:
            return False
        lead = ((self.scores.T - self.dummy_scores) / self.points).mean(axis=1).max()
        return bool(lead * np.sqrt(self.rows.sum()) > (_CHANCE_R2 if scoring == "r2" else _CHANCE))


@dataclass(frozen=True, eq=False)
class Race:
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
        """Score every pipeline on the folds that end in time."""
        target, done = self.data.target, {}
        folds = [self._sampled(f) for f in folds if self.downstream.can_score(target.take(f[1]))]
        with TaskRunner(partial(self._run_fold, specs), n_jobs if folds else None) as runner:
            for result in runner.run(folds):
                if result.error:
                    raise result.error
                if result.value:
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
                self.data, fold, self.seed, supervised=self.supervised, costs=self.constraints.costs
            )
            mask = self.constraints.apply(scorer.stages, spec)[1]
            scores.append(self.downstream.score(scorer, mask))
            kept.append(np.flatnonzero(mask))
        assert scorer is not None
        dummy, point = self.downstream.dummy_score(scorer), self.downstream.point(scorer)
        return scores, kept, dummy, point, effective_rows(scorer.test.target)


def update_prior(
    advice: Recommendation,
    results: FoldResults,
    prices: np.ndarray,
    downstream: DownstreamModel,
    is_limited: bool,
) -> pd.DataFrame:
    """The selector's ``race_``: one row per pipeline, of which the lowest ``regret`` wins."""
    regrets, scores = np.array(advice.regrets), pd.DataFrame(results.scores)
    gain = np.zeros((len(regrets), len(regrets)))
    if len(scores):
        losses = prices - results.scores / results.points[:, None]
        losses = losses - losses.mean(axis=0).min()
        observed = np.minimum(losses.mean(axis=0), MAX_SIZE_REGRET)
        # Scatter that all pipelines share, such as a hard fold, says nothing about their order.
        own = losses - np.median(losses[:, observed <= np.median(observed)], axis=1, keepdims=True)
        scatter = own.var(axis=0) / max(len(scores) - 1, 1)
        noise = _AUC_NOISE if downstream.scoring == "roc_auc" else _OTHER_NOISE
        noise *= _LIMITED_NOISE if is_limited else 1
        prior = advice._covariance + np.diag(
            np.full(len(regrets), 0 if downstream.is_known else _FOREIGN_DEVIATION**2)
        )
        # The level of all scores together is unknown, which the large constant stands for.
        total = prior + 1e4 + np.diag(np.maximum(scatter, noise**2 / results.rows.sum()))
        gain = prior @ np.linalg.inv(total)
        regrets = regrets + gain @ (observed - regrets)
    return advice.to_frame().assign(
        folds=len(scores),
        score=scores.mean().to_numpy(),
        gap=scores.sub(scores[0], axis=0).mean().to_numpy(),
        share_kept=pd.DataFrame(
            [list(map(len, fold)) for fold in results.kept], columns=scores.columns, dtype=float
        )
        .mean()
        .to_numpy()
        / advice.meta_features["n_columns"],
        weight=np.clip(np.diag(gain), 0, 1),
        regret=regrets - regrets.min(),
    )


def effective_rows(target: Target) -> float:
    """The rows of a balanced sample that would tell as much. Rare classes make them few."""
    if target.is_regression:
        return len(target)
    counts = np.unique(target.values, return_counts=True)[1]
    return len(counts) ** 2 / np.sum(1 / counts)

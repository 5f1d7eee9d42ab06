"""Racing a shortlist on the user's rows, with the recommendation as the prior.

Choosing by the folds alone overfits a small table. So each pipeline's gap to the favourite has a
normal prior, which the folds move as far as their noise allows. A pipeline runs only while the
folds that are left could plausibly move it into the lead.
"""

import math
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.estimators.downstream import DownstreamModel
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.meta.training_data import FEATURE_PRICE
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.runner import run_tasks
from fspl_tpot.selection.constraints import Constraints
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selection.spec import PipelineSpec

MAX_ROWS = 2000
#: A few folds can agree by luck. So a gap measured on n rows is taken as no surer than this many
#: points over √n. ROC AUC is steadier than counts of errors or their squares.
_AUC_NOISE, _OTHER_NOISE = 10.0, 25.0
#: The standard deviations within which a pipeline can still take the lead.
_REACH = 1.0
#: Added to the prior's doubt for an estimator or a scoring that the meta-model has not seen.
_FOREIGN_DOUBT = 2.0


@dataclass(frozen=True, eq=False)
class Race:
    """All that is the same for each fold and pipeline."""

    data: Dataset
    next_model: DownstreamModel
    limits: Constraints
    seed: int
    deadline: float = math.inf  #: by ``time.time``, which workers share

    def run(self, advice: Recommendation, folds: list[Fold], n_jobs: int | None) -> pd.DataFrame:
        """A row a pipeline. The one with the lowest ``regret`` wins."""
        specs = advice.pipelines
        folds = [
            self._sampled(fold)
            for fold in folds
            if self.next_model.can_score(self.data.target.take(fold[1]))
        ]
        doubts = advice._prior_deviations + (0 if self.next_model.is_known else _FOREIGN_DOUBT)
        doubts[0] = 0
        rows = np.array([_effective_rows(self.data.target.take(test)) for _, test in folds])
        noise = _AUC_NOISE if self.next_model.scoring == "roc_auc" else _OTHER_NOISE
        beliefs = _Beliefs(np.array(advice.regrets), doubts**2, rows, noise)
        scores, shares, losses = results = np.full((3, len(folds), len(specs)), np.nan)
        for batch in (range(len(folds))[:1], range(len(folds))[1:]):
            running = beliefs.contenders(losses)
            if not batch or len(running) < 2:
                break
            entrants = [specs[i] for i in running]
            runs = run_tasks((partial(self._fold, folds[i], entrants) for i in batch), n_jobs)
            for i, run in zip(batch, runs, strict=True):
                results[:, i, running] = run.T
        regret, weight = beliefs.posterior(losses)
        return advice.to_frame().assign(
            folds=np.isfinite(scores).sum(axis=0),
            score=pd.DataFrame(scores).mean().to_numpy(),
            gap=pd.DataFrame(scores - scores[:, :1]).mean().to_numpy(),
            share_kept=pd.DataFrame(shares).mean().to_numpy(),
            weight=weight,
            regret=regret,
        )

    def _sampled(self, fold: Fold) -> Fold:
        train, test = (
            rows[sample_rows(self.data.target.take(rows), MAX_ROWS, self.seed)] for rows in fold
        )
        return train, test

    def _fold(self, fold: Fold, specs: list[PipelineSpec]) -> np.ndarray:
        """Each pipeline's score, its share of the columns, and its loss in points."""
        results = np.full((len(specs), 3), np.nan)
        if time.time() > self.deadline:
            return results
        with inner_fits():
            scorer = FoldScorer(self.data, fold, self.seed)
            point = self.next_model.point(scorer)
            for result, spec in zip(results, specs, strict=True):
                if time.time() <= self.deadline:
                    kept = self.limits.apply(scorer.stages, spec)[1]
                    score = self.next_model.score(scorer, kept)
                    result[:] = score, kept.mean(), FEATURE_PRICE * kept.mean() - score / point
        return results


@dataclass(frozen=True, eq=False)
class _Beliefs:
    """The prior. Losses have a row a fold and a column a pipeline, and NaN where none is known."""

    regrets: np.ndarray
    variances: np.ndarray  #: of each gap to the first pipeline
    rows: np.ndarray  #: in each test fold
    noise: float

    def posterior(self, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pipeline's regret, and the weight that the folds have in it."""
        regrets, weights = self.regrets.copy(), np.zeros(len(self.regrets))
        for i, gaps in enumerate((losses - losses[:, :1]).T):
            if (known := np.isfinite(gaps)).any():
                scatter = gaps[known].var(ddof=1) / known.sum() if known.sum() > 1 else 0
                weights[i] = self._weights(self.rows[known].sum(), scatter)[i]
                regrets[i] += weights[i] * (self.regrets[0] + gaps[known].mean() - regrets[i])
        return regrets, weights

    def contenders(self, losses: np.ndarray) -> np.ndarray:
        """Those that can still win, and the first to measure them by; nobody if it is decided."""
        regrets, weights = self.posterior(losses)
        movement = self.variances * np.maximum(self._weights(self.rows.sum(), 0) - weights, 0)
        best = regrets.argmin()
        alive = regrets - regrets[best] <= _REACH * np.sqrt(movement + movement[best])
        return np.union1d(np.flatnonzero(alive), [0]) if alive.sum() > 1 else np.empty(0, int)

    def _weights(self, rows: float, scatter: float) -> np.ndarray:
        return self.variances / (self.variances + max(self.noise**2 / max(rows, 1), scatter))


def _effective_rows(y: Target) -> float:
    """The rows of a balanced sample that would tell as much. Rare classes make them few."""
    if y.is_regression:
        return len(y)
    counts = np.unique(y.values, return_counts=True)[1]
    return len(counts) ** 2 / np.sum(1 / counts)

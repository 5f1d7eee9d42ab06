"""Racing a shortlist on the user's rows, with the recommendation as the prior."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from fspl_tpot.meta.experience import COLUMN_PRICE
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.runtime.limits import inner_fits
from fspl_tpot.selection.metrics import NEXT_MODEL
from fspl_tpot.selection.scoring import FoldScorer
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tables.folds import Fold, sample_rows
from fspl_tpot.tables.frames import Table

_MAX_ROWS = 2000


def race(
    X: Table,
    codes: np.ndarray,
    recommendation: Recommendation,
    folds: list[Fold],
    seed: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A row a pipeline. The one with the lowest ``regret`` wins.

    Choosing by the folds alone overfits a small table. So the measured regret moves the expected
    one only as far as the folds agree with each other: a normal prior meets a normal likelihood.
    """
    specs, metric = recommendation.pipelines, recommendation.scoring
    result = recommendation.to_frame().assign(score=np.nan, share_kept=np.nan, weight=0.0)
    prior = np.array(recommendation.regrets)
    if len(specs) < 2 or not folds:
        return result.assign(regret=prior)
    runs = Parallel(n_jobs)(delayed(_run)(X, codes, fold, specs, metric, seed) for fold in folds)
    scores, shares = np.moveaxis(np.array(runs), 2, 0)
    losses = -100 * scores + (COLUMN_PRICE * shares if metric == NEXT_MODEL else 0)
    gaps = losses - losses.mean(axis=1, keepdims=True)
    # A few folds can agree by luck, so no gap is taken as surer than one test row is worth.
    resolution = 100 / sum(min(len(test), _MAX_ROWS) for _, test in folds)
    noise = resolution**2 + (gaps.var(axis=0, ddof=1).mean() / len(folds) if folds[1:] else 1.0)
    weight = recommendation._doubt**2 / (recommendation._doubt**2 + noise)
    regret = (1 - weight) * prior + weight * (gaps.mean(axis=0) + prior.mean())
    return result.assign(
        score=scores.mean(axis=0), share_kept=shares.mean(axis=0), weight=weight, regret=regret
    )


def _run(
    X: Table, codes: np.ndarray, fold: Fold, specs: list[PipelineSpec], metric: str, seed: int
) -> list[tuple[float, float]]:
    train, test = (rows[sample_rows(codes[rows], _MAX_ROWS, seed)] for rows in fold)
    results = []
    with inner_fits():
        scorer = FoldScorer(X, codes, (train, test), seed)
        for spec in specs:
            kept, _ = scorer.select(spec)
            if metric == NEXT_MODEL:
                score = float(np.mean(list(scorer.judge_scores(kept).values())))
            else:
                score = scorer.model_scores(spec.embedded, kept)[metric]
            results.append((score, float(kept.mean())))
    return results

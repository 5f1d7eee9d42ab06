"""Weighing the cross-validated scores against the meta-model's answer.

Choosing by the folds alone overfits a small table. So the pipelines' regrets have a joint normal
prior, which the folds move as far as their noise allows.
"""

import numpy as np
import pandas as pd

from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.meta.training_data import MAX_SIZE_REGRET
from fspl_tpot.selector.cross_validation import FoldResults
from fspl_tpot.selector.downstream import DownstreamModel

#: A few folds can agree by luck. So a score on n rows is taken as no surer than this many points
#: over √n. ROC AUC is steadier than counts of errors or their squares.
_AUC_NOISE, _OTHER_NOISE = 10.0, 18.0
#: Under ``max_features`` the largest size is usually best, and the folds need more to overrule it.
_LIMITED_NOISE = 2.5
#: Added to the prior standard deviation for an estimator or scoring that the meta-model never saw.
_FOREIGN_DEVIATION = 2.0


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

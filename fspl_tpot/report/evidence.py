"""What test rows show of a model, whatever their order."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights

ROC_AUC_OF_GUESSING = 0.5
#: A 95% interval ends at this quantile.
_UPPER_QUANTILE = 0.975
#: Predictions are compared to this many decimals, so that rounding errors do not decide an order.
_SORTING_DECIMALS = 9


class Lead(NamedTuple):
    """By how much one score is above another on the same rows."""

    size: float
    #: Half of its 95% interval. It is NaN if the rows give none, and then nothing is clear.
    margin: float

    @classmethod
    def between(cls, score: Score, other: Score) -> "Lead":
        difference = score - other
        return cls(difference.mean, margin_of(difference))

    @property
    def is_clear(self) -> bool:
        return self.size > self.margin

    @property
    def is_clear_loss(self) -> bool:
        return self.size < -self.margin


def margin_of(score: Score, least_error: float = 0.0) -> float:
    """Half of a 95% interval. It is wider for a few rows or groups, and NaN for a single one."""
    degrees_of_freedom = len(score.jackknife) - 1
    errors_per_margin = stats.t.ppf(_UPPER_QUANTILE, degrees_of_freedom)
    return float(errors_per_margin * max(score.standard_error, least_error))


def in_fixed_order(data: Dataset, outputs: list[np.ndarray], groups: Any) -> Dataset:
    """The rows, sorted so that the order in which they came changes no figure.

    Margins come from blocks of rows, which are drawn by position. ``outputs`` are the predictions
    of each model, and ``groups`` the user's own. Both are for all rows of the user's table.
    """
    data = data.in_content_order()
    keys = [unit_weights(data.target)]
    if groups is not None:
        codes, _ = pd.factorize(np.ravel(groups), sort=True)
        keys.append(codes[data.rows])
    keys.extend(np.hstack(outputs)[data.rows].round(_SORTING_DECIMALS).T)
    keys.extend(data.target.values.reshape(len(data.rows), -1).T)
    data = data.take(np.lexsort(keys)).with_repeats_grouped()
    if data.groups is None:
        return data
    codes_by_position, _ = pd.factorize(data.groups)
    return replace(data, groups=codes_by_position)


def as_one_fold(data: Dataset, scorer: Any = None) -> HeldOut:
    """All rows as test rows. Without a ``scorer``, the score is the task's default."""
    return HeldOut(data, [np.arange(data.shape[0])], scorer)


def ranking_lead(roc_auc: Score, target: Target) -> Lead:
    """The lead of a ROC AUC on that of guessing.

    A few rows can be in perfect order by luck, and their standard error is then zero. So it counts
    as no less than that of random predictions.
    """
    margin = margin_of(roc_auc, error_of_random_ranking(target))
    return Lead(roc_auc.mean - ROC_AUC_OF_GUESSING, margin)


def error_of_random_ranking(target: Target) -> float:
    """The standard deviation of random predictions' ROC AUC, as in the Mann-Whitney test."""
    weights = unit_weights(target)
    present = np.unique(target.values)
    if len(present) < 2:
        return np.inf
    # Two classes share one curve.
    codes = present[:1] if len(present) == 2 else present
    variances = []
    for code in codes:
        n_inside = _effective_rows(weights[target.values == code])
        n_outside = _effective_rows(weights[target.values != code])
        variances.append((n_inside + n_outside + 1) / (12 * n_inside * n_outside))
    return float(np.sqrt(np.sum(variances)) / len(variances))


def _effective_rows(weights: np.ndarray) -> float:
    """So many rows of equal weight would give a mean that is as sure."""
    return float(weights.sum() ** 2 / np.square(weights).sum())

"""What a model will score on new rows, with an interval, from its scores on folds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from fspl_tpot.data.held_out import Score
from fspl_tpot.data.target import REGRESSION, SURVIVAL, Target

#: The share of intervals that should hold the score on new rows.
_LEVEL = 0.95
#: The rows' standard error takes the predictions as fixed, but each row also trained the other
#: folds' models. Where there is no signal, that doubles the variance.
_TRAINING_ERROR_FACTOR = math.sqrt(2)
#: These scores are shares of rows or of pairs of rows, so they lie between zero and one.
_SHARES = (
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "concordance",
    "f1",
    "jaccard",
    "precision",
    "recall",
    "roc_auc",
)


class Estimate(NamedTuple):
    """A score on new rows, with a 95% interval."""

    score: float
    low: float
    high: float
    #: The name of the score.
    scoring: str


class Uncertainty(NamedTuple):
    """What the width of an interval depends on, beside the scores."""

    #: A fold's test rows for each of its training rows.
    test_to_train_ratio: float
    #: The most rows that a share can be taken to rest on: twice the rare class, or the events.
    n_informative_rows: int


def n_informative_rows(target: Target) -> int:
    """Rows tell little beyond twice the number of events, or of those outside the largest class."""
    if target.task == REGRESSION:
        return len(target)
    if target.task == SURVIVAL:
        n_events = target.values[:, 1].sum()
        return int(min(len(target), 2 * n_events))
    n_outside_largest = len(target) - np.bincount(target.strata).max()
    return int(min(len(target), 2 * n_outside_largest))


def estimate_score(repeats: Sequence[Score], uncertainty: Uncertainty, scoring: str) -> Estimate:
    """The mean of the repeats. The interval leans away from the score's bounds."""
    score, error, quantile = _mean_and_error(repeats, uncertainty)
    if scoring.startswith(_SHARES) and 0 <= score <= 1:
        low, high = _wilson_interval(score, error, quantile, uncertainty.n_informative_rows)
    elif scoring == "r2" and score < 1:
        # What is left unexplained is a variance, whose error is in proportion to itself.
        unexplained = 1 - score
        factor = math.exp(min(quantile * error / unexplained, math.log(1e6)))
        low = 1 - unexplained * factor
        high = 1 - unexplained / factor
    else:
        low = score - quantile * error
        high = score + quantile * error
    return Estimate(score, low, high, scoring)


def estimate_gain(differences: Sequence[Score], uncertainty: Uncertainty, scoring: str) -> Estimate:
    """The same for the paired differences of two models in the same folds."""
    gain, error, quantile = _mean_and_error(differences, uncertainty)
    return Estimate(gain, gain - quantile * error, gain + quantile * error, scoring)


def _mean_and_error(
    repeats: Sequence[Score], uncertainty: Uncertainty
) -> tuple[float, float, float]:
    """The mean, its standard error, and how many of those the interval reaches to either side.

    Folds share their training rows, so their scores are not independent, and more repeats do not
    take the error to zero. Nadeau and Bengio's correction allows for that. It can be too small by
    chance, so the error from the rows is a floor.
    """
    folds = np.concatenate([repeat.folds for repeat in repeats])
    by_folds = 0.0
    if len(folds) > 1:
        by_folds = folds.std(ddof=1) * math.sqrt(1 / len(folds) + uncertainty.test_to_train_ratio)

    jackknife = np.mean([repeat.jackknife for repeat in repeats], axis=0)
    by_rows = _TRAINING_ERROR_FACTOR * jackknife.std() * math.sqrt(len(jackknife) - 1)

    degrees_of_freedom = max(len(jackknife) - 1, 1)
    quantile = stats.t.ppf((1 + _LEVEL) / 2, degrees_of_freedom)
    return float(folds.mean()), float(max(by_folds, by_rows)), float(quantile)


def _wilson_interval(
    share: float, error: float, quantile: float, max_rows: int
) -> tuple[float, float]:
    """Wilson's interval, for as many rows as would give a share this standard error.

    Unlike a symmetric interval, it does not shrink to a point where every fold scores perfectly.
    """
    n_rows = float(max(max_rows, 1))
    variance_of_row = share * (1 - share)
    if error > 0 and variance_of_row > 0:
        n_rows = min(variance_of_row / error**2, n_rows)
    pull = quantile**2 / n_rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * variance_of_row + pull**2 / 4) / (1 + pull)
    # Rounding must not move an end past the share, or past a bound.
    low = min(max(centre - reach, 0.0), share)
    high = max(min(centre + reach, 1.0), share)
    return low, high

"""The eight filters. Each scores a feature from the shared statistics; higher is better."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.encoding import EncodedTable, fit_encoding
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import repeated_positions
from fspl_tpot.selection.filter_statistics import Statistics, TargetVectors, summarize
from fspl_tpot.selection.marginal_tests import minus_log_p

#: No divisor is smaller than this, so that every score is finite.
_TINY = 1e-12


def chi_square(statistics: Statistics) -> np.ndarray:
    """Minus the log of the contingency test's p-value, which is comparable across bin counts."""
    return minus_log_p(statistics.chi_square, statistics.freedom)


def symmetrical_uncertainty(statistics: Statistics) -> np.ndarray:
    """Mutual information over the mean of the two entropies."""
    both_entropies = statistics.entropy + statistics.target_entropy
    return 2 * statistics.information / np.maximum(both_entropies, _TINY)


def fisher_score(statistics: Statistics) -> np.ndarray:
    """Variance between classes over variance within them, finite for a perfect separator."""
    return statistics.explained / np.maximum(1 - statistics.explained, _TINY)


class Filter(NamedTuple):
    """A row of ``FILTERS``. Raise ``version`` when scores change, and builds redo them."""

    score: Callable[[Statistics], np.ndarray]
    title: str
    version: int = 1


FILTERS = {
    "chi2": Filter(chi_square, "the chi-square test"),
    "su": Filter(symmetrical_uncertainty, "symmetrical uncertainty"),
    "ig": Filter(lambda statistics: statistics.information, "information gain"),
    "pearson": Filter(lambda statistics: statistics.linear, "Pearson correlation"),
    "spearman": Filter(lambda statistics: statistics.monotone, "Spearman correlation"),
    "variance": Filter(lambda statistics: statistics.spread, "variance"),
    "missing": Filter(lambda statistics: statistics.present, "fewest missing values"),
    "fisher": Filter(fisher_score, "Fisher score"),
}


def score_table(table: EncodedTable, target: Target) -> dict[str, np.ndarray]:
    """Every filter's scores, averaged over the outputs where the target has several."""
    if target.weights is not None:  # Ranks and quantile bins take no weights.
        rows = repeated_positions(target)
        table = table.take(rows)
        target = target.take(rows)
    outputs = target.values.reshape(len(target), -1).T
    by_output = [summarize(table, TargetVectors(replace(target, values=y))) for y in outputs]
    return {
        name: np.mean([filter.score(statistics) for statistics in by_output], axis=0)
        for name, filter in FILTERS.items()
    }


def filter_scores(X: Table, y: Any, *, task: str = "auto") -> pd.DataFrame:
    """Score every feature with the paper's eight filters.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        Class labels, or numbers.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from ``y``.

    Returns
    -------
    DataFrame
        One row per feature, one column per filter. Scores are finite, and higher is better.

    Examples
    --------
    >>> filter_scores([[2, 0], [2, 0], [2, 1], [2, 1]], [0, 0, 1, 1])["su"].tolist()
    [0.0, 1.0]
    """
    data = validate_input(X, y, task=task)
    table = fit_encoding(data.features, data.target)
    return pd.DataFrame(score_table(table, data.target), index=data.names)


def parse_keep(text: str) -> float:
    """A count for digits alone, and otherwise a share."""
    return int(text) if text.isdigit() else float(text)


def keep_count(keep: float, n_features: int) -> int:
    """The number of features that ``keep`` stands for; a share rounds up."""
    if isinstance(keep, Integral):
        return int(keep)
    # Without the rounding, 0.07 * 100 would be a little above 7, and so keep 8.
    exact_count = round(keep * n_features, 6)
    return max(math.ceil(exact_count), 1)


def best_features(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """A mask of the ``count`` highest scores under the mask ``among``; ties go by position."""
    candidates = np.flatnonzero(among)
    best_first = candidates[np.argsort(-scores[candidates], kind="stable")]
    mask = np.zeros(len(scores), dtype=bool)
    mask[best_first[:count]] = True
    return mask


def apply_filter(scores: np.ndarray, usable: np.ndarray, keep: float) -> np.ndarray:
    """The features that pass. A filter that cannot tell the usable ones apart passes them all."""
    if np.ptp(scores[usable]) == 0:
        return usable
    return best_features(scores, usable, keep_count(keep, len(scores)))

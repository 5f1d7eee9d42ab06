"""The eight filters. Each turns the shared summary into a score a column; higher is better."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaln

from fspl_tpot.data.containers import Table, as_table, column_names
from fspl_tpot.data.encoder import EncodedTable, TableEncoder
from fspl_tpot.data.leaks import warn_of_leaks
from fspl_tpot.data.target import encode_target, is_continuous
from fspl_tpot.selection.filter_statistics import Summary, Target, summarize

_TINY = 1e-12


def chi_square(summary: Summary) -> np.ndarray:
    """Minus the log of the contingency test's p-value, which is comparable across bin counts."""
    a, x = np.maximum(summary.freedom, 1) / 2, summary.chi_square / 2
    p_value = gammaincc(a, np.where(summary.freedom > 0, x, 0))
    score = -np.log(np.maximum(p_value, 1e-300))
    far = p_value < 1e-300  # Beyond floats, the tail's asymptotic form keeps the order.
    a, x = a[far], x[far]
    score[far] = x - (a - 1) * np.log(x) + gammaln(a) + np.log1p(-(a - 1) / x)
    return np.abs(score)


def symmetrical_uncertainty(summary: Summary) -> np.ndarray:
    """Mutual information over the mean of the two entropies."""
    return 2 * summary.information / np.maximum(summary.entropy + summary.target_entropy, _TINY)


def fisher_score(summary: Summary) -> np.ndarray:
    """Variance between classes over variance within them, finite for a perfect separator."""
    return summary.explained / np.maximum(1 - summary.explained, _TINY)


class Filter(NamedTuple):
    """A row of ``FILTERS``. Raise ``version`` when scores change, and builds redo them."""

    score: Callable[[Summary], np.ndarray]
    title: str
    version: int = 1


FILTERS = {
    "chi2": Filter(chi_square, "the chi-square test"),
    "su": Filter(symmetrical_uncertainty, "symmetrical uncertainty"),
    "ig": Filter(lambda summary: summary.information, "information gain"),
    "pearson": Filter(lambda summary: summary.linear, "Pearson correlation"),
    "spearman": Filter(lambda summary: summary.monotone, "Spearman correlation"),
    "variance": Filter(lambda summary: summary.spread, "variance"),
    "missing": Filter(lambda summary: summary.present, "fewest gaps"),
    "fisher": Filter(fisher_score, "Fisher score"),
}


def score_summary(summary: Summary) -> dict[str, np.ndarray]:
    """Every filter's scores."""
    return {name: method.score(summary) for name, method in FILTERS.items()}


def score_table(
    table: EncodedTable, y: np.ndarray, *, continuous: bool = False
) -> dict[str, np.ndarray]:
    """Every filter's scores, averaged over the outputs where ``y`` has several."""
    outputs = np.asarray(y).reshape(len(y), -1).T
    each = [score_summary(summarize(table, Target(one, continuous=continuous))) for one in outputs]
    if len(each) == 1:
        return each[0]
    return {name: np.mean([scores[name] for scores in each], axis=0) for name in FILTERS}


def filter_scores(X: Table, y: Any, *, task: str = "auto") -> pd.DataFrame:
    """Score every column of ``X`` with all eight filters.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
        Class labels, or numbers.
    task : {"auto", "classification", "regression"}, default="auto"

    Returns
    -------
    DataFrame
        A row a column of ``X``, a column a filter. Scores are finite, and higher is better.

    Examples
    --------
    >>> filter_scores([[2, 0], [2, 0], [2, 1], [2, 1]], [0, 0, 1, 1])["su"].tolist()
    [0.0, 1.0]
    """
    X = as_table(X)
    y = encode_target(y, X.shape[0], task).values
    warn_of_leaks(X, y)
    scores = score_table(TableEncoder().fit_encode(X), y, continuous=is_continuous(y))
    return pd.DataFrame(scores, index=column_names(X))


def check_keep(keep: Any) -> None:
    """Refuse a ``keep`` that is neither a share nor a count."""
    is_number = isinstance(keep, Real) and not isinstance(keep, bool)
    if not (is_number and (int(keep) >= 1 if isinstance(keep, Integral) else 0 < keep <= 1)):
        raise ValueError(f"keep must be a share in (0, 1] or a count of at least 1, got {keep!r}.")


def parse_keep(text: str) -> float:
    """A count for digits alone, and otherwise a share."""
    return int(text) if text.isdigit() else float(text)


def keep_count(keep: float, n_columns: int) -> int:
    """The number of columns that ``keep`` stands for; a share rounds up."""
    if isinstance(keep, Integral):
        return int(keep)
    return max(math.ceil(round(keep * n_columns, 6)), 1)


def best_columns(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """A mask of the ``count`` highest scores under the mask ``among``; ties go by position."""
    candidates = np.flatnonzero(among)
    mask = np.zeros(len(scores), dtype=bool)
    mask[candidates[np.argsort(-scores[candidates], kind="stable")[:count]]] = True
    return mask


def usable_columns(table: EncodedTable) -> np.ndarray:
    """The columns that vary or, if none does, those that are not set aside."""
    return table.varies if table.varies.any() else table.kinds != "set aside"


def apply_filter(scores: np.ndarray, usable: np.ndarray, keep: float) -> np.ndarray:
    """The columns that pass. A filter that cannot tell the usable ones apart passes them all."""
    if np.ptp(scores[usable]) == 0:
        return usable
    return best_columns(scores, usable, keep_count(keep, len(scores)))

"""Selecting by several filters at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.cache import FORMULAS_ORDER, PERMUTATION, SelectionCache
from fspl_tpot.selection.filters import FILTERS, best_features, keep_count, parse_keep
from fspl_tpot.selection.stepwise import STEPWISE

#: These can vote too. A stepwise method votes by its order, after the permutation filter.
SLOW_VOTERS = (PERMUTATION, *STEPWISE, FORMULAS_ORDER)


def _majority(masks: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return masks.sum(axis=0) > len(masks) / 2


def _best_mean_ranks(masks: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    mean_count = round(masks.sum(axis=1).mean())
    is_usable = ranks > 0
    return best_features(ranks, is_usable, mean_count)


def _union(masks: np.ndarray, ranks: np.ndarray) -> Any:
    return masks.any(axis=0)


def _intersection(masks: np.ndarray, ranks: np.ndarray) -> Any:
    return masks.all(axis=0)


#: From the filters' masks (one row per filter) and the features' mean ranks, to a mask.
MERGES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "vote": _majority,
    "mean_rank": _best_mean_ranks,
    "union": _union,
    "intersection": _intersection,
}


def merge_filters(
    cache: SelectionCache, voters: Sequence[tuple[str, float]], merge: str
) -> np.ndarray:
    """The required features, and those that the ``voters`` agree on.

    A voter is a filter and its ``keep``. One whose scores all tie abstains. Without agreement, the
    best feature by mean rank stays.
    """
    required = cache.mask(cache.data.required)
    candidates = cache.usable | required
    n_features = len(candidates)
    if all(keep_count(keep, n_features) >= n_features for _, keep in voters):
        return candidates

    # Ties go by position. The features are sorted by content, so the table's order cannot matter.
    order = cache.data.features.by_content
    scores = []
    counts = []
    for name, keep in voters:
        ranking = cache.ranking(name)
        if np.ptp(ranking[candidates]) > 0:
            scores.append(ranking[order])
            counts.append(keep_count(keep, n_features))
    if not scores:
        return candidates

    agreed = _agreed_features(scores, counts, candidates[order], required[order], merge)
    return cache.mask(order[agreed]) | required


def _agreed_features(
    scores: list[np.ndarray],
    counts: list[int],
    candidates: np.ndarray,
    required: np.ndarray,
    merge: str,
) -> np.ndarray:
    """The merged mask of filters that each pass a count of the candidates, by their scores."""
    # The required features take the first places of every filter.
    head_start = np.where(required, np.inf, 0)
    masks = [
        best_features(filter_scores + head_start, candidates, count)
        for filter_scores, count in zip(scores, counts, strict=True)
    ]
    ranks = _mean_ranks(scores, candidates)
    agreed = MERGES[merge](np.array(masks), ranks + head_start)
    if agreed.any():
        return agreed
    return best_features(ranks, candidates, 1)


def _mean_ranks(scores: list[np.ndarray], candidates: np.ndarray) -> np.ndarray:
    """Each candidate's mean rank over the filters, from 1 for the worst. Other features get 0."""
    ranks_by_filter = rankdata([filter_scores[candidates] for filter_scores in scores], axis=1)
    ranks = np.zeros(len(candidates))
    ranks[candidates] = ranks_by_filter.mean(axis=0)
    return ranks


@dataclass(kw_only=True, eq=False, repr=False)
class MergedFilterSelector(BaseSelector):
    """Keep the features that several filters agree on.

    Parameters
    ----------
    always_keep : list of str or int, optional
        Features that must be used, by name or position, even if they look like identifiers.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.
    encode : bool or "categories", default=False
        Return floats without missing values instead of the features as they came. "categories" is
        for a learner such as LightGBM: missing values stay, and categories get that dtype.
    filters : str, default="su+fisher"
        Names of filters, joined by "+". A ``keep`` of its own follows a name after a colon:
        ``"su:0.2+fisher"``. "permutation", "forward", "boosting", "guided" and "formula"
        can vote too, each by its order of the features.
    keep : float or int, default=0.5
        The share or the number of the features that a filter passes.
    merge : {"vote", "mean_rank", "union", "intersection"}, default="vote"
        "vote" keeps what more than half pass. "mean_rank" keeps as many features as the filters
        pass on average.
    continuous : bool, default=False
        Whether the target holds numbers, in one or more outputs, instead of classes.
    sort : bool, default=False
        With ``encode``, order the output by its content, so that the order of the features cannot
        change a model.

    Attributes
    ----------
    support_ : ndarray of bool
        The features kept.
    set_aside_ : list of str
        Identifiers, which are never kept.

    Examples
    --------
    >>> X = [[2, 0, 1], [2, 0, 0], [2, 1, 1], [2, 1, 0]]
    >>> MergedFilterSelector(filters="su+pearson", keep=1).fit(X, [0, 0, 1, 1]).get_support()
    array([False,  True, False])
    """

    _parameter_rules: ClassVar = {
        "filters": rules.instance(str, 'names joined by "+"'),
        "keep": rules.COUNT_OR_SHARE,
        "merge": rules.one_of(MERGES),
        "continuous": rules.FLAG,
        "sort": rules.FLAG,
    }

    filters: str = "su+fisher"
    keep: float = 0.5
    merge: str = "vote"
    continuous: bool = False
    sort: bool = False

    @outer_fit()
    def _fit(self, X: Table, y: Any, **by_row: Any) -> SelectionCache:
        if self.continuous:
            y = _numeric_target(y)
        data = self._validate(X, y, task=CLASSIFICATION, regressor="continuous=True", **by_row)
        if any(name in SLOW_VOTERS for name, _ in self._voters()):
            data = data.with_repeats_grouped()
        cache = SelectionCache(data, seed=0)
        return self._store_selection(self._select(cache), cache)

    def _select(self, cache: SelectionCache) -> np.ndarray:
        """The mask of the features that it keeps on these rows."""
        return merge_filters(cache, self._voters(), self.merge)

    def _voters(self) -> list[tuple[str, float]]:
        """The name and the ``keep`` of each filter in ``filters``."""
        voters = []
        for text in self.filters.split("+"):
            name, _, own_keep = text.strip().partition(":")
            keep = parse_keep(own_keep) if own_keep else self.keep
            voters.append((name, keep))
        for name, keep in voters:
            rules.check("Each of filters", name, rules.one_of(FILTERS, SLOW_VOTERS))
            rules.check("keep", keep, rules.COUNT_OR_SHARE)
        return voters


def _numeric_target(y: Any) -> Target:
    """One or more outputs. A single column counts as one."""
    values = np.asarray(y, dtype=float)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    return Target(values, REGRESSION)

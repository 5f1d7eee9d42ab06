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
from fspl_tpot.selection.cache import PERMUTATION, SelectionCache
from fspl_tpot.selection.filters import (
    FILTERS,
    best_features,
    keep_count,
    parse_keep,
)
from fspl_tpot.selection.stepwise import STEPWISE

#: These can vote too. A stepwise method votes by its order, after the permutation filter.
SLOW_VOTERS = (PERMUTATION, *STEPWISE)

#: From the filters' masks (one row per filter) and the features' mean ranks, to a mask.
MERGES: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "vote": lambda masks, ranks: 2 * masks.sum(axis=0) > len(masks),
    "mean_rank": lambda masks, ranks: best_features(ranks, ranks > 0, round(masks.sum(1).mean())),
    "union": lambda masks, ranks: masks.any(axis=0),
    "intersection": lambda masks, ranks: masks.all(axis=0),
}


def merge_filters(
    shared: SelectionCache, voters: Sequence[tuple[str, float]], merge: str
) -> np.ndarray:
    """The required features, and those that the ``voters`` agree on.

    A voter is a filter and its ``keep``. One whose scores all tie abstains. Without agreement, the
    best feature by mean rank stays.
    """
    usable, required = shared.usable, shared.mask(shared.data.required)
    if all(keep_count(keep, len(usable)) >= len(usable) for _, keep in voters):
        return usable | required
    # Ties go by content, and the required features take their places first.
    order = shared.data.features.by_content
    scores = {name: shared.ranking(name)[order] for name, _ in voters}
    usable, first = (usable | required)[order], np.where(required[order], np.inf, 0)
    if not (voters := [(name, keep) for name, keep in voters if np.ptp(scores[name][usable]) > 0]):
        return shared.usable | required
    masks = [best_features(scores[n] + first, usable, keep_count(k, len(order))) for n, k in voters]
    ranks = np.zeros(len(usable))
    ranks[usable] = rankdata([scores[name][usable] for name, _ in voters], axis=1).mean(axis=0)
    mask = MERGES[merge](np.array(masks), ranks + first)
    return shared.mask(order[mask if mask.any() else best_features(ranks, usable, 1)]) | required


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
        ``"su:0.2+fisher"``. "permutation", "forward", "boosting" and "guided"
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
        Identifiers and free text, which are never kept.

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
            y = np.asarray(y, dtype=float)
            y = Target(y[:, 0] if y.shape[1:] == (1,) else y, REGRESSION)
        data = self._validate(X, y, task=CLASSIFICATION, regressor="continuous=True", **by_row)
        if any(name in SLOW_VOTERS for name, _ in self._voters()):
            data = data.with_repeats_grouped()
        cache = SelectionCache(data, seed=0)
        return self._store_selection(self._select(cache), cache)

    def _select(self, cache: SelectionCache) -> np.ndarray:
        """The mask of the features that it keeps on these rows."""
        return merge_filters(cache, self._voters(), self.merge)

    def _voters(self) -> list[tuple[str, float]]:
        parts = (voter.strip().partition(":") for voter in self.filters.split("+"))
        voters = [(name, parse_keep(keep) if keep else self.keep) for name, _, keep in parts]
        for name, keep in voters:
            rules.check("Each of filters", name, rules.one_of(FILTERS, SLOW_VOTERS))
            rules.check("keep", keep, rules.COUNT_OR_SHARE)
        return voters

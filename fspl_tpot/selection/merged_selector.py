"""Selecting by several filters at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.encoding import EncodedTable, fit_encoding
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.filters import (
    FILTERS,
    apply_filter,
    best_features,
    keep_count,
    parse_keep,
    score_table,
)
from fspl_tpot.selection.stepwise import STEPWISE
from fspl_tpot.selection.two_stages import PERMUTATION, SharedSelections

#: These can vote too. A stepwise method votes by its order, after the permutation filter.
SLOW_VOTERS = (PERMUTATION, *STEPWISE)
#: Above this many cells, five folds of them take over five seconds, and searches go without.
MAX_SLOW_VOTER_CELLS = 1_000_000

#: From the filters' masks (one row per filter) and the features' mean ranks, to a mask.
MERGES: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "vote": lambda masks, ranks: 2 * masks.sum(axis=0) > len(masks),
    "mean_rank": lambda masks, ranks: best_features(ranks, ranks > 0, round(masks.sum(1).mean())),
    "union": lambda masks, ranks: masks.any(axis=0),
    "intersection": lambda masks, ranks: masks.all(axis=0),
}


class VoterScores(dict[str, np.ndarray]):
    """Each voter's scores by name. Those of ``SLOW_VOTERS`` are computed when first asked for."""

    def __init__(self, data: Dataset, table: EncodedTable) -> None:
        super().__init__(score_table(table, data.target))
        self._data = data

    @cached_property
    def _stages(self) -> list[SharedSelections]:
        """One for each output of the target."""
        target = self._data.target
        outputs = (replace(target, values=y) for y in target.values.reshape(len(target), -1).T)
        return [SharedSelections(replace(self._data, target=output), seed=0) for output in outputs]

    def compute(self, names: Iterable[str]) -> None:
        """Have these voters' scores ready."""
        for name in set(names) - self.keys():
            self.__missing__(name)

    def __missing__(self, name: str) -> np.ndarray:
        each = [
            stages.ranking(name) if name == PERMUTATION else stages.ordering().scores(name)
            for stages in self._stages
        ]
        self[name] = np.mean(each, axis=0)
        return self[name]


def merge_filters(
    scores: dict[str, np.ndarray],
    usable: np.ndarray,
    voters: Sequence[tuple[str, float]],
    merge: str,
) -> np.ndarray:
    """The features that the ``voters``, pairs of a filter and its ``keep``, agree on.

    A filter whose scores all tie abstains. Without agreement, the best feature by mean rank stays.
    """
    voters = [(name, keep) for name, keep in voters if np.ptp(scores[name][usable]) > 0]
    if not voters:
        return usable
    masks = np.array([apply_filter(scores[name], usable, keep) for name, keep in voters])
    if len(voters) == 1:
        return masks[0]
    ranks = np.zeros(len(usable))
    ranks[usable] = rankdata([scores[name][usable] for name, _ in voters], axis=1).mean(axis=0)
    mask = MERGES[merge](masks, ranks)
    return mask if mask.any() else best_features(ranks, usable, 1)


class MergedFilterSelector(BaseSelector):
    """Keep the features that several filters agree on.

    Parameters
    ----------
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
    encode : bool, default=False
        Return floats without missing values instead of the features as they came.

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
        "encode": rules.FLAG,
    }

    def __init__(
        self,
        *,
        filters: str = "su+fisher",
        keep: float = 0.5,
        merge: str = "vote",
        continuous: bool = False,
        encode: bool = False,
    ):
        self.filters = filters
        self.keep = keep
        self.merge = merge
        self.continuous = continuous
        self.encode = encode

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> "MergedFilterSelector":
        """Choose the features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Class labels or, if ``continuous``, numbers in one or more columns.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        MergedFilterSelector
            This selector, fitted.
        """
        rules.check_estimator_params(self)
        voters = self._voters()
        data = validate_input(
            check_names(self, X, reset=True),
            Target(np.asarray(y, dtype=float), REGRESSION) if self.continuous else y,
            task=CLASSIFICATION,
            sample_weight=sample_weight,
            regressor="continuous=True",
        )
        table = fit_encoding(data.features)
        kept = table.usable
        if any(keep_count(keep, len(kept)) < len(kept) for _, keep in voters):
            kept = merge_filters(VoterScores(data, table), kept, voters, self.merge)
        self._store_selection(kept, data, table.encoding)
        return self

    def _voters(self) -> list[tuple[str, float]]:
        parts = (voter.strip().partition(":") for voter in self.filters.split("+"))
        voters = [(name, parse_keep(keep) if keep else self.keep) for name, _, keep in parts]
        for name, keep in voters:
            rules.check("Each of filters", name, rules.one_of(FILTERS, SLOW_VOTERS))
            rules.check("keep", keep, rules.COUNT_OR_SHARE)
        return voters

"""Selecting by several filters at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from fspl_tpot.data.containers import Table
from fspl_tpot.data.encoder import TableEncoder, check_names
from fspl_tpot.data.leaks import warn_of_leaks
from fspl_tpot.data.target import encode_labels
from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.selection.base import ColumnSelector
from fspl_tpot.selection.filters import (
    FILTERS,
    apply_filter,
    best_columns,
    check_keep,
    keep_count,
    parse_keep,
    score_table,
    usable_columns,
)

#: Each takes the filters' masks (a row a filter) and the columns' mean ranks, and gives a mask.
MERGES: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "vote": lambda masks, ranks: 2 * masks.sum(axis=0) > len(masks),
    "mean_rank": lambda masks, ranks: best_columns(ranks, ranks > 0, round(masks.sum(1).mean())),
    "union": lambda masks, ranks: masks.any(axis=0),
    "intersection": lambda masks, ranks: masks.all(axis=0),
}


def merge_filters(
    scores: dict[str, np.ndarray],
    usable: np.ndarray,
    voters: Sequence[tuple[str, float]],
    merge: str,
) -> np.ndarray:
    """The columns that the ``voters``, pairs of a filter and its ``keep``, agree on.

    A filter whose scores all tie abstains. Without agreement, the best column by mean rank stays.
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
    return mask if mask.any() else best_columns(ranks, usable, 1)


class MergedFilterSelector(ColumnSelector):
    """Keep the columns that several filters agree on.

    Parameters
    ----------
    filters : str, default="su+fisher"
        Names of filters, joined by "+". A ``keep`` of its own follows a name after a colon:
        ``"su:0.2+fisher"``.
    keep : float or int, default=0.5
        The share or the number of the columns that a filter passes.
    merge : {"vote", "mean_rank", "union", "intersection"}, default="vote"
        "vote" keeps what more than half pass. "mean_rank" keeps as many columns as the filters
        pass on average.
    continuous : bool, default=False
        Whether the target holds numbers, in one or more outputs, instead of classes.
    encode : bool, default=False
        Return floats without gaps instead of the columns as they came.

    Examples
    --------
    >>> X = [[2, 0, 1], [2, 0, 0], [2, 1, 1], [2, 1, 0]]
    >>> MergedFilterSelector(filters="su+pearson", keep=1).fit(X, [0, 0, 1, 1]).get_support()
    array([False,  True, False])
    """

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

    def fit(self, X: Table, y: Any) -> "MergedFilterSelector":
        """Choose the columns."""
        parts = (voter.strip().partition(":") for voter in str(self.filters).split("+"))
        voters = [(name, parse_keep(keep) if keep else self.keep) for name, _, keep in parts]
        for name, keep in voters:
            check_choice("Each of filters", name, FILTERS)
            check_keep(keep)
        check_choice("merge", self.merge, MERGES)
        X = check_names(self, X, reset=True)
        y = np.asarray(y, dtype=float) if self.continuous else self._codes(y, X.shape[0])
        if y.ndim == 1 and np.ptp(y) > 0:
            warn_of_leaks(X, y)
        encoder = TableEncoder()
        table = encoder.fit_encode(X)
        kept = usable_columns(table)
        if any(keep_count(keep, len(kept)) < len(kept) for _, keep in voters):
            scores = score_table(table, y, continuous=self.continuous)
            kept = merge_filters(scores, kept, voters, self.merge)
        self._keep(kept, encoder)
        return self

    def _codes(self, y: Any, n_rows: int) -> np.ndarray:
        return encode_labels(y, n_rows, for_regression="continuous=True").values

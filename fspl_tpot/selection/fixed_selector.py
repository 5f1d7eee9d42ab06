"""One fixed pipeline as a scikit-learn selector."""

from typing import Any

import numpy as np

from fspl_tpot.data.containers import Table
from fspl_tpot.data.encoder import TableEncoder, check_names
from fspl_tpot.data.leaks import warn_of_leaks
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.weights import content_order
from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.base import ColumnSelector
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.embedded_estimators import check_strength
from fspl_tpot.selection.filters import FILTERS, Filter, check_keep
from fspl_tpot.selection.rankers import RANKERS, Ranker
from fspl_tpot.selection.stages import NONE, Stages

ALL_FILTERS: dict[str, Filter | Ranker] = {**FILTERS, **RANKERS}


def check_stages(filter: Any, embedded: Any, keep: Any, strength: Any) -> None:
    """Refuse names and amounts that make no pipeline."""
    check_choice("filter", filter, [*ALL_FILTERS, NONE])
    check_choice("embedded", embedded, [*EMBEDDED, NONE])
    check_keep(keep)
    check_strength(strength)


class FilterEmbeddedSelector(ColumnSelector):
    """Keep the best columns by a filter, then those of them that an embedded method uses.

    Parameters
    ----------
    filter : str, default="su"
        "chi2", "su", "ig", "pearson", "spearman", "variance", "missing" or "fisher"; one of the
        slower "blend", "forest", "mrmr", "relieff" and "rfe"; or "none".
    embedded : {"tree", "lasso", "svc", "none"}, default="svc"
    keep : float or int, default=0.5
        The share of the columns that passes the filter, or the most columns to keep. A filter
        whose scores all tie passes every column.
    strength : float, default=1.0
        Multiplies the embedded method's L1 penalty, or the rows in a leaf of its tree.
    task : {"auto", "classification", "regression"}, default="auto"
    encode : bool, default=False
        Return floats without gaps, ready for any model, instead of the columns as they came.
    random_state : int, RandomState or None, default=0
        Seeds the embedded method.

    Attributes
    ----------
    support_ : ndarray of bool
        The columns kept.
    task_ : str
    filter_support_ : ndarray of bool
        The columns that passed the filter.
    scores_ : ndarray or None
        The filter's score of each column.
    importances_ : ndarray
        The embedded method's importance of each column.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked column was kept.
    set_aside_ : list of str
        Identifiers and free text, which are never kept.

    Examples
    --------
    >>> X = [[2, 0, 1], [2, 0, 0], [2, 1, 1], [2, 1, 0]]
    >>> FilterEmbeddedSelector(filter="su", embedded="tree").fit(X, [0, 0, 1, 1]).get_support()
    array([False,  True, False])
    """

    def __init__(
        self,
        *,
        filter: str = "su",
        embedded: str = "svc",
        keep: float = 0.5,
        strength: float = 1.0,
        task: str = "auto",
        encode: bool = False,
        random_state: Any = 0,
    ):
        self.filter = filter
        self.embedded = embedded
        self.keep = keep
        self.strength = strength
        self.task = task
        self.encode = encode
        self.random_state = random_state

    def fit(self, X: Table, y: Any) -> "FilterEmbeddedSelector":
        """Choose the columns."""
        check_stages(self.filter, self.embedded, self.keep, self.strength)
        X = check_names(self, X, reset=True)
        labels, encoder = encode_target(y, X.shape[0], self.task), TableEncoder()
        table, y = encoder.fit_encode(X), labels.values
        rows = content_order(table, y) if self.filter in RANKERS else np.arange(len(y))
        stages = Stages(table.take(rows), y[rows], draw_seed(self.random_state))
        warn_of_leaks(X, y)
        self.task_ = labels.task
        selection = stages.select(self.filter, self.embedded, self.keep, self.strength)
        self.scores_ = None if self.filter == NONE else stages.ranking(self.filter)
        self.filter_support_ = selection.passed
        self.importances_ = selection.importances
        self.fallback_ = selection.fell_back
        self._keep(selection.kept, encoder)
        return self

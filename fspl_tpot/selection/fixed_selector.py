"""One fixed pipeline as a scikit-learn selector."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import TASK_OR_AUTO
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.cache import NONE, PERMUTATION, SelectionCache
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.filters import FILTERS, Filter
from fspl_tpot.selection.rankers import RANKERS, Ranker
from fspl_tpot.selection.stepwise import STEPWISE

ALL_FILTERS: dict[str, Filter | Ranker] = {**FILTERS, **RANKERS}
#: What makes a pipeline.
PIPELINE_RULES = {
    "filter": rules.one_of(ALL_FILTERS, PERMUTATION, NONE),
    "embedded": rules.one_of(EMBEDDED, STEPWISE, NONE),
    "keep": rules.COUNT_OR_SHARE,
    "strength": rules.POSITIVE,
    "task": TASK_OR_AUTO,
}


@dataclass(kw_only=True, eq=False, repr=False)
class FilterEmbeddedSelector(BaseSelector):
    """Keep the best features by a filter, then those of them that an embedded method uses.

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
    encode : bool, default=False
        Return floats without missing values, instead of the features as they came.
    filter : str, default="su"
        "chi2", "su", "ig", "pearson", "spearman", "variance", "missing" or "fisher"; one of the
        slower "blend", "forest", "mrmr", "relieff" and "rfe"; "permutation", which passes only
        features that beat shuffled copies of themselves; or "none". "permutation" computes what
        the shuffles would give, and draws none.
    embedded : {"tree", "lasso", "svc", "forward", "boosting", "guided", "none"}, default="svc"
        The first three are models whose unused features are dropped. The next three are stepwise:
        they order the features by what each adds to the others, and drop copies. "guided" is the
        order of ``FSPLSelector``.
    keep : float or int, default=0.5
        The share of the features that passes the filter, or the most features to keep. A filter
        whose scores all tie passes every feature. After "permutation", a stepwise method keeps
        this many, and fills up with the most promising others if fewer passed.
    strength : float, default=1.0
        Multiplies the embedded method's L1 penalty, or the rows in a leaf of its tree. For
        "permutation" alone, it divides the q-value of 0.05 at which a feature passes.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from the target.
    random_state : int, RandomState or None, default=0
        Seeds the embedded method.

    Attributes
    ----------
    support_ : ndarray of bool
        The features kept.
    task_ : str
        The task that was given or inferred.
    filter_support_ : ndarray of bool
        The features that passed the filter.
    scores_ : ndarray or None
        The filter's score of each feature.
    importances_ : ndarray
        The embedded method's importance of each feature.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked feature was kept.
    set_aside_ : list of str
        Identifiers, which are never kept.

    Examples
    --------
    >>> X = [[2, 0, 1], [2, 0, 0], [2, 1, 1], [2, 1, 0]]
    >>> FilterEmbeddedSelector(filter="su", embedded="tree").fit(X, [0, 0, 1, 1]).get_support()
    array([False,  True, False])
    """

    _parameter_rules: ClassVar = PIPELINE_RULES | {"random_state": rules.RANDOM_STATE}

    filter: str = "su"
    embedded: str = "svc"
    keep: float = 0.5
    strength: float = 1.0
    task: str = "auto"
    random_state: Any = 0

    @outer_fit()
    def _fit(self, X: Table, y: Any, **by_row: Any) -> SelectionCache:
        data = self._validate(X, y, task=self.task, **by_row)
        if self.filter in (PERMUTATION, *RANKERS) or self.embedded in STEPWISE:
            # These methods sample the rows or take them as independent. So the rows' order must not
            # matter, and a repeated row must not count as new evidence.
            data = data.in_content_order().with_repeats_grouped()
        self.task_ = data.task
        shared = SelectionCache(data, draw_seed(self.random_state))
        selection = shared.select(self.filter, self.embedded, self.keep, self.strength)
        self.scores_ = None if self.filter == NONE else shared.ranking(self.filter)
        self.filter_support_ = selection.passed
        self.importances_ = selection.importances
        self.fallback_ = selection.fell_back
        return self._store_selection(selection.kept | shared.mask(data.required), shared)

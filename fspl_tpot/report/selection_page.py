"""A selection as one page that can be sent to a colleague."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from fspl_tpot.data.containers import Table
from fspl_tpot.data.leaks import LeakWarning
from fspl_tpot.display.wording import score_meaning, score_title
from fspl_tpot.report.chart import lay_out
from fspl_tpot.report.feature_plots import Picture, draw_picture
from fspl_tpot.report.feature_rows import feature_rows, packed_rows
from fspl_tpot.report.nested_evaluation import NestedEvaluation, evaluate_nested
from fspl_tpot.report.page import Page, score_interval
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.selection.evidence import Evidence
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.verdict import LEAST_AGREEMENT, NoSignalWarning
from fspl_tpot.selector.verdict_wording import caution, concerns, headline

_PICTURES = 6
_SELECTOR = rules.instance(FSPLSelector, "an FSPLSelector") | rules.NONE


class SelectionReport(Page):
    """A fitted selector, and its scores on rows that it never saw.

    ``selection_report`` makes it, and a notebook shows it as a page.

    Parameters
    ----------
    selector : FSPLSelector
        Fitted on all rows.
    found : NestedEvaluation
        What the outer folds showed.
    said : list of str
        The selector's warnings.
    title : str
        The page's title.
    pictures : list of Picture, optional
        The target against each of the strongest features.

    Attributes
    ----------
    selector : FSPLSelector
        Fitted on all rows. Its ``explain`` gives the page's verdict.
    verdict : str
        The sentence that the page opens with.
    interval : tuple of float
        An approximate 95% interval for the selection's held-out score.
    columns : DataFrame
        The selector's ``columns_``, with each feature's ``kind`` and its ``survival``: the share of
        the outer folds that kept it.
    scores : DataFrame
        One row per outer fold: the downstream model's score on the ``selected`` features and on
        ``all``, a dummy model's score (``trivial``), and how many features were ``kept``.
    curve : DataFrame
        One row per outer fold, and one column of scores for each number of best-ranked features.
    feature_groups : DataFrame
        One row per feature group, or feature with a cost: its number of ``features``, its
        ``cost``, whether it is ``kept``, and the ``gain`` in score from having it in the
        selection, with its ``standard_error``.
    warnings : list of str
        Every warning on the page.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(150, 20))
    >>> report = selection_report(X, X[:, 3] + X[:, 7], selector=FSPLSelector(max_features=2))
    >>> report.columns.query("kept")["survival"].to_dict()
    {'x3': 1.0, 'x7': 1.0}
    """

    def __init__(
        self,
        selector: FSPLSelector,
        found: NestedEvaluation,
        said: list[str],
        title: str,
        *,
        pictures: Sequence[Picture] = (),
    ) -> None:
        self.selector, self.title, self.verdict = selector, title, headline(found.verdict)
        self.interval = score_interval(found.verdict.score, found.margin, found.verdict.scoring)
        self.columns, self.scores, self.curve = found.columns, found.scores, found.curve
        self.feature_groups, self.warnings = found.groups, [*said, *concerns(found.verdict)]
        self._found, self._pictures = found, list(pictures)

    def __repr__(self) -> str:
        return (
            f"<SelectionReport: {self.columns['kept'].sum()} of {len(self.columns)} features kept>"
        )

    def _content(self) -> tuple[str, dict[str, Any]]:
        found, verdict = self._found, self.selector._verdict
        features = feature_rows(self.columns, verdict)
        sizes = found.lists.assign(score=found.curve.mean(), error=found.curve.sem())
        order = (self.columns["rank"].iloc[found.order] - 1).tolist()
        return "selection.html", {
            "verdict": verdict,
            "headline": headline(verdict),
            "caution": caution(verdict),
            "has_concerns": bool(concerns(verdict)),
            "point": verdict.point,
            "metric": score_title(verdict.scoring),
            "meaning": score_meaning(verdict.scoring, verdict.dummy_score),
            "interval": self.interval,
            "warnings": [text for text in self.warnings if text not in caution(verdict)],
            "pictures": self._pictures,
            "found": found,
            "has_costs": self.selector.costs is not None,
            "features": features,
            "sizes": list(sizes.assign(in_doubt=sizes["agreement"] < LEAST_AGREEMENT).itertuples()),
            "chart": lay_out(found.curve, verdict.dummy_score),
            "data": packed_rows(features) | {"order": order},
            "method": self.selector._explain_method(),
        }


def selection_report(
    X: Table,
    y: Any,
    *,
    selector: FSPLSelector | None = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    title: str = "Feature selection",
) -> SelectionReport:
    """Select features, and check the whole selection on held-out rows.

    The selector is fitted on all rows, and afresh in each of three outer folds. So every score
    comes from rows that chose neither the features nor their number.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows. Categories and missing values are welcome.
    y : array-like of shape (n_samples,)
        Any target that ``FSPLSelector`` takes.
    selector : FSPLSelector, optional
        Its settings are used, and it is left as it is. If its ``cv`` is a splitter or a list of
        folds, those are the outer folds too. Its ``verbose`` shows the report's progress.
    groups : array-like of shape (n_samples,), optional
        No group is on both sides of a fold.
    times : array-like of shape (n_samples,), optional
        Folds train on earlier rows and test on later ones.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts in every fit, score and picture.
    title : str, default="Feature selection"
        The page's title.

    Returns
    -------
    SelectionReport
        The fitted selector, the figures and the page.

    See Also
    --------
    FSPLSelector : Makes the selection alone.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(150, 20))
    >>> report = selection_report(X, X[:, 3] + X[:, 7], selector=FSPLSelector(max_features=2))
    >>> report
    <SelectionReport: 2 of 20 features kept>
    >>> report.verdict.partition(":")[0]
    '2 of 20 features do better than all of them'
    """
    rules.check("selector", selector, _SELECTOR)
    selector = FSPLSelector() if selector is None else selector
    by_row = {"groups": groups, "times": times, "sample_weight": sample_weight}
    return build_report(X, y, selector, by_row, title)


def build_report(
    X: Table,
    y: Any,
    selector: FSPLSelector,
    by_row: dict[str, Any],
    title: str,
    evidence: Evidence | None = None,
) -> SelectionReport:
    """``selection_report``, for the command line too, which may bring the ``evidence``."""
    with outer_fit(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        (fitted := clone(selector))._fit(X, y, evidence, **by_row)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=3)
    in_verdict = (NoSignalWarning, LeakWarning)
    messages = (w.message for w in caught if not issubclass(w.category, in_verdict))
    said = [str(one.args[0]) for one in messages if isinstance(one, UserWarning)]
    with progress_bar("Checking on held-out rows", selector.verbose) as update, inner_fits():
        found, data = evaluate_nested(fitted, X, y, by_row, update)
    fitted = fitted._with_verdict(found.verdict)
    if len(found.scores) < found.n_folds:
        said.append(
            "A fold's test rows all have one label, so the predictions of all folds are scored "
            "together. That can understate a weak model."
        )
    # Class weights would distort the shares in the pictures.
    weights = by_row.get("sample_weight")
    weights = None if weights is None else np.asarray(weights, dtype=float)[data.rows]
    data = replace(data, target=replace(data.target, weights=weights))
    strongest = np.argsort(found.columns["rank"].to_numpy())[: fitted.support_.sum()]
    pictures = [draw_picture(data, position) for position in strongest[:_PICTURES].tolist()]
    return SelectionReport(fitted, found, list(dict.fromkeys(said)), title, pictures=pictures)

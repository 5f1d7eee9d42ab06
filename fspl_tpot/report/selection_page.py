"""A selection as one page that can be sent to a colleague."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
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

#: The page has a picture for this many of the strongest kept features.
_MAX_PICTURES = 6
_POOLED_FOLDS = (
    "A fold's test rows all have one label, so the predictions of all folds are scored "
    "together. That can understate a weak model."
)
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
        self.selector = selector
        self.title = title
        self.verdict = headline(found.verdict)
        self.interval = score_interval(found.verdict.score, found.margin, found.verdict.scoring)
        self.columns = found.columns
        self.scores = found.scores
        self.curve = found.curve
        self.feature_groups = found.groups
        self.warnings = [*said, *concerns(found.verdict)]
        self._found = found
        self._pictures = list(pictures)

    def __repr__(self) -> str:
        n_kept = self.columns["kept"].sum()
        return f"<SelectionReport: {n_kept} of {len(self.columns)} features kept>"

    def _content(self) -> tuple[str, dict[str, Any]]:
        found = self._found
        verdict = self.selector._verdict
        features = feature_rows(self.columns, verdict)
        sizes = found.lists.assign(
            score=found.curve.mean(),
            error=found.curve.sem(),
            in_doubt=found.lists["agreement"] < LEAST_AGREEMENT,
        )
        # The page's script knows a feature by its row in the table, which goes by rank.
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
            "sizes": list(sizes.itertuples()),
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
    '2 of 20 features do as well as all of them'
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
    fitted = clone(selector)
    with outer_fit(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fitted._fit(X, y, evidence, **by_row)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=3)

    with progress_bar("Checking on held-out rows", selector.verbose) as update, inner_fits():
        found, data = evaluate_nested(fitted, X, y, by_row, update)

    said = _warnings_for_page(caught)
    if len(found.scores) < found.n_folds:
        said.append(_POOLED_FOLDS)
    pictures = _draw_strongest(data, found.columns, by_row.get("sample_weight"))
    checked = fitted._with_verdict(found.verdict)
    return SelectionReport(checked, found, said, title, pictures=pictures)


def _warnings_for_page(caught: list[warnings.WarningMessage]) -> list[str]:
    """The text of each warning for the user, once, unless the verdict says it anyway."""
    texts = []
    for warning in caught:
        is_in_verdict = issubclass(warning.category, NoSignalWarning | LeakWarning)
        if isinstance(warning.message, UserWarning) and not is_in_verdict:
            texts.append(str(warning.message.args[0]))
    return list(dict.fromkeys(texts))


def _draw_strongest(data: Dataset, columns: pd.DataFrame, sample_weight: Any) -> list[Picture]:
    # Class weights would distort the shares in the pictures, so only the rows' own weights count.
    weights = None
    if sample_weight is not None:
        weights = np.asarray(sample_weight, dtype=float)[data.rows]
    data = replace(data, target=replace(data.target, weights=weights))
    n_pictures = min(columns["kept"].sum(), _MAX_PICTURES)
    strongest = np.argsort(columns["rank"].to_numpy())[:n_pictures]
    return [draw_picture(data, position) for position in strongest.tolist()]

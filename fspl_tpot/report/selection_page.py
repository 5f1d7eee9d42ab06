"""A selection as one page that can be sent to a colleague."""

import re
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
from fspl_tpot.data.multi_column_targets import holds_durations, target_column_names
from fspl_tpot.data.target import SURVIVAL
from fspl_tpot.display.wording import score_meaning, score_title
from fspl_tpot.report.chart import size_chart
from fspl_tpot.report.feature_plots import MAX_PICTURES, Picture, draw_picture
from fspl_tpot.report.feature_rows import feature_rows, packed_rows
from fspl_tpot.report.nested_evaluation import NestedEvaluation, evaluate_nested
from fspl_tpot.report.page import Page, score_interval
from fspl_tpot.report.selection_wording import (
    NOT_MISSED,
    curve_finding,
    describe_other_sizes,
    describe_size,
    selection_summary,
    unrelated_targets,
)
from fspl_tpot.report.subject import (
    Subject,
    describe_rows,
    describe_subject,
    positive_class,
)
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.selection.evidence import Evidence
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.explanation import is_strong
from fspl_tpot.selector.verdict import LEAST_AGREEMENT, NoSignalWarning, Verdict
from fspl_tpot.selector.verdict_wording import caution, concerns, headline, stability

_DEFAULT_TITLE = "Feature selection"
#: The name of a downloaded file takes at most this many characters from the title.
_MAX_FILE_NAME = 80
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
        The target against each of the first kept features.
    subject : Subject, optional
        What is predicted, on which rows, and when.

    Attributes
    ----------
    selector : FSPLSelector
        Fitted on all rows. Its ``explain`` gives the page's verdict.
    summary : str
        The sentence that the page opens with, in everyday words.
    verdict : str
        The same finding with its scores.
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
        subject: Subject | None = None,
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
        self._subject = subject or Subject()

    @property
    def summary(self) -> str:
        """The sentence that the page opens with, in everyday words."""
        return selection_summary(self.selector._verdict, self._subject.name)

    def __repr__(self) -> str:
        n_kept = self.columns["kept"].sum()
        return f"<SelectionReport: {n_kept} of {len(self.columns)} features kept>"

    def _content(self) -> tuple[str, dict[str, Any]]:
        found = self._found
        verdict = self.selector._verdict
        features = feature_rows(self.columns, verdict)
        sizes = self._sizes(verdict)
        # The page's script knows a feature by its row in the table, which goes by rank.
        order = (self.columns["rank"].iloc[found.order] - 1).tolist()
        chart = size_chart(
            sizes["score"].to_numpy(),
            sizes["low"].to_numpy(),
            sizes["high"].to_numpy(),
            verdict.dummy_score,
        )
        return "selection.html", {
            "summary": self.summary,
            "caution": caution(verdict, NOT_MISSED),
            "notes": [text for text in self.warnings if text not in caution(verdict)],
            "subject": self._subject,
            "verdict": verdict,
            "headline": headline(verdict),
            "point": verdict.point,
            "metric": score_title(verdict.scoring),
            "meaning": score_meaning(verdict.scoring, verdict.dummy_score),
            "interval": self.interval,
            "pictures": self._pictures,
            "found": found,
            "has_costs": self.selector.costs is not None,
            "features": features,
            "sizes": list(sizes.itertuples()),
            "chart": chart,
            "curve_finding": curve_finding(verdict, sizes["score"]),
            "other_sizes": describe_other_sizes(verdict, self.scores["kept"]),
            "data": packed_rows(features) | {"order": order, "fileName": self._file_name()},
            "method": self.selector._explain_method(),
        }

    def _sizes(self, verdict: Verdict) -> pd.DataFrame:
        """One row for each point of the curve, with what the page says when it is chosen."""
        scores = self._found.curve.mean()
        rows = {}
        for size, listed in self._found.lists.iterrows():
            low, high = score_interval(scores[size], listed["margin"], verdict.scoring)
            cost = None if self.selector.costs is None else listed["cost"]
            is_in_doubt = listed["agreement"] < LEAST_AGREEMENT
            rows[size] = {
                "score": scores[size],
                "low": low,
                "high": high,
                "text": describe_size(verdict, size, scores, (low, high), cost),
                "doubt": stability(listed["agreement"]) if is_in_doubt else "",
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def _file_name(self) -> str:
        """The name of a downloaded table, without its ending."""
        about = self.title
        if about == _DEFAULT_TITLE:
            about = f"features for {self._subject.name}"
        words = re.findall(r"\w+", about.lower())
        stem = "-".join(words)[:_MAX_FILE_NAME] or "features"
        return f"{stem}-{self._subject.made_on}".strip("-")


def selection_report(
    X: Table,
    y: Any,
    *,
    selector: FSPLSelector | None = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    title: str = _DEFAULT_TITLE,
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
    said += unrelated_targets(data.target, found.columns, found.verdict)
    if len(found.scores) < found.n_folds:
        said.append(_POOLED_FOLDS)
    rows = describe_rows(
        data.rows, by_row.get("groups"), by_row.get("sample_weight"), by_row.get("times")
    )
    has_durations = data.task == SURVIVAL and holds_durations(y)
    subject = describe_subject(
        data.target,
        getattr(y, "name", None),
        rows,
        has_durations=has_durations,
        columns=target_column_names(y),
        is_weighted=by_row.get("sample_weight") is not None,
    )
    pictures = []
    # Features that were picked from noise look related in the rows that picked them.
    if found.verdict.beats_guessing or found.verdict.n_related:
        data = _with_own_weights(data, by_row.get("sample_weight"))
        positive = positive_class(data.target, scoring=selector.scoring)
        pictures = _draw_kept(data, found.columns, subject, positive)
    checked = fitted._with_verdict(found.verdict)
    return SelectionReport(checked, found, said, title, pictures=pictures, subject=subject)


def _warnings_for_page(caught: list[warnings.WarningMessage]) -> list[str]:
    """The text of each warning for the user, once, unless the verdict says it anyway."""
    texts = []
    for warning in caught:
        is_in_verdict = issubclass(warning.category, NoSignalWarning | LeakWarning)
        if isinstance(warning.message, UserWarning) and not is_in_verdict:
            texts.append(str(warning.message.args[0]))
    return list(dict.fromkeys(texts))


def _with_own_weights(data: Dataset, sample_weight: Any) -> Dataset:
    """Class weights would distort the shares in the pictures, so only the rows' own count."""
    weights = None
    if sample_weight is not None:
        weights = np.asarray(sample_weight, dtype=float)[data.rows]
    return replace(data, target=replace(data.target, weights=weights))


def _draw_kept(
    data: Dataset, columns: pd.DataFrame, subject: Subject, positive: int | None
) -> list[Picture]:
    """Pictures of the kept features: the strong ones first, and otherwise by rank."""
    order = np.lexsort([columns["rank"], ~is_strong(columns)])
    is_kept = columns["kept"].to_numpy()
    pictures = []
    for position in order[is_kept[order]].tolist():
        picture = draw_picture(data, position, subject, positive)
        if picture is not None:
            pictures.append(picture)
        if len(pictures) == MAX_PICTURES:
            break
    return pictures

"""A selection as one page that can be sent to a colleague."""

import html
import warnings
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.base import clone

from fspl_tpot.data.containers import Table, as_table
from fspl_tpot.estimators.nested_evaluation import Audit, audit
from fspl_tpot.estimators.selector import FSPLSelector
from fspl_tpot.report.chart import lay_out
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.selection.duplicates import LEAST_CORRELATION

_STAGES = {
    "kept": "Kept",
    "always_keep": "Kept on request",
    "max_features": "Dropped by the limit on columns",
    "embedded": "Dropped by the embedded method",
    "filter": "Dropped by the ranking",
    "constant": "Dropped as constant",
    "set aside": "Set aside as an identifier or free text",
}
_SCORINGS = {"roc_auc": "ROC AUC", "r2": "R²"}
_NEARLY_PERFECT = 0.99
_MOST_NAMED = 10


class SelectionReport:
    """A fitted selector and its check on outer folds; ``selection_report`` makes it.

    A notebook shows it as a page.

    Attributes
    ----------
    selector : FSPLSelector
        Fitted on all rows.
    columns : DataFrame
        The selector's ``columns_``, and each column's ``kind``, the kept column that it
        ``duplicates``, their ``correlation``, and its ``survival``: the share of the outer folds
        that kept it.
    scores : DataFrame
        A row an outer fold: the next model's score on the ``selected`` columns and on ``all``,
        that of a ``trivial`` answer, and how many were ``kept``.
    curve : DataFrame
        A row an outer fold, and a column of scores for each number of best-ranked columns.
    warnings : list of str
    """

    def __init__(self, selector: FSPLSelector, found: Audit, said: list[str], title: str) -> None:
        self.selector, self.title, self._next_model = selector, title, found.next_model
        self.columns, self.scores, self.curve = found.columns, found.scores, found.curve
        self._n_folds = found.n_folds
        self.warnings = [*said, *self._further_warnings()]

    def __repr__(self) -> str:
        return (
            f"<SelectionReport: {self.columns['kept'].sum()} of {len(self.columns)} columns kept>"
        )

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" title="Selection report" width="100%" height="900" '
            f'style="border: 0" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def to_html(self) -> str:
        """The page. It holds the columns' names and any warnings, and loads nothing."""
        templates = Environment(
            loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
        )
        templates.filters |= {"count": "{:,.0f}".format, "score": _show_score}
        selector, scoring = self.selector, self._next_model.scoring
        stages = self.columns["stage"].value_counts()
        return templates.get_template("selection.html").render(
            report=self,
            selector=selector,
            folds=self._n_folds,
            next_model=self._next_model.title,
            scoring=_SCORINGS.get(scoring, scoring),
            means=self.scores.mean(),
            gaps=self.scores["selected"] - self.scores["all"],
            chart=lay_out(self.curve, self.scores),
            stages={text: stages[stage] for stage, text in _STAGES.items() if stage in stages},
            rows=self._rows(),
            race=zip(selector.recommendation_.pipelines, selector.race_.itertuples(), strict=True),
            least_correlation=LEAST_CORRELATION,
        )

    def save(self, path: PathLike) -> None:
        """Write the page to a file."""
        with atomic_path(path) as scratch:
            scratch.write_text(self.to_html(), encoding="utf-8")

    def _rows(self) -> list[list[str]]:
        folds = self._n_folds
        return [
            [
                f"{c.rank:,}",
                str(c.Index),
                c.kind if c.kind != "set aside" else "",
                _STAGES[c.stage],
                f"{round(c.survival * folds)} of {folds}",
                "" if pd.isna(c.correlation) else f"{c.duplicates} (|r| = {c.correlation:.2f})",
            ]
            for c in self.columns.sort_values("rank").itertuples()
        ]

    def _further_warnings(self) -> list[str]:
        said, selector = [], self.selector
        if len(self.scores) < self._n_folds:
            said.append(
                "A fold's test rows all have one label, so the predictions of all folds are scored "
                "together, without a standard error. That can understate a weak model."
            )
        is_skill = self._next_model.scoring in _SCORINGS
        if is_skill and self.curve[1].mean() >= _NEARLY_PERFECT and not selector.leaks_:
            said.append(
                f"Possible leak: {self.columns['rank'].idxmin()!r} alone predicts the target "
                "almost perfectly. Check that it is known at the time of prediction."
            )
        if aside := self.columns.index[self.columns["stage"] == "set aside"].tolist():
            more = f", and {len(aside) - _MOST_NAMED:,} more" * (len(aside) > _MOST_NAMED)
            named = ", ".join(map(repr, aside[:_MOST_NAMED]))
            said.append(f"Set aside as identifiers or free text: {named}{more}.")
        return said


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
    """Select columns, and check the whole selection on five outer folds.

    The selector is fitted afresh in each fold, so every score comes from rows that it never saw.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
    selector : FSPLSelector, optional
        Its settings are used, and it is left as it is. If its ``cv`` is a splitter or a list of
        folds, those are the outer folds too.
    groups, times, sample_weight : array-like of shape (n_rows,), optional
        As in ``FSPLSelector.fit``. The outer folds respect them.
    title : str

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> report = selection_report(*load_wine(return_X_y=True, as_frame=True))
    >>> bool(report.scores["selected"].mean() > 0.95)
    True
    """
    X, fitted = as_table(X), FSPLSelector() if selector is None else clone(selector)
    by_row = {"groups": groups, "times": times, "sample_weight": sample_weight}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fitted.fit(X, y, **by_row)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    said = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))
    return SelectionReport(fitted, audit(fitted, X, y, by_row), list(said), title)


def _show_score(value: float, sign: str = "") -> str:
    return f"{value:{sign},.3f}" if abs(value) < 100 else f"{value:{sign},.0f}"

"""A model, scored on rows that it has not seen, as one page that can be sent to a reviewer."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.formula.publishing import PublishingMixin
from fspl_tpot.report.formula_page import evaluation_in_folds, evaluation_on_test_rows, formula_page
from fspl_tpot.report.page import Page
from fspl_tpot.report.search_page import search_page
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.search.base import Search

_MODEL = rules.instance(
    (Search, PublishingMixin), "a fitted FSPLSearch, formula or TPOT estimator of this package"
)
_REFIT_NOTE = (
    "The saved model was then fitted again with the test rows too, so it may read other features."
)


@dataclass(eq=False, repr=False)
class ModelReport(Page):
    """A model's scores on test rows. ``model_report`` makes it, and a notebook shows the page.

    Parameters
    ----------
    title : str
        The page's title.
    verdict : str
        The finding with its scores. ``summary`` has it in everyday words.
    warnings : list of str
        What to be careful of.
    interval : tuple of float
        An approximate 95% interval for the model's score.
    scores : DataFrame
        For the ``model``, the ``linear`` baseline and the ``dummy``: the ``score``, the model's
        ``lead`` on it, and the ``margin`` of that lead's 95% interval. A formula has no ``linear``.
    _values : dict
        What the page's template is filled with.

    Examples
    --------
    >>> ModelReport("Loans", "The model scores...", [], (0.7, 0.8), pd.DataFrame(), {})
    <ModelReport: Loans>
    """

    title: str
    verdict: str
    warnings: list[str]
    interval: tuple[float, float]
    scores: pd.DataFrame
    _values: dict[str, Any]

    def __repr__(self) -> str:
        return f"<ModelReport: {self.title}>"

    @property
    def summary(self) -> str:
        """The sentence that the page opens with, in everyday words."""
        return self._values["summary"]

    def _for_refitted_model(self) -> "ModelReport":
        """The same page, if the model that the reader gets was fitted on the test rows too."""
        return replace(self, _values=self._values | {"refit_note": _REFIT_NOTE})

    def _content(self) -> tuple[str, dict[str, Any]]:
        return self._values["template"], self._values | {"report": self}


def model_report(
    search: Search | PublishingMixin,
    X_test: Table = None,
    y_test: Any = None,
    *,
    positive: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    title: str = "Model report",
) -> ModelReport:
    """Score a fitted model on rows that it has not seen, and show what it does.

    A formula needs no test rows: its page is drawn from the folds of its ``estimate_``, and ends
    with the formula and a methods paragraph.

    Parameters
    ----------
    search : FSPLSearch, FSPLTPOTClassifier, FSPLFormulaClassifier, or one of their twins
        Fitted, on other rows than these.
    X_test : DataFrame, array or sparse matrix of shape (n_samples, n_features), optional
        Rows that the model has not seen. A search needs them.
    y_test : array-like of shape (n_samples,), optional
        Their target.
    positive : label, optional
        The class whose finds, misses and false alarms the page gives. By default it is the rarer of
        two, and of more classes the page shows all. It changes no score.
    groups : array-like of shape (n_samples,), optional
        Rows of one group are not independent, which widens the intervals.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts in the scores.
    title : str, default="Model report"
        The page's title.

    Returns
    -------
    ModelReport
        The figures and the page.

    See Also
    --------
    selection_report : The same for a selection of features.

    Examples
    --------
    >>> import numpy as np
    >>> from fspl_tpot import FSPLSearchRegressor
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> y = X[:, 0] * X[:, 1]
    >>> search = FSPLSearchRegressor(population_size=12, generations=0).fit(X[:150], y[:150])
    >>> model_report(search, X[150:], y[150:]).scores["lead"].gt(0.3).to_dict()
    {'model': False, 'linear': True, 'dummy': True}
    """
    rules.check("search", search, _MODEL)
    check_is_fitted(search)
    check_row_order(X_test=X_test, groups=groups, sample_weight=sample_weight)
    has_test_rows = X_test is not None and y_test is not None
    if has_test_rows and isinstance(search, Search):
        content = search_page(search, X_test, y_test, groups, sample_weight, positive)
        return ModelReport(title, *content)
    if isinstance(search, Search):
        raise ValueError("A search is scored on rows that it has not seen. Pass X_test and y_test.")

    if has_test_rows:
        evaluation = evaluation_on_test_rows(search, X_test, y_test, groups, sample_weight)
    elif any(given is not None for given in (X_test, y_test, groups, sample_weight)):
        raise ValueError("Pass both X_test and y_test, or no rows, groups or weights at all.")
    else:
        evaluation = evaluation_in_folds(search)
    return ModelReport(title, *formula_page(search, evaluation, positive))

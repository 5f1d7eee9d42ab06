"""A selection as one page that can be sent to a colleague."""

import html
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.weights import with_weights
from fspl_tpot.report.feature_plots import Picture, draw_picture
from fspl_tpot.report.nested_evaluation import NestedEvaluation, evaluate_nested
from fspl_tpot.report.rendering import render
from fspl_tpot.report.summary import Summary
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import Update, progress_bar
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.selector.estimator import FSPLSelector

_PICTURES = 6
_SELECTOR = rules.instance(FSPLSelector, "an FSPLSelector") | rules.NONE


class SelectionReport:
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
        Fitted on all rows.
    verdict : str
        The sentence that the page opens with.
    interval : tuple of float
        An approximate 95% interval for the selection's held-out score.
    columns : DataFrame
        The selector's ``columns_``, with each feature's ``kind``, the better-ranked feature that
        it ``duplicates``, their ``correlation``, and its ``survival``: the share of the outer
        folds that kept it.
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
        summary = Summary(selector, found)
        self.selector, self.title = selector, title
        self.verdict, self.interval = summary.verdict(), summary.interval
        self.columns, self.scores, self.curve = found.columns, found.scores, found.curve
        self.feature_groups = found.groups
        self.warnings = [*said, *summary.warnings()]
        self._found, self._pictures = found, list(pictures)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_found" not in state:
            found = _from_first_release(state)
            new = SelectionReport(state["selector"], found, [], state["title"])
            state = vars(new) | {"warnings": state["warnings"]}
        vars(self).update(state)

    def __repr__(self) -> str:
        return (
            f"<SelectionReport: {self.columns['kept'].sum()} of {len(self.columns)} features kept>"
        )

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" title="Selection report" width="100%" height="900" '
            f'style="border: 0" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def to_html(self) -> str:
        """Make the page, which loads nothing else.

        Returns
        -------
        str
            The page. It holds the features' names, the warnings, and for the strongest features
            the ranges or levels in their pictures.
        """
        found = replace(self._found, columns=self.columns)
        return render(Summary(self.selector, found), self.title, self.warnings, self._pictures)

    def save(self, path: PathLike) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.
        """
        with atomic_path(path) as scratch:
            scratch.write_text(self.to_html(), encoding="utf-8")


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
        Class labels, or numbers.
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
    with progress_bar("Reporting", show=bool(selector.verbose)) as update:
        return build_report(X, y, selector, by_row, title, update)


def build_report(
    X: Table, y: Any, selector: FSPLSelector, by_row: dict[str, Any], title: str, update: Update
) -> SelectionReport:
    """``selection_report``, for a caller that shows the progress itself."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fitted = clone(selector).set_params(verbose=0).fit(X, y, **by_row)
    fitted.verbose = selector.verbose
    for warning in caught:
        warnings.warn(warning.message, stacklevel=3)
    said = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))
    with inner_fits():
        data = validate_input(
            X,
            y,
            task=fitted.task_,
            class_weight=fitted.class_weight,
            always_keep=fitted.always_keep,
            **by_row,
        )
        found = evaluate_nested(fitted, data, by_row, update)
        # Class weights would distort the shares in the pictures.
        unweighted = replace(data.target, weights=None)
        data = replace(data, target=with_weights(unweighted, by_row.get("sample_weight"), None))
        strongest = np.argsort(found.columns["rank"].to_numpy())[: fitted.support_.sum()]
        pictures = [draw_picture(data, position) for position in strongest[:_PICTURES].tolist()]
    update(1, 1)
    return SelectionReport(fitted, found, list(said), title, pictures=pictures)


def _from_first_release(state: dict[str, Any]) -> NestedEvaluation:
    """What a report that the first release pickled knows. Its intervals come from the folds."""
    columns, scores, curve = state["columns"], state["scores"], state["curve"]
    leads = scores[["all", "trivial"]].rsub(scores["selected"], axis=0)
    errors = {"selected": scores["selected"].sem(), "all": leads["all"].sem()}
    errors["dummy"] = leads["trivial"].sem()
    factor = stats.t.ppf(0.975, len(scores) - 1)
    return NestedEvaluation(
        columns,
        scores,
        curve,
        state["_next_model"],
        state["_n_folds"],
        margins={name: np.nan_to_num(factor * error) for name, error in errors.items()},
        order=np.argsort(columns["rank"].to_numpy()),
        lists=pd.DataFrame({"cost": np.nan, "agreement": np.nan}, curve.columns),
    )

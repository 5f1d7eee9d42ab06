"""A model, scored on rows that it has not seen, as one page that can be sent to a reviewer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table, with_rows_of_column
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_names import aligned, input_names
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.parsed_table import parse
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import one_point, score_meaning, score_title, show_score
from fspl_tpot.formula.publishing import PublishingMixin
from fspl_tpot.report.feature_plots import draw_picture
from fspl_tpot.report.formula_page import evaluation_in_folds, evaluation_on_test_rows, formula_page
from fspl_tpot.report.model_charts import class_charts, residual_charts, search_charts
from fspl_tpot.report.page import Page, score_interval
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.base import Search
from fspl_tpot.search.baselines import guesses
from fspl_tpot.search.importances import MAX_ROWS, shuffling_losses
from fspl_tpot.search.wording import verdict_lines

_MAX_PICTURES = 6
#: A picture shows the mean prediction over this many rows.
_DEPENDENCE_ROWS = 200
_MAX_IMPORTANCES = 15
_MAX_CLASSES = 12
#: With fewer test rows than this, the scores say little about a class.
_FEW_ROWS = 10
_MODEL = rules.instance(
    (Search, PublishingMixin), "a fitted FSPLSearch, formula or TPOT estimator of this package"
)


@dataclass(eq=False, repr=False)
class ModelReport(Page):
    """A model's scores on test rows. ``model_report`` makes it, and a notebook shows the page.

    Parameters
    ----------
    title : str
        The page's title.
    verdict : str
        The sentence that the page opens with.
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

    def _content(self) -> tuple[str, dict[str, Any]]:
        template = self._values.get("template", "model.html")
        return template, self._values | {"report": self}


def model_report(
    search: Search | PublishingMixin,
    X_test: Table = None,
    y_test: Any = None,
    *,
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
        return _search_report(search, X_test, y_test, groups, sample_weight, title)
    if isinstance(search, Search):
        raise ValueError("A search is scored on rows that it has not seen. Pass X_test and y_test.")

    if has_test_rows:
        evaluation = evaluation_on_test_rows(search, X_test, y_test, groups, sample_weight)
    elif any(given is not None for given in (X_test, y_test, groups, sample_weight)):
        raise ValueError("Pass both X_test and y_test, or nothing but the formula and a title.")
    else:
        evaluation = evaluation_in_folds(search)
    return ModelReport(title, *formula_page(search, evaluation))


def _search_report(
    search: Search, X_test: Table, y_test: Any, groups: Any, sample_weight: Any, title: str
) -> ModelReport:
    X = aligned(search, X_test, search.support_)
    target, outputs = search._target_and_outputs(X_test, y_test, None)
    with inner_fits():
        options = {"groups": groups, "sample_weight": sample_weight, **search._table_options}
        data = validate_input(X, target, **options).with_repeats_grouped()
        held_out = HeldOut(data, [np.arange(data.shape[0])], Scorer(search._scoring, data.target))
        outputs = outputs[data.rows]
        predicted = search._decide(outputs)
        score = held_out.score(outputs, predicted)
        baselines = {
            name: held_out.score(found[data.rows])
            for name, found in _baseline_outputs(search, X_test, target).items()
        }
        importances = _importances(search, data)
        pictures = _pictures(search, data, importances)

    scores = _score_table(score, baselines)
    name = search._score_name
    point = one_point(name, baselines["dummy"].mean)
    values = {
        "point": point,
        "meaning": score_meaning(name, baselines["dummy"].mean),
        "importances": importances[importances > 0].nlargest(_MAX_IMPORTANCES),
        "importance_metric": search._importance_title,
        "pictures": pictures,
        "search_charts": list(search_charts(search)),
        "search_verdict": " ".join(verdict_lines(search)),
        "members": search.leaderboard_.query("weight > 0").sort_values("weight", ascending=False),
        "metric": score_title(name),
    }
    if predicted is None:
        values |= {"charts": list(residual_charts(data.target, outputs)), "confusion": None}
    else:
        values |= _for_classes(search, data.target, outputs, predicted)
    verdict = f"{score_title(name)} {show_score(score.mean, point)} on {len(outputs):,} test rows"
    verdict += f": {_compared(scores)}."
    has_seen = search._sample is not None and search._sample.overlaps(data, search.support_)
    concerns = list(_concerns(search, scores, data, has_seen))
    interval = score_interval(score.mean, 2 * score.standard_error, name)
    return ModelReport(title, verdict[0].upper() + verdict[1:], concerns, interval, scores, values)


def _baseline_outputs(search: Search, X: Table, target: Target) -> dict[str, np.ndarray]:
    """The outputs of a plain linear model, if it can read these rows, and of a dummy model."""
    found = {}
    if search._linear is not None:
        with suppress(ValueError):
            every_feature = np.ones_like(search.support_)
            found["linear"] = predict_outputs(
                search._linear, aligned(search, X, every_feature), target
            )
    found["dummy"] = guesses(search._dummy_outputs, target)
    return found


def _importances(search: Search, data: Dataset) -> pd.Series:
    """What the model itself loses on the test rows when each feature is shuffled."""
    ensemble = search._final.ensemble
    test = data.sample(MAX_ROWS)
    features = parse(test.raw, ensemble.encoder_.encoding_.types, search.support_)
    losses = shuffling_losses(ensemble, test, features, Scorer(search._scoring, test.target))
    return pd.Series(losses, input_names(search)).rename(str)


def _pictures(search: Search, data: Dataset, importances: pd.Series) -> list[Any]:
    order = np.argsort(-importances.to_numpy(), kind="stable")
    strongest = [position for position in order[:_MAX_PICTURES] if importances.iloc[position] > 0]
    return [
        draw_picture(data, i, partial(_mean_outputs, search, data, i), _positive(search))
        for i in strongest
    ]


def _score_table(score: Score, baselines: dict[str, Score]) -> pd.DataFrame:
    rows = {}
    for name, other in ({"model": score} | baselines).items():
        lead = score - other
        rows[name] = (other.mean, lead.mean, 2 * lead.standard_error)
    return pd.DataFrame(rows, ["score", "lead", "margin"]).T


def _compared(scores: pd.DataFrame) -> str:
    phrases = []
    for name, other in (("dummy", "guessing"), ("linear", "a plain linear model")):
        if name not in scores.index:
            continue
        _, lead, margin = scores.loc[name]
        if lead > margin:
            phrases.append(f"better than {other}")
        elif lead < -margin:
            phrases.append(f"worse than {other}")
        else:
            phrases.append(f"not clearly better than {other}")
    return "the model is " + ", and ".join(phrases)


def _concerns(search: Search, scores: pd.DataFrame, data: Dataset, has_seen: bool) -> Iterator[str]:
    if has_seen:
        yield "The search was fitted on many of these rows, so the scores are too good."
    # The training rows are more, and show a leak even if the test rows leave its column out.
    yield from dict.fromkeys([*search._concerns, *data.concerns])
    if scores.loc["dummy", "lead"] <= scores.loc["dummy", "margin"]:
        yield "These rows do not show that the model predicts anything."
    elif (scores["lead"] < -scores["margin"]).any():
        yield "A plain linear model does better."
    if (
        not data.target.is_regression
        and np.bincount(data.target.values, minlength=2).min() < _FEW_ROWS
    ):
        yield "A class has fewer than ten test rows, so the scores say little about it."


def _mean_outputs(search: Search, data: Dataset, position: int, row: int) -> np.ndarray:
    """What the model predicts on average if every row has one row's value of a feature."""
    rows = np.r_[row, sample_rows(data.target, _DEPENDENCE_ROWS, 0)]
    X = with_rows_of_column(data.take(rows).raw, position, np.zeros(len(rows), dtype=np.intp))
    return search._outputs(X)[1:].mean(axis=0)


def _for_classes(
    search: Search, target: Target, outputs: np.ndarray, predicted: np.ndarray
) -> dict[str, Any]:
    labels = list(map(str, target.classes))
    sizes = np.bincount(target.values, minlength=len(labels))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLASSES])
    counts = confusion_matrix(target.values, predicted, labels=shown)
    names = np.array(labels)[shown]
    threshold = search._final.ensemble.threshold
    rule = f"“{labels[1]}” is predicted from a probability of {threshold:.3g}."
    return {
        "charts": list(class_charts(target, outputs, _positive(search))),
        "confusion": pd.DataFrame(counts, names, names),
        "rule": rule if len(labels) == 2 else "The most probable class is predicted.",
    }


def _positive(search: Search) -> int:
    """The position of the class that the scorer is about."""
    label = getattr(search._scoring, "pos_label", None)
    return 1 if label is None else search.classes_.tolist().index(label)

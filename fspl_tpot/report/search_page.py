"""What the page on a search's model shows: its scores on test rows, and what it relies on."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_names import aligned
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.leaks import MIN_ROWS as MIN_ROWS_FOR_LEAKS
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import one_point, score_meaning, score_title, show_score
from fspl_tpot.report import model_features, model_wording
from fspl_tpot.report.class_charts import (
    class_charts,
    confusion_table,
    describe_decisions,
    describe_rule,
)
from fspl_tpot.report.error_charts import describe_errors, error_charts
from fspl_tpot.report.evidence import (
    ROC_AUC_OF_GUESSING,
    Lead,
    as_one_fold,
    in_fixed_order,
    margin_of,
    ranking_lead,
)
from fspl_tpot.report.model_features import SizeRow
from fspl_tpot.report.model_wording import Standing
from fspl_tpot.report.page import ModelContent, score_interval
from fspl_tpot.report.phrases import capitalised, counted, joined, quoted
from fspl_tpot.report.progress_chart import progress_charts
from fspl_tpot.report.subject import Subject, describe_rows, describe_subject, positive_class
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.base import Search
from fspl_tpot.search.baselines import guesses
from fspl_tpot.search.importances import judges_labels_only

_SEEN_ROWS = "The search was fitted on many of these rows, so the scores are too good."
_ROC_AUC_POINT = one_point("roc_auc", ROC_AUC_OF_GUESSING)


class _Tested(NamedTuple):
    """One model on the test rows."""

    outputs: np.ndarray
    #: The predicted classes, if the model has a rule of its own for them.
    predicted: np.ndarray | None
    score: Score
    #: None for numbers.
    roc_auc: Score | None


class _Test(NamedTuple):
    """The test rows, and every model that was tried on them."""

    data: Dataset
    model: _Tested
    #: "linear", if it can read these rows, and "dummy".
    baselines: dict[str, _Tested]
    #: The models of fewer features, each with the names of those.
    smaller: list[tuple[list[Any], _Tested]]
    #: Whether the score sees only the predicted classes, and not the probabilities.
    judges_labels: bool


def search_page(
    search: Search, X: Table, y: Any, groups: Any, sample_weight: Any, positive: Any
) -> ModelContent:
    """The verdict, the figures, the charts, the features and the members."""
    target, outputs = search._target_and_outputs(X, y, None)
    test = _run_test(search, X, target, outputs, groups, sample_weight)
    data = test.data
    positive = positive_class(data.target, positive, search._scoring)
    rows = describe_rows(data.rows, groups, sample_weight)
    subject = describe_subject(
        data.target, getattr(y, "name", None), rows, is_weighted=sample_weight is not None
    )
    scoring = search._score_name
    metric = score_title(scoring)
    dummy_score = test.baselines["dummy"].score.mean
    point = one_point(scoring, dummy_score)
    standing = _standing(test, metric)

    has_seen = search._sample is not None and search._sample.overlaps(data, search.support_)
    concerns = [_SEEN_ROWS] if has_seen else []
    # The training rows are more, and show a leak even if the test rows leave its column out.
    concerns += dict.fromkeys([*search._concerns, *data.concerns])
    concerns += model_wording.standing_concerns(standing)
    concerns += model_wording.few_rows_concerns(data.target)
    has_leak_check = data.shape[0] >= MIN_ROWS_FOR_LEAKS

    values = {
        "template": "model.html",
        "summary": _summary(standing, data, subject, concerns),
        "against_linear": model_wording.against_linear(standing),
        "caution": model_wording.caution(concerns, standing, has_leak_check=has_leak_check),
        "is_void": has_seen or bool(data.leaks),
        "subject": subject,
        "features": [str(name) for name in search.selected_columns_],
        "n_features": len(search.support_),
        "point": point,
        "metric": metric,
        "meaning": score_meaning(scoring, dummy_score),
        "scored_class": model_wording.scored_class(data.target, scoring, search._scoring),
        "ranking": _ranking_card(test, scoring),
        "search_charts": progress_charts(search.history_, metric, point),
        "members": search.leaderboard_.query("weight > 0").sort_values("weight", ascending=False),
    }
    values |= _predictions(search, test, positive)
    values |= _sizes(search, test, standing, metric, point)
    values |= _reliance(search, test, standing, point, subject, positive)

    score = test.model.score
    return ModelContent(
        verdict=_verdict(test, standing, metric, point),
        warnings=concerns,
        interval=score_interval(score.mean, margin_of(score), scoring),
        scores=_score_table(test),
        values=values,
    )


@inner_fits()
def _run_test(
    search: Search, X: Table, target: Target, outputs: np.ndarray, groups: Any, sample_weight: Any
) -> _Test:
    """Score the model, its baselines and the smaller models on the same rows."""
    baselines = _baseline_outputs(search, X, target)
    smaller = []
    for model in model_features.smaller_models(search):
        # A smaller model may read a column that these rows lack.
        with suppress(ValueError):
            smaller.append((model, model._target_and_outputs(X, target.labels, None)[1]))

    data = validate_input(
        aligned(search, X, search.support_),
        target,
        groups=groups,
        sample_weight=sample_weight,
        **search._table_options,
    )
    all_outputs = [*(found for _, found in smaller), *baselines.values(), outputs]
    data = in_fixed_order(data, all_outputs, groups)
    scorer = Scorer(search._scoring, data.target)
    by_scorer = as_one_fold(data, scorer)
    by_roc_auc = None if target.is_regression else as_one_fold(data)

    def tested(of_all_rows: np.ndarray, model: Search | None = None) -> _Tested:
        own = of_all_rows[data.rows]
        predicted = None if model is None else model._decide(own)
        roc_auc = None if by_roc_auc is None else by_roc_auc.score(own)
        return _Tested(own, predicted, by_scorer.score(own, predicted), roc_auc)

    return _Test(
        data=data,
        model=tested(outputs, search),
        baselines={name: tested(found) for name, found in baselines.items()},
        smaller=[(model.selected_columns_, tested(found, model)) for model, found in smaller],
        judges_labels=judges_labels_only(scorer),
    )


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


def _standing(test: _Test, metric: str) -> Standing:
    model = test.model
    linear = test.baselines.get("linear")
    ranking_on_guessing = None
    ranking_on_linear = None
    if model.roc_auc is not None:
        ranking_on_guessing = ranking_lead(model.roc_auc, test.data.target)
        if linear is not None and linear.roc_auc is not None:
            ranking_on_linear = Lead.between(model.roc_auc, linear.roc_auc)
    return Standing(
        noun="model",
        metric=metric.removeprefix("the "),
        on_guessing=Lead.between(model.score, test.baselines["dummy"].score),
        ranking_on_guessing=ranking_on_guessing,
        on_linear=None if linear is None else Lead.between(model.score, linear.score),
        ranking_on_linear=ranking_on_linear,
    )


def _summary(standing: Standing, data: Dataset, subject: Subject, concerns: list[str]) -> str:
    if _SEEN_ROWS in concerns:
        return model_wording.untrusted_opening("the model was trained on many of the test rows")
    if data.leaks:
        leaks = joined([quoted(name) for name in data.leaks])
        return model_wording.untrusted_opening(f"{subject.name} is given away by {leaks}")
    rows = counted(data.shape[0], "test row")
    return model_wording.opening(standing, subject.name, rows, concerns)


def _verdict(test: _Test, standing: Standing, metric: str, point: float) -> str:
    """The finding with its scores."""
    comparisons = [model_wording.against_guessing(standing)]
    if standing.on_linear is not None:
        comparison = model_wording.in_comparison(standing.on_linear)
        comparisons.append(f"{comparison} than a plain linear model")
    score = show_score(test.model.score.mean, point)
    rows = counted(test.data.shape[0], "test row")
    return f"{capitalised(metric)} {score} on {rows}: the model is {', and '.join(comparisons)}."


def _score_table(test: _Test) -> pd.DataFrame:
    rows = {}
    for name, other in ({"model": test.model} | test.baselines).items():
        rows[name] = (other.score.mean, *Lead.between(test.model.score, other.score))
    return pd.DataFrame(rows, ["score", "lead", "margin"]).T


def _ranking_card(test: _Test, scoring: str) -> dict[str, Any] | None:
    """The ROC AUC that the opening rests on, unless it is the score anyway."""
    roc_auc = test.model.roc_auc
    if roc_auc is None or scoring == "roc_auc":
        return None
    low, high = score_interval(roc_auc.mean, margin_of(roc_auc), "roc_auc")
    return {
        "score": show_score(roc_auc.mean, _ROC_AUC_POINT),
        "low": show_score(low, _ROC_AUC_POINT),
        "high": show_score(high, _ROC_AUC_POINT),
        "meaning": score_meaning("roc_auc", ROC_AUC_OF_GUESSING),
    }


def _predictions(search: Search, test: _Test, positive: int | None) -> dict[str, Any]:
    """The charts of the predictions, and their errors as a sentence."""
    target = test.data.target
    outputs = test.model.outputs
    predicted = test.model.predicted
    if predicted is None:
        return {
            "errors": describe_errors(target, outputs, test.baselines["dummy"].outputs),
            "charts": error_charts(target, outputs),
            "confusion": None,
        }
    return {
        "errors": describe_decisions(target, predicted, positive),
        "charts": class_charts(target, outputs, positive),
        "confusion": confusion_table(target, predicted),
        "rule": describe_rule(target, positive, search._final.ensemble.threshold),
    }


def _sizes(
    search: Search, test: _Test, standing: Standing, metric: str, point: float
) -> dict[str, Any]:
    """The table of the smaller models. Without a signal, there is nothing for them to lose."""
    if not test.smaller or not standing.has_signal:
        return {"sizes": []}
    rows = []
    for features, tested in [*test.smaller, (search.selected_columns_, test.model)]:
        lead = None if tested is test.model else Lead.between(tested.score, test.model.score)
        roc_auc = tested.roc_auc.mean if test.judges_labels and tested.roc_auc else None
        rows.append(SizeRow([str(name) for name in features], tested.score.mean, lead, roc_auc))
    return {"sizes": rows, "size_finding": model_features.size_finding(rows, metric, point)}


@inner_fits()
def _reliance(
    search: Search,
    test: _Test,
    standing: Standing,
    point: float,
    subject: Subject,
    positive: int | None,
) -> dict[str, Any]:
    """The importances and the pictures. Without a signal, they would only show noise."""
    if not standing.has_signal:
        return {"importance_finding": "", "importances": [], "pictures": []}
    if test.judges_labels:
        point = _ROC_AUC_POINT
    losses = model_features.measure_importances(search, test.data, point)
    finding = model_features.importance_finding(losses, search._importance_title, point)
    pictures = model_features.dependence_pictures(
        search, test.data, losses, point, subject, positive
    )
    return {
        "importance_finding": finding,
        "importances": model_features.importance_bars(losses, point),
        "pictures": pictures,
    }

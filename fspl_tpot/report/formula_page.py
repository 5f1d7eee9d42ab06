"""What a formula's page shows: its score in its own folds or on test rows, and the formula."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer_names

from fspl_tpot.data.containers import Table, as_table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.estimate import Estimate
from fspl_tpot.data.leaks import MIN_ROWS as MIN_ROWS_FOR_LEAKS
from fspl_tpot.data.metrics import auc_or_r2, dummy_outputs
from fspl_tpot.data.multi_column_targets import (
    encode_any_target,
    holds_durations,
    target_column_names,
)
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target
from fspl_tpot.display.wording import score_meaning, score_title, show_score
from fspl_tpot.formula.effects import formula_table
from fspl_tpot.formula.explanation import (
    EFFECT_CAVEATS,
    describe_size,
    effects_heading,
    score_point,
    training_concerns,
)
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.notation import formula_lines, written_coefficients
from fspl_tpot.report import model_wording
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
    error_of_random_ranking,
    in_fixed_order,
    margin_of,
    ranking_lead,
)
from fspl_tpot.report.formula_methods import methods_paragraph, references_in
from fspl_tpot.report.model_wording import Standing
from fspl_tpot.report.page import ModelContent, score_interval
from fspl_tpot.report.phrases import counted, joined, quoted
from fspl_tpot.report.subject import (
    Subject,
    describe_rows,
    describe_subject,
    positive_class,
)
from fspl_tpot.report.survival_curves import risk_group_chart, risk_groups
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.inner_fits import inner_fits

#: Two standard errors, for a variance that doubles because each row also trains other folds.
_ERRORS_PER_MARGIN = 2 * math.sqrt(2)
#: A feature that fewer of the folds choose, even through a substitute, is an unsure choice.
_MIN_FREQUENCY = 0.5
#: The score of each task, unless the user names another.
_DEFAULT_SCORINGS = {CLASSIFICATION: "roc_auc", REGRESSION: "r2", SURVIVAL: "concordance"}


class Evaluation(NamedTuple):
    """Predictions for rows that did not train them, and their score."""

    target: Target
    outputs: np.ndarray
    estimate: Estimate
    is_from_folds: bool
    subject: Subject
    #: For classes, the lead of the ROC AUC on guessing, unless the estimate is to decide.
    ranking: Lead | None
    #: The features that are copies of the target.
    leaks: list[str]
    #: What the checks of the test rows found, as sentences.
    concerns: list[str]


def evaluation_in_folds(estimator: Any) -> Evaluation:
    """The estimate of all the repeats, and the predictions of the first, which has a row once."""
    if getattr(estimator, "estimate_", None) is None:
        raise ValueError(
            "This formula has no folds to report on: it was read from JSON, or fitted without "
            "cross-validation. Pass X_test and y_test."
        )
    folds = estimator._folds
    rows = np.flatnonzero(folds.repeat == folds.repeat[0])
    target = folds.target.take(rows)
    outputs = folds.outputs[rows]
    record = estimator._training
    ranking = None
    # The folds do not keep the groups, without which the margin would be too small.
    needs_ranking = target.task == CLASSIFICATION and estimator.estimate_.scoring != "roc_auc"
    if needs_ranking and not record.has_groups:
        margin = _ERRORS_PER_MARGIN * error_of_random_ranking(target)
        ranking = Lead(auc_or_r2(target, outputs) - ROC_AUC_OF_GUESSING, margin)
    described_rows = counted(len(target), "weighted row" if record.has_weights else "row")
    subject = describe_subject(
        target,
        estimator._formula.target,
        described_rows,
        has_durations=record.has_durations,
        columns=record.target_columns,
        is_weighted=record.has_weights,
    )
    return Evaluation(
        target=target,
        outputs=outputs,
        estimate=estimator.estimate_,
        is_from_folds=True,
        subject=subject,
        ranking=ranking,
        leaks=estimator.leaks_,
        concerns=[],
    )


def evaluation_on_test_rows(
    estimator: Any, X: Table, y: Any, groups: Any, sample_weight: Any
) -> Evaluation:
    """The score of the final formula on other rows."""
    check_row_order(X_test=X, y_test=y)
    formula = estimator._formula
    parsed = formula.read(X)
    scores = formula.scores(parsed)
    outputs = formula.probabilities(scores) if formula.task == CLASSIFICATION else scores
    scoring = estimator.scoring or _DEFAULT_SCORINGS[formula.task]
    with inner_fits():
        data = validate_input(
            as_table(X),
            _test_target(estimator, y, len(parsed)),
            groups=groups,
            sample_weight=sample_weight,
            day_first=estimator.day_first,
            date_format=estimator.date_format,
            is_whole=False,
        )
        data = in_fixed_order(data, [outputs], groups)
        scorer = None if formula.task == SURVIVAL else Scorer(scoring, data.target)
        outputs = outputs[data.rows]
        score = as_one_fold(data, scorer).score(outputs)
    ranking = None
    if formula.task == CLASSIFICATION:
        ranking = ranking_lead(as_one_fold(data).score(outputs), data.target)
    name = scoring if scorer is None else scorer.name
    low, high = score_interval(score.mean, margin_of(score), name)
    subject = describe_subject(
        data.target,
        formula.target or getattr(y, "name", None),
        describe_rows(data.rows, groups, sample_weight),
        has_durations=formula.task == SURVIVAL and holds_durations(y),
        columns=target_column_names(y),
        is_weighted=sample_weight is not None,
    )
    return Evaluation(
        target=data.target,
        outputs=outputs,
        estimate=Estimate(score.mean, low, high, name),
        is_from_folds=False,
        subject=subject,
        ranking=ranking,
        leaks=list(data.leaks),
        concerns=data.concerns,
    )


def formula_page(estimator: Any, evaluation: Evaluation, positive: Any) -> ModelContent:
    """The verdict, the figures, the charts, the formula and the methods."""
    formula = estimator._formula
    estimate = evaluation.estimate
    positive = positive_class(evaluation.target, positive, estimator.scoring)
    guessing = _score_of_guessing(evaluation)
    standing = _standing(evaluation, guessing)
    concerns = _concerns(estimator, evaluation, standing)
    has_leak_check = len(evaluation.target) >= MIN_ROWS_FOR_LEAKS
    methods = methods_paragraph(estimator) if hasattr(estimator, "_training") else None
    values = {
        "template": "formula.html",
        "summary": _summary(evaluation, standing, concerns),
        "caution": model_wording.caution(concerns, standing, has_leak_check=has_leak_check),
        "is_void": bool(evaluation.leaks),
        "subject": evaluation.subject,
        "features": [str(name) for name in formula.names],
        "n_features": formula.n_columns,
        "point": score_point(estimate),
        "metric": score_title(estimate.scoring),
        "estimate": estimate,
        "guessing": guessing,
        "gain": estimator.gain_ if evaluation.is_from_folds else None,
        "meaning": "" if guessing is None else score_meaning(estimate.scoring, guessing),
        "scored_class": model_wording.scored_class(
            evaluation.target, estimate.scoring, estimator.scoring
        ),
        "is_from_folds": evaluation.is_from_folds,
        "n_repeats": estimator._folds.n_repeats if evaluation.is_from_folds else 1,
        "choices": _choices(estimator),
        "written": "\n".join(formula_lines(formula)),
        "effects_heading": effects_heading(formula),
        "reading_note": _reading_note(formula, evaluation.target, positive),
        "terms": _term_rows(formula),
        "caveats": " ".join(EFFECT_CAVEATS),
        "methods": methods,
        "references": references_in(methods or ""),
    }
    return ModelContent(
        verdict=_verdict(formula, evaluation, standing),
        warnings=concerns,
        interval=(estimate.low, estimate.high),
        scores=_score_table(estimate, guessing),
        values=values | _predictions(evaluation, positive),
    )


def _test_target(estimator: Any, y: Any, n_rows: int) -> Target:
    task = estimator._formula.task
    if len(y) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X_test and {len(y)} in y_test.")
    if task != CLASSIFICATION:
        return encode_any_target(y, n_rows, task)
    known = estimator.classes_
    target = Target(np.empty(0, dtype=np.intp), task, known).encode_like(y)
    unseen = target.classes[len(known) :].tolist()
    if unseen:
        raise ValueError(f"y_test has {list_names(unseen)}, which the formula cannot predict.")
    return target


def _score_of_guessing(evaluation: Evaluation) -> float | None:
    """None for a scorer of the user's own, which may need the features."""
    target = evaluation.target
    scoring = evaluation.estimate.scoring
    if target.task == SURVIVAL:
        return 0.5
    if scoring not in get_scorer_names():
        return None
    return Scorer(scoring, target).score(dummy_outputs(target, len(target)), target)


def _standing(evaluation: Evaluation, guessing: float | None) -> Standing:
    estimate = evaluation.estimate
    on_guessing = None
    if guessing is not None:
        # The interval need not be symmetric, so the end that faces guessing gives the margin.
        end = estimate.low if estimate.score > guessing else estimate.high
        on_guessing = Lead(estimate.score - guessing, abs(estimate.score - end))
    return Standing(
        noun="formula",
        metric=score_title(estimate.scoring).removeprefix("the "),
        on_guessing=on_guessing,
        ranking_on_guessing=evaluation.ranking,
    )


def _summary(evaluation: Evaluation, standing: Standing, concerns: list[str]) -> str:
    name = evaluation.subject.name
    if evaluation.leaks:
        leaks = joined([quoted(leak) for leak in evaluation.leaks])
        return model_wording.untrusted_opening(f"{name} is given away by {leaks}")
    rows = counted(len(evaluation.target), "test row")
    if evaluation.is_from_folds:
        rows = f"{counted(len(evaluation.target), 'row')} that were held back in turn"
    return model_wording.opening(standing, name, rows, concerns)


def _verdict(formula: Formula, evaluation: Evaluation, standing: Standing) -> str:
    estimate = evaluation.estimate
    score = f"{score_title(estimate.scoring)} {show_score(estimate.score, score_point(estimate))}"
    where = f"on {len(evaluation.target):,} test rows"
    if evaluation.is_from_folds:
        where = "in cross-validation, selection included"
    verdict = f"{describe_size(formula)} has {score} {where}"
    if standing.on_guessing is None:
        return f"{verdict}."
    return f"{verdict}: {model_wording.against_guessing(standing)}."


def _concerns(estimator: Any, evaluation: Evaluation, standing: Standing) -> list[str]:
    found = list(dict.fromkeys([*training_concerns(estimator), *evaluation.concerns]))
    found += model_wording.standing_concerns(standing)
    found += model_wording.few_rows_concerns(evaluation.target)
    if hasattr(estimator, "columns_"):
        is_unsure = estimator.columns_["frequency_with_substitutes"] < _MIN_FREQUENCY
        if 2 * is_unsure.sum() > len(is_unsure):
            found.append("Other rows would mostly give a formula of other features.")
    return found


def _score_table(estimate: Estimate, guessing: float | None) -> pd.DataFrame:
    rows = {"model": (estimate.score, 0.0, 0.0)}
    if guessing is not None:
        rows["dummy"] = (guessing, estimate.score - guessing, estimate.score - estimate.low)
    return pd.DataFrame(rows, ["score", "lead", "margin"]).T


def _predictions(evaluation: Evaluation, positive: int | None) -> dict[str, Any]:
    """The charts of the predictions, and their errors as a sentence."""
    target = evaluation.target
    outputs = evaluation.outputs
    values: dict[str, Any] = {"confusion": None, "risk_groups": []}
    if target.task == SURVIVAL:
        groups = risk_groups(target, outputs[:, 0])
        chart = risk_group_chart(groups, target, evaluation.subject.time_unit)
        return values | {"errors": chart.finding, "charts": [chart], "risk_groups": groups}
    if target.task == REGRESSION:
        errors = describe_errors(target, outputs, dummy_outputs(target, len(target)))
        return values | {"errors": errors, "charts": error_charts(target, outputs)}
    predicted = outputs.argmax(axis=1)
    return values | {
        "errors": describe_decisions(target, predicted, positive),
        "charts": class_charts(target, outputs, positive),
        "confusion": confusion_table(target, predicted),
        "rule": describe_rule(target, positive),
    }


def _reading_note(formula: Formula, target: Target, positive: int | None) -> str:
    """A sentence where the coefficients could seem to have the wrong sign."""
    if len(formula.classes) > 2:
        first = quoted(formula.classes[0])
        return f"An odds ratio comes from a class's coefficient less that of {first}."
    if positive is None or target.classes[positive] == formula.classes[1]:
        return ""
    charted = quoted(formula.classes[0])
    written = quoted(formula.classes[1])
    return (
        f"The charts are about {charted}, and the formula gives the probability of {written}. "
        f"So a negative coefficient, or an odds ratio below 1, makes {charted} more likely."
    )


def _choices(estimator: Any) -> list[Any]:
    """The rows of ``columns_``, if there were folds to count in."""
    if getattr(estimator, "estimate_", None) is None:
        return []
    return list(estimator.columns_.itertuples())


def _term_rows(formula: Formula) -> list[dict[str, Any]]:
    """The rows of ``formula_``, with the coefficients as the written formula has them."""
    written = []
    for index in range(len(formula.intercepts)):
        written += written_coefficients(formula, index)
    return formula_table(formula).assign(coefficient=written).to_dict("records")

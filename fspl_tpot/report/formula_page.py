"""What a formula's page shows: its score in its own folds or on test rows, and the formula."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer_names

from fspl_tpot.data.containers import Table, as_table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.estimate import Estimate
from fspl_tpot.data.held_out import HeldOut
from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.multi_column_targets import encode_any_target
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
from fspl_tpot.report.formula_methods import methods_paragraph, references_in
from fspl_tpot.report.model_charts import class_charts, residual_charts
from fspl_tpot.report.page import score_interval
from fspl_tpot.report.risk_groups import risk_group_chart, risk_groups
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.inner_fits import inner_fits

#: With fewer rows of a class, or fewer events, the score says little.
_FEW_ROWS = 10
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


class FormulaPage(NamedTuple):
    """The fields of a ``ModelReport``, but for its title."""

    verdict: str
    warnings: list[str]
    interval: tuple[float, float]
    scores: pd.DataFrame
    values: dict[str, Any]


def evaluation_in_folds(estimator: Any) -> Evaluation:
    """The estimate of all the repeats, and the predictions of the first, which has a row once."""
    if getattr(estimator, "estimate_", None) is None:
        raise ValueError(
            "This formula has no folds to report on: it was read from JSON, or fitted without "
            "cross-validation. Pass X_test and y_test."
        )
    folds = estimator._folds
    rows = np.flatnonzero(folds.repeat == folds.repeat[0])
    return Evaluation(folds.target.take(rows), folds.outputs[rows], estimator.estimate_, True)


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
        scorer = None if formula.task == SURVIVAL else Scorer(scoring, data.target)
        outputs = outputs[data.rows]
        score = HeldOut(data, [np.arange(data.shape[0])], scorer).score(outputs)
    name = scoring if scorer is None else scorer.name
    low, high = score_interval(score.mean, 2 * score.standard_error, name)
    return Evaluation(data.target, outputs, Estimate(score.mean, low, high, name), False)


def formula_page(estimator: Any, evaluation: Evaluation) -> FormulaPage:
    """The verdict, the figures, the charts, the formula and the methods."""
    formula = estimator._formula
    estimate = evaluation.estimate
    guessing = _score_of_guessing(evaluation)
    methods = methods_paragraph(estimator) if hasattr(estimator, "_training") else None
    values = {
        "template": "formula.html",
        "point": score_point(estimate),
        "estimate": estimate,
        "guessing": guessing,
        "gain": estimator.gain_ if evaluation.is_from_folds else None,
        "meaning": "" if guessing is None else score_meaning(estimate.scoring, guessing),
        "is_from_folds": evaluation.is_from_folds,
        "choices": _choices(estimator),
        "written": "\n".join(formula_lines(formula)),
        "effects_heading": effects_heading(formula),
        "terms": _term_rows(formula),
        "caveats": " ".join(EFFECT_CAVEATS),
        "methods": methods,
        "references": references_in(methods or ""),
    }
    return FormulaPage(
        verdict=_verdict(formula, evaluation, guessing),
        warnings=list(_concerns(estimator, evaluation, guessing)),
        interval=(estimate.low, estimate.high),
        scores=_score_table(estimate, guessing),
        values=values | _charts(evaluation),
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


def _verdict(formula: Formula, evaluation: Evaluation, guessing: float | None) -> str:
    estimate = evaluation.estimate
    score = f"{score_title(estimate.scoring)} {show_score(estimate.score, score_point(estimate))}"
    where = f"on {len(evaluation.target):,} test rows"
    if evaluation.is_from_folds:
        where = "in cross-validation, selection included"
    verdict = f"{describe_size(formula)} has {score} {where}"
    if guessing is None:
        return f"{verdict}."
    comparison = "better" if estimate.low > guessing else "not clearly better"
    return f"{verdict}: {comparison} than guessing."


def _concerns(estimator: Any, evaluation: Evaluation, guessing: float | None) -> Iterator[str]:
    target = evaluation.target
    yield from training_concerns(estimator)
    if guessing is not None and evaluation.estimate.low <= guessing:
        yield "These rows do not show that the formula predicts anything."
    if target.task == SURVIVAL and target.values[:, 1].sum() < _FEW_ROWS:
        yield "There are fewer than ten events, so the score says little."
    if target.task == CLASSIFICATION:
        counts = np.bincount(target.values, minlength=len(target.classes))
        if counts.min() < _FEW_ROWS:
            yield "A class has fewer than ten tested rows, so the scores say little about it."
    if hasattr(estimator, "columns_"):
        is_unsure = estimator.columns_["frequency_with_substitutes"] < _MIN_FREQUENCY
        if 2 * is_unsure.sum() > len(is_unsure):
            yield "Other rows would mostly give a formula of other features."


def _score_table(estimate: Estimate, guessing: float | None) -> pd.DataFrame:
    rows = {"model": (estimate.score, 0.0, 0.0)}
    if guessing is not None:
        rows["dummy"] = (guessing, estimate.score - guessing, estimate.score - estimate.low)
    return pd.DataFrame(rows, ["score", "lead", "margin"]).T


def _charts(evaluation: Evaluation) -> dict[str, Any]:
    target = evaluation.target
    outputs = evaluation.outputs
    if target.task == SURVIVAL:
        groups = risk_groups(target, outputs[:, 0])
        return {"charts": [risk_group_chart(groups)], "risk_groups": groups}
    if target.task == REGRESSION:
        return {"charts": list(residual_charts(target, outputs)), "risk_groups": []}
    return {"charts": list(class_charts(target, outputs, positive=1)), "risk_groups": []}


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

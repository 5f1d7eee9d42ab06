"""The sentences of a formula's ``explain``, which its report shares."""

from typing import Any

import pandas as pd

from fspl_tpot.data.target import CLASSIFICATION, REGRESSION
from fspl_tpot.display.wording import one_point, score_title, show_score
from fspl_tpot.formula.cross_validation import OutOfFold
from fspl_tpot.formula.effects import INTERCEPT, formula_table
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.notation import formula_lines, show_name
from fspl_tpot.runtime.errors import list_names

#: For each feature, this many of those that could stand in for it are named.
_MAX_NAMED_SUBSTITUTES = 3
#: What a warning and the explanation say of a formula that may be noise.
NO_SIGNAL = "The formula is not shown to predict better than chance. Do not rely on it."
#: The sentences that follow the effects wherever they are shown.
EFFECT_CAVEATS = (
    "The effects are shrunk, describe the prediction, and do not show causes.",
    "They have no p-values or intervals, which would be false after a selection.",
)


def explanation_lines(estimator: Any) -> list[str]:
    """The score, the formula, its effects, and how sure the choice of features is."""
    formula = estimator._formula
    lines = [
        *score_sentences(estimator),
        *training_concerns(estimator),
        *_left_out_sentences(estimator),
        "",
        *formula_lines(formula),
    ]
    if formula.terms:
        lines += ["", effects_heading(formula), *_effect_lines(formula), *EFFECT_CAVEATS]
    if formula.terms and getattr(estimator, "estimate_", None) is not None:
        lines += ["", "How often each feature is chosen when the selection is repeated:"]
        lines += _choice_lines(estimator.columns_)
    return lines


def score_sentences(estimator: Any) -> list[str]:
    """What the formula can be expected to score on new rows."""
    subject = describe_size(estimator._formula)
    estimate = getattr(estimator, "estimate_", None)
    if estimate is None:
        return [f"{subject}, without an estimate of its score."]
    point = score_point(estimate)
    folds = estimator._folds
    scheme = "repeated cross-validation" if folds.n_repeats > 1 else "cross-validation"
    sentences = [
        f"{subject}, with {score_title(estimate.scoring)} {show_estimate(estimate, point)} on new "
        "rows.",
        f"That is from {scheme} of the whole procedure, selection included.",
        *time_limit_sentences(folds),
    ]
    if estimator.gain_ is not None:
        gain = show_estimate(estimator.gain_, point, sign="+")
        sentences.append(f"The gain over the required features alone is {gain}.")
    if estimator._lacks_signal:
        sentences.append(NO_SIGNAL)
    return sentences


def time_limit_sentences(folds: OutOfFold) -> list[str]:
    """A sentence if the estimate rests on fewer folds than were planned."""
    if folds.n_finished == folds.n_planned:
        return []
    return [f"Only {folds.n_finished} of the {folds.n_planned} folds ended within the time limit."]


def training_concerns(estimator: Any) -> tuple[str, ...]:
    """What makes the score doubtful. A formula that was read from JSON does not know."""
    return estimator._training.concerns if hasattr(estimator, "_training") else ()


def text_sentence(names: tuple[str, ...]) -> str:
    """What a warning and the explanation say of a table's free text."""
    return f"A formula leaves free text out: {list_names(names)}."


def _left_out_sentences(estimator: Any) -> list[str]:
    names = getattr(estimator, "_texts", ())
    return [text_sentence(names)] if names else []


def describe_size(formula: Formula) -> str:
    """The subject of a sentence, such as "A formula of 5 of 30 features"."""
    return f"A formula of {len(formula.features):,} of {formula.n_columns:,} features"


def score_point(estimate: Any) -> float:
    """The least difference in this score that is worth speaking of."""
    return one_point(estimate.scoring, estimate.score)


def show_estimate(estimate: Any, point: float, sign: str = "") -> str:
    """A score with its interval."""
    score = show_score(estimate.score, point, sign)
    low = show_score(estimate.low, point, sign)
    high = show_score(estimate.high, point, sign)
    return f"{score} (95% interval: {low} to {high})"


def effects_heading(formula: Formula) -> str:
    """What the effects are effects on."""
    if formula.task == REGRESSION:
        subject = show_name(formula.target) if formula.target else "the prediction"
    elif formula.task != CLASSIFICATION:
        subject = "the hazard of the event"
    elif len(formula.classes) == 2:
        subject = f"the odds of {formula.classes[1]!r}"
    else:
        subject = f"the odds of each class against {formula.classes[0]!r}"
    return f"The effects on {subject}, with the other features held equal:"


def _effect_lines(formula: Formula) -> list[str]:
    table = formula_table(formula)
    if "class" in table:
        # The first class is the one that the others are compared with.
        table = table.iloc[len(formula.terms) + 1 :]
    is_intercept = (table["term"] == INTERCEPT) & (table["effect"] == "")
    return [f"  {row.term}: {row.effect}" for row in table[~is_intercept].itertuples()]


def _choice_lines(columns: pd.DataFrame) -> list[str]:
    lines = []
    for row in columns.itertuples():
        line = f"  {show_name(row.Index)}: {row.frequency:.0%}"
        if row.frequency_with_substitutes > row.frequency:
            line += f", or {row.frequency_with_substitutes:.0%} with its substitutes"
        if len(row.substitutes):
            line += f"; {list_names(row.substitutes, _MAX_NAMED_SUBSTITUTES)} could stand in for it"
        lines.append(line)
    return lines

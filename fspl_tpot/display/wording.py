"""How numbers and scores are written."""

import math
import re

import numpy as np


def show_number(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, without an exponent where it reads well."""
    if math.isnan(value):
        return ""
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    if abs(value) >= 10**digits:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def show_score(value: float, point: float, sign: str = "") -> str:
    """A score to a tenth of a ``point``, which is the least difference worth speaking of."""
    if abs(value) >= 1e6:
        return f"{value:{sign}.2e}".replace("e+0", "e").replace("e+", "e")
    decimals = int(np.clip(1 - math.floor(math.log10(point) + 1e-9), 0, 12))
    return "" if math.isnan(value) else f"{round(value, decimals) + 0.0:{sign},.{decimals}f}"


#: A score's name, and what it means.
_SCORES = {
    "roc_auc": ("ROC AUC", "is 0.5 for guessing and 1 for telling the classes apart perfectly"),
    "r2": ("R²", "is the share of the variance explained: 0 for guessing the mean, and 1 at best"),
    "concordance": (
        "concordance",
        "is the share of pairs of rows whose events are put in the right order: 0.5 for guessing",
    ),
    "r2_and_roc_auc": ("mean score", "is the mean of each target's R² or ROC AUC"),
    "accuracy": ("accuracy", "is the share of the rows that are classified correctly"),
    "balanced_accuracy": ("balanced accuracy", "is the mean of each class's share found"),
    "f1": ("F1", "joins precision and recall, from 0 to 1"),
    "average_precision": ("average precision", "is the area under the precision-recall curve"),
}


def score_title(scoring: str) -> str:
    """A score's name within a sentence."""
    plain = scoring.replace("neg_", "negative ").replace("_", " ")
    return _SCORES.get(scoring, (plain if scoring.isidentifier() else "the score",))[0]


def score_meaning(scoring: str, dummy_score: float) -> str:
    """What a score means, as a sentence."""
    other = f"is higher for a better model, and {dummy_score:.3g} for guessing"
    title = score_title(scoring)
    return f"{title[0].upper()}{title[1:]} {_SCORES.get(scoring, ('', other))[1]}."


def one_point(scoring: str, dummy_score: float) -> float:
    """A hundredth of a score's unit or, for an error, of a dummy model's error."""
    is_error = dummy_score < 0 and not re.search(r"(^|\()(r2|d2_|explained_)", scoring)
    return -0.01 * dummy_score if is_error else 0.01

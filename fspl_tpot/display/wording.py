"""How numbers and scores are written."""

import math
import re
from typing import NamedTuple

import numpy as np

#: A smaller number, other than zero, is written with an exponent.
_SMALLEST_PLAIN_NUMBER = 1e-4
#: From this size up, a number is written with an exponent.
_LARGEST_PLAIN_NUMBER = 1e12
#: From this size up, a score is written with an exponent.
_LARGEST_PLAIN_SCORE = 1e6
#: A score is written with at most this many decimals.
_MAX_DECIMALS = 12
#: The names of the scores that can be negative without being errors, bare or in ``make_scorer``.
_SHARE_EXPLAINED = re.compile(r"(^|\()(r2|d2_|explained_)")


def show_number(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, without an exponent where it reads well."""
    if math.isnan(value):
        return ""
    needs_exponent = not _SMALLEST_PLAIN_NUMBER <= abs(value) < _LARGEST_PLAIN_NUMBER
    if value != 0 and needs_exponent:
        return f"{value:.{digits}g}"
    if abs(value) >= 10**digits:
        return f"{value:,.0f}"
    value = _without_negative_zero(value)
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def show_score(value: float, point: float, sign: str = "") -> str:
    """A score to a tenth of a ``point``, which is the least difference worth speaking of."""
    if abs(value) >= _LARGEST_PLAIN_SCORE:
        # Python writes 1.20e+07, which is shortened to 1.20e7.
        text = f"{value:{sign}.2e}"
        return text.replace("e+0", "e").replace("e+", "e")
    decimals = score_decimals(point)
    if math.isnan(value):
        return ""
    rounded = _without_negative_zero(round(value, decimals))
    return f"{rounded:{sign},.{decimals}f}"


def score_decimals(point: float) -> int:
    """The decimals that show a tenth of a ``point``."""
    # The tiny addition keeps a rounding error from putting a power of ten below its exponent.
    exponent = math.floor(math.log10(point) + 1e-9)
    return int(np.clip(1 - exponent, 0, _MAX_DECIMALS))


def _without_negative_zero(value: float) -> float:
    """Adding zero turns -0.0 into 0.0, and changes no other number."""
    return value + 0.0


class _Wording(NamedTuple):
    """A score's name within a sentence, and the rest of a sentence that says what it means."""

    title: str
    meaning: str


_SCORES = {
    "roc_auc": _Wording(
        "ROC AUC", "is 0.5 for guessing and 1 for telling the classes apart perfectly"
    ),
    "r2": _Wording(
        "R²", "is the share of the variance explained: 0 for guessing the mean, and 1 at best"
    ),
    "concordance": _Wording(
        "concordance",
        "is the share of pairs of rows whose events are put in the right order: 0.5 for guessing",
    ),
    "r2_and_roc_auc": _Wording("mean score", "is the mean of each target's R² or ROC AUC"),
    "accuracy": _Wording("accuracy", "is the share of the rows that are classified correctly"),
    "balanced_accuracy": _Wording("balanced accuracy", "is the mean of each class's share found"),
    "f1": _Wording("F1", "joins precision and recall, from 0 to 1"),
    "average_precision": _Wording(
        "average precision", "is the area under the precision-recall curve"
    ),
}


def score_title(scoring: str) -> str:
    """A score's name within a sentence."""
    if scoring in _SCORES:
        return _SCORES[scoring].title
    if not scoring.isidentifier():
        # The text of a scorer object, or "<lambda>", would not read as a name.
        return "the score"
    return scoring.replace("neg_", "negative ").replace("_", " ")


def score_meaning(scoring: str, dummy_score: float) -> str:
    """What a score means, as a sentence."""
    if scoring in _SCORES:
        meaning = _SCORES[scoring].meaning
    elif scoring.startswith("neg_"):
        shown = show_score(dummy_score, one_point(scoring, dummy_score))
        meaning = (
            f"is an error with a minus sign, so nearer to 0 is better, and guessing has {shown}"
        )
    else:
        meaning = f"is higher for a better model, and {dummy_score:.3g} for guessing"
    title = score_title(scoring)
    capitalised = title[0].upper() + title[1:]
    return f"{capitalised} {meaning}."


def one_point(scoring: str, dummy_score: float) -> float:
    """A hundredth of a score's unit or, for an error, of a dummy model's error."""
    # scikit-learn negates errors, so that a higher score is always better.
    is_error = dummy_score < 0 and not _SHARE_EXPLAINED.search(scoring)
    unit = -dummy_score if is_error else 1.0
    return 0.01 * unit

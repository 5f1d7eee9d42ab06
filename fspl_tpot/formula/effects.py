"""What each term of a formula does, in words: an odds ratio, a hazard ratio or a difference."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Date, Duration
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION
from fspl_tpot.display.wording import show_number
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.notation import (
    show_levels,
    show_name,
    show_plain,
    show_sum,
    show_term,
    show_value,
    written_coefficients,
)
from fspl_tpot.terms.kinds import (
    Bend,
    Calendar,
    Level,
    Linear,
    Logarithm,
    Missing,
    NumberFeature,
    Term,
)

#: The ``term`` of the row that holds a score's constant.
INTERCEPT = "intercept"
#: A step is made smaller until its ratio is below this. Neighbouring wavelengths need that.
_MAX_RATIO = 1000
#: Up to this many reference levels are named.
_MAX_NAMED_LEVELS = 3
#: The factors by which a logarithm's effect can be worded, from the largest.
_FACTORS = {2.0: "each doubling", 1.1: "each 10% more", 1.01: "each 1% more"}


class _Change(NamedTuple):
    """A change of a feature, and what it adds to the score."""

    words: str
    size: float


def formula_table(formula: Formula) -> pd.DataFrame:
    """One row for each term, after one for the intercept. Several classes each have their rows."""
    rows: list[tuple[Any, ...]] = []
    for index, intercept in enumerate(formula.intercepts):
        label = formula.classes[index] if formula.classes else None
        rows.append((label, None, INTERCEPT, intercept, ""))
        for place, term in enumerate(formula.terms):
            coefficient = formula.coefficients[index][place]
            effect = effect_in_words(formula, index, place)
            rows.append((label, term.feature.name, show_term(term), coefficient, effect))
    columns = ["class", "feature", "term", "coefficient", "effect"]
    # As objects, names that are whole numbers stay so beside the intercept's missing name.
    table = pd.DataFrame(rows, columns=columns, dtype=object).astype({"coefficient": float})
    if len(formula.intercepts) == 1:
        return table.drop(columns="class")
    return table


def effect_in_words(formula: Formula, index: int, place: int) -> str:
    """The effect of the term at ``place`` in the score at ``index``, other features being equal."""
    coefficients = _as_written(formula, index)
    has_several_scores = len(formula.intercepts) > 1
    if has_several_scores:
        if index == 0:
            return "the other classes are compared with this one"
        # Only the difference of two classes' scores is a log odds.
        coefficients = coefficients - _as_written(formula, 0)

    change = _change(formula, place, coefficients)
    if formula.task == REGRESSION:
        direction = "lower" if change.size < 0 else "higher"
        return f"{show_number(abs(change.size))} {direction} {change.words}"
    with np.errstate(over="ignore"):
        ratio = show_number(float(np.exp(change.size)))
    if formula.task != CLASSIFICATION:
        return f"hazard ratio {ratio} {change.words}"
    if has_several_scores:
        classes = f"class {formula.classes[index]!r} to {formula.classes[0]!r}"
        return f"odds ratio {ratio} ({classes}) {change.words}"
    return f"odds ratio {ratio} {change.words}"


def _as_written(formula: Formula, index: int) -> np.ndarray:
    """One score's rounded coefficients, so that a reader who computes an effect gets the same."""
    _intercept, *coefficients = written_coefficients(formula, index)
    return np.array(coefficients, dtype=float)


def _change(formula: Formula, place: int, coefficients: np.ndarray) -> _Change:
    term = formula.terms[place]
    coefficient = coefficients[place]
    siblings = formula.terms_of(term.feature)
    if isinstance(term, Level):
        return _Change(f"compared with {_reference(term, siblings)}", coefficient)
    if isinstance(term, Calendar):
        return _Change(f"compared with the {term.part}s without a term", coefficient)
    if isinstance(term, Missing):
        return _Change(_missing_words(term, siblings), coefficient)

    if isinstance(term, Logarithm):
        change = _logarithm_change(term, coefficient)
    else:
        change = _slope_change(formula, term, coefficients)
    n_logarithms = sum(isinstance(other, Logarithm) for other in siblings.values())
    n_numeric = sum(not isinstance(other, Missing) for other in siblings.values())
    if n_logarithms and n_numeric > 1:
        return change._replace(words=f"{change.words}, through this term alone")
    return change


def _reference(term: Level, siblings: dict[int, Any]) -> str:
    """The levels that no term names."""
    named = {level for other in siblings.values() for level in other.levels}
    levels = [level for level in term.feature.type.known if level not in named]
    if not levels:
        return "a new level"
    if levels == [""]:
        return "a missing value"
    return show_levels(levels) if len(levels) <= _MAX_NAMED_LEVELS else "the levels without a term"


def _missing_words(term: Missing, siblings: dict[int, Term]) -> str:
    if len(siblings) == 1:
        return "compared with any known value"
    return f"compared with a value of {show_value(term.feature, term.feature.fill)}"


def _logarithm_change(term: Logarithm, coefficient: float) -> _Change:
    """The largest factor that ordinary values span."""
    feature = term.feature
    ordinary_factor = 1 + 2 * feature.spread / (feature.fill + term.shift)
    fitting = [factor for factor in _FACTORS if factor <= ordinary_factor]
    factor = max(fitting, default=min(_FACTORS))
    words = f"for {_FACTORS[factor]}"
    if term.shift:
        words += f" of {show_sum(show_name(feature.name), term.shift)}"
    return _Change(words, coefficient * math.log(factor))


def _slope_change(formula: Formula, term: Linear | Bend, coefficients: np.ndarray) -> _Change:
    """A step along the straight piece that begins with this term."""
    feature = term.feature
    starts = _piece_starts(formula, feature)
    start = term.knot if isinstance(term, Bend) else -math.inf
    slope = sum(coefficients[place] for place, other in starts.items() if other <= start)
    if feature.is_flag and len(starts) == 1 and isinstance(term, Linear):
        return _Change("for 1 (true) compared with 0 (false)", slope)

    step = _step(formula, feature)
    words = f"for each {_show_step(feature, step)}"
    end = min((other for other in starts.values() if other > start), default=None)
    if isinstance(term, Bend):
        words += f", from {show_value(feature, start)}"
        words += " on" if end is None else f" to {show_value(feature, end)}"
    elif end is not None:
        words += f", up to {show_value(feature, end)}"
    return _Change(words, slope * step)


def _piece_starts(formula: Formula, feature: NumberFeature) -> dict[int, float]:
    """For each of a feature's straight terms, by its place, the value from which it rises."""
    starts = {}
    for place, term in formula.terms_of(feature).items():
        if isinstance(term, Linear):
            starts[place] = -math.inf
        elif isinstance(term, Bend):
            starts[place] = term.knot
    return starts


def _step(formula: Formula, feature: NumberFeature) -> float:
    """The largest of 1, 2, 5, 10 and so on that is within the feature's spread."""
    largest = feature.spread
    if formula.task != REGRESSION:
        places = list(_piece_starts(formula, feature))
        steepest = np.abs(formula.coefficients)[:, places].sum(axis=1).max()
        if steepest * largest > math.log(_MAX_RATIO):
            largest = math.log(_MAX_RATIO) / steepest
    # Written as 4.200000e+01, the number shows its first digit and its power of ten.
    mantissa, exponent = f"{largest:e}".split("e")
    first_digit = max(digit for digit in (1, 2, 5) if digit <= float(mantissa))
    return float(f"{first_digit}e{exponent}")


def _show_step(feature: NumberFeature, step: float) -> str:
    size = show_plain(step)
    plural = "" if step == 1 else "s"
    if isinstance(feature.type, Date):
        return f"{size} day{plural} later"
    if isinstance(feature.type, Duration):
        return f"{size} second{plural} more"
    if feature.type.percent:
        return f"{size} percentage point{plural} more"
    return f"{size} more"

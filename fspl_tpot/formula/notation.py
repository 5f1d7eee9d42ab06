"""A formula written out, so that a person can compute it by hand."""

import json
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Date, Duration
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION
from fspl_tpot.formula.formula import Formula
from fspl_tpot.terms.kinds import (
    Bend,
    Calendar,
    CategoryFeature,
    Indicator,
    Level,
    Linear,
    Logarithm,
    Missing,
    NumberFeature,
    Term,
)

#: Rounding all the coefficients moves no row's score by more than this share of the score's scale.
_MAX_ROUNDING_SHARE = 0.001
#: A coefficient is written with at least this many significant digits.
_MIN_DIGITS = 3
#: With this many significant digits, any float is written exactly.
_MAX_DIGITS = 17
#: The baseline of a survival formula is written out at about this many times.
_N_SHOWN_TIMES = 5
#: The significant digits of the baseline's cumulative hazard.
_HAZARD_DIGITS = 5
#: The significant digits of a missing value's replacement, a knot, and the ends of a range.
_VALUE_DIGITS = 12
_SECONDS_PER_DAY = 86400


def formula_lines(formula: Formula) -> list[str]:
    """Each score, what becomes of the scores, and how each feature is read."""
    lines = []
    for index, name in enumerate(score_names(formula)):
        lines += _score_lines(formula, index, name)
    lines += _outcome_lines(formula)
    notes = reading_notes(formula)
    if notes:
        lines.append("where")
        lines += [f"  {note}" for note in notes]
    return lines


def score_names(formula: Formula) -> list[str]:
    """What each score is called in the written formula."""
    if formula.task == REGRESSION:
        return [show_name(formula.target or "prediction")]
    if len(formula.intercepts) == 1:
        return ["score"]
    return [f"score({label!r})" for label in formula.classes]


def written_coefficients(formula: Formula, index: int) -> list[str]:
    """One score's intercept and then its coefficients, each with the digits that it needs."""
    allowed_error = _MAX_ROUNDING_SHARE * formula.score_scale / (len(formula.terms) + 1)
    written = [_rounded(formula.intercepts[index], 1.0, allowed_error)]
    for term, coefficient in zip(formula.terms, formula.coefficients[index], strict=True):
        written.append(_rounded(coefficient, _largest_size(term), allowed_error))
    return written


def show_term(term: Term) -> str:
    """A term as it stands in the formula. A condition in brackets is 1 if it holds, and else 0."""
    name = show_name(term.feature.name)
    match term:
        case Linear():
            return name
        case Logarithm():
            return f"ln({show_sum(name, term.shift)})"
        case Bend() if isinstance(term.feature.type, Date):
            return f"max(days from {show_value(term.feature, term.knot)} to {name}, 0)"
        case Bend():
            return f"max({show_sum(name, -term.knot)}, 0)"
        case Missing():
            return f"[{name} is missing]"
        case Level():
            return f"[{name} is {show_levels(term.levels)}]"
        case Calendar():
            return f"[{term.part} of {name} is {term.label}]"


def show_name(name: Hashable) -> str:
    """A name, in quotes if it could be taken for a number, for arithmetic or for the score."""
    text = str(name)
    if text.isidentifier() and text != "score":
        return text
    return json.dumps(text, ensure_ascii=False)


def show_levels(levels: Sequence[str]) -> str:
    """Levels as alternatives: ``'a', 'b' or missing``."""
    *others, last = [repr(level) if level else "missing" for level in levels]
    return f"{', '.join(others)} or {last}" if others else last


def show_sum(name: str, addend: float) -> str:
    """A name plus or minus a number."""
    if addend == 0:
        return name
    sign = "+" if addend > 0 else "-"
    return f"{name} {sign} {show_plain(abs(addend))}"


def show_plain(value: float) -> str:
    """A number that is part of the formula, without the noise in a float's last digits."""
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0.0:.{_VALUE_DIGITS}g}"


def show_value(feature: NumberFeature, value: float) -> str:
    """A value of a feature, for a sentence. A date has its time of day unless that is 0:00."""
    if isinstance(feature.type, Date):
        moment = pd.Timestamp(round(value * _SECONDS_PER_DAY), unit="s")
        return str(moment).removesuffix(" 00:00:00")
    return show_plain(value)


def reading_notes(formula: Formula) -> list[str]:
    """What a person must know of each feature, beyond its terms."""
    notes = []
    for feature in formula.features:
        if isinstance(feature, NumberFeature):
            notes.append(_number_note(feature))
    if any(isinstance(term, Calendar) for term in formula.terms):
        notes.append("a weekday, month or hour is that of the date as given, in UTC")
    if any(isinstance(term, Indicator) for term in formula.terms):
        notes.append("a condition in [brackets] is 1 if it holds, and 0 if not")
    if any(isinstance(feature, CategoryFeature) for feature in formula.features):
        notes.append("a level that no bracket names, even a new one, adds nothing")
    return notes


def _score_lines(formula: Formula, index: int, name: str) -> list[str]:
    intercept, *coefficients = written_coefficients(formula, index)
    lines = [f"{name} = {intercept}"]
    for term, coefficient in zip(formula.terms, coefficients, strict=True):
        sign = "-" if coefficient.startswith("-") else "+"
        lines.append(f"    {sign} {coefficient.removeprefix('-')} * {show_term(term)}")
    return lines


def _outcome_lines(formula: Formula) -> list[str]:
    if formula.task == REGRESSION:
        return []
    if formula.task != CLASSIFICATION:
        return _survival_lines(formula)
    if len(formula.classes) == 2:
        return [f"probability of {formula.classes[1]!r} = 1 / (1 + exp(-score))"]
    return ["probability of a class = exp(its score) / the sum of exp(score) over all classes"]


def _survival_lines(formula: Formula) -> list[str]:
    lines = ["probability of no event until time t = exp(-H(t) * exp(score))"]
    if formula.baseline is not None and formula.baseline.times:
        times = round_times(formula.baseline.times)
        for time, hazard in zip(times, formula.baseline.at(times), strict=True):
            lines.append(f"    H({show_plain(time)}) = {hazard:.{_HAZARD_DIGITS}g}")
        lines.append("    (the JSON and the workbook have H at every time)")
    return lines


def round_times(event_times: Sequence[float]) -> list[float]:
    """A few round times that spread over those of the events."""
    shares = np.arange(1, _N_SHOWN_TIMES + 1) / (_N_SHOWN_TIMES + 1)
    quantiles = np.quantile(event_times, shares)
    return sorted({float(f"{time:.2g}") for time in quantiles})


def _number_note(feature: NumberFeature) -> str:
    name = show_name(feature.name)
    missing = f"counts as {show_value(feature, feature.fill)} if it is missing"
    if feature.is_flag:
        return f"{name} is 1 for true and 0 for false, and {missing}"
    low = show_value(feature, feature.low)
    high = show_value(feature, feature.high)
    limits = f"is kept between {low} and {high}"
    unit = unit_of(feature)
    if unit:
        return f"{name}, in {unit}, {limits}, and {missing}"
    return f"{name} {limits}, and {missing}"


def unit_of(feature: NumberFeature) -> str:
    """The unit in which a feature enters the formula, if it is not simply the user's number."""
    if isinstance(feature.type, Date):
        return "days since 1970-01-01"
    if isinstance(feature.type, Duration):
        return "seconds"
    return "percent" if feature.type.percent else ""


def _largest_size(term: Term) -> float:
    """The largest absolute value that a term can take. It is at one end of the feature's range."""
    if isinstance(term, Indicator):
        return 1.0
    ends = np.array([term.feature.low, term.feature.high])
    return float(np.abs(term.values(ends)).max())


def _rounded(coefficient: float, term_size: float, allowed_error: float) -> str:
    """The shortest form whose error, times the term's size, is allowed."""
    for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        rounded = float(f"{coefficient:.{digits}g}")
        if abs(rounded - coefficient) * term_size <= allowed_error:
            break
    return repr(rounded + 0.0).removesuffix(".0")

"""The terms that each feature could have, from its training values alone.

Every number in a term is rounded before anything is fitted, so that a printed formula is exact.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.date_parts import varying_parts
from fspl_tpot.data.encoding import FEW_LEVELS
from fspl_tpot.data.feature_types import Category, Date, Duration, FeatureType, Number
from fspl_tpot.selection.own_scale import is_skewed, logarithm_shifts, takes_logarithm, tame_range
from fspl_tpot.terms.kinds import (
    Bend,
    Calendar,
    CategoryFeature,
    Level,
    Linear,
    Logarithm,
    Missing,
    NumberFeature,
    Term,
)

#: A formula's range reaches beyond the training values by this share of their own.
_RANGE_MARGIN_SHARE = 0.25
#: A logarithm's range reaches down to the smallest training value divided by this.
_LOGARITHM_MARGIN_FACTOR = 2.0
#: Knots and the ends of a range are rounded to this many digits of the feature's spread.
_COARSE_DIGITS = 2
#: What replaces a missing value is rounded to this many.
_FINE_DIGITS = 3
#: A bend may be at these quantiles.
_KNOT_QUANTILES = (0.25, 0.5, 0.75)
#: A bend needs this many rows on either side.
_MIN_ROWS_BESIDE_KNOT = 10
#: A level with fewer rows than this counts as the reference level.
_MIN_LEVEL_ROWS = 2


class Candidates(NamedTuple):
    """One feature's terms. It enters with ``usual``, and the others have to earn their place."""

    usual: tuple[Term, ...]
    #: Each of these could replace the usual terms: the other scale, or a line with a bend.
    shapes: tuple[tuple[Term, ...], ...] = ()
    #: Whether a term for missing values could be added to any of them.
    has_missing: bool = False
    #: For each part of a date that varies, the indicators that could be added too.
    parts: tuple[tuple[Term, ...], ...] = ()


def candidate_terms(
    name: Hashable, position: int, kind: FeatureType, column: np.ndarray, has_logarithms: bool
) -> Candidates:
    """``has_logarithms`` says whether a logarithm is usual for a skewed number of this table."""
    if isinstance(kind, Category):
        return _of_category(CategoryFeature(name=name, position=position, type=kind), column)
    known = np.sort(column[~np.isnan(column)])
    if len(known) == 0 or not isinstance(kind, Number | Date | Duration):
        return Candidates(usual=())

    feature = _number_feature(name, position, kind, known)
    has_missing = len(known) < len(column)
    if has_missing and np.ptp(known) == 0:
        return Candidates(usual=(Missing(feature),))

    line = Linear(feature)
    bent = [(line, Bend(feature, knot)) for knot in _knots(known, feature.spread)]
    if isinstance(kind, Date):
        # A logarithm would depend on the year from which the days are counted.
        return Candidates((line,), tuple(bent), has_missing, _calendar_terms(feature, known))
    if not takes_logarithm(known[:, None])[0]:
        return Candidates((line,), tuple(bent), has_missing)

    logarithm = _logarithm(feature, known)
    if has_logarithms and is_skewed(column[:, None])[0]:
        return Candidates((logarithm,), ((line,), *bent), has_missing)
    return Candidates((line,), ((logarithm,), *bent), has_missing)


def _of_category(feature: CategoryFeature, codes: np.ndarray) -> Candidates:
    """The most frequent level is the reference, and the next most frequent ones get a term."""
    counts = np.bincount(codes.astype(np.intp))
    by_frequency = np.argsort(-counts, kind="stable")[:FEW_LEVELS]
    others = [code for code in by_frequency[1:] if counts[code] >= _MIN_LEVEL_ROWS]
    return Candidates(tuple(Level(feature, (feature.type.known[code],)) for code in others))


def _calendar_terms(feature: NumberFeature, days: np.ndarray) -> tuple[tuple[Term, ...], ...]:
    by_part = []
    for part, column in varying_parts(days).items():
        values = np.unique(column).astype(int).tolist()
        by_part.append(tuple(Calendar(feature, part, value) for value in values))
    return tuple(by_part)


def _number_feature(
    name: Hashable, position: int, kind: Number | Date | Duration, known: np.ndarray
) -> NumberFeature:
    is_flag = bool(((known == 0) | (known == 1)).all())
    spread = _spread(known)
    low, high = (0.0, 1.0) if is_flag else _range(known, spread)
    mean = known.clip(low, high).mean()
    fill = min(max(_rounded(mean, spread, _FINE_DIGITS), low), high)
    return NumberFeature(
        name=name,
        position=position,
        type=kind,
        fill=fill,
        low=low,
        high=high,
        spread=spread,
        is_flag=is_flag,
    )


def _spread(known: np.ndarray) -> float:
    """The interquartile range, or the standard deviation if most values are equal."""
    first_quartile, third_quartile = _quantiles(known, (0.25, 0.75))
    spread = float(third_quartile - first_quartile or known.std() or 1.0)
    are_whole = not (known % 1).any()
    return max(spread, 1.0) if are_whole else spread


def _range(known: np.ndarray, spread: float) -> tuple[float, float]:
    """The training values without the wild ones, and a margin that does not cross zero."""
    tame_low, tame_high = tame_range(known)
    tame = known[(known >= tame_low) & (known <= tame_high)]
    lowest = tame.min()
    highest = tame.max()
    margin = _RANGE_MARGIN_SHARE * (highest - lowest)
    low = lowest - margin
    high = highest + margin
    if lowest >= 0:
        low = max(low, 0.0)
    low = _rounded(low, spread, _COARSE_DIGITS, math.floor)
    high = _rounded(high, spread, _COARSE_DIGITS, math.ceil)
    return low, high


def _logarithm(feature: NumberFeature, known: np.ndarray) -> Logarithm:
    """A logarithm tames large values by itself, and needs a range that stays away from zero."""
    shift = float(logarithm_shifts(known[:, None])[0])
    if shift > 0:
        shift = _rounded(shift, shift, _COARSE_DIGITS)
        low = 0.0
    else:
        low = known.min() / _LOGARITHM_MARGIN_FACTOR
        low = _rounded(low, low, _COARSE_DIGITS, math.floor)
    high = _LOGARITHM_MARGIN_FACTOR * known.max()
    high = _rounded(high, high, _COARSE_DIGITS, math.ceil)

    # A missing value counts as the mean on the scale on which the feature enters.
    typical = np.exp(np.log(known + shift).mean()) - shift
    fill = _rounded(typical, min(typical + shift, feature.spread), _FINE_DIGITS)
    fill = min(max(fill, low), high)
    return Logarithm(replace(feature, low=low, high=high, fill=fill), shift)


def _knots(known: np.ndarray, spread: float) -> list[float]:
    """Round values near the quartiles, with enough rows on either side to show a slope."""
    quantiles = _quantiles(known, _KNOT_QUANTILES)
    knots = []
    for knot in sorted({_rounded(quantile, spread, _COARSE_DIGITS) for quantile in quantiles}):
        n_below = np.count_nonzero(known < knot)
        n_above = np.count_nonzero(known > knot)
        if min(n_below, n_above) >= _MIN_ROWS_BESIDE_KNOT:
            knots.append(knot)
    return knots


def _quantiles(ascending: np.ndarray, shares: tuple[float, ...]) -> list[float]:
    """The values nearest to these quantiles. NumPy's function would take most of a small fit."""
    return [float(ascending[round(share * (len(ascending) - 1))]) for share in shares]


def _rounded(value: float, scale: float, digits: int, how: Callable[[Any], int] = round) -> float:
    """Round to the decimal place of the last of so many leading digits of ``scale``."""
    exponent = math.floor(math.log10(scale)) - digits + 1
    n_units = how(value / 10.0**exponent)
    # Reading the number from text gives the float that prints as these digits.
    return float(f"{n_units}e{exponent}")

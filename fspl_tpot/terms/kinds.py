"""The features that a formula reads, and the terms that it makes of them.

A term's ``values`` takes its feature's column as ``fspl_tpot.data`` parses it: numbers with NaN for
a missing one, days since 1970 for dates, and for a category the codes of its levels.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from fspl_tpot.data.date_parts import DATE_PARTS
from fspl_tpot.data.feature_types import Category, Date, Duration, Number


@dataclass(frozen=True, kw_only=True)
class NumberFeature:
    """A column of numbers, booleans, dates or durations."""

    name: Hashable
    #: Its place in the training table. A table without names is read by it.
    position: int
    #: How its cells are read.
    type: Number | Date | Duration = field(default_factory=Number)
    #: What replaces a missing value. It lies between ``low`` and ``high``.
    fill: float
    #: A smaller value counts as this one.
    low: float
    #: A larger value counts as this one.
    high: float
    #: How far ordinary values lie apart, such as their interquartile range. It changes no
    #: prediction: an effect is worded for a round step of about this size.
    spread: float
    #: Whether the training rows held only 0 and 1, or false and true.
    is_flag: bool = False

    def prepared(self, column: np.ndarray) -> np.ndarray:
        """The column with its missing values filled and its far values clipped."""
        filled = np.where(np.isnan(column), self.fill, column)
        return np.clip(filled, self.low, self.high)


@dataclass(frozen=True, kw_only=True)
class CategoryFeature:
    """A column of levels. Those that no term names are the reference, and so is a new level."""

    name: Hashable
    #: Its place in the training table. A table without names is read by it.
    position: int
    #: Every level of the training rows, in the order of their codes.
    type: Category
    #: Pairs of a text of the training rows and the level that it is read as, where the two differ,
    #: such as ``m²`` and ``m2``. SQL and spreadsheets cannot normalise text, so they look it up.
    spellings: tuple[tuple[str, str], ...] = ()


Feature = NumberFeature | CategoryFeature


@dataclass(frozen=True)
class Linear:
    """A number as it is."""

    feature: NumberFeature

    def values(self, column: np.ndarray) -> np.ndarray:
        return self.feature.prepared(column)


@dataclass(frozen=True)
class Logarithm:
    """The natural logarithm of a number plus ``shift``, a sum that is positive at ``low``."""

    feature: NumberFeature
    shift: float = 0.0

    def values(self, column: np.ndarray) -> np.ndarray:
        return np.log(self.feature.prepared(column) + self.shift)


@dataclass(frozen=True)
class Bend:
    """How far a number lies above ``knot``, and zero below it. The slope changes at the knot."""

    feature: NumberFeature
    knot: float

    def values(self, column: np.ndarray) -> np.ndarray:
        return np.maximum(self.feature.prepared(column) - self.knot, 0.0)


@dataclass(frozen=True)
class Missing:
    """One where a number is missing. For a category that is ``Level`` with the level ``""``."""

    feature: NumberFeature

    def values(self, column: np.ndarray) -> np.ndarray:
        return np.isnan(column).astype(float)


@dataclass(frozen=True)
class Level:
    """One where a category has any of ``levels``. No level is in two terms."""

    feature: CategoryFeature
    levels: tuple[str, ...]

    def values(self, column: np.ndarray) -> np.ndarray:
        known = self.feature.type.known
        codes = [known.index(level) for level in self.levels]
        return np.isin(column, codes).astype(float)


@dataclass(frozen=True)
class Calendar:
    """One where a date's weekday, month or hour is ``value``. The date is not filled or clipped."""

    feature: NumberFeature
    #: A key of ``DATE_PARTS``.
    part: str
    value: int

    @property
    def label(self) -> str:
        return DATE_PARTS[self.part].labels[self.value]

    def values(self, column: np.ndarray) -> np.ndarray:
        return (DATE_PARTS[self.part].of(column) == self.value).astype(float)


Term = Linear | Logarithm | Bend | Missing | Level | Calendar
#: The terms that are one or zero.
Indicator = Missing | Level | Calendar

"""A formula as one SQL expression, which reads the same in SQLite and in DuckDB."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.level_lookup import level_lookup
from fspl_tpot.formula.sql_cells import (
    by_date_part,
    case,
    is_among,
    is_missing_number,
    number_within,
    quote_name,
    quote_text,
    sql_number,
    trimmed_text,
    warn_of_unreadable_text,
)
from fspl_tpot.terms.kinds import (
    Bend,
    Calendar,
    CategoryFeature,
    Feature,
    Linear,
    Logarithm,
    Missing,
    Term,
)


@dataclass(frozen=True)
class SqlWriter:
    """Writes what a formula predicts. With a ``table``, each column is named as one of its own."""

    formula: Formula
    table: str | None = None

    def __post_init__(self) -> None:
        names = [str(name) for name in self.formula.names]
        counts = Counter(name.lower() for name in names)
        alike = [name for name in names if counts[name.lower()] > 1]
        if alike:
            raise ValueError(
                f"SQL cannot tell the columns {alike} apart. Rename them, and fit again."
            )
        warn_of_unreadable_text(self.formula.features)

    def prediction(self) -> str:
        """The predicted number, the risk score, or the most probable class."""
        if self.formula.task != CLASSIFICATION:
            return self._score()
        labels = [_label(label) for label in self.formula.classes]
        # A class wins if it beats each later one. An unreadable cell fails every comparison.
        branches = []
        for index, label in enumerate(labels[:-1]):
            later = range(index + 1, len(labels))
            conditions = [f"{self._log_odds(other, index)} <= 0" for other in later]
            branches.append((" AND ".join(conditions), label))
        last = len(labels) - 1
        branches.append((f"{self._log_odds(last, last - 1)} > 0", labels[last]))
        return case(branches, "NULL")

    def probability(self, index: int) -> str:
        """The probability of the class at ``index``."""
        others = [other for other in range(len(self.formula.classes)) if other != index]
        odds = [f"EXP{self._log_odds(other, index)}" for other in others]
        return f"(1 / (1 + {' + '.join(odds)}))"

    def survival(self, hazard: float) -> str:
        """The probability of no event until the baseline's cumulative hazard is ``hazard``."""
        if hazard == 0:
            return sql_number(1.0)
        return f"EXP(-EXP({sql_number(math.log(hazard))} + {self._score()}))"

    def _score(self) -> str:
        return self._sum(self.formula.intercepts[0], self.formula.coefficients[0])

    def _log_odds(self, index: int, against: int) -> str:
        """The logarithm of one class's probability over another's."""
        intercepts = np.array(self.formula.intercepts)
        coefficients = np.array(self.formula.coefficients, dtype=float)
        if len(intercepts) == 1:
            # Of two classes, the first has a score of zero.
            intercepts = np.r_[0.0, intercepts]
            coefficients = np.vstack([np.zeros_like(coefficients), coefficients])
        intercept = intercepts[index] - intercepts[against]
        return self._sum(intercept, coefficients[index] - coefficients[against])

    def _sum(self, intercept: float, coefficients: Sequence[float]) -> str:
        parts = [sql_number(intercept)]
        for feature in self.formula.features:
            if isinstance(feature, CategoryFeature):
                parts.append(self._category(feature, coefficients))
            else:
                parts += self._number(feature, coefficients)
        return "(" + "\n  + ".join(parts) + ")"

    def _number(self, feature: Feature, coefficients: Sequence[float]) -> list[str]:
        """What each term adds. The terms of one part of a date share an expression."""
        addends = []
        by_part: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for place, term in self.formula.terms_of(feature).items():
            if isinstance(term, Calendar):
                by_part[term.part][term.value] += coefficients[place]
            else:
                addends.append(f"{sql_number(coefficients[place])} * {self._number_term(term)}")
        for part, values in by_part.items():
            addends.append(by_date_part(self._column(feature), part, values))
        return addends

    def _number_term(self, term: Term) -> str:
        column = self._column(term.feature)
        match term:
            case Linear():
                return number_within(column, term.feature, term.feature.low)
            case Logarithm():
                value = number_within(column, term.feature, term.feature.low)
                return f"LN({value} + {sql_number(term.shift)})"
            case Bend():
                # A value that is raised to the knot lies zero above it.
                value = number_within(column, term.feature, max(term.feature.low, term.knot))
                return f"({value} - {sql_number(term.knot)})"
            case Missing():
                return case([(is_missing_number(column), "1")], "0")
        raise TypeError(f"{term} is no term of a number.")

    def _category(self, feature: CategoryFeature, coefficients: Sequence[float]) -> str:
        """The coefficient of the cell's level."""
        text = trimmed_text(self._column(feature))
        lookup = level_lookup(self.formula, feature)
        steps = [
            (text, lookup.exact),
            (f"LOWER({text})", lookup.lowered),
            (f"LTRIM({text}, '0')", lookup.without_zeros),
        ]
        branches = []
        for key, places in steps:
            for place in dict.fromkeys(places.values()):
                spellings = [spelling for spelling in places if places[spelling] == place]
                coefficient = 0.0 if place is None else coefficients[place]
                branches.append((is_among(key, spellings), sql_number(coefficient)))
        return case(branches, sql_number(0.0))

    def _column(self, feature: Feature) -> str:
        name = quote_name(str(feature.name))
        return name if self.table is None else f"{quote_name(self.table)}.{name}"


def _label(label: Any) -> str:
    if isinstance(label, bool):
        return "TRUE" if label else "FALSE"
    if isinstance(label, int):
        return str(label)
    if isinstance(label, float):
        return sql_number(label)
    return quote_text(str(label))

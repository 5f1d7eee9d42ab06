"""The sheets of a calculator that hold the formula's coefficients, ranges, levels and baseline."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fspl_tpot.data.feature_types import Date
from fspl_tpot.data.parsing import MISSING_NUMBER
from fspl_tpot.formula.effects import INTERCEPT, effect_in_words
from fspl_tpot.formula.excel_sheet import Sheet
from fspl_tpot.formula.formula import Baseline, Formula
from fspl_tpot.formula.level_lookup import level_lookup
from fspl_tpot.formula.notation import score_names, show_term, show_value, unit_of
from fspl_tpot.terms.kinds import CategoryFeature, NumberFeature

#: The width of a column that holds a term or a sentence.
_WIDE_CHARACTERS = 48
#: On the sheet Formula, the number of a term and its text come before the coefficients.
_FIRST_COEFFICIENT_COLUMN = 2


class Limits(NamedTuple):
    """The cells that hold a number's constants."""

    fill: str
    low: str
    high: str


class LookupTable(NamedTuple):
    """A range of texts, and beside it the number of each one's term, or zero for the reference."""

    texts: str
    term_numbers: str


class LevelTables(NamedTuple):
    """The ranges of a ``LevelLookup``, and the range of the levels that a user is offered."""

    exact: LookupTable
    lowered: LookupTable
    without_zeros: LookupTable
    choices: str


@dataclass
class Constants:
    """Where the constants are. Those of a feature go by its position."""

    #: For each score, the cell of its intercept and the range of its coefficients.
    coefficients: list[tuple[str, str]] = field(default_factory=list)
    limits: dict[int, Limits] = field(default_factory=dict)
    levels: dict[int, LevelTables] = field(default_factory=dict)
    #: The words that stand for a missing number.
    missing_words: str = ""
    classes: str = ""
    times: str = ""
    hazards: str = ""


def term_number(place: int | None) -> int:
    """The number under which the sheets list the term at ``place``. The reference has zero."""
    return 0 if place is None else place + 1


def write_constants(book: Any, formula: Formula) -> Constants:
    """Add the sheets that this formula needs."""
    constants = Constants(coefficients=_write_coefficients(Sheet(book, "Formula"), formula))
    numbers = [feature for feature in formula.features if isinstance(feature, NumberFeature)]
    if numbers:
        constants.limits = _write_limits(Sheet(book, "Ranges"), numbers)

    lookups = _LookupSheet(Sheet(book, "Lookups"))
    for feature in formula.features:
        if isinstance(feature, CategoryFeature):
            constants.levels[feature.position] = lookups.add_levels(formula, feature)
    constants.missing_words = lookups.add_list("a missing number", sorted(MISSING_NUMBER))
    constants.classes = lookups.add_list("a class", list(formula.classes))

    if formula.baseline is not None:
        constants.times, constants.hazards = _write_baseline(book, formula.baseline)
    return constants


def _write_coefficients(sheet: Sheet, formula: Formula) -> list[tuple[str, str]]:
    names = score_names(formula)
    indices = range(len(names))
    coefficient_titles = [f"coefficient in {name}" for name in names]
    effect_titles = ["effect" for _ in names]
    sheet.write_header(["number", "term", *coefficient_titles, *effect_titles])
    sheet.style_column(1, width=_WIDE_CHARACTERS)
    for index in indices:
        sheet.style_column(_FIRST_COEFFICIENT_COLUMN + len(names) + index, width=_WIDE_CHARACTERS)

    sheet.write_row(1, [None, INTERCEPT, *formula.intercepts])
    for place, term in enumerate(formula.terms):
        coefficients = [formula.coefficients[index][place] for index in indices]
        effects = [effect_in_words(formula, index, place) for index in indices]
        sheet.write_row(place + 2, [term_number(place), show_term(term), *coefficients, *effects])

    cells = []
    for index in indices:
        column = _FIRST_COEFFICIENT_COLUMN + index
        cells.append(
            (sheet.fixed_address(1, column), sheet.fixed_column(column, 2, len(formula.terms)))
        )
    return cells


def _write_limits(sheet: Sheet, features: list[NumberFeature]) -> dict[int, Limits]:
    sheet.write_header(["feature", "if missing", "at least", "at most", "unit"])
    sheet.style_column(0, width=_WIDE_CHARACTERS)
    limits = {}
    for row, feature in enumerate(features, start=1):
        values = [feature.fill, feature.low, feature.high]
        sheet.write_row(row, [str(feature.name), *values, _unit_note(feature)])
        limits[feature.position] = Limits(
            fill=sheet.fixed_address(row, 1),
            low=sheet.fixed_address(row, 2),
            high=sheet.fixed_address(row, 3),
        )
    return limits


def _unit_note(feature: NumberFeature) -> str:
    """The unit of a feature's three constants. Those of a date are given as dates too."""
    if not isinstance(feature.type, Date):
        return unit_of(feature)
    dates = [show_value(feature, value) for value in (feature.fill, feature.low, feature.high)]
    return f"{unit_of(feature)}: {', '.join(dates)}"


def _write_baseline(book: Any, baseline: Baseline) -> tuple[str, str]:
    sheet = Sheet(book, "Baseline")
    sheet.write_header(["from this time on", "cumulative hazard at a score of zero"])
    steps = list(zip(baseline.times, baseline.hazards, strict=True)) or [(0.0, 0.0)]
    for row, step in enumerate(steps, start=1):
        sheet.write_row(row, step)
    return sheet.fixed_column(0, 1, len(steps)), sheet.fixed_column(1, 1, len(steps))


class _LookupSheet:
    """Lists of texts, one below the other."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.next_row = 1
        sheet.write_header(["what it is", "text", "number of its term"])
        sheet.style_column(0, width=_WIDE_CHARACTERS)

    def add_list(self, title: str, values: list[Any]) -> str:
        """Write the values, and return their range."""
        top = self.next_row
        for row, value in enumerate(values, start=top):
            self.sheet.write_row(row, [title, value])
        self.next_row += len(values)
        return self.sheet.fixed_column(1, top, len(values))

    def add_levels(self, formula: Formula, feature: CategoryFeature) -> LevelTables:
        lookup = level_lookup(formula, feature)
        n_levels = len([level for level in feature.type.known if level])
        choices = self.sheet.fixed_column(1, self.next_row, n_levels)
        return LevelTables(
            exact=self._add_table(str(feature.name), lookup.exact),
            lowered=self._add_table(f"{feature.name}, in lower case", lookup.lowered),
            without_zeros=self._add_table(f"{feature.name}, without zeros", lookup.without_zeros),
            choices=choices,
        )

    def _add_table(self, title: str, places: dict[str, int | None]) -> LookupTable:
        # A range cannot be empty, so an empty table gets a row that adds nothing.
        places = places or {"": None}
        top = self.next_row
        texts = self.add_list(title, list(places))
        for row, place in enumerate(places.values(), start=top):
            self.sheet.write(row, 2, term_number(place))
        return LookupTable(texts, self.sheet.fixed_column(2, top, len(places)))

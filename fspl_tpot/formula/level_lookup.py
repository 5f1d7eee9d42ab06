"""How SQL and a spreadsheet find a cell's level: by tables that mirror ``Category.parse``."""

import string
from typing import NamedTuple

from fspl_tpot.data.parsing import MISSING, loose_spelling
from fspl_tpot.formula.formula import Formula
from fspl_tpot.terms.kinds import CategoryFeature, Level

#: SQLite's LOWER changes only these letters.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
#: Some databases hold a boolean as a number.
_BOOLEANS_AS_NUMBERS = {"true": "1", "false": "0"}


class LevelLookup(NamedTuple):
    """From a cell's text to the place of its term in the formula, or None for the reference.

    The tables are tried in this order, and a text that is in none is a new level.
    """

    #: For the text as it is, without the spaces around it. The feature's levels come first.
    exact: dict[str, int | None]
    #: For the text in lower case.
    lowered: dict[str, int | None]
    #: For the text without its leading zeros, which leaves nothing of the number zero.
    without_zeros: dict[str, int | None]


def level_lookup(formula: Formula, feature: CategoryFeature) -> LevelLookup:
    """The tables of one category."""
    place_of = _places_of_levels(formula, feature)
    exact = {level: place for level, place in place_of.items() if level}
    for text, level in feature.spellings:
        exact[text] = place_of[level]
    for word in MISSING:
        exact[word] = place_of.get("")

    lowered: dict[str, int | None] = {}
    without_zeros: dict[str, int | None] = {}
    # Of levels that differ only in spelling, the last in this order gets the other spellings.
    for level in sorted(filter(None, place_of)):
        loose = loose_spelling(level)
        if loose.isascii() and loose.isdigit():
            digits = loose.lstrip("0")
            without_zeros[digits] = place_of[level]
            without_zeros[f"{digits}.0"] = place_of[level]
        else:
            lowered |= dict.fromkeys(_lower_cases(level), place_of[level])
    for word, digit in _BOOLEANS_AS_NUMBERS.items():
        if word in place_of and digit not in exact:
            exact[digit] = place_of[word]
    return LevelLookup(exact, lowered, without_zeros)


def _places_of_levels(formula: Formula, feature: CategoryFeature) -> dict[str, int | None]:
    places: dict[str, int | None] = dict.fromkeys(feature.type.known)
    for place, term in formula.terms_of(feature).items():
        if isinstance(term, Level):
            places |= dict.fromkeys(term.levels, place)
    return places


def _lower_cases(level: str) -> list[str]:
    """What any engine's LOWER can make of the usual spellings of a level."""
    loose = loose_spelling(level)
    spellings = [level, level.lower(), level.upper(), level.title(), level.capitalize(), loose]
    if loose.startswith("-") and loose[1:].isdigit():
        spellings.append(f"{loose}.0")
    return [spelling.translate(_ASCII_LOWER) for spelling in spellings]

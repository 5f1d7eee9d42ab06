"""The sheet of a calculator that works out each row: its readings, its terms and its scores."""

from typing import Any

from fspl_tpot.data.date_parts import WEEKDAY_OF_DAY_ZERO
from fspl_tpot.data.feature_types import Date, Duration
from fspl_tpot.formula.excel_constants import Constants, LevelTables, LookupTable, term_number
from fspl_tpot.formula.excel_sheet import DAYS_BEFORE_1970, SECONDS_PER_DAY, Sheet
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.notation import score_names, show_term
from fspl_tpot.terms.kinds import Bend, Calendar, Level, Logarithm, Missing, NumberFeature

#: Each feature has a column for its cell as it is read, and one for what the terms take of it.
_COLUMNS_PER_FEATURE = 2
_DAYS_PER_400_YEARS = 146_097


class Steps:
    """Its rows match those of the sheet Calculator."""

    def __init__(self, book: Any, formula: Formula, constants: Constants) -> None:
        self.sheet = Sheet(book, "Steps")
        self.formula = formula
        self.constants = constants
        self.first_term = _COLUMNS_PER_FEATURE * len(formula.features)
        self.first_score = self.first_term + len(formula.terms)
        self.sheet.write_header(self._titles())

    def scores(self, row: int) -> list[str]:
        """The cells of a row's scores."""
        indices = range(len(self.formula.intercepts))
        return [self.sheet.address(row, self.first_score + index) for index in indices]

    def score_area(self, row: int) -> str:
        """The same cells as one range."""
        last_score = self.first_score + len(self.formula.intercepts) - 1
        return self.sheet.area(row, self.first_score, row, last_score)

    def write_row(self, row: int, inputs: list[str]) -> None:
        """Write the formulas that lead from a row's input cells to its scores."""
        for index, feature in enumerate(self.formula.features):
            column = _COLUMNS_PER_FEATURE * index
            read = self.sheet.address(row, column)
            used = self.sheet.address(row, column + 1)
            if isinstance(feature, NumberFeature):
                fill, low, high = self.constants.limits[feature.position]
                reading = _read_number(inputs[index], feature, self.constants.missing_words)
                using = f"IF(ISTEXT({read}),{fill},MIN(MAX({read},{low}),{high}))"
            else:
                reading = _read_text(inputs[index])
                using = _find_term(read, self.constants.levels[feature.position])
            self.sheet.compute(row, column, reading)
            self.sheet.compute(row, column + 1, using)
            for place in self.formula.terms_of(feature):
                self.sheet.compute(row, self.first_term + place, self._term(place, read, used))

        for index, (intercept, coefficients) in enumerate(self.constants.coefficients):
            score = intercept
            if self.formula.terms:
                # A sum with a part for each term could pass the length that a formula may have.
                terms = self.sheet.area(row, self.first_term, row, self.first_score - 1)
                score += f"+SUMPRODUCT(MMULT({terms},{coefficients}))"
            self.sheet.compute(row, self.first_score + index, score)

    def _titles(self) -> list[str]:
        titles = []
        for feature in self.formula.features:
            use = (
                "filled and clipped" if isinstance(feature, NumberFeature) else "its term's number"
            )
            titles += [f"{feature.name}: as read", f"{feature.name}: {use}"]
        return [*titles, *map(show_term, self.formula.terms), *score_names(self.formula)]

    def _term(self, place: int, read: str, used: str) -> str:
        term = self.formula.terms[place]
        match term:
            case Logarithm():
                return f"LN({used}+{float(term.shift)!r})"
            case Bend():
                return f"MAX({used}-({float(term.knot)!r}),0)"
            case Missing():
                return f"IF(ISERROR({read}),NA(),IF(ISTEXT({read}),1,0))"
            case Level():
                return f"IF({used}={term_number(place)},1,0)"
            case Calendar():
                return f"IF(ISTEXT({read}),0,IF({_date_part(read, term.part)}={term.value},1,0))"
        return used


def _date_part(days: str, part: str) -> str:
    """The weekday, the month or the hour of a cell that holds days since 1970."""
    # Without the rounding, 13:00 could come out a hair below the full hour.
    hours = f"INT(ROUND({days}*24,8))"
    whole_days = f"INT({hours}/24)"
    return {
        "weekday": f"MOD({whole_days}+{WEEKDAY_OF_DAY_ZERO},7)",
        # MONTH takes no date before 1900, and the calendar repeats itself every 400 years.
        "month": f"MONTH(MOD({whole_days},{_DAYS_PER_400_YEARS})+{DAYS_BEFORE_1970})",
        "hour": f"MOD({hours},24)",
    }[part]


def _read_number(cell: str, feature: NumberFeature, missing_words: str) -> str:
    """The cell's number, the text "missing", or an error for any other text."""
    number = f"{cell}*1"
    if isinstance(feature.type, Date):
        number = f"{cell}-{DAYS_BEFORE_1970}"
    elif isinstance(feature.type, Duration):
        number = f"{cell}*{SECONDS_PER_DAY}"
    word = f"LOWER(TRIM({cell}))"
    is_number = f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))"
    of_word = f'IF({word}="true",1,IF({word}="false",0,NA()))'
    of_text = f'IF({_count(word, missing_words)}>0,"missing",{of_word})'
    return f'IF(ISERROR({cell}),"missing",IF({is_number},{number},{of_text}))'


def _read_text(cell: str) -> str:
    """The cell as the text of a level, in any language of the spreadsheet."""
    # TRIM also joins the spaces within a text, so it is used only where it has to be.
    has_outer_space = f'OR(LEFT({cell},1)=" ",RIGHT({cell},1)=" ")'
    of_text = f'IF({has_outer_space},TRIM({cell}),{cell}&"")'
    of_other = f'IF(ISNUMBER({cell}),SUBSTITUTE({cell}&"",",","."),{of_text})'
    return f'IF(ISERROR({cell}),"",IF(ISLOGICAL({cell}),IF({cell},"true","false"),{of_other}))'


def _find_term(text: str, tables: LevelTables) -> str:
    """The number of the term that a text's level belongs to, or zero."""
    lowered = f"LOWER({text})"
    without_zeros = _without_leading_zeros(text)
    loosely = (
        f"IF({_count(lowered, tables.lowered.texts)}>0,{_look_up(lowered, tables.lowered)},"
        f"{_look_up(without_zeros, tables.without_zeros)})"
    )
    return f"IF({_count(text, tables.exact.texts)}>0,{_look_up(text, tables.exact)},{loosely})"


def _without_leading_zeros(text: str) -> str:
    # Once the zeros are its only spaces, TRIM shows a text's first character that is no zero.
    spaced = f'SUBSTITUTE(SUBSTITUTE({text}," ","_"),"0"," ")'
    first_other = f"LEFT(TRIM({spaced}),1)"
    return f'IF({first_other}="","",MID({text},FIND({first_other},{spaced}),LEN({text})))'


def _count(text: str, texts: str) -> str:
    """How often a text is in a range. MATCH and COUNTIF would ignore case and expand wildcards."""
    return f"SUMPRODUCT(EXACT({text},{texts})*1)"


def _look_up(text: str, table: LookupTable) -> str:
    return f"SUMPRODUCT(EXACT({text},{table.texts})*{table.term_numbers})"

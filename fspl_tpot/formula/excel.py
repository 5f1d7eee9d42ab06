"""A formula as a workbook that computes it.

The user types into the sheet Calculator. The sheet Steps reads those cells, makes the terms and
adds them up, from the constants on the other sheets. No name or level is ever part of a cell's
formula, so none can break it or be run.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from fspl_tpot.data.containers import Table
from fspl_tpot.data.feature_types import Date, Duration
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL
from fspl_tpot.formula.excel_constants import Constants, write_constants
from fspl_tpot.formula.excel_sheet import DAYS_BEFORE_1970, SECONDS_PER_DAY, Sheet
from fspl_tpot.formula.excel_steps import Steps
from fspl_tpot.formula.formula import Formula
from fspl_tpot.formula.notation import round_times, show_value
from fspl_tpot.runtime.storage import PathLike, atomic_path
from fspl_tpot.terms.kinds import Calendar, CategoryFeature, Feature, NumberFeature

#: Below the filled rows, this many more are ready to be typed or pasted into.
_SPARE_ROWS = 100
#: A workbook with the formulas of more rows would take minutes to write and to open.
_MAX_ROWS = 50_000
#: A spreadsheet's EXP fails a little above this.
_MAX_EXPONENT = 700


def check_calculator_path(path: PathLike) -> None:
    """Refuse a name under which no spreadsheet would open the workbook."""
    if Path(path).suffix.lower() != ".xlsx":
        raise ValueError(f"Cannot write {path}: a calculator's name must end in .xlsx.")


def write_calculator(formula: Formula, path: PathLike, X: Table | None) -> None:
    """Write the workbook, filled with the rows of ``X`` or else with one typical row."""
    check_calculator_path(path)
    rows = _typical_row(formula) if X is None else formula.read(X)
    if len(rows) > _MAX_ROWS:
        raise ValueError(f"A calculator holds at most {_MAX_ROWS:,} rows. For more, use to_sql.")
    with atomic_path(path) as scratch:
        try:
            with Workbook(str(scratch), {"tmpdir": str(scratch.parent)}) as book:
                _Calculator(book, formula).write(rows, X)
        except FileCreateError as error:
            os_error = error.args[0]
            raise os_error from error


def _typical_row(formula: Formula) -> np.ndarray:
    """Each number's replacement for a missing value, and each category's first level."""
    row = []
    for feature in formula.features:
        if isinstance(feature, NumberFeature):
            row.append(feature.fill)
        else:
            has_missing_first = feature.type.known[0] == "" and len(feature.type.known) > 1
            row.append(1.0 if has_missing_first else 0.0)
    return np.array([row])


class _Calculator:
    """The first sheet: a column for each feature, one for a survival time, and the results."""

    def __init__(self, book: Any, formula: Formula) -> None:
        self.formula = formula
        self.sheet = Sheet(book, "Calculator")
        self.constants: Constants = write_constants(book, formula)
        self.steps = Steps(book, formula, self.constants)
        self.input_styles = [book.add_format(_input_style(formula, f)) for f in formula.features]
        self.result_style = book.add_format({"bg_color": "#EEF7F0"})
        self.time_column = len(formula.features)
        self.first_result = self.time_column
        if formula.task == SURVIVAL:
            self.first_result += 1

    def write(self, rows: np.ndarray, X: Table | None) -> None:
        n_rows = len(rows) + _SPARE_ROWS
        self.sheet.write_header([*map(str, self.formula.names), *self._other_titles()])
        for column, feature in enumerate(self.formula.features):
            self.sheet.style_column(column, self.input_styles[column])
            self._guide_input(column, feature, n_rows)
            cells = self._cells(feature, rows[:, column], X)
            for row, cell in enumerate(cells, start=1):
                self.sheet.write(row, column, cell, self.input_styles[column])

        known_results = self._known_results(rows)
        for row in range(1, n_rows + 1):
            self._write_results(row, known_results[row - 1] if row <= len(rows) else None)

    def _other_titles(self) -> list[str]:
        if self.formula.task == SURVIVAL:
            return ["until time", "risk score", "probability of no event until then"]
        return ["prediction", *(f"probability of {label}" for label in self.formula.classes)]

    def _cells(self, feature: Feature, parsed: np.ndarray, X: Table | None) -> list[Any]:
        """A feature's parsed values as a spreadsheet holds them. None is an empty cell."""
        if isinstance(feature, NumberFeature):
            return [None if np.isnan(value) else _in_cell(feature, value) for value in parsed]
        cells: list[Any] = [feature.type.known[int(code)] or None for code in parsed]
        is_new = parsed < 0
        if is_new.any():
            written = self.formula.own_columns(X)[feature.name].tolist()
            for row in np.flatnonzero(is_new):
                cells[row] = None if pd.isna(written[row]) else str(written[row])
        return cells

    def _guide_input(self, column: int, feature: Feature, n_rows: int) -> None:
        """Offer a category's levels, and ask before an unusual value is taken."""
        rule: dict[str, Any]
        if isinstance(feature, CategoryFeature):
            rule = {
                "validate": "list",
                "source": f"={self.constants.levels[feature.position].choices}",
                "error_message": "A level that training did not have counts as the reference.",
            }
        else:
            limits = f"{show_value(feature, feature.low)} to {show_value(feature, feature.high)}"
            rule = {
                "validate": "decimal",
                "criteria": "between",
                "minimum": _in_cell(feature, feature.low),
                "maximum": _in_cell(feature, feature.high),
                "input_message": f"{_input_hint(feature, limits)} Leave it empty if it is missing.",
                "error_message": f"A value outside {limits} counts as the nearer of the two.",
            }
        self.sheet.cells.data_validation(
            1, column, n_rows, column, rule | {"error_type": "warning"}
        )

    @property
    def _default_time(self) -> float:
        baseline = self.formula.baseline
        if baseline is None or not baseline.times:
            return 0.0
        times = round_times(baseline.times)
        return times[len(times) // 2]

    def _known_results(self, rows: np.ndarray) -> list[list[Any]]:
        """The results of the filled rows, for the viewers and libraries that compute nothing."""
        formula = self.formula
        scores = formula.scores(rows)
        if formula.task == REGRESSION:
            return scores.tolist()
        if formula.task == SURVIVAL:
            return np.hstack([scores, formula.survival(scores, [self._default_time])]).tolist()
        results = []
        for shares in formula.own_probabilities(scores):
            results.append([_as_cell(formula.classes[shares.argmax()]), *shares.tolist()])
        return results

    def _write_results(self, row: int, known: list[Any] | None) -> None:
        inputs = [self.sheet.address(row, column) for column in range(len(self.formula.features))]
        self.steps.write_row(row, inputs)
        if self.formula.task == SURVIVAL:
            self.sheet.write(row, self.time_column, self._default_time)
        for offset, expression in enumerate(self._result_expressions(row)):
            column = self.first_result + offset
            if known is not None:
                self.sheet.compute(row, column, expression, self.result_style, known[offset])
            elif inputs:
                # A spare row shows nothing until something is typed into it.
                typed = self.sheet.area(row, 0, row, len(inputs) - 1)
                guarded = f'IF(COUNTA({typed})=0,"",{expression})'
                self.sheet.compute(row, column, guarded, self.result_style)

    def _result_expressions(self, row: int) -> list[str]:
        scores = self.steps.scores(row)
        if self.formula.task == REGRESSION:
            return scores
        if self.formula.task != CLASSIFICATION:
            return [scores[0], self._survival(row, scores[0])]
        if len(scores) == 1:
            return self._two_classes(scores[0])
        all_scores = self.steps.score_area(row)
        best = f"MAX({all_scores})"
        total = f"SUMPRODUCT(EXP({all_scores}-{best}))"
        label = f"INDEX({self.constants.classes},MATCH({best},{all_scores},0))"
        return [label, *(f"EXP({score}-{best})/{total}" for score in scores)]

    def _two_classes(self, score: str) -> list[str]:
        return [
            f"INDEX({self.constants.classes},IF({score}>0,2,1))",
            f"1/(1+EXP(MIN({score},{_MAX_EXPONENT})))",
            f"1/(1+EXP(MIN(-{score},{_MAX_EXPONENT})))",
        ]

    def _survival(self, row: int, score: str) -> str:
        time = self.sheet.address(row, self.time_column)
        times = self.constants.times
        hazard = f"IF({time}<MIN({times}),0,LOOKUP({time},{times},{self.constants.hazards}))"
        return f'IF(ISNUMBER({time}),EXP(-{hazard}*EXP(MIN({score},{_MAX_EXPONENT}))),"")'


def _as_cell(label: Any) -> Any:
    return label if isinstance(label, bool | int | float) else str(label)


def _in_cell(feature: NumberFeature, value: float) -> float:
    """A spreadsheet counts both dates and durations in days."""
    if isinstance(feature.type, Date):
        return float(value + DAYS_BEFORE_1970)
    if isinstance(feature.type, Duration):
        return float(value / SECONDS_PER_DAY)
    return float(value)


def _input_style(formula: Formula, feature: Feature) -> dict[str, str]:
    if isinstance(feature, CategoryFeature):
        # In a cell of this format, what is typed stays text: 007 does not become 7.
        return {"num_format": "@"}
    if isinstance(feature.type, Date):
        terms = formula.terms_of(feature).values()
        has_hour = any(isinstance(term, Calendar) and term.part == "hour" for term in terms)
        return {"num_format": "yyyy-mm-dd hh:mm" if has_hour else "yyyy-mm-dd"}
    if isinstance(feature.type, Duration):
        return {"num_format": "[h]:mm:ss"}
    return {}


def _input_hint(feature: NumberFeature, limits: str) -> str:
    if feature.is_flag:
        return "1 for true, or 0 for false."
    if isinstance(feature.type, Duration):
        return f"A duration such as 1:30:00, of {limits} seconds."
    if isinstance(feature.type, Date) or not feature.type.percent:
        return f"From {limits}."
    return f"From {limits}, without the percent sign: type 12 for 12%."

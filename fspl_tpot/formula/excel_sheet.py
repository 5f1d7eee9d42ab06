"""One sheet of a calculator. Rows and columns count from zero, and row zero is the header."""

from collections.abc import Sequence
from typing import Any

from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from fspl_tpot.io.workbook_writer import write_text

#: A spreadsheet's number of 1 January 1970.
DAYS_BEFORE_1970 = 25569
SECONDS_PER_DAY = 86400
#: The width of a column, unless its content asks for another.
_WIDTH_CHARACTERS = 16


class Sheet:
    """Writes text as text, and names its cells for the formulas of any sheet."""

    def __init__(self, book: Any, name: str) -> None:
        self.name = name
        self.cells = book.add_worksheet(name)
        self._header_style = book.add_format(
            {"bold": True, "bg_color": "#F2F5F9", "text_wrap": True, "valign": "top"}
        )

    def write_header(self, titles: Sequence[str]) -> None:
        for column, title in enumerate(titles):
            self.write(0, column, title, self._header_style)
            self.style_column(column)
        self.cells.freeze_panes(1, 0)

    def style_column(self, column: int, style: Any = None, width: int = _WIDTH_CHARACTERS) -> None:
        self.cells.set_column(column, column, width, style)

    def write_row(self, row: int, values: Sequence[Any]) -> None:
        for column, value in enumerate(values):
            self.write(row, column, value)

    def write(self, row: int, column: int, value: Any, style: Any = None) -> None:
        """Write a constant. None and the empty text leave the cell empty."""
        if value is None or value == "":
            return
        if isinstance(value, bool):
            self.cells.write_boolean(row, column, value, style)
        elif isinstance(value, int | float):
            self.cells.write_number(row, column, value, style)
        else:
            write_text(self.cells, row, column, str(value), style)

    def compute(
        self, row: int, column: int, expression: str, style: Any = None, known: Any = ""
    ) -> None:
        """Write a live formula. Without a ``known`` result, it is computed when the file opens."""
        self.cells.write_formula(row, column, f"={expression}", style, known)

    def address(self, row: int, column: int) -> str:
        """A cell that moves along when a formula is copied down."""
        return f"{self.name}!{xl_rowcol_to_cell(row, column)}"

    def area(self, top: int, left: int, bottom: int, right: int) -> str:
        """A range that moves along when a formula is copied down."""
        return f"{self.name}!{xl_range(top, left, bottom, right)}"

    def fixed_address(self, row: int, column: int) -> str:
        return f"{self.name}!{xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True)}"

    def fixed_column(self, column: int, top: int, n_rows: int) -> str:
        """A range of at least one cell."""
        bottom = top + max(n_rows, 1) - 1
        return f"{self.name}!{xl_range_abs(top, column, bottom, column)}"

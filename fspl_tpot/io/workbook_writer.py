"""Writing an .xlsx workbook in which every cell keeps its value, and text stays text."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

#: The most rows of a sheet, with its header.
_MAX_ROWS = 1_048_576
#: The most columns of a sheet.
_MAX_COLUMNS = 16_384
#: The longest text in a cell.
_MAX_CHARACTERS = 32_767
#: A spreadsheet keeps 15 digits.
_MAX_INTEGER = 10**15
#: A spreadsheet's calendar is wrong before March 1900.
_FIRST_YEAR = 1901
#: How each type is shown. A datetime is also a date, so it has to come first.
_DATE_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


class _ExactFloat(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).upper()


def write_workbook(names: Sequence[str], batches: Iterable[pa.Table], path: Path) -> None:
    """Write one sheet, row by row. What a spreadsheet's types cannot hold becomes text."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    _check_fits(len(names), _MAX_COLUMNS, "columns")
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    try:
        with Workbook(str(path), options) as book:
            _write_sheet(book, names, batches)
    except FileCreateError as error:
        os_error = error.args[0]
        raise os_error from error


def _write_sheet(book: Any, names: Sequence[str], batches: Iterable[pa.Table]) -> None:
    sheet = book.add_worksheet()
    formats = {
        kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_FORMATS.items()
    }
    _write_row(sheet, 0, names, formats)
    n_written = 1
    for batch in batches:
        _check_fits(n_written + len(batch), _MAX_ROWS, "rows")
        columns = map(_to_objects, batch.columns)
        for cells in zip(*columns, strict=True):
            _write_row(sheet, n_written, cells, formats)
            n_written += 1


def _write_row(sheet: Any, row: int, cells: Sequence[Any], formats: dict[type, Any]) -> None:
    for column, cell in enumerate(cells):
        _write_cell(sheet, row, column, cell, formats)


def _to_objects(column: pa.ChunkedArray) -> list[Any]:
    if isinstance(column.type, pa.BaseExtensionType):
        # Only pandas knows how to write its periods and intervals.
        text = column.to_pandas().astype("string")
        return text.to_numpy(object, na_value=None).tolist()
    return column.to_pylist()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    # Only NaN and NaT differ from themselves.
    if cell is None or cell != cell:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
        return
    if _is_exact_number(cell):
        sheet.write_number(row, column, _ExactFloat(cell))
        return
    for kind, date_format in formats.items():
        if isinstance(cell, kind) and _is_exact_time(cell):
            sheet.write_datetime(row, column, cell, date_format)
            return
    write_text(sheet, row, column, str(cell))


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Write a cell that stays text, even if it looks like a formula, a number or a link."""
    _check_fits(len(text), _MAX_CHARACTERS, "characters in a cell")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such text for markup, unless it comes in pieces.
        pieces = [text[0], text[1], text[2:]]
        if style is not None:
            pieces.append(style)
        sheet.write_rich_string(row, column, *pieces)
    else:
        sheet.write_string(row, column, text, style)


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):
        return -_MAX_INTEGER < cell < _MAX_INTEGER and Decimal(repr(float(cell))) == cell
    return isinstance(cell, float) and math.isfinite(cell)


def _is_exact_time(cell: Any) -> bool:
    """A spreadsheet has no time zones, shows no negative duration, and counts milliseconds."""
    if isinstance(cell, dt.timedelta):
        return cell >= dt.timedelta(0) and cell.microseconds % 1000 == 0
    # A date has no clock, a time has no year, and only pandas' times have nanoseconds.
    if getattr(cell, "microsecond", 0) % 1000 != 0 or getattr(cell, "nanosecond", 0) != 0:
        return False
    if getattr(cell, "year", _FIRST_YEAR) < _FIRST_YEAR:
        return False
    return getattr(cell, "tzinfo", None) is None


def _check_fits(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"A workbook holds at most {limit:,} {what}. Write .csv or .parquet.")

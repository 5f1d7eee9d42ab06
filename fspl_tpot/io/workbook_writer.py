"""Writing an .xlsx workbook in which every cell keeps its value, and text stays text."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
#: A spreadsheet keeps 15 digits, and its calendar is wrong before March 1900.
_MAX_INTEGER, _FIRST_YEAR = 10**15, 1901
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
            sheet, row = book.add_worksheet(), 0
            formats = {k: book.add_format({"num_format": f}) for k, f in _DATE_FORMATS.items()}
            for column, name in enumerate(names):
                _write_cell(sheet, 0, column, name, formats)
            for batch in batches:
                _check_fits(row + len(batch) + 1, _MAX_ROWS, "rows")
                for cells in zip(*map(_to_objects, batch.columns), strict=True):
                    row += 1
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell, formats)
    except FileCreateError as error:
        raise error.args[0] from error


def _to_objects(column: pa.ChunkedArray) -> list[Any]:
    if isinstance(column.type, pa.BaseExtensionType):  # Periods and intervals.
        return column.to_pandas().astype("string").to_numpy(object, na_value=None).tolist()
    return column.to_pylist()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    if cell is None or cell != cell:
        return
    kind = next((kind for kind in formats if isinstance(cell, kind)), None)
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _is_exact_number(cell):
        sheet.write_number(row, column, _ExactFloat(cell))
    elif kind and _is_exact_time(cell):
        sheet.write_datetime(row, column, cell, formats[kind])
    else:
        _check_fits(len(text := str(cell)), _MAX_CHARACTERS, "characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes it for markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):
        return -_MAX_INTEGER < cell < _MAX_INTEGER and Decimal(repr(float(cell))) == cell
    return isinstance(cell, float) and math.isfinite(cell)


def _is_exact_time(cell: Any) -> bool:
    """A spreadsheet has no time zones, shows no negative duration, and counts milliseconds."""
    if isinstance(cell, dt.timedelta):
        return cell >= dt.timedelta(0) and not cell.microseconds % 1000
    is_fine = getattr(cell, "microsecond", 0) % 1000 or getattr(cell, "nanosecond", 0)
    is_early = getattr(cell, "year", _FIRST_YEAR) < _FIRST_YEAR
    return not (is_fine or is_early or getattr(cell, "tzinfo", None))


def _check_fits(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"A workbook holds at most {limit:,} {what}. Write .csv or .parquet.")

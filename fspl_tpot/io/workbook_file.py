"""Reading one sheet of a workbook."""

import io
import re
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fspl_tpot.data.parsing import shown_decimal_mark
from fspl_tpot.io.comments import comment_advice, is_comment, suspected_mark
from fspl_tpot.io.file_access import naming_damage, read_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import HEAD_LINES, find_header, fold_name, refuse_header_as_comment
from fspl_tpot.io.loaded_file import LoadedFile, cell_text, frame_of

#: In a sheet's XML, a cell with a formula and no value. The group is its address, such as ``B2``.
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, file_format: FileFormat) -> LoadedFile:
    """One sheet, without its title and its empty rows."""
    content = read_bytes(path)
    with naming_damage(path, "a workbook", CalamineError), warnings.catch_warnings():
        # Merged ranges are not read here, and calamine for Python 3.10 cannot be told so.
        warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
        rows = _sheet_rows(CalamineWorkbook.from_filelike(content), path, file_format.sheet)
    _warn_of_formulas_without_values(content, path)

    names, body = _split_off_header(rows, file_format, path)
    words = (cell for row in body[:HEAD_LINES] for cell in row if isinstance(cell, str))
    decimal = file_format.decimal or shown_decimal_mark(words)
    return LoadedFile(path, replace(file_format, decimal=decimal), frame_of(body, names))


def _split_off_header(
    rows: list[list[Any]], file_format: FileFormat, path: Path
) -> tuple[list[str], list[list[Any]]]:
    """The names of the columns, and the rows of values below them."""
    n_skipped = file_format.skip_rows or 0
    lines = range(n_skipped, len(rows))
    comments = {line for line in lines if is_comment(_first_cell(rows[line]), file_format)}
    filled = [line for line in lines if line not in comments and _has_value(rows[line])]
    last_head_line = max(filled[:HEAD_LINES], default=-1)
    head_lines = range(n_skipped, last_head_line + 1)
    written = [_as_text(rows[line]) for line in head_lines]
    refuse_header_as_comment(written, head_lines, file_format, path)
    head = [[] if line in comments else row for line, row in zip(head_lines, written, strict=True)]
    names, first_value_row = find_header(head, head_lines, file_format, path)

    start = n_skipped + first_value_row
    body_lines = [line for line in filled if line >= start]
    _warn_of_comments({line: rows[line] for line in body_lines}, file_format, path)
    if file_format.keep_empty_rows:
        body_lines = [line for line in range(start, filled[-1] + 1) if line not in comments]
    return names, [rows[line] for line in body_lines]


def _warn_of_comments(rows: dict[int, list[Any]], file_format: FileFormat, path: Path) -> None:
    """Warn if some of the rows, but not all, look like comments."""
    marks = {line: suspected_mark(_first_cell(row), file_format) for line, row in rows.items()}
    if all(marks.values()):
        return
    for line, mark in marks.items():
        if mark:
            advice = comment_advice(line + 1, mark, path)
            warnings.warn(f"{advice} They are read as values.", stacklevel=2)
            return


def _first_cell(row: list[Any]) -> str:
    return str(row[0]) if row else ""


def _has_value(row: list[Any]) -> bool:
    return any(str(cell).strip() for cell in row)


def _as_text(row: list[Any]) -> list[str]:
    return [cell_text(cell) or "" for cell in row]


def _sheet_rows(book: CalamineWorkbook, path: Path, sheet: str | None) -> list[list[Any]]:
    names = book.sheet_names
    if sheet is None:
        candidates = _visible_sheets_with_cells(book) or names[:1]
    else:
        candidates = _sheets_called(sheet, names)
    if len(candidates) != 1:
        raise ValueError(f"{path} has the sheets {candidates or names}. Name one with --sheet.")
    return book.get_sheet_by_name(candidates[0]).to_python(skip_empty_area=False)


def _visible_sheets_with_cells(book: CalamineWorkbook) -> list[str]:
    visible = [
        sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
    ]
    return [name for name in visible if book.get_sheet_by_name(name).height > 0]


def _sheets_called(wanted: str, names: list[str]) -> list[str]:
    """The sheets with that name, or else the one with that number."""
    by_name = [name for name in names if fold_name(name) == fold_name(wanted)]
    if by_name:
        return by_name
    return [name for number, name in enumerate(names, start=1) if str(number) == wanted]


def _warn_of_formulas_without_values(content: io.BytesIO, path: Path) -> None:
    """Programs other than spreadsheets write them, and calamine reads them as empty cells."""
    address = _first_formula_without_value(content)
    if address is not None:
        warnings.warn(
            f"{path} has formulas with no stored value, as in cell {address}. "
            "They count as missing. Open and save it in a spreadsheet to compute them.",
            stacklevel=2,
        )


def _first_formula_without_value(content: io.BytesIO) -> str | None:
    """The address of such a cell, in any sheet."""
    if not zipfile.is_zipfile(content):
        return None
    with zipfile.ZipFile(content) as archive:
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        for name in sheets:
            match = _FORMULA_WITHOUT_VALUE.search(archive.read(name))
            if match:
                return match[1].decode()
    return None

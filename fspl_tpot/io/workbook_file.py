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
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import HEAD_LINES, find_header, fold_name
from fspl_tpot.io.loaded_file import LoadedFile, cell_text, frame_of
from fspl_tpot.io.table_file import naming_damage, read_bytes

_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, file_format: FileFormat) -> LoadedFile:
    """One sheet, without its title and its empty rows."""
    content, skipped = read_bytes(path), file_format.skip_rows or 0
    with naming_damage(path, "a workbook", CalamineError):
        rows = _sheet_rows(CalamineWorkbook.from_filelike(content), path, file_format.sheet)
    _warn_of_formulas_without_values(content, path)
    filled = [i for i in range(skipped, len(rows)) if any(str(cell).strip() for cell in rows[i])]
    lines = range(skipped, max(filled[:HEAD_LINES], default=-1) + 1)
    head = [[cell_text(cell) or "" for cell in rows[i]] for i in lines]
    names, first = find_header(head, lines, file_format, path)
    rows = [rows[i] for i in filled if i >= skipped + first]
    words = (cell for row in rows[:HEAD_LINES] for cell in row if isinstance(cell, str))
    file_format = replace(file_format, decimal=file_format.decimal or shown_decimal_mark(words))
    return LoadedFile(path, file_format, frame_of(rows, names))


def _sheet_rows(book: CalamineWorkbook, path: Path, sheet: str | None) -> list[list[Any]]:
    names = book.sheet_names
    if sheet is None:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        chosen = [name for name in shown if book.get_sheet_by_name(name).height] or names[:1]
    else:
        by_number = [name for number, name in enumerate(names, start=1) if str(number) == sheet]
        chosen = [name for name in names if fold_name(name) == fold_name(sheet)] or by_number
    if len(chosen) != 1:
        raise ValueError(f"{path} has the sheets {chosen or names}. Name one with --sheet.")
    return book.get_sheet_by_name(chosen[0]).to_python(skip_empty_area=False)


def _warn_of_formulas_without_values(content: io.BytesIO, path: Path) -> None:
    """Programs other than spreadsheets write them, and calamine reads them as empty cells."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        if cell := next(filter(None, map(_FORMULA_WITHOUT_VALUE.search, sheets)), None):
            warnings.warn(
                f"{path} has formulas with no stored value, as in cell {cell[1].decode()}. "
                "They count as missing. Open and save it in a spreadsheet to compute them.",
                stacklevel=2,
            )

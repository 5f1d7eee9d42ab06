"""Reading the formats that are loaded whole: workbooks and ARFF."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fspl_tpot.data.parsing import MISSING, shown_decimal_mark
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import HEAD_LINES, count_title_rows, fold_name, name_columns
from fspl_tpot.io.table_file import TableFile, open_bytes
from fspl_tpot.runtime.progress import Update

_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
#: liac-arff knows no dates, and would cut the fraction off a value in an "integer" column.
_ARFF_TYPE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(?:(date)|integer).*""")


class LoadedFile(TableFile):
    """Columns of Python objects, with None for an empty cell. A column may mix types."""

    def __init__(self, path: Path, file_format: FileFormat, cells: pd.DataFrame) -> None:
        self.path, self.format, self._cells = path, replace(file_format, sep=None), cells
        self.names = cells.columns.tolist()

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        yield pa.Table.from_arrays([self._to_arrow(self._cells[n]) for n in names], list(names))

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        columns = {name: _without_missing_words(cells) for name, cells in self._cells.items()}
        return pd.DataFrame(columns).infer_objects()

    def _to_arrow(self, cells: pd.Series) -> pa.Array:
        """One type. Numbers among text are written with the decimal mark that the text has."""
        typed = _without_missing_words(cells)
        kinds = set(map(type, typed.dropna()))
        if str not in kinds and (len(kinds) == 1 or kinds == {int, float}):
            return pa.array(typed, from_pandas=True)
        words = [cell for cell in cells if isinstance(cell, str)]
        decimal = self.format.decimal or shown_decimal_mark(words)
        return pa.array([cell_text(cell, decimal) for cell in cells], pa.string())


def cell_text(cell: Any, decimal: str | None = None) -> str | None:
    """A typed cell as a text file would hold it."""
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    cell = _whole_to_int(cell)
    return str(cell).replace(".", decimal) if decimal and isinstance(cell, float) else str(cell)


def _whole_to_int(cell: Any) -> Any:
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )


def _without_missing_words(cells: pd.Series) -> pd.Series:
    return cells if cells.dtype == "category" else cells.mask(cells.isin(MISSING))


def _frame(rows: list[list[Any]], names: list[str]) -> pd.DataFrame:
    cells = [[None if cell == "" else _whole_to_int(cell) for cell in row] for row in rows]
    return pd.DataFrame(cells, columns=names, dtype=object)


def read_workbook(path: Path, file_format: FileFormat) -> LoadedFile:
    """One sheet, without its title and its empty rows."""
    with open_bytes(path) as (file, _):
        content = io.BytesIO(file.read())
    try:
        rows = _sheet_rows(CalamineWorkbook.from_filelike(content), path, file_format.sheet)
    except CalamineError as error:
        raise ValueError(f"{path} is damaged, locked or not a workbook: {error}") from error
    _warn_of_formulas_without_values(content, path)
    rows = [row for row in rows[file_format.skip_rows :] if any(str(c).strip() for c in row)]
    if not rows:
        raise ValueError(f"{path} is empty.")
    head = [[cell_text(cell) or "" for cell in row] for row in rows[:HEAD_LINES]]
    start = count_title_rows(head, file_format)
    names = name_columns(head[start], file_format, path)
    words = (cell for row in rows[start + 1 : HEAD_LINES] for cell in row if isinstance(cell, str))
    file_format = replace(file_format, decimal=file_format.decimal or shown_decimal_mark(words))
    return LoadedFile(path, file_format, _frame(rows[start + file_format.header :], names))


def _sheet_rows(book: CalamineWorkbook, path: Path, sheet: str | None) -> list[list[Any]]:
    names = book.sheet_names
    if sheet is None:
        shown = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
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
        for name in archive.namelist():
            if "worksheets/" in name and (
                cell := _FORMULA_WITHOUT_VALUE.search(archive.read(name))
            ):
                warnings.warn(
                    f"{path} has formulas with no stored value, as in cell {cell[1].decode()}. "
                    "They count as missing. Open and save it in a spreadsheet to compute them.",
                    stacklevel=2,
                )
                return


def read_arff(path: Path, file_format: FileFormat) -> LoadedFile:
    """A dense or sparse ARFF file. A nominal attribute is a category, even if it lists numbers."""
    import arff

    with open_bytes(path) as (file, _):
        text = io.TextIOWrapper(file, file_format.encoding).read()
    try:
        content = arff.loads(_ARFF_TYPE.sub(lambda m: m[1] + ("string" if m[2] else "real"), text))
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"{path} is not ARFF that can be read: {error}") from error
    frame = _frame(content["data"], [name for name, _ in content["attributes"]])
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return LoadedFile(path, file_format, frame.astype(dict.fromkeys(nominal, "category")))

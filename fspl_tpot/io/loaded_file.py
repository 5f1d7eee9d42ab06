"""A file that is loaded whole, because its format cannot be read in parts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fspl_tpot.data.parsing import MISSING, shown_decimal_mark
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.missing_words import blank_frame
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.runtime.progress import Update

#: Below this size, a float holds every integer exactly.
_EXACT_INTEGER_LIMIT = 2**53


class LoadedFile(TableFile):
    """Typed columns, or columns of Python objects, which may mix types."""

    def __init__(self, path: Path, file_format: FileFormat, cells: pd.DataFrame) -> None:
        self.path = path
        self.format = replace(file_format, sep=None)
        self.names = cells.columns.tolist()
        self._cells = blank_frame(cells, file_format)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        columns = [self._to_arrow(self._cells[name]) for name in names]
        yield pa.table(columns, list(names))

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        columns = {name: _without_missing_words(cells) for name, cells in self._cells.items()}
        return pd.DataFrame(columns).infer_objects()

    def _to_arrow(self, cells: pd.Series) -> pa.Array:
        """A column of one type. Numbers among text are written with the text's decimal mark."""
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
            return pa.array(cells)
        typed = _without_missing_words(cells)
        kinds = set(map(type, typed.dropna()))
        has_one_type = len(kinds) == 1 or kinds == {int, float}
        if has_one_type and str not in kinds:
            return pa.array(typed, from_pandas=True)
        words = [cell for cell in cells if isinstance(cell, str)]
        decimal = self.format.decimal or shown_decimal_mark(words)
        return pa.array([cell_text(cell, decimal) for cell in cells], pa.string())


def cell_text(cell: Any, decimal: str | None = None) -> str | None:
    """A typed cell as a text file would hold it."""
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    cell = _whole_to_int(cell)
    if decimal and isinstance(cell, float):
        return str(cell).replace(".", decimal)
    return str(cell)


def frame_of(rows: list[list[Any]], names: list[str]) -> pd.DataFrame:
    """Columns of Python objects, with None for an empty cell."""
    cells = []
    for row in rows:
        cells.append([None if cell == "" else _whole_to_int(cell) for cell in row])
    return pd.DataFrame(cells, columns=names, dtype=object)


def _whole_to_int(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_INTEGER_LIMIT:
        return int(cell)
    return cell


def _without_missing_words(cells: pd.Series) -> pd.Series:
    if cells.dtype in (object, "str", "string"):
        return cells.mask(cells.isin(MISSING))
    return cells

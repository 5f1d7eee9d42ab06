"""Writing separated values that read back as the same cells, and that no spreadsheet runs.

Python's ``csv`` leaves a carriage return unquoted, and pyarrow's writer quotes every text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.io.file_format import SEPARATORS

#: A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
#: A number starts like a formula, and is harmless.
_SIGNED_NUMBER = re.compile(r"[+-][\d.,\s]*([eE][+-]?\d+)?%?")
#: A number such as ``1,5``.
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


def spreadsheet_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or not value.startswith(_FORMULA_STARTS):
        return value
    if _SIGNED_NUMBER.fullmatch(value):
        return value
    return f"'{value}"


def write_text(names: Sequence[str], blocks: Iterable[pa.Array], file: IO[bytes], sep: str) -> None:
    """Write cells that come row after row, in UTF-8, with ``spreadsheet_text`` for each."""
    width = len(names)
    header = pa.array(names, pa.string())
    file.write(_join(_escape(header, width, sep), width, sep))
    for block in blocks:
        if len(block) > 0:
            file.write(_join(_escape(block, width, sep), width, sep))


def to_block(table: pa.Table) -> pa.Array:
    """A table's cells as text, row after row."""
    by_column = pa.concat_arrays([_to_text(column) for column in table.columns]).fill_null("")
    positions = np.arange(len(by_column)).reshape(table.num_columns, -1)
    return by_column.take(positions.T.ravel())


def _to_text(column: pa.ChunkedArray) -> pa.Array:
    values = column.combine_chunks()
    kind = column.type
    if kind == pa.string():
        return values
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return pa.array(values.cast(pa.string()))
    cells = column.to_pandas(integer_object_nulls=True).astype("string")
    return pa.array(cells.to_numpy(object, na_value=None), pa.string())


def _escape(cells: pa.Array, width: int, sep: str) -> pa.Array:
    """The cells as the file holds them. Most are numbers or plain words, and never reach Python."""
    is_plain = pc.match_substring_regex(cells, _plain_pattern(width, sep))
    needs_check = pc.invert(is_plain)
    if not pc.any(needs_check).as_py():
        return cells
    distinct = cells.filter(needs_check).dictionary_encode()
    escaped = pa.array(_escape_each(distinct.dictionary.to_pylist(), width, sep), pa.string())
    return pc.replace_with_mask(cells, needs_check, escaped.take(distinct.indices))


def _plain_pattern(width: int, sep: str) -> str:
    """A regular expression for cells that are sure to need neither quotes nor an apostrophe."""
    if sep.isalnum() or sep in "_.:/+-":
        # A number or a word could hold this separator, so the pattern matches nothing.
        return r"[^\s\S]"
    decimal_marks = ".," if _allows_decimal_comma(width, sep) else "."
    number = rf"-?\d+([{decimal_marks}]\d+)?(e[+-]\d+)?"
    word = r"\w[\w.:/-]*"
    if width > 1:
        return f"^({number}|{word})?$"
    return f"^({number}|{word})$"


def _allows_decimal_comma(width: int, sep: str) -> bool:
    """Whether ``1,5`` can go without quotes, because each line shows another separator."""
    return width > 1 and sep in ";\t|"


def _escape_each(cells: Iterable[str], width: int, sep: str) -> Iterator[str]:
    """Each cell, with an apostrophe and with quotes where it needs them."""
    # Any separator is quoted, since a reader has to detect which one the file has.
    special = re.compile(f'^[ \ufeff]|["\r\n{re.escape(SEPARATORS + sep)}]')
    allows_decimal_comma = _allows_decimal_comma(width, sep)

    def needs_quotes(cell: str) -> bool:
        if special.search(cell):
            return not (allows_decimal_comma and _DECIMAL_COMMA.fullmatch(cell))
        # In a single column, an empty cell would be an empty line, and words would be columns.
        return width == 1 and (cell == "" or " " in cell)

    for cell in map(spreadsheet_text, cells):
        if needs_quotes(cell):
            yield '"' + cell.replace('"', '""') + '"'
        else:
            yield cell


def _join(cells: pa.Array, width: int, sep: str) -> pa.Buffer:
    """The lines for cells that come row after row."""
    row_starts = np.arange(0, len(cells) + 1, width)
    rows = pa.ListArray.from_arrays(row_starts, cells)
    lines = pc.binary_join(rows, sep)
    # An empty line at the end gives the last row its line break.
    lines = pa.concat_arrays([lines, pa.array([""])])
    all_lines = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(all_lines, "\n")[0].as_buffer()

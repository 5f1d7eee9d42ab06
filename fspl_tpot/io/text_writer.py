"""Writing separated values that read back as the same cells, and that no spreadsheet runs.

Python's ``csv`` leaves a carriage return unquoted, and pyarrow's writer quotes every text.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.io.file_format import SEPARATORS

_SIGNED_NUMBER = re.compile(r"[+-][\d.,\s]*([eE][+-]?\d+)?%?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


def spreadsheet_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky and not _SIGNED_NUMBER.fullmatch(value) else value


def write_text(names: Sequence[str], blocks: Iterable[pa.Array], file: IO[bytes], sep: str) -> None:
    """Write cells that come row after row, in UTF-8, with ``spreadsheet_text`` for each."""
    for cells in chain([pa.array(names, pa.string())], filter(len, blocks)):
        file.write(_join(cells, len(names), sep))


def to_block(table: pa.Table) -> pa.Array:
    """A table's cells as text, row after row."""
    cells = pa.concat_arrays([_to_text(column) for column in table.columns]).fill_null("")
    return cells.take(np.arange(len(cells)).reshape(table.num_columns, -1).T.ravel())


def _to_text(column: pa.ChunkedArray) -> pa.Array:
    values, kind = column.combine_chunks(), column.type
    if kind == pa.string():
        return values
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return pa.array(values.cast(pa.string()))
    cells = column.to_pandas(integer_object_nulls=True).astype("string")
    return pa.array(cells.to_numpy(object, na_value=None), pa.string())


def _join(cells: pa.Array, width: int, sep: str) -> pa.Buffer:
    """The lines for cells that come row after row."""
    # Any separator is quoted, since a reader has to detect which one the file has.
    special = re.compile(f'^[ \ufeff]|["\r\n{re.escape(SEPARATORS + sep)}]')

    def escape(cell: str) -> str:
        cell = spreadsheet_text(cell)
        is_quoted = special.search(cell) or (width == 1 and (" " in cell or not cell))
        if not is_quoted or (sep in ";\t|" and width > 1 and _DECIMAL_COMMA.fullmatch(cell)):
            return cell
        return '"' + cell.replace('"', '""') + '"'

    # Numbers and plain words, which are most cells, never reach Python.
    comma = "," if sep in ";\t|" and width > 1 else ""
    plain = rf"^(-?\d+([.{comma}]\d+)?(e[+-]\d+)?|\w[\w.:/-]*){'?' if width > 1 else ''}$"
    if sep.isalnum() or sep in "_.:/+-":
        plain = r"[^\s\S]"
    others = pc.invert(pc.match_substring_regex(cells, plain))
    if pc.any(others).as_py():
        distinct = cells.filter(others).dictionary_encode()
        escaped = pa.array(map(escape, distinct.dictionary.to_pylist()), pa.string())
        cells = pc.replace_with_mask(cells, others, escaped.take(distinct.indices))
    lines = pc.binary_join(
        pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, width), cells), sep
    )
    ended = pa.concat_arrays([lines, pa.array([""])])
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "\n")[0].as_buffer()

"""Working on the cells of a text file in blocks.

A *block* is one Arrow array with the cells of some whole rows, row after row. Its cost does not
depend on the number of columns, where an Arrow table takes kilobytes for each. A block does not
know how many columns it has, so the functions here are told its ``width``.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.data.parsing import MISSING

#: A number that pyarrow can cast to a float, once a plus sign is taken off.
_FLOAT = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


def take_columns(block: pa.Array, width: int, positions: Sequence[int] | np.ndarray) -> pa.Array:
    """The block of some of the columns."""
    row_starts = np.arange(0, len(block), width)
    cell_positions = row_starts[:, None] + positions
    return block.take(cell_positions.ravel())


def take_block_rows(block: pa.Array, width: int, rows: np.ndarray) -> pa.Array:
    """The block of some of the rows."""
    cell_positions = rows[:, None] * width + np.arange(width)
    return block.take(cell_positions.ravel())


def turn(block: pa.Array, width: int) -> pa.Array:
    """The block whose rows are the columns of this one."""
    positions = np.arange(len(block)).reshape(-1, width)
    return block.take(positions.T.ravel())


def side_by_side(left: pa.Array, right: pa.Array, n_rows: int) -> pa.Array:
    """The block with the columns of two blocks."""
    positions = np.arange(len(left) + len(right))
    left_rows = positions[: len(left)].reshape(n_rows, -1)
    right_rows = positions[len(left) :].reshape(n_rows, -1)
    return pa.concat_arrays([left, right]).take(np.hstack([left_rows, right_rows]).ravel())


def to_table(block: pa.Array, names: Sequence[str]) -> pa.Table:
    """The block's columns, with null for an empty cell."""
    width = len(names)
    cells = null_where(block, [""])
    columns = [take_columns(cells, width, [position]) for position in range(width)]
    return pa.table(columns, list(names))


def all_match(block: pa.Array, width: int, pattern: str) -> np.ndarray:
    """For each column, whether all cells that are not null match."""
    matches = pc.match_substring_regex(block, pattern).fill_null(True)
    by_row = np.reshape(matches, (-1, width))
    return np.all(by_row, axis=0)


def any_match(block: pa.Array, width: int, pattern: str) -> np.ndarray:
    """For each column of a block without nulls, whether any cell matches."""
    matches = pc.match_substring_regex(block, pattern)
    by_row = np.reshape(matches, (-1, width))
    return np.any(by_row, axis=0)


def null_where(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    """The cells, with null in place of any of ``words``."""
    return pc.if_else(pc.is_in(cells, pa.array(words)), None, cells)


def to_objects(block: pa.Array, is_wanted: np.ndarray) -> np.ndarray:
    """A matrix of Python strings for the wanted columns, with NaN for a missing value."""
    width = len(is_wanted)
    cells = take_columns(block, width, np.flatnonzero(is_wanted))
    cells = null_where(cells, MISSING)
    # pandas' conversion makes one Python object for each distinct text.
    objects = cells.to_pandas().to_numpy(dtype=object, na_value=np.nan)
    return objects.reshape(len(block) // width, -1)


def to_floats(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which cells are plain numbers or missing."""
    if decimal == ",":
        # A point then marks thousands. It is spoilt, so that 1.200 is not read as 1.2.
        cells = pc.replace_substring(cells, ".", ";")
        cells = pc.replace_substring(cells, ",", ".")

    # Most blocks hold nothing but numbers, and then one cast is enough.
    with suppress(pa.ArrowInvalid):
        numbers = np.asarray(cells.cast(pa.float64()))
        return numbers, np.ones(len(cells), dtype=bool)

    cells = null_where(pc.ascii_trim(cells, " \t"), MISSING)
    is_number = pc.match_substring_regex(cells, _FLOAT).fill_null(True)
    cells = pc.if_else(is_number, cells, None)
    cells = pc.ascii_ltrim(cells, "+")
    return np.asarray(cells.cast(pa.float64())), np.asarray(is_number)

"""Reading a text file with separated values.

A *block* is one Arrow array with the cells of some whole rows, row after row. Its cost does not
depend on the number of columns, where an Arrow table takes kilobytes for each.
"""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.data.parsing import MISSING, MISSING_NUMBER
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.table_file import TableFile, open_bytes
from fspl_tpot.io.text_layout import ROW_NAME, detect_layout
from fspl_tpot.io.text_rows import split_plain, split_rows
from fspl_tpot.runtime.progress import Update

_FLOAT = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
#: Leading zeros and long identifiers do not match, so a typed copy keeps them as text.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})([%s]\d+)?([eE][+-]?\d\d?)?$"
_BLOCK_CELLS, _BLOCKS_PER_BATCH, _BLOCK_CHARACTERS = 250_000, 12, 1 << 21


class TextFile(TableFile):
    """A CSV, a TSV or the like, possibly compressed."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        with open_bytes(path) as (content, _):
            text = io.TextIOWrapper(content, file_format.encoding, newline="")
            layout = detect_layout(text, file_format, path)
        self.format, self.names, self._first_line, has_row_names = layout
        self.path, self.unlisted = path, ROW_NAME if has_row_names else None

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        wanted, width = pd.Index(self.names).get_indexer(names), len(self.names)
        with open_bytes(self.path) as (content, file):
            text = io.TextIOWrapper(content, self.format.encoding, newline="")
            start, sep = len(list(islice(text, self._first_line))), self.format.sep or ","
            while (lines := text.readlines(_BLOCK_CHARACTERS)) and (
                block := split_plain(lines, sep, width)
            ):
                start += len(lines)
                update(file.tell(), self.path.stat().st_size)
                yield _take(block, width, wanted)
            rows = split_rows(chain(lines, text), self.format, width, start, self.path)
            while cells := list(chain.from_iterable(islice(rows, _BLOCK_CELLS // width + 1))):
                update(file.tell(), self.path.stat().st_size)
                yield _take(pa.array(cells, pa.string()), width, wanted)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        blocks, width = self.text_blocks(names, update), len(names)
        while group := list(islice(blocks, _BLOCKS_PER_BATCH)):
            cells = _null_where(pa.concat_arrays(group), [""])
            yield pa.table([_take(cells, width, [i]) for i in range(width)], list(names))

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """The columns in which all cells are plain numbers become numbers."""
        decimal, width = self.format.decimal or ".", len(names)
        is_number, is_whole, is_empty = np.ones((3, width), dtype=bool)
        for block in self.text_blocks(names, update):
            cells = _null_where(block, MISSING)
            is_number &= _all_match(cells, width, _PLAIN_NUMBER % decimal)
            is_whole &= _all_match(cells, width, r"^-?\d+$")
            is_empty &= _all_match(cells, width, "^$")
        for batch in self.batches(names, update):
            columns = batch.columns
            for i in np.flatnonzero(is_number & ~is_empty):
                plain = pc.replace_substring(_null_where(columns[i], MISSING), decimal, ".")
                columns[i] = plain.cast("int64" if is_whole[i] else "float64")
            yield pa.table(columns, list(names))

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        names, width = pd.Index(self.names), len(self.names)
        is_text = names.isin([*as_text, self.unlisted])
        is_whole, has_zeros = np.ones(width, dtype=bool), np.zeros(width, dtype=bool)
        numbers, text, n_rows = np.empty((self._most_rows(), width), order="F"), [], 0
        for block in self.text_blocks(names, update):
            positions, count = np.flatnonzero(~is_text), len(block) // width
            values, is_number = _to_floats(_take(block, width, positions), self.format.decimal)
            numbers[n_rows : n_rows + count, positions] = values = values.reshape(count, -1)
            is_text[positions] = ~is_number.reshape(count, -1).all(axis=0)
            is_whole[positions] &= ((values == np.rint(values)) & (abs(values) < 2**63)).all(axis=0)
            if not n_rows:  # 1.0 is a float, even where all numbers of its column are whole.
                is_whole &= _all_match(block[:width], width, "^[^.,eE]*$")
            has_zeros |= _any_leading_zero(block, width)
            text.append(_to_objects(block, is_text | has_zeros))
            n_rows += count
        if not n_rows:
            return pd.DataFrame(columns=names)
        if len({part.shape[1] for part in text}) > 1:  # A column held plain numbers at first.
            text = [_to_objects(b, is_text | has_zeros) for b in self.text_blocks(names, update)]
        written = pd.DataFrame(np.concatenate(text), None, names[is_text | has_zeros], object)
        codes = [n for n in names[has_zeros].difference(list(as_text)) if _are_codes(written[n])]
        is_text |= (is_code := names.isin(codes))
        parts = [written[names[is_text & ~is_code]], written[codes].astype("category")]
        parts += _number_frames(numbers[:n_rows], names, ~is_text & is_whole, ~is_text & ~is_whole)
        return pd.concat(parts, axis=1)[names]

    def _most_rows(self) -> int:
        """Count the lines, and stop as soon as they are past the limit or the memory."""
        count = 1
        with open_bytes(self.path) as (content, _):
            text = io.TextIOWrapper(content, self.format.encoding)
            while chunk := text.read(1 << 20):
                count += chunk.count("\n")
                n_cells = (count - 1 - self._first_line) * len(self.names)
                check_size(n_cells, MAX_CELLS, "cells or more", "Save the table as Parquet")
                np.empty((count, len(self.names)))  # Reserved and never touched, so it is free.
        return count


def _take(block: pa.Array, width: int, positions: Sequence[int] | np.ndarray) -> pa.Array:
    """The block of some of the columns."""
    return block.take((np.arange(0, len(block), width)[:, None] + positions).ravel())


def _all_match(block: pa.Array, width: int, pattern: str) -> np.ndarray:
    """For each column, whether all cells that are not null match."""
    matches = pc.match_substring_regex(block, pattern).fill_null(True)
    return np.all(np.reshape(matches, (-1, width)), axis=0)


def _any_leading_zero(block: pa.Array, width: int) -> np.ndarray:
    return np.any(np.reshape(pc.match_substring_regex(block, r"^[+-]?0\d"), (-1, width)), axis=0)


def _are_codes(cells: pd.Series) -> bool:
    """Whether these are integers that only leading zeros tell apart, such as 01 and 1."""
    known = {cell.strip().lower() for cell in cells.dropna().unique()} - MISSING_NUMBER
    are_integers = all(re.fullmatch(r"[+-]?\d{1,99}", cell) for cell in known)
    return are_integers and len(set(map(int, known))) < len(known)


def _to_objects(block: pa.Array, wanted: np.ndarray) -> np.ndarray:
    cells = _null_where(_take(block, len(wanted), np.flatnonzero(wanted)), MISSING)
    # pandas' conversion makes one Python object for each distinct text.
    objects = cells.to_pandas().to_numpy(dtype=object, na_value=np.nan)
    return objects.reshape(len(block) // len(wanted), -1)


def _number_frames(
    numbers: np.ndarray, names: pd.Index, is_integer: np.ndarray, is_float: np.ndarray
) -> Iterator[pd.DataFrame]:
    """The integers, and then the floats, which move to the left of ``numbers`` to spare a copy."""
    yield pd.DataFrame(numbers[:, is_integer].astype("int64"), None, names[is_integer], copy=False)
    for new, old in enumerate(np.flatnonzero(is_float).tolist()):
        numbers[:, new] = numbers[:, old]
    yield pd.DataFrame(numbers[:, : is_float.sum()], None, names[is_float], copy=False)


def _null_where(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(words)), None, cells)


def _to_floats(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which cells are plain numbers or missing."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ";"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float64())), np.ones(len(cells), dtype=bool)
    cells = _null_where(pc.ascii_trim(cells, " \t"), MISSING)
    is_number = pc.match_substring_regex(cells, _FLOAT).fill_null(True)
    plain = pc.ascii_ltrim(pc.if_else(is_number, cells, None), "+")
    return np.asarray(plain.cast(pa.float64())), np.asarray(is_number)

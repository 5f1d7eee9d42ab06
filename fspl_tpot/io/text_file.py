"""Reading a text file with separated values, in the blocks that ``text_blocks`` describes."""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.data.parsing import MISSING
from fspl_tpot.io.comments import is_comment, suspected_mark
from fspl_tpot.io.file_access import open_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.missing_words import blank_block
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.io.text_blocks import all_match, null_where, take_columns, to_table
from fspl_tpot.io.text_frame import FrameBuilder
from fspl_tpot.io.text_layout import ROW_NAME, detect_layout
from fspl_tpot.io.text_rows import split_plain, split_rows
from fspl_tpot.runtime.progress import Update

#: A number, with ``%s`` for its decimal mark. Leading zeros and long identifiers do not match, so
#: a typed copy keeps them as text.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})([%s]\d+)?([eE][+-]?\d\d?)?$"
#: About how large a block of plain lines is, which pyarrow splits.
_BLOCK_CHARACTERS = 1 << 21
#: About how large a block of any other lines is, which Python's ``csv`` splits.
_BLOCK_CELLS = 250_000
#: How many blocks make one Arrow table.
_BLOCKS_PER_BATCH = 12
#: How much is read at once while the lines are counted.
_CHUNK_CHARACTERS = 1 << 20


class TextFile(TableFile):
    """A CSV, a TSV or the like, possibly compressed."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        with open_bytes(path) as (content, _):
            text = io.TextIOWrapper(content, file_format.encoding, newline="")
            layout = detect_layout(text, file_format, path)
        self.path = path
        self.format = layout.format
        self.names = layout.names
        self.unlisted = ROW_NAME if layout.has_row_names else None
        self._lines_above_values = layout.lines_above_values

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        positions = pd.Index(self.names).get_indexer(names)
        with open_bytes(self.path) as (content, file):
            text = io.TextIOWrapper(content, self.format.encoding, newline="")
            for block in self._blocks_of_all_columns(text):
                update(file.tell(), self.path.stat().st_size)
                cells = take_columns(block, len(self.names), positions)
                yield blank_block(cells, self.format)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        blocks = self.text_blocks(names, update)
        while group := list(islice(blocks, _BLOCKS_PER_BATCH)):
            yield to_table(pa.concat_arrays(group), names)

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """The columns in which all cells are plain numbers become numbers."""
        decimal = self.format.decimal or "."
        types = number_types(self.text_blocks(names, update), len(names), decimal)
        for batch in self.batches(names, update):
            yield with_number_types(batch, types, decimal)

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        names = pd.Index(self.names)
        is_text = names.isin([*as_text, self.unlisted])
        builder = FrameBuilder(names, is_text, self._max_rows(), self.format.decimal)
        for block in self.text_blocks(names, update):
            builder.add(block)
        if builder.n_rows == 0:
            return pd.DataFrame(columns=names)
        if builder.lacks_early_text():
            builder.replace_text(self.text_blocks(names, update))
        return builder.finish(as_text)

    def _blocks_of_all_columns(self, text: io.TextIOWrapper) -> Iterator[pa.Array]:
        """Split the quick way while the lines are plain, and all the rest with ``csv``."""
        width = len(self.names)
        lines_above = list(islice(text, self._lines_above_values))
        n_lines_done = len(lines_above)

        while lines := text.readlines(_BLOCK_CHARACTERS):
            block = self._split_quickly(lines)
            if block is None:
                break
            n_lines_done += len(lines)
            yield block

        rows = split_rows(chain(lines, text), self.format, width, n_lines_done, self.path)
        rows_per_block = _BLOCK_CELLS // width + 1
        while cells := list(chain.from_iterable(islice(rows, rows_per_block))):
            yield pa.array(cells, pa.string())

    def _split_quickly(self, lines: list[str]) -> pa.Array | None:
        """None unless the lines are plain, and none of them may be an unannounced comment."""
        if any(suspected_mark(line, self.format) for line in lines):
            return None
        rows = [line for line in lines if not is_comment(line, self.format)]
        if not rows:
            return None
        return split_plain(rows, self.format.sep or ",", len(self.names))

    def _max_rows(self) -> int:
        """Count the lines, and stop as soon as they are past the limit or the memory."""
        width = len(self.names)
        n_lines = 1  # The last line may have no line break.
        with open_bytes(self.path) as (content, _):
            text = io.TextIOWrapper(content, self.format.encoding)
            while chunk := text.read(_CHUNK_CHARACTERS):
                n_lines += chunk.count("\n")
                n_cells = (n_lines - 1 - self._lines_above_values) * width
                check_size(n_cells, MAX_CELLS, "cells or more", "Save the table as Parquet")
                # This raises MemoryError early. Memory that is never touched costs nothing.
                np.empty((n_lines, width))
        return n_lines


def number_types(blocks: Iterable[pa.Array], width: int, decimal: str) -> dict[int, str]:
    """The position and the type of each column of plain numbers."""
    is_number = np.ones(width, dtype=bool)
    is_whole = np.ones(width, dtype=bool)
    is_empty = np.ones(width, dtype=bool)
    for block in blocks:
        cells = null_where(block, MISSING)
        is_number &= all_match(cells, width, _PLAIN_NUMBER % decimal)
        is_whole &= all_match(cells, width, r"^-?\d+$")
        is_empty &= all_match(cells, width, "^$")
    positions = np.flatnonzero(is_number & ~is_empty).tolist()
    return {position: "int64" if is_whole[position] else "float64" for position in positions}


def with_number_types(batch: pa.Table, types: dict[int, str], decimal: str) -> pa.Table:
    """A batch of text, with the columns that ``number_types`` found as numbers."""
    columns = batch.columns
    for position, number_type in types.items():
        cells = null_where(columns[position], MISSING)
        cells = pc.replace_substring(cells, decimal, ".")
        columns[position] = cells.cast(number_type)
    return pa.table(columns, batch.column_names)

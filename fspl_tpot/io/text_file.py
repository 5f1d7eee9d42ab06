"""Reading a text file with separated values."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.data.parsing import MISSING
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.table_file import TableFile, open_bytes
from fspl_tpot.io.text_layout import ROW_NAMES, detect_layout
from fspl_tpot.io.text_rows import RowSplitter
from fspl_tpot.runtime.progress import Update

_FLOAT = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_BLOCKS_PER_BATCH = 8
_NULL = pa.scalar(None, pa.string())


class TextFile(TableFile):
    """A CSV, a TSV or the like, possibly compressed."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        self.path, self.format = path, file_format
        with self._open() as (text, _):
            layout = detect_layout(text, file_format, path)
        self.format, self.names, self._first_line = layout.format, layout.names, layout.first_line
        self.row_names = ROW_NAMES if layout.has_row_names else None

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        blocks, width = self.text_blocks(names, update), len(names)
        while group := list(islice(blocks, _BLOCKS_PER_BATCH)):
            cells = _null_where(pa.concat_arrays(group), [""])
            columns = [cells.take(np.arange(i, len(cells), width)) for i in range(width)]
            yield pa.Table.from_arrays(columns, list(names))

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        positions = pd.Index(self.names).get_indexer(names)
        for block in self._blocks(update):
            yield block.take(
                (np.arange(0, len(block), len(self.names))[:, None] + positions).ravel()
            )

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        names = pd.Index(self.names)
        is_text = names.isin([*as_text, self.row_names])
        numbers = np.empty((self._most_rows(), len(names)), order="F")
        has_fraction = np.zeros(len(names), dtype=bool)
        text, n_rows = [], 0
        for block in self._blocks(update):
            positions, count = np.flatnonzero(~is_text), len(block) // len(names)
            cells = self._take(block, positions)
            values, is_number = _to_floats(cells, self.format.decimal)
            numbers[n_rows : n_rows + count, positions] = values.reshape(-1, count).T
            is_text[positions] = ~is_number.reshape(-1, count).all(axis=1)
            if not n_rows:  # 1.0 is a float, even where all numbers of its column are whole.
                first = self._take(block[: len(names)], np.arange(len(names)))
                has_fraction = np.asarray(pc.match_substring_regex(first, "[.,eE]"))
            text.append(self._take_text(block, is_text))
            n_rows += count
        if len({part.shape[1] for part in text}) > 1:  # A column held numbers at first.
            text = [self._take_text(block, is_text) for block in self._blocks(update)]
        if not n_rows:
            return pd.DataFrame(columns=names)
        return _assemble(names, numbers[:n_rows], np.concatenate(text), is_text, has_fraction)

    @contextmanager
    def _open(self, newline: str | None = "") -> Iterator[tuple[IO[str], IO[bytes]]]:
        with open_bytes(self.path) as (content, file):
            yield io.TextIOWrapper(content, self.format.encoding, newline=newline), file

    def _blocks(self, update: Update) -> Iterator[pa.Array]:
        with self._open() as (text, file):
            size, width = self.path.stat().st_size, len(self.names)
            for block in RowSplitter(text, self.format, width, self._first_line, self.path):
                update(file.tell(), size)
                yield block

    def _most_rows(self) -> int:
        """Count the lines, and stop as soon as they are past the limit or the memory."""
        count = 1
        with self._open(newline=None) as (text, _):
            while chunk := text.read(1 << 20):
                count += chunk.count("\n")
                n_cells = (count - 1 - self._first_line) * len(self.names)
                check_size(n_cells, MAX_CELLS, "cells or more", "Save the table as Parquet")
                np.empty((count, len(self.names)))  # Reserved and never touched, so it is free.
        return count

    def _take(self, block: pa.Array, positions: np.ndarray) -> pa.Array:
        """The cells of some columns, column after column."""
        return block.take((positions[:, None] + np.arange(0, len(block), len(self.names))).ravel())

    def _take_text(self, block: pa.Array, columns: np.ndarray) -> np.ndarray:
        cells = _null_where(self._take(block, np.flatnonzero(columns)), MISSING)
        # pandas' conversion makes one Python object for each distinct text.
        objects = cells.to_pandas().to_numpy(dtype=object, na_value=np.nan)
        return objects.reshape(-1, len(block) // len(self.names)).T


def _null_where(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(words)), _NULL, cells)


def _to_floats(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which cells are plain numbers or missing."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ";"), ",", ".")
    for clean in (lambda same: same, lambda raw: _null_where(pc.ascii_trim(raw, " \t"), MISSING)):
        cells = clean(cells)
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64())), np.ones(len(cells), dtype=bool)
    is_number = pc.match_substring_regex(cells, _FLOAT).fill_null(True)
    plain = pc.ascii_ltrim(pc.if_else(is_number, cells, _NULL), "+")
    return np.asarray(plain.cast(pa.float64())), np.asarray(is_number)


def _assemble(
    names: pd.Index,
    numbers: np.ndarray,
    text: np.ndarray,
    is_text: np.ndarray,
    is_float: np.ndarray,
) -> pd.DataFrame:
    """One block each of floats, integers and text."""
    is_integer = ~is_text & ~is_float
    for rows in np.array_split(numbers, 1 + numbers.size // 1_000_000):
        values = rows[:, is_integer]
        is_integer[is_integer] = ((values == np.rint(values)) & (abs(values) < 2**63)).all(axis=0)
    is_float = ~is_text & ~is_integer
    parts = [
        pd.DataFrame(
            numbers[:, is_integer].astype(np.int64), columns=names[is_integer], copy=False
        ),
        pd.DataFrame(text, columns=names[is_text], dtype=object, copy=False),
    ]
    for new, old in enumerate(np.flatnonzero(is_float).tolist()):  # In place, to spare a copy.
        if new != old:
            numbers[:, new] = numbers[:, old]
    parts.append(pd.DataFrame(numbers[:, : is_float.sum()], columns=names[is_float], copy=False))
    return pd.concat(parts, axis=1)[names]

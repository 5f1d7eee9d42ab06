"""What every format's reader offers, and a view of some of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import find_column
from fspl_tpot.io.text_blocks import take_block_rows
from fspl_tpot.io.text_writer import to_block
from fspl_tpot.runtime.progress import Update, no_update

#: About how many cells are in memory at once when a file is read in batches.
BATCH_CELLS = 4_000_000


class TableFile(ABC):
    """A file whose format and column names are known. Its rows are read on demand."""

    path: Path
    format: FileFormat  #: as given, completed by what was detected
    names: list[str]
    #: A column that the header does not list, such as R's row names. It is read only on request.
    unlisted: str | None = None
    #: The column with the samples' names, where one is known. Every output has it.
    sample_column: str | None = None
    #: Whether the file has ``n_rows`` and ``load_part``, so that it need not be loaded whole.
    reads_parts: bool = False
    n_rows: int

    @abstractmethod
    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """Some columns, with their cells exactly as they are stored."""

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """Some columns, for a copy in a format that has types."""
        return self.batches(names, update)

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        """Some columns as text: in each array, the cells of some rows, row after row."""
        return map(to_block, self.batches(names, update))

    @abstractmethod
    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        """All columns. In a text file, those that hold numbers are parsed unless ``as_text``."""

    def expect(self, names: Collection[str]) -> None:  # noqa: B027
        """Add those of ``names`` that the format leaves out where they are all zero."""

    def expect_numbers(self, names: Collection[str]) -> None:  # noqa: B027
        """Read these columns as their numbers, even if the file has labels for those."""

    def assume(self, spelling: Mapping[str, Any]) -> None:
        """Set those fields of the format that were neither given nor detected."""
        unknown = [name for name in spelling if getattr(self.format, name) is None]
        self.format = replace(self.format, **{name: spelling[name] for name in unknown})

    def find(self, name: str) -> str:
        """The file's own spelling of a column's name."""
        return find_column(self.names, name)

    def decimal_of(self, name: str) -> str | None:
        """The decimal mark with which a column is written."""
        return self.format.decimal

    def take(self, rows: np.ndarray) -> "TableFile":
        """The file with only the rows at these ascending positions."""
        return SomeRows(self, rows)

    def load_part(
        self,
        names: Sequence[str],
        rows: np.ndarray | None = None,
        *,
        exact: Collection[str] = (),
        update: Update = no_update,
    ) -> pd.DataFrame:
        """Some columns, at the ascending positions ``rows`` or else whole."""
        raise NotImplementedError(f"{self.path} can only be loaded whole.")


class SomeRows(TableFile):
    """Another file's rows at some ascending positions."""

    def __init__(self, source: TableFile, rows: np.ndarray) -> None:
        self.path = source.path
        self.format = source.format
        self.names = source.names
        self.unlisted = source.unlisted
        self.reads_parts = source.reads_parts
        self.n_rows = len(rows)
        self._source = source
        self._rows = rows

    def expect_numbers(self, names: Collection[str]) -> None:
        self._source.expect_numbers(names)

    def assume(self, spelling: Mapping[str, Any]) -> None:
        super().assume(spelling)
        self._source.assume(spelling)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        return take_rows(self._source.batches(names, update), self._rows)

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        return take_rows(self._source.typed_batches(names, update), self._rows)

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        width = len(names)
        start = 0
        for block in self._source.text_blocks(names, update):
            stop = start + len(block) // width
            first, last = np.searchsorted(self._rows, [start, stop])
            yield take_block_rows(block, width, self._rows[first:last] - start)
            start = stop

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        frame = self._source.load(as_text, update)
        if len(frame) == self.n_rows:
            return frame
        return frame.take(self._rows).reset_index(drop=True)

    def load_part(
        self,
        names: Sequence[str],
        rows: np.ndarray | None = None,
        *,
        exact: Collection[str] = (),
        update: Update = no_update,
    ) -> pd.DataFrame:
        positions = self._rows if rows is None else self._rows[rows]
        return self._source.load_part(names, positions, exact=exact, update=update)


def take_rows(batches: Iterator[pa.Table], rows: np.ndarray) -> Iterator[pa.Table]:
    """Of each batch, the rows that are at the ascending positions ``rows`` in the whole table."""
    start = 0
    for batch in batches:
        stop = start + len(batch)
        first, last = np.searchsorted(rows, [start, stop])
        # Reusing the name frees the whole batch before the next one is read.
        batch = batch.take(rows[first:last] - start)
        yield batch
        start = stop

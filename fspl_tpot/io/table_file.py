"""What every format's reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.text_writer import to_block
from fspl_tpot.runtime.progress import Update

#: About how many cells are in memory at once when a file is read in batches.
BATCH_CELLS = 4_000_000


class TableFile(ABC):
    """A file whose format and column names are known. Its rows are read on demand."""

    path: Path
    format: FileFormat  #: as given, completed by what was detected
    names: list[str]
    #: The column that the header does not name, as R writes its row names.
    row_names: str | None = None

    @abstractmethod
    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """Some columns, with their cells exactly as they are stored."""

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        """Some columns as text: in each array, the cells of some rows, row after row."""
        return map(to_block, self.batches(names, update))

    @abstractmethod
    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        """All columns. In a text file, those that hold numbers are parsed unless ``as_text``."""

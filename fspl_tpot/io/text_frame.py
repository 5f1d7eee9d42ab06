"""Building a frame from the blocks of a text file, and finding each column's type on the way."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from fspl_tpot.data.parsing import MISSING_NUMBER
from fspl_tpot.io.text_blocks import all_match, any_match, take_columns, to_floats, to_objects

#: The start of a number such as ``007``.
_LEADING_ZERO = r"^[+-]?0\d"
#: A cell with neither a decimal mark nor an exponent.
_WRITTEN_AS_INTEGER = "^[^.,eE]*$"
#: An integer that is short enough for ``int`` to read it quickly.
_INTEGER = re.compile(r"[+-]?\d{1,99}")
#: A whole number of this size or more does not fit into an int64.
_INT64_LIMIT = 2**63


class FrameBuilder:
    """Collects blocks. A column holds integers until a cell shows that it holds floats or text.

    ``is_text`` marks the columns that stay text whatever they hold.
    """

    def __init__(
        self, names: pd.Index, is_text: np.ndarray, max_rows: int, decimal: str | None
    ) -> None:
        self.n_rows = 0
        self._names = names
        self._width = len(names)
        self._decimal = decimal
        self._is_text = is_text.copy()
        self._is_whole = np.ones(self._width, dtype=bool)
        self._has_leading_zero = np.zeros(self._width, dtype=bool)
        self._numbers = np.empty((max_rows, self._width), order="F")
        #: For each block, the cells of the columns whose text was needed when it was added.
        self._text_parts: list[np.ndarray] = []

    def add(self, block: pa.Array) -> None:
        """Take in the next rows."""
        n_new_rows = len(block) // self._width
        self._add_numbers(block, n_new_rows)
        if self.n_rows == 0:
            # A column that starts with 1.0 holds floats, even if all its numbers are whole.
            first_row = block[: self._width]
            self._is_whole &= all_match(first_row, self._width, _WRITTEN_AS_INTEGER)
        self._has_leading_zero |= any_match(block, self._width, _LEADING_ZERO)
        self._text_parts.append(to_objects(block, self._needs_text()))
        self.n_rows += n_new_rows

    def lacks_early_text(self) -> bool:
        """Whether a column held plain numbers at first, so that its first cells were not kept."""
        widths = {part.shape[1] for part in self._text_parts}
        return len(widths) > 1

    def replace_text(self, blocks: Iterable[pa.Array]) -> None:
        """Take the text from a second reading of all blocks."""
        needs_text = self._needs_text()
        self._text_parts = [to_objects(block, needs_text) for block in blocks]

    def finish(self, as_text: Collection[str]) -> pd.DataFrame:
        """The frame. No column among ``as_text`` becomes a category. Call this only once."""
        names = self._names
        written = pd.DataFrame(
            np.concatenate(self._text_parts), columns=names[self._needs_text()], dtype=object
        )
        could_be_codes = names[self._has_leading_zero].difference(list(as_text))
        code_names = [name for name in could_be_codes if _are_codes(written[name])]
        is_code = names.isin(code_names)
        is_number = ~self._is_text & ~is_code

        text = written[names[self._is_text & ~is_code]]
        codes = written[code_names].astype("category")
        # The integers come first, because the floats overwrite them.
        integers = self._copy_integers(is_number & self._is_whole)
        floats = self._move_floats(is_number & ~self._is_whole)
        return pd.concat([text, codes, integers, floats], axis=1)[names]

    def _needs_text(self) -> np.ndarray:
        """Which columns are text, or may turn out to be codes such as 01."""
        return self._is_text | self._has_leading_zero

    def _add_numbers(self, block: pa.Array, n_new_rows: int) -> None:
        """Parse the columns that have held only numbers so far, and note which still do."""
        positions = np.flatnonzero(~self._is_text)
        values, is_number = to_floats(take_columns(block, self._width, positions), self._decimal)
        values = values.reshape(n_new_rows, -1)
        is_number = is_number.reshape(n_new_rows, -1)
        is_whole = (values == np.rint(values)) & (abs(values) < _INT64_LIMIT)

        self._numbers[self.n_rows : self.n_rows + n_new_rows, positions] = values
        self._is_text[positions] = ~is_number.all(axis=0)
        self._is_whole[positions] &= is_whole.all(axis=0)

    def _copy_integers(self, is_integer: np.ndarray) -> pd.DataFrame:
        integers = self._numbers[: self.n_rows, is_integer].astype("int64")
        return pd.DataFrame(integers, columns=self._names[is_integer], copy=False)

    def _move_floats(self, is_float: np.ndarray) -> pd.DataFrame:
        """The floats move to the left of the matrix, so that the frame needs no copy of them."""
        numbers = self._numbers[: self.n_rows]
        positions = np.flatnonzero(is_float).tolist()
        for new, old in enumerate(positions):
            numbers[:, new] = numbers[:, old]
        floats = numbers[:, : len(positions)]
        return pd.DataFrame(floats, columns=self._names[is_float], copy=False)


def _are_codes(cells: pd.Series) -> bool:
    """Whether these are integers that only leading zeros tell apart, such as 01 and 1."""
    spellings = {cell.strip().lower() for cell in cells.dropna().unique()}
    spellings -= MISSING_NUMBER
    if not all(map(_INTEGER.fullmatch, spellings)):
        return False
    numbers = set(map(int, spellings))
    return len(numbers) < len(spellings)

"""A study's own words for a missing value: blanking those of ``--na``, and noticing others."""

import math
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.data.parsing import are_dates, are_numbers
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.runtime.errors import list_names

#: A whole number of ``--na`` is also found with up to this many zeros after its decimal mark.
_MAX_TRAILING_ZEROS = 8
#: A column with more different words than this holds text, whatever numbers it also has.
_MAX_WORDS = 5
#: With fewer different numbers than this beside its words, a column loses little as a category.
_MIN_DOUBTFUL_NUMBERS = 5
#: With this many, it is surely a quantity. The 22 numbered chromosomes beside X and Y are not.
_MIN_CERTAIN_NUMBERS = 25
#: This many of a column's different values tell whether they are numbers.
_CHECKED_VALUES = 50
#: A message names at most this many columns, and counts the rest.
_SHOWN_COLUMNS = 100
#: A message names at most this many words.
_SHOWN_WORDS = 10


def na_numbers(file_format: FileFormat) -> list[float]:
    """Those words of ``--na`` that are numbers, such as -999."""
    numbers = []
    for word in file_format.na:
        with suppress(ValueError):
            numbers.append(float(word))
    return [number for number in numbers if math.isfinite(number)]


def na_spellings(file_format: FileFormat) -> list[str]:
    """The cells that ``--na`` stands for: -999 is also written -999.0."""
    with_no_break_spaces = [word.replace(" ", "\u00a0") for word in file_format.na]
    spellings = [*file_format.na, *with_no_break_spaces]
    decimal = file_format.decimal or "."
    for number in na_numbers(file_format):
        if number.is_integer():
            for n_zeros in range(1, _MAX_TRAILING_ZEROS + 1):
                spellings.append(f"{number:.0f}{decimal}{'0' * n_zeros}")
    return spellings


def blank_block(block: pa.Array, file_format: FileFormat) -> pa.Array:
    """A text file's cells, with an empty one in place of each that ``--na`` names."""
    if not file_format.na:
        return block
    return pc.if_else(_is_na_text(block, file_format), "", block)


def blank_array(column: pa.Array, file_format: FileFormat) -> pa.Array:
    """A typed column, with null in place of each value that ``--na`` names."""
    if not file_format.na:
        return column
    is_dictionary = pa.types.is_dictionary(column.type)
    values = column.dictionary_decode() if is_dictionary else column
    if values.type in (pa.string(), pa.large_string()):
        is_na = _is_na_text(values, file_format)
    elif pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        numbers = pa.array(na_numbers(file_format), pa.float64())
        is_na = pc.is_in(values.cast(pa.float64(), safe=False), numbers)
    else:
        return column
    return column.take(pa.array(np.arange(len(column)), mask=is_na.to_numpy(zero_copy_only=False)))


def blank_frame(frame: pd.DataFrame, file_format: FileFormat) -> pd.DataFrame:
    """Typed or mixed columns, in which each value that ``--na`` names is missing."""
    if not file_format.na:
        return frame
    spellings = set(na_spellings(file_format))
    numbers = set(na_numbers(file_format))

    def is_na(cell: object) -> bool:
        if isinstance(cell, str):
            return cell.strip() in spellings
        return pd.api.types.is_number(cell) and not pd.api.types.is_bool(cell) and cell in numbers

    columns = {}
    for name, cells in frame.items():
        if cells.dtype.kind in "iuf":
            cells = cells.mask(cells.isin(numbers))
        elif cells.dtype.kind == "O":
            cells = cells.mask(cells.astype(object).map(is_na).astype(bool))
        columns[name] = cells
    return pd.DataFrame(columns)


def _is_na_text(cells: pa.Array, file_format: FileFormat) -> pa.Array:
    spellings = pa.array(na_spellings(file_format), cells.type)
    return pc.is_in(pc.utf8_trim_whitespace(cells), spellings)


class StrayWords(NamedTuple):
    """Words that turn columns of numbers or dates into text."""

    words: list[str]
    columns: list[str]
    #: Whether one of the columns has too many different numbers to be a category.
    is_certain: bool

    def problem(self) -> str:
        words = list_names(self.words, _SHOWN_WORDS)
        columns = list_names(self.columns, _SHOWN_COLUMNS)
        count = "1 column" if len(self.columns) == 1 else f"{len(self.columns):,} columns"
        return f"There is {words} among the numbers or dates of {count}: {columns}."

    def flags(self) -> str:
        """The ``--na`` for each word, ready for a shell."""
        return " ".join(f"--na {shlex.quote(word)}" for word in self.words[:_SHOWN_WORDS])


def find_stray_words(
    frame: pd.DataFrame, skip: Collection[str] = (), min_numbers: int = _MIN_DOUBTFUL_NUMBERS
) -> StrayWords | None:
    """The words that stand among ``min_numbers`` somewhere, and all columns that they spoil."""
    columns_of_word = defaultdict(set)
    most_numbers: dict[str, int] = defaultdict(int)
    for name in text_columns(frame, skip):
        words, n_numbers = _words_among_numbers(frame[name])
        for word in words:
            columns_of_word[word].add(name)
            most_numbers[word] = max(most_numbers[word], n_numbers)

    certain = [word for word, count in most_numbers.items() if count >= _MIN_CERTAIN_NUMBERS]
    doubtful = [word for word, count in most_numbers.items() if count >= min_numbers]
    words = certain or doubtful
    if not words:
        return None
    spoilt = set().union(*(columns_of_word[word] for word in words))
    columns = [name for name in frame.columns if name in spoilt]
    return StrayWords(words, columns, is_certain=bool(certain))


def text_columns(frame: pd.DataFrame, skip: Collection[str]) -> pd.Index:
    """The names of the columns of text, but for those to ``skip``."""
    is_text = [dtype == "object" or isinstance(dtype, pd.StringDtype) for dtype in frame.dtypes]
    return frame.columns[is_text].difference(list(skip), sort=False)


def _words_among_numbers(cells: pd.Series) -> tuple[Sequence[str], int]:
    """A column's few words and its count of different numbers or dates, if it holds only those."""
    try:
        distinct = cells.dropna().unique().tolist()
    except TypeError:  # The cells hold lists.
        return [], 0
    words = []
    values = []
    for cell in distinct:
        is_word = isinstance(cell, str) and not any(map(str.isdigit, cell))
        if not is_word:
            values.append(cell)
        elif not are_numbers([cell]):
            words.append(cell.strip())
        if len(words) > _MAX_WORDS:
            return [], 0
    sample = values[:_CHECKED_VALUES]
    if words and values and (are_numbers(sample) or are_dates(sample)):
        return words, len(values)
    return [], 0

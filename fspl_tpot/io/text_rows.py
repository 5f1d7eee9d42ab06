"""Splitting a text file's lines into cells, and naming the lines that do not fit the header.

A *block* is one Arrow array with the cells of some whole rows, row after row. Its cost does not
depend on the number of columns, where an Arrow table takes kilobytes for each.
"""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.io.file_format import WHITESPACE, FileFormat
from fspl_tpot.io.text_layout import row_reader
from fspl_tpot.runtime.storage import PathLike

_BLOCK_CHARACTERS = 1 << 21


class RowSplitter:
    """Iterates over the blocks of an open file. Empty rows are left out."""

    def __init__(
        self, file: IO[str], file_format: FileFormat, width: int, first_line: int, path: PathLike
    ) -> None:
        self._file, self._format, self._width, self._path = file, file_format, width, path
        self._sep = file_format.sep or ","
        self._lines_read = first_line
        self._short_lines: list[int] = []
        self._joined_lines: list[int] = []

    def __iter__(self) -> Iterator[pa.Array]:
        for _ in range(self._lines_read):
            self._file.readline()
        while lines := self._file.readlines(_BLOCK_CHARACTERS):
            block = self._split_plain(lines) or pa.array(self._parse(lines), pa.string())
            self._lines_read += len(lines)
            if len(block):
                yield block
        if self._short_lines:
            warnings.warn(
                f"{self._path} has fewer than {self._width} values in {_listed(self._short_lines)}."
                " The rest count as missing. The file may have been cut short.",
                stacklevel=2,
            )
        if self._joined_lines:
            warnings.warn(
                f"In {self._path}, a quote in {_listed(self._joined_lines)} joins lines that look "
                "like whole rows. If quotes are ordinary characters here, use --no-quotes.",
                stacklevel=2,
            )

    def _split_plain(self, lines: list[str]) -> pa.Array | None:
        """The quick way, for full rows without padding, whose quotes enclose only plain text."""
        text, sep = "".join(lines), self._sep
        is_padded = " " in text and (f"{sep} " in text or any(x[0] == " " for x in lines))
        if sep == WHITESPACE or is_padded:
            return None
        if not all(line.lstrip(sep + ' "')[:1].strip() for line in lines):
            return None
        rows = pc.split_pattern(pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n"), sep)
        if not pc.all(pc.equal(rows.value_lengths(), self._width)).as_py():
            return None
        cells = rows.flatten()
        if not self._format.quotes or not (n_quotes := text.count('"')):
            return cells
        opened = cells.filter(pc.starts_with(cells, '"'))
        n_enclosed = pc.sum(pc.match_substring_regex(opened, '^"[^"]*"$'), min_count=0).as_py()
        return pc.ascii_trim(cells, '"') if n_quotes == 2 * n_enclosed else None

    def _parse(self, lines: list[str]) -> list[str]:
        """Any rows. If the last one goes on in the file, its lines are added to ``lines``."""

        def rest_of_file() -> Iterator[str]:
            while line := self._file.readline():
                lines.append(line)
                yield line

        cells: list[str] = []
        start = 0
        with row_reader(chain(lines[:], rest_of_file()), self._format, strict=True) as reader:
            while start < len(lines):
                number = self._lines_read + start + 1
                try:
                    row = next(reader)
                except csv.Error as error:
                    row = self._without_padding(lines[start : reader.line_num], number, error)
                if reader.line_num > start + 1 and all(
                    line.count(self._sep) == self._width - 1 > 0
                    for line in lines[start : reader.line_num]
                ):
                    self._joined_lines.append(number)
                if any(map(str.strip, row)):
                    cells += row if len(row) == self._width else self._fit(row, number)
                start = reader.line_num
        return cells

    def _without_padding(self, lines: list[str], number: int, error: csv.Error) -> list[str]:
        """A row that ``csv`` refused, if only for spaces after a closing quote."""
        line = re.sub(rf'" +(?={re.escape(self._sep)}|\r|$)', '"', lines[0])
        with suppress(csv.Error), row_reader([line], self._format, strict=True) as reader:
            return next(reader)
        raise ValueError(
            f"Line {number} of {self._path} has a quote that does not close at the end of a cell "
            f"({error}). If quotes are ordinary characters here, use --no-quotes."
        ) from error

    def _fit(self, row: list[str], number: int) -> list[str]:
        if any(map(str.strip, row[self._width :])):
            raise ValueError(
                f"{self._path} has uneven rows: line {number} has {len(row)} values for "
                f"{self._width} columns. Check that line, --sep and --skip-rows."
            )
        if len(row) < self._width:
            self._short_lines.append(number)
        return row[: self._width] + [""] * (self._width - len(row))


def _listed(lines: list[int]) -> str:
    return f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")

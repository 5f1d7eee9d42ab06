"""Detecting a text file's separator, header and decimal mark from its first lines."""

import csv
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, zip_longest
from typing import IO, Any, NamedTuple

from fspl_tpot.data.parsing import shown_decimal_mark
from fspl_tpot.io.file_format import WHITESPACE, FileFormat
from fspl_tpot.io.header import HEAD_LINES, common_width, count_title_rows, name_columns
from fspl_tpot.runtime.storage import PathLike

SEPARATORS = "\t;,|"
ROW_NAMES = "row_name"
_HEAD_CELLS = 100
#: Of a very wide file, only this many long lines are looked at.
_LONG_LINES, _LONG_LINE = 4, 100_000


class Layout(NamedTuple):
    """What the first lines show."""

    format: FileFormat
    names: list[str]
    first_line: int  #: the number of lines above the first row of values
    has_row_names: bool


class _Row(NamedTuple):
    start: int
    stop: int
    cells: list[str]


@contextmanager
def row_reader(lines: Iterable[str], file_format: FileFormat, *, strict: bool) -> Iterator[Any]:
    """Yield a ``csv.reader`` that takes cells of any length."""
    sep = file_format.sep or ","
    if sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    limit = csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    try:
        yield csv.reader(
            lines,
            delimiter=" " if sep == WHITESPACE else sep,
            skipinitialspace=sep != " ",
            quoting=csv.QUOTE_MINIMAL if file_format.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
    finally:
        csv.field_size_limit(limit)


def detect_layout(file: IO[str], file_format: FileFormat, path: PathLike) -> Layout:
    """Complete ``file_format``, and name the columns."""
    skipped = file_format.skip_rows or 0
    lines = list(_head(islice(file, skipped, None)))
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} holds NUL bytes. If it is text, try --encoding utf-16-le.")
    if not any(map(str.strip, lines)):
        raise ValueError(f"{path} is empty.")
    sep = file_format.sep or _detect_separator(lines, file_format, path)
    if not (rows := _split(lines, replace(file_format, sep=sep))):
        raise ValueError(f"{path} is empty: it holds only separators.")
    first, *body = rows[count_title_rows([row.cells for row in rows], file_format) :]
    names = name_columns(first.cells, file_format, path)
    cells = [row.cells for row in (body if file_format.header else [first, *body])]
    has_row_names = file_format.header and _starts_with_row_names(cells, names)
    if has_row_names:
        warnings.warn(
            f"The header of {path} is one name short, as R writes it, so each row's first value "
            f"is taken for its name (the column {ROW_NAMES!r}).",
            stacklevel=2,
        )
    decimal = file_format.decimal or _decimal_mark([row[:_HEAD_CELLS] for row in cells], sep)
    return Layout(
        replace(file_format, sep=sep, decimal=decimal),
        [ROW_NAMES] * has_row_names + names,
        skipped + (first.stop if file_format.header else first.start),
        has_row_names,
    )


def _head(lines: Iterable[str]) -> Iterator[str]:
    n_long = 0
    for line in islice(lines, HEAD_LINES):
        yield line
        if (n_long := n_long + (len(line) > _LONG_LINE)) == _LONG_LINES:
            return


def _split(lines: list[str], file_format: FileFormat) -> list[_Row]:
    rows, start = [], 0
    with row_reader(lines, file_format, strict=False) as reader:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(_Row(start, reader.line_num, cells))
            start = reader.line_num
    return rows


def _detect_separator(lines: list[str], file_format: FileFormat, path: PathLike) -> str:
    def rows_at(sep: str) -> list[list[str]]:
        return [row.cells for row in _split(lines, replace(file_format, sep=sep))]

    def agreement(sep: str) -> tuple[int, int]:
        """A wrong separator that cuts through quoted cells leaves their quotes behind."""
        rows = rows_at(sep)
        return common_width(rows)[0], -sum("".join(row).count('"') for row in rows)

    present = [sep for sep in SEPARATORS if any(sep in line for line in lines)] or [","]
    sep = max(present, key=agreement) if len(present) > 1 else present[0]
    if max(map(len, rows_at(sep)), default=0) > 1:
        return sep
    words = rows_at(WHITESPACE)
    if words and len(words[0]) > 1 and common_width(words)[0] >= max(len(words) - 1, 2):
        raise ValueError(
            f"{path} has no comma, semicolon, tab or bar between its values. If spaces separate "
            "them, use --sep whitespace; if it has one column, --sep ,"
        )
    return next(iter(set(",") - set(present)), sep)


def _starts_with_row_names(body: list[list[str]], names: list[str]) -> bool:
    """Whether each row has one cell more than the header, and a first cell of its own."""
    return (
        all(len(row) == len(names) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        and len({row[0] for row in body}) == len(body)
        and ROW_NAMES not in names
    )


def _decimal_mark(body: list[list[str]], sep: str) -> str | None:
    """Between commas, one column of ``"1,2"`` could be lists, and does not speak for the rest."""
    mark = shown_decimal_mark(cell for row in body for cell in row)
    if mark == sep:
        marks = [shown_decimal_mark(column) for column in zip_longest(*body, fillvalue="")]
        return mark if marks.count(mark) > 1 else None
    return mark

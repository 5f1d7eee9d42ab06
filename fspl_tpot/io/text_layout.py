"""Detecting a text file's separator, header and decimal mark from its first lines."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from fspl_tpot.data.parsing import shown_decimal_mark
from fspl_tpot.io.file_format import SEPARATORS, WHITESPACE, FileFormat
from fspl_tpot.io.header import HEAD_CELLS, HEAD_LINES, common_width, find_header
from fspl_tpot.io.text_rows import row_reader
from fspl_tpot.runtime.storage import PathLike

ROW_NAME = "row_name"
#: Of a very wide file, only this many long lines are looked at.
_LONG_LINES, _LONG_LINE = 4, 100_000
#: A label and a feature, as in ``+1 3:0.5``. A time such as ``09:30`` or ``9:00`` is no feature.
_LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+(\s*$|\s+(qid|0|[1-9]\d*):(?!0\d)[-+.\deE]+(\s|$))")


def detect_layout(
    file: Iterable[str], file_format: FileFormat, path: PathLike
) -> tuple[FileFormat, list[str], int, bool]:
    """The completed format, the names, the lines above the values, and whether rows have names."""
    skipped = file_format.skip_rows or 0
    lines = list(_head(rest := islice(file, skipped, None)))
    _check_is_table(lines, file_format, path)
    sep = file_format.sep or _detect_separator(lines, file_format, path)
    file_format, rows, starts = replace(file_format, sep=sep), [], [skipped]
    with row_reader(chain(lines, rest), file_format, strict=False) as reader:
        for row in islice(reader, len(lines) + (file_format.header_rows or 0)):
            rows.append(row)
            starts.append(skipped + reader.line_num)
    names, first = find_header(rows, starts, file_format, path)
    body = [row for row in rows[first:] if any(map(str.strip, row))]
    if has_row_names := file_format.header and _starts_with_row_names(body, names):
        warnings.warn(
            f"The header of {path} is one name short, as R writes it, so each row's first value "
            f"is taken for its name (the column {ROW_NAME!r}).",
            stacklevel=2,
        )
        names = [ROW_NAME, *names]
    decimal = file_format.decimal or _decimal_mark([row[:HEAD_CELLS] for row in body], sep)
    return replace(file_format, decimal=decimal), names, starts[first], has_row_names


def _head(lines: Iterable[str]) -> Iterator[str]:
    n_long = 0
    for line in islice(lines, HEAD_LINES):
        yield line
        if (n_long := n_long + (len(line) > _LONG_LINE)) == _LONG_LINES:
            return


def _check_is_table(lines: list[str], file_format: FileFormat, path: PathLike) -> None:
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} holds NUL bytes. If it is text, try --encoding utf-16-le.")
    rows = [row for line in lines if (row := line.partition("#")[0].strip())]
    is_libsvm = all(map(_LIBSVM_LINE.match, rows)) and any(":" in row for row in rows)
    if is_libsvm and file_format.sep in (None, WHITESPACE, " "):
        raise ValueError(f"{path} is in the libsvm format. Rename it to end in .libsvm.")


def _detect_separator(lines: list[str], file_format: FileFormat, path: PathLike) -> str:
    def rows_at(sep: str) -> list[list[str]]:
        with row_reader(lines, replace(file_format, sep=sep), strict=False) as reader:
            return [row for row in reader if any(map(str.strip, row))]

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
    return sep if "," in present else ","


def _starts_with_row_names(body: list[list[str]], names: list[str]) -> bool:
    """Whether each row has one cell more than the header, and a first cell of its own."""
    return (
        all(len(row) == len(names) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        and len({row[0] for row in body}) == len(body)
        and ROW_NAME not in names
    )


def _decimal_mark(body: list[list[str]], sep: str) -> str | None:
    """Between commas, one column of ``"1,2"`` could be lists, and does not speak for the rest."""
    mark = shown_decimal_mark(cell for row in body for cell in row)
    if mark == sep:
        marks = [shown_decimal_mark(column) for column in zip_longest(*body, fillvalue="")]
        return mark if marks.count(mark) > 1 else None
    return mark

"""Detecting a text file's separator, header and decimal mark from its first lines."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, tee, zip_longest
from typing import NamedTuple

from fspl_tpot.data.parsing import shown_decimal_mark
from fspl_tpot.io.comments import is_comment
from fspl_tpot.io.file_format import SEPARATORS, WHITESPACE, FileFormat
from fspl_tpot.io.header import (
    HEAD_CELLS,
    HEAD_LINES,
    common_width,
    find_header,
    has_text,
    refuse_header_as_comment,
)
from fspl_tpot.io.text_rows import row_reader
from fspl_tpot.runtime.storage import PathLike

#: The name of the column that R writes first, and leaves out of the header.
ROW_NAME = "row_name"
#: A line with more characters than this is long.
_LONG_LINE_CHARACTERS = 100_000
#: Of a very wide file, only this many long lines are looked at.
_MAX_LONG_LINES = 4
#: The header is looked for in at most this many lines, comments included.
_MAX_HEAD_LINES = 1_000_000
#: A label and a feature, as in ``+1 3:0.5``. A time such as ``09:30`` or ``9:00`` is no feature.
_LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+(\s*$|\s+(qid|0|[1-9]\d*):(?!0\d)[-+.\deE]+(\s|$))")


class Layout(NamedTuple):
    """What the first lines of a text file show."""

    format: FileFormat  #: as given, completed by what was detected
    names: list[str]
    lines_above_values: int
    has_row_names: bool


def detect_layout(file: Iterable[str], file_format: FileFormat, path: PathLike) -> Layout:
    """Find the separator, then the header, and then the decimal mark."""
    n_skipped = file_format.skip_rows or 0
    written, lines = tee(islice(file, n_skipped, None))
    # A comment becomes an empty line, so that the other lines keep their numbers.
    lines = ("\n" if is_comment(line, file_format) else line for line in lines)
    head = _take_head(lines)
    _check_is_table(head, file_format, path)

    sep = file_format.sep or _detect_separator(head, file_format, path)
    file_format = replace(file_format, sep=sep)

    if file_format.comment:
        # A comment can hold a stray quote, so each line is split by itself.
        cells = [_split_line(line, file_format) for line in islice(written, len(head))]
        refuse_header_as_comment(cells, range(n_skipped, n_skipped + len(head)), file_format, path)

    # A quoted cell can run past the head, so the reader gets the remaining lines too.
    n_rows = len(head) + (file_format.header_rows or 0)
    rows, starts = _first_rows(chain(head, lines), n_rows, n_skipped, file_format)
    names, first_value_row = find_header(rows, starts, file_format, path)
    body = [row for row in rows[first_value_row:] if has_text(row)]

    has_row_names = file_format.header and _starts_with_row_names(body, names)
    if has_row_names and not file_format.transpose:
        warnings.warn(
            f"The header of {path} is one name short, as R writes it, so each row's first value "
            f"is taken for its name (the column {ROW_NAME!r}).",
            stacklevel=2,
        )
    if has_row_names:
        names = [ROW_NAME, *names]

    decimal = file_format.decimal or _decimal_mark([row[:HEAD_CELLS] for row in body], sep)
    file_format = replace(file_format, decimal=decimal)
    return Layout(file_format, names, starts[first_value_row], has_row_names)


def _take_head(lines: Iterable[str]) -> list[str]:
    """The first lines, and fewer of them if they are long. Empty lines do not count."""
    head = []
    n_filled = 0
    n_long = 0
    for line in islice(lines, _MAX_HEAD_LINES):
        head.append(line)
        if line != "\n":
            n_filled += 1
        if len(line) > _LONG_LINE_CHARACTERS:
            n_long += 1
        if n_long == _MAX_LONG_LINES or n_filled == HEAD_LINES:
            break
    return head


def _first_rows(
    lines: Iterable[str], n_rows: int, n_skipped: int, file_format: FileFormat
) -> tuple[list[list[str]], list[int]]:
    """Some rows, and the number of the file's lines above each of them and above the next."""
    rows = []
    starts = [n_skipped]
    with row_reader(lines, file_format, strict=False) as reader:
        for row in islice(reader, n_rows):
            rows.append(row)
            starts.append(n_skipped + reader.line_num)
    return rows, starts


def _check_is_table(lines: list[str], file_format: FileFormat, path: PathLike) -> None:
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} holds NUL bytes. If it is text, try --encoding utf-16-le.")
    if _look_like_libsvm(lines) and file_format.sep in (None, WHITESPACE, " "):
        raise ValueError(f"{path} is in the libsvm format. Rename it to end in .libsvm.")


def _look_like_libsvm(lines: list[str]) -> bool:
    without_comments = [line.partition("#")[0].strip() for line in lines]
    rows = [row for row in without_comments if row]
    return all(map(_LIBSVM_LINE.match, rows)) and any(":" in row for row in rows)


def _detect_separator(lines: list[str], file_format: FileFormat, path: PathLike) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    candidates = [sep for sep in SEPARATORS if any(sep in line for line in lines)]
    if not candidates:
        candidates = [","]
    if len(candidates) == 1:
        best = candidates[0]
    else:
        best = max(candidates, key=lambda sep: _regularity(_split_at(sep, lines, file_format)))
    if any(len(row) > 1 for row in _split_at(best, lines, file_format)):
        return best

    # No separator splits any line. The file has one column, or spaces separate its values.
    if _look_like_columns(_split_at(WHITESPACE, lines, file_format)):
        raise ValueError(
            f"{path} has no comma, semicolon, tab or bar between its values. If spaces separate "
            "them, use --sep whitespace; if it has one column, --sep ,"
        )
    return best if "," in candidates else ","


def _split_at(sep: str, lines: list[str], file_format: FileFormat) -> list[list[str]]:
    """The rows that a separator would give, without the empty ones."""
    with row_reader(lines, replace(file_format, sep=sep), strict=False) as reader:
        return [row for row in reader if has_text(row)]


def _split_line(line: str, file_format: FileFormat) -> list[str]:
    with row_reader([line], file_format, strict=False) as reader:
        return next(iter(reader), [])


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """A key that is highest for the rows of the right separator.

    Quotes break a tie: a wrong separator that cuts through quoted cells leaves them behind.
    """
    n_equally_wide, _ = common_width(rows)
    n_quotes = sum("".join(row).count('"') for row in rows)
    return n_equally_wide, -n_quotes


def _look_like_columns(rows: list[list[str]]) -> bool:
    """Whether the first row has several cells, and all rows but at most one are equally wide."""
    if not rows or len(rows[0]) < 2:
        return False
    n_equally_wide, _ = common_width(rows)
    return n_equally_wide >= max(len(rows) - 1, 2)


def _starts_with_row_names(body: list[list[str]], names: list[str]) -> bool:
    """Whether each row has one cell more than the header, and a first cell of its own."""
    return (
        all(len(row) == len(names) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        and len({row[0] for row in body}) == len(body)
        and ROW_NAME not in names
    )


def _decimal_mark(body: list[list[str]], sep: str) -> str | None:
    """The decimal mark that the cells show, if any."""
    mark = shown_decimal_mark(cell for row in body for cell in row)
    if mark != sep:
        return mark
    # In a file with commas between its cells, "1,2" could be a list, so two columns must agree.
    marks = [shown_decimal_mark(column) for column in zip_longest(*body, fillvalue="")]
    return mark if marks.count(mark) > 1 else None

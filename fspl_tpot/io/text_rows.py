"""Splitting a text file's lines into cells, and naming the lines that do not fit the header."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, tee
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fspl_tpot.io.comments import comment_advice, is_comment, suspected_mark
from fspl_tpot.io.file_format import WHITESPACE, FileFormat
from fspl_tpot.io.header import has_text
from fspl_tpot.runtime.storage import PathLike

#: The advice that follows an error about quotes.
_NO_QUOTES = "If quotes are ordinary characters here, use --no-quotes."
#: The highest limit on a cell's length that ``csv`` takes on every platform.
_MAX_CELL_CHARACTERS = 2**31 - 1
#: If this share of the lines in a quoted cell look like rows, its quote is taken for a mistake.
_WHOLE_ROW_SHARE = 0.75


@contextmanager
def row_reader(lines: Iterable[str], file_format: FileFormat, *, strict: bool) -> Iterator[Any]:
    """Yield a ``csv.reader`` that takes cells of any length."""
    sep = file_format.sep or ","
    if sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    previous_limit = csv.field_size_limit(_MAX_CELL_CHARACTERS)
    try:
        yield csv.reader(
            lines,
            delimiter=" " if sep == WHITESPACE else sep,
            skipinitialspace=sep != " ",
            quoting=csv.QUOTE_MINIMAL if file_format.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
    finally:
        csv.field_size_limit(previous_limit)


def split_plain(lines: list[str], sep: str, width: int) -> pa.Array | None:
    """The cells of full rows without quotes or padding, quickly; None for other lines."""
    if not _are_plain(lines, sep):
        return None
    without_line_ends = pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n")
    rows = pc.split_pattern(without_line_ends, sep)
    is_full = pc.equal(rows.value_lengths(), width)
    if not pc.all(is_full).as_py():
        return None
    return rows.flatten()


def _are_plain(lines: list[str], sep: str) -> bool:
    """Whether cutting at each separator gives the same cells as ``csv`` would."""
    if sep == WHITESPACE:
        return False
    text = "".join(lines)
    if '"' in text or f"{sep} " in text:
        return False
    for line in lines:
        first_character = line.lstrip(sep)[:1]
        may_be_empty = not first_character.strip()
        if line[0] == " " or may_be_empty:
            return False
    return True


def split_rows(
    file: Iterable[str], file_format: FileFormat, width: int, n_skipped: int, path: PathLike
) -> Iterator[list[str]]:
    """The rows of values, with ``width`` cells each. ``n_skipped`` lines came before."""
    # The reader consumes one copy of the lines. The other shows how each row was written.
    lines, written = tee(file)
    short_lines = []
    marked_lines: dict[int, str] = {}
    n_rows = 0
    n_blank_lines = 0
    with row_reader(lines, file_format, strict=True) as reader:
        for line in written:
            if is_comment(line, file_format):
                next(lines)
                n_skipped += 1
                continue
            line_number = n_skipped + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                row = _without_padding(line, file_format)
                if row is None:
                    raise ValueError(
                        f"Line {line_number} of {path} has a quote that does not close at the end "
                        f"of a cell ({error}). {_NO_QUOTES}"
                    ) from error

            n_more_lines = n_skipped + reader.line_num - line_number
            if n_more_lines:
                joined = [line, *islice(written, n_more_lines)]
                _refuse_joined_rows(joined, line_number, file_format, width, path)

            if not row:
                n_blank_lines += 1
                continue
            if file_format.keep_empty_rows and width == 1:
                # In a single column, a blank line above a value is a missing value.
                yield from [[""]] * n_blank_lines
                n_blank_lines = 0
            if not has_text(row):
                if file_format.keep_empty_rows and len(row) >= width:
                    yield [""] * width
                continue

            n_rows += 1
            if mark := suspected_mark(line, file_format):
                if len(row) < width or has_text(row[width:]):
                    raise ValueError(comment_advice(line_number, mark, path))
                marked_lines[line_number] = mark
            if len(row) < width:
                short_lines.append(line_number)
                row = row + [""] * (width - len(row))
            elif len(row) > width:
                _refuse_extra_values(row, line_number, width, path)
                row = row[:width]
            yield row
    if short_lines:
        _warn_of_short_lines(short_lines, width, path)
    if marked_lines and (len(marked_lines) < n_rows or n_rows == 1):
        line_number, mark = next(iter(marked_lines.items()))
        advice = comment_advice(line_number, mark, path)
        warnings.warn(f"{advice} They are read as values.", stacklevel=2)


def _refuse_joined_rows(
    lines: list[str], line_number: int, file_format: FileFormat, width: int, path: PathLike
) -> None:
    """Raise if the ``lines`` that one quoted cell spans are more likely to be rows of their own."""
    if file_format.multiline or not _are_whole_rows(lines, _separator_pattern(file_format), width):
        return
    last_line_number = line_number + len(lines) - 1
    raise ValueError(
        f"Line {line_number} of {path} has a quote that closes in line {last_line_number}, and so "
        f"joins lines that look like whole rows. {_NO_QUOTES} If those lines are one cell, use "
        "--multiline."
    )


def _refuse_extra_values(row: list[str], line_number: int, width: int, path: PathLike) -> None:
    """Raise unless the cells beyond the last column are empty."""
    if has_text(row[width:]):
        raise ValueError(
            f"{path} has uneven rows: line {line_number} has {len(row)} values for {width} "
            "columns. Check that line, --sep and --skip-rows."
        )


def _warn_of_short_lines(line_numbers: list[int], width: int, path: PathLike) -> None:
    where = f"line {line_numbers[0]}"
    if len(line_numbers) > 1:
        where += f" and {len(line_numbers) - 1:,} more"
    warnings.warn(
        f"{path} has fewer than {width} values in {where}. The rest count as missing. The file "
        "may have been cut short.",
        stacklevel=3,
    )


def _separator_pattern(file_format: FileFormat) -> str:
    """A regular expression for one separator."""
    if file_format.sep == WHITESPACE:
        return "[ \t]"
    return re.escape(file_format.sep or ",")


def _without_padding(line: str, file_format: FileFormat) -> list[str] | None:
    """A row that ``csv`` refused, if only for spaces after a closing quote."""
    separator = _separator_pattern(file_format)
    line = re.sub(rf'" +(?={separator}|\r|$)', '"', line)
    with suppress(csv.Error), row_reader([line], file_format, strict=True) as reader:
        return next(reader)
    return None


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether most lines have as many matches of the pattern ``separator`` as a row has.

    A comma before a space is prose, unless there is a space after every separator.
    """
    lines = [line.strip(" \r\n") for line in lines if line.strip()]
    counts = [len(re.findall(f"{separator}(?! )", line)) for line in lines]
    if not any(counts):
        counts = [len(re.findall(separator, line)) for line in lines]
    n_whole_rows = counts.count(width - 1)
    return width > 1 and n_whole_rows >= _WHOLE_ROW_SHARE * len(lines)

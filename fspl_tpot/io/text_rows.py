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

from fspl_tpot.io.file_format import WHITESPACE, FileFormat
from fspl_tpot.runtime.storage import PathLike

_NO_QUOTES = "If quotes are ordinary characters here, use --no-quotes."


@contextmanager
def row_reader(lines: Iterable[str], file_format: FileFormat, *, strict: bool) -> Iterator[Any]:
    """Yield a ``csv.reader`` that takes cells of any length."""
    sep = file_format.sep or ","
    if sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    limit = csv.field_size_limit(2**31 - 1)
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


def split_plain(lines: list[str], sep: str, width: int) -> pa.Array | None:
    """The cells of full rows without quotes or padding, quickly; None for other lines."""
    text = "".join(lines)
    is_plain = sep != WHITESPACE and '"' not in text and f"{sep} " not in text
    if not is_plain or any(line[0] == " " or not line.lstrip(sep)[:1].strip() for line in lines):
        return None
    rows = pc.split_pattern(pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n"), sep)
    return rows.flatten() if pc.all(pc.equal(rows.value_lengths(), width)).as_py() else None


def split_rows(
    file: Iterable[str], file_format: FileFormat, width: int, skipped: int, path: PathLike
) -> Iterator[list[str]]:
    """The rows, with ``width`` cells each. None is empty. ``skipped`` lines came before them."""
    lines, written = tee(file)
    sep, short = re.escape(file_format.sep or ",").replace(WHITESPACE, "[ \t]"), []
    with row_reader(lines, file_format, strict=True) as reader:
        for line in written:
            number = skipped + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                if (row := _without_padding(line, sep, file_format)) is None:
                    raise ValueError(
                        f"Line {number} of {path} has a quote that does not close at the end of a "
                        f"cell ({error}). {_NO_QUOTES}"
                    ) from error
            if n_more := skipped + reader.line_num - number:
                joined = [line, *islice(written, n_more)]
                if not file_format.multiline and _are_whole_rows(joined, sep, width):
                    raise ValueError(
                        f"Line {number} of {path} has a quote that closes in line {number + n_more}"
                        f", and so joins lines that look like whole rows. {_NO_QUOTES} If those "
                        "lines are one cell, use --multiline."
                    )
            if not any(map(str.strip, row)):
                continue
            if len(row) < width:
                short.append(number)
            elif len(row) > width and any(map(str.strip, row[width:])):
                raise ValueError(
                    f"{path} has uneven rows: line {number} has {len(row)} values for {width} "
                    "columns. Check that line, --sep and --skip-rows."
                )
            yield row if len(row) == width else (row + [""] * width)[:width]
    if short:
        more = f" and {len(short) - 1:,} more" if len(short) > 1 else ""
        warnings.warn(
            f"{path} has fewer than {width} values in line {short[0]}{more}. The rest count as "
            "missing. The file may have been cut short.",
            stacklevel=2,
        )


def _without_padding(line: str, sep: str, file_format: FileFormat) -> list[str] | None:
    """A row that ``csv`` refused, if only for spaces after a closing quote."""
    line = re.sub(rf'" +(?={sep}|\r|$)', '"', line)
    with suppress(csv.Error), row_reader([line], file_format, strict=True) as reader:
        return next(reader)
    return None


def _are_whole_rows(lines: list[str], sep: str, width: int) -> bool:
    """Whether three in four lines have as many separators as a row.

    A comma before a space is prose, unless there is a space after every separator.
    """
    lines = [line.strip(" \r\n") for line in lines if line.strip()]
    bare = [len(re.findall(f"{sep}(?! )", line)) for line in lines]
    counts = bare if any(bare) else [len(re.findall(sep, line)) for line in lines]
    return width > 1 and counts.count(width - 1) >= 0.75 * len(lines)

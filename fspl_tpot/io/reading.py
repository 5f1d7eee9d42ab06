"""Reading a table from a file, as people save them."""

import csv
import gzip
import hashlib
import lzma
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import IO

import pandas as pd

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import MISSING, shown_decimal_mark
from fspl_tpot.io.column_names import fold_name
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.file_types import (
    PARQUET,
    WORKBOOKS,
    open_bytes,
    open_text,
    read_parquet,
    suffix_of,
)
from fspl_tpot.runtime.storage import PathLike

_DAMAGE = (EOFError, LookupError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_SEPARATORS = ("\t", ";", ",", "|")
_HEAD_LINES = 50
_HEAD_CELLS = 100


def _open_lines(path: PathLike, form: FileFormat) -> IO[str]:
    file = open_text(path, form.encoding, form.sheet, form.decimal)
    for _ in range(form.skip_rows or 0):
        file.readline()
    return file


def content_hash(path: PathLike, *salt: str) -> str:
    """A digest of the file's uncompressed bytes and of ``salt``."""
    digest = hashlib.sha256("\n".join(salt).encode())
    with _explained(path), open_bytes(path) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:16]


def read_header(path: PathLike) -> list[str]:
    """The names of a file's columns."""
    with _explained(path):
        if suffix_of(path) in PARQUET:
            return read_parquet(path).columns.tolist()
        return _layout(path, FileFormat())[1]


def detect_format(path: PathLike, form: FileFormat) -> FileFormat:
    """``form``, with what it leaves open read off the file's first lines."""
    with _explained(path):
        return _layout(path, form)[0]


def read_table(
    path: PathLike, form: FileFormat | None = None, *, as_text: Collection[str] | bool = ()
) -> pd.DataFrame:
    """Read a text file, a sheet or a Parquet file, without its title and its empty rows.

    ``as_text`` names the columns to leave exactly as they are written; True means all. The index
    counts the file's rows, so that two readings of one file line up.
    """
    exact = as_text is True
    with _explained(path):
        form, header = _layout(path, form or FileFormat())
        folded = set() if isinstance(as_text, bool) else set(map(fold_name, as_text))
        if suffix_of(path) in PARQUET:
            frame = read_parquet(path, exact=exact)
            text = [name for name in frame.columns if fold_name(name) in folded]
            for name in text:
                frame[name] = _spelt(frame[name], form.decimal)
        else:
            text = [name for name in header if fold_name(name) in folded]
            frame = _without_padding(_read_text(path, form, text, exact=exact))
    if frame.empty:
        raise ValueError(f"{path} is empty: it has a header and no rows.")
    if form.decimal and not exact:
        for name in frame.select_dtypes(exclude=["number", "bool"]).columns.difference(text):
            marked = (mark in str(value) for value in frame[name] for mark in ".,")
            if any(marked):  # Thousands and percentages, which pandas leaves as text.
                with suppress(ValueError):
                    frame[name] = Number(form.decimal).parse(frame[name])
    return frame


def _read_text(path: PathLike, form: FileFormat, text: list[str], *, exact: bool) -> pd.DataFrame:
    with _open_lines(path, form) as file, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        return pd.read_csv(
            file,
            sep=form.sep,
            decimal=form.decimal or ".",
            index_col=False,
            dtype=str if exact else dict.fromkeys(text, str) or None,
            na_values=[""] if exact else MISSING,
            keep_default_na=False,
            skipinitialspace=form.sep != " ",
            low_memory=False,
        ).copy()  # Joins the reader's one block a column, which would slow every later step.


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    gaps = frame.isna().to_numpy()
    empty, unnamed = gaps.all(axis=1), frame.columns.str.startswith("Unnamed: ")
    frame = frame.iloc[~empty, ~(unnamed & gaps.all(axis=0))].copy()
    if not empty.any():
        return frame
    floats = frame.select_dtypes(float)  # Empty rows turned the columns of integers into floats.
    whole = ((floats % 1 == 0) & (floats.abs() < 2**53)).all()
    return frame.astype(dict.fromkeys(floats.columns[whole], int))


def _spelt(values: pd.Series, decimal: str | None) -> pd.Series:
    """Typed values as a text file would hold them."""
    text = values.convert_dtypes().astype("string")
    return text.str.replace(".", decimal) if decimal and values.dtype.kind == "f" else text


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(f"There is no file {path}.") from error
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not text in the expected encoding. Save it as CSV in UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise ValueError(
            f"{path} has uneven rows ({str(error).strip()}). Check --sep and --skip-rows."
        ) from error
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _layout(path: PathLike, form: FileFormat) -> tuple[FileFormat, list[str]]:
    """The completed format, and the header line, of which Parquet has none."""
    is_sheet = suffix_of(path) in WORKBOOKS
    if form.sheet is not None and not is_sheet:
        raise ValueError(f"--sheet is for workbooks, and {path} is not named like one.")
    if suffix_of(path) in PARQUET:
        return replace(form, sep=None), []
    with _open_lines(path, form) as file:
        lines = list(islice(file, _HEAD_LINES))
    if not "".join(lines).strip():
        raise ValueError(f"{path} is empty.")

    def split(sep: str) -> list[tuple[int, list[str]]]:
        reader, rows, start = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " "), [], 0
        try:
            for row in reader:
                if any(cell.strip() for cell in row):
                    rows.append((start, row))
                start = reader.line_num
        except csv.Error:  # The wrong separator can make a wide table's line one huge field.
            return []
        return rows

    def agreement(sep: str) -> tuple[int, int]:
        widths = Counter(len(row) for _, row in split(sep) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    sep = "\t" if is_sheet else form.sep or max(_SEPARATORS, key=lambda sep: agreement(sep)[0])
    width, rows = agreement(sep)[1], split(sep)
    if not rows:
        raise ValueError(f"{path} has no values when split at {sep!r}. Check --sep.")
    start, header = rows[0]
    if form.skip_rows is None:
        full = (row for row in rows if 2 * sum(bool(cell.strip()) for cell in row[1]) > width)
        start, header = next(full, rows[0])
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ValueError(
            f"The header of {path} repeats {repeated[:5]}. Each column needs a name of its own; "
            "if the header is on another line, use --skip-rows."
        )
    body = [row[:_HEAD_CELLS] for line, row in rows if line > start]
    # A sheet's numbers are typed, so a mark in its text says nothing about them.
    decimal = form.decimal or (None if is_sheet else _decimal_mark(body, sep))
    return replace(form, sep=sep, decimal=decimal, skip_rows=(form.skip_rows or 0) + start), header


def _decimal_mark(body: list[list[str]], sep: str) -> str | None:
    """Between commas, one column of ``"1,2"`` could be lists, and does not speak for the rest."""
    mark = shown_decimal_mark(cell for row in body for cell in row)
    if mark == sep:
        marks = [shown_decimal_mark(column) for column in zip_longest(*body, fillvalue="")]
        return mark if marks.count(mark) > 1 else None
    return mark

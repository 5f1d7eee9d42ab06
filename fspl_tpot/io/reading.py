"""Reading a table from a file of any format."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import are_local_dates, parse_dates, without_missing
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import match_columns
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.table_file import (
    ARFF,
    WORKBOOKS,
    TableFile,
    is_parquet,
    open_bytes,
    suffix_of,
    without_compression,
)
from fspl_tpot.io.text_file import TextFile
from fspl_tpot.io.workbook_and_arff import cell_text, read_arff, read_workbook
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike


def open_table(path: PathLike, file_format: FileFormat | None = None) -> TableFile:
    """Choose the reader by the file's name, and find the columns."""
    path, file_format = Path(path), file_format or FileFormat()
    if suffix_of(path) in WORKBOOKS:
        return read_workbook(path, file_format)
    if file_format.sheet is not None:
        raise ValueError(f"--sheet is for workbooks, and {path} is not named like one.")
    if is_parquet(path):
        return ParquetFile(path, file_format)
    if suffix_of(without_compression(path)) == ARFF:
        return read_arff(path, file_format)
    return TextFile(path, file_format)


def read_header(path: PathLike) -> list[str]:
    """The names of a file's columns."""
    return open_table(path).names


def read_table(
    path: PathLike,
    *,
    as_text: Collection[str] | bool = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    skip_rows: int | None = None,
    sheet: str | None = None,
    header: bool = True,
    quotes: bool = True,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a file as the command line does. Each option is the flag of the same name.

    Parameters
    ----------
    path : str or path
        A text file with separated values, a workbook, an ARFF file, or a Parquet file or folder.
    as_text : list of str or bool, default=()
        The columns that stay text, such as postcodes with leading zeros. True means all.
    sep : str, optional
        One character, "tab" or "whitespace". By default, the first lines show it.
    decimal : {".", ","}, optional
        The decimal mark. By default, the first lines show it.
    encoding : str, default="utf-8-sig"
        The encoding of a text file.
    skip_rows : int, optional
        The lines above the header. By default, a title is skipped.
    sheet : str, optional
        The name of a workbook's sheet, or its number from 1.
    header : bool, default=True
        Whether the file has a header. Without one, the columns are named "1", "2" and so on.
    quotes : bool, default=True
        Whether double quotes enclose a cell. Otherwise they are ordinary characters.
    day_first : bool, optional
        Whether ``01/02/2024`` is in February or in January. By default, dates stay text.

    Returns
    -------
    DataFrame
        The table, without its title and its empty rows.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "prices.csv")
    ...     _ = path.write_text("zip;price;sold\\n01067;1.200,50;01/02/2024\\n")
    ...     read_table(path, as_text=["zip"], day_first=True)
         zip   price                      sold
    0  01067  1200.5 2024-02-01 00:00:00+00:00
    """
    sheet = None if sheet is None else str(sheet)
    options = FileFormat(sep, decimal, encoding, skip_rows, sheet, header, quotes, day_first)
    source = open_table(path, options)
    as_text = [as_text] if isinstance(as_text, str) else as_text
    return read_frame(source, source.names if as_text is True else as_text or ())


def read_frame(
    source: TableFile, as_text: Collection[str] = (), update: Update = no_update
) -> pd.DataFrame:
    """All rows but the empty ones. The index counts the rows of ``source.batches``.

    The columns ``as_text`` stay as they are written, or become text if they are typed.
    """
    text = match_columns(source.names, as_text)
    frame = _without_padding(source.load(text, update))
    if frame.empty:
        raise ValueError(f"{source.path} is empty: it has a header and no rows.")
    if source.row_names and source.row_names not in text:
        del frame[source.row_names]
    return apply_format(frame, source, text)


def apply_format(frame: pd.DataFrame, source: TableFile, as_text: Collection[str]) -> pd.DataFrame:
    """Parse, in place, the text that depends on the file's decimal mark and order of dates."""
    decimal, day_first = source.format.decimal, source.format.day_first
    for name in () if isinstance(source, TextFile) else as_text:
        codes, distinct = pd.factorize(frame[name])
        written = np.array([*(cell_text(cell, decimal) for cell in distinct), None], dtype=object)
        frame[name] = pd.Series(written[codes], index=frame.index, dtype=object)
    if decimal is None and day_first is None:
        return frame
    for name in frame.select_dtypes(["object", "string"]).columns.difference(list(as_text)):
        if day_first is not None and are_local_dates(cells := without_missing(frame[name])):
            frame[name] = parse_dates(cells, day_first)
        elif decimal and frame[name].astype(str).str.contains("[.,]").any():
            with suppress(ValueError):  # Thousands and percentages.
                frame[name] = Number(decimal).parse(frame[name])
    return frame


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows, and the columns without a name, in which every value is missing."""
    missing = frame.isna().to_numpy()
    rows = missing.all(axis=1)
    columns = missing.all(axis=0) & frame.columns.str.startswith("Unnamed: ")
    if not rows.any() and not columns.any():
        return frame
    return frame.iloc[~rows, ~columns].copy()


def content_hash(path: PathLike, *salt: str) -> str:
    """A digest of the file's uncompressed bytes and of ``salt``."""
    digest = hashlib.sha256("\n".join(salt).encode())
    with open_bytes(path) as (content, _):
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:16]

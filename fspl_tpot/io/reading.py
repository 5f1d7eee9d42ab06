"""Reading a table from a file of any format."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import are_local_dates, parse_dates, without_missing
from fspl_tpot.io.arff_file import read_arff
from fspl_tpot.io.binary_files import read_binary
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import fold_name
from fspl_tpot.io.libsvm_file import LibsvmFile
from fspl_tpot.io.loaded_file import cell_text
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.table_file import TableFile, format_of, open_bytes
from fspl_tpot.io.text_file import TextFile
from fspl_tpot.io.workbook_file import read_workbook
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike

_READERS: dict[str, Callable[[Path, FileFormat], TableFile]] = {
    "text": TextFile,
    "Parquet": ParquetFile,
    "a workbook": read_workbook,
    "ARFF": read_arff,
    "libsvm": LibsvmFile,
}


def open_table(path: PathLike, file_format: FileFormat | None = None) -> TableFile:
    """Choose the reader by the file's name, and find the columns."""
    path, file_format = Path(path), file_format or FileFormat()
    if file_format.sheet is not None and format_of(path) != "a workbook":
        raise ValueError(f"--sheet is for workbooks, and {path} is not named like one.")
    return _READERS.get(format_of(path), read_binary)(path, file_format)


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
    date_format: str | None = None,
    header_rows: int | None = None,
    multiline: bool = False,
) -> pd.DataFrame:
    """Read a file as the command line does. Each option is the flag of the same name.

    Parameters
    ----------
    path : str or path
        A text file with separated values, a workbook, a Parquet file or folder, or an ARFF, libsvm,
        Feather, Stata, SAS or SPSS file.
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
    date_format : str, optional
        A ``strftime`` format, such as ``"%d%b%Y"``. Each column of text in it becomes dates.
    header_rows : int, optional
        The rows of the header. The first has the names; the others, such as units, are left out.
    multiline : bool, default=False
        Whether a quoted cell may hold lines that look like whole rows.

    Returns
    -------
    DataFrame
        The table, without its title and its empty rows. A libsvm file gives sparse columns.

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
    layout = (sep, decimal, encoding, skip_rows, sheet, header, quotes)
    source = open_table(path, FileFormat(*layout, day_first, date_format, header_rows, multiline))
    as_text = [as_text] if isinstance(as_text, str) else as_text
    return read_frame(source, source.names if as_text is True else as_text or ())


def read_frame(
    source: TableFile,
    as_text: Collection[str] = (),
    update: Update = no_update,
    keep: Collection[str] = (),
) -> pd.DataFrame:
    """All rows but the empty ones. The index counts the rows of ``source.batches``.

    The columns ``as_text`` stay as they are written, or become text if they are typed. The
    file's unlisted column is read only if it is among them or among ``keep``.
    """
    folded = set(map(fold_name, as_text))
    text = [name for name in source.names if fold_name(name) in folded]
    frame = source.load(text, update)
    if not isinstance(source, LibsvmFile):  # It has no padding, and looking would make it dense.
        frame = _without_padding(frame)
    if frame.empty:
        raise ValueError(f"{source.path} is empty: it has no rows of values.")
    if source.unlisted not in (None, *text, *keep):
        del frame[source.unlisted]
    return apply_format(frame, source, text)


def apply_format(frame: pd.DataFrame, source: TableFile, as_text: Collection[str]) -> pd.DataFrame:
    """Parse, in place, the text that depends on the file's decimal mark and form of dates."""
    form = source.format
    for name in () if isinstance(source, TextFile) else as_text:
        codes, distinct = pd.factorize(frame[name])
        written = np.array([*(cell_text(cell, form.decimal) for cell in distinct), None], object)
        frame[name] = pd.Series(written[codes], index=frame.index, dtype=object)
    if form.decimal or form.date_format or form.day_first is not None:
        for name in frame.select_dtypes(["object", "string"]).columns.difference(list(as_text)):
            if (parsed := _parse(frame[name], form)) is not None:
                frame[name] = parsed
    return frame


def _parse(cells: pd.Series, form: FileFormat) -> pd.Series | np.ndarray | None:
    """Dates or numbers; None if the text is neither."""
    text = without_missing(cells)
    if form.date_format and text.notna().any():
        with suppress(ValueError):
            return pd.to_datetime(text, format=form.date_format, utc=True)
    if form.day_first is not None and are_local_dates(text):
        return parse_dates(text, form.day_first)
    if form.decimal and cells.astype(str).str.contains("[.,]").any():
        with suppress(ValueError):  # Thousands and percentages.
            return Number(form.decimal).parse(cells)
    return None


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows, and the columns without a name, in which every value is missing."""
    missing = frame.isna().to_numpy()
    rows = missing.all(axis=1)
    columns = missing.all(axis=0) & frame.columns.astype(str).str.startswith("Unnamed: ")
    return frame.iloc[~rows, ~columns].copy() if rows.any() or columns.any() else frame


def content_hash(path: PathLike, *salt: str) -> str:
    """A digest of the file's uncompressed bytes and of ``salt``."""
    digest = hashlib.sha256("\n".join(salt).encode())
    with open_bytes(path) as (content, _):
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:16]

"""Reading a table from a file of any format."""

import hashlib
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_types import Number
from fspl_tpot.data.parsing import are_local_dates, matches_format, parse_dates, without_missing
from fspl_tpot.io.arff_file import read_arff
from fspl_tpot.io.binary_files import read_binary
from fspl_tpot.io.file_access import format_of, open_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import UNNAMED, fold_name
from fspl_tpot.io.libsvm_file import LibsvmFile
from fspl_tpot.io.loaded_file import cell_text
from fspl_tpot.io.missing_words import find_stray_words
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.io.text_file import TextFile
from fspl_tpot.io.transposed_file import TransposedFile
from fspl_tpot.io.workbook_file import read_workbook
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike

#: How much of a file is hashed at once.
_HASH_CHUNK_BYTES = 1 << 20
#: The reader of each format. ``read_binary`` reads all the others.
_READERS: dict[str, Callable[[Path, FileFormat], TableFile]] = {
    "text": TextFile,
    "Parquet": ParquetFile,
    "a workbook": read_workbook,
    "ARFF": read_arff,
    "libsvm": LibsvmFile,
}


def open_table(path: PathLike, file_format: FileFormat | None = None) -> TableFile:
    """Choose the reader by the file's name, and find the columns."""
    path = Path(path)
    file_format = file_format or FileFormat()
    kind = format_of(path)
    if file_format.sheet is not None and kind != "a workbook":
        raise ValueError(f"--sheet is for workbooks, and {path} is not named like one.")
    if kind == "libsvm" and (file_format.transpose or file_format.na):
        raise ValueError(f"{path} is in the libsvm format, which has no --transpose or --na.")
    reader = _READERS.get(kind, read_binary)
    if file_format.transpose:
        # An empty row of the file would be a feature, and not a sample.
        return TransposedFile(reader(path, replace(file_format, keep_empty_rows=False)))
    return reader(path, file_format)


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
    transpose: bool = False,
    comment: str | None = None,
    na: Sequence[str] = (),
    repeated_names: bool = False,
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
    transpose : bool, default=False
        Whether the file has its features in rows, with their names in the first column. The
        samples' names, from the header, become the index.
    comment : str, optional
        Lines that start with this text, such as "#", are left out.
    na : list of str, default=()
        More texts that mean a missing value, such as "[Not Available]" or "-999".
    repeated_names : bool, default=False
        Whether the header may repeat a name. The second "TP53" is then called "TP53.1".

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
    file_format = FileFormat(
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        skip_rows=skip_rows,
        sheet=None if sheet is None else str(sheet),
        header=header,
        quotes=quotes,
        day_first=day_first,
        date_format=date_format,
        header_rows=header_rows,
        multiline=multiline,
        transpose=transpose,
        comment=comment,
        na=na,
        repeated_names=repeated_names,
    )
    source = open_table(path, file_format)
    if as_text is True:
        as_text = source.names
    elif isinstance(as_text, str):
        as_text = [as_text]
    as_text = as_text or ()
    if not isinstance(source, TransposedFile):
        frame = read_frame(source, as_text)
        _warn_of_stray_words(frame, as_text)
        return frame

    annotations = source.annotations()
    if annotations:
        warnings.warn(
            f"In {path}, {list_names(annotations)} holds text where the samples hold numbers, so "
            "the features are read as text. If that is no sample, drop its row from the result.",
            stacklevel=2,
        )
    frame = read_frame(source, as_text, keep=source.names[:1])
    frame.index = pd.Index(frame.pop(source.names[0]))
    if not annotations:
        _warn_of_stray_words(frame, as_text)
    return frame


def _warn_of_stray_words(frame: pd.DataFrame, as_text: Collection[str]) -> None:
    folded = set(map(fold_name, as_text))
    stray = find_stray_words(frame, [name for name in frame if fold_name(name) in folded])
    if stray and stray.is_certain:
        advice = f"If that means a missing value, pass na={stray.words}."
        warnings.warn(f"{stray.problem()} {advice}", stacklevel=3)


def read_cells(source: TableFile, names: Sequence[str]) -> pd.DataFrame:
    """A few columns as text, with every row of ``source.batches``."""
    blocks = source.text_blocks(names, no_update)
    cells = [block.to_numpy(zero_copy_only=False) for block in blocks]
    rows = np.concatenate([np.empty(0, dtype=object), *cells]).reshape(-1, len(names))
    return pd.DataFrame(rows, columns=names, dtype=object)


def read_frame(
    source: TableFile,
    as_text: Collection[str] = (),
    update: Update = no_update,
    keep: Collection[str] = (),
) -> pd.DataFrame:
    """All rows but the empty ones, unless the format keeps those.

    The index counts the rows of ``source.batches``. The columns ``as_text`` stay as they are
    written, or become text if they are typed. The file's unlisted column is read only if it is
    among them or among ``keep``.
    """
    folded = set(map(fold_name, as_text))
    text_names = [name for name in source.names if fold_name(name) in folded]
    frame = source.load(text_names, update)
    # A libsvm file has no padding, and looking for it would make the frame dense.
    if not isinstance(source, LibsvmFile):
        frame = _without_padding(frame, source.format.keep_empty_rows)
    if frame.empty:
        raise ValueError(f"{source.path} is empty: it has no rows of values.")
    if source.unlisted is not None and source.unlisted not in (*text_names, *keep):
        del frame[source.unlisted]
    return apply_format(frame, source, text_names)


def apply_format(frame: pd.DataFrame, source: TableFile, as_text: Collection[str]) -> pd.DataFrame:
    """Parse, in place, the text that depends on the file's decimal mark and form of dates."""
    file_format = source.format
    # A text file has kept these columns as they are written. Any other file has typed them.
    if not isinstance(source, TextFile):
        for name in as_text:
            frame[name] = _as_text(frame[name], source.decimal_of(name))

    if file_format.decimal or file_format.date_format or file_format.day_first is not None:
        text_names = frame.select_dtypes(["object", "string"]).columns
        for name in text_names.difference(list(as_text)):
            parsed = _parse(frame[name], file_format)
            if parsed is not None:
                frame[name] = parsed
    return frame


def _as_text(cells: pd.Series, decimal: str | None) -> pd.Series:
    """A typed column as a text file would hold it. Each distinct value is written once."""
    codes, distinct = pd.factorize(cells)
    texts = [cell_text(cell, decimal) for cell in distinct]
    # A missing value has the code -1, which picks the None at the end.
    text_by_code = np.array([*texts, None], dtype=object)
    return pd.Series(text_by_code[codes], index=cells.index, dtype=object)


def _parse(cells: pd.Series, file_format: FileFormat) -> pd.Series | np.ndarray | None:
    """Dates or numbers; None if the text is neither."""
    text = without_missing(cells)
    date_format = file_format.date_format
    if date_format and text.notna().any() and matches_format(text.dropna().unique(), date_format):
        return parse_dates(text, None, date_format)
    if file_format.day_first is not None and are_local_dates(text):
        return parse_dates(text, file_format.day_first)
    if file_format.decimal and cells.astype(str).str.contains("[.,]").any():
        # These can be numbers that the reader left as text, such as 1.200,50 or 2,5%.
        with suppress(ValueError):
            return Number(file_format.decimal).parse(cells)
    return None


def _without_padding(frame: pd.DataFrame, keep_empty_rows: bool) -> pd.DataFrame:
    """Drop the rows, and the columns without a name, in which every value is missing."""
    is_missing = frame.isna().to_numpy()
    is_empty_row = is_missing.all(axis=1)
    if keep_empty_rows:
        is_empty_row[:] = False
    is_unnamed = frame.columns.astype(str).str.startswith(UNNAMED)
    is_padding_column = is_missing.all(axis=0) & is_unnamed
    if not is_empty_row.any() and not is_padding_column.any():
        return frame
    return frame.iloc[~is_empty_row, ~is_padding_column].copy()


def content_hash(path: PathLike, *salt: str) -> str:
    """A digest of the file's uncompressed bytes and of ``salt``."""
    digest = hashlib.sha256("\n".join(salt).encode())
    with open_bytes(path) as (content, _):
        while chunk := content.read(_HASH_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()[:16]

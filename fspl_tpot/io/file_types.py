"""What a file's name says that it is, and how each kind is opened."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pyarrow import ArrowException, parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fspl_tpot.io.column_names import fold_name
from fspl_tpot.runtime.storage import PathLike

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _open_zip(path: PathLike, mode: Any) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise ValueError(f"{path} must hold one file, and it holds {names[:5]}. Unpack it.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def suffix_of(path: PathLike) -> str:
    """The last suffix, in lower case."""
    return Path(path).suffix.lower()


def table_name(path: Path) -> str | None:
    """``iris`` for ``iris.csv.gz``, and None for a file that is not named like a table."""
    if suffix_of(path) in _OPENERS:
        path = path.with_suffix("")
    return path.stem if suffix_of(path) in (".csv", ".tsv", *PARQUET, *WORKBOOKS) else None


def open_bytes(path: PathLike) -> IO[bytes]:
    """The file's bytes, uncompressed."""
    return _OPENERS.get(suffix_of(path), open)(path, "rb")


def open_text(path: PathLike, encoding: str, sheet: str | None, decimal: str | None) -> IO[str]:
    """The file's lines. A sheet comes as tab-separated text, so it is read as any other file."""
    if suffix_of(path) in WORKBOOKS:
        return io.StringIO(
            _sheet_text(Path(path).read_bytes(), str(path), sheet, decimal), newline=""
        )
    return io.TextIOWrapper(open_bytes(path), encoding=encoding, newline="")


def read_parquet(path: PathLike, *, exact: bool = False) -> pd.DataFrame:
    """A Parquet file or folder, a named index among its columns.

    With ``exact``, integers beside a gap do not become floats, which would round a long ID.
    """
    Path(path).stat()  # An absent file is not a damaged one.
    try:
        frame = parquet.read_table(Path(path)).to_pandas(integer_object_nulls=exact)
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path} is damaged or is not Parquet: {error}") from error
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    if exact:
        objects = frame.columns[frame.dtypes == "object"]
        whole = [name for name in objects if pd.api.types.infer_dtype(frame[name]) == "integer"]
        frame = frame.astype(dict.fromkeys(whole, "Int64"))
    return frame.reset_index(drop=True).rename(columns=str)


@lru_cache(maxsize=1)
def _sheet_text(content: bytes, path: str, sheet: str | None, decimal: str | None) -> str:
    try:
        rows = _sheet_rows(CalamineWorkbook.from_filelike(io.BytesIO(content)), path, sheet)
    except CalamineError as error:
        raise ValueError(f"{path} is damaged, locked or not a workbook: {error}") from error

    def spelt(cell: Any) -> Any:
        if not isinstance(cell, float):
            return cell
        return int(cell) if cell.is_integer() else repr(cell).replace(".", decimal or ".")

    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(spelt, row) for row in rows)
    return text.getvalue()


def _sheet_rows(book: CalamineWorkbook, path: PathLike, sheet: str | None) -> list[list[Any]]:
    names = book.sheet_names
    if sheet is None:
        shown = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
        chosen = [name for name in shown if book.get_sheet_by_name(name).height] or names[:1]
    else:
        by_number = [name for number, name in enumerate(names, start=1) if str(number) == sheet]
        chosen = [name for name in names if fold_name(name) == fold_name(sheet)] or by_number
    if len(chosen) != 1:
        raise ValueError(f"{path} has the sheets {chosen or names}. Name one with --sheet.")
    return book.get_sheet_by_name(chosen[0]).to_python(skip_empty_area=False)

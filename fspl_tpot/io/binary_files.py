"""Reading Feather, Stata, SAS and SPSS files, each by one call of a library."""

import io
from pathlib import Path

import pandas as pd
from pyarrow import feather

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import check_distinct
from fspl_tpot.io.loaded_file import LoadedFile, cell_text
from fspl_tpot.io.table_file import format_of, inner_suffix, naming_damage, read_bytes
from fspl_tpot.runtime.errors import import_extra

_READSTAT_KINDS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav"}


def read_binary(path: Path, file_format: FileFormat) -> LoadedFile:
    """The stored types. A variable with value labels is a category of those labels."""
    content, kind = read_bytes(path), format_of(path)
    with naming_damage(path, kind, Exception):  # On other bytes, a library can raise anything.
        if kind == "Feather":
            frame = feather.read_table(content).to_pandas(integer_object_nulls=True)
        elif kind == "Stata":
            frame = pd.read_stata(content, order_categoricals=False)
        else:
            frame = _read_with_readstat(content, path, file_format.encoding)
    frame = frame.reset_index([name for name in frame.index.names if name]).reset_index(drop=True)
    frame.columns = check_distinct(list(map(str, frame.columns)), path)
    for name in frame.select_dtypes("category") if kind != "Feather" else ():
        # A value without a label is still a number.
        frame[name] = frame[name].map(cell_text, na_action="ignore").astype("category")
    return LoadedFile(path, file_format, frame)


def _read_with_readstat(content: io.BytesIO, path: Path, encoding: str) -> pd.DataFrame:
    """pandas reads SAS too, but takes the zeros of a transport file for 5e-79."""
    library = import_extra("pyreadstat", "readstat", "Reading SAS and SPSS files")
    read = getattr(library, f"read_{_READSTAT_KINDS[inner_suffix(path)]}")
    options = {"apply_value_formats": True} if format_of(path) == "SPSS" else {}
    return read(content, encoding=None if encoding == FileFormat.encoding else encoding, **options)[
        0
    ]

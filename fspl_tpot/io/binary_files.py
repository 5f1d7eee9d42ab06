"""Reading Feather, Stata, SAS and SPSS files, each by one call of a library."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import feather

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import check_distinct
from fspl_tpot.io.loaded_file import LoadedFile, cell_text
from fspl_tpot.io.table_file import format_of, inner_suffix, naming_damage, read_bytes
from fspl_tpot.runtime.errors import import_extra

_READSTAT_KINDS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav"}


def read_binary(path: Path, file_format: FileFormat) -> LoadedFile:
    """The stored types. A variable most of whose values have labels is a category of those."""
    kind = format_of(path)
    with naming_damage(path, kind, Exception):  # On other bytes, a library can raise anything.
        frame = _read(path, file_format.encoding, with_labels=False)
        labelled = _read(path, file_format.encoding, True) if kind in ("Stata", "SPSS") else frame
    for name in labelled.select_dtypes("category") if labelled is not frame else ():
        values = labelled[name].cat.remove_unused_categories().cat.categories
        labels = [value for value in values if isinstance(value, str)]
        if 2 * len(labels) >= len(values):
            frame[name] = labelled[name].map(cell_text, na_action="ignore").astype("category")
        elif labels:
            message = f"Column {name!r} is read as numbers, also where it is labelled {labels[:3]}."
            warnings.warn(message, stacklevel=2)
    frame = frame.reset_index([name for name in frame.index.names if name]).reset_index(drop=True)
    frame.columns = check_distinct(list(map(str, frame.columns)), path)
    return LoadedFile(path, file_format, frame)


def _read(path: Path, encoding: str, with_labels: bool) -> pd.DataFrame:
    content, kind = read_bytes(path), format_of(path)
    if kind == "Feather":
        return feather.read_table(content).to_pandas(integer_object_nulls=True)
    if kind == "Stata":
        return pd.read_stata(content, convert_categoricals=with_labels, order_categoricals=False)
    # pandas reads SAS too, but takes the zeros of a transport file for 5e-79.
    library = import_extra("pyreadstat", "readstat", "Reading SAS and SPSS files")
    read = getattr(library, f"read_{_READSTAT_KINDS[inner_suffix(path)]}")
    options: dict[str, Any] = {"apply_value_formats": True} if with_labels else {}
    options |= {} if encoding == FileFormat.encoding else {"encoding": encoding}
    return read(content, **options)[0]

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

#: For each suffix, how the name of pyreadstat's ``read_`` function ends.
_READSTAT_KINDS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav"}


def read_binary(path: Path, file_format: FileFormat) -> LoadedFile:
    """The stored types. A variable most of whose values have labels is a category of those."""
    kind = format_of(path)
    labelled = None
    # A library can raise anything when it is given a file of another format.
    with naming_damage(path, kind, Exception):
        frame = _read(path, file_format.encoding, with_labels=False)
        if kind in ("Stata", "SPSS"):
            labelled = _read(path, file_format.encoding, with_labels=True)
    if labelled is not None:
        _apply_labels(frame, labelled)

    # A named index becomes columns, and any other is dropped.
    named_levels = [name for name in frame.index.names if name]
    frame = frame.reset_index(named_levels).reset_index(drop=True)
    frame.columns = check_distinct(list(map(str, frame.columns)), path)
    return LoadedFile(path, file_format, frame)


def _apply_labels(frame: pd.DataFrame, labelled: pd.DataFrame) -> None:
    """Replace, in place, each column in which at least half of the distinct values have labels."""
    for name in labelled.select_dtypes("category"):
        values = labelled[name].cat.remove_unused_categories().cat.categories
        labels = [value for value in values if isinstance(value, str)]
        if 2 * len(labels) >= len(values):
            frame[name] = labelled[name].map(cell_text, na_action="ignore").astype("category")
        elif labels:
            message = f"Column {name!r} is read as numbers, also where it is labelled {labels[:3]}."
            warnings.warn(message, stacklevel=3)


def _read(path: Path, encoding: str, *, with_labels: bool) -> pd.DataFrame:
    content = read_bytes(path)
    kind = format_of(path)
    if kind == "Feather":
        return feather.read_table(content).to_pandas(integer_object_nulls=True)
    if kind == "Stata":
        return pd.read_stata(content, convert_categoricals=with_labels, order_categoricals=False)
    # pandas reads SAS too, but takes the zeros of a transport file for 5e-79.
    library = import_extra("pyreadstat", "readstat", "Reading SAS and SPSS files")
    read = getattr(library, f"read_{_READSTAT_KINDS[inner_suffix(path)]}")
    options: dict[str, Any] = {}
    if with_labels:
        options["apply_value_formats"] = True
    # These files name their own encoding, which only the user's choice overrides.
    if encoding != FileFormat.encoding:
        options["encoding"] = encoding
    frame, _metadata = read(content, **options)
    return frame

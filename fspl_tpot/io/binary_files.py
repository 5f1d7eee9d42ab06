"""Reading Feather, Stata, SAS and SPSS files, each through its library."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from fspl_tpot.io.file_access import format_of, inner_suffix, naming_damage, read_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.header import check_distinct, number_repeats
from fspl_tpot.io.loaded_file import LoadedFile
from fspl_tpot.io.sas_transport import check_one_dataset, check_whole_rows
from fspl_tpot.io.stored_times import convert_times
from fspl_tpot.io.value_labels import LabelledFile, ValueLabels
from fspl_tpot.runtime.errors import import_extra

#: For each suffix, how the name of pyreadstat's ``read_`` function ends.
_READSTAT_KINDS = {
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
}
#: The first bytes of Arrow's streaming format, which has no footer as Feather has.
_ARROW_STREAM_START = b"\xff\xff\xff\xff"


def read_binary(path: Path, file_format: FileFormat) -> LoadedFile:
    """The stored types, with the labels of coded values."""
    kind = format_of(path)
    content = read_bytes(path)
    if kind == "Feather":
        return LoadedFile(path, file_format, _read_arrow(content, path))
    if kind == "Stata":
        frame, labels = _read_stata(content, path)
    else:
        frame, labels = _read_sas_or_spss(content, path, file_format.encoding)
    return LabelledFile(path, file_format, frame, labels)


def _read_arrow(content: io.BytesIO, path: Path) -> pd.DataFrame:
    """A named index becomes columns, unless it repeats one. Any other index is dropped."""
    # A library can raise anything when it is given a file of another format.
    with naming_damage(path, "Feather", Exception):
        if content.getvalue().startswith(_ARROW_STREAM_START):
            table = pa.ipc.open_stream(content).read_all()
        else:
            table = feather.read_table(content)
        frame = table.to_pandas(integer_object_nulls=True)
    names = check_distinct(list(map(str, frame.columns)), path)

    levels = []
    for name in filter(None, frame.index.names):
        values = frame.index.get_level_values(name)
        is_also_column = name in frame and values.tolist() == frame[name].tolist()
        if not is_also_column:
            levels.append(name)
    # The columns come first here, so that they are the ones that keep their names.
    distinct = number_repeats([*names, *map(str, levels)], path)
    frame = frame.reset_index(levels, allow_duplicates=True).reset_index(drop=True)
    frame.columns = [*distinct[len(names) :], *names]
    return frame


def _read_stata(content: io.BytesIO, path: Path) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    with (
        naming_damage(path, "Stata", Exception),
        pd.read_stata(content, iterator=True, convert_categoricals=False) as reader,
    ):
        frame = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to tell which set of labels a variable uses.
        set_names = dict(zip(frame.columns, reader._lbllist, strict=True))
    return frame, {name: label_sets[key] for name, key in set_names.items() if key in label_sets}


def _read_sas_or_spss(
    content: io.BytesIO, path: Path, encoding: str
) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    # pandas reads SAS too, but takes the zeros of a transport file for 5e-79.
    library = import_extra("pyreadstat", "readstat", "Reading SAS and SPSS files")
    suffix = inner_suffix(path)
    read = getattr(library, f"read_{_READSTAT_KINDS[suffix]}")
    # pyreadstat would cut a duration down to a time of day, and fail on one date out of range.
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    # These files name their own encoding, which only the user's choice overrides.
    if encoding != FileFormat.encoding and suffix != ".por":
        options["encoding"] = encoding

    if suffix == ".xpt":
        check_one_dataset(content.getvalue(), path)
    with naming_damage(path, format_of(path), Exception):
        frame, metadata = read(content, **options)
    if suffix == ".xpt":
        row_bytes = sum(metadata.variable_storage_width.values())
        check_whole_rows(content.getvalue(), row_bytes, path)

    converted = convert_times(frame, metadata.original_variable_types, format_of(path))
    labels = metadata.variable_value_labels
    return frame.assign(**converted), {name: labels[name] for name in labels.keys() - converted}

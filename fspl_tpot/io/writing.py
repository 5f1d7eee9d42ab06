"""Writing tables batch by batch, in the format that the name says."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from fspl_tpot.data.parsing import MISSING
from fspl_tpot.io.file_format import WHITESPACE
from fspl_tpot.io.file_types import (
    ARFF,
    PARQUET,
    WORKBOOKS,
    suffix_of,
    through_codec,
    without_compression,
)
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile
from fspl_tpot.io.text_writer import write_text
from fspl_tpot.io.workbook_writer import write_workbook
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_room, check_writable

#: Leading zeros and long identifiers do not match, so they stay text.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})([%s]\d+)?([eE][+-]?\d\d?)?$"
_TYPED = (*PARQUET, ".xlsx")


def check_table_path(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse a table that cannot be written, or whose name promises another format."""
    check_writable(path, *inputs)
    others = (*PARQUET, *WORKBOOKS, ARFF, ".feather", ".json", ".zst")
    if suffix_of(path) not in _TYPED and suffix_of(without_compression(path)) in others:
        raise ValueError(f"Cannot write {path}: name it .csv, .tsv, .parquet or .xlsx.")
    check_room(path)


def write_table(frame: pd.DataFrame, path: PathLike | None) -> None:
    """Write a frame without its index, to a file or else to standard output."""
    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    table = pa.Table.from_arrays(columns, list(map(str, frame.columns)))
    size = BATCH_CELLS // len(columns) + 1
    _write((table.slice(at, size) for at in range(0, len(table) or 1, size)), path, ",")


def copy_columns(
    source: TableFile, names: Mapping[str, str], path: PathLike | None, update: Update = no_update
) -> int:
    """Write some columns of a file under new ``names``, and count the rows."""
    n_rows, decimal = 0, source.format.decimal or "."
    types = None
    if path and suffix_of(path) in _TYPED and not source.is_typed:
        types = _plain_types(source.batches(list(names), update), len(names), decimal)

    def batches() -> Iterator[pa.Table]:
        nonlocal n_rows
        for batch in source.batches(list(names), update):
            n_rows += len(batch)
            if types:
                batch = pa.table(list(map(_converter(decimal), batch.columns, types)), list(names))
            is_renamed = batch.column_names != list(names.values())
            yield batch.rename_columns(list(names.values())) if is_renamed else batch
        if not n_rows:
            raise ValueError(f"{source.path} is empty: it has a header and no rows.")

    sep = source.format.sep
    _write(batches(), path, "," if sep in (None, "\t", WHITESPACE) or len(names) == 1 else str(sep))
    return n_rows


def _write(batches: Iterator[pa.Table], path: PathLike | None, sep: str) -> None:
    first = next(batches)
    batches = chain([first], batches)
    if path is None:
        sys.stdout.flush()
        write_text(first.column_names, batches, sys.stdout.buffer, sep)
        return
    with atomic_path(path) as scratch:
        if suffix_of(path) in PARQUET:
            with parquet.ParquetWriter(scratch, first.schema) as writer:
                for batch in batches:
                    writer.write_table(batch)
        elif suffix_of(path) == ".xlsx":
            write_workbook(first.column_names, batches, scratch)
        else:
            is_tsv = suffix_of(without_compression(path)) == ".tsv"
            with Path(scratch).open("wb") as file, through_codec(file, "wb") as content:
                write_text(first.column_names, batches, content, "\t" if is_tsv else sep)


def _plain_types(batches: Iterable[pa.Table], width: int, decimal: str) -> list[pa.DataType]:
    """For each column of text: integers or floats if all its cells are plain ones, else text."""
    is_number, is_whole = np.ones((2, width), dtype=bool)
    has_value = np.zeros(width, dtype=bool)
    for batch in batches:
        cells = pa.concat_arrays([column.combine_chunks() for column in batch.columns])
        missing = np.asarray(pc.is_in(cells.fill_null(""), pa.array(MISSING))).reshape(width, -1)
        has_value |= ~missing.all(axis=1)
        for found, pattern in ((is_number, _PLAIN_NUMBER % decimal), (is_whole, r"^-?\d+$")):
            matches = np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))
            found &= (missing | matches.reshape(width, -1)).all(axis=1)
    return [
        (pa.int64() if whole else pa.float64()) if number else pa.string()
        for number, whole in zip(is_number & has_value, is_whole, strict=True)
    ]


def _converter(decimal: str) -> Callable[[pa.ChunkedArray, pa.DataType], pa.ChunkedArray]:
    def convert(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if kind == pa.string():
            return cells
        known = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        return pc.replace_substring(known, decimal, ".").cast(kind)

    return convert

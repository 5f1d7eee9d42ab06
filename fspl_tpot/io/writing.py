"""Writing tables batch by batch, in the format that the name says."""

import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fspl_tpot.io.file_access import format_of, inner_suffix, suffix_of, through_codec
from fspl_tpot.io.file_format import WHITESPACE
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile
from fspl_tpot.io.text_writer import to_block, write_text
from fspl_tpot.io.workbook_writer import write_workbook
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_room, check_writable

#: The formats that are written with types. All others are written as separated values.
_TYPED_SUFFIXES = (".parquet", ".pq", ".xlsx")


def check_table_path(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse a table that cannot be written, or whose name promises another format."""
    check_writable(path, *inputs)
    is_text = format_of(path) == "text" and inner_suffix(path) not in (".json", ".zst")
    if not is_text and not _is_typed(path):
        raise ValueError(f"Cannot write {path}: name it .csv, .tsv, .parquet or .xlsx.")
    check_room(path)


def write_table(frame: pd.DataFrame, path: PathLike | None) -> None:
    """Write a frame without its index, to a file or else to standard output."""
    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    table = pa.Table.from_arrays(columns, list(map(str, frame.columns)))
    rows_per_batch = BATCH_CELLS // len(columns) + 1
    # A table without rows gets one empty batch, so that its header is written.
    starts = range(0, max(len(table), 1), rows_per_batch)
    batches = (table.slice(start, rows_per_batch) for start in starts)
    if path and _is_typed(path):
        _write_typed(batches, path)
    else:
        _write_separated(table.column_names, map(to_block, batches), path, ",")


def copy_columns(
    source: TableFile, names: Mapping[str, str], path: PathLike | None, update: Update = no_update
) -> int:
    """Write some columns of a file under new ``names``, and count the rows."""
    old_names = list(names)
    new_names = list(names.values())
    lengths = []

    def counted(parts: Iterator[Any]) -> Iterator[Any]:
        """Pass on batches or blocks, and note the length of each."""
        for part in parts:
            lengths.append(len(part))
            yield part
        if not any(lengths):
            raise ValueError(f"{source.path} is empty: it has no rows of values.")

    if path and _is_typed(path):
        batches = counted(source.typed_batches(old_names, update))
        if new_names != old_names:
            batches = (batch.rename_columns(new_names) for batch in batches)
        _write_typed(batches, path)
        return sum(lengths)

    width = len(new_names)
    blocks = counted(source.text_blocks(old_names, update))
    _write_separated(new_names, blocks, path, _separator_of_copy(source, width))
    n_cells = sum(lengths)
    return n_cells // width


def _is_typed(path: PathLike) -> bool:
    return suffix_of(path) in _TYPED_SUFFIXES


def _separator_of_copy(source: TableFile, width: int) -> str:
    """The source's own separator where it suits a CSV file, and otherwise a comma."""
    sep = source.format.sep
    if sep is None or sep in ("\t", WHITESPACE) or width == 1:
        return ","
    return sep


def _write_separated(
    names: list[str], blocks: Iterator[pa.Array], path: PathLike | None, sep: str
) -> None:
    # Reading one block ahead refuses most bad input before anything is printed.
    first = next(blocks)
    blocks = chain([first], blocks)
    if path is None:
        sys.stdout.flush()
        write_text(names, blocks, sys.stdout.buffer, sep)
        return
    if inner_suffix(path) == ".tsv":
        sep = "\t"
    with atomic_path(path) as scratch, scratch.open("wb") as file, through_codec(file, "wb") as out:
        write_text(names, blocks, out, sep)


def _write_typed(batches: Iterator[pa.Table], path: PathLike) -> None:
    first = next(batches)
    batches = chain([first], batches)
    with atomic_path(path) as scratch:
        if format_of(path) == "Parquet":
            with parquet.ParquetWriter(scratch, first.schema) as writer:
                for batch in batches:
                    writer.write_table(batch)
        else:
            write_workbook(first.column_names, batches, scratch)

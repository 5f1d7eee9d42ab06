"""Writing tables batch by batch, in the format that the name says."""

import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fspl_tpot.io.file_format import WHITESPACE
from fspl_tpot.io.table_file import (
    BATCH_CELLS,
    TableFile,
    format_of,
    inner_suffix,
    suffix_of,
    through_codec,
)
from fspl_tpot.io.text_writer import to_block, write_text
from fspl_tpot.io.workbook_writer import write_workbook
from fspl_tpot.runtime.progress import Update, no_update
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_room, check_writable

_TYPED = (".parquet", ".pq", ".xlsx")


def check_table_path(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse a table that cannot be written, or whose name promises another format."""
    check_writable(path, *inputs)
    is_text = format_of(path) == "text" and inner_suffix(path) not in (".json", ".zst")
    if suffix_of(path) not in _TYPED and not is_text:
        raise ValueError(f"Cannot write {path}: name it .csv, .tsv, .parquet or .xlsx.")
    check_room(path)


def write_table(frame: pd.DataFrame, path: PathLike | None) -> None:
    """Write a frame without its index, to a file or else to standard output."""
    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    table = pa.Table.from_arrays(columns, list(map(str, frame.columns)))
    size = BATCH_CELLS // len(columns) + 1
    batches = (table.slice(at, size) for at in range(0, len(table) or 1, size))
    if path and suffix_of(path) in _TYPED:
        _write_typed(batches, path)
    else:
        _write_separated(table.column_names, map(to_block, batches), path, ",")


def copy_columns(
    source: TableFile, names: Mapping[str, str], path: PathLike | None, update: Update = no_update
) -> int:
    """Write some columns of a file under new ``names``, and count the rows."""
    old, new, lengths = list(names), list(names.values()), []

    def counted(parts: Iterator[Any]) -> Iterator[Any]:
        for part in parts:
            lengths.append(len(part))
            yield part
        if not any(lengths):
            raise ValueError(f"{source.path} is empty: it has no rows of values.")

    if path and suffix_of(path) in _TYPED:
        batches = counted(source.typed_batches(old, update))
        _write_typed(batches if old == new else (b.rename_columns(new) for b in batches), path)
        return sum(lengths)
    sep = source.format.sep
    sep = "," if sep is None or sep in ("\t", WHITESPACE) or len(new) == 1 else sep
    _write_separated(new, counted(source.text_blocks(old, update)), path, sep)
    return sum(lengths) // len(new)


def _write_separated(
    names: list[str], blocks: Iterator[pa.Array], path: PathLike | None, sep: str
) -> None:
    blocks = chain([next(blocks)], blocks)  # Most bad input is refused before anything is printed.
    if path is None:
        sys.stdout.flush()
        write_text(names, blocks, sys.stdout.buffer, sep)
        return
    with atomic_path(path) as scratch, scratch.open("wb") as file, through_codec(file, "wb") as out:
        write_text(names, blocks, out, "\t" if inner_suffix(path) == ".tsv" else sep)


def _write_typed(batches: Iterator[pa.Table], path: PathLike) -> None:
    first = next(batches)
    with atomic_path(path) as scratch:
        if format_of(path) == "Parquet":
            with parquet.ParquetWriter(scratch, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_table(batch)
        else:
            write_workbook(first.column_names, chain([first], batches), scratch)

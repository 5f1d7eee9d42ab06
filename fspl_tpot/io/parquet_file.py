"""Reading a Parquet file, or a folder of them, through pyarrow's datasets."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.io.file_access import naming_damage
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.missing_words import blank_array
from fspl_tpot.io.parquet_folder import find_parts, partition_keys
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile, take_rows
from fspl_tpot.runtime.progress import Update, no_update

#: Without a buffer, pyarrow holds each column of a whole row group.
_BUFFER_BYTES = 1 << 16
#: The fewest rows in a batch, however wide the table is.
_MIN_BATCH_ROWS = 256
#: The columns in which pandas and Dask store an index that has no name.
_UNNAMED_INDEX = re.compile("__(index_level_|null_dask_index__)")


class ParquetFile(TableFile):
    """It has the columns of all its parts, the keys of its partitions, and a named index."""

    reads_parts = True

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        self.path = path
        self.format = replace(file_format, sep=None)
        self._parts = find_parts(path)
        self._keys = partition_keys(path, self._parts)

        schemas, self.n_rows = _read_footers(self._parts)
        self._types = _common_types(schemas, self._keys, path)
        first = schemas[0]
        self._pandas_metadata = first.pandas_metadata or {"index_columns": [], "columns": []}
        # The first part's dtype, such as Int64, holds only where no other part widens the type.
        self._unchanged = {field.name for field in first if field.type == self._types[field.name]}

        index_levels = self._pandas_metadata["index_columns"]
        self._ranges = _named_ranges(index_levels, self._types, self.n_rows)
        stored = [name for name in self._types if not _UNNAMED_INDEX.match(name)]
        in_index = [name for name in stored if name in index_levels]
        others = [name for name in stored if name not in index_levels]
        self.names = [*self._ranges, *in_index, *others]

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """pyarrow's scanner reads ahead without bound, so each part is read by itself."""
        schema = self._schema_of(names)
        rows_per_batch = max(BATCH_CELLS // len(names), _MIN_BATCH_ROWS)
        n_done = 0
        for part_number, path in enumerate(self._parts):
            with _open(path) as part:
                stored = set(part.schema_arrow.names)
                present = [name for name in names if name in stored]
                absent = [name for name in names if name not in stored]
                for batch in part.iter_batches(rows_per_batch, columns=present, use_threads=False):
                    rows = range(n_done, n_done + len(batch))
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    for name in absent:
                        columns[name] = self._implied(name, part_number, rows)
                    n_done += len(batch)
                    update(n_done, self.n_rows)
                    arrays = [blank_array(columns[name], self.format) for name in names]
                    yield pa.Table.from_arrays(arrays, schema=schema)

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        check_size(self.n_rows * len(self.names), MAX_CELLS, "cells", "Use `fspl select` first")
        return self.load_part(self.names, exact=as_text, update=update)

    def load_part(
        self,
        names: Sequence[str],
        rows: np.ndarray | None = None,
        *,
        exact: Collection[str] = (),
        update: Update = no_update,
    ) -> pd.DataFrame:
        """Some columns, at the ascending positions ``rows`` or else whole.

        In the columns ``exact``, a missing value does not turn integers into floats.
        """
        batches = self.batches(names, update)
        if rows is not None:
            batches = take_rows(batches, rows)
        # The empty table gives the columns their types, even if there is no batch.
        empty = self._schema_of(names).empty_table()
        table = pa.concat_tables([empty, *batches])
        frame = table.to_pandas(use_threads=False)
        for name in exact:
            frame[name] = table.select([name]).to_pandas(integer_object_nulls=True)[name]
        return frame

    def _schema_of(self, names: Sequence[str]) -> pa.Schema:
        """The types of some columns, with what pandas needs to restore its own."""
        wanted = self._unchanged.intersection(names)
        columns = [
            {**column, "name": column["field_name"]}
            for column in self._pandas_metadata["columns"]
            if column.get("field_name") in wanted
        ]
        metadata = {
            **self._pandas_metadata,
            "index_columns": [],
            "column_indexes": [],
            "columns": columns,
        }
        # Only a range has no stored type, and it holds integers.
        fields = [(name, self._types.get(name, pa.int64())) for name in names]
        return pa.schema(fields, {"pandas": json.dumps(metadata)})

    def _implied(self, name: str, part_number: int, rows: range) -> pa.Array:
        """A column that a part does not store: an index, a partition's key, or missing values."""
        if name in self._ranges:
            return pa.array(self._ranges[name][rows.start : rows.stop])
        if name in self._keys:
            return self._keys[name].take(np.full(len(rows), part_number))
        return pa.nulls(len(rows), self._types[name])


@contextmanager
def _open(path: Path) -> Iterator[parquet.ParquetFile]:
    """Spark's INT96 times are read in microseconds: in nanoseconds, 9999 would become 1816."""
    with (
        naming_damage(path, "Parquet", pa.ArrowException, OSError),
        parquet.ParquetFile(
            path, pre_buffer=False, buffer_size=_BUFFER_BYTES, coerce_int96_timestamp_unit="us"
        ) as file,
    ):
        yield file


def _read_footers(parts: list[Path]) -> tuple[list[pa.Schema], int]:
    """Each part's schema, and the number of rows in all of them."""
    schemas = []
    n_rows = 0
    for part in parts:
        with _open(part) as file:
            schemas.append(file.schema_arrow)
            n_rows += file.metadata.num_rows
    return schemas, n_rows


def _common_types(
    schemas: list[pa.Schema], keys: dict[str, pa.Array], path: Path
) -> dict[str, pa.DataType]:
    """For each column and each partition key, a type that holds its values from all parts."""
    stored = {name for schema in schemas for name in schema.names}
    key_types = {name: values.type for name, values in keys.items() if name not in stored}
    key_schema = pa.schema(key_types)
    try:
        common = pa.unify_schemas([*schemas, key_schema], promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"The columns of {path} do not agree: {error}") from error
    return dict(zip(common.names, common.types, strict=True))


def _named_ranges(
    index_levels: list[Any], stored: Collection[str], n_rows: int
) -> dict[str, range]:
    """A named index of evenly spaced integers, which pandas stores as a range and not a column."""
    ranges = {}
    for level in index_levels:
        is_range = isinstance(level, dict)
        if not is_range or level["name"] in (None, *stored):
            continue
        values = range(level["start"], level["stop"], level["step"])
        # The range of one part among several does not cover the table.
        if len(values) == n_rows:
            ranges[str(level["name"])] = values
    return ranges

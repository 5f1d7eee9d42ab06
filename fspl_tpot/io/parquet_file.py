"""Reading a Parquet file, or a folder of them, through pyarrow's datasets."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile, naming_damage
from fspl_tpot.runtime.progress import Update, no_update

#: Without a buffer, pyarrow holds each column of a whole row group.
_BUFFER_BYTES = 1 << 16
_MIN_BATCH_ROWS = 256
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
#: A number that loses no zero, at either end, by being read as one.
_PLAIN_KEY = re.compile(r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?")
#: These keep removed rows in their Parquet files. Each has such a file or folder beside them.
_TABLE_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


class ParquetFile(TableFile):
    """It has the columns of all its parts, the keys of its partitions, and a named index."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        self.path, self.format = path, replace(file_format, sep=None)
        if not path.exists():
            raise FileNotFoundError(f"There is no file {path}.")
        _refuse_logged_table(path.absolute())
        with naming_damage(path, "Parquet", pa.ArrowException, OSError):
            files = dataset.dataset(path.absolute(), format="parquet").files
        if not files:
            raise ValueError(f"The folder {path} holds no Parquet file.")
        self._parts, schemas, self.n_rows = sorted(map(Path, files), key=_natural_order), [], 0
        for part in self._parts:
            with _open(part) as file:
                schemas.append(file.schema_arrow)
                self.n_rows += file.metadata.num_rows
        depth = len(path.absolute().parts)
        self._keys = _partition_keys(["/".join(part.parent.parts[depth:]) for part in self._parts])
        in_parts = {name for schema in schemas for name in schema.names}
        schemas += [pa.schema({n: k.type for n, k in self._keys.items() if n not in in_parts})]
        try:
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The columns of {path} do not agree: {error}") from error
        self._types = dict(zip(schema.names, schema.types, strict=True))
        self._pandas = schemas[0].pandas_metadata or {"index_columns": [], "columns": []}
        # The first part's dtype, such as Int64, holds only where no other part widens the type.
        self._unchanged = {f.name for f in schemas[0] if f.type == self._types[f.name]}
        index = self._pandas["index_columns"]
        # pandas stores an index of evenly spaced integers as a range, and not as a column.
        self._ranges = {
            str(level["name"]): steps
            for level in index
            if isinstance(level, dict) and level["name"] not in (None, *self._types)
            if len(steps := range(level["start"], level["stop"], level["step"])) == self.n_rows
        }
        stored = [n for n in self._types if not re.match("__(index_level_|null_dask_index__)", n)]
        self.names = [*self._ranges, *sorted(stored, key=lambda name: name not in index)]

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        """pyarrow's scanner reads ahead without bound, so each part is read by itself."""
        schema, size = self._schema_of(names), max(BATCH_CELLS // len(names), _MIN_BATCH_ROWS)
        done = 0
        for number, path in enumerate(self._parts):
            with _open(path) as part:
                stored = set(part.schema_arrow.names)
                present = [name for name in names if name in stored]
                for batch in part.iter_batches(size, columns=present, use_threads=False):
                    rows = range(done, done := done + len(batch))
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    columns |= {n: self._implied(n, number, rows) for n in set(names) - stored}
                    update(done, self.n_rows)
                    yield pa.Table.from_arrays([columns[name] for name in names], schema=schema)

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
        parts, start = [self._schema_of(names).empty_table()], 0
        for batch in self.batches(names, update):
            if rows is not None:
                first, last = np.searchsorted(rows, [start, start + len(batch)])
                start, batch = start + len(batch), batch.take(rows[first:last] - start)
            parts.append(batch)
        table = pa.concat_tables(parts)
        frame = table.to_pandas(use_threads=False)
        for name in exact:
            frame[name] = table.select([name]).to_pandas(integer_object_nulls=True)[name]
        return frame

    def _schema_of(self, names: Sequence[str]) -> pa.Schema:
        """The types of some columns, with what pandas needs to restore its own."""
        wanted = self._unchanged.intersection(names)
        columns = [
            {**column, "name": column["field_name"]}
            for column in self._pandas["columns"]
            if column.get("field_name") in wanted
        ]
        pandas = {**self._pandas, "index_columns": [], "column_indexes": [], "columns": columns}
        fields = [(name, self._types.get(name, pa.int64())) for name in names]
        return pa.schema(fields, {"pandas": json.dumps(pandas)})

    def _implied(self, name: str, part: int, rows: range) -> pa.Array:
        """A column that a part does not store: an index, a partition's key, or missing values."""
        if name in self._ranges:
            return pa.array(self._ranges[name][rows.start : rows.stop])
        if name in self._keys:
            return self._keys[name].take(np.full(len(rows), part))
        return pa.nulls(len(rows), self._types[name])


@contextmanager
def _open(path: Path) -> Iterator[parquet.ParquetFile]:
    """Spark's INT96 times are read in microseconds: in nanoseconds, 9999 would become 1816."""
    options = {"buffer_size": _BUFFER_BYTES, "coerce_int96_timestamp_unit": "us"}
    damage = naming_damage(path, "Parquet", pa.ArrowException, OSError)
    with damage, parquet.ParquetFile(path, pre_buffer=False, **options) as file:
        yield file


def _refuse_logged_table(path: Path) -> None:
    """The folder may be such a table, hold one, or be its ``data`` or one of its partitions."""
    root = next(p for p in (path, *path.parents) if "=" not in p.name and p.name != "data")
    for kind, log in _TABLE_LOGS.items():
        if path.is_dir() and (any(root.glob(log)) or any(path.rglob(log))):
            raise ValueError(
                f"{path} holds files of a table in the {kind} format, which include the rows that "
                "were removed or replaced. Export its current rows as plain Parquet."
            )


def _natural_order(path: Path) -> list[str | int]:
    """``part-2`` comes before ``part-10``."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", path.as_posix()))]


def _partition_keys(folders: list[str]) -> dict[str, pa.Array]:
    """Each part's value for the folders named ``key=value``.

    pyarrow's own inference refuses a key that is always null, and takes ``007`` for 7.
    Keys that differ as text and not as numbers, such as ``1.1`` and ``1.10``, are categories.
    """
    pairs = [dict(re.findall("([^/=]+)=([^/]*)", folder)) for folder in folders]
    keys = {}
    for name in dict.fromkeys(name for each in pairs for name in each):
        written = (each.get(name, _NULL_KEY) for each in pairs)
        values = [None if value == _NULL_KEY else unquote(value) for value in written]
        keys[unquote(name)] = text = pa.array(values, pa.string())
        for kind in (pa.float64(), pa.int64()):
            with suppress(pa.ArrowInvalid):
                if len(text.cast(kind).unique()) < len(text.unique()):
                    keys[unquote(name)] = text.dictionary_encode()
                elif all(map(_PLAIN_KEY.fullmatch, filter(None, values))):
                    keys[unquote(name)] = text.cast(kind)
    return keys

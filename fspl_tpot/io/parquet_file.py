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
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile
from fspl_tpot.runtime.progress import Update, no_update

#: Without a buffer, pyarrow holds each column of a whole row group.
_BUFFER_BYTES = 1 << 16
_MIN_BATCH_ROWS = 256
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


class ParquetFile(TableFile):
    """It has the columns of all its parts, the keys of its partitions, and a named index."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        self.path, self.format = path, replace(file_format, sep=None)
        if not path.exists():
            raise FileNotFoundError(f"There is no file {path}.")
        with self._naming_damage():
            found = dataset.dataset(path.absolute(), format="parquet")
            schemas, self.n_rows = [found.schema], 0
            for part in found.get_fragments():
                schemas.append(part.physical_schema)
                self.n_rows += part.metadata.num_rows
        self._parts = [Path(file) for file in found.files]
        depth = len(path.absolute().parts)
        self._keys = _partition_keys(["/".join(part.parent.parts[depth:]) for part in self._parts])
        in_parts = {name for schema in schemas for name in schema.names}
        schemas += [pa.schema({n: k.type for n, k in self._keys.items() if n not in in_parts})]
        if not self._parts:
            raise ValueError(f"The folder {path} holds no Parquet file.")
        try:
            self._schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The columns of {path} do not agree: {error}") from error
        self._pandas = found.schema.pandas_metadata or {"index_columns": [], "columns": []}
        index = self._pandas["index_columns"]
        # pandas stores an index of evenly spaced integers as a range, and not as a column.
        self._ranges = {
            str(level["name"]): steps
            for level in index
            if isinstance(level, dict) and level["name"] not in (None, *self._schema.names)
            if len(steps := range(level["start"], level["stop"], level["step"])) == self.n_rows
        }
        stored = [name for name in self._schema.names if not name.startswith("__index_level_")]
        stored = [name for name in stored if name != "__null_dask_index__"]
        self.names = [*self._ranges, *sorted(stored, key=lambda name: name not in index)]

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        done = 0
        for table in self._read(names):
            for name in self._ranges.keys() & set(names):
                steps = self._ranges[name][done : done + len(table)]
                values = np.arange(steps.start, steps.stop, steps.step)
                table = table.set_column(list(names).index(name), name, pa.array(values))
            update(done := done + len(table), self.n_rows)
            yield table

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
        wanted = set(names)
        columns = [
            {**column, "name": column["field_name"]}
            for column in self._pandas["columns"]
            if column.get("field_name") in wanted
        ]
        pandas = {**self._pandas, "index_columns": [], "column_indexes": [], "columns": columns}
        types = dict(zip(self._schema.names, self._schema.types, strict=True))
        fields = [(name, types.get(name, pa.int64())) for name in names]
        return pa.schema(fields, {"pandas": json.dumps(pandas)})

    def _read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """pyarrow's scanner reads ahead without bound, so each part is read by itself."""
        schema, size = self._schema_of(names), max(BATCH_CELLS // len(names), _MIN_BATCH_ROWS)
        for number, path in enumerate(self._parts):
            with (
                self._naming_damage(),
                parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as part,
            ):
                stored = set(part.schema_arrow.names)
                present = [name for name in names if name in stored]
                for batch in part.iter_batches(size, columns=present, use_threads=False):
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    for name in set(names) - stored:
                        columns[name] = pa.repeat(
                            self._keys[name][number] if name in self._keys else None, len(batch)
                        )
                    yield pa.Table.from_arrays([columns[name] for name in names], schema=schema)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} is damaged or is not Parquet: {error}") from error


def _partition_keys(folders: list[str]) -> dict[str, pa.Array]:
    """Each part's value for the folders named ``key=value``.

    pyarrow's own inference refuses a key that is always null, and takes ``007`` for 7.
    """
    pairs = [dict(re.findall("([^/=]+)=([^/]*)", folder)) for folder in folders]
    keys = {}
    for name in dict.fromkeys(name for each in pairs for name in each):
        written = (each.get(name, _NULL_KEY) for each in pairs)
        values = [None if value == _NULL_KEY else unquote(value) for value in written]
        keys[unquote(name)] = text = pa.array(values, pa.string())
        for kind in (pa.float64(), pa.int64()):
            with suppress(pa.ArrowInvalid):
                if not any(re.match(r"-?0[\dx]", value or "") for value in values):
                    keys[unquote(name)] = text.cast(kind)
    return keys

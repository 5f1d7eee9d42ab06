"""A file whose rows are features, and whose columns are samples."""

import copy
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fspl_tpot.data.containers import MAX_CELLS, check_size
from fspl_tpot.data.parsing import are_numbers
from fspl_tpot.io.header import UNNAMED, number_repeats
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile
from fspl_tpot.io.text_blocks import take_block_rows, take_columns, to_floats, to_table, turn
from fspl_tpot.io.text_file import TextFile, number_types, with_number_types
from fspl_tpot.io.text_frame import FrameBuilder
from fspl_tpot.io.text_writer import to_block
from fspl_tpot.runtime.progress import Update, no_update

#: The name of the column with the samples' names, unless a feature has that name.
SAMPLE = "sample"
#: Columns of annotations are looked for in this many of the file's first rows.
_ANNOTATED_ROWS = 200


class TransposedFile(TableFile):
    """The first column of ``source`` names the features, and its header names the samples.

    The file is read in its own order, some features at a time, so its text is never held whole.
    """

    def __init__(self, source: TableFile) -> None:
        self.path = source.path
        self.format = replace(source.format, transpose=True)
        self._source = source

        written, self._samples = _features_and_samples(source)
        if not written or not self._samples:
            raise ValueError(
                f"{self.path} cannot be transposed: it needs a column of names, and values beside "
                "it."
            )
        features = number_repeats(written, self.path)
        key = SAMPLE
        while key in features:
            key += "_"
        self.names = [key, *features]
        self.unlisted = key
        self.sample_column = key

    @property
    def _decimal(self) -> str | None:
        """Only text has a decimal mark of its own. Typed numbers are written with a point."""
        return self.format.decimal if isinstance(self._source, TextFile) else None

    def take(self, rows: np.ndarray) -> "TransposedFile":
        """The other samples are never parsed, so a column of annotations changes no type."""
        taken = copy.copy(self)
        taken._samples = [self._samples[row] for row in rows]
        return taken

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        cells = self._cells_by_feature(names, update)
        n_samples = len(self._samples)
        samples_per_block = BATCH_CELLS // len(names) + 1
        for start in range(0, n_samples, samples_per_block):
            samples = np.arange(start, min(start + samples_per_block, n_samples))
            part = take_columns(cells, n_samples, samples)
            yield turn(part, len(samples)).cast(pa.string())

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        for block in self.text_blocks(names, update):
            yield to_table(block, names)

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        decimal = self._decimal or "."
        blocks = list(self.text_blocks(names, update))
        types = number_types(blocks, len(names), decimal)
        for block in blocks:
            yield with_number_types(to_table(block, names), types, decimal)

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        names = pd.Index(self.names)
        shape = (len(self._samples), len(names))
        check_size(shape[0] * shape[1], MAX_CELLS, "cells", "Keep fewer features or samples")
        floats = _Columns(shape, "float64")
        integers = _Columns(shape, "int64")
        others = [pd.DataFrame({names[0]: self._samples}, dtype=object)]
        for part in self._parsed_parts(as_text, update):
            is_float = (part.dtypes == "float64").to_numpy()
            is_integer = (part.dtypes == "int64").to_numpy()
            floats.add(part.loc[:, is_float])
            integers.add(part.loc[:, is_integer])
            is_other = ~is_float & ~is_integer
            if is_other.any():
                others.append(part.loc[:, is_other].copy())
        return pd.concat([*others, integers.frame(), floats.frame()], axis=1)[names]

    def annotations(self) -> list[str]:
        """The file's columns that mostly hold words in those rows where the others hold numbers."""
        n_samples = len(self._samples)
        block = next(self._source.text_blocks(self._samples, no_update))
        head = block[: _ANNOTATED_ROWS * n_samples].dictionary_encode()
        _, is_plain_number = to_floats(head.dictionary, self._decimal)
        is_word = ~is_plain_number
        for position in np.flatnonzero(is_word):
            is_word[position] = not are_numbers([head.dictionary[position].as_py()])
        words = is_word[head.indices.to_numpy()].reshape(-1, n_samples)
        in_rows_of_numbers = words[words.mean(axis=1) < 0.5]
        n_words = in_rows_of_numbers.sum(axis=0)
        is_annotation = n_words > max(len(in_rows_of_numbers) / 2, 1)
        return [self._samples[position] for position in np.flatnonzero(is_annotation)]

    def _parsed_parts(self, as_text: Collection[str], update: Update) -> Iterator[pd.DataFrame]:
        """For each stretch of the file, its features as columns."""
        n_samples = len(self._samples)
        remaining = pd.Index(self.names[1:])
        for part in self._parts_of_source(update):
            n_features = len(part) // n_samples if isinstance(part, pa.Array) else len(part)
            names = remaining[:n_features]
            remaining = remaining[n_features:]
            if isinstance(part, np.ndarray):
                yield pd.DataFrame(part.T, columns=names, copy=False)
            elif n_features > 0:
                builder = FrameBuilder(names, names.isin(as_text), n_samples, self._decimal)
                builder.add(turn(part, n_samples))
                yield builder.finish(as_text)

    def _parts_of_source(self, update: Update) -> Iterator[pa.Array | np.ndarray]:
        """Some of the file's rows at a time: a matrix if they are stored as numbers, or a block."""
        if isinstance(self._source, TextFile):
            yield from self._source.text_blocks(self._samples, update)
            return
        for batch in self._source.batches(self._samples, update):
            if all(map(_is_number_type, batch.schema.types)):
                yield np.column_stack([column.to_numpy() for column in batch.columns])
            else:
                yield to_block(batch)

    def _cells_by_feature(self, names: Sequence[str], update: Update) -> pa.Array:
        """A block with a row for each of ``names``, and a column for each sample."""
        n_samples = len(self._samples)
        positions = pd.Index(self.names).get_indexer(names)
        wanted = np.union1d(positions, [0])
        parts = [pa.array(self._samples, pa.large_string())]
        start = 1
        if wanted[-1] > 0:
            for block in self._source.text_blocks(self._samples, update):
                stop = start + len(block) // n_samples
                rows = wanted[(start <= wanted) & (wanted < stop)] - start
                parts.append(take_block_rows(block, n_samples, rows).cast(pa.large_string()))
                start = stop
        return take_block_rows(
            pa.concat_arrays(parts), n_samples, np.searchsorted(wanted, positions)
        )


class _Columns:
    """Collects columns of one type in one matrix. The room that stays unused costs no memory."""

    def __init__(self, max_shape: tuple[int, int], dtype: str) -> None:
        self._values = np.empty(max_shape, dtype, order="F")
        self._names: list[str] = []

    def add(self, columns: pd.DataFrame) -> None:
        start = len(self._names)
        self._names += columns.columns.tolist()
        self._values[:, start : len(self._names)] = columns.to_numpy()

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._values[:, : len(self._names)], columns=self._names, copy=False)


def _features_and_samples(source: TableFile) -> tuple[list[str], list[str]]:
    """The cells of the first column, and the other columns but for empty ones without a name."""
    first, *others = source.names
    unnamed = [name for name in others if name.startswith(UNNAMED)]
    features: list[str] = []
    is_filled = np.zeros(len(unnamed), dtype=bool)
    for block in source.text_blocks([first, *unnamed], no_update):
        cells = block.to_numpy(zero_copy_only=False).reshape(-1, 1 + len(unnamed))
        features += [name.strip() for name in cells[:, 0]]
        is_filled |= (cells[:, 1:] != "").any(axis=0)
    padding = {name for name, filled in zip(unnamed, is_filled, strict=True) if not filled}
    samples = [name for name in others if name not in padding]
    return _name_the_unnamed(features, source), samples


def _name_the_unnamed(features: list[str], source: TableFile) -> list[str]:
    """A feature without a name is called after its row."""
    named = [name or f"{UNNAMED}{row}" for row, name in enumerate(features, start=1)]
    if "" in features:
        warnings.warn(
            f"In {source.path}, the name is missing for {features.count(''):,} of "
            f"{len(features):,} features. They are called after their rows, as in "
            f"{named[features.index('')]!r}, so a new file must have them in the same places.",
            stacklevel=2,
        )
    return named


def _is_number_type(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)

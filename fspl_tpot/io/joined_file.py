"""A table with some columns from a second file, whose rows are matched by the samples' names."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fspl_tpot.io.header import find_column, fold_name
from fspl_tpot.io.reading import apply_format, read_cells
from fspl_tpot.io.table_file import TableFile
from fspl_tpot.io.text_blocks import side_by_side, take_columns
from fspl_tpot.io.text_writer import to_block
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.runtime.progress import Update, no_update

#: What follows any advice on how the labels are written.
FLAGS_OF_LABELS = "For the file of --labels, put the flag inside --labels-flags='...'."
#: A message shows this many of the samples' names.
_SHOWN_SAMPLES = 3


def join_labels(
    table: TableFile, labels: TableFile, roles: Sequence[str], features: Sequence[str]
) -> "JoinedFile":
    """The samples that both files have, in the table's order.

    Of the labels' columns it has only those that ``roles`` or ``features`` name. Where both files
    have a name, a role is the column of the labels, and a feature is that of the table.
    """
    table_rows, label_rows = _match_samples(table, labels)
    columns = _names_from_labels(table, labels, roles, features)
    return JoinedFile(table.take(table_rows), labels, label_rows, columns)


class JoinedFile(TableFile):
    """Each row of ``table``, with the ``columns`` of its row among the ``label_rows``."""

    def __init__(
        self, table: TableFile, labels: TableFile, label_rows: np.ndarray, columns: list[str]
    ) -> None:
        self.path = table.path
        self.format = table.format
        self.n_rows = len(label_rows)
        self.reads_parts = table.reads_parts
        self.labels = labels
        self._table = table
        self._label_rows = label_rows
        self._columns = columns

        key, *others = table.names
        self.names = [key, *columns, *(name for name in others if name not in columns)]
        self.unlisted = key
        self.sample_column = key

    def find(self, name: str) -> str:
        """A name that is misspelt may be that of any column of the labels."""
        folded = fold_name(name)
        if not any(fold_name(own) == folded for own in self.names):
            unused = find_column([*self.names, *self.labels.names], name, FLAGS_OF_LABELS)
            raise ValueError(
                f"{unused!r} is a column of {self.labels.path}, and so no feature. To make it one, "
                "name it with --always-keep."
            )
        return find_column(self.names, name)

    def decimal_of(self, name: str) -> str | None:
        return self.labels.format.decimal if name in self._columns else self.format.decimal

    def expect_numbers(self, names: Collection[str]) -> None:
        self._table.expect_numbers(names)
        self.labels.expect_numbers(names)

    def assume(self, spelling: Mapping[str, Any]) -> None:
        super().assume(spelling)
        self._table.assume(spelling)

    def take(self, rows: np.ndarray) -> "JoinedFile":
        table = self._table.take(rows)
        return JoinedFile(table, self.labels, self._label_rows[rows], self._columns)

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        own, added = self._split(names)
        labels = self._in_table_order(self.labels.batches(added, no_update))
        return _with_labels(self._table.batches(own, update), labels, names)

    def typed_batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        own, added = self._split(names)
        labels = self._in_table_order(self.labels.typed_batches(added, no_update))
        return _with_labels(self._table.typed_batches(own, update), labels, names)

    def text_blocks(self, names: Sequence[str], update: Update) -> Iterator[pa.Array]:
        own, added = self._split(names)
        labels = self._in_table_order(self.labels.batches(added, no_update))
        # The first column of the labels repeats the samples' names, and is not wanted.
        positions = pd.Index([*own, None, *added[1:]]).get_indexer(names)
        start = 0
        for block in self._table.text_blocks(own, update):
            n_rows = len(block) // len(own)
            if n_rows > 0:
                label_block = to_block(labels.slice(start, n_rows))
                joined = side_by_side(block, label_block, n_rows)
                yield take_columns(joined, len(own) + len(added), positions)
            start += n_rows

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        key = self.names[0]
        own_text = [name for name in self._table.names if name in as_text or name == key]
        frame = self._table.load(own_text, update)
        for name, column in self._load_labels(as_text).items():
            frame[name] = column
        return frame

    def load_part(
        self,
        names: Sequence[str],
        rows: np.ndarray | None = None,
        *,
        exact: Collection[str] = (),
        update: Update = no_update,
    ) -> pd.DataFrame:
        own, added = self._split(names)
        frame = self._table.load_part(own, rows, update=update)
        if added[1:]:
            labels = self._load_labels(())[added[1:]]
            if rows is not None:
                labels = labels.iloc[rows].reset_index(drop=True)
            frame = pd.concat([frame, labels], axis=1)
        return frame[list(names)]

    def _load_labels(self, as_text: Collection[str]) -> pd.DataFrame:
        """The columns from the labels, parsed as their own file is written."""
        text_names = [name for name in self._columns if name in as_text]
        frame = self.labels.load(text_names, no_update)
        frame = frame[self._columns].iloc[self._label_rows].reset_index(drop=True)
        return apply_format(frame, self.labels, text_names)

    def _split(self, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """What to read from the table and from the labels. Neither list is empty."""
        own = [name for name in names if name not in self._columns] or self.names[:1]
        added = [name for name in names if name in self._columns]
        return own, [self.labels.names[0], *added]

    def _in_table_order(self, batches: Iterator[pa.Table]) -> pa.Table:
        return pa.concat_tables(batches).take(self._label_rows)


def _with_labels(
    batches: Iterator[pa.Table], labels: pa.Table, names: Sequence[str]
) -> Iterator[pa.Table]:
    """Each batch with its rows of the labels, without their first column."""
    labels = labels.remove_column(0)
    start = 0
    for batch in batches:
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        for name in labels.column_names:
            columns[name] = labels[name].slice(start, len(batch))
        start += len(batch)
        yield pa.table([columns[name] for name in names], list(names))


def _names_from_labels(
    table: TableFile, labels: TableFile, roles: Sequence[str], features: Sequence[str]
) -> list[str]:
    """The columns of the labels that are asked for. An exact spelling beats one of other case."""
    in_table = set(table.names)
    folded_in_table = set(map(fold_name, table.names))
    folded_in_labels = set(map(fold_name, labels.names))
    chosen = []
    for name in [*roles, *features]:
        if fold_name(name) not in folded_in_labels:
            continue
        is_exact = name in labels.names
        if name in roles:
            prefers_table = name in in_table and not is_exact
        else:
            prefers_table = name in in_table or (
                fold_name(name) in folded_in_table and not is_exact
            )
        if is_exact and name in in_table and name != table.names[0]:
            used = table.path if prefers_table else labels.path
            warnings.warn(f"Both files have {name!r}. That of {used} is used.", stacklevel=2)
        if not prefers_table:
            chosen.append(find_column(labels.names, name))
    return [name for name in dict.fromkeys(chosen) if name != table.names[0]]


def _match_samples(table: TableFile, labels: TableFile) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the common samples in the table, ascending, and in the labels."""
    in_table = _sample_names(table)
    in_labels = _sample_names(labels)
    is_labelled = in_table.isin(in_labels)
    if not is_labelled.any():
        raise ValueError(_no_common_name(table, in_table, labels, in_labels))
    _refuse_repeats(in_table, table)
    _refuse_repeats(in_labels, labels)

    common = in_table[is_labelled]
    label_rows = in_labels.index[pd.Index(in_labels).get_indexer(common)]
    left_out = [
        _count_left_out(in_table[~is_labelled], len(in_table), table),
        _count_left_out(in_labels[~in_labels.isin(common)], len(in_labels), labels),
    ]
    if len(common) < max(len(in_table), len(in_labels)):
        warnings.warn(
            f"{len(common):,} samples are in both files. Left out: {' and '.join(left_out)}.",
            stacklevel=2,
        )
    return common.index.to_numpy(), label_rows.to_numpy()


def _sample_names(source: TableFile) -> pd.Series:
    """The first column as text, by the position of its row. A row without a name is left out."""
    names = read_cells(source, source.names[:1]).iloc[:, 0].str.strip()
    if names.empty:
        raise ValueError(f"{source.path} is empty: it has no rows of values.")
    is_unnamed = names == ""
    if is_unnamed.any():
        warnings.warn(
            f"Left out for lack of a sample's name: {is_unnamed.sum():,} of {len(names):,} rows "
            f"of {source.path}.",
            stacklevel=2,
        )
    return names[~is_unnamed]


def _refuse_repeats(names: pd.Series, source: TableFile) -> None:
    repeated = names[names.duplicated()].unique()
    if len(repeated):
        raise ValueError(
            f"The first column of {source.path} repeats {list_names(repeated)}. With --labels, it "
            "must give each sample a name of its own."
        )


def _no_common_name(
    table: TableFile, in_table: pd.Series, labels: TableFile, in_labels: pd.Series
) -> str:
    message = (
        f"No sample's name is in both files: {table.path} has {_examples(in_table)}, and "
        f"{labels.path} has {_examples(in_labels)}."
    )
    if not in_labels.isin([name.strip() for name in table.names]).any():
        return f"{message} The names must be in each file's first column, and be spelt alike."
    if table.format.transpose:
        return f"{message} The samples of {table.path} are in rows, so leave out --transpose."
    return f"{message} The samples of {table.path} are in columns, so use --transpose."


def _count_left_out(names: pd.Series, n_samples: int, source: TableFile) -> str:
    count = f"{len(names):,} of {n_samples:,} in {source.path}"
    return f"{count} ({_examples(names)})" if len(names) else count


def _examples(names: pd.Series) -> str:
    return list_names(names.tolist(), _SHOWN_SAMPLES) if len(names) else "none"

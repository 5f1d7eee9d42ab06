"""Reading a Parquet table a few features at a time, and testing each feature alone on all rows."""

import warnings
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import column_range
from fspl_tpot.data.feature_types import (
    Category,
    FeatureType,
    SetAside,
    infer_type,
    is_free_text,
    is_nearly_unique,
)
from fspl_tpot.data.parsed_table import ParsedTable, infer_and_parse
from fspl_tpot.io.parquet_file import ParquetFile
from fspl_tpot.io.reading import apply_format
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.whitening import WhiteTarget
from fspl_tpot.selector.estimator import FSPLSelector

#: An identifier is told from a sample of this many rows, since all its values would not fit.
_IDENTIFIER_ROWS = 20_000
#: A column can be an identifier only if more than this share of its values are distinct.
_IDENTIFIER_DISTINCT_SHARE = 0.9


class TestedFeatures(NamedTuple):
    """Some features, after their tests."""

    #: One row for each target, and one column for each feature.
    tests: np.ndarray
    usable: np.ndarray
    #: The features on the sampled rows.
    sample: ParsedTable


@dataclass(frozen=True, eq=False)
class BatchTester:
    """What a worker needs to read and test any features."""

    source: ParquetFile
    selector: FSPLSelector
    #: The rows of the file that count.
    rows: np.ndarray
    #: The rows of the sample, as positions among those.
    sampled_rows: np.ndarray
    targets: list[WhiteTarget]

    def run(self, names: list[str], batch_size: int) -> TestedFeatures:
        """Test ``batch_size`` features at a time, and put the results together."""
        tests = np.empty((len(self.targets), len(names)))
        usable = np.empty(len(names), dtype=bool)
        values = np.empty((len(self.sampled_rows), len(names)), order="F")
        types: dict[int, FeatureType] = {}
        batches = [names[start : start + batch_size] for start in range(0, len(names), batch_size)]
        with (
            TaskRunner(self._test_batch, self.selector.n_jobs) as runner,
            progress_bar("Testing features") as update,
        ):
            for n_done, result in enumerate(runner.run(batches), start=1):
                if result.error:
                    raise result.error
                batch, messages = result.value
                start = result.position * batch_size
                positions = slice(start, start + batch_size)
                tests[:, positions] = batch.tests
                usable[positions] = batch.usable
                values[:, positions] = batch.sample.values
                for position, kind in batch.sample.types.items():
                    types[start + position] = kind
                for message in messages:
                    warnings.warn(message, stacklevel=2)
                update(n_done, len(batches))
        return TestedFeatures(tests, usable, ParsedTable(values, types))

    def _test_batch(self, names: list[str]) -> tuple[TestedFeatures, list[Any]]:
        """It returns the warnings too, since those of a worker would not reach the user."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            table = read_features(self.source, names, self.selector).take(self.rows)
        tests = np.array([marginal_tests(table, target) for target in self.targets])
        usable = table.usable & _varies(table.values)
        tested = TestedFeatures(tests, usable, table.take(self.sampled_rows))
        return tested, [warning.message for warning in caught]


def read_features(source: ParquetFile, names: list[str], selector: FSPLSelector) -> ParsedTable:
    """All rows of some features, parsed as the selector would parse them."""
    frame = source.load_part(names)
    always_keep = frame.columns.isin(selector.always_keep or ())
    categorical = frame.columns.isin(selector.categorical or ())
    identifiers = _identifier_columns(frame, spared=frame.columns[always_keep | categorical])
    frame[identifiers] = 0.0
    frame = apply_format(frame, source, selector.categorical or ())
    options = selector._table_options | {"always_keep": always_keep, "categorical": categorical}
    table = infer_and_parse(frame, **options, is_whole=False)
    set_aside = {names.index(name): SetAside() for name in identifiers}
    return replace(table, types=table.types | set_aside)


def _identifier_columns(frame: pd.DataFrame, spared: Container[str]) -> list[str]:
    step = 1 + len(frame) // _IDENTIFIER_ROWS
    sample = frame.iloc[::step].select_dtypes(["object", "string"])
    return [name for name, cells in sample.items() if name not in spared and _is_identifier(cells)]


def _is_identifier(cells: pd.Series) -> bool:
    if cells.nunique() <= _IDENTIFIER_DISTINCT_SHARE * cells.count():
        return False
    kind = infer_type(cells, day_first=True)
    if not isinstance(kind, Category):
        return False
    codes = kind.parse(cells)
    return is_nearly_unique(kind, codes) and not is_free_text(kind, codes)


def _varies(values: np.ndarray) -> np.ndarray:
    """Whether each column has two values, or one value that is missing in some rows."""
    low, high = column_range(values)
    is_partly_missing = np.isnan(values).any(axis=0) & ~np.isnan(low)
    return (high > low) | is_partly_missing

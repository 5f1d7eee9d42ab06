"""Reading the libsvm and svmlight format, which stays sparse."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
from scipy import sparse

from fspl_tpot.data.containers import MAX_COLUMNS, check_size
from fspl_tpot.io.file_access import naming_damage, open_bytes
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.table_file import BATCH_CELLS, TableFile
from fspl_tpot.runtime.progress import Update


class LibsvmFile(TableFile):
    """The label is ``target``, and the feature with the index 7 is ``f7`` in every file."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        from sklearn.datasets import load_svmlight_file

        self.path = path
        self.format = replace(file_format, sep=None)
        with (
            open_bytes(path) as (file, _),
            naming_damage(path, "libsvm", ValueError, OverflowError),
        ):
            X, y = load_svmlight_file(file, zero_based=True)
        check_size(X.shape[1], MAX_COLUMNS, "columns", "Number the features without gaps")
        # Most files number their features from 1, and then have no column f0.
        first_index = 0 if 0 in X.indices else 1
        self._values = sparse.hstack([X[:, first_index:], y[:, None]], format="csr")
        self._values.eliminate_zeros()
        features = [f"f{index}" for index in range(first_index, X.shape[1])]
        self.names = [*features, "target"]

    def expect(self, names: Collection[str]) -> None:
        absent = pd.Index(names, dtype=object).difference(self.names)
        self.names += absent[absent.str.fullmatch(r"f\d+")].tolist()
        self._values.resize(self._values.shape[0], len(self.names))

    def batches(self, names: Sequence[str], update: Update) -> Iterator[pa.Table]:
        positions = pd.Index(self.names).get_indexer(names)
        values = self._values[:, positions]
        rows_per_batch = BATCH_CELLS // len(names) + 1
        for start in range(0, values.shape[0], rows_per_batch):
            dense = values[start : start + rows_per_batch].toarray()
            yield pa.table(list(dense.T), list(names))

    def load(self, as_text: Collection[str], update: Update) -> pd.DataFrame:
        frame = pd.DataFrame.sparse.from_spmatrix(self._values, columns=self.names)
        if frame["target"].sparse.fill_value != 0:  # pandas 3.0 takes what is not stored for NaN.
            frame = frame.apply(_filled_with_zero)
        frame["target"] = frame["target"].sparse.to_dense()
        return frame


def _filled_with_zero(column: pd.Series) -> pd.arrays.SparseArray:
    return pd.arrays.SparseArray(column.array.sp_values, column.array.sp_index, fill_value=0.0)

"""The containers that a table arrives in, reduced to three: frame, array and sparse matrix."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

#: A DataFrame, a two-dimensional array or a sparse matrix.
Table: TypeAlias = Any
#: Floats, in an array or a sparse matrix.
Matrix: TypeAlias = Any

#: The most cells that a table may store. The zeros of a sparse table do not count.
MAX_CELLS = 2_000_000_000
#: The most columns that a table may have.
MAX_COLUMNS = 20_000_000
#: The most classes that a target may have.
MAX_CLASSES = 2_000
#: The filters hold a few floats for each row and class, so their product has a limit too.
MAX_ROWS_BY_CLASSES = 250_000_000


def as_table(X: Table) -> Table:
    """Check the shape of ``X``; return a pandas frame, an array, or a CSR or CSC matrix."""
    X = _in_known_container(X)
    check_size(X.shape[1], MAX_COLUMNS, "columns", "Drop the rarest")
    if not is_sparse_frame(X):
        check_size(X.size, MAX_CELLS, "cells", "Select on a sample of the rows")
    if isinstance(X, pd.DataFrame):
        _check_frame(X)
    return X


def _in_known_container(X: Table) -> Table:
    if type(X).__name__ == "LazyFrame":
        raise TypeError("The table is a LazyFrame. Call .collect() on it first.")
    if hasattr(type(X), "to_pandas"):
        X = X.to_pandas()
    elif np.ma.isMaskedArray(X):
        # pandas turns the masked cells into missing values.
        X = pd.DataFrame(X).to_numpy()
    if isinstance(X, pd.DataFrame):
        return X
    return check_array(X, accept_sparse=("csr", "csc"), dtype=None, ensure_all_finite=False)


def _check_frame(X: pd.DataFrame) -> None:
    if X.empty:
        raise ValueError(f"The table is empty: {X.shape[0]} rows and {X.shape[1]} columns.")
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"Column names must be unique, but these repeat: {repeated}.")


def column_names(X: Table) -> pd.Index:
    """A frame's column names, or scikit-learn's ``x0``, ``x1``, ... for a nameless table."""
    if isinstance(X, pd.DataFrame):
        return X.columns
    return pd.Index([f"x{position}" for position in range(X.shape[1])])


def take_rows(X: Table, rows: np.ndarray) -> Table:
    """The rows at the given positions. All rows in their order are not copied."""
    if len(rows) == X.shape[0] and np.array_equal(rows, np.arange(len(rows))):
        return X
    if isinstance(X, sparse.csc_array):
        return to_csc(X[rows])
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def take_columns(X: Table, columns: np.ndarray) -> Table:
    """The columns at the given positions, or under the given mask."""
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def is_ready_for(estimator: Any, X: Table) -> bool:
    """Whether ``X`` is just what a fitted estimator's validation would return.

    On a few rows, scikit-learn's validation takes longer than a small model's prediction.
    """
    is_array = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64
    if not is_array or hasattr(estimator, "feature_names_in_"):
        return False
    has_its_width = X.shape[1] == getattr(estimator, "n_features_in_", None)
    return has_its_width and len(X) > 0 and bool(np.isfinite(X).all())


def to_dense(matrix: Matrix) -> np.ndarray:
    """An array, for a matrix that is known to be small."""
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def to_csc(matrix: Matrix) -> sparse.csc_array:
    """A canonical copy with the 32-bit indices that scikit-learn's solvers insist on."""
    result = sparse.csc_array(matrix, dtype=np.float64, copy=True)
    result.sum_duplicates()
    result.eliminate_zeros()
    if result.nnz < np.iinfo(np.int32).max:
        result.indices = result.indices.astype(np.int32, copy=False)
        result.indptr = result.indptr.astype(np.int32, copy=False)
    return result


def entry_columns(matrix: sparse.csc_array) -> np.ndarray:
    """The column of each stored entry."""
    return np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))


def check_size(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a ``count`` of ``what`` above its limit."""
    if count > limit:
        raise ValueError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}.")


def range_scaled(values: np.ndarray) -> np.ndarray:
    """Each column from zero to one, and minus one for a missing value."""
    low = np.fmin.reduce(values)
    high = np.fmax.reduce(values)
    span = np.where(high > low, high - low, 1)
    return np.nan_to_num((values - low) / span, nan=-1.0, copy=False)


def is_sparse_frame(X: Table) -> bool:
    """Whether this is a sparse matrix with names: a frame that stores no zeros."""
    return isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in X.dtypes
    )


def column_range(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The smallest and the largest known value of each column."""
    if sparse.issparse(matrix):
        low = to_dense(matrix.nanmin(axis=0)).ravel()
        high = to_dense(matrix.nanmax(axis=0)).ravel()
        return low, high
    return np.fmin.reduce(matrix), np.fmax.reduce(matrix)


def with_rows_of_column(X: Table, column: int, rows: np.ndarray) -> Table:
    """A copy in which one column holds the values of other rows."""
    if sparse.issparse(X):
        X = sparse.csc_array(X)
        before = X[:, :column]
        changed = X[:, [column]][rows]
        after = X[:, column + 1 :]
        return sparse.hstack([before, changed, after], format="csc")
    X = X.copy()
    if isinstance(X, pd.DataFrame):
        X.isetitem(column, X.iloc[rows, column].array)
    else:
        X[:, column] = X[rows, column]
    return X

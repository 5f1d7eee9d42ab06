"""Standardisation that gives one result for dense and sparse input."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix, column_range, entry_columns, is_ready_for, to_csc


class Standardizer(  # type: ignore[call-arg]
    OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):
    """Scale to unit variance, and centre the features that are mostly non-zero.

    ``StandardScaler`` centres all features or none. A feature that is mostly zero has a mean
    below its standard deviation, so leaving it uncentred costs a solver little and keeps a
    sparse matrix sparse.
    """

    def fit(self, X: Matrix, y: Any = None) -> "Standardizer":
        """Learn each feature's offset and scale."""
        X = validate_data(self, X, accept_sparse="csc", dtype=np.float64)
        if sparse.issparse(X):
            X = to_csc(X)
            mean, variance = mean_variance_axis(X, axis=0)
            filled = np.diff(X.indptr)
        else:
            mean = X.mean(axis=0)
            variance = X.var(axis=0)
            filled = np.count_nonzero(X, axis=0)
        low, high = column_range(X)
        varies = (high > low) & (variance > 0)
        self.offset_ = np.where(2 * filled > X.shape[0], np.where(varies, mean, low), 0.0)
        self.scale_ = np.where(varies, np.sqrt(variance), 1.0)
        return self

    def transform(self, X: Matrix) -> Matrix:
        """Shift and scale."""
        if not is_ready_for(self, X):
            check_is_fitted(self)
            X = validate_data(self, X, accept_sparse="csc", dtype=np.float64, reset=False)
        if not sparse.issparse(X):
            shifted = np.subtract(X, self.offset_, order="F")  # One copy, as `compact` wants it.
            return np.divide(shifted, self.scale_, out=shifted)
        shift = sparse.csc_array(np.ones((X.shape[0], 1))) @ sparse.csc_array(self.offset_[None])
        X = to_csc(sparse.csc_array(X) - shift)
        X.data /= self.scale_[entry_columns(X)]
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def compact(matrix: Matrix) -> Matrix:
    """The container in which solvers are quickest: CSC if large and mostly zero, else columns."""
    if sparse.issparse(matrix):
        return matrix
    if matrix.size > 100_000 and np.count_nonzero(matrix) < 0.15 * matrix.size:
        return to_csc(matrix)
    return np.asfortranarray(matrix)

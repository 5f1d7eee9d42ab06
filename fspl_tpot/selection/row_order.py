"""An order of the rows that depends on their content alone."""

import numpy as np
from scipy import sparse

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding

_MAX_SORTED_ROWS, _SORT_KEYS = 5000, 30
_MAX_DENSE_CELLS = 20_000_000


def in_content_order(data: Dataset) -> Dataset:
    """Sort a small table's rows by target and values, so that random draws ignore their order."""
    if data.shape[0] > _MAX_SORTED_ROWS:
        return data
    table = fit_encoding(data.features)
    keys = np.flatnonzero(table.varies[table.source])[:_SORT_KEYS]
    return data.take(np.lexsort([*to_dense(table.filled[:, keys]).T[::-1], data.target.values]))


def in_symmetric_order(data: Dataset) -> Dataset:
    """The same, by a key that the order and the scale of the features do not change."""
    if data.shape[0] > _MAX_SORTED_ROWS:
        return data
    values = data.features.values
    if sparse.issparse(values) and np.prod(values.shape) > _MAX_DENSE_CELLS:
        key = (values != 0) @ np.sqrt(np.diff(values.indptr))
    else:
        values = to_dense(values)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        key = np.nansum((values - low) / np.where(high > low, high - low, 1), axis=1)
    return data.take(np.lexsort([key.round(9), data.target.values]))

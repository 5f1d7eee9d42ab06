"""An order of the rows that depends on their content alone."""

import numpy as np

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoding import fit_encoding

_MAX_SORTED_ROWS, _SORT_KEYS = 5000, 30


def in_content_order(data: Dataset) -> Dataset:
    """Sort a small table's rows by target and values, so that random draws ignore their order."""
    if data.shape[0] > _MAX_SORTED_ROWS:
        return data
    table = fit_encoding(data.features)
    keys = np.flatnonzero(table.varies[table.source])[:_SORT_KEYS]
    return data.take(np.lexsort([*to_dense(table.filled[:, keys]).T[::-1], data.target.values]))

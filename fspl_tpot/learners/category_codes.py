"""Turning one-hot columns back into categories, for a learner that can split on sets of levels."""

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer

from fspl_tpot.data.containers import Matrix

#: With fewer levels, every set of them is one level or all but one.
_MIN_LEVELS = 4


def one_hot_blocks(X: Matrix) -> list[list[int]]:
    """The runs of two-valued columns, standardised or not, of which each row has one above zero."""
    if sparse.issparse(X):
        return []
    is_set = X > 0
    two_valued = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    counts = np.where(two_valued, is_set.sum(axis=0), len(X) + 1)
    totals = np.concatenate([[0], np.cumsum(counts)])
    blocks: list[list[int]] = []
    for start, end in enumerate(np.searchsorted(totals, totals[:-1] + len(X))):
        is_free = not blocks or start > blocks[-1][-1]
        adds_up = end < len(totals) and totals[end] - totals[start] == len(X)
        is_long = end - start >= _MIN_LEVELS
        if is_free and adds_up and is_long and is_set[:, start:end].any(axis=1).all():
            blocks.append(list(range(start, end)))
    return blocks


def category_coder(blocks: list[list[int]]) -> ColumnTransformer:
    """One column of codes for each block, and then the other columns. An unknown level is zero."""

    def coder(n_levels: int) -> object:
        codes = {"b": np.arange(1, n_levels + 1)[:, None]}
        return make_pipeline(Binarizer(), FunctionTransformer(np.dot, kw_args=codes))

    coders = ((coder(len(block)), block) for block in blocks)
    return make_column_transformer(*coders, remainder="passthrough")

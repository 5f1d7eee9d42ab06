"""Finding the columns that repeat another, exactly or nearly."""

import numpy as np
import pandas as pd

#: From this correlation on, two columns are copies of each other.
_COPY_CORRELATION = 0.9995
#: From this correlation with an earlier column on, a column's importance fades.
_SIMILAR_CORRELATION = 0.95
#: However similar a column is to an earlier one, it keeps this share of its importance.
_MIN_KEPT_SHARE = 1e-3


def find_originals(X: np.ndarray) -> np.ndarray:
    """For each standardised column, the first that it is a copy of, or itself.

    Copies have the same product with any vector, but for its sign. So sorting by that product makes
    them neighbours, and only neighbours have to be compared.
    """
    n_rows = len(X)
    irregular_vector = np.cos(np.arange(n_rows) ** 2)
    order = np.argsort(np.abs(irregular_vector @ X), kind="stable")

    neighbour_products = np.einsum("ij,ij->j", X[:, order[1:]], X[:, order[:-1]])
    repeats_previous = np.abs(neighbour_products) >= _COPY_CORRELATION * n_rows
    starts_run = np.r_[True, ~repeats_previous]
    first_of_run = np.minimum.reduceat(order, np.flatnonzero(starts_run))

    originals = np.empty_like(order)
    originals[order] = first_of_run[np.cumsum(starts_run) - 1]
    return originals


def discount_near_copies(X: np.ndarray, importances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns from the most important down, and their importances after the discount.

    A column that is nearly a copy of an earlier one loses most of its importance, and so moves
    back. Columns without any importance come last, in their own order.
    """
    important = np.flatnonzero(importances)
    importances = importances.round(9)

    lengths = np.maximum(np.linalg.norm(X[:, important], axis=0), 1e-6)
    correlations = np.abs(X[:, important].T @ X[:, important]) / np.outer(lengths, lengths)
    # The share that one column keeps after another falls in a straight line, from all of it where
    # they begin to be similar to nearly nothing for a copy.
    kept_after = ((1 - correlations) / (1 - _SIMILAR_CORRELATION)).clip(_MIN_KEPT_SHARE, 1)

    order = []
    kept_shares = np.ones(len(important))
    for _ in range(len(important)):
        best = (importances[important] * kept_shares).argmax()
        order.append(important[best])
        importances[important[best]] *= kept_shares[best]
        kept_shares = np.minimum(kept_shares, kept_after[best])
        kept_shares[best] = -1  # It is never picked again.

    then_the_rest = np.r_[order, np.arange(X.shape[1])].astype(np.intp)
    return pd.unique(then_the_rest), importances

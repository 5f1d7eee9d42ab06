"""Exact copies among all features of a table, however many there are."""

import numpy as np
import pandas as pd
from scipy import sparse

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.parsed_table import ParsedTable

#: A fingerprint is made of a feature's products with this many random vectors.
_N_VECTORS = 4
#: Fingerprints are compared to this many decimals, which allows for a change of unit.
_DECIMALS = 8
#: The rises and falls of a feature are compared over this many rows.
_STEP_ROWS = 200


def exact_originals(table: ParsedTable, features: np.ndarray) -> np.ndarray:
    """For each of the ``features``, the first of them that differs only in unit and zero."""
    fingerprints = pd.DataFrame(_fingerprints(table)[features])
    kinds = fingerprints.groupby(list(fingerprints), sort=False, dropna=False).ngroup().to_numpy()
    _, first_of_kind = np.unique(kinds, return_index=True)
    return features[first_of_kind[kinds]]


def _fingerprints(table: ParsedTable) -> np.ndarray:
    """A few numbers for each feature, which only its copies share."""
    values = table.values
    vectors = np.random.default_rng(0).normal(size=(table.shape[0], _N_VECTORS))
    # Centred vectors do not see a constant that is added to a feature.
    vectors -= vectors.mean(axis=0)
    products = values.T @ vectors

    missing_pattern = np.zeros(table.shape[1])
    incomplete = np.flatnonzero(np.isnan(products[:, 0]))
    for feature in incomplete:
        column = values[:, [feature]]
        column = (column.toarray() if sparse.issparse(column) else column).ravel()
        is_missing = np.isnan(column)
        missing_pattern[feature] = vectors[is_missing, 0].sum()
        present = vectors[~is_missing]
        products[feature] = column[~is_missing] @ (present - present.mean(axis=0))

    # The direction of the products does not see a factor, whatever its sign.
    largest = np.abs(products).max(axis=1, keepdims=True)
    directions = products * np.sign(products[:, :1]) / np.where(largest > 0, largest, 1)
    is_category = np.isin(np.arange(table.shape[1]), list(table.categories))
    parts = [directions, missing_pattern, is_category, _step_pattern(values, vectors[:, 0])]
    # Adding zero turns a negative zero into a plain one.
    return np.column_stack(parts).round(_DECIMALS) + 0.0


def _step_pattern(values: Matrix, vector: np.ndarray) -> np.ndarray:
    """A number for where each feature rises and falls from row to row, whatever its sign.

    One row of huge values makes all features look like multiples of each other, but not in this.
    """
    first_rows = values[:_STEP_ROWS]
    steps = first_rows[1:] - first_rows[:-1]
    signs = (steps > 0).astype(float) - (steps < 0).astype(float)
    return np.abs(vector[: steps.shape[0]] @ signs)

"""The encoding as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Matrix, Table
from fspl_tpot.data.encoding import EncodedTable, Encoding, fit_encoding
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.parsed_table import infer_and_parse, parse
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.parameters import FLAG, NONE, check


def accept_any_table(tags: Tags) -> Tags:
    """Declare the inputs of an estimator that encodes its table."""
    tags.input_tags.allow_nan = True
    tags.input_tags.sparse = True
    return tags


class TableEncoder(MigratesPickles, TransformerMixin, BaseEstimator):
    """Turn numbers, categories, dates and missing values into floats.

    A missing number becomes the training mean. A category becomes indicators of its 32 most
    frequent levels. Identifiers and free text are set aside: they yield no column. Sparse input
    stays sparse.

    Parameters
    ----------
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is the first of February or the second of January. By
        default a day above 12 must show the order.

    Attributes
    ----------
    kinds_ : ndarray of shape (n_features_in_,)
        "number", "date", "category" or "set aside" for each feature.
    source_ : ndarray of shape (n_features_out,)
        The position of the feature that each output column comes from.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, None, 50], "plan": ["a", "b", "a"]})
    >>> TableEncoder().fit_transform(X).tolist()
    [[30.0, 0.0], [40.0, 1.0], [50.0, 0.0]]
    """

    def __init__(self, *, day_first: bool | None = None) -> None:
        self.day_first = day_first

    def fit(self, X: Table, y: Any = None) -> "TableEncoder":
        """Learn each feature's type, levels and mean.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        TableEncoder
            This encoder, fitted.
        """
        self.fit_encode(X)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Matrix:
        """Fit, and encode the same rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            Floats without missing values.
        """
        return self.fit_encode(X).filled

    def transform(self, X: Table) -> Matrix:
        """Encode rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            Floats without missing values.
        """
        return self.encode(X).filled

    def fit_encode(self, X: Table) -> EncodedTable:
        """Fit, and encode the same rows without imputing them.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.

        Returns
        -------
        EncodedTable
            Its ``values`` keep their missing values, and ``filled`` has them imputed.
        """
        check("day_first", self.day_first, FLAG | NONE)
        X = check_names(self, X, reset=True)
        table = fit_encoding(infer_and_parse(X, day_first=self.day_first))
        self._store(table.encoding)
        return table

    def encode(self, X: Table) -> EncodedTable:
        """Encode rows without imputing them.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        EncodedTable
            Its ``values`` keep their missing values, and ``filled`` has them imputed.
        """
        check_is_fitted(self)
        return self._encoding().apply(parse(check_names(self, X, reset=False), self.columns_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each output column: ``age`` for a number, ``plan=basic`` for a level.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the features. By default, those seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names, suffixes = input_names(self, input_features), self._encoding().suffixes
        named = [f"{name}{end}" for i, name in enumerate(names) for end in suffixes.get(i, [""])]
        return np.array(named, dtype=object)

    def _store(self, encoding: Encoding) -> None:
        self.columns_, self._flagged, self.fill_ = encoding.types, encoding.flagged, encoding.fill
        self.kinds_, self.source_ = encoding.kinds, encoding.source

    def _encoding(self) -> Encoding:
        return Encoding(self.n_features_in_, self.columns_, self._flagged, self.fill_)

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())


def fitted_encoder(encoding: Encoding, X: Table) -> TableEncoder:
    """An encoder for tables like ``X``, from an encoding that is already learnt."""
    encoder = TableEncoder()
    check_names(encoder, X, reset=True)
    encoder._store(encoding)
    return encoder


def set_aside(encoder: TableEncoder) -> list[str]:
    """The names of the features that a fitted encoder takes for identifiers or free text."""
    aside = encoder.kinds_ == SetAside.kind
    return input_names(encoder)[aside].tolist() if aside.any() else []

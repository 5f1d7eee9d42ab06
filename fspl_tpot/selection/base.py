"""What every selector shares: a mask over the user's features, and all that follows from it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table, take_columns
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoder import accept_any_table, fitted_encoder, set_aside
from fspl_tpot.data.encoding import Encoding
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.migrations import MigratesPickles


class BaseSelector(MigratesPickles, SelectorMixin, BaseEstimator):
    """Keeps or drops the user's features whole. ``fit`` ends by calling ``_store_selection``."""

    encode: bool

    def _store_selection(self, mask: np.ndarray, data: Dataset, encoding: Encoding) -> None:
        self.support_ = mask
        self.encoder_ = fitted_encoder(encoding, data.original)
        self.set_aside_ = set_aside(self.encoder_)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Table) -> Table:
        """Reduce ``X`` to the kept features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        array, sparse matrix or DataFrame
            The kept features as they came or, with ``encode=True``, as floats without missing
            values. ``set_output(transform="pandas")`` keeps a frame's index and dtypes.
        """
        mask = self._get_support_mask()
        table = check_names(self, X, reset=False)
        if self.encode:
            return self.encoder_.encode(table).filled[:, mask[self.encoder_.source_]]
        if not isinstance(table, pd.DataFrame):
            return take_columns(table, mask)
        configured = getattr(self, "_sklearn_output_config", {})
        output = configured.get("transform", get_config()["transform_output"])
        if output == "polars" and type(X).__module__.startswith("polars"):
            return X[:, np.flatnonzero(mask).tolist()]
        kept = take_columns(table, mask)
        return _to_array(kept) if output == "default" else kept

    def _is_invertible(self) -> bool:
        is_encoded = self.encode and hasattr(self, "encoder_")
        return not is_encoded or not self.support_[list(self.encoder_._encoding().suffixes)].any()

    #: Not offered where a kept feature is encoded as indicators.
    inverse_transform = available_if(_is_invertible)(SelectorMixin.inverse_transform)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that ``transform`` returns.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of all features. By default, those seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names = input_names(self, input_features)
        if self.encode:
            return self.encoder_.get_feature_names_out(names)[self.support_[self.encoder_.source_]]
        return names[self.support_]

    def __sklearn_tags__(self) -> Tags:
        tags = accept_any_table(super().__sklearn_tags__())
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64"] + ([] if self.encode else ["float32"])
        return tags


class _Level(str):
    """A category's level in an array. A later step that takes it for a number learns the remedy."""

    def __float__(self) -> float:
        try:
            return float(str(self))
        except ValueError:
            raise ValueError(
                f"could not convert string to float: {str(self)!r}. The selector gave an array. "
                'Call its set_output(transform="pandas") to keep categories, or use encode=True.'
            ) from None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def _to_array(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy()
    others = [i for i, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
    if values.dtype != object:
        return values
    if not others:
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    values = values.copy()
    for position in others:
        column = values[:, position]
        levels = {cell: _Level(cell) for cell in set(column) if isinstance(cell, str)}
        values[:, position] = np.fromiter(map(levels.get, column, column), dtype=object)
    return values

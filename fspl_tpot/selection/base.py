"""What every selector shares: a mask over the user's features, and all that follows from it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table, take_columns
from fspl_tpot.data.encoder import set_aside
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.selection.cache import SelectionCache

#: As ``encode``: numbers with their missing values, categories as such, and derived columns.
NATIVE = "categories"


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSelector(SelectorMixin, TableEstimator):
    """Keeps or drops the user's features whole. A subclass implements ``_fit``."""

    class_weight: Any = None
    encode: bool | str = False

    _parameter_rules: ClassVar = {"encode": rules.FLAG | rules.one_of(NATIVE)}

    def fit(
        self, X: Table, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None
    ) -> Any:
        """Choose the features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. They may hold categories, dates, text and missing values.
        y : array-like of shape (n_samples,)
            Class labels, or numbers.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are not independent.
        times : array-like of shape (n_samples,), optional
            The order of the rows in time.

        Returns
        -------
        self
            This selector, fitted.
        """
        self._fit(X, y, groups=groups, times=times, sample_weight=sample_weight)
        return self

    def fit_transform(self, X: Table, y: Any = None, **by_row: Any) -> Table:
        """Fit, and reduce the same rows. The target's mean for a row comes from other rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The target.
        **by_row : dict
            The other arguments of ``fit``.

        Returns
        -------
        array, sparse matrix or DataFrame
            As from ``transform``.
        """
        cache = self._fit(X, y, **by_row)
        if not self.encode or self.encode == NATIVE:
            return self.transform(X)
        output = self.encoder_._training_output(X, cache.table, cache.data.rows)
        return output[:, self.support_[self.encoder_.source_]]

    def _fit(self, X: Table, y: Any, **by_row: Any) -> SelectionCache:
        raise NotImplementedError

    def _store_selection(self, mask: np.ndarray, cache: SelectionCache) -> SelectionCache:
        check_names(self, cache.data.original, reset=True)
        self.support_ = mask
        self.encoder_ = cache.encoder(sort=getattr(self, "sort", False))
        self.set_aside_ = set_aside(self.encoder_)
        return cache

    def _output(self, table: EncodedTable) -> Table:
        """The kept features of encoded rows, in the form that ``encode`` asks for."""
        if self.encode == NATIVE:
            return table.native(self._kept_in_order)
        return table.filled[:, table.encoding.columns_of(self._kept_in_order)]

    @property
    def _kept_in_order(self) -> np.ndarray:
        """The kept features or, for ``NATIVE``, their columns in ``EncodedTable.parsed``."""
        order = self.encoder_._feature_order
        kept = order[self.support_[order]]
        if self.encode == NATIVE:
            return self.encoder_.encoding_.native_columns_of(kept)
        return kept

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
            return self._output(self.encoder_._encode(table, mask))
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
        if getattr(self, "sort", False):
            return False
        return not is_encoded or not self.support_[list(self.encoder_.encoding_.suffixes)].any()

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
        if self.encode == NATIVE:
            encoding = self.encoder_.encoding_
            all_names = names[encoding.native_source] + encoding.native_suffixes
            return all_names[self._kept_in_order]
        if self.encode:
            return self.encoder_.get_feature_names_out(names)[self.support_[self.encoder_.source_]]
        return names[self.support_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        if not self.encode:
            tags.transformer_tags.preserves_dtype.append("float32")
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

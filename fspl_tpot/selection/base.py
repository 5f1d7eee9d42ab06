"""What every selector shares: a mask over the user's columns, and all that follows from it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table, take_columns
from fspl_tpot.data.encoder import (
    TableEncoder,
    accept_any_table,
    check_names,
    input_names,
    set_aside,
)


class ColumnSelector(SelectorMixin, BaseEstimator):
    """Keeps or drops the user's columns whole. ``fit`` ends by calling ``_keep``."""

    encode: bool

    def _keep(self, mask: np.ndarray, encoder: TableEncoder) -> None:
        self.support_ = mask
        self.encoder_ = encoder
        self.set_aside_ = set_aside(encoder)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Table) -> Table:
        """Return the kept columns: as they came or, with ``encode=True``, as floats."""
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
        if output != "default":
            return kept
        if all(dtype.kind in "biuf" for dtype in kept.dtypes) and kept.values.dtype == object:
            return kept.to_numpy(dtype=np.float64, na_value=np.nan)
        return kept.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that ``transform`` returns."""
        names = input_names(self, input_features)
        if self.encode:
            return self.encoder_.get_feature_names_out(names)[self.support_[self.encoder_.source_]]
        return names[self.support_]

    def __sklearn_tags__(self) -> Tags:
        tags = accept_any_table(super().__sklearn_tags__())
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64"] + ([] if self.encode else ["float32"])
        return tags

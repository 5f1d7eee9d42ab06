"""Replacing values by their ranks, so that outliers and skew cannot sway a model."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fspl_tpot.data.containers import Matrix, to_dense

_QUANTILES = 50
#: A uniform variable from minus to plus this has variance one.
HALF_WIDTH = 3**0.5


class RankScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """``QuantileTransformer``, centred and scaled, and several times quicker on a wide table."""

    def fit(self, X: Matrix, y: Any = None) -> "RankScaler":
        """Learn each column's quantiles."""
        ordered = np.sort(to_dense(X), axis=0)
        places = np.linspace(0, len(ordered) - 1, min(_QUANTILES, len(ordered)))
        self.quantiles_ = ordered[places.round().astype(np.intp)]
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Interpolate between the quantiles. Tied values get the middle of their ranks."""
        X, levels = to_dense(X), np.linspace(-HALF_WIDTH, HALF_WIDTH, len(self.quantiles_))
        ranks = np.empty(X.shape, order="F")
        for i, (column, quantiles) in enumerate(zip(X.T, self.quantiles_.T, strict=True)):
            ranks[:, i] = np.interp(column, quantiles, levels)
            ranks[:, i] += np.interp(-column, -quantiles[::-1], levels[::-1])
        ranks /= 2
        ranks[self.quantiles_[-1] == X] = HALF_WIDTH
        ranks[self.quantiles_[0] == X] = -HALF_WIDTH
        return ranks

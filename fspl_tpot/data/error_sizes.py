"""How large a regressor's errors are on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.runtime import parameters as rules

#: A quantile of the errors is kept for each of these shares of the rows.
_SHARES = np.linspace(0, 1, 1001)
_LEVEL = rules.number(lambda value: 0 < value < 1, "between 0 and 1")


class ErrorSizes(NamedTuple):
    """Quantiles of the absolute out-of-fold errors."""

    quantiles: np.ndarray
    #: The number of different rows that were tested.
    n_rows: int

    @classmethod
    def of(cls, target: Target, outputs: np.ndarray, n_rows: int) -> "ErrorSizes":
        """For each share, the smallest error up to which that share of the weight lies."""
        errors = np.abs(target.values - outputs[:, 0])
        ascending = np.argsort(errors)
        totals = np.cumsum(unit_weights(target)[ascending])
        places = np.searchsorted(totals, _SHARES * totals[-1])
        return cls(errors[ascending][places], n_rows)

    def interval(self, predicted: np.ndarray, level: float) -> np.ndarray:
        """For each prediction, the ends of a range that holds the truth in this share of rows."""
        rules.check("level", level, _LEVEL)
        # A new row is one more among the tested ones, so the quantile is a little above the level.
        share = math.ceil((self.n_rows + 1) * level) / self.n_rows
        reach = np.interp(share, _SHARES, self.quantiles)
        return np.column_stack([predicted - reach, predicted + reach])

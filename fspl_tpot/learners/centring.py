"""Centring a target that lies so far from zero that a learner would lose its digits.

LightGBM and XGBoost keep the target as float32, and scikit-learn's trees sum its squares.
"""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

#: A target is centred if its mean is over this many standard deviations from zero.
_MAX_OFFSET_DEVIATIONS = 1e4


def is_far_from_zero(y: np.ndarray) -> bool:
    """Whether these numbers differ only in their last digits, as timestamps do."""
    return y.ndim == 1 and bool(0 < _MAX_OFFSET_DEVIATIONS * y.std() < abs(y.mean()))


def centred(regressor: Any) -> TransformedTargetRegressor:
    """An unfitted regressor that learns the target less its mean."""
    if isinstance(regressor, TransformedTargetRegressor):
        return regressor
    centring = StandardScaler(with_std=False)
    return TransformedTargetRegressor(regressor, transformer=centring, check_inverse=False)

"""What a standalone script may need besides libraries. Their source is copied into the script."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone


def as_levels(columns: Any, missing: list[str]) -> pd.DataFrame:
    """Spell each category one way. A missing value becomes the empty string."""

    def level(value: Any) -> str:
        text = "" if pd.isna(value) else normalize("NFKC", str(value)).strip()
        text = text.lower() if text.lower() in ("true", "false") else text
        return "" if text in missing else re.sub(r"^0*(\d+)(\.0)?$", r"\1", text)

    return pd.DataFrame(columns).astype(object).map(level)


def as_days(columns: Any, **options: Any) -> pd.DataFrame:
    """Dates as days since 1970."""
    dates = pd.DataFrame(columns).apply(pd.to_datetime, utc=True, **options)
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)


def as_seconds(columns: Any) -> pd.DataFrame:
    """Durations as seconds."""
    return pd.DataFrame(columns).apply(pd.to_timedelta) / pd.Timedelta(seconds=1)


class Tempered(ClassifierMixin, BaseEstimator):
    """A classifier's probabilities, or a softmax of its margins, raised to a power."""

    def __init__(self, estimator: Any, power: float = 1.0):
        self.estimator = estimator
        self.power = power

    def fit(self, X: Any, y: Any) -> "Tempered":
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if hasattr(self.estimator_, "predict_proba"):
            found = self.estimator_.predict_proba(X)
        else:
            margins = self.estimator_.decision_function(X)
            found = softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)
        return found if self.power == 1 else softmax(self.power * np.log(found + 1e-3), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

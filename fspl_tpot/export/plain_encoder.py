"""A fitted ``TableEncoder`` as a ``ColumnTransformer`` that reads only some of the features."""

import re
from collections import defaultdict
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.feature_types import Category, Date, Duration
from fspl_tpot.data.parsing import MISSING
from fspl_tpot.export.script_helpers import as_days, as_levels, as_seconds

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_DATE_OPTIONS: dict[str, dict[str, Any]] = {
    "dates": {"format": "ISO8601"},
    "day_first_dates": {"format": "mixed", "dayfirst": True},
    "month_first_dates": {"format": "mixed", "dayfirst": False},
}
_SPELLINGS = {
    r"^0*(\d+)(\.0)?$": r"\1",
    r"(?i)^true$": "true",
    r"(?i)^false$": "false",
    f"^({'|'.join(map(re.escape, filter(None, MISSING)))})$": "",
}


def plain_encoder(
    encoder: TableEncoder, used: np.ndarray, *, for_script: bool
) -> tuple[ColumnTransformer, np.ndarray]:
    """The transformer, and where each of the encoder's columns is in its output, or -1.

    It finds the ``used`` features by name or, if they have none, by position in the whole table.
    """
    if encoder._flagged:
        raise ValueError("Indicators of missing numbers cannot be converted to scikit-learn.")
    names = getattr(encoder, "feature_names_in_", None)
    blocks = defaultdict(list)
    for feature in np.flatnonzero(used).tolist():
        blocks[_block_of(encoder.columns_.get(feature))].append(feature)
    transformers = []
    for block, features in blocks.items():
        last = SimpleImputer(keep_empty_features=True)
        if block == "categories":
            levels = [list(encoder.columns_[i].levels) for i in features]  # type: ignore[union-attr]
            last = OneHotEncoder(categories=levels, handle_unknown="ignore", sparse_output=False)
        steps = _script_steps(block) if for_script else _pandas_steps(block)
        keys = features if names is None else names[features].tolist()
        transformers.append((block, make_pipeline(*steps, last) if steps else last, keys))
    result = ColumnTransformer(transformers, sparse_threshold=0)

    # One made-up row fits it. The means are then replaced with those of the training rows.
    placeholders = {"numbers": 0.0, "categories": "", "durations": pd.Timedelta(0)}
    row = {i: placeholders.get(b, _EPOCH) for b, features in blocks.items() for i in features}
    if names is None:
        result.fit(pd.DataFrame([[row.get(i, 0.0) for i in range(len(used))]]))
    else:
        result.fit(pd.DataFrame([{names[i]: row[i] for i in sorted(row)}]))
    order: list[int] = []
    for block, features in blocks.items():
        columns = np.flatnonzero(np.isin(encoder.source_, features))
        order += columns.tolist()
        if block != "categories":
            fitted = result.named_transformers_[block]
            (fitted if block == "numbers" else fitted[-1]).statistics_ = encoder.fill_[columns]
    positions = np.full(len(encoder.source_), -1)
    positions[order] = np.arange(len(order))
    return result, positions


def _block_of(kind: Any) -> str:
    if isinstance(kind, Date):
        return {None: "dates", True: "day_first_dates", False: "month_first_dates"}[kind.day_first]
    return {Category: "categories", Duration: "durations"}.get(type(kind), "numbers")


def _script_steps(block: str) -> list[FunctionTransformer]:
    if block == "categories":
        return [_step(as_levels, missing=list(MISSING))]
    if block in _DATE_OPTIONS:
        return [_step(as_days, **_DATE_OPTIONS[block])]
    return [_step(as_seconds)] if block == "durations" else []


def _pandas_steps(block: str) -> list[FunctionTransformer]:
    """The same from methods of pandas, which a pickle can name without this package."""
    frame = pd.DataFrame
    if block == "categories":
        steps = [
            _step(frame.astype, dtype="string"),
            _step(frame.fillna, value=""),
            _step(frame.map, func=partial(normalize, "NFKC")),
            _step(frame.map, func=str.strip),
            _step(frame.replace, regex=_SPELLINGS),
        ]
    elif block in _DATE_OPTIONS:
        steps = [
            _step(frame.apply, func=pd.to_datetime, utc=True, **_DATE_OPTIONS[block]),
            _step(frame.sub, other=_EPOCH),
            _step(frame.truediv, other=pd.Timedelta(days=1)),
        ]
    elif block == "durations":
        second = pd.Timedelta(seconds=1)
        steps = [_step(frame.apply, func=pd.to_timedelta), _step(frame.truediv, other=second)]
    else:
        return []
    return [_step(frame), *steps]


def _step(function: Any, **options: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=options or None)

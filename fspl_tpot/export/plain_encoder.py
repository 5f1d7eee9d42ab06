"""A fitted ``Encoding`` from the classes of scikit-learn and the methods of pandas.

A pickle can name those without this package, and a script can call them.
"""

import re
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.encoding import Encoding
from fspl_tpot.data.feature_types import Category, Date, Duration, FeatureType, Number, SetAside
from fspl_tpot.data.parsing import (
    MISSING,
    MISSING_NUMBER,
    WHOLE_NUMBER,
    date_spellings,
    loose_spelling,
)

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_frame = pd.DataFrame


class PlainEncoder(NamedTuple):
    """The transformer, and where things are in its output; -1 for what it leaves out."""

    transformer: Pipeline
    #: Each of the encoding's columns.
    columns: np.ndarray
    #: Each feature as it is, for a learner that takes categories.
    features: np.ndarray


def plain_encoder(
    encoder: TableEncoder, encoded: np.ndarray, native: np.ndarray, *, for_script: bool
) -> PlainEncoder:
    """Read the features under either mask, and encode those under the first.

    It finds them by name or, if they have none, by position in the whole table.
    """
    encoding, names = encoder.encoding_, getattr(encoder, "feature_names_in_", None)
    read, order = _reader(encoding, np.flatnonzero(encoded | native).tolist(), names)
    place = {feature: position for position, feature in enumerate(order)}
    steps = [read]
    if encoding.bounds is not None and not for_script:
        low, high = encoding.bounds[:, order]
        masks = (partial(_frame.ge, other=low), partial(_frame.le, other=high))
        steps += [
            _step(_frame),
            *(_step(_frame.where, cond=mask) for mask in masks),
            _step(np.asarray),
        ]

    # Each part is a transformer, the features that it reads, and the columns that it makes.
    start = np.searchsorted(encoding.source, np.arange(encoding.n_features + 1))
    used = np.flatnonzero(encoded & (encoding.kinds != SetAside.kind)).tolist()
    numbers = [i for i in used if i not in encoding.categories]
    levels = {i: len(encoding.categories[i].levels) for i in used if i in encoding.categories}
    flagged = [i for i in encoding.flagged if encoded[i]]
    indicators = OneHotEncoder(
        categories=[list(range(n)) for n in levels.values()],
        handle_unknown="ignore",
        sparse_output=False,
    )
    parts: list[tuple[Any, list[int], Any]] = [
        (SimpleImputer(keep_empty_features=True), numbers, start[numbers]),
        (MissingIndicator(features="all"), flagged, start[flagged] + 1),
        (indicators, list(levels), [start[i] + k for i, n in levels.items() for k in range(n)]),
        *(
            (encoding.means[i], [i], range(start[i] + levels[i], start[i + 1]))
            for i in levels
            if i in encoding.means
        ),
    ]
    parts = [part for part in parts if part[1]]
    kept = np.flatnonzero(native).tolist()
    blocks = [
        (
            f"encode{n + 1}",
            "passthrough" if isinstance(t, TargetEncoder) else t,
            [place[i] for i in features],
        )
        for n, (t, features, _) in enumerate(parts)
    ]
    encode = ColumnTransformer(
        [*blocks, ("keep", "passthrough", [place[i] for i in kept])], sparse_threshold=0
    )
    encode.fit(np.zeros((1, len(order))))  # One made-up row fits it. What training found follows.
    for number, (transformer, _, columns) in enumerate(parts):
        name, fitted, positions = encode.transformers_[number]
        if isinstance(transformer, SimpleImputer):
            fitted.statistics_ = encoding.fill[columns]
        if isinstance(transformer, TargetEncoder):
            encode.transformers[number] = encode.transformers_[number] = (
                name,
                transformer,
                positions,
            )

    made = [column for *_, columns in parts for column in columns]
    columns, features = np.full(len(encoding.source), -1), np.full(encoding.n_features, -1)
    columns[made], features[kept] = np.arange(len(made)), len(made) + np.arange(len(kept))
    return PlainEncoder(make_pipeline(*steps, encode), columns, features)


def _reader(encoding: Encoding, features: list[int], names: Any) -> tuple[Any, list[int]]:
    """What makes one column of floats of each feature, and the features in the order of those."""
    blocks = defaultdict(list)
    for feature in features:
        kind = encoding.types.get(feature)
        blocks[Category(()) if isinstance(kind, Category) else kind].append(feature)
    transformers: list[tuple[str, Any, Any]] = []
    row: dict[Any, Any] = {}
    for kind, members in blocks.items():
        keys = members if names is None else names[members].tolist()
        if isinstance(kind, Category):
            steps, value = _level_steps([encoding.categories[i] for i in members]), ""
        else:
            steps, value = _number_steps(kind), None
        pipeline = make_pipeline(
            _step(_frame), *steps, _step(_frame.to_numpy, dtype=float, na_value=np.nan)
        )
        transformers.append((f"read{len(transformers) + 1}", pipeline, keys))
        row |= dict.fromkeys(keys, value)
    columns = range(encoding.n_features) if names is None else names[features]
    reader = ColumnTransformer(transformers, sparse_threshold=0)
    reader.fit(pd.DataFrame([[row.get(key) for key in columns]], columns=columns))
    return reader, [feature for members in blocks.values() for feature in members]


def _number_steps(kind: FeatureType | None) -> list[Any]:
    words = "|".join(map(re.escape, sorted(MISSING_NUMBER)))
    missing = {rf"(?i)^\s*({words})\s*$": np.nan}
    text = [_step(_frame.astype, dtype="string"), _step(_frame.replace, regex=missing)]
    if isinstance(kind, Date):
        dates = {r"\.0$": ""} if kind.format else date_spellings(kind.day_first)
        return [
            *text,
            _step(_frame.replace, regex={r"^\s+|\s+$": ""}),
            _step(_frame.replace, regex=dates),
            _step(_frame.apply, func=pd.to_datetime, utc=True, format=kind.format or "mixed"),
            _step(_frame.sub, other=_EPOCH),
            _step(_frame.truediv, other=pd.Timedelta(days=1)),
        ]
    if isinstance(kind, Duration):
        return [
            _step(_frame.apply, func=pd.to_timedelta),
            _step(_frame.truediv, other=pd.Timedelta(seconds=1)),
        ]
    # pandas 2 cannot match a pattern against objects that are all missing. This makes them floats.
    gaps = _step(_frame.replace, to_replace=[None], value=np.nan)
    if not isinstance(kind, Number):
        return [gaps, _step(_frame.replace, regex=missing)]
    grouping = "." if kind.decimal == "," else ","
    spellings = [
        {rf"[{grouping}$€£¥%\s'\u2019]": ""},
        {",": "."},
        {r"^\((.*)\)$|^(.*)-$": r"-\1\2"},
    ]
    spellings += [{"(?i)^true$": "1", "(?i)^false$": "0"}]
    as_objects = _step(_frame.astype, dtype=object)  # A cell that is a number stays one.
    return [
        as_objects,
        gaps,
        *(_step(_frame.replace, regex=each) for each in (missing, *spellings)),
    ]


def _level_steps(categories: list[Category]) -> list[Any]:
    """Levels that differ only in case or zeros are renamed, before the others lose those."""
    renamed: dict[int, dict[str, str]] = {}
    keys = []
    for column, category in enumerate(categories):
        usual = {loose_spelling(level): level for level in sorted(category.known)}.values()
        own = {level: f"<{level.encode().hex()}>" for level in sorted({*category.known} - {*usual})}
        renamed |= {column: own} if own else {}
        keys.append([own.get(level, loose_spelling(level)) for level in category.known])
    return [
        _step(_frame.set_axis, labels=list(range(len(keys))), axis=1),
        _step(_frame.astype, dtype="string"),
        _step(_frame.fillna, value=""),
        _step(_frame.map, func=partial(normalize, "NFKC")),
        _step(_frame.map, func=str.strip),
        _step(_frame.replace, to_replace=list(MISSING), value=""),
        *([_step(_frame.replace, to_replace=renamed)] if renamed else []),
        _step(_frame.map, func=str.casefold),
        _step(_frame.replace, regex={WHOLE_NUMBER: r"\1\2"}),
        OrdinalEncoder(categories=keys, handle_unknown="use_encoded_value", unknown_value=-1),
        _step(_frame),
    ]


def _step(function: Any, **options: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=options or None)

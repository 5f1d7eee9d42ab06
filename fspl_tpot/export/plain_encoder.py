"""A fitted ``Encoding`` from the classes of scikit-learn and the methods of pandas.

A pickle can name those without this package, and a script can call them. The first step reads the
table into the *inputs*, which are the columns of ``EncodedTable.parsed``: each feature as it is,
under its own position, and then the columns that are derived from dates and texts.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, cast
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from fspl_tpot.data.date_parts import DATE_PARTS
from fspl_tpot.data.derived_columns import DateColumns, TextColumns
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.encoding import Encoding
from fspl_tpot.data.feature_types import Category, Date, Duration, FeatureType, Number, SetAside
from fspl_tpot.data.free_text import WORD_OPTIONS, Text
from fspl_tpot.data.parsing import (
    MISSING,
    MISSING_NUMBER,
    WHOLE_NUMBER,
    date_spellings,
    loose_spelling,
)

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
#: The position of a column or a feature that is not in a transformer's output.
LEFT_OUT = -1


class PlainEncoder(NamedTuple):
    """The transformer, and where things are in its output, or ``LEFT_OUT``."""

    transformer: Pipeline
    #: The position of each of the encoding's columns.
    columns: np.ndarray
    #: The position of each input as it is, for a learner that takes categories.
    features: np.ndarray

    @property
    def width(self) -> int:
        """The number of columns in the output."""
        last_column = self.columns.max(initial=LEFT_OUT)
        return int(max(last_column, self.features.max())) + 1


class _Block(NamedTuple):
    """One transformer, the inputs that it reads, and the encoding's columns that it makes."""

    transformer: Any
    inputs: list[int]
    columns: Sequence[int]


def plain_encoder(encoder: TableEncoder, encoded: np.ndarray, native: np.ndarray) -> PlainEncoder:
    """Encode the features under the mask ``encoded``, and pass on those under ``native``.

    The result finds the features by name or, if they have none, by position in the whole table.
    """
    encoding = encoder.encoding_
    names = getattr(encoder, "feature_names_in_", None)
    needed = np.flatnonzero(encoded | native).tolist()
    reader, order = _reader(encoding, needed, names)

    steps = [reader]
    if encoding.bounds is not None:
        n_derived = len(encoding.native_source) - encoding.n_features
        no_bounds = np.tile([[-np.inf], [np.inf]], n_derived)
        low, high = np.hstack([encoding.bounds, no_bounds])[:, order]
        steps.append(_step(np.clip, a_min=low, a_max=high))

    blocks = _encoding_blocks(encoding, encoded)
    passed_on = encoding.native_columns_of(np.flatnonzero(native)).tolist()
    steps.append(_fitted_blocks(encoding, blocks, passed_on, order))

    columns, features = _output_positions(encoding, blocks, passed_on)
    return PlainEncoder(make_pipeline(*steps), columns, features)


def _encoding_blocks(encoding: Encoding, encoded: np.ndarray) -> list[_Block]:
    """The blocks that make the columns of the features under the mask ``encoded``."""
    # The columns of feature i are those from starts[i] up to starts[i + 1].
    starts = np.searchsorted(encoding.source, np.arange(encoding.n_features + 1)).tolist()
    has_own_columns = ~np.isin(encoding.kinds, [SetAside.kind, Text.kind])
    used = np.flatnonzero(encoded & has_own_columns).tolist()
    numbers = [feature for feature in used if feature not in encoding.categories]
    categories = [feature for feature in used if feature in encoding.categories]
    flagged = [feature for feature in encoding.flagged if encoded[feature]]

    # A number's first column holds its value. If it is flagged, a second marks the missing values.
    value_columns = [starts[feature] for feature in numbers]
    flag_columns = [starts[feature] + 1 for feature in flagged]
    blocks = [
        _Block(SimpleImputer(keep_empty_features=True), numbers, value_columns),
        _Block(MissingIndicator(features="all"), flagged, flag_columns),
        _indicator_block(encoding, categories, starts),
    ]

    # A category's indicators come first, and the target's means fill the rest of its columns.
    for feature in categories:
        if feature in encoding.means:
            first_mean = starts[feature] + len(encoding.categories[feature].levels)
            mean_columns = range(first_mean, starts[feature + 1])
            blocks.append(_Block(encoding.means[feature], [feature], mean_columns))
    for feature in encoding.derived:
        if encoded[feature]:
            blocks += _derived_blocks(encoding, feature, end=starts[feature + 1])
    return [block for block in blocks if block.inputs]


def _derived_inputs(encoding: Encoding, feature: int) -> list[int]:
    _own, *derived = np.flatnonzero(encoding.native_source == feature).tolist()
    return derived


def _derived_blocks(encoding: Encoding, feature: int, end: int) -> list[_Block]:
    """The blocks for what is derived from a date or a text, whose columns stop before ``end``."""
    derived = encoding.derived[feature]
    inputs = _derived_inputs(encoding, feature)
    start = end - len(derived.encoded_suffixes)
    if isinstance(derived, TextColumns):
        return [_Block("passthrough", inputs, range(start, end))]
    blocks = []
    for position, values in zip(inputs, derived.parts.values(), strict=True):
        if values:
            categories = [[float(value) for value in values]]
            step = OneHotEncoder(
                categories=categories, handle_unknown="ignore", sparse_output=False
            )
        else:
            step = SimpleImputer(keep_empty_features=True)
        width = max(len(values), 1)
        blocks.append(_Block(step, [position], list(range(start, start + width))))
        start += width
    return blocks


def _indicator_block(encoding: Encoding, categories: list[int], starts: list[int]) -> _Block:
    """The block that makes one indicator for each level of the ``categories``."""
    codes = []
    columns: list[int] = []
    for feature in categories:
        n_levels = len(encoding.categories[feature].levels)
        codes.append(list(range(n_levels)))
        columns.extend(range(starts[feature], starts[feature] + n_levels))
    one_hot = OneHotEncoder(categories=codes, handle_unknown="ignore", sparse_output=False)
    return _Block(one_hot, categories, columns)


def _fitted_blocks(
    encoding: Encoding, blocks: list[_Block], passed_on: list[int], order: list[int]
) -> ColumnTransformer:
    """The blocks side by side, and then the inputs that are ``passed_on`` as they are.

    It is given the inputs in this ``order``.
    """
    place_of = {position: place for place, position in enumerate(order)}
    transformers = []
    for number, block in enumerate(blocks, start=1):
        transformer = block.transformer
        if isinstance(transformer, TargetEncoder):
            # It cannot be fitted without a target, so the fitted one is put in afterwards.
            transformer = "passthrough"
        positions = [place_of[position] for position in block.inputs]
        transformers.append((f"encode{number}", transformer, positions))
    transformers.append(("keep", "passthrough", [place_of[position] for position in passed_on]))

    # One made-up row makes it count as fitted. Then it is given what was learnt in training.
    result = ColumnTransformer(transformers, sparse_threshold=0)
    result.fit(np.zeros((1, len(order))))
    for index, block in enumerate(blocks):
        _, fitted, _ = result.transformers_[index]
        if isinstance(block.transformer, SimpleImputer):
            fitted.statistics_ = encoding.fill[block.columns]
        if isinstance(block.transformer, TargetEncoder):
            _put_in(result, index, block.transformer)
    return result


def _put_in(fitted: ColumnTransformer, index: int, transformer: Any) -> None:
    """Replace a placeholder by a transformer that is fitted already."""
    name, _, columns = fitted.transformers_[index]
    fitted.transformers[index] = (name, transformer, columns)
    fitted.transformers_[index] = (name, transformer, columns)


def _output_positions(
    encoding: Encoding, blocks: list[_Block], passed_on: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Where the output holds each of the encoding's columns, and each input as it is."""
    made = [column for block in blocks for column in block.columns]
    columns = np.full(len(encoding.source), LEFT_OUT)
    columns[made] = np.arange(len(made))
    features = np.full(len(encoding.native_source), LEFT_OUT)
    features[passed_on] = len(made) + np.arange(len(passed_on))
    return columns, features


def _reader(encoding: Encoding, features: list[int], names: Any) -> tuple[Any, list[int]]:
    """A transformer that makes the inputs of some features, and the order of those in it."""
    transformers: list[tuple[str, Any, Any]] = []
    order = []
    made_up_cells = {}

    def add(transformer: Any, group: list[int]) -> list[Any]:
        keys = group if names is None else names[group].tolist()
        transformers.append((f"read{len(transformers) + 1}", transformer, keys))
        return keys

    plain = [feature for feature in features if feature not in encoding.derived]
    for kind, group in _group_by_type(encoding, plain).items():
        if isinstance(kind, Category):
            steps = _category_steps([encoding.categories[feature] for feature in group])
        else:
            steps = _number_steps(kind)
        keys = add(make_pipeline(_step(pd.DataFrame), *steps, _to_floats()), group)
        if isinstance(kind, Category):
            made_up_cells.update(dict.fromkeys(keys, ""))
        order += group

    text_readers = {}
    for feature in sorted(encoding.derived.keys() & features):
        derived = encoding.derived[feature]
        if isinstance(derived, TextColumns):
            text_readers[len(transformers)] = _text_reader(derived)
            add("passthrough", [feature])
        else:
            add(_date_reader(cast(Date, encoding.types[feature]), derived), [feature])
            order.append(feature)
        order += _derived_inputs(encoding, feature)

    # Only the readers of texts have anything to learn. A row of missing values fits the others.
    columns = range(encoding.n_features) if names is None else names[features]
    made_up_row = [made_up_cells.get(key) for key in columns]
    reader = ColumnTransformer(transformers, sparse_threshold=0)
    reader.fit(pd.DataFrame([made_up_row], columns=columns))
    for index, text_reader in text_readers.items():
        _put_in(reader, index, text_reader)
    return reader, order


def _date_reader(kind: Date, derived: DateColumns) -> Pipeline:
    """Reads one date as days since 1970, and then as each of its parts."""
    branches = [make_pipeline(*_days_steps(), _to_floats())]
    for name in derived.parts:
        part = _step(pd.DataFrame.apply, func=attrgetter(f"dt.{DATE_PARTS[name].attribute}"))
        branches.append(make_pipeline(part, _to_floats()))
    return make_pipeline(_step(pd.DataFrame), *_timestamp_steps(kind), make_union(*branches))


def _text_reader(derived: TextColumns) -> Pipeline:
    """Reads one text as its components, and then as the indicators of its telling words."""
    return make_pipeline(
        _step(pd.DataFrame),
        _step(pd.DataFrame.astype, dtype="string"),
        _step(pd.DataFrame.fillna, value=""),
        _step(np.ravel),
        _fitted_vectorizers(derived),
    )


def _fitted_vectorizers(derived: TextColumns) -> FeatureUnion:
    tfidf = TfidfVectorizer(vocabulary=derived.words, sublinear_tf=True, **WORD_OPTIONS).fit([""])
    tfidf.idf_ = derived.tfidf.idf_
    branches = [tfidf if derived.svd is None else make_pipeline(tfidf, derived.svd)]
    if derived.telling:
        words = [derived.words[place] for place in derived.telling]
        branches.append(CountVectorizer(vocabulary=words, binary=True, **WORD_OPTIONS).fit([""]))
    return make_union(*branches)


def _group_by_type(encoding: Encoding, features: list[int]) -> dict[FeatureType | None, list[int]]:
    """Groups of features that the same steps can read. Plain numbers have the type None."""
    groups = defaultdict(list)
    for feature in features:
        kind = encoding.types.get(feature)
        if isinstance(kind, Category):
            kind = Category(())  # All categories form one group, whatever their levels.
        groups[kind].append(feature)
    return groups


def _number_steps(kind: FeatureType | None) -> list[Any]:
    """Steps that read the features of any type but a category."""
    if isinstance(kind, Date):
        return _timestamp_steps(kind) + _days_steps()
    if isinstance(kind, Duration):
        return _duration_steps()
    if isinstance(kind, Number):
        return _written_number_steps(kind)
    return [_none_to_nan(), _missing_words_to_nan()]


def _timestamp_steps(kind: Date) -> list[Any]:
    """Steps that read dates as times in UTC."""
    # A date that was stored as a float, such as 20240131.0, fits its format without the ".0".
    spellings = {r"\.0$": ""} if kind.format else date_spellings(kind.day_first)
    return [
        _step(pd.DataFrame.astype, dtype="string"),
        _missing_words_to_nan(),
        _replace({r"^\s+|\s+$": ""}),
        _replace(spellings),
        _step(pd.DataFrame.apply, func=pd.to_datetime, utc=True, format=kind.format or "mixed"),
    ]


def _days_steps() -> list[Any]:
    """Steps that turn those into days since 1970."""
    return [
        _step(pd.DataFrame.sub, other=_EPOCH),
        _step(pd.DataFrame.truediv, other=pd.Timedelta(days=1)),
    ]


def _duration_steps() -> list[Any]:
    """Steps that read lengths of time as seconds."""
    return [
        _step(pd.DataFrame.apply, func=pd.to_timedelta),
        _step(pd.DataFrame.truediv, other=pd.Timedelta(seconds=1)),
    ]


def _written_number_steps(kind: Number) -> list[Any]:
    """Steps that read numbers which are written as text, such as ``$1,200.50``."""
    thousands_mark = "." if kind.decimal == "," else ","
    drop_symbols = {rf"[{thousands_mark}$€£¥%\s'\u2019]": ""}
    decimal_point = {",": "."}
    leading_minus = {r"^\((.*)\)$|^(.*)-$": r"-\1\2"}  # Accounts write -5 as "(5)" or "5-".
    booleans = {"(?i)^true$": "1", "(?i)^false$": "0"}
    return [
        _step(pd.DataFrame.astype, dtype=object),  # A cell that is a number stays one.
        _none_to_nan(),
        _missing_words_to_nan(),
        _replace(drop_symbols),
        _replace(decimal_point),
        _replace(leading_minus),
        _replace(booleans),
    ]


def _to_floats() -> FunctionTransformer:
    return _step(pd.DataFrame.to_numpy, dtype=float, na_value=np.nan)


def _none_to_nan() -> FunctionTransformer:
    """pandas 2 cannot match a pattern against objects that are all None, so make them floats."""
    return _step(pd.DataFrame.replace, to_replace=[None], value=np.nan)


def _missing_words_to_nan() -> FunctionTransformer:
    """A step that reads text such as "n/a" as a missing value."""
    words = "|".join(re.escape(word) for word in sorted(MISSING_NUMBER))
    return _replace({rf"(?i)^\s*({words})\s*$": np.nan})


def _category_steps(categories: list[Category]) -> list[Any]:
    """Steps that read each level as its code, and an unknown level as -1."""
    aliases_by_column = {}
    levels_by_column = []
    for column, category in enumerate(categories):
        aliases = _aliases(category)
        if aliases:
            aliases_by_column[column] = aliases
        levels = [aliases.get(level, loose_spelling(level)) for level in category.known]
        levels_by_column.append(levels)

    steps = [
        _step(pd.DataFrame.set_axis, labels=list(range(len(categories))), axis=1),
        _step(pd.DataFrame.astype, dtype="string"),
        _step(pd.DataFrame.fillna, value=""),
        _step(pd.DataFrame.map, func=partial(normalize, "NFKC")),
        _step(pd.DataFrame.map, func=str.strip),
        _step(pd.DataFrame.replace, to_replace=list(MISSING), value=""),
    ]
    if aliases_by_column:
        steps.append(_step(pd.DataFrame.replace, to_replace=aliases_by_column))
    to_codes = OrdinalEncoder(
        categories=levels_by_column, handle_unknown="use_encoded_value", unknown_value=-1
    )
    steps += [
        # These two steps do what ``loose_spelling`` does.
        _step(pd.DataFrame.map, func=str.casefold),
        _replace({WHOLE_NUMBER: r"\1\2"}),
        to_codes,
        _step(pd.DataFrame),
    ]
    return steps


def _aliases(category: Category) -> dict[str, str]:
    """Other names for the levels that would merge if case and leading zeros were ignored.

    Of the levels with one loose spelling, the last in sorted order needs no alias.
    """
    levels = sorted(category.known)
    last_by_spelling = {loose_spelling(level): level for level in levels}
    return {
        level: f"<{level.encode().hex()}>"
        for level in levels
        if level != last_by_spelling[loose_spelling(level)]
    }


def _replace(patterns: dict[str, Any]) -> FunctionTransformer:
    return _step(pd.DataFrame.replace, regex=patterns)


def _step(function: Any, **options: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=options or None)

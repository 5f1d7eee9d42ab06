"""Frames as pandas and Polars really hand them over, and how they change between fit and use."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fspl_tpot import TableEncoder, filter_scores

NUMBERS, WORDS = [1, 3, None, 2], ["a", "b", None, "a"]
DAYS = [dt.date(1970, 1, 2), dt.date(1970, 1, 4), None, dt.date(1970, 1, 3)]
SPANS = [n and dt.timedelta(seconds=n) for n in NUMBERS]


def pandas(values, dtype=None):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def polars(values, dtype=None):
    return pl.DataFrame([pl.Series("c", values, dtype=dtype)])


#: Within a kind, every flavour holds the same values.
FLAVOURS = {
    "numbers": [
        *(pandas(NUMBERS, dtype) for dtype in ("float16", "Int8", "UInt64", "Float32", object)),
        *(pandas(NUMBERS, dtype) for dtype in ("int64[pyarrow]", pd.SparseDtype(float))),
        pandas([n and Decimal(n) for n in NUMBERS]),
        pandas([" 1", "3.0", "n/a", "2"]),
        pandas([b"1", b"3", b"?", b"2"]),
        *(polars(NUMBERS, dtype) for dtype in (pl.Int8, pl.Float32, pl.Decimal(5, 2))),
        pa.table({"c": NUMBERS}),
    ],
    "words": [
        *(pandas(WORDS, dtype) for dtype in (object, "string", "string[pyarrow]", "category")),
        pandas(WORDS, pd.CategoricalDtype(["unused", "b", "a"], ordered=True)),
        pandas(WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        pandas([b"a", b"b", b"?", b"a"]),
        pandas(["a ", "b", "", "a"]),
        *(polars(WORDS, dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(["b", "a"]))),
    ],
    "dates": [
        *(pandas(DAYS, dtype) for dtype in (object, "datetime64[s]", "date32[pyarrow]")),
        pandas(pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo")),
        pandas(pd.to_datetime(DAYS).to_period("D")),
        pandas([day and day.isoformat() for day in DAYS]),
        pandas(["02-Jan-1970", "January 4, 1970", "", "3 jan 1970"]),
        pandas(["2.1.1970", "04.01.1970 00:00", None, "03.01.1970"]),
        polars(DAYS),
    ],
    "durations": [
        *(pandas(SPANS, dtype) for dtype in ("timedelta64[s]", "duration[s][pyarrow]", object)),
        pandas(["0:00:01", "00:00:03", None, "0:00:02"]),
        polars(SPANS),
    ],
}


@pytest.mark.parametrize("kind", FLAVOURS)
def test_any_flavour_in_fit_reads_any_other_later(kind):
    unlike_numbers = {
        "words": [[0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]],
        "dates": [[1, 1, 0, 0], [3, 0, 0, 1], [2, 0, 0, 0], [2, 0, 1, 0]],  # With their weekdays.
    }
    expected = unlike_numbers.get(kind, [[1], [3], [2], [2]])
    for first in FLAVOURS[kind]:
        encoder = TableEncoder().fit(first)
        for later in FLAVOURS[kind]:
            assert_allclose(encoder.transform(later), expected, err_msg=f"{first}\n{later}")


@pytest.mark.parametrize("kind", FLAVOURS)
@pytest.mark.parametrize("dtype", [object, float, "string", "category"])
def test_a_column_that_is_empty_later_is_all_missing(kind, dtype):
    encoder = TableEncoder().fit(FLAVOURS[kind][0])
    assert_array_equal(
        encoder.transform(pandas([None], dtype))[0], encoder.transform(FLAVOURS[kind][0])[2]
    )


@pytest.mark.parametrize(
    ("first", "later"),
    [(a, b) for a in FLAVOURS for b in FLAVOURS if a != b],
)
def test_another_kind_later_is_refused_by_name(first, later):
    with pytest.raises(ValueError, match="Column 'c' h"):
        TableEncoder().fit(FLAVOURS[first][0]).transform(FLAVOURS[later][1])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pandas([[1], [2]]), "'c' holds lists"),
        (polars([[1], [2]]), "'c' holds lists"),
        (polars([{"a": 1}, {"a": 2}]), "'c' holds lists"),
        (pandas([[1], [2]], pd.ArrowDtype(pa.list_(pa.int8()))), "'c' holds lists"),
        (pandas([1j, 2j]), "'c' holds complex"),
        (pandas([1.0, -np.inf]), "'c' holds infinity"),
        (pandas([1.0, 1.7e308]), "'c' holds infinity or a number beyond"),
        (polars([1, 2]).lazy(), "collect"),
    ],
)
def test_what_cannot_be_read_is_named(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TableEncoder().fit(X)


@pytest.mark.parametrize("names", [[0, 1], ["a", "b"], [("a", 1), ("a", 2)]])
def test_columns_that_change_places_are_refused(names):
    X = pd.DataFrame([[1, 20], [2, 10]], columns=pd.Index(names))
    with pytest.raises(ValueError, match="same order"):
        TableEncoder().fit(X).transform(X.iloc[:, ::-1])


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1], [-999], [3]], -999)
    assert TableEncoder().fit_transform(X).tolist() == [[1], [2], [3]]


def test_a_repeated_index_changes_nothing(mixed):
    X, y = mixed
    assert_array_equal(filter_scores(X.set_axis([0] * len(X)), y), filter_scores(X, y))


@given(
    names=st.lists(st.text(), min_size=4, max_size=4, unique=True),
    unit=st.sampled_from([2.0**-30, 0.001, 2.54, 1e12]),
    constant=st.sampled_from([0, 7.5, "x", None, True]),
    seed=st.integers(0, 99),
)
def test_a_score_ignores_names_units_and_a_constant_beside_it(names, unit, constant, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.normal(size=40), "n": random.integers(0, 4, 40)})
    X["kind"], y = random.choice(list("abc"), 40), np.arange(40) % 2
    X.loc[random.random(40) < 0.1, "x"] = np.nan
    changed = X.assign(x=X["x"] * unit, n=X["n"] * unit, same=constant).set_axis(names, axis=1)
    assert_allclose(filter_scores(changed, y)[:3], filter_scores(X, y), atol=1e-9)


@pytest.mark.parametrize("dtype", [float, "Int64", "string"])
def test_a_serial_number_with_a_missing_value_is_still_set_aside(dtype):
    X = pd.DataFrame({"id": pd.Series([None, *range(59)], dtype="Int64").astype(dtype), "x": 1.5})
    assert TableEncoder().fit(X).kinds_.tolist() == ["set aside", "number"]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_codes_for_words_are_refused_in_any_dtype(dtype):
    with pytest.raises(ValueError, match="'c' held text"):
        TableEncoder().fit(pandas(WORDS)).transform(pandas([0, 1], dtype))


def test_an_accountants_minus():
    assert TableEncoder().fit_transform(pandas(["(1.50)", "$2", "3-"])).tolist() == [
        [-1.5],
        [2],
        [-3],
    ]


@pytest.mark.parametrize(("first", "day"), [("13/01/1970", 31), ("1/13/1970", 1)])
def test_the_order_of_day_and_month_is_remembered(first, day):
    encoder = TableEncoder().fit(pandas([first]))
    assert encoder.transform(pandas([first, "01/02/1970"])).tolist() == [[12], [day]]
    with pytest.raises(ValueError, match="'c' holds dates, but"):
        encoder.transform(pandas(["13/13/1970"]))


def test_an_accent_is_one_letter_however_it_is_stored():
    encoder = TableEncoder().fit(pandas(["bar", "caf\u00e9"]))
    assert encoder.transform(pandas(["cafe\u0301"])).tolist() == [[1]]

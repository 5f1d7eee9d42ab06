"""Our parsers give the right value or a clear refusal, whatever the text."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fspl_tpot import FSPLSelector, PipelineSpec, TableEncoder
from fspl_tpot.data.parsing import parse_number
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.filters import FILTERS


def pieces(*parts):
    return st.lists(st.sampled_from(parts), max_size=9).map("".join)


def encode(values, **options):
    frame = pd.DataFrame({"c": pd.Series(values, dtype=object)})
    return TableEncoder(**options).fit_transform(frame).ravel().tolist()


@given(
    cents=st.integers(-(10**12), 10**12),
    marks=st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", " ."]),
    form=st.sampled_from(["{}", "${}", "{} €", "{}%", " {} "]),
    minus=st.sampled_from(["-{}", "\u2212{}", "({})", "{}-", "'-{}"]),
)
def test_a_number_is_read_however_it_is_written(cents, marks, form, minus):
    text = form.format(f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks)))
    assert parse_number(minus.format(text) if cents < 0 else text, marks[1]) == cents / 100


@given(text=pieces(*"0123.,-+()$% 'e", "000", "²", "½") | st.text(), mark=st.sampled_from(".,"))
def test_text_is_a_number_only_if_its_digits_are_one(text, mark):
    number = parse_number(text, mark)
    if number is not None and np.isfinite(number) and text.isascii() and re.search(r"\d", text):
        digits = re.sub(rf"[^\deE+{mark}-]", "", text).strip("+-").replace(",", ".")
        assert abs(number) == float(digits)


@pytest.mark.parametrize(
    "text", ["1 2", "5'11", "1%2", "10²", "1$2", "12 34 56", "1,000 000", "-(5)", "--5", "1_000"]
)
def test_digits_that_do_not_belong_together_are_no_number(text):
    assert parse_number(text, ".") is parse_number(text, ",") is None


def test_a_signed_nan_is_missing():
    assert encode(["1", "-nan", "3%"]) == [1, 2, 3]


@pytest.mark.parametrize(("day_first", "day"), [(True, 31), (False, 1)])
def test_the_selector_takes_the_order_of_day_and_month(day_first, day):
    X, y = pd.DataFrame({"c": ["01/02/1970", "01/01/1970"] * 4}), [0, 1] * 4
    assert FSPLSelector(day_first=day_first, encode=True, k=1).fit_transform(X, y)[0, 0] == day


def test_lakhs():
    assert encode(["12,34,567.5", "1,00,000"]) == [1234567.5, 100000]


FORMS = {
    "%Y-%m-%d %H:%M": None,
    "%Y/%m/%d %I:%M %p": None,
    "%d %B %Y %H:%M": None,
    "%b %d, %Y %I:%M%p": None,
    "%d.%m.%Y %H:%M": True,
    "%d/%m/%Y, %H:%M:%S": True,
    "%m/%d/%Y %I:%M %p": False,
    "%m-%d-%Y %I:%M:%S %p": False,
}


@given(
    time=st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1)),
    form=st.sampled_from(list(FORMS)),
    padded=st.booleans(),
)
@example(time=dt.datetime(2024, 1, 31, 21, 5), form="%m/%d/%Y %I:%M %p", padded=False)
@example(time=dt.datetime(2024, 1, 2, 0, 5), form="%m/%d/%Y %I:%M %p", padded=False)
def test_a_date_is_read_however_it_is_written(time, form, padded):
    time = time.replace(second=0, microsecond=0)
    text = time.strftime(form)
    if not padded and not form.startswith("%Y"):
        text = re.sub(r"(?<![\d:])0", "", text)
    days = (time - dt.datetime(1970, 1, 1)) / dt.timedelta(1)
    assert encode([text], day_first=FORMS[form]) == [pytest.approx(days, abs=1e-6)]


@given(
    texts=st.lists(
        pieces(*"/-.:, T+", "1", "02", "13", "31", "2024", "9999", "jan", "PM", " days")
        | st.text(),
        min_size=1,
        max_size=3,
    ),
    first=st.sampled_from([None, "1.5", "2024-01-31", "31/01/2024", "1:00:00"]),
)
@pytest.mark.filterwarnings("ignore:Column")
def test_any_text_is_encoded_or_refused_by_name(texts, first):
    frame = pd.DataFrame({"c": pd.Series(texts, dtype=object)})
    try:
        encoded = TableEncoder().fit(frame.assign(c=first) if first else frame).transform(frame)
    except ValueError as error:
        assert str(error).startswith("Column 'c'")  # noqa: PT017
    else:
        assert np.isfinite(encoded).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("now", "is not one"),
        ("2024", "is not one"),
        ("30/02/2024", "is not one"),
        ("01/02/2024 13:05 PM", "is not one"),
        ("01/02/24", "has no century"),
    ],
)
def test_what_is_no_whole_date_is_refused(text, message):
    encoder = TableEncoder().fit(pd.DataFrame({"c": ["31/01/2024"]}))
    with pytest.raises(ValueError, match=message):
        encoder.transform(pd.DataFrame({"c": [text]}))


@given(span=st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999)), pandas=st.booleans())
def test_a_duration_is_read_as_python_and_pandas_print_it(span, pandas):
    assert encode([str(pd.Timedelta(span) if pandas else span)]) == [
        pytest.approx(span.total_seconds(), abs=1e-5)
    ]


@given(
    spec=st.builds(
        PipelineSpec,
        st.sampled_from(sorted(FILTERS)),
        st.sampled_from(sorted(EMBEDDED)),
        st.integers(1, 10**6) | st.floats(0, 1, exclude_min=True),
        strength=st.floats(1e-20, 1e20),
    )
)
def test_a_candidates_name_reads_back(spec):
    assert PipelineSpec.from_name(spec.name) == spec


@given(name=pieces("anova", "none", "lasso", "+", "*", "@", "0.5", "1", "-", "e", "nan", "inf"))
def test_any_text_is_a_candidate_or_refused(name):
    with suppress(ValueError):
        spec = PipelineSpec.from_name(name)
        assert 0 < spec.keep < np.inf
        assert 0 < spec.strength < np.inf


@pytest.mark.filterwarnings("ignore:Used as a number")
@pytest.mark.parametrize("dtype", [int, "Int64", "string"])
def test_a_year_that_rises_with_every_row_is_a_number(dtype):
    year = np.arange(1950, 2020)
    X = pd.DataFrame({"year": pd.Series(year).astype(dtype), "noise": np.sin(year**2)})
    selector = FSPLSelector(max_features=1, encode=True)
    assert np.ravel(selector.fit_transform(X, year > 1985)).tolist() == year.tolist()

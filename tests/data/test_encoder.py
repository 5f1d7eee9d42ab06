import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.scaling import Standardizer


@parametrize_with_checks([TableEncoder(), Standardizer()])
def test_estimator_checks(estimator, check):
    check(estimator)


def encode(train, test=None):
    encoder = TableEncoder().fit(pd.DataFrame({"c": train}))
    return encoder.transform(pd.DataFrame({"c": train if test is None else test})).tolist()


def test_types(mixed):
    encoder = TableEncoder().fit(mixed[0])
    assert encoder.kinds_.tolist() == [
        *("set aside", "category", "number", "category", "number", "number", "date", "number")
    ]
    assert encoder.get_feature_names_out()[:4].tolist() == [
        *("plan=basic", "plan=plus", "plan=pro", "age")
    ]


def test_means_and_levels_come_from_training_rows():
    assert encode([1.0, 3.0], [np.nan, 100.0]) == [[2.0], [100.0]]
    assert encode(["a", "b", "c"], ["c", "new", None]) == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["1", "?", "3", "n/a", "NA"], [1, 2, 3, 2, 2]),
        (["1,5", "2,25"], [1.5, 2.25]),
        (["1,200.50", "3"], [1200.5, 3]),
        (["1.200,50", "3"], [1200.5, 3]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["$5", "-$1e2"], [5, -100]),
        ([True, None, False], [1, 0.5, 0]),
        (["1970-01-02", "1970-01-03T12:00"], [1, 2.5]),
        (pd.to_timedelta([1, 2], unit="m"), [60, 120]),
    ],
)
def test_numbers_however_they_are_written(written, numbers):
    assert [row[0] for row in encode(written)] == numbers


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (["1,200", "3,400"], None, "'c'.*decimal=\",\""),
        (["01/02/2024", "03/04/2024"], None, "'c'.*day and month"),
        ([1.0, 2.0], ["1,125"], "'c'.*decimal=\",\""),
        ([1.0, np.inf], None, "'c' holds infinity"),
        ([1.0, 2.0], ["1", "tall"], "'c' holds numbers, but 'tall'"),
        ([*map(str, np.arange(50) / 4), "1.2x"], None, "'c' holds numbers, but '1.2x'"),
        (["2024-01-01", "2024-01-02"], ["soon"], "'c' holds dates, but 'soon'"),
    ],
)
def test_doubtful_values_are_refused_by_name(train, test, message):
    with pytest.raises(ValueError, match=message):
        encode(train, test)


def test_the_decimal_mark_is_remembered():
    assert encode(["0,6", "1,5"], ["1,125"]) == [[1.125]]
    assert encode([0.6, 1.5], ["1,25"]) == [[1.25]]


def test_letter_case_counts_only_where_training_had_both():
    assert encode(["Basic", "Gold"], ["gold", "BASIC"]) == [[1], [0]]
    assert encode(["AA", "Aa", "aa"], ["Aa"]) == [[0, 1, 0]]


def test_a_typo_among_whole_numbers_is_named():
    with pytest.warns(UserWarning, match="mostly numbers, but holds '4O'"):
        encode([*map(str, range(30, 40)), "4O"] * 3)


def test_a_level_is_found_whatever_type_a_reader_gave_it():
    assert encode(["1", "2", "x"], [2.0, 1.0]) == [[0, 1, 0], [1, 0, 0]]


def test_a_column_that_is_empty_in_training_takes_anything_later():
    assert encode(pd.array([None, None], dtype="string"), ["a", None]) == [[0], [1]]


def test_identifiers_are_set_aside_and_without_a_target_many_levels_are_capped():
    n = 500
    X = pd.DataFrame(
        {
            "row": 17 * np.arange(n) + 10_000,
            "name": [f"name {i}" for i in range(n)],
            "city": [f"city {i % 100}" for i in range(n)],
            "income": np.random.default_rng(0).integers(10**6, size=n),
        }
    )
    with pytest.warns(UserWarning, match="looks like an identifier: 'name' and 'row'"):
        encoder = TableEncoder().fit(X)
    assert encoder.kinds_.tolist() == ["set aside", "set aside", "category", "number"]
    assert encoder.transform(X).shape == (n, 33)


def test_every_part_of_a_table_has_the_types_of_the_whole():
    data = validate_input(pd.DataFrame({"doors": ["2", "4", "2", "4", "5more"]}), [0, 1, 0, 1, 1])
    train, test = (data.features.take(np.array(rows)) for rows in ([0, 1, 2, 3], [4]))
    assert fit_encoding(train).encoding.apply(test).filled.tolist() == [[0]]


def test_polars_equals_pandas():
    data = {"a": [1, None, 3], "b": ["x", "y", None]}
    assert_array_equal(
        *(TableEncoder().fit_transform(f(data)) for f in (pl.DataFrame, pd.DataFrame))
    )


def test_sparse_stays_sparse_and_equals_dense():
    X = np.array([[0, 1, 5], [0, np.nan, 6], [2, 0, 8], [0, 0, 7.0]])
    results = [
        Standardizer().fit_transform(TableEncoder().fit_transform(container(X)))
        for container in (sparse.csr_array, np.array)
    ]
    assert_allclose(results[0].toarray(), results[1])
    assert_allclose(results[1].std(axis=0), 1)

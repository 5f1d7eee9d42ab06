"""Workbooks and Parquet, whose cells have types of their own."""

import datetime as dt
import gzip

import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet

from fspl_tpot import TableEncoder
from fspl_tpot.io.reading import open_table, read_table
from fspl_tpot.io.writing import copy_columns, write_table


def sheet(tmp_path, *cells):
    book = Workbook()
    for row in [("x", "y"), *((cell, "a") for cell in cells)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def numbers(path):
    return TableEncoder().fit_transform(read_table(path)[["x"]])[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.234, "1,5", 2.125], [1.234, 1.5, 2.125]),
        ([1.234, "1.200,5", 7], [1.234, 1200.5, 7]),
        ([1.25, "n/a", 1.75], [1.25, 1.5, 1.75]),
        ([dt.timedelta(hours=-1), dt.timedelta(hours=30)], [-3600, 108000]),
        ([dt.time(0, 1), dt.timedelta(hours=-1), "0:00:02"], [60, -3600, 2]),
        ([dt.date(1970, 1, 2), dt.datetime(1970, 1, 3, 12), "1970-01-05"], [1, 2.5, 4]),
    ],
)
@pytest.mark.parametrize("out", ["o.csv", "o.parquet", "o.xlsx"])
def test_a_typed_cell_keeps_its_value(tmp_path, cells, expected, out):
    path = sheet(tmp_path, *cells)
    copy_columns(open_table(path), {"x": "x", "y": "y"}, tmp_path / out)
    assert numbers(path) == numbers(tmp_path / out) == expected


def test_a_sheets_text_has_one_decimal_mark_and_its_numbers_have_none(tmp_path):
    write_table(pd.DataFrame({"a": ["1,5"], "b": ["2.011"], "c": [2.011]}), tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == [[1.5, 2011, 2.011]]


def test_a_workbook_can_be_compressed(tmp_path):
    (tmp_path / "t.xlsx.gz").write_bytes(gzip.compress(sheet(tmp_path, 1, 2).read_bytes()))
    assert read_table(tmp_path / "t.xlsx.gz")["x"].tolist() == [1, 2]


def test_formulas_without_a_value_are_named(tmp_path):
    with pytest.warns(UserWarning, match="formulas with no stored value, as in cell A3"):
        read_table(sheet(tmp_path, 1, "=A2+1"))


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), folder / name)
    return folder


def test_a_folder_has_the_columns_of_all_its_parts(tmp_path):
    parts = {"0.parquet": {"a": [1], "c": [None]}, "1.parquet": {"b": [7], "a": [2.5], "c": ["x"]}}
    frame = read_table(write_parts(tmp_path / "t", parts))
    assert frame.astype(object).fillna(0).to_dict("list") == {
        "a": [1, 2.5],
        "c": [0, "x"],
        "b": [0, 7],
    }


def test_parts_that_disagree_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"do not agree.*Field a"):
        read_table(write_parts(tmp_path / "t", {"0.pq": {"a": [1]}, "1.pq": {"a": ["x"]}}))


@pytest.mark.parametrize("years", [[2023, 2024], [2023, None], [None], [1.5, 2]])
def test_partition_keys_are_columns(tmp_path, years):
    parts = {f"year={year or '__HIVE_DEFAULT_PARTITION__'}/0.parquet": {"a": [1]} for year in years}
    found = read_table(write_parts(tmp_path / "t.parquet", parts))["year"]
    assert [None if pd.isna(year) else year for year in found] == years
    assert found.dtype.kind in "if" or found.isna().all()


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 14, 2), pd.Index([10, 12])])
def test_a_named_index_is_a_column(tmp_path, index):
    pd.DataFrame({0: [1.5, 2.5]}, index.rename("id")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict("list") == {"id": [10, 12], "0": [1.5, 2.5]}


@pytest.mark.parametrize("out", ["o.csv", "o.parquet", "o.xlsx"])
def test_sparks_timestamps_keep_the_year_9999(tmp_path, out):
    days = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1), dt.datetime(2024, 1, 31, 9)]
    path = tmp_path / "t.parquet"
    table = pa.table({"x": days})
    parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(path)["x"].tolist() == days
    copy_columns(open_table(path), {"x": "x"}, tmp_path / out)
    assert read_table(tmp_path / out, as_text=True)["x"][0].startswith("9999-12-31")


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/a"),
        ("Iceberg", "metadata/v1.metadata.json"),
    ],
)
@pytest.mark.parametrize("folder", ["", "t", "t/data", "t/data/k=1"])
def test_a_table_with_a_log_of_removed_rows_is_refused(tmp_path, kind, log, folder):
    write_parts(tmp_path / "t", {"data/k=1/0.parquet": {"a": [1]}, log: {"a": [1]}})
    with pytest.raises(ValueError, match=f"in the {kind} format"):
        read_table(tmp_path / folder)
    assert len(read_table(tmp_path / "t/data/k=1/0.parquet")) == 1


@pytest.mark.parametrize("name", ["{}.parquet", "part.{}.parquet", "month={}/0.parquet"])
def test_parts_come_in_natural_order(tmp_path, name):
    parts = {name.format(i): {"a": [i]} for i in range(12)}
    assert read_table(write_parts(tmp_path, parts))["a"].tolist() == list(range(12))


@pytest.mark.parametrize("keys", [["1.1", "1.10"], ["1", "1.0"], ["007", "7"], ["1e3", "1000"]])
def test_partitions_that_differ_only_as_text_stay_distinct(tmp_path, keys):
    folder = write_parts(tmp_path / "t", {f"v={key}/0.parquet": {"a": [1]} for key in keys})
    found = read_table(folder)["v"]
    assert (found.dtype, sorted(found)) == ("category", sorted(keys))
    copy_columns(open_table(folder), {"v": "v"}, tmp_path / "o.csv")
    assert sorted((tmp_path / "o.csv").read_text().split()[1:]) == sorted(keys)


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("Int64", "float64", [1, 2.5]),
        ("Int8", "Int64", [1, 300]),
        ("int64[pyarrow]", "Float64", [1, 2.5]),
        ("Float32", "float64", [1, 0.1]),
        ("string", "object", ["a", "b"]),
        ("category", "category", ["a", "b"]),
    ],
)
def test_parts_can_have_different_dtypes(tmp_path, first, second, values):
    pd.DataFrame({"a": values[:1]}, dtype=first).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"a": values[1:]}, dtype=second).to_parquet(tmp_path / "1.parquet")
    assert read_table(tmp_path)["a"].tolist() == values
    copy_columns(open_table(tmp_path), {"a": "a"}, tmp_path / "o.pq")
    assert pd.read_parquet(tmp_path / "o.pq")["a"].tolist() == values

"""Workbooks, Parquet and ARFF, whose cells have types of their own."""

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
    return TableEncoder().fit_transform(read_table(path)[["x"]]).ravel().tolist()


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


ARFF = """% A comment, with commas
@RELATION 'a test'
@ATTRIBUTE 'sepal length' NUMERIC
@attribute count integer
@attribute grade {1, 2}
@attribute note string
@attribute seen date "yyyy-MM-dd"
@attribute class {'Iris setosa', café}
@DATA
5.1,1.5,1,'a, b',"2024-01-31",'Iris setosa'
% Another comment
?,2,2,c,2024-02-01,café
{1 3, 3 d, 4 2024-02-02, 5 café}
"""


def test_arff(tmp_path):
    (tmp_path / "t.arff.gz").write_bytes(gzip.compress(ARFF.encode()))
    frame = read_table(tmp_path / "t.arff.gz")
    assert frame["sepal length"].fillna(-1).tolist() == [5.1, -1, 0]
    assert frame["count"].tolist() == [1.5, 2, 3]
    assert frame["class"].tolist() == ["Iris setosa", "café", "café"]
    kinds = TableEncoder().fit(frame).kinds_.tolist()
    assert kinds == ["number", "number", "category", "category", "date", "category"]
    copy_columns(
        open_table(tmp_path / "t.arff.gz"), {"grade": "g", "note": "n"}, tmp_path / "o.csv"
    )
    assert (tmp_path / "o.csv").read_text() == 'g,n\n1,"a, b"\n2,c\n1,d\n'


def test_bad_arff_is_named(tmp_path):
    (tmp_path / "t.arff").write_text(ARFF.replace("?,2,2", "?,2,9"), "utf-8")
    with pytest.raises(ValueError, match=r"t\.arff is not ARFF.*line 12"):
        read_table(tmp_path / "t.arff")

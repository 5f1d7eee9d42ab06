"""Feather, Stata, SAS and SPSS."""

import gzip
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from fspl_tpot import TableEncoder
from fspl_tpot.io.reading import open_table, read_table
from fspl_tpot.io.table_file import table_name
from fspl_tpot.io.writing import copy_columns

FRAME = pd.DataFrame(
    {
        "x": [0, 1.5, None],
        "code": ["007", "café", ""],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", None]),
    }
)
WRITERS = {
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "t.xpt": pyreadstat.write_xport,
    "t.sav": pyreadstat.write_sav,
    "t.zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_numbers_text_and_dates_are_read_and_copied(tmp_path, name):
    WRITERS[name](FRAME, path := tmp_path / name)
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    copy_columns(open_table(path), {name: name for name in FRAME}, tmp_path / "o.parquet")
    for frame in map(read_table, (path, packed, tmp_path / "o.parquet")):
        assert frame["x"][:2].tolist() == [0, 1.5]
        assert frame["code"][:2].tolist() == ["007", "café"]
        assert frame["day"][:2].tolist() == FRAME["day"][:2].tolist()
        assert TableEncoder().fit(frame).kinds_.tolist() == ["number", "category", "date"]


@pytest.mark.parametrize(
    ("name", "write"), [("t.dta", pyreadstat.write_dta), ("t.sav", pyreadstat.write_sav)]
)
def test_value_labels_are_categories(tmp_path, name, write):
    frame = pd.DataFrame({"a": [1, 2, 3, None, 8, 9], "x": 1})
    labels = {1: "low", 2: "high", 8: "other", 9: "none"}
    write(frame, tmp_path / name, variable_value_labels={"a": labels})
    found = read_table(tmp_path / name)["a"]
    assert found.dtype == "category"
    assert found.dropna().tolist() == ["low", "high", "3", "other", "none"]
    copy_columns(open_table(tmp_path / name), {"a": "a", "x": "x"}, tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().startswith("a,x\nlow,1\nhigh,1\n3,1\n,1\n")


def test_feather_keeps_a_named_index_and_long_integers(tmp_path):
    frame = pd.DataFrame(
        {0: pd.array([10**18 + 1, None], "Int64")}, pd.Index(["a", "b"], name="id")
    )
    frame.to_feather(tmp_path / "t.feather")
    copy_columns(open_table(tmp_path / "t.feather"), {"id": "id", "0": "0"}, tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == f"id,0\na,{10**18 + 1}\nb,\n"


@pytest.mark.parametrize("name", [*WRITERS, "t.sas7bdat"])
def test_a_damaged_file_is_named(tmp_path, name):
    assert table_name(Path(name)) == "t"
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        read_table(tmp_path / name)


def test_the_extra_is_named(tmp_path, monkeypatch):
    pyreadstat.write_sav(FRAME, tmp_path / "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match=r"pip install .*\[readstat\]"):
        read_table(tmp_path / "t.sav")


@pytest.mark.parametrize(
    ("name", "write"), [("t.dta", pyreadstat.write_dta), ("t.sav", pyreadstat.write_sav)]
)
def test_a_quantity_with_one_label_stays_a_number(tmp_path, name, write):
    write(
        pd.DataFrame({"pay": [0, 5, 7, 9]}),
        tmp_path / name,
        variable_value_labels={"pay": {0: "no"}},
    )
    with pytest.warns(UserWarning, match="'pay' is read as numbers"):
        assert read_table(tmp_path / name)["pay"].tolist() == [0, 5, 7, 9]

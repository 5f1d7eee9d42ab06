"""Feather, Stata, SAS and SPSS."""

import gzip
import sys
import warnings
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from fspl_tpot import TableEncoder
from fspl_tpot.io.file_access import table_name
from fspl_tpot.io.reading import open_table, read_frame, read_table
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


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_a_variable_has_one_type_and_its_codes_stay_distinct(tmp_path, write):
    path = tmp_path / f"t.{write.__name__[-3:]}"
    labels = {
        "shared": {1: "other", 2: "other", 3: "own"},
        "ends": {1: "low", 5: "high"},
        "blank": {1: "low", 2: " ", 3: " ", 4: " ", 5: "high"},
        "age": {98: "refused", 99: "unknown"},
    }
    for values in ([1, 5, 5], [2, 3, 4], [1, 2, 98]):
        write(pd.DataFrame(dict.fromkeys(labels, values)), path, variable_value_labels=labels)
        with warnings.catch_warnings(record=True):
            frame = read_table(path)
        assert frame["ends"].tolist() == frame["blank"].tolist() == frame["age"].tolist() == values
    assert frame["shared"].tolist() == ["other (1)", "other (2)", "98"]
    # A model asks for each column in the type that it was trained on.
    source = open_table(path)
    source.expect_numbers(["shared", "blank", "age"])
    frame = read_frame(source, as_text=["ends"])
    assert (frame["shared"].tolist(), frame["ends"].tolist()) == (values, ["low", "2", "98"])


@pytest.mark.parametrize(
    ("name", "formats", "day"),
    [
        ("t.sav", {"span": "TIME8", "day": "DATE11"}, 86_400 * 141_428),
        ("t.xpt", {"span": "TIME8.", "day": "YYMMDD10."}, 3653),
    ],
)
def test_long_durations_and_a_date_out_of_range(tmp_path, name, formats, day):
    frame = pd.DataFrame({"span": [3600.0, 25 * 3600, 49 * 3600], "day": [day, 1e15, None]})
    WRITERS[name](frame, tmp_path / name, variable_format=formats)
    with pytest.warns(UserWarning, match="out of range count as missing in 'day'"):
        found = read_table(tmp_path / name)
    assert found["span"].tolist() == [pd.Timedelta(hours=hours) for hours in (1, 25, 49)]
    assert found["day"].dropna().tolist() == [pd.Timestamp("1970-01-01")]


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_must_be_one_whole_dataset(tmp_path, version):
    path = tmp_path / "t.xpt"
    frame = pd.DataFrame({name: range(1, 101) for name in "abc"})
    pyreadstat.write_xport(frame, path, file_format_version=version)
    whole = path.read_bytes()
    assert len(read_table(path)) == 100
    library_header_bytes = 240
    cases = {
        whole + whole[library_header_bytes:]: "holds 2 datasets",
        whole[:-24]: "cut short",
        whole[:-160]: "cut short",
    }
    if version == 8:  # Version 5 does not count its rows, and this cut leaves no other trace.
        cases[whole[:-240]] = "cut short"
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            read_table(path)


def test_an_arrow_stream_an_index_that_is_a_column_and_a_portable_file(tmp_path):
    frame = pd.DataFrame({"ID": ["a", "b"], "X": [1.5, 2.0]})
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(tmp_path / "stream.arrow", table.schema) as stream:
        stream.write(table)
    frame.set_index("ID", drop=False).to_feather(tmp_path / "t.feather")
    pyreadstat.write_por(frame, tmp_path / "t.por")
    for name in ("stream.arrow", "t.feather", "t.por"):
        assert read_table(tmp_path / name).to_dict("list") == frame.to_dict("list")

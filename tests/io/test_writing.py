"""Whatever we write reads back as the same cells."""

import csv
import datetime as dt
import os
import stat
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from pyarrow import parquet

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import open_table, read_table
from fspl_tpot.io.text_writer import spreadsheet_text
from fspl_tpot.io.writing import check_table_path, copy_columns, write_table
from fspl_tpot.runtime.progress import no_update

AWKWARD = st.text("\r\n\t ,;|\"'=+-@1.aé\ufeff", min_size=1, max_size=6)
ANY = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]), min_size=1, max_size=6)
TEXT = (AWKWARD | ANY).filter(lambda text: text.strip() and text != "?")


@st.composite
def tables(draw):
    names = draw(st.lists(TEXT, min_size=1, max_size=3, unique_by=spreadsheet_text))
    row = st.lists(TEXT | st.none(), min_size=len(names), max_size=len(names)).filter(any)
    return [names, *draw(st.lists(row, min_size=1, max_size=4))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


def cells_of(path):
    source = open_table(path, FileFormat(header_rows=1, multiline=True))
    table = pa.concat_tables(source.batches(source.names, no_update))
    return [source.names, *map(list, zip(*table.to_pydict().values(), strict=True))]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.csv.zip"])
@given(rows=tables())
@example(rows=[["a", "b"], ["a\r=1+1", " x"]])
@example(rows=[["a b"], ["c d"], ["e;f"]])
@example(rows=[["a;b", "c"], ["d;e", "f"]])
def test_text_reads_back_from_separated_values(folder, name, rows):
    write_table(pd.DataFrame(rows[1:], columns=rows[0]), folder / name)
    guarded = [list(map(spreadsheet_text, row)) for row in rows]
    assert cells_of(folder / name) == guarded
    if name == "t.csv":
        with (folder / name).open(encoding="utf-8", newline="") as file:
            assert list(csv.reader(file)) == [[cell or "" for cell in row] for row in guarded]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
@settings(max_examples=15)
@given(rows=tables())
@example(rows=[["=a", "b"], ["=1+1", "<r>x</r>"], ["007", "_x0041_"]])
def test_text_reads_back_from_typed_files(folder, name, rows):
    write_table(pd.DataFrame(rows[1:], columns=rows[0]), folder / name)
    assert cells_of(folder / name) == rows


DAYS = st.datetimes(dt.datetime(1901, 1, 1), dt.datetime(2200, 1, 1))
VALUES = {
    "floats": st.floats(allow_nan=False, allow_infinity=False),
    "integers": st.integers(-(10**15) + 1, 10**15 - 1),
    "booleans": st.booleans(),
    "times": DAYS.map(lambda time: time.replace(microsecond=0, second=time.second or 1)),
    "dates": DAYS.map(dt.datetime.date),
}


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in VALUES for name in ("o.parquet", "o.xlsx")]
    + [("floats", "o.csv"), ("integers", "o.csv")],
)
@settings(max_examples=12)
@given(data=st.data())
def test_a_typed_value_never_changes(folder, kind, name, data):
    values = data.draw(st.lists(VALUES[kind], min_size=1, max_size=4))
    parquet.write_table(
        pa.table({"x": [*values, None], "y": ["a"] * (len(values) + 1)}), folder / "t.pq"
    )
    copy_columns(open_table(folder / "t.pq"), {"x": "x", "y": "y"}, folder / name)
    assert read_table(folder / name)["x"].dropna().tolist() == values


def test_a_spreadsheet_runs_no_text(tmp_path):
    frame = pd.DataFrame({"=1+1": ["@x", "-1.5", "-2+3"]})
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=1+1\n'@x\n-1.5\n'-2+3\n"
    write_table(frame, tmp_path / "t.xlsx")
    assert {cell.data_type for cell in load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}


def test_what_a_workbook_cannot_hold_becomes_text(tmp_path):
    zoned = pd.Timestamp("2024-01-31 09:00", tz="Asia/Tokyo")
    cells = [
        10**18 + 1,
        Decimal("0.12345678901234567890"),
        zoned,
        dt.date(1850, 1, 1),
        float("inf"),
    ]
    write_table(pd.DataFrame([cells], columns=list("abcde")), tmp_path / "t.xlsx")
    assert cells_of(tmp_path / "t.xlsx")[1] == list(map(str, cells))
    with pytest.raises(ValueError, match="at most 32,767 characters"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), tmp_path / "t.xlsx")


@pytest.mark.parametrize("out", ["o.parquet", "o.xlsx"])
def test_text_becomes_numbers_only_if_they_are_plain(tmp_path, out):
    (tmp_path / "t.csv").write_text("a;b;c;d\n1,5;007;1.200;3\nNA;8;950;\n")
    copy_columns(open_table(tmp_path / "t.csv"), {name: name for name in "abcd"}, tmp_path / out)
    assert cells_of(tmp_path / out)[1:] == [[1.5, "007", "1.200", 3], [None, "8", "950", None]]


@pytest.mark.parametrize("name", ["t.xls", "t.json", "t.parquet.gz", "t.arff", "t.dta", "t.svm.gz"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match=r"name it \.csv"):
        check_table_path(tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="it reads POSIX permissions")
def test_an_output_has_the_permissions_of_a_new_file_or_of_the_one_it_replaces(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "private.csv").touch(0o600)
    for name in ("new.csv", "private.csv"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"plain": modes["plain"], "new.csv": modes["plain"], "private.csv": 0o600}

"""One table, saved in each format, gives one result."""

from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook

SELECT = "select {} --target churn --json"


def save_workbook(frame, path, *, title=(), other=None):
    book = Workbook()
    book.active.title = "Data"
    for row in [*title, frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]:
        book.active.append(list(row))
    book.create_sheet("Notes").append(other or [])
    book.save(path)


WAYS = {
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "t.csv.zip": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "indexed.parquet": lambda frame, path: frame.set_index("customer").to_parquet(path),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "T.XLSX": save_workbook,
    "titled.xlsx": lambda frame, path: save_workbook(frame, path, title=[[], ["Customers"], []]),
}


@pytest.fixture
def frame(mixed):
    return mixed[0].assign(**{"Churn ": mixed[1]})


@pytest.mark.parametrize("name", WAYS)
def test_the_result_is_that_of_the_plain_file(fspl, frame, name):
    WAYS[name](frame, name)
    ours, plain = (fspl(SELECT.format(path)) for path in (name, "t.csv"))
    assert (ours["columns"], ours["set_aside"]) == (plain["columns"], ["customer"])
    assert ours["explanation"] == plain["explanation"]


def test_a_model_predicts_the_same_from_each_format(fspl, frame):
    frame.to_parquet("first.parquet")
    fspl("search first.parquet --target churn --population 4 --generations 0")
    expected = fspl("predict model.joblib t.csv --proba --id customer").stdout
    for name, save in WAYS.items():
        save(frame, name)
        assert fspl(f"predict model.joblib {name} --proba --id customer").stdout == expected


def test_several_sheets_need_a_choice(fspl, frame):
    save_workbook(frame, "t.xlsx", other=["Exported in May"])
    assert "['Data', 'Notes']. Name one with --sheet" in fspl(SELECT.format("t.xlsx"), 1).stderr
    assert "Name one with --sheet" in fspl(SELECT.format("t.xlsx --sheet 3"), 1).stderr
    expected = fspl(SELECT.format("t.csv"))
    assert fspl(SELECT.format("t.xlsx --sheet data")) == expected
    assert fspl(SELECT.format("t.xlsx --sheet 1 --decimal ,")) == expected


@pytest.mark.parametrize("source", ["in.csv", "in.parquet", "in.xlsx"])
def test_values_are_written_as_they_were(fspl, frame, source):
    long = [None, *(10**18 + i for i in range(1, len(frame)))]
    frame = frame.assign(
        zip=[f"00{i % 3}" for i in range(len(frame))], long=pd.array(long, "Int64")
    )
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    save_workbook(frame.astype({"long": "string"}), "in.xlsx")
    kept = "--always-keep zip --always-keep long --always-keep age --always-keep joined"
    for out in ("out.csv", "out.parquet"):
        fspl(f"select {source} --target churn {kept} --out {out}")
    text, typed = (
        pd.read_csv("out.csv", dtype=str),
        pd.read_parquet("out.parquet", dtype_backend="pyarrow"),
    )
    assert text["joined"][0].startswith(f"{frame['joined'].iloc[0]:%Y-%m-%d}")
    for written in (text, typed):
        assert [str(written[name][1]) for name in ("zip", "long")] == ["001", str(long[1])]
    assert typed["age"].sum() == pytest.approx(frame["age"].sum())


@pytest.mark.parametrize("name", ["t.tsv.gz", "t.csv.zip", "t.parquet", "T.XLSX"])
def test_a_truncated_or_absent_table_is_named(fspl, frame, name):
    assert f"There is no file {name}" in fspl(SELECT.format(name), 1).stderr
    WAYS[name](frame, name)
    Path(name).write_bytes(Path(name).read_bytes()[:900])
    assert name in fspl(SELECT.format(name), 1).stderr


def test_a_nested_column_is_named(fspl, frame):
    frame.assign(tags=[["a"]] * len(frame)).to_parquet("t.parquet")
    assert "'tags' holds lists" in fspl(SELECT.format("t.parquet"), 1).stderr
    assert "tags" not in fspl(SELECT.format("t.parquet --drop tags"))["columns"]


def test_a_build_takes_every_format(fspl, frame):
    Path("tables").mkdir()
    frame[:60].to_parquet("tables/a.parquet")
    save_workbook(frame[60:120], "tables/b.xlsx")
    result = fspl(
        "build tables --target churn --out meta --keep 0.5 --protocol paper --jobs 1 --json"
    )
    assert (result["datasets"], result["failed"]) == (2, 0)


def test_parquet_keeps_its_types(fspl, frame):
    frame = frame.assign(month=frame["joined"].dt.to_period("M")).reset_index(drop=True)
    frame.to_parquet("t.parquet")
    kept = " ".join(f"--always-keep {name}" for name in frame.columns.drop("Churn "))
    fspl(f"select t.parquet --target churn {kept} --out o.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), pd.read_parquet("t.parquet"))


def test_a_second_header_row_and_a_date_format(fspl, frame):
    rows = frame.assign(joined=frame["joined"].dt.strftime("%d%b%Y")).to_csv(index=False)
    header, _, rest = rows.partition("\n")
    Path("s.csv").write_text(f"{header}\n{header.replace(',', '?,')}?\n{rest}")
    assert "Line 2 of s.csv looks like a second header" in fspl(SELECT.format("s.csv"), 1).stderr
    ours = fspl(SELECT.format("s.csv --header-rows 2 --date-format %d%b%Y"))
    assert ours == fspl(SELECT.format("t.csv"))

import gzip
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fspl_tpot.io.header import find_column
from fspl_tpot.io.reading import content_hash, read_table

CLEAN = "id,size,kind\n007,1.5,a\n008,,None\n009,3.25,b\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("a\n", "a\n\n,,\n") + ",,\n",
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "trailing separators in rows": CLEAN.replace("\n", ",\n").replace("kind,", "kind"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", ", "),
    "a row of no-break spaces": CLEAN + "\u00a0,\u00a0,\n",
    "carriage returns": CLEAN.replace("\n", "\r"),
    "padded quotes": CLEAN.replace("007,", '"007" ,').replace(",a", ', "a" '),
    "padded numbers": CLEAN.replace("1.5", "+1.5 "),
}


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(tmp_path / "t.csv", as_text=["ID"], **options)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(tmp_path, way):
    frame = read(tmp_path, SAVED[way])
    assert frame["id"].tolist() == ["007", "008", "009"]
    assert frame["size"].sum() == 4.75
    assert_frame_equal(frame.reset_index(drop=True), read(tmp_path, CLEAN))


def test_flags(tmp_path):
    text = "size;kind\n1.200,5;é\n".encode("cp1252")
    frame = read(tmp_path, text, decimal=",", encoding="cp1252")
    assert frame.iloc[0].tolist() == [1200.5, "é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2,3\n1,2,3\n", "uneven rows: line 2"),
        ("a b  c\n1 2  3\n4 5  6\n", "--sep whitespace"),
        ('"a" "b"\n"1" 5.1 3\n"2" 4.9 2\n', "--sep whitespace"),
        ("1,1,a\n2,3,b\n", "--no-header"),
        ('a\tb\n1\t"big one\n2\tx\n3\t12" disc\n4\ty\n', "Line 2 .* quote.*--no-quotes"),
        ('a,b\n1,x\n2,"cut sh', "Line 3 .* quote"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("a,a\n1,2\n", "repeats"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "uneven rows"),
        ("a,b\né,2\n".encode("cp1252"), "--encoding"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_a_file_has_one_decimal_mark(tmp_path):
    frame = read(tmp_path, "a;b;c\n1.200;1,5;03.02.2024\n950;2,25%;04.02.2024\n")
    assert frame.to_numpy().tolist() == [[1200, 1.5, "03.02.2024"], [950, 2.25, "04.02.2024"]]
    assert read(tmp_path, "a\tb\n1.5\t1\n", sep="\\t", decimal=",")["a"].tolist() == ["1.5"]


def test_empty_rows_leave_integers_as_they_are(tmp_path):
    assert read(tmp_path, "a,b\n1,2.5\n,\n3,4\n").dtypes.tolist() == [int, float]


def test_compression_changes_neither_content_nor_hash(tmp_path):
    clean = read(tmp_path, CLEAN)
    packed = tmp_path / "t.csv.gz"
    packed.write_bytes(gzip.compress(CLEAN.encode()))
    assert_frame_equal(read_table(packed, as_text=["id"]), clean)
    assert content_hash(packed) == content_hash(tmp_path / "t.csv")


def test_finding_a_column():
    assert find_column(["age", "Churn "], "churn") == "Churn "
    with pytest.raises(ValueError, match="nearest names are 'Churn '"):
        find_column(["age", "Churn "], "chrun")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("  id   size\tkind \n 007  1.5 a\n008  NA None\n009 3.25   b", {"sep": "whitespace"}),
        ('"id" "size" "kind"\n"007" 1.5 "a"\n"008" NA "None"\n"009" 3.25 b', {"sep": "whitespace"}),
        ("first\nsecond,line,here\n" + CLEAN, {"skip_rows": 2}),
    ],
)
def test_a_flag_gives_the_clean_table(tmp_path, text, options):
    assert_frame_equal(read(tmp_path, text, **options), read(tmp_path, CLEAN))


def test_without_a_header_columns_are_named_by_position(tmp_path):
    frame = read(tmp_path, "5.1,5.1,setosa\n4.9,3.0,other\n", header=False)
    assert frame.to_dict("list") == {"1": [5.1, 4.9], "2": [5.1, 3.0], "3": ["setosa", "other"]}


@pytest.mark.parametrize("sep", ["\t", ",", "whitespace"])
def test_r_row_names_are_no_column_unless_asked_for(tmp_path, sep):
    text = '"a" "b"\n"s1" 5.1 NA\n"s2" 4.9 2\n'.replace(" ", " " if sep == "whitespace" else sep)
    with pytest.warns(UserWarning, match="one name short"):
        frame = read(tmp_path, text, sep=sep)
    assert frame.fillna(0).to_dict("list") == {"a": [5.1, 4.9], "b": [0, 2]}
    with pytest.warns(UserWarning, match="one name short"):
        frame = read_table(tmp_path / "t.csv", sep=sep, as_text=["row_name"])
    assert frame["row_name"].tolist() == ["s1", "s2"]


def test_quotes_can_be_ordinary_characters(tmp_path):
    text = 'a\tb\n1\t"big one\n2\tx\n3\t12"\n4\ty\n'
    assert read(tmp_path, text, quotes=False)["b"].tolist() == ['"big one', "x", '12"', "y"]
    assert read(tmp_path, text, multiline=True)["b"].tolist() == ["big one\n2\tx\n3\t12", "y"]


STRAY = 'n,size,kind\n1,"big,a\n2,x,b\n3,y,c\n4,12",d\n5,z,e\n'


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (STRAY, {}),
        (STRAY.replace(",", ";").replace("\n", "\r\n"), {}),
        (STRAY.replace(",", ", "), {}),
        (STRAY.replace(",", "  "), {"sep": "whitespace"}),
        (STRAY.replace("2,x,b\n3,y,c\n", ""), {}),
        (STRAY.replace("b\n", "b\n\n").replace("y,c", "y"), {}),
        (STRAY.replace('12",d', '12,d"'), {}),
        (STRAY.replace('4,12"', '4",12'), {}),
        (STRAY.replace("1,", '"a, b",', 1), {}),
    ],
)
def test_a_stray_quote_that_joins_rows_is_refused(tmp_path, text, options):
    with pytest.raises(ValueError, match=r"Line 2 .* closes in line.*--no-quotes"):
        read(tmp_path, text, **options)


@pytest.mark.parametrize(
    "cell", ["two\nlines", "12 Main St\nSalem, OR", "a, b\nc, d\n\ne, f", "1,5\n2\n3", "end\n"]
)
@pytest.mark.parametrize("row", ["1,{}", "{},1", "1,{},a"])
def test_a_cell_can_have_several_lines(tmp_path, cell, row):
    lines = [row.format(text) for text in ("text", f'"{cell}"', "other")]
    assert read(tmp_path, "\n".join(lines))["text"].tolist() == [cell, "other"]


@pytest.mark.parametrize("gap", ["", "-"])
def test_leading_zeros_that_tell_values_apart_are_kept(tmp_path, gap):
    frame = read(tmp_path, f"code,month\n1,09\n01,10\n001,11\n{gap},12\n")
    assert (frame["code"].dtype, frame["code"][:3].tolist()) == ("category", ["1", "01", "001"])
    assert frame["month"].tolist() == [9, 10, 11, 12]


def test_a_leading_zero_late_in_a_long_file_counts(tmp_path):
    frame = read(tmp_path, "a,b\n" + "1,2\n" * 130_000 + "01,2\n")
    assert frame["a"].value_counts().to_dict() == {"1": 130_000, "01": 1}


@pytest.mark.parametrize(
    ("cell", "form"),
    [
        ("01MAR2021", "%d%b%Y"),
        ("Mar-2021", "%b-%Y"),
        ("2021-03-01-00:00:00", "%Y-%m-%d-%H:%M:%S"),
        ("2021-03-01 00:00:00 UTC", "%Y-%m-%d %H:%M:%S %Z"),
        ("01.03.21 01:00 +0100", "%d.%m.%y %H:%M %z"),
    ],
)
def test_a_date_format_converts_the_columns_that_match_it(tmp_path, cell, form):
    text = f"id,when,mixed,none\n{cell},{cell},{cell},-\n{cell},-,soon,-\n"
    frame = read(tmp_path, text, date_format=form)
    assert frame.iloc[0].tolist() == [cell, pd.Timestamp("2021-03-01", tz="UTC"), cell, "-"]
    assert frame["when"].isna().tolist() == [False, True]


@pytest.mark.parametrize("form", ["yyyy-MM-dd", "%Q", "%d%"])
def test_a_date_format_must_be_one(tmp_path, form):
    with pytest.raises(ValueError, match="--date-format must be like"):
        read(tmp_path, CLEAN, date_format=form)


def test_a_short_line_is_named(tmp_path):
    with pytest.warns(UserWarning, match="fewer than 3 values in line 6[.]"):
        frame = read(tmp_path, 'Title\n\na,b,c\n1,"two\nlines",3\n4,x')
    assert frame["c"].isna().tolist() == [False, True]


def test_a_very_long_cell(tmp_path):
    assert read(tmp_path, f'a,b\n"{"x" * 140_000}",1\ny,2\n')["a"].str.len().tolist() == [
        140_000,
        1,
    ]


def test_what_comes_late_in_a_long_file_counts(tmp_path, monkeypatch):
    monkeypatch.setattr("fspl_tpot.io.text_file._BLOCK_CELLS", 1)
    rows = [f'{a},{b},{c},"x\ny"' for a, b, c in [(1, "01", 1), (2, "02", 2), (3.5, "c", 3)]]
    frame = read(tmp_path, "\n".join(["a,b,c,long", *rows]))
    assert frame.iloc[:, :3].to_dict("list") == {
        "a": [1, 2, 3.5],
        "b": ["01", "02", "c"],
        "c": [1, 2, 3],
    }
    assert frame["c"].dtype == int


@pytest.mark.parametrize(("day_first", "month"), [(True, 2), (False, 1)])
def test_the_order_of_day_and_month_can_be_given(tmp_path, day_first, month):
    frame = read(tmp_path, "when,kind\n01/02/2024 9:05 PM,a\n-,b\n", day_first=day_first)
    assert (frame["when"][0].month, frame["when"][0].hour) == (month, 21)
    assert frame["when"].isna().tolist() == [False, True]


PAST_THE_MEMORY = """
import resource, sys
from fspl_tpot.io.reading import read_table

cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    read_table(sys.argv[1])
except MemoryError:
    print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps its memory through /proc")
def test_a_small_archive_with_billions_of_cells_is_refused(tmp_path):
    header = gzip.compress(",".join(f"f{i}" for i in range(1000)).encode() + b"\n")
    rows = gzip.compress((b"0," * 999 + b"0\n") * 1000)
    (tmp_path / "t.csv.gz").write_bytes(header + rows * 2200)
    command = [sys.executable, "-c", PAST_THE_MEMORY, tmp_path / "t.csv.gz"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "refused\n"

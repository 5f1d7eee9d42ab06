import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fspl_tpot.io.column_names import find_column
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import content_hash, read_table
from fspl_tpot.io.writing import write_table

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
}


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(tmp_path / "t.csv", FileFormat(**options), as_text=["ID"])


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
        ("a,b\n1,2,3\n2,2,3\n", "uneven rows"),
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


def test_formulas_are_written_as_text(tmp_path):
    write_table(pd.DataFrame({"=1+1": ["@x", "-1.5", "-2+3"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=1+1\n'@x\n-1.5\n'-2+3\n"

import gzip

import pandas as pd
import pytest

from fspl_tpot import TableEncoder
from fspl_tpot.io.reading import open_table, read_table
from fspl_tpot.io.training_file import Roles, TrainingFile
from fspl_tpot.io.writing import copy_columns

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


def save(tmp_path, declarations, data):
    attributes = "".join(f"@attribute {line}\n" for line in declarations)
    (tmp_path / "t.arff").write_text(f"@relation r\n{attributes}@data % rows\n{data}\n")
    return tmp_path / "t.arff"


def test_quoted_names_and_values(tmp_path):
    names = ["'start date' numeric", '"an integer"\treal % unit', r"'it\'s'{'a b', '5%', '?'}"]
    frame = read_table(save(tmp_path, names, "1\t2.5\t'5%' % it's odd\n? , 3,'?'"))
    assert frame.fillna({"start date": 0}).to_dict("list") == {
        "start date": [1, 0],
        "an integer": [2.5, 3],
        "it's": ["5%", "?"],
    }


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("", "2024-02-01T09:30:00", "2024-02-01 09:30"),
        ("'yyyy-MM-dd HH:mm z'", "'2024-02-01 09:30 UTC'", "2024-02-01 09:30"),
        ("yyyyMMdd", "20240201", "2024-02-01"),
        ("'dd/MM/yy'", "01/02/24", "2024-02-01"),
        ("'EEE, d MMM yyyy h:mm a'", "'Thu, 1 Feb 2024 9:30 PM'", "2024-02-01 21:30"),
        (
            "\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"",
            "2024-02-01T09:30:00.250+0100",
            "2024-02-01 08:30:00.25",
        ),
    ],
)
def test_a_date_has_its_declared_format(tmp_path, form, cell, expected):
    days = read_table(save(tmp_path, [f"d DATE {form}", "x real"], f"{cell},1\n?,2"))["d"]
    assert (days.dtype.kind, days.isna().tolist()) == ("M", [False, True])
    assert pd.to_datetime(days, utc=True)[0] == pd.Timestamp(expected, tz="UTC")


def test_row_weights_count_on_request_and_are_no_feature(tmp_path):
    path = save(tmp_path, ["x real", "y {a,b}"], "1,a,{2.5}\n2,b\n{1 b}, {3}\n{}")
    with pytest.warns(UserWarning, match="--weight row_weight"):
        assert read_table(path).to_dict("list") == {"x": [1, 2, 0, 0], "y": list("abba")}
    with pytest.warns(UserWarning, match="--weight row_weight"):
        training = TrainingFile.load(open_table(path), Roles(["y"], weight="row_weight"))
    assert (list(training.X), training.weights.tolist()) == (["x"], [2.5, 1, 3, 1])


@pytest.mark.parametrize(
    ("data", "cause"),
    [("1", "1 values for 2"), ("1,'", "quote"), ("{2 1}", "index"), ("{0}, 1", "4 values")],
)
def test_a_bad_row_is_named(tmp_path, data, cause):
    with pytest.raises(ValueError, match=f"line 5, .*{cause}"):
        read_table(save(tmp_path, ["x real", "s string"], data))

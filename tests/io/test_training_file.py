import pandas as pd
import pytest

from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.io.reading import open_table
from fspl_tpot.io.training_file import Roles, TrainingFile
from fspl_tpot.io.writing import write_table

AMOUNTS = [440 + 101 * i for i in range(40)]


def read(tmp_path, labels, sep=",", x="0.5", **form):
    rows = (f'"{x}"{sep}"{label}"' for label in labels)
    (tmp_path / "t.csv").write_text("\n".join([f"x{sep}y", *rows]))
    return TrainingFile.load(open_table(tmp_path / "t.csv", FileFormat(**form)), Roles(["y"]))


@pytest.mark.parametrize("form", ["{:,}", "{:+}", "{}%", "${:,.2f}"])
def test_a_target_of_numbers_is_read_like_any_column(tmp_path, form):
    problem = read(tmp_path, map(form.format, AMOUNTS))
    assert (problem.task, problem.y.tolist()) == ("regression", AMOUNTS)


def test_the_files_decimal_mark_holds_for_the_target(tmp_path):
    labels = [f"{amount:,}".replace(",", ".") for amount in AMOUNTS]
    assert read(tmp_path, labels, ";", "0,5").y.tolist() == AMOUNTS


@pytest.mark.parametrize(
    "labels",
    [["007", "8"], ["+1", "-1"], ["5%", "10%"], ["1.1", "1.10"], ["none", "1"], ["True", "False"]],
)
def test_labels_stay_as_they_are_written(tmp_path, labels):
    assert read(tmp_path, labels).y.tolist() == labels


def test_a_header_of_numbers_is_doubted(tmp_path):
    (tmp_path / "t.csv").write_text("5.1,3.5,setosa\n4.9,3.0,setosa\n7.0,3.2,other\n")
    with pytest.warns(UserWarning, match="--no-header"):
        TrainingFile.load(open_table(tmp_path / "t.csv"), Roles(["setosa"]))
    training = TrainingFile.load(
        open_table(tmp_path / "t.csv", FileFormat(header=False)), Roles(["3"])
    )
    assert training.X["1"].tolist() == [5.1, 4.9, 7.0]


def test_a_dash_among_measurements_is_a_missing_target(tmp_path):
    with pytest.raises(ValueError, match="in 1 of 41 rows"):
        read(tmp_path, ["-", *AMOUNTS])


def test_one_column_of_lists_does_not_set_the_decimal_mark(tmp_path):
    with pytest.raises(ValueError, match="decimals or thousands"):
        read(tmp_path, map("{:,}".format, AMOUNTS), x="1,2")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_categorical_columns_are_features_as_they_are_written(tmp_path, name):
    codes = ["V45.1", "01", "1", "250.0", "250.00", *(f"{i}.1" for i in range(35))]
    days = ["01/02/2024", "1,200"] * 20
    frame = pd.DataFrame({"Code": codes, "zip": [7, 8] * 20, "day": days, "y": ["a", "b"] * 20})
    write_table(frame, tmp_path / name)
    roles = Roles("y", categorical=("code", "zip", "day"))
    X = TrainingFile.load(open_table(tmp_path / name), roles, "auto").X
    assert X.to_dict("list") == {"Code": codes, "zip": ["7", "8"] * 20, "day": days}
    assert (X.dtypes == "category").all()

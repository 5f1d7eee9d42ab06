"""Rows of units or of a survey's questions, between the names and the values."""

import csv

import pytest
from openpyxl import Workbook

from fspl_tpot.io.reading import read_table

NAMES = ["id", "age", "weight", "answer"]
ROWS = [[f"R_{i}", 20 + i, 60.5 + i, ["yes", "no"][i % 2]] for i in range(8)]
QUESTIONS = ["Response ID", "How old are you?", "Your weight,\n" + "in\n" * 60, "Do you agree?"]


@pytest.fixture(params=["t.csv", "t.xlsx"])
def save(request, tmp_path):
    def write(rows):
        path = tmp_path / request.param
        if path.suffix == ".csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows(rows)
            return path
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path

    return write


@pytest.mark.parametrize(
    "extra",
    [
        [QUESTIONS],
        [QUESTIONS, [f'{{"ImportId":"{name}"}}' for name in NAMES]],
        [["", "years", "kg", ""]],
        [["-", "-", "%", "-"]],
        [["", "years", "kg", ""], [], ["text", "number", "number", "text"]],
    ],
)
@pytest.mark.parametrize("title", [[], [["Survey"], []]])
def test_a_second_header_row_is_named_and_can_be_left_out(save, extra, title):
    path, count = save([*title, NAMES, *extra, *ROWS]), 1 + len(extra)
    with pytest.raises(ValueError, match=f"Line {len(title) + 2} .* --header-rows {count};"):
        read_table(path)
    frame = read_table(path, header_rows=count)
    assert (list(frame), frame.to_numpy().tolist()) == (NAMES, ROWS)


def test_a_survey_without_numbers(save):
    path = save([["Q1", "Q2"], ["Do you smoke?", "Do you drink?"], *[["yes", "no"]] * 6])
    with pytest.raises(ValueError, match="--header-rows 2"):
        read_table(path)
    assert len(read_table(path, header_rows=1)) == 7


@pytest.mark.parametrize(
    "first",
    [
        ["R_9", "refused", "refused", "yes"],
        ["R_9", "<18", 60, "perhaps"],
        ["R_9", "n/a", "-", "perhaps"],
        ["R_9", "", "", ""],
    ],
)
def test_an_unusual_first_row_holds_values(save, first):
    assert len(read_table(save([NAMES, first, *ROWS]))) == 9


def test_header_rows_need_a_header_and_leave_rows(save):
    with pytest.raises(ValueError, match="cannot go with --no-header"):
        read_table(save(ROWS), header=False, header_rows=2)
    with pytest.raises(ValueError, match="no rows"):
        read_table(save([NAMES, *ROWS]), header_rows=99)

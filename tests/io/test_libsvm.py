import gzip
import tracemalloc

import pandas as pd
import pytest

from fspl_tpot.io.reading import open_table, read_frame, read_table
from fspl_tpot.io.stored_selection import StoredSelection
from fspl_tpot.io.training_file import Roles, TrainingFile
from fspl_tpot.io.writing import copy_columns

SPARSE = "# A comment\n+1 1:0.5 3:2 # Another\n-1\n-1 qid:7 2:1e-3\n"
DENSE = "1 0:0.5 1:2\n0 0:1.5 1:3\n"


def save(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.parametrize("name", ["t.libsvm", "t.svm.gz", "T.SVMLIGHT"])
def test_features_are_sparse_and_named_by_their_index(tmp_path, name):
    frame = read_table(save(tmp_path / name, SPARSE))
    assert frame.pop("target").tolist() == [1, -1, -1]
    assert frame.to_dict("list") == {"f1": [0.5, 0, 0], "f2": [0, 0, 0.001], "f3": [2, 0, 0]}
    assert set(frame.dtypes) == {pd.SparseDtype(float, 0)}
    frame = read_table(save(tmp_path / name, DENSE))
    assert frame.to_dict("list") == {"f0": [0.5, 1.5], "f1": [2, 3], "target": [1, 0]}


def test_a_stored_nan_is_missing(tmp_path):
    frame = read_table(save(tmp_path / "t.svm", "1 1:nan\n0\n"))
    assert frame["f1"].isna().tolist() == [True, False]


def test_training_takes_no_memory_for_the_zeros(tmp_path):
    path = save(tmp_path / "t.svm", "".join(f"{i % 2} {1 + i % 2000}:1\n" for i in range(30_000)))
    source = open_table(path)
    tracemalloc.start()
    try:
        training = TrainingFile.load(source, Roles(["target"], ["f1"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000 * 2000 / 3
    assert set(training.X.dtypes) == {pd.SparseDtype(float, 0)}
    assert (training.X.shape, training.y[:2].tolist()) == ((30_000, 1999), [0, 1])


def test_features_that_a_new_file_lacks_are_zero(tmp_path):
    source = open_table(save(tmp_path / "t.svm", SPARSE))
    selection = StoredSelection(["f0", "f3", "f9", "target"], ["target"], "")
    copy_columns(source, selection.find_in(source), tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == "f0,f3,f9,target\n0,2,0,1\n0,0,0,-1\n0,0,0,-1\n"
    assert read_frame(source)["f9"].tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match=r"lacks 1 columns.*'age'"):
        StoredSelection(["age"], [], "").find_in(source)


@pytest.mark.parametrize("text", [SPARSE, DENSE, DENSE.replace(" ", "\t"), "1 5:1\n0 7:1\n"])
@pytest.mark.parametrize("options", [{}, {"sep": "whitespace", "header": False}])
def test_under_another_name_the_remedy_is_given(tmp_path, text, options):
    with pytest.raises(ValueError, match=r"Rename it to end in \.libsvm"):
        read_table(save(tmp_path / "a9a.txt", text), **options)


def test_times_are_no_features(tmp_path):
    path = save(tmp_path / "t.txt", "1 12:30\n2 09:15\n")
    assert read_table(path, sep="whitespace", header=False)["2"].tolist() == ["12:30", "09:15"]


@pytest.mark.parametrize("text", ["", "a,b\n1,2\n", "1 2:1 1:1", "1,2 1:1", "1 99999999999:1"])
def test_a_bad_file_is_named(tmp_path, text):
    with pytest.raises(ValueError, match=r"t\.svm is (empty|damaged)"):
        read_table(save(tmp_path / "t.svm", text))

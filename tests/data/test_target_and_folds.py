import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fspl_tpot.data.leaks import find_leaks
from fspl_tpot.data.splits import make_folds, sample_rows
from fspl_tpot.data.target import encode_labels


@pytest.mark.parametrize(
    "dtype", ["int64", "Int64", "boolean", "category", "string", object, float]
)
def test_labels_of_any_type_give_one_result(dtype):
    y = pd.Series([1, 0, 0, 1]).astype(dtype)
    codes, classes = encode_labels(y, 4)
    assert codes.tolist() == [1, 0, 0, 1]
    assert classes[codes].tolist() == y.tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan, None, "b"], "missing .* in 2 of 4"),
        (pd.array([1, None, 0, 1], dtype="Int64"), "missing .* in 1 of 4"),
        ([0.5, 1.5, 2.5, 3.1], "continuous.*For regression, use"),
        (["a"] * 4, "only one class, 'a'"),
        ([0, 1, 1], "4 rows in X and 3 labels"),
        ([0, "a", 1, "b"], "mixes text and numbers"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, 4)


def test_every_class_is_in_every_training_fold():
    codes = np.repeat([0, 1, 2, 3], [4, 4, 1, 2])
    folds = make_folds(codes, 5, seed=0)
    assert len(folds) == 4
    assert all(set(codes[train]) == {0, 1, 2, 3} for train, _ in folds)


@given(st.integers(0, 1000), st.booleans())
def test_groups_and_time_do_not_leak(seed, timed):
    rng = np.random.default_rng(seed)
    codes, times = rng.integers(2, size=120), rng.integers(20, size=120)
    groups = times + rng.integers(3, size=120)
    for train, test in make_folds(codes, 3, seed=0, groups=groups, times=times if timed else None):
        assert set(groups[train]).isdisjoint(groups[test])
        assert not timed or times[train].max() < times[test].min()


def test_a_sample_keeps_rare_classes():
    codes = np.repeat([0, 1, 2], [9000, 996, 4])
    assert np.bincount(codes[sample_rows(codes, 100, 0)]).tolist() == [84, 12, 3]


def test_copies_of_the_target_are_found(mixed):
    X, y = mixed
    codes = encode_labels(y, len(y)).values
    nearly = np.where(np.arange(len(y)) == 7, 1 - codes, codes)
    X = X.assign(copy=y, recoded=10 - codes, nearly=nearly)
    assert find_leaks(X, codes) == ["copy", "recoded"]
    numbers = np.column_stack([nearly, codes, 0 * codes])
    assert find_leaks(numbers, codes) == find_leaks(sparse.csr_array(numbers), codes) == ["x1"]

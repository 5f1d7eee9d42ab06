import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fspl_tpot import LeakWarning
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.splits import make_folds, sample_rows
from fspl_tpot.data.target import encode_target


def classes(y, n_rows=None):
    return encode_target(y, n_rows or len(y), "classification", regressor="a regressor")


@pytest.mark.parametrize(
    "dtype", ["int64", "Int64", "boolean", "category", "string", object, float]
)
def test_labels_of_any_type_give_one_result(dtype):
    y = pd.Series([1, 0, 0, 1]).astype(dtype)
    target = classes(y)
    assert target.values.tolist() == [1, 0, 0, 1]
    assert target.labels.tolist() == y.tolist()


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
        classes(y, 4)


def test_every_class_is_in_every_training_fold():
    codes = np.repeat([0, 1, 2, 3], [4, 4, 1, 2])
    folds = make_folds(classes(codes), 5, seed=0)
    assert len(folds) == 4
    assert all(set(codes[train]) == {0, 1, 2, 3} for train, _ in folds)


@given(st.integers(0, 1000), st.booleans())
def test_groups_and_time_do_not_leak(seed, timed):
    rng = np.random.default_rng(seed)
    codes, times = rng.integers(2, size=120), rng.integers(20, size=120)
    groups = times + rng.integers(3, size=120)
    for train, test in make_folds(
        classes(codes), 3, seed=0, groups=groups, times=times if timed else None
    ):
        assert set(groups[train]).isdisjoint(groups[test])
        assert not timed or times[train].max() < times[test].min()


def test_a_sample_keeps_rare_classes():
    codes = np.repeat([0, 1, 2], [9000, 996, 4])
    assert np.bincount(codes[sample_rows(classes(codes), 100, 0)]).tolist() == [84, 12, 3]


def test_copies_of_the_target_are_found(mixed):
    X, y = mixed
    codes = classes(y).values
    nearly = np.where(np.arange(len(y)) == 7, 1 - codes, codes)
    X = X.assign(copy=y, recoded=10 - codes, nearly=nearly)
    numbers = np.column_stack([nearly, codes, 0 * codes])
    with pytest.warns(LeakWarning):
        found = [validate_input(t, y).leaks for t in (X, numbers, sparse.csr_array(numbers))]
    assert found == [("copy", "recoded"), ("x1",), ("x1",)]


def test_group_folds_are_stratified():
    groups = np.arange(300) // 5
    codes = (groups < 9).astype(int)
    for seed in range(5):
        folds = make_folds(classes(codes), 3, seed=seed, groups=groups)
        assert [codes[test].sum() for _, test in folds] == [15, 15, 15]

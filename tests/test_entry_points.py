"""Inputs that break feature selectors, in each way into the package."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fspl_tpot as fspl

SMALL = {"population_size": 4, "generations": 0, "cv": 2}
#: Each gives an array that shows what it made of the table.
ENTRIES = {
    "filter_scores": lambda X, y: fspl.filter_scores(X, y).to_numpy(),
    "meta_features": lambda X, y: fspl.meta_features(X, y).to_numpy(),
    "recommend": lambda X, y: np.array(fspl.recommend(X, y).regrets),
    "FilterEmbeddedSelector": lambda X, y: (
        fspl.FilterEmbeddedSelector(filter="chi2", keep=5).fit(X, y).support_
    ),
    "MergedFilterSelector": lambda X, y: fspl.MergedFilterSelector().fit(X, y).support_,
    "FSPLSelector": lambda X, y: fspl.FSPLSelector().fit(X, y).support_,
    "FSPLSearch": lambda X, y: fspl.FSPLSearch(**SMALL).fit(X, y).predict_proba(X),
    "automl": lambda X, y: fspl.FSPLTPOTClassifier(**SMALL).fit(X, y).predict_proba(X),
}
Y = np.arange(24) % 2
NOISE = np.random.default_rng(0).normal(size=(24, 2))
SIGNAL = NOISE + Y[:, None]
TABLES = {
    "negative values": (-np.abs(SIGNAL), Y),
    "a constant and a separator": (np.array([[2, 0], [2, 0], [2, 1], [2, 1]]), [0, 0, 1, 1]),
    "tiny values": (SIGNAL * 1e-12, Y),
    "huge values": (SIGNAL * 1e60, Y),
    "a class of one row": (SIGNAL[:11], [0] * 5 + [1] * 5 + [2]),
    "sparse": (sparse.csr_matrix(SIGNAL * (NOISE > 0)), Y),
}

pytestmark = pytest.mark.parametrize("entry", ENTRIES)


@pytest.mark.filterwarnings("ignore:These classes", "error::RuntimeWarning")
@pytest.mark.parametrize("table", TABLES)
def test_an_odd_table_gets_a_finite_answer(entry, table):
    result = ENTRIES[entry](*TABLES[table])
    assert np.isfinite(result).all()
    assert result.any() or entry == "recommend"


def test_labels_of_any_type_give_one_result(entry, mixed):
    X, y = mixed[0][:60], mixed[1][:60]
    expected = ENTRIES[entry](X, y)
    for labels in (y.eq("stays").astype("Int64"), y.astype("category")):
        assert_array_equal(ENTRIES[entry](X, labels), expected)


def test_missing_labels_are_counted(entry):
    with pytest.raises(ValueError, match="in 2 of 24 rows"):
        ENTRIES[entry](SIGNAL, [None, None, *Y[2:]])


def test_a_copy_of_the_target_is_named(entry):
    with pytest.warns(fspl.LeakWarning, match="'outcome'"):
        ENTRIES[entry](pd.DataFrame({"x": NOISE[:, 0], "outcome": np.where(Y, "y", "n")}), Y)


def test_a_table_past_the_limits_is_refused(entry):
    with pytest.raises(ValueError, match="2,001 classes, and the limit is 2,000"):
        ENTRIES[entry](np.ones((8004, 2)), (np.arange(8004) // 4).astype(str))

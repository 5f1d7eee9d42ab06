"""One set of features for several targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from fspl_tpot import FSPLSelector


@pytest.fixture
def sensors():
    """Nine targets follow s0 and s1, and the tenth follows s2."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 40))).add_prefix("s")
    signal = np.column_stack([X["s0"] + X["s1"]] * 9 + [X["s2"]])
    return X, pd.DataFrame(signal + 0.7 * rng.normal(size=signal.shape)).add_prefix("t")


@pytest.mark.parametrize(
    "form",
    [
        lambda Y: Y,
        lambda Y: Y.assign(t9=Y["t9"] * 1e-9),
        lambda Y: Y > 0,
        lambda Y: Y.assign(t9=np.where(Y["t9"] > 0, "high", "low")),
    ],
    ids=["numbers", "another unit", "multi-label", "mixed"],
)
def test_a_feature_that_matters_to_one_target_of_ten_is_kept(sensors, form):
    selector = FSPLSelector(cv=3).fit(sensors[0], form(sensors[1]))
    assert selector.get_feature_names_out().tolist() == ["s0", "s1", "s2"]
    assert selector.columns_.loc["s2", "targets"] == ["t9"]
    assert selector.columns_.loc["s0", "targets"] == [f"t{i}" for i in range(9)]


def test_a_matrix_and_an_estimator_of_several_labels_work(sensors):
    X, Y = sensors[0].to_numpy()[:, :6], (sensors[1].to_numpy()[:, -2:] > 0).astype(int)
    selector = FSPLSelector(RandomForestClassifier(10), cv=2).fit(X, Y)
    assert selector.support_[:3].all()
    assert selector.curve_["score"].max() > 0.8


def test_a_bad_target_is_named(sensors):
    with pytest.raises(ValueError, match="In the target 't3'"):
        FSPLSelector().fit(sensors[0], sensors[1].assign(t3=np.nan))

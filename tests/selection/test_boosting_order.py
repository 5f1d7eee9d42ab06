"""The gains of the embedded method "boosting"."""

import numpy as np
import pytest

from fspl_tpot import FilterEmbeddedSelector
from fspl_tpot.selection.stepwise_importances import boosting_importances


@pytest.mark.parametrize("n_flagged", [1, 8, 15])
def test_trees_are_grown_when_the_first_column_is_a_rare_flag(n_flagged):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 6))
    X[:, 0] = np.arange(1000) < n_flagged
    y = 20 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=1000)
    gains = boosting_importances(X, y[:, None], np.ones(1000), np.ones(6))
    assert gains[1] > gains[2:].max() > 0
    if n_flagged > 1:
        assert gains.argmax() == 0


def test_constant_columns_gain_nothing():
    y = np.random.default_rng(0).normal(size=(100, 1))
    assert not boosting_importances(np.zeros((100, 2)), y, np.ones(100), np.ones(2)).any()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_rare_flag_is_selected(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 20))
    X[:, 7] = np.arange(1000) < 15
    y = 12 * X[:, 7] + X[:, 3] + 0.5 * rng.normal(size=1000)
    selector = FilterEmbeddedSelector(filter="permutation", embedded="boosting", keep=2)
    selector.fit(X, y if task == "regression" else y > 2)
    assert selector.get_support(indices=True).tolist() == [3, 7]

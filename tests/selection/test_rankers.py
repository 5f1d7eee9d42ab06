import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fspl_tpot import FilterEmbeddedSelector
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.rankers import RANKERS


@pytest.fixture(params=["classification", "regression"])
def target(request):
    """A function that turns a signal into the target of each task."""
    if request.param == "classification":
        return lambda signal: signal > 0
    return lambda signal: signal


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(400, 10))


def best_two(name, X, y):
    selector = FilterEmbeddedSelector(filter=name, embedded="none", keep=2)
    return selector.fit(X, y).get_support(indices=True).tolist()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", RANKERS)
def test_each_finds_a_plain_signal(name, container, X, target):
    assert best_two(name, container(X), target(X[:, 3] - X[:, 7])) == [3, 7]


@pytest.mark.parametrize("name", ["relieff", "forest"])
def test_some_see_an_interaction(name, X, target):
    y = target(X[:, 3] * X[:, 7])
    assert best_two(name, X, y) == [3, 7]
    assert best_two("fisher", X, y) != [3, 7]


def test_mrmr_passes_over_a_copy(X, target):
    X[:, 1] = X[:, 0]
    y = target(1.5 * X[:, 0] + X[:, 5])
    assert best_two("fisher", X, y) == [0, 1]
    assert best_two("mrmr", X, y) == [0, 5]


@pytest.mark.parametrize("embedded", EMBEDDED)
def test_a_stronger_penalty_keeps_fewer(embedded, X, target):
    y = target(X @ 0.6 ** np.arange(10))
    weak = FilterEmbeddedSelector(embedded=embedded, keep=1.0, strength=0.3).fit(X, y)
    strong = FilterEmbeddedSelector(embedded=embedded, keep=1.0, strength=8).fit(X, y)
    assert weak.support_.sum() > strong.support_.sum()


def test_many_levels_of_noise_do_not_outweigh_a_signal(X):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(X[:, :2]).add_prefix("x").assign(town=rng.integers(30, size=400))
    y = X[:, 0] + X[:, 1] + 2 * rng.normal(size=400) > 0
    assert best_two("blend", frame.astype({"town": "category"}), y) == [0, 1]

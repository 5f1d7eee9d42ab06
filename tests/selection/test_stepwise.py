"""The permutation filter and the stepwise methods, each against a plain reference."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fspl_tpot import FilterEmbeddedSelector, Gene
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.selection.forward import forward_paths
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.normal_scores import standardise
from fspl_tpot.selection.stepwise import STEPWISE
from fspl_tpot.selection.whitening import whiten


def test_forward_selection_equals_refitting_at_every_step():
    rng = np.random.default_rng(0)
    X = standardise(rng.normal(size=(80, 12)) @ rng.normal(size=(12, 12)))
    y = standardise(X[:, :5] @ rng.normal(size=(5, 1)) + rng.normal(size=(80, 1)))
    one_path = np.ones((1, 80))
    picks, gains = forward_paths(X, y, one_path, steps=4, ridge=1e-6)

    def squared_error(columns):
        return np.linalg.lstsq(X[:, columns], y, rcond=None)[1].item()

    chosen = []
    for _ in range(4):
        errors = {j: squared_error([*chosen, j]) for j in range(12) if j not in chosen}
        chosen.append(min(errors, key=errors.get))
    assert picks.tolist() == [chosen]
    assert gains.sum() == pytest.approx(1 - squared_error(chosen) / 80, abs=1e-3)


@pytest.mark.parametrize("kind", ["normal", "rare", "levels"])
@pytest.mark.parametrize("share", [0.5, 0.05])
def test_noise_of_any_type_is_seldom_significant(kind, share):
    rng = np.random.default_rng(0)
    shape = (400, 600)
    if kind == "normal":
        X = rng.normal(size=shape)
    elif kind == "rare":
        X = rng.random(shape) < 0.02
    else:
        X = pd.DataFrame(rng.integers(15, size=shape)).astype("category")
    data = validate_input(X, rng.random(400) < share)
    p_values = np.exp(-marginal_tests(data.features, whiten(data)))
    assert 0 < np.mean(p_values < 0.05) < 0.07
    assert np.mean(p_values < 0.001) < 0.005


@pytest.mark.parametrize("method", STEPWISE)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_stepwise_method_skips_a_near_copy(method, container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 20))
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    y = 3 * X[:, 0] + X[:, 2] + 0.3 * rng.normal(size=500)
    selector = FilterEmbeddedSelector(filter="permutation", embedded=method, keep=2)
    kept = selector.fit(container(X), y).get_support()
    assert kept[2]
    assert kept[:2].sum() == 1


@pytest.mark.parametrize("name", ["permutation", *STEPWISE])
def test_a_gene_can_hold_it(name):
    X = np.random.default_rng(0).normal(size=(400, 20))
    y = (X[:, 4] > 0) ^ (X[:, 9] > 0)
    pipeline = Gene.simple(name, 0.1, "tree", strength=1.0).to_pipeline().fit(X, y)
    assert pipeline.score(X, y) > 0.9

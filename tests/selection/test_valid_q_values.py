"""The q-values where rows depend on each other, and where required features act together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from fspl_tpot.data.dataset import validate_input
from fspl_tpot.selection import marginal_tests as marginal_module
from fspl_tpot.selection.evidence import joint_p_value, weigh_evidence
from fspl_tpot.selection.group_tests import column_strengths, independent_units
from fspl_tpot.selection.marginal_tests import marginal_tests
from fspl_tpot.selection.whitening import WhiteTarget, whiten

every_task = pytest.mark.parametrize("task", ["regression", "classification", "survival"])
SIZES = {
    "20 of 30": [30] * 20,
    "10 of 40": [40] * 10,
    "unequal": [1, 1, 2, 3, 5, 8, 13, 21, 34, 89] * 3,
    "150 of 4": [4] * 150,
}


def as_target(task, y):
    if task == "classification":
        return y > np.median(y)
    if task == "survival":
        times = np.exp(-y / y.std())
        return pd.DataFrame({"time": np.minimum(times, 3), "event": times < 3})
    return y


def dataset(X, y, task="regression", **options):
    return validate_input(X, as_target(task, y), any_target=True, **options)


def passing(X, y, task="regression", **options):
    data = dataset(X, y, task, **options)
    return set(np.flatnonzero(weigh_evidence(data, data.features.usable).q_values <= 0.05))


def subjects(kind, sizes, rng, n_columns=101):
    """Independent columns whose rows depend on each other within a subject; and the subjects."""
    parts = []
    for size in sizes:
        noise = rng.normal(size=(size, n_columns))
        own = rng.normal(size=n_columns)
        if kind == "slopes":
            parts.append(np.outer(np.linspace(-2, 2, size), own) + 0.5 * noise)
        elif kind == "walks":
            parts.append(noise.cumsum(axis=0))
        elif kind == "variances":
            parts.append(np.exp(rng.normal()) * (own + noise))
        else:
            parts.append(own + noise)
    return np.vstack(parts), np.repeat(np.arange(len(sizes)), sizes)


@every_task
@pytest.mark.parametrize("kind", ["slopes", "walks", "variances"])
def test_dependence_within_groups_seldom_makes_a_discovery(task, kind):
    counts = []
    for sizes in SIZES.values():
        for rng in map(np.random.default_rng, range(4)):
            values, groups = subjects(kind, sizes, rng)
            counts.append(len(passing(values[:, 1:], values[:, 0], task, groups=groups)))
    assert np.count_nonzero(counts) <= 3
    assert sum(counts) <= 8


@every_task
@pytest.mark.parametrize("n_groups", [2, 3, 5])
def test_very_few_groups_are_safe(task, n_groups):
    found = 0
    for rng in map(np.random.default_rng, range(8)):
        values, groups = subjects("slopes", [60] * n_groups, rng)
        found += bool(passing(values[:, 1:], values[:, 0], task, groups=groups))
    assert found <= 1


def test_a_category_whose_levels_lie_within_subjects_is_no_discovery():
    values, groups = subjects("slopes", SIZES["20 of 30"], np.random.default_rng(0), 2)
    X = pd.DataFrame({"half": pd.Categorical(np.arange(600) // 15), "x": values[:, 1]})
    assert not passing(X, values[:, 0], groups=groups)


@every_task
@pytest.mark.parametrize("effect", ["within", "between", "bowl", "pair"])
def test_a_real_effect_is_found_with_twenty_groups(task, effect):
    rng = np.random.default_rng(0)
    values, groups = subjects("levels", SIZES["20 of 30"], rng, 51)
    X = values[:, 1:]
    X[:, :2] = rng.normal(size=(600, 2))
    if effect == "between":
        level = rng.normal(size=20)[groups]
        X[:, 0] += level
        signal = 5 * level
    else:
        signal = {"within": X[:, 0], "bowl": X[:, 0] ** 2, "pair": 2 * X[:, 0] * X[:, 1]}[effect]
    expected = {0, 1} if effect == "pair" else {0}
    assert passing(X, signal + values[:, 0], task, groups=groups) == expected


@every_task
def test_a_strong_effect_is_found_with_ten_groups(task):
    values, groups = subjects("slopes", SIZES["10 of 40"], np.random.default_rng(0), 21)
    values[:, 1] = np.random.default_rng(1).normal(size=400)
    assert passing(values[:, 1:], values[:, 0] + 2 * values[:, 1], task, groups=groups) == {0}


def test_equal_groups_give_the_t_test_of_their_sums():
    groups = np.arange(120) // 10
    column = np.tile([-1.0, 1.0], 60)
    y = np.random.default_rng(0).normal(size=120) + 0.3 * column
    units = independent_units(WhiteTarget(y[:, None], groups, mean_factors=np.ones((12, 1))))
    expected = stats.ttest_1samp(np.bincount(groups, column * y), 0).pvalue
    assert np.exp(-column_strengths(column[:, None], units)) == pytest.approx([expected], rel=1e-2)


def test_a_few_repeated_rows_cost_no_power():
    rng = np.random.default_rng(0)
    X = (rng.random((1000, 20)) < 0.02).astype(float)
    y = (rng.random(1000) < 0.05 + 0.5 * X[:, 0]).astype(int)
    single = validate_input(X, y)
    expected = marginal_tests(single.features, whiten(single))[0]
    # There are ten pairs, and then also one large group.
    for groups in (np.arange(1000) % 990, np.arange(1000).clip(40)):
        data = replace(single, groups=groups)
        assert marginal_tests(data.features, whiten(data))[0] > 0.9 * expected > 10


@pytest.mark.parametrize("skips_zeros", [False, True])
def test_a_sparse_table_is_tested_by_groups_too(skips_zeros, monkeypatch):
    monkeypatch.setattr(marginal_module, "is_very_sparse", lambda _: skips_zeros)
    rng = np.random.default_rng(0)
    values, groups = subjects("slopes", SIZES["20 of 30"], rng)
    X = np.where(np.abs(values[:, 1:]) > 1, values[:, 1:], 0)
    X[:, 0] = rng.random(600) < 0.3
    assert passing(sparse.csr_array(X), values[:, 0] + 2 * X[:, 0], groups=groups) == {0}


@every_task
def test_the_joint_test_has_the_group_as_its_unit(task):
    p_values = []
    for rng in map(np.random.default_rng, range(12)):
        values, groups = subjects("slopes", SIZES["20 of 30"], rng)
        data = dataset(values[:, 1:], values[:, 0], task, groups=groups)
        p_values.append(joint_p_value(data, np.arange(100)))
    assert np.count_nonzero(np.array(p_values) <= 0.03) <= 1

    shared = rng.normal(size=(600, 1))
    data = dataset(
        values[:, 1:] + 0.2 * shared, values[:, 0] + 2 * shared[:, 0], task, groups=groups
    )
    assert joint_p_value(data, np.arange(100)) <= 0.01


@every_task
def test_markers_of_a_required_feature_are_no_discovery_within_groups(task):
    found = 0
    for rng in map(np.random.default_rng, range(6)):
        values, groups = subjects("levels", SIZES["20 of 30"], rng, 32)
        X = values[:, 1:2] + 0.5 * rng.normal(size=(600, 31))
        X[:, 0] = values[:, 1]
        found += bool(passing(X, X[:, 0] + 2 * values[:, 0], task, groups=groups, always_keep=[0]))
    assert found <= 1


def joint_effect(kind, rng, n_rows):
    """Required features, and a function of them that is no sum of their own effects."""
    a, b, c = rng.normal(size=(3, n_rows))
    age = rng.uniform(20, 80, n_rows)
    sex = rng.choice([-1, 1], n_rows)
    site, ward = rng.integers(5, size=(2, n_rows))
    levels = {"site": pd.Categorical(site), "ward": pd.Categorical(ward)}
    required, effect = {
        "age and sex": ({"age": age, "sex": sex}, (age - 50) * sex),
        "two numbers": ({"a": a, "b": b}, a * b),
        "number and category": ({"a": a, "site": levels["site"]}, np.sin(2 * a + 2 * site)),
        "two categories": (levels, rng.normal(size=(5, 5))[site, ward]),
        "three": ({"a": a, "b": b, "c": c}, a * b * c),
        "waves": ({"a": a, "b": b}, np.sin(2 * a * b)),
        "steps": ({"a": a, "b": b}, np.sign(a) * np.sign(b - 0.3)),
    }[kind]
    return pd.DataFrame(required), (effect - effect.mean()) / effect.std()


@every_task
@pytest.mark.parametrize(
    "kind",
    [
        "age and sex",
        "two numbers",
        "number and category",
        "two categories",
        "three",
        "waves",
        "steps",
    ],
)
def test_required_features_that_act_together_make_no_discovery(task, kind):
    n_false = []
    for rng in map(np.random.default_rng, range(3)):
        required, effect = joint_effect(kind, rng, 500)
        markers = effect[:, None] + rng.normal(size=(500, 50))
        markers[:, 0] = rng.normal(size=500)
        X = pd.DataFrame(markers).add_prefix("marker").join(required)
        y = effect + markers[:, 0] + 0.7 * rng.normal(size=500)
        passed = passing(X, y, task, always_keep=list(required))
        assert 0 in passed
        n_false.append(len(passed) - 1)
    assert sum(n_false) <= 1


def test_the_order_of_the_required_features_changes_no_q_value():
    rng = np.random.default_rng(0)
    required, effect = joint_effect("three", rng, 300)
    X = required.assign(marker=rng.normal(size=300))
    y = effect + 0.3 * X["marker"] + rng.normal(size=300)
    q_values = []
    for table in (X, X.iloc[:, ::-1]):
        data = dataset(table, y, always_keep=list(required))
        q_values.append(weigh_evidence(data, data.features.usable).q_values.min())
    assert q_values[0] == pytest.approx(q_values[1], rel=1e-3)

"""Tables whose right selection is known, for both tasks."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes

from fspl_tpot import FSPLSelector, NoSignalWarning
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.selection.normal_scores import normal_scores
from fspl_tpot.selection.stepwise import MAX_SCORED

pytestmark = [
    pytest.mark.parametrize("task", ["classification", "regression"]),
    pytest.mark.filterwarnings("error::fspl_tpot.NoSignalWarning"),
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def target(task, signal, rng, noise=1.0):
    y = signal + noise * rng.normal(size=len(signal))
    return y if task == "regression" else y > np.median(y)


def assert_keeps(selector, features):
    kept = set(selector.get_support(indices=True).tolist())
    assert kept >= set(features)
    assert len(kept) <= len(features) + 2


def test_a_random_category_is_dropped(task, rng):
    X = pd.DataFrame(rng.normal(size=(10_000, 10))).add_prefix("x")
    logit = -3.3 + 0.7 * X["x0"] + 0.25 * X["x1"] + 0.2 * X["x2"]
    X.insert(0, "category", rng.choice(list("abcdefghij"), len(X)))
    y = logit + rng.logistic(size=len(X))
    columns = FSPLSelector().fit(X, y if task == "regression" else y > 0).columns_
    assert not columns.loc["category", "kept"]
    assert columns.loc[["x0", "x1", "x2"], "kept"].all()
    assert columns.loc["x0", "rank"] == 1


def test_a_random_target_is_called_so(task):
    warned = empty = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(120, 20)), target(task, np.zeros(120), rng)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            selector = FSPLSelector(k=3).fit(X, y)
            if any(warning.category is NoSignalWarning for warning in caught):
                warned += 1
                assert selector.support_.all()
                assert selector.explain().startswith("These rows show no signal")
            empty += not FSPLSelector(fdr=0.1, k=1).fit(X, y).support_.any()
    assert warned >= 9
    assert empty >= 9


def test_ten_signals_among_hundreds(task, rng):
    X = rng.normal(size=(500, 300))
    signals = range(0, 300, 30)
    assert_keeps(FSPLSelector().fit(X, target(task, X[:, signals].sum(axis=1), rng, 0.5)), signals)


def test_a_weak_signal_behind_a_strong_one_in_few_rows(task, rng):
    X = rng.normal(size=(60 if task == "regression" else 150, MAX_SCORED + 500))
    y = target(task, 2 * X[:, 6333] + X[:, 5], rng, noise=0.3)
    assert_keeps(FSPLSelector().fit(X, y), [5, 6333])


def test_faint_signals_that_only_all_rows_show(task, rng):
    X = rng.normal(size=(150_000, 30))
    y = 0.04 * X[:, :10].sum(axis=1) + rng.logistic(size=len(X))
    assert_keeps(FSPLSelector().fit(X, y if task == "regression" else y > 0), range(10))


def test_one_of_each_set_of_copies(task, rng):
    real = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    copies = [(scale * real + 1).add_suffix(str(scale)) for scale in (-2, 3, 100)]
    noise = pd.DataFrame(rng.normal(size=(600, 100))).add_prefix("noise")
    X = pd.concat([noise, *copies, real, np.exp(real).add_suffix("exp")], axis=1)
    columns = FSPLSelector().fit(X, target(task, real.sum(axis=1), rng)).columns_
    kept = columns[columns["kept"] & ~columns.index.isin(noise.columns)]
    assert columns["kept"].sum() <= 5
    assert sorted(name[0] for name in kept.index) == list("abcd")
    for name, substitutes in kept["substitutes"].items():
        assert {name, *substitutes} == {other for other in X if other[0] == name[0]}
        assert columns.loc[substitutes, "reason"].str.contains(f"a copy of '{name}'").all()


def test_a_pair_that_matters_only_together(task, rng):
    X = rng.normal(size=(600, 80))
    y = (X[:, 40] > 0) ^ (X[:, 70] > 0)
    y = y + 0.5 * rng.normal(size=len(y)) if task == "regression" else y
    assert_keeps(FSPLSelector().fit(X, y), [40, 70])


def test_an_effect_that_is_not_monotone(task, rng):
    X = rng.normal(size=(700, 60))
    y = target(task, X[:, 3] ** 2 + np.sin(4 * X[:, 50]) + X[:, 9], rng, noise=0.5)
    assert_keeps(FSPLSelector().fit(X, y), [3, 9, 50])


def test_outliers_do_not_hide_the_signal(task, rng):
    X = rng.normal(size=(1200, 40))
    y = X[:, :5].sum(axis=1) + rng.standard_cauchy(len(X))
    X[rng.integers(1200, size=40), np.arange(40)] = 1e6
    assert_keeps(FSPLSelector().fit(X, y if task == "regression" else y > 0), range(5))


def test_missing_values_that_tell_are_passed_on(task, rng):
    X, is_high = rng.normal(size=(600, 35)), rng.random(600) < 0.5
    X[rng.random(600) < np.where(is_high, 0.3, 0.02), 30] = np.nan
    y = is_high + 0.3 * rng.normal(size=600) if task == "regression" else is_high
    selector = FSPLSelector(encode=True).fit(X, y)
    assert_keeps(selector, [30])
    assert selector.columns_["rank"].iloc[30] == 1
    assert (np.isnan(X[:, 30]) == selector.transform(X).T).all(axis=1).any()


def test_one_rare_level_of_many_is_passed_on(task, rng):
    X = pd.DataFrame(rng.normal(size=(1500, 20))).add_prefix("x")
    X["shop"] = [f"s{level}" for level in rng.integers(1, 150, 1500)]
    X.loc[rng.choice(1500, 15, replace=False), "shop"] = "s0"
    y = X["shop"] == "s0"
    y = 5 * y + rng.normal(size=1500) if task == "regression" else y
    selector = FSPLSelector(encode=True).fit(X, y)
    assert_keeps(selector, [20])
    assert selector.columns_.loc["shop", "rank"] == 1
    assert "shop=s0" in selector.get_feature_names_out()


def test_the_order_of_the_features_and_rows_does_not_matter(task):
    load = load_diabetes if task == "regression" else load_breast_cancer
    X, y = load(return_X_y=True, as_frame=True)
    X["twin"] = X.iloc[:, 2]
    one, other = FSPLSelector().fit(X, y), FSPLSelector().fit(X.iloc[::-1, ::-1], y[::-1])
    assert set(one.get_feature_names_out()) == set(other.get_feature_names_out())
    assert one.curve_["score"].tolist() == pytest.approx(other.curve_["score"].tolist())


@pytest.mark.parametrize("dependence", ["groups", "times"])
def test_dependent_rows_are_no_false_evidence(task, dependence, rng):
    if dependence == "groups":
        key = np.arange(900) // 30
        values = rng.normal(size=(30, 41))[key] + 0.1 * rng.normal(size=(900, 41))
    else:
        key, values = np.arange(900), rng.normal(size=(900, 41)).cumsum(axis=0)
    X, y = values[:, 1:], target(task, values[:, 0], rng, noise=0)
    assert FSPLSelector(fdr=0.1, k=1).fit(X, y).support_.sum() > 10
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoSignalWarning)
        assert FSPLSelector(fdr=0.1, k=1).fit(X, y, **{dependence: key}).support_.sum() <= 2


def random_categories(rng):
    levels = {f"c{i}": rng.integers((3, 5, 20)[i % 3], size=300) for i in range(15)}
    return pd.DataFrame(levels).astype("category"), rng.normal(size=300)


def correlated(rng):
    return 3 * rng.normal(size=(100, 1)) + rng.normal(size=(100, 100)), rng.normal(size=100)


def repeated_rows(rng):
    values = rng.normal(size=(100, 51)).repeat(3, axis=0)
    return values[:, 1:], values[:, 0]


@pytest.mark.parametrize("make", [random_categories, correlated, repeated_rows])
def test_noise_seldom_gives_a_discovery(task, make):
    found = 0
    for rng in map(np.random.default_rng, range(10)):
        X, y = make(rng)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NoSignalWarning)
            found += FSPLSelector(fdr=0.1, k=1).fit(X, target(task, y, rng, noise=0)).support_.any()
    assert found <= 2


def test_the_name_of_a_level_changes_no_q_value(task, rng):
    X = pd.DataFrame({"ward": rng.choice(list("abcde"), 80), "noise": rng.normal(size=80)})
    y = target(task, 2.0 * X["ward"].isin(["a", "d"]), rng)
    one, other = (FSPLSelector(k=1).fit(each, y).columns_ for each in (X, X.replace("a", "z")))
    assert one["q_value"].tolist() == pytest.approx(other["q_value"].tolist())


def test_one_deciding_feature_is_kept_alone(task, rng):
    X = rng.normal(size=(200, 5))
    assert FSPLSelector().fit(X, target(task, X[:, 0], rng, 0.1)).support_.tolist() == [
        1,
        0,
        0,
        0,
        0,
    ]


def test_many_small_effects_are_not_cut_short(task, rng):
    factors = rng.normal(size=(300, 5))
    X = factors @ rng.normal(size=(5, 400)) + 10 * rng.normal(size=(300, 400))
    selector = FSPLSelector().fit(X, target(task, factors.sum(axis=1), rng, noise=0.3))
    curve = selector.curve_
    assert selector.support_.sum() > 100
    assert curve.query("selected")["score"].item() > curve["score"].iloc[-1] - 0.01
    assert "No small set will do: the best 10 would cost" in selector.explain()


def test_another_seed_keeps_the_same_features(task):
    X, y = (load_diabetes if task == "regression" else load_breast_cancer)(return_X_y=True)
    one, other = (FSPLSelector(random_state=seed).fit(X, y).support_ for seed in (0, 1))
    assert one.tolist() == other.tolist()


def test_features_that_only_follow_a_required_one_add_nothing(task, rng):
    batch = rng.integers(4, size=400)
    X = pd.DataFrame(rng.normal(size=(4, 100))[batch] + rng.normal(size=(400, 100)))
    X = X.add_prefix("gene").assign(batch=[f"b{i}" for i in batch], marker=rng.normal(size=400))
    y = target(task, batch + X["marker"], rng)
    selector = FSPLSelector(always_keep=["batch"], fdr=0.05).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["batch", "marker"]
    assert "The required features alone score" in selector.explain()


@pytest.mark.parametrize("shape", [np.square, np.sign])
def test_a_bent_effect_of_a_required_feature_makes_no_discovery(task, shape):
    found = 0
    for rng in map(np.random.default_rng, range(8)):
        age = rng.uniform(-1.7, 1.7, 300)
        X = np.column_stack([age, shape(age)[:, None] + rng.normal(size=(300, 30))])
        selector = FSPLSelector(always_keep=[0], fdr=0.1, k=1).fit(X, target(task, shape(age), rng))
        found += selector.support_[1:].any()
    assert found <= 2
    assert np.isnan(selector.columns_["q_value"].iloc[0])
    assert "related to the target, given the required ones" in selector.explain()


def test_random_categories_rank_below_a_weak_signal(task, rng):
    X = pd.DataFrame(rng.integers(3, size=(150, 30))).astype("category").add_prefix("c")
    y = target(task, X["c7"].astype(int) * 0.5, rng)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoSignalWarning)
        assert FSPLSelector(k=1).fit(X, y).columns_.loc["c7", "rank"] == 1
    scores = normal_scores(validate_input(X, y), np.arange(30)).values
    assert (scores.T @ (y - y.mean())).min() > -0.05 * np.abs(y - y.mean()).sum()

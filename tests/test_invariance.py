"""What must not change a result, for the selector and both searches."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fspl_tpot as fspl

SMALL = {"population_size": 4, "generations": 0, "cv": 2}
MODELS = {
    "selector": lambda: fspl.FSPLSelector(cv=2),
    "search": lambda: fspl.FSPLSearchRegressor(**SMALL),
    "automl": lambda: fspl.FSPLTPOTRegressor(**SMALL),
}
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), columns=["dose", "age", "noise"])
X["ward"] = RNG.choice(["North", "South", "East"], 80)
Y = X["dose"] + X["age"] ** 2 + 2 * (X["ward"] == "East") + 0.3 * RNG.normal(size=80)
X.loc[::7, "age"] = np.nan

pytestmark = [
    pytest.mark.parametrize("name", MODELS),
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.xdist_group("invariance"),
]
few = settings(max_examples=3)


@cache
def fitted(name):
    return MODELS[name]().fit(X, Y)


def assert_same(name, table, y=Y, **by_row):
    model, expected = MODELS[name]().fit(table, y, **by_row), fitted(name)
    if name == "selector":
        found, wanted = (one.columns_.loc[X.columns] for one in (model, expected))
        assert found["kept"].tolist() == wanted["kept"].tolist()
        assert found["q_value"].tolist() == pytest.approx(wanted["q_value"].tolist(), rel=1e-3)
    else:
        assert model.predict(table[:80]) == pytest.approx(expected.predict(X), abs=0.02)


@few
@given(st.permutations(X.columns.tolist()))
def test_the_order_of_the_columns(name, order):
    assert_same(name, X[order])


@few
@given(st.sampled_from(["North", "South", "East"]), st.text("azAZé ", min_size=1).map("q{}".format))
def test_the_spelling_of_a_level(name, level, spelling):
    assert_same(name, X.replace(level, spelling))


@few
@given(st.integers(1, 30), st.sampled_from([-9999.0, 1e9]))
def test_rows_of_weight_zero(name, count, filler):
    table = pd.concat([X, X[:count].assign(age=filler, ward="West")])
    assert_same(name, table, np.r_[Y, [filler] * count], sample_weight=np.arange(len(table)) < 80)


@few
@given(st.sampled_from(["dose", "age"]), st.integers(-30, 30).filter(bool))
def test_the_unit_of_a_feature(name, feature, power):
    assert_same(name, X.assign(**{feature: X[feature] * 2.0**power}))


@settings(max_examples=10)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "dose": st.floats(-1e6, 1e6) | st.just(np.nan),
                "age": st.floats(-3, 3) | st.just(np.nan),
                "noise": st.floats(-3, 3),
                "ward": st.sampled_from(["north", " EAST ", "South", "West", "", None]),
            }
        ),
        min_size=1,
        max_size=5,
    )
)
def test_messy_new_rows(name, rows):
    model, new = fitted(name), pd.DataFrame(rows)[X.columns].astype({"ward": object})
    if name == "selector":
        kept = model.set_output(transform="pandas").transform(new)
        assert kept.equals(new.loc[:, model.support_])
    else:
        assert model.to_sklearn().predict(new) == pytest.approx(model.predict(new), abs=1e-6)

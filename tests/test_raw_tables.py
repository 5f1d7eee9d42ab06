"""Tables as people bring them, under default settings: the right model, and no leak."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline

import fspl_tpot as fspl
from fspl_tpot.data.dataset import validate_input

SMALL = {"population_size": 8, "generations": 0, "cv": 2}
pytestmark = pytest.mark.filterwarnings("ignore:Used as a number", "ignore:Column .* has values")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[fspl.FSPLSearchRegressor, fspl.FSPLTPOTRegressor], ids=["search", "automl"])
def search(request):
    return request.param(**SMALL)


def noise(rng, n_rows, n_columns=2):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def test_every_level_of_a_postcode_keeps_its_signal(search, rng):
    codes = rng.integers(100, size=1300)
    X = noise(rng, 1300).assign(postcode=[f"N{code}" for code in codes])
    y = rng.normal(size=100)[codes] + 0.3 * rng.normal(size=1300)
    for model in (search, make_pipeline(fspl.FSPLSelector(encode=True, k=1), Ridge())):
        assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.85


def test_a_column_that_is_one_or_empty_is_seen(search, rng):
    smokes = rng.random(200) < 0.4
    X, y = noise(rng, 200).assign(smoker=np.where(smokes, 1, np.nan)), smokes + rng.random(200) / 9
    assert search.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.95


def test_a_trend_is_followed_as_far_as_the_bounds(search, rng):
    X = pd.DataFrame({"day": np.arange(600), "promo": rng.integers(2, size=600)})
    y = 100 + X["day"] + 5 * X["promo"] + rng.normal(size=600)
    assert search.fit(X[:300], y[:300]).predict(X[300:]) == pytest.approx(y[300:], rel=0.05)
    with pytest.warns(UserWarning, match="'day' lies far outside"):
        beyond = search.predict(X[:1].assign(day=1e45))
    assert beyond == pytest.approx(search.predict(X[:1].assign(day=11 * 299)))


def test_a_skewed_target_is_fitted_on_a_log_scale_and_stays_positive(search, rng):
    X = noise(rng, 500, 3)
    y = np.exp(X.sum(axis=1) / 1.5 + 0.1 * rng.normal(size=500))
    predicted = search.set_params(population_size=10).fit(X[:300], y[:300]).predict(X[300:])
    assert predicted.min() > 0
    assert r2_score(y[300:], predicted) > 0.9


def test_repeated_rows_do_not_score_each_other(search, rng):
    X, y = noise(rng, 100, 20), rng.normal(size=100)
    assert search.fit(pd.concat([X, X]), np.r_[y, y]).best_score_ < 0.1


def test_equal_rows_of_a_few_discrete_features_are_ordinary(rng):
    data = validate_input(rng.integers(3, size=(500, 4)), rng.integers(2, size=500))
    assert data.with_repeats_grouped().groups is None


def test_an_identifier_is_told_from_a_week_by_its_name(rng):
    rising, y = np.cumsum(rng.integers(1, 4, size=200)), np.arange(200) >= 100
    X = noise(rng, 200).assign(x0=lambda X: X["x0"] + y)
    with pytest.warns(UserWarning, match="identifier: .*'patient_id'.* always_keep"):
        assert fspl.FSPLSelector(k=1).fit(X.assign(patient_id=rising), y).set_aside_ == [
            "patient_id"
        ]
    with pytest.warns(UserWarning, match="rises with every row: 'week'"):
        assert fspl.FSPLSelector(k=1).fit(X.assign(week=rising), y).support_[-1]


def test_a_saved_model_holds_no_row(search, rng):
    X = noise(rng, 200, 4)
    search.fit(X, np.sin(2 * X["x0"]) + X["x1"] * X["x2"])
    forms = [X.to_numpy(), ((X - X.mean()) / X.std(ddof=0)).to_numpy()]
    for model in (search, search.to_sklearn()):
        saved = pickle.dumps(model)
        assert not any(
            all(cell.tobytes() in saved for cell in row) for x in forms for row in x[:25]
        )


def test_weights_are_never_taken_for_groups(search, rng):
    with pytest.raises(TypeError, match="positional"):
        search.fit(noise(rng, 20), np.arange(20), np.ones(20))


def test_the_shared_options_mean_the_same(search, rng):
    codes, days = rng.integers(6, size=120), rng.integers(1, 13, size=120)
    X = noise(rng, 120).assign(shop=codes, day=[f"{day:02}|01|24" for day in days])
    options = {"always_keep": ["x1"], "categorical": ["shop"], "date_format": "%d|%m|%y"}
    y = 9 * (codes % 2) + days
    selector = fspl.FSPLSelector(k=1, **options).fit(X, y, times=days)
    assert selector.encoder_.kinds_.tolist() == ["number", "number", "category", "date"]
    assert selector.support_[1]
    assert search.set_params(**options).fit(X, y).score(X, y) > 0.95
    assert "x1" in search.selected_columns_


def test_predict_needs_only_the_selected_columns_in_any_order(rng):
    X = noise(rng, 100, 6).assign(plan=rng.choice(["a", "b"], 100), empty=np.nan)
    search = fspl.FSPLSearchRegressor(max_features=2, **SMALL).fit(X, X["x0"] + (X["plan"] == "a"))
    expected = search.predict(X).tolist()
    assert search.predict(X[search.selected_columns_[::-1]]).tolist() == expected
    assert search.predict(X.assign(empty="word")).tolist() == expected
    with pytest.warns(UserWarning, match="'plan' has values that training did not"):
        search.predict(X.assign(plan="c"))


def test_codes_that_differ_in_leading_zeros_are_three_levels():
    X = pd.DataFrame({"code": pd.Categorical(["01", "1", "001"])})
    assert fspl.TableEncoder().fit(X).get_feature_names_out().tolist() == [
        "code=001",
        "code=01",
        "code=1",
    ]


@pytest.mark.parametrize(
    "written", ["01MAR2021", "2021-03-01-00:00:00", "Mar-2021", "2021-03-01 00:00:00 UTC"]
)
def test_unusual_dates_are_read(written):
    assert fspl.TableEncoder().fit_transform(pd.DataFrame({"d": [written]})).tolist() == [[18687]]


def test_an_identifier_whose_rows_share_a_label_groups_them(search, rng):
    patients = np.arange(200) // 5
    X, y = noise(rng, 200).assign(patient_id=7 * patients + 1000), rng.normal(size=40)[patients]
    with pytest.warns(UserWarning, match="share their target: 'patient_id'"):
        assert search.fit(X, y).best_score_ < 0.1
    assert "patient_id" not in search.selected_columns_


def test_a_time_stamp_does_not_hide_repeated_rows(rng):
    X = noise(rng, 50, 8).round(1).loc[np.arange(150) % 50]
    X["loaded"] = pd.date_range("2024", periods=150, freq="h")
    groups = validate_input(X, np.arange(150) % 2).with_repeats_grouped().groups
    assert groups.tolist() == [*range(50)] * 3


def test_a_zip_code_with_one_common_value_is_a_category(rng):
    codes = np.where(rng.random(300) < 0.3, 10001, rng.integers(10002, 10040, 300))
    assert fspl.TableEncoder().fit(pd.DataFrame({"zip": codes})).kinds_.tolist() == ["category"]

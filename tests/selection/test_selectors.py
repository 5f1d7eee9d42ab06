"""What both public selectors promise."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

from fspl_tpot import EmbeddedClassifier, FilterEmbeddedSelector, FSPLSelector, PipelineSpec
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.leaks import LeakWarning
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.embedded import EMBEDDED
from fspl_tpot.selection.merged_selector import MergedFilterSelector, merge_filters

pytestmark = pytest.mark.filterwarnings("ignore:These classes have fewer rows")


@pytest.fixture(params=[FilterEmbeddedSelector, FSPLSelector])
def selector(request):
    return request.param()


@checks.parametrize_with_checks(
    [
        FilterEmbeddedSelector(),
        FilterEmbeddedSelector(filter="chi2", embedded="tree", keep=2, encode=True),
        FSPLSelector(),
        MergedFilterSelector(),
        *map(EmbeddedClassifier, EMBEDDED),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "penalties and tests count the rows"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
    ],
)
@pytest.mark.parametrize("encode", [False, True])
def test_names_and_output(check, encode):
    check("selector", FilterEmbeddedSelector(encode=encode))


def test_finds_the_signal(selector, wide):
    kept = selector.fit(*wide).get_support()
    assert kept[:4].sum() >= 2
    assert kept.sum() <= 30


def test_the_users_columns_come_back(selector, mixed):
    X, y = mixed
    reduced = selector.set_output(transform="pandas").fit_transform(X, y)
    assert {"plan", "age"} <= set(reduced)
    assert_frame_equal(reduced, X.loc[:, selector.get_support()])
    assert selector.set_aside_ == ["customer"]
    assert "customer" not in reduced
    assert_frame_equal(pickle.loads(pickle.dumps(selector)).transform(X), reduced)


def test_polars_columns_come_back(selector, mixed):
    X = pl.DataFrame({name: mixed[0][name].tolist() for name in ("noise", "plan", "age")})
    reduced = selector.set_output(transform="polars").fit_transform(X, mixed[1])
    assert reduced.equals(X[selector.get_feature_names_out().tolist()])


def test_encoded_output_is_ready_for_a_model(selector, mixed):
    X, y = mixed
    model = make_pipeline(selector.set_params(encode=True), StandardScaler(), LogisticRegression())
    assert model.fit(X[:120], y[:120]).score(X[120:], y[120:]) > 0.8
    names = selector.get_feature_names_out()
    assert {"plan=basic", "plan=plus", "plan=pro"} <= set(names)


def test_wide_sparse_input_stays_sparse(selector):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    signal = sparse.csr_array((y * rng.random(200))[:, None])
    noise = sparse.random_array((200, 200_000), density=1e-3, random_state=rng)
    reduced = selector.fit_transform(sparse.hstack([noise, signal], format="csr"), y)
    assert sparse.issparse(reduced)
    assert selector.get_support()[-1]


def test_a_copy_of_the_target_is_named(selector, mixed):
    X, y = mixed
    with pytest.warns(UserWarning, match="leak: 'outcome'"):
        selector.fit(X.assign(outcome=y), y)


def test_one_seed_gives_one_result(selector, wide):
    assert_array_equal(selector.fit(*wide).get_support(), clone(selector).fit(*wide).get_support())


def test_nothing_varies(selector):
    assert selector.fit(np.ones((12, 3)), [0, 1] * 6).get_support().any()


@pytest.mark.parametrize("embedded", EMBEDDED)
def test_each_embedded_method_drops_noise_and_ignores_units(embedded, wide):
    X, y = wide
    selector = FilterEmbeddedSelector(embedded=embedded, keep=1.0)
    kept = selector.fit(X, y).get_support()
    assert 2 <= kept.sum() <= 30
    assert_array_equal(selector.fit(X * 2.0**-50, y).get_support(), kept)


@pytest.mark.parametrize("embedded", EMBEDDED)
def test_keeping_all_is_normal(embedded):
    X = np.random.default_rng(0).normal(size=(400, 3))
    selector = FilterEmbeddedSelector(embedded=embedded, keep=5).fit(X, X.sum(axis=1) > 0)
    assert selector.get_support().all()


def test_a_count_bounds_the_embedded_stage_too(wide):
    selector = FilterEmbeddedSelector(filter="missing", keep=2).fit(*wide)
    assert selector.filter_support_.all()
    assert selector.get_support().sum() == 2


def test_the_best_ranked_column_stands_in_when_nothing_is_kept():
    X = pd.DataFrame({"even": [0, 1] * 20, "middle": [0, 1, 1, 2] * 10})
    y = X["middle"] == 1  # No line through either column does better than a constant.
    selector = FilterEmbeddedSelector(embedded="lasso", keep=1.0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", LeakWarning)  # "middle" does decide the target.
        selector.fit(X, y)
    assert selector.fallback_
    assert selector.get_feature_names_out().tolist() == ["middle"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("filter", "gini"), ("embedded", "ridge"), ("keep", 0), ("keep", 1.5), ("keep", "1")],
)
def test_errors_quote_the_bad_value(name, value, wide):
    with pytest.raises(ValueError, match=f"{name} must .* got {value!r}"):
        FilterEmbeddedSelector(**{name: value}).fit(*wide)


def test_a_count_and_a_share_are_different_pipelines():
    one = PipelineSpec(keep=1)
    everything = PipelineSpec(keep=1.0)
    assert one != everything
    assert PipelineSpec.from_name(one.name) == one
    assert PipelineSpec.from_name(everything.name) == everything


@pytest.mark.parametrize(
    ("merge", "expected"),
    [("union", "abc"), ("intersection", "b"), ("vote", "ab"), ("mean_rank", "ab")],
)
def test_merges(merge, expected):
    scores = {"f": [4, 3, 2, 1], "g": [3, 4, 1, 2], "h": [2, 4, 3, 1], "tied": [1, 1, 1, 1]}
    shared = SelectionCache(validate_input(np.eye(4), [0, 1, 0, 1]), seed=0)
    shared.scores = {name: np.array(values) for name, values in scores.items()}
    mask = merge_filters(shared, [(name, 0.5) for name in scores], merge)
    assert "".join(np.array(list("abcd"))[mask]) == expected

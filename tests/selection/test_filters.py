import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score
from sklearn.preprocessing import minmax_scale

from fspl_tpot import filter_scores
from fspl_tpot.data.encoding import fit_encoding
from fspl_tpot.data.parsed_table import infer_and_parse
from fspl_tpot.data.target import Target
from fspl_tpot.selection.filters import FILTERS, apply_filter, score_table


def sample(seed, n=216, classes=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    X = rng.normal(size=(n, 7)) + 0.4 * y[:, None]
    X[:, 1] = X[:, 1].round()
    X[:, 2] = X[:, 2].round(1)
    X[:, 3] = np.where(rng.random(n) < 0.8, 0, X[:, 3])
    X[rng.random(n) < 0.2, 4] = np.nan
    X[:, 5] = X[:, 5] > 2
    return X, y


def bins(x):
    known = ~np.isnan(x)
    result = np.full(len(x), -1)
    if len(np.unique(x[known])) <= 10:
        result[known] = stats.rankdata(x[known], "dense")
    else:
        result[known] = (stats.rankdata(x[known]) - 0.5) * 6 / known.sum()  # 216 rows: 6 bins
    return result


def filled(x):
    return np.where(np.isnan(x), np.nanmean(x), x)


def one_versus_rest(x, y):
    return max(abs(stats.pearsonr(x, (y == c).astype(float))[0]) for c in np.unique(y))


def chi2(b, y):
    return -np.log(stats.chi2_contingency(pd.crosstab(b, y), correction=False).pvalue)


def fisher(x, y):
    k = len(np.unique(y))
    return f_classif(x[:, None], y)[0][0] * (k - 1) / (len(y) - k)


REFERENCES = {
    "chi2": lambda x, y: chi2(bins(x), y),
    "su": lambda x, y: normalized_mutual_info_score(bins(x), y, average_method="arithmetic"),
    "ig": lambda x, y: mutual_info_score(bins(x), y),
    "pearson": lambda x, y: one_versus_rest(filled(x), y),
    "spearman": lambda x, y: one_versus_rest(filled(stats.rankdata(x, nan_policy="omit")), y),
    "variance": lambda x, y: np.nanvar(minmax_scale(x)),
    "missing": lambda x, y: 1 - np.isnan(x).mean(),
    "fisher": lambda x, y: fisher(filled(x), y),
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("columns", [slice(None), [0, 6]], ids=["ties and gaps", "distinct"])
def test_equals_reference(name, classes, container, columns):
    X, y = sample(0, classes=classes)
    X = X[:, columns]
    expected = [REFERENCES[name](x, y) for x in X.T]
    assert_allclose(filter_scores(container(X), y)[name], expected, atol=1e-9)


def test_a_category_is_scored_as_one_column(mixed):
    X, y = mixed
    scores = filter_scores(X, y)
    assert scores.index.equals(X.columns)
    for column in ("plan", "region"):
        levels = pd.factorize(X[column])[0]
        assert scores.loc[column, "ig"] == pytest.approx(mutual_info_score(levels, y))
        assert scores.loc[column, "chi2"] == pytest.approx(chi2(levels, y.to_numpy()))
        assert scores.loc[column, "missing"] == pytest.approx(X[column].notna().mean())
    assert (scores.loc["customer"] == 0).all()


@pytest.mark.filterwarnings("error")
def test_constant_ranks_last_and_separator_first():
    scores = filter_scores(np.array([[2, 2, 2, 2], [0, 0, 1, 1]]).T, [0, 0, 1, 1])
    assert np.isfinite(scores).all(axis=None)
    scores = scores.drop(columns="missing")
    assert (scores.iloc[0] == 0).all()
    assert (scores.iloc[1] > 0).all()


def test_chi_square_keeps_its_order_where_the_p_value_underflows():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    X = y[:, None] * np.linspace(0.2, 3, 15) + rng.normal(size=(len(y), 1))
    scores = filter_scores(X, y)["chi2"]
    assert scores.iloc[0] < 690 < scores.iloc[-1] < np.inf
    assert scores.is_monotonic_increasing


@given(st.integers(0, 1000), st.sampled_from([2.0**-60, 0.5, 2.0**400]))
def test_unit_neighbours_and_class_names_do_not_matter(seed, unit):
    X, y = sample(seed, n=60)
    beside = np.column_stack([X * unit, np.ones(len(y)), np.full(len(y), np.nan)])
    renamed = np.array(["z", "a", "m"])[y]
    assert_allclose(filter_scores(beside, renamed)[:-2], filter_scores(X, y), atol=1e-9)


@given(st.integers(0, 1000), st.floats(0.01, 1))
def test_sparse_equals_dense(seed, density):
    X, y = sample(seed, n=40)
    X[np.random.default_rng(seed).random(X.shape) > density] = 0
    assert_allclose(filter_scores(sparse.csr_array(X), y), filter_scores(X, y), atol=1e-9)


def test_blocks_do_not_change_scores():
    X, y = sample(0)
    scores = filter_scores(np.tile(X, 200), y).to_numpy()
    assert_allclose(scores, np.tile(filter_scores(X, y), (200, 1)), atol=1e-9)


def test_sparse_noise_scores_as_noise():
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 300), density=0.05, random_state=rng)
    assert filter_scores(X, rng.integers(2, size=2000))["su"].max() < 0.02


def test_continuous_outputs_are_averaged():
    X, _ = sample(0)
    X = X[:, :4]
    Y = np.column_stack([X[:, 0] ** 3, X[:, 2] - X[:, 1]])
    scores = score_table(fit_encoding(infer_and_parse(X)), Target(Y, "regression"))
    for name, correlation in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        expected = [np.mean([abs(correlation(x, y)[0]) for y in Y.T]) for x in X.T]
        assert_allclose(scores[name], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("scores", "keep", "expected"),
    [
        ([1, 2, 2, 2], 0.5, [1, 2]),
        ([1, 1, 1, 1], 0.25, [0, 1, 2, 3]),
        ([1, 2], 5, [0, 1]),
        ([1, 2, 3], 1, [2]),
        ([1, 2, 3], 1.0, [0, 1, 2]),
        (range(100), 0.07, range(93, 100)),
    ],
)
def test_how_much_a_filter_keeps(scores, keep, expected):
    mask = apply_filter(np.array(scores), np.ones(len(scores), dtype=bool), keep)
    assert np.flatnonzero(mask).tolist() == list(expected)

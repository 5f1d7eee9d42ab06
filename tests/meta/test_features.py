import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif

from fspl_tpot import meta_features
from fspl_tpot.meta.descriptors import PAPER_FEATURES
from fspl_tpot.meta.features import FEATURE_VERSIONS


def test_the_papers_twenty_equal_references():
    X, y = load_wine(return_X_y=True)
    mean = X.mean(axis=0)
    sd = X.std(axis=0)
    to_target = np.abs(np.corrcoef(X.T, np.eye(3)[y].T)[:13, 13:]).max(axis=1)
    bins = ((stats.rankdata(X, axis=0) - 0.5) * 6 // 178).astype(int)
    entropy = np.array([stats.entropy(np.bincount(column)) for column in bins.T])
    ratio = f_classif(LinearDiscriminantAnalysis().fit_transform(X, y), y)[0][0] * 2 / 175
    expected = {
        "n_rows": 178,
        "n_columns": 13,
        "n_classes": 3,
        "rows_per_class": 178 / 3,
        "columns_per_class": 13 / 3,
        "rows_per_column": 178 / 13,
        "n_numerical": 13,
        "n_categorical": 0,
        "canonical_correlation": np.sqrt(ratio / (1 + ratio)),
        "kurtosis_mean": stats.kurtosis(X).mean(),
        "entropy_mean": entropy.mean(),
        "entropy_sd": entropy.std(),
        "skewness_mean": (3 * (mean - np.median(X, axis=0)) / sd).mean(),
        "target_correlation_mean": to_target.mean(),
        "target_correlation_sd": to_target.std(),
        "column_correlation_mean": np.abs(np.corrcoef(X.T)[np.triu_indices(13, 1)]).mean(),
        "variation_mean": (sd / mean).mean(),
        "variation_sd": (sd / mean).std(),
        "anomaly_mean": (mean / sd).mean(),
        "anomaly_sd": (mean / sd).std(),
    }
    assert meta_features(X, y)[list(PAPER_FEATURES)].to_dict() == pytest.approx(expected)


def test_landmarks_tell_a_tree_problem_from_a_linear_one():
    X = np.random.default_rng(0).normal(size=(400, 6))
    boxes = meta_features(X, np.abs(X[:, 0]) > 0.7)
    plane = meta_features(X, X.sum(axis=1) > 0)
    assert boxes["landmark_accuracy_tree"] > 0 > plane["landmark_accuracy_tree"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(st.data(), st.integers(2, 9), st.integers(1, 3))
def test_always_finite(data, rows, columns):
    odd = st.sampled_from([0.0, 1.0, -1.0, 1e-200, 1e140, np.nan])
    features = meta_features(
        data.draw(arrays(float, (rows, columns), elements=odd)), np.arange(rows) % 3
    )
    assert features.index.tolist() == list(FEATURE_VERSIONS)
    assert np.isfinite(features).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=(100, 50_000)),
        lambda rng: sparse.random_array((100, 50_000), density=1e-3, random_state=rng),
        lambda rng: pd.DataFrame(rng.choice(["a", "b"], size=(100, 2000))),
    ],
)
def test_sizes_are_those_of_the_whole_table(make):
    X = make(np.random.default_rng(0))
    features = meta_features(X, np.arange(100) % 2)
    assert (
        features["n_columns"] == features["n_numerical"] + features["n_categorical"] == X.shape[1]
    )
    assert np.isfinite(features).all()

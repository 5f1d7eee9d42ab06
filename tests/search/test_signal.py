"""Whether a search says that there is a signal, and which features it says that it rests on."""

import pickle
import re

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score

from fspl_tpot import (
    LEARNERS,
    FSPLSearch,
    FSPLSearchRegressor,
    FSPLTPOTClassifier,
    FSPLTPOTRegressor,
)

CAUTION = "not clearly better than guessing"


def quick(kind, *names, **options):
    learners = {name: LEARNERS[name] for name in names}
    return kind(learners=learners, population_size=4, generations=0, cv=3, **options)


def rare_positives():
    """The risk is about 13%. The first feature raises it, though hardly ever above one half."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    return X, rng.random(600) < expit(0.8 * X[:, 0] - 2.15)


@pytest.mark.parametrize(
    "search",
    [
        quick(FSPLSearch, "linear"),
        quick(FSPLSearch, "linear", ensemble=False),
        FSPLTPOTClassifier(
            seeds=[LogisticRegression(), LogisticRegression(C=0.1)],
            scoring="accuracy",
            population_size=2,
            generations=0,
            cv=3,
        ),
    ],
    ids=["ensemble", "single", "tpot"],
)
def test_a_rare_class_has_a_signal_that_accuracy_does_not_show(search):
    X, y = rare_positives()
    search.fit(X, y)
    assert search.best_score_ == pytest.approx(1 - y.mean(), abs=0.01)
    explanation = search.explain()
    assert CAUTION not in explanation
    assert "The probabilities have a ROC AUC of" in explanation
    assert search.feature_importances_[0] > 0.1
    assert np.abs(search.feature_importances_[1:]).max() < 0.05
    assert pickle.loads(pickle.dumps(search)).explain() == explanation


def test_the_roc_auc_that_is_stated_is_that_of_the_folds_less_a_little_optimism():
    X, y = rare_positives()
    search = quick(FSPLSearch, "linear", ensemble=False).set_params(cv=KFold(3)).fit(X, y)
    scores = cross_val_score(search.best_estimator_, X, y, cv=KFold(3), scoring="roc_auc")
    stated = float(re.search(r"a ROC AUC of ([\d.]+), against 0.5", search.explain())[1])
    assert scores.mean() - 0.03 < stated <= scores.mean()


@pytest.mark.parametrize("scoring", ["accuracy", "f1", "roc_auc", "neg_log_loss"])
def test_without_its_feature_there_is_no_signal_by_any_score(scoring):
    X, y = rare_positives()
    search = quick(FSPLSearch, "linear", scoring=scoring).fit(X[:, 1:], y)
    assert CAUTION in search.explain()


def test_a_score_that_shows_the_signal_needs_no_second_one(wide):
    explanation = quick(FSPLSearch, "linear").fit(*wide).explain()
    assert CAUTION not in explanation
    assert "ROC AUC" not in explanation


def test_eighty_features_that_matter_equally_all_have_an_importance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 80))
    y = X.sum(axis=1) + rng.normal(size=800)
    search = quick(FSPLSearchRegressor, "ridge", ensemble=False).fit(X, y)
    # Shuffling one of them adds twice its variance to the error.
    assert search.feature_importances_ == pytest.approx(np.full(80, 2 / 81), rel=0.5)


@pytest.mark.parametrize("n_features", [70, 300])
def test_features_that_no_filter_would_notice_have_their_importance(n_features):
    """The last feature is unrelated to the target, and cancels the noise in the one before it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, n_features))
    y = X[:, -2] + 0.15 * X[:, :60].sum(axis=1)
    X[:, -2] += X[:, -1]
    search = quick(FSPLSearchRegressor, "ridge", ensemble=False).fit(X[:1500], y[:1500])
    model = Ridge().fit(X[:1500], y[:1500])
    expected = permutation_importance(model, X[1500:], y[1500:], n_repeats=1, random_state=0)
    importances = search.feature_importances_
    assert importances[-2:] == pytest.approx(expected.importances_mean[-2:], rel=0.25)
    assert importances[:60].min() > 0
    assert importances[:60].mean() == pytest.approx(expected.importances_mean[:60].mean(), rel=0.25)
    assert np.abs(importances[60:-2]).max() < 0.005


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_halving_finds_the_few_features_that_matter_among_many(container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 200)) * (rng.random((900, 200)) < 0.5)
    y = X[:, [7, 111, 199]].sum(axis=1)
    search = FSPLTPOTRegressor(
        seeds=[Ridge(), Ridge(2.0)], mode="cold", population_size=2, generations=0, cv=2
    )
    importances = search.fit(container(X), y).feature_importances_
    assert search.support_.all()
    assert np.flatnonzero(np.abs(importances) > 0.01).tolist() == [7, 111, 199]
    assert importances[[7, 111, 199]] == pytest.approx(np.full(3, 2 / 3), rel=0.25)

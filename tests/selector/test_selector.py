"""What a user can ask of FSPLSelector."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from fspl_tpot import PAPER_PIPELINES, FSPLSelector
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.target import encode_target
from fspl_tpot.data.weights import repeated_positions, with_weights


@pytest.fixture
def halves():
    """Column 0 decides in the first half of the rows, and column 1 in the second."""
    X = np.random.default_rng(0).normal(size=(400, 10))
    first = np.arange(400) < 200
    return X, np.where(first, X[:, 0], X[:, 1]) > 0, first


def test_the_amount_suits_the_table():
    X = np.random.default_rng(0).normal(size=(400, 20))
    sparse_signal, spread = (FSPLSelector().fit(X, X[:, :n].sum(axis=1) > 0) for n in (2, 20))
    assert sparse_signal.support_[:2].all()
    assert sparse_signal.support_.sum() <= 7
    assert spread.support_.sum() >= 16


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), LinearSVC()])
def test_the_users_estimator_gives_the_curve(estimator, wide):
    theirs = FSPLSelector(estimator, scoring="accuracy", cv=KFold(2), encode=True).fit(*wide)
    expected = cross_val_score(estimator, *wide, cv=KFold(2)).mean()
    assert theirs.curve_["score"].iloc[-1] == pytest.approx(expected)
    assert not hasattr(estimator, "classes_")


def test_an_estimator_gets_the_users_labels(mixed):
    estimator = LogisticRegression(class_weight={"leaves": 2, "stays": 1})
    assert FSPLSelector(estimator, cv=2).fit(*mixed).curve_["score"].max() > 0.8


def test_the_task_is_inferred_or_given(wide):
    grades = np.digitize(wide[0][:, 9], [-1, 0, 1])
    selectors = (FSPLSelector(k=1), FSPLSelector(task="regression", k=1), FSPLSelector(Ridge()))
    tasks = [selector.fit(wide[0][:, 7:10], grades).task_ for selector in selectors]
    assert tasks == ["classification", "regression", "regression"]
    assert "regression" in selectors[1].explain()


@pytest.mark.parametrize("order", ["groups", "times", "splitter"])
def test_folds_respect_groups_and_time(order, wide):
    X, y = wide[0][:, :6].copy(), wide[1]
    X[:, 5] = moments = np.arange(200) // 10
    sides = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            self.seen_ = set(X[:, -1])
            return super().fit(X, y)

        def predict_proba(self, X):
            sides.append((self.seen_, set(X[:, -1])))
            return super().predict_proba(X)

    selector = FSPLSelector(Spy(), always_keep=[5])
    if order == "splitter":
        selector.set_params(cv=TimeSeriesSplit(3)).fit(X, y)
    else:
        selector.fit(X, y, **{order: moments})
    assert sides
    for train, test in sides:
        assert train.isdisjoint(test) if order == "groups" else max(train) < min(test)


def test_limits_hold_together(mixed):
    selector = FSPLSelector(max_features=3, always_keep=["customer", "noise"]).fit(*mixed)
    assert set(selector.get_feature_names_out()) - {"plan", "age"} == {"customer", "noise"}
    assert selector.support_.sum() == 3
    stages = selector.columns_["stage"]
    assert stages[["customer", "noise"]].tolist() == ["always_keep"] * 2
    assert {stages["plan"], stages["age"]} == {"kept", "max_features"}
    assert selector.transform(mixed[0]).shape == (180, 3)


@pytest.mark.parametrize("most", [2, 0.03])
def test_max_features_keeps_the_best(most, wide):
    kept = FSPLSelector(max_features=most, cv=2).fit(*wide).support_
    assert kept.sum() == kept[:4].sum() == 2


def test_without_time_the_evidence_decides(wide):
    rushed, calm = (FSPLSelector(max_time_mins=minutes, cv=2).fit(*wide) for minutes in (1e-9, 10))
    assert rushed.curve_.empty
    assert not calm.curve_.empty
    assert rushed.support_[:4].sum() >= 2


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("light", [0, 0.05])
def test_sample_weight_says_which_rows_count(halves, light, container):
    X, y, first = halves
    for column, heavy in enumerate([first, ~first]):
        weights = np.where(heavy, 1, light)
        selector = FSPLSelector(max_features=1, cv=2).fit(container(X), y, sample_weight=weights)
        assert selector.get_support(indices=True).tolist() == [column]


def test_class_weight_says_which_classes_count():
    y = np.repeat(["a", "b", "rare", "scarce"], [200, 200, 15, 15])
    X = np.random.default_rng(0).normal(size=(430, 6))
    X[:, 0] += 3 * (y == "a")
    X[:, 1] += 6 * (y == "rare") - 6 * (y == "scarce")
    kept = [
        FSPLSelector(max_features=1, class_weight=weights, cv=2).fit(X, y).support_.argmax()
        for weights in (None, "balanced", {"rare": 20, "scarce": 20})
    ]
    assert kept == [0, 1, 1]


def test_a_method_without_weights_gets_repeated_rows():
    def counts(weights):
        return np.bincount(repeated_positions(with_weights(target, weights))).tolist()

    target = encode_target([0, 1, 0, 1, 0], 5)
    assert counts([0.1] * 5) == [1] * 5
    assert counts([7, 7, 0, 21, 7]) == [1, 1, 0, 3, 1]


def test_the_papers_pipelines_are_a_named_set(wide):
    selector = FSPLSelector(candidates=PAPER_PIPELINES, cv=2).fit(*wide)
    assert set(selector.recommendation_.pipelines) < set(PAPER_PIPELINES)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"max_features": 0}, {}, "max_features"),
        ({"max_features": 1, "always_keep": ["age", "plan"]}, {}, "names 2 columns"),
        ({"always_keep": "agee"}, {}, "'agee'"),
        ({"max_time_mins": 0}, {}, "max_time_mins"),
        ({"scoring": "best"}, {}, "'best'"),
        ({"estimator": Ridge(), "task": "classification"}, {}, "Ridge is for the other"),
        ({"encode": "no"}, {}, "encode must be True or False"),
        ({"max_features": True}, {}, "max_features must be"),
        ({"max_time_mins": "1"}, {}, "max_time_mins must be"),
        ({"fdr": 10}, {}, "fdr must be between 0 and 1"),
        ({"fdr": 0.1, "tolerance": 0.01}, {}, "tolerance cannot be set too"),
        ({"fdr": 0.1, "model": "missing.json"}, {}, "model cannot be set too"),
        ({"tolerance": -1}, {}, "tolerance must be"),
        ({"tolerance": 0.1, "k": 1}, {}, "needs cross-validation"),
        ({"feature_groups": {"a": ["agee"]}}, {}, "group 'a' has 'agee'"),
        ({"feature_groups": {"a": ["age"], "b": ["age"]}}, {}, "'age' is in more than one"),
        ({"costs": {"age": -1}}, {}, "cost of 'age' must be"),
        ({"costs": {"bureau": 1}}, {}, "costs has 'bureau'"),
        ({"feature_groups": {"a": ["age", "plan"]}, "costs": {"age": 2}}, {}, "Name the group"),
        ({"candidates": []}, {}, "candidates"),
        ({}, {"sample_weight": [1, 2]}, "180 rows"),
        ({}, {"sample_weight": [-1] * 180}, "negative"),
        ({}, {"times": [1, 2]}, "180 rows"),
        ({}, {"times": ["1/2/2024"] * 180}, "day and month can be confused"),
    ],
)
def test_bad_options(options, arguments, message, mixed):
    with pytest.raises(ValueError, match=message):
        FSPLSelector(**options).fit(*mixed, **arguments)


def test_a_feature_that_must_stay_is_not_lost_in_encoding(mixed):
    X = mixed[0].assign(order_id=np.arange(1840, 2020))
    with pytest.warns(UserWarning, match="identifier: .*'order_id'.* always_keep"):
        assert "order_id" in FSPLSelector(k=1).fit(X, mixed[1]).set_aside_
    selector = FSPLSelector(always_keep=["order_id"], encode=True, k=1)
    encoded = selector.set_output(transform="pandas").fit_transform(X, mixed[1])
    assert encoded["order_id"].tolist() == X["order_id"].tolist()


def test_folds_may_be_masks(wide):
    test = np.arange(200) % 2 == 0
    by_mask, by_position = (
        FSPLSelector(cv=[fold]).fit(*wide).curve_
        for fold in ((~test, test), (np.flatnonzero(~test), np.flatnonzero(test)))
    )
    assert by_mask.equals(by_position)


def test_each_of_forty_classes_keeps_its_marker():
    y, X = np.arange(480) % 40, np.random.default_rng(0).normal(size=(480, 100))
    X[np.arange(480), y] += 6
    kept = FSPLSelector(cv=2, task="classification").fit(X, y).support_
    assert kept[:40].all()
    assert kept[40:].sum() <= 2


def test_a_sample_keeps_the_rare_rows_and_weighs_them_down():
    y = np.arange(40_000) < 80
    sample = validate_input(np.random.default_rng(0).normal(size=(40_000, 2)), y).sample(2000)
    assert sample.target.values.sum() == 80
    assert np.average(sample.target.values, weights=sample.target.weights) == pytest.approx(0.002)

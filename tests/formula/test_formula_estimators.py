import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fspl_tpot import FSPLFormulaClassifier, FSPLFormulaRegressor, FSPLFormulaSurvival
from fspl_tpot.data.cox import fit_cox
from fspl_tpot.data.target import SURVIVAL, Target
from fspl_tpot.terms.kinds import Bend, Level, Linear, Logarithm, Missing
from fspl_tpot.terms.logistic import class_indicators, fit_logistic, log_normalisers
from fspl_tpot.terms.models import CoxModel

WEIGHTS_ARE_NOT_REPEATS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "not the same as repeating rows"
    for kind in ("dense", "sparse")
}


def table(n_rows=200, n_features=30, seed=0):
    """Independent features, and noise for a target."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("f")
    return X, rng.normal(size=n_rows)


def survival_target(log_risks, seed=1):
    rng = np.random.default_rng(seed)
    times = rng.exponential(np.exp(-np.asarray(log_risks)))
    ends = rng.exponential(3, len(times))
    return pd.DataFrame({"time": np.minimum(times, ends), "event": times <= ends})


def kinds_of_terms(fitted, name):
    return [type(term) for term in fitted._formula.terms if term.feature.name == name]


@pytest.mark.filterwarnings("ignore::fspl_tpot.NoSignalWarning")
@parametrize_with_checks(
    [FSPLFormulaClassifier(max_features=2, cv=None), FSPLFormulaRegressor(max_features=2, cv=None)],
    expected_failed_checks=lambda _: WEIGHTS_ARE_NOT_REPEATS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_features", [15, 500])
@pytest.mark.parametrize("task", ["classes", "numbers", "survival"])
def test_noise_does_not_fill_the_places_beside_three_clear_features(task, n_features):
    X, noise = table(300, n_features)
    signal = X["f3"] - X["f7"] + X["f11"]
    estimator, y = {
        "classes": (FSPLFormulaClassifier, signal + noise > 0),
        "numbers": (FSPLFormulaRegressor, signal + noise),
        "survival": (FSPLFormulaSurvival, survival_target(signal)),
    }[task]
    fitted = estimator(cv=None).fit(X, y)
    assert sorted(fitted.selected_columns_) == ["f11", "f3", "f7"]
    assert [type(term) for term in fitted._formula.terms] == [Linear] * 3


@pytest.mark.parametrize("seed", range(2))
def test_clear_features_are_known_even_if_noise_would_separate_the_classes(seed):
    X, _ = table(200, 1000, seed)
    y = np.arange(200) >= 100
    X.loc[y, ["f10", "f20", "f30"]] += 1.2
    fitted = FSPLFormulaClassifier(cv=None).fit(X, y)
    assert sorted(fitted.selected_columns_) == ["f10", "f20", "f30"]


def test_a_thinly_spread_signal_takes_all_places():
    X, noise = table()
    fitted = FSPLFormulaRegressor(max_features=6, cv=None).fit(X, X.sum(axis=1) + noise)
    assert len(fitted.selected_columns_) == 6


def test_coefficients_are_in_the_users_units():
    X, noise = table(500, 5)
    y = 7 + 3 * X["f0"] - 2 * X["f1"] + 0.1 * noise
    X["f0"] = 1e6 + 1000 * X["f0"]
    X["f1"] = 1e-9 * X["f1"]
    fitted = FSPLFormulaRegressor(cv=None).fit(X, y)
    assert fitted.selected_columns_ == ["f0", "f1"]
    assert fitted._formula.coefficients[0] == pytest.approx([3e-3, -2e9], rel=0.01)
    assert fitted.score(X, y) == pytest.approx(r2_score(y, fitted.predict(X)))
    assert fitted.score(X, y) > 0.99


def test_each_feature_gets_the_terms_of_its_true_shape():
    X, noise = table(600, 8)
    is_lost = X["f5"] > 1
    y = X["f0"] + X["f1"] + 2 * X["f2"].abs() + X["f3"] + 2 * is_lost + 2 * (X["f4"] > 0.8)
    y = y + np.exp(X["f6"] / 2) + 0.3 * noise
    X["f1"] = np.exp(X["f1"])
    X["f3"] = X["f3"].mask(is_lost)
    X["f4"] = np.where(X["f4"] > 0.8, "rare", "usual")
    X["f6"] = np.exp(X["f6"] / 2)
    fitted = FSPLFormulaRegressor(cv=None).fit(X.drop(columns="f5"), y)
    assert kinds_of_terms(fitted, "f0") == [Linear]
    assert kinds_of_terms(fitted, "f1") == [Logarithm]
    assert kinds_of_terms(fitted, "f2") == [Linear, Bend]
    assert kinds_of_terms(fitted, "f3") == [Linear, Missing]
    assert kinds_of_terms(fitted, "f4") == [Level]
    assert kinds_of_terms(fitted, "f6") == [Linear]


def test_a_signal_in_the_small_difference_of_two_features_is_found():
    X, noise = table(150, 20)
    y = X["f4"] - X["f9"] + 0.1 * noise
    shared = np.random.default_rng(1).normal(size=(150, 1))
    spectrum = X + 20 * shared
    fitted = FSPLFormulaRegressor(max_features=3, cv=None).fit(spectrum[:100], y[:100])
    assert fitted.score(spectrum[100:], y[100:]) > 0.95


def test_a_raw_frame_needs_only_the_chosen_columns(mixed):
    X, y = mixed
    with pytest.warns(UserWarning, match="identifier"):
        fitted = FSPLFormulaClassifier(max_features=2, cv=None).fit(X[:130], y[:130])
    assert sorted(fitted.selected_columns_) == ["age", "plan"]
    own = X[130:][["plan", "age"]]
    probabilities = fitted.predict_proba(own)
    assert np.array_equal(probabilities, fitted.predict_proba(X[130:]))
    assert fitted.score(own, y[130:]) == pytest.approx(roc_auc_score(y[130:], probabilities[:, 1]))
    assert fitted.score(own, y[130:]) > 0.9

    fitted.set_params(scoring="accuracy")
    assert fitted.score(own, y[130:]) == pytest.approx(accuracy_score(y[130:], fitted.predict(own)))


def test_a_wild_training_value_is_clipped_to_the_stated_range():
    X, noise = table(200, 5)
    y = X["f0"] + 0.2 * noise
    X.loc[0, "f0"] = 9999
    fitted = FSPLFormulaRegressor(cv=None).fit(X, y)
    assert fitted._formula.features[0].high < 15
    assert fitted.score(X[1:], y[1:]) > 0.9


def test_several_classes_share_one_set_of_features():
    X, _ = table(300, 20)
    y = X[["f1", "f2", "f3"]].idxmax(axis=1)
    fitted = FSPLFormulaClassifier(cv=None).fit(X, y)
    assert sorted(fitted.selected_columns_) == ["f1", "f2", "f3"]
    assert len(fitted._formula.coefficients) == 3
    assert accuracy_score(y, fitted.predict(X)) > 0.95


def test_survival_probabilities_are_those_of_the_true_model():
    X, _ = table(1000, 4)
    y = survival_target(X["f0"])
    fitted = clone(FSPLFormulaSurvival(cv=None)).fit(X, y)
    times = np.array([0, 0.5, 1])
    true = np.exp(-np.outer(np.exp(X["f0"]), times))
    assert np.abs(fitted.predict_survival(X, times) - true).mean() < 0.02
    assert np.array_equal(fitted.predict_survival(X, 1), fitted.predict_survival(X, times)[:, 2])
    assert np.corrcoef(fitted.predict(X), X["f0"])[0, 1] > 0.99
    assert 0.7 < fitted.score(X, y) < 0.8
    for bad in (-1, np.nan, "soon", [[1]]):
        with pytest.raises(ValueError, match="times must be"):
            fitted.predict_survival(X, bad)


def test_survival_times_may_be_durations():
    X, _ = table(80, 3)
    y = survival_target(2 * X["f0"])
    in_days = y.assign(time=pd.to_timedelta(y["time"], unit="D"))
    expected = FSPLFormulaSurvival(cv=None).fit(X, y).predict_survival(X, [1])
    fitted = FSPLFormulaSurvival(cv=None).fit(X, in_days)
    assert fitted.predict_survival(X, [pd.Timedelta(days=1)]) == pytest.approx(expected)


def test_a_group_that_can_never_fit_is_warned_of():
    X, noise = table(80, 5)
    groups = {"panel": ["f0", "f1", "f2"]}
    estimator = FSPLFormulaRegressor(max_features=2, cv=None, feature_groups=groups)
    with pytest.warns(UserWarning, match="cannot use 'f0'.*larger than max_features"):
        estimator.fit(X, 3 * X["f0"] + X["f3"] + noise)


def test_required_features_groups_and_costs():
    X, noise = table()
    y = X["f0"] + X["f1"] + 0.5 * noise
    X["cheap"] = X["f0"] + 0.2 * X["f29"]
    fitted = FSPLFormulaRegressor(
        max_features=4,
        cv=None,
        always_keep=["f20"],
        feature_groups={"panel": ["f1", "f2"]},
        costs={"f0": 50},
    ).fit(X, y)
    assert sorted(fitted.selected_columns_) == ["cheap", "f1", "f2", "f20"]


def test_the_explanation_of_a_formula_of_noise_repeats_the_warning():
    X, noise = table(80, 4)
    estimator = FSPLFormulaRegressor(cv=3, n_repeats=1)
    with pytest.warns(UserWarning, match="better than chance"):
        estimator.fit(X, noise)
    assert "Do not rely on it." in estimator.explain()
    assert "Do not rely on it." not in estimator.fit(X, X["f0"] + noise).explain()


def test_features_without_information_get_no_term():
    X = pd.DataFrame({("a", 1): np.ones(30), ("a", 2): np.nan})
    with pytest.warns(UserWarning, match="of always_keep, because it is empty"):
        fitted = FSPLFormulaRegressor(cv=None, always_keep=[1]).fit(X, np.arange(30))
    assert fitted.selected_columns_ == []
    assert fitted.predict(X) == pytest.approx(14.5)


def test_a_copy_takes_no_place_and_is_named_as_a_substitute():
    X, noise = table(150, 10)
    X["f0 in cm"] = 2.54 * X["f0"]
    fitted = FSPLFormulaRegressor(cv=3, n_repeats=1).fit(X, X["f0"] + X["f1"] + 0.5 * noise)
    assert sorted(fitted.selected_columns_) == ["f0", "f1"]
    assert fitted.columns_.loc["f0", "substitutes"] == ("f0 in cm",)
    assert fitted.columns_.loc["f1", "substitutes"] == ()
    assert fitted.columns_["frequency"].tolist() == [1, 1]


def test_the_order_of_rows_and_columns_and_the_container_change_nothing():
    X, noise = table(80, 12)
    y = (X["f0"] + X["f1"] + noise > 0).to_numpy()
    estimator = FSPLFormulaClassifier(max_features=4, cv=None)
    expected = clone(estimator).fit(X, y).predict_proba(X)
    reversed_table = clone(estimator).fit(X.iloc[::-1, ::-1], y[::-1])
    assert reversed_table.predict_proba(X) == pytest.approx(expected)
    matrix = sparse.csr_array(X.to_numpy())
    assert clone(estimator).fit(matrix, y).predict_proba(matrix) == pytest.approx(expected)


def test_weights_decide_which_rows_count():
    X, noise = table(300, 6)
    is_heavy = np.arange(300) < 150
    y = np.where(is_heavy, X["f0"], -X["f0"]) + 0.1 * noise
    weights = np.where(is_heavy, 1, 0.01)
    fitted = FSPLFormulaRegressor(max_features=1, cv=None).fit(X, y, sample_weight=weights)
    assert fitted.score(X[is_heavy], y[is_heavy]) > 0.95


def test_a_fitted_model_holds_no_training_features():
    X, noise = table(100, 5)
    fitted = FSPLFormulaRegressor(cv=2, n_repeats=1).fit(X, X["f0"] + noise)
    stored = pickle.dumps(fitted)
    for value in X.to_numpy().ravel():
        assert value.tobytes() not in stored
        assert value.tobytes()[::-1] not in stored
    assert np.array_equal(pickle.loads(stored).predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FSPLFormulaClassifier(), "use FSPLFormulaRegressor"),
        (FSPLFormulaRegressor(max_features=0), "max_features must be"),
        (FSPLFormulaRegressor(max_features=1, always_keep=["f0", "f1"]), "always_keep names 2"),
        (FSPLFormulaRegressor(scoring="roc_auc"), "is for classes"),
        (FSPLFormulaSurvival(), "two columns"),
    ],
)
def test_bad_input_is_refused_by_name(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*table(40, 3))


@pytest.mark.parametrize("n_classes", [2, 4, 30])
def test_the_logistic_fit_is_that_of_scikit_learn(n_classes):
    X, noise = table(300, 4)
    X = X.to_numpy()
    y = pd.qcut(X[:, 0] + noise, n_classes, labels=False)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, 300)
    coefficients = fit_logistic(X, class_indicators(y, n_classes), weights, penalty=2)
    scores = coefficients[0] + X @ coefficients[1:]
    expected = LogisticRegression(C=0.5, tol=1e-8, max_iter=1000).fit(X, y, weights)
    last_class = np.exp(scores - log_normalisers(scores))[:, -1]
    assert last_class == pytest.approx(expected.predict_proba(X)[:, -1], abs=1e-3)


def test_the_baseline_hazard_is_that_of_the_cox_fit_with_ties():
    X, _ = table(100, 2)
    times, events = survival_target(X["f0"]).astype(float).round(1).to_numpy().T
    expected = fit_cox(X.to_numpy(), times, events)
    model = CoxModel(Target(np.column_stack([times, events]), SURVIVAL))
    found_times, hazards = model.baseline(expected.log_risks(X.to_numpy())[:, None])
    assert found_times == pytest.approx(expected.event_times)
    assert hazards == pytest.approx(expected.baseline_hazard)

"""``FSPLTPOTClassifier`` with the installed TPOT. Every test holds for both generations."""

import multiprocessing
import pickle
import random
import runpy
import threading

import numpy as np
import pandas as pd
import pytest
from deap import creator
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fspl_tpot import (
    FSPLSearch,
    FSPLTPOTClassifier,
    FSPLTPOTRegressor,
    VotingLearner,
    used_features,
)
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.steps import describe, seeded_pipeline, steps_of

SELECTOR = "FilterEmbeddedSelector"


def quick(**options):
    usual = {"max_time_mins": None, "generations": 1, "population_size": 7, "cv": 2}
    usual["scoring"] = "accuracy"
    return FSPLTPOTClassifier(**usual | options)


def pipelines(search, origin):
    return search.history_.query(f"origin == '{origin}'")["pipeline"].tolist()


def test_seeds_come_first_and_the_winner_takes_the_raw_frame(mixed, tmp_path, python):
    X, y = mixed
    state = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    search = quick().fit(X[:120], y[:120])
    assert (random.getstate(), np.random.get_state()[1].tolist()) == state  # noqa: NPY002
    history, best = search.history_, search.recommendation_.pipelines[0]
    assert history["origin"].tolist()[:4] == ["seed", "seed", "seed", "random"]
    assert history["origin"].iloc[-1] == "offspring"
    assert history["seconds"].is_monotonic_increasing
    assert history["pipeline"][0].startswith("VotingLearner(")
    assert history["pipeline"][1].startswith(describe([best.to_selector()]))
    assert history["score"][:3].notna().all()
    assert history["score"][0] <= search.best_score_ <= history["score"].max()
    assert {"plan", "age"} <= set(search.selected_columns_) <= set(X) - {"customer"}
    restored = pickle.loads(pickle.dumps(search))
    assert set(restored.predict(X)) == {"leaves", "stays"}
    assert restored.score(X[120:], y[120:]) == search.score(X[120:], y[120:]) > 0.8

    assert search.export(tmp_path / "best.py") == (tmp_path / "best.py").read_text()
    exported = runpy.run_path(tmp_path / "best.py")["pipeline"].fit(X[:120], y[:120])
    assert_array_equal(exported.predict_proba(X), search.predict_proba(X))
    X.join(y).to_csv(tmp_path / "t.csv", index=False)
    assert float(python("best.py", "t.csv", "churn").split()[-1]) > 0.8


def test_one_seed_gives_one_search_for_any_number_of_jobs(wide):
    one, two = (quick(n_jobs=n, population_size=5).fit(*wide) for n in (1, 2))
    scores = [search.history_.set_index("pipeline")["score"].sort_index() for search in (one, two)]
    assert scores[0].equals(scores[1])
    assert one.best_pipeline_ == two.best_pipeline_


def test_constrain_starts_every_pipeline_with_a_recommendation(wide):
    search = quick(mode="constrain", generations=3, seeds=[GaussianNB()]).fit(*wide)
    shortlist = {describe([spec.to_selector()]) for spec in search.recommendation_.pipelines}
    assert {text.split(" -> ")[0] for text in search.history_["pipeline"]} <= shortlist
    assert search.history_["pipeline"][0].endswith(") -> GaussianNB()")
    assert len(pipelines(search, "offspring")) > 10
    assert len(search.selected_columns_) < 60


def test_cold_is_tpot_alone_and_its_winner_exports(wide, tmp_path, monkeypatch, capsys):
    X, y = wide[0][:100, :8], wide[1][:100]
    search = quick(mode="cold", generations=0).fit(X, y)
    assert set(search.history_["origin"]) == {"random"}
    assert not search.history_["pipeline"].str.contains("Embedded|VotingLearner").any()
    search.export(tmp_path / "best.py")
    exported = runpy.run_path(tmp_path / "best.py")["pipeline"].fit(X, y)
    assert_array_equal(exported.predict(X), search.predict(X))
    table = pd.DataFrame(X).add_prefix("f").assign(y=np.where(y, "None", "Severe"))
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    monkeypatch.setattr("sys.argv", ["best.py", str(tmp_path / "t.csv"), "y"])
    runpy.run_path(tmp_path / "best.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.7


@pytest.mark.parametrize("mode", ["seed", "cold"])
def test_a_users_seeds_are_scored_as_they_are(wide, mode):
    X, y = wide[0][:100, :10], wide[1][:100]
    seeds = [
        make_pipeline(SelectKBest(mutual_info_classif, k=7), LogisticRegression(C=0.123)),
        make_pipeline(
            make_pipeline(make_union(PCA(2), FunctionTransformer(np.tanh)), "passthrough"),
            SelectFromModel(DecisionTreeClassifier(max_depth=3)),
            MLPClassifier((3,), max_iter=5),
        ),
    ]
    search = quick(mode=mode, seeds=seeds, cv=StratifiedKFold(2), generations=0).fit(X, y)
    assert pipelines(search, "seed")[:2] == [describe(steps_of(seed)) for seed in seeds]
    pipeline = seeded_pipeline(steps_of(seeds[1]), 0)
    with pytest.warns(UserWarning, match="Maximum iterations"):
        expected = cross_val_score(pipeline, X, y, cv=2, scoring="accuracy").mean()
    assert search.history_["score"][1] == pytest.approx(expected)
    # Had TPOT read a seed differently, it would have scored that reading as a new pipeline.
    assert len(search.history_) <= 7


def test_seeds_breed(wide):
    seeds = [
        make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage=shrinkage))
        for shrinkage in (0.123, 0.456, 0.789)
    ]
    search = quick(mode="cold", seeds=seeds, population_size=3, generations=3)
    children = pipelines(search.fit(wide[0][:80, :8], wide[1][:80]), "offspring")
    assert sum("solver='lsqr'" in text for text in children) >= 2
    assert not search.history_["error"].str.contains("has no attribute").any()  # A lost classifier.


def test_a_fitted_search_gives_seeds_and_survives_cloning(wide, fitted_search):
    search = clone(quick(search=fitted_search, generations=0)).fit(*wide)
    genes = [describe(steps_of(gene.to_tpot_pipeline())) for gene in fitted_search.hall_of_fame_]
    assert pipelines(search, "seed")[:3] == genes[:3]
    assert len(search.history_) <= 7
    with pytest.raises(NotFittedError, match="fitted FSPLSearch"):
        quick(search=FSPLSearch()).fit(*wide)


@pytest.mark.parametrize(
    ("seed", "reason"),
    [
        (make_pipeline(FunctionTransformer(lambda X: X), GaussianNB()), "<lambda> cannot be"),
        (make_pipeline(make_column_transformer(("drop", [0])), GaussianNB()), "without names"),
        (make_pipeline(StandardScaler(), Ridge()), "must be a classifier"),
        (make_pipeline(GaussianNB(), GaussianNB()), "cannot transform"),
        (LogisticRegression(class_weight={"yes": 2}), "classes are numbered"),
        (GaussianNB, "not an instance"),
    ],
)
def test_a_seed_that_cannot_be_expressed_says_why(wide, seed, reason):
    with pytest.raises(ValueError, match=rf"seeds\[1\] cannot be given to TPOT.*{reason}"):
        quick(seeds=[GaussianNB(), seed]).fit(*wide)


def test_a_seed_that_fails_is_named(wide):
    with pytest.warns(UserWarning, match=r"The seed PCA\(n_components=999\).* failed; error"):
        search = quick(seeds=[make_pipeline(PCA(999), GaussianNB())], generations=0).fit(*wide)
    assert search.score(*wide) > 0.8


def test_inside_cross_val_score_nothing_is_left_running(mixed):
    before = set(threading.enumerate()), set(multiprocessing.active_children())
    search = quick(generations=0, population_size=4, n_jobs=2)
    assert clone(search).get_params() == search.get_params()
    assert cross_val_score(search, *mixed, cv=2, error_score="raise").min() > 0.7
    with (
        pytest.raises(RuntimeError, match="The first failed with scoring: the folds gave"),
        pytest.warns(UserWarning, match="The seed"),
    ):
        search.set_params(scoring=lambda *_: np.nan).fit(*mixed)
    assert set(threading.enumerate()) <= before[0]
    assert set(multiprocessing.active_children()) <= before[1]


def test_a_fit_opens_no_network_socket(python):
    program = """
import socket, sys
def refuse(event, arguments):
    named = event in ("socket.getaddrinfo", "socket.gethostbyname")
    if named or (event in ("socket.connect", "socket.bind") and arguments[1][0] != "::1"):
        print(event)  # urllib3 binds to ::1 as it is imported, to see whether there is IPv6.
        raise OSError
sys.addaudithook(refuse)
from sklearn.datasets import load_wine
from fspl_tpot import FSPLTPOTClassifier
FSPLTPOTClassifier(generations=0, population_size=4, cv=2).fit(*load_wine(return_X_y=True))
"""
    assert python("-c", program) == ""


def test_a_slow_pipeline_is_stopped_and_does_not_hold_up_the_next(wide):
    endless = MLPClassifier(max_iter=10**9, n_iter_no_change=10**9)
    search = quick(seeds=[endless, GaussianNB()], max_eval_time_mins=1 / 60, generations=0)
    history = search.fit(*wide).history_
    assert history["error"][0].startswith("timeout")
    assert history["score"][1] > 0.8


def test_sparse_input_and_a_class_of_one_row(wide):
    y = np.where(np.arange(200) == 0, 7, wide[1])
    with pytest.warns(UserWarning, match="fewer rows"):
        search = quick(scoring="roc_auc").fit(sparse.csr_array(wide[0]), y)
    assert search.classes_.tolist() == [0, 1, 7]
    assert search.history_["score"][:3].gt(0.8).all()
    assert search.history_["score"].isna().mean() <= 0.1


def test_without_time_the_portfolios_first_learner_is_fitted(wide):
    with pytest.warns(UserWarning, match="No pipeline was scored"):
        search = FSPLTPOTClassifier(max_time_mins=1e-4).fit(*wide)
    assert search.best_pipeline_.startswith("VotingLearner(learners=")
    assert search.score(*wide) > 0.8
    with pytest.raises(RuntimeError, match="Allow more time"):
        FSPLTPOTClassifier(mode="cold", max_time_mins=1e-4).fit(*wide)


def test_ctrl_c_within_the_portfolio_gives_its_best_vote_so_far(wide):
    calls = []

    def scoring(model, X, y):
        calls.append(1)
        if len(calls) == 6:  # The dummy and the first learner have had their two folds.
            raise KeyboardInterrupt
        return np.mean(model.predict(X) == y)

    search = quick(scoring=scoring).fit(*wide)
    assert search.interrupted_
    assert search.history_["pipeline"].tolist() == [search.best_pipeline_]
    assert search.best_score_ > 0.8


class Erring(ClassifierMixin, BaseEstimator):
    """It answers a row's parity, and is wrong on the rows from ``first`` to before ``last``."""

    def __init__(self, first=0, last=0):
        self.first, self.last = first, last

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        row = X[:, 0].astype(int)
        return np.eye(2)[(row + ((self.first <= row) & (row < self.last))) % 2]


ROWS = np.arange(200)
HALVES = ROWS[ROWS % 4 < 2], ROWS[ROWS % 4 >= 2]


@pytest.mark.parametrize(("last", "highest", "winners"), [(78, 0.81, 0.8), (48, 0.96, 0.96)])
def test_only_a_clear_lead_beats_a_seed(last, highest, winners):
    config = {f"{__name__}.Erring": {"first": [40], "last": [last]}}
    search = quick(config_dict=config, cv=[HALVES, HALVES[::-1]], seeds=[Erring(40, 80)])
    search.fit(ROWS[:, None] + 0.5, ROWS % 2)
    assert search.history_["score"].max() == pytest.approx(highest)
    assert search.best_score_ == pytest.approx(winners)


def test_a_random_pipeline_is_not_protected_like_a_seed():
    X, y = make_classification(60, 6, n_informative=2, flip_y=0.3, random_state=0)
    config = {"sklearn.tree.DecisionTreeClassifier": {"max_depth": range(1, 9)}}
    for seed in range(3):
        search = quick(config_dict=config, cv=3, generations=2, random_state=seed).fit(X, y)
        assert search.best_score_ == search.history_["score"].max()


@pytest.mark.tpot(0)
def test_the_users_deap_classes_stay_as_they_were(wide, monkeypatch):
    monkeypatch.setattr(creator, "Individual", dict, raising=False)
    monkeypatch.delattr(creator, "FitnessMulti", raising=False)
    quick(generations=0, population_size=3).fit(*wide)
    assert creator.Individual is dict
    assert not hasattr(creator, "FitnessMulti")


def test_the_portfolios_vote_is_built_as_it_was_scored(levels_times_x):
    search = FSPLTPOTRegressor(generations=0, population_size=6, cv=KFold(2), max_time_mins=None)
    search.fit(*levels_times_x)
    assert search.history_["pipeline"][0] == search.best_pipeline_
    again = cross_val_score(search.fitted_pipeline_, *levels_times_x, cv=KFold(2))
    assert again.mean() == pytest.approx(search.best_score_)


@pytest.mark.parametrize("first", [[], [SelectKBest(k=10)]])
def test_a_required_column_passes_the_filters_inside_a_vote(first):
    X = np.random.default_rng(0).normal(size=(80, 40))
    y, X[:, 7] = np.arange(80) % 2, np.arange(80) // 2  # Both classes have the same column 7.
    steps = [*first, VotingLearner("linear:filter=fisher:keep=0.2")]
    assert not used_features(seeded_pipeline(steps, 0).fit(X, y))[7]
    kept = used_features(seeded_pipeline(steps, 0, [7]).fit(X, y))
    assert kept[7]
    assert kept.sum() <= 8


@pytest.mark.parametrize(
    "seed",
    [VotingLearner("linear:filter=fisher:keep=0.05"), VotingLearner(selection="fisher+none@1")],
)
def test_a_winner_that_filters_keeps_the_required_column(tmp_path, seed):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 40))).add_prefix("x")
    y, X["x7"] = np.arange(80) % 2, np.arange(80) // 2 % 5
    X["x0"] += 9 * y
    search = quick(mode="cold", seeds=[seed], generations=0, population_size=2, always_keep=["x7"])
    assert search.fit(X, y).selected_columns_ == ["x0", "x7"]
    assert search.to_sklearn().predict(X).tolist() == search.predict(X).tolist()
    search.export(tmp_path / "model.py")
    assert "always_keep" in (tmp_path / "model.py").read_text()


def test_a_seed_cannot_require_columns_that_tpot_sees_encoded(wide):
    with pytest.raises(ValueError, match="Give always_keep to the search"):
        quick(seeds=[VotingLearner(always_keep=[3])]).fit(*wide)


@pytest.mark.tpot(0)
@pytest.mark.parametrize("always_keep", [None, [7]])
def test_a_branch_may_end_in_a_step_of_tpots_own(wide, tmp_path, always_keep):
    stacking = import_tpot().builtins.StackingEstimator(GaussianNB())
    branches = make_union(make_pipeline(SelectKBest(k=2), stacking), SelectKBest(k=3))
    seed = make_pipeline(branches, clone(stacking), GaussianNB())
    config = {"sklearn.dummy.DummyClassifier": {}}
    search = quick(seeds=[seed], config_dict=config, generations=0, always_keep=always_keep)
    assert search.fit(*wide).history_["error"][0] == ""
    assert search.support_.sum() == 3 + bool(always_keep)
    assert search.to_sklearn().predict(wide[0]).tolist() == search.predict(wide[0]).tolist()
    search.export(tmp_path / "model.py")
    pipeline = runpy.run_path(str(tmp_path / "model.py"))["pipeline"].fit(*wide)
    assert pipeline.predict(wide[0]).tolist() == search.predict(wide[0]).tolist()

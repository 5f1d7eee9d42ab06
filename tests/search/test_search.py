import errno
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from fspl_tpot import LEARNERS, FSPLSearch, Learner, Range, recommend

QUICK = {name: LEARNERS[name] for name in ("tree", "lasso", "svc", "linear", "neighbors")}
#: The encoding and the scaling are learnt without weights, and a tree's leaves count rows.
WEIGHTS_ARE_NOT_REPEATS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "not the same as repeating rows"
    for kind in ("dense", "sparse")
}


def search(**options):
    return FSPLSearch(
        **{"population_size": 8, "generations": 3, "cv": 2, "learners": QUICK, **options}
    )


def trace(fitted):
    results = fitted.cv_results_
    return (
        [*map(str, results["gene"])],
        results["mean_test_score"].astype(str).tolist(),
        fitted.best_gene_,
    )


class Broken(GaussianNB):
    def fit(self, X, y):
        raise ArithmeticError("out of order")


class Deadly(GaussianNB):
    def fit(self, X, y):
        os._exit(1)


class Slow(GaussianNB):
    def fit(self, X, y):
        sum(range(10**18))  # Compiled code, which no signal interrupts.


@pytest.mark.filterwarnings("ignore:These classes have fewer rows")
@parametrize_with_checks(
    [search(population_size=2, generations=0, use_recommendation=False, max_eval_time_mins=None)],
    expected_failed_checks=lambda _: WEIGHTS_ARE_NOT_REPEATS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_raw_frame_with_text_labels(mixed):
    X, y = mixed
    fitted = search(ensemble=False, learners=None, generations=1).fit(X[:120], y[:120])
    assert fitted.ensemble_ is None
    assert fitted.score(X[120:], y[120:]) == fitted.best_estimator_.score(X[120:], y[120:]) > 0.8
    assert {"plan", "age"} <= set(fitted.selected_columns_) <= set(X) - {"customer"}
    cv = StratifiedKFold(2, shuffle=True, random_state=0)
    again = cross_val_score(fitted.best_estimator_, X[:120], y[:120], cv=cv).mean()
    assert fitted.best_score_ == pytest.approx(again)
    results = pd.DataFrame(fitted.cv_results_)
    assert results.loc[fitted.best_index_, "gene"] == fitted.best_gene_ == fitted.hall_of_fame_[0]
    assert results.loc[fitted.best_index_, "rank_test_score"] == 1
    assert sum(fitted.logbook_.select("nevals")) == len(results)


def test_the_first_population_holds_the_recommendation(wide):
    best = recommend(*wide).pipelines[0]
    expected = f"{best.filter}(keep={best.keep}) -> {best.embedded}(strength=1.0)"
    fitted = search(generations=0, population_size=12).fit(*wide)
    assert expected in fitted.history_.query("origin == 'seed'")["pipeline"].tolist()
    cold = search(generations=0, use_recommendation=False).fit(*wide)
    assert cold.recommendation_ is None
    assert expected not in trace(cold)[0]


@pytest.mark.parametrize("selection", ["tournament", "proportional"])
def test_the_population_improves_and_keeps_its_best(wide, selection):
    options = {"selection": selection, "use_recommendation": False, "population_size": 12}
    log = search(generations=6, scoring="neg_log_loss", **options).fit(*wide).logbook_
    assert log.select("max") == sorted(log.select("max"))
    assert log[-1]["mean"] > log[0]["mean"]


def test_one_seed_gives_one_result(wide):
    state = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = search().fit(*wide)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == state  # noqa: NPY002
    random.random()
    assert trace(search(n_jobs=2).fit(*wide)) == trace(first)
    assert trace(search(random_state=1).fit(*wide)) != trace(first)


def test_a_flat_mean_stops_it(wide):
    fitted = search(generations=50, patience=2, scoring=lambda *_: 0.5).fit(*wide)
    assert (fitted.stop_reason_, len(fitted.logbook_)) == ("patience", 3)


def test_the_time_limit_stops_it(wide):
    fitted = search(generations=10**6, patience=None, max_time_mins=0.05).fit(*wide)
    assert fitted.stop_reason_ == "time"
    assert fitted.score(*wide) > 0.8


def test_a_learner_is_added_with_one_entry_and_gets_probabilities(wide):
    ridge = Learner(RidgeClassifier, parameters={"alpha": Range(0.1, 10, default=1, scale="log")})
    fitted = search(learners={"ridge": ridge}).fit(*wide)
    assert "ridge(alpha=" in str(fitted.best_gene_)
    assert fitted.predict_proba(wide[0]).sum(axis=1) == pytest.approx(1)


def test_failing_and_slow_genes_score_worst_and_are_counted(wide):
    learners = {"svc": QUICK["svc"], "broken": Learner(Broken), "slow": Learner(Slow)}
    options = {"generations": 0, "population_size": 14, "max_eval_time_mins": 0.005}
    fitted = search(learners=learners, use_recommendation=False, **options).fit(*wide)
    results = pd.DataFrame(fitted.cv_results_)
    failed = results[results["mean_test_score"].isna()]
    assert len(failed) == fitted.n_failed_
    assert failed["error"].str.contains("timeout").any()
    assert failed["error"].str.contains("out of order").any()
    assert (failed["rank_test_score"] == results["rank_test_score"].max()).all()


def test_a_learner_that_kills_its_worker_fails_alone(wide):
    learners = {"svc": QUICK["svc"], "deadly": Learner(Deadly)}
    at_random = search(learners=learners, generations=0, n_jobs=2, use_recommendation=False)
    results = at_random.fit(*wide).cv_results_
    died = ["worker died" in error for error in results["error"]]
    assert died == ["deadly" in str(gene) for gene in results["gene"]]
    assert 0 < sum(died) < len(died)


def test_if_all_fail_the_error_gives_the_first_cause(wide):
    with pytest.raises(ValueError, match=r"All \d+ genes failed.*out of order"):
        search(learners={"broken": Learner(Broken)}).fit(*wide)


def test_ctrl_c_keeps_the_best_and_a_checkpoint_resumes_to_the_same_result(wide, tmp_path):
    calls, stop_at = [], None

    def scoring(model, X, y):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return np.mean(model.predict(X) == y)

    whole = search(scoring=scoring, ensemble=False).fit(*wide)
    stop_at = 26
    calls.clear()
    stopped = search(scoring=scoring, ensemble=False, checkpoint=tmp_path / "c.json").fit(*wide)
    assert stopped.stop_reason_ == "interrupted"
    n_scored = len(stopped.history_)
    assert 0 < n_scored < len(whole.history_)
    assert trace(stopped)[0] == trace(whole)[0][:n_scored]
    assert stopped.best_estimator_.score(*wide) > 0.8
    assert trace(clone(stopped).fit(*wide)) == trace(whole)
    with pytest.raises(ValueError, match="other rows"):
        clone(stopped).fit(wide[0][::-1], wide[1])


def test_a_second_search_on_one_checkpoint_is_refused(wide, tmp_path):
    refusals = []

    def scoring(model, X, y):
        if list(tmp_path.glob("*.json")) and not refusals:
            with pytest.raises(RuntimeError) as refusal:
                search(checkpoint=tmp_path / "c.json").fit(*wide)
            refusals.append(str(refusal.value))
        return 0.5

    search(scoring=scoring, generations=0, checkpoint=tmp_path / "c.json").fit(*wide)
    assert refusals[0].startswith("Another run is writing")
    assert [path.name for path in tmp_path.iterdir()] == ["c.json"]


def test_a_checkpoint_on_a_full_disk_costs_only_a_warning(wide, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="without its checkpoint.*No space") as caught:
        fitted = search(generations=0, checkpoint=tmp_path / "c.json").fit(*wide)
    assert len(caught) == 1
    assert fitted.score(*wide) > 0.8


def test_a_checkpoint_keeps_no_failure_and_serves_any_scorer(wide, tmp_path):
    stored = search(generations=0, checkpoint=tmp_path / "c.json")
    with pytest.raises(ValueError, match="timeout"):
        clone(stored).set_params(max_eval_time_mins=1e-8).fit(*wide)
    assert stored.fit(*wide).n_failed_ == 0
    assert stored.set_params(scoring=lambda *_: -5.0).fit(*wide).best_score_ == -5


@pytest.mark.parametrize(
    "labelled", [lambda y: y.astype(object), lambda y: y.astype("boolean"), lambda y: pd.cut(y, 2)]
)
def test_labels_come_back_as_they_were(wide, labelled):
    y = labelled(pd.Series(wide[1]))
    for model in (search(generations=0), recommend(*wide).pipelines[0].to_pipeline()):
        predicted = model.fit(wide[0], y).predict(wide[0]).tolist()
        assert (
            np.mean([repr(a) == repr(b) for a, b in zip(predicted, y.tolist(), strict=True)]) > 0.8
        )


def test_groups_do_not_leak():
    rng, people = np.random.default_rng(0), np.arange(300) % 12
    X, y = rng.normal(size=(12, 10))[people] + 0.3 * rng.normal(size=(300, 10)), people % 2
    memoriser = search(learners={"neighbors": LEARNERS["neighbors"]}, generations=0, cv=3)
    assert memoriser.fit(X, y).best_score_ > 0.95
    assert memoriser.fit(X, y, groups=people).best_score_ < 0.85


def test_a_scorer_sees_the_users_labels(mixed):
    scoring = make_scorer(f1_score, pos_label="leaves")
    fitted = search(scoring=scoring, generations=0).fit(*mixed)
    assert fitted.score(*mixed) == scoring(fitted, *mixed) > 0.8


def test_sparse_input_and_a_class_of_one_row(wide):
    y = np.where(np.arange(200) == 0, 7, wide[1])
    with pytest.warns(UserWarning, match="fewer rows"):
        fitted = search(learners=None, generations=0, scoring="roc_auc").fit(
            sparse.csr_array(wide[0]), y
        )
    assert (fitted.n_failed_, fitted.classes_.tolist()) == (0, [0, 1, 7])


def test_unpickles_in_a_process_with_another_deap_creator(wide):
    fitted = search(generations=0).fit(*wide)
    code = (
        "import pickle, sys; from deap import creator; creator.create('Individual', dict);"
        "model, X, y = pickle.load(sys.stdin.buffer); print(model.score(X, y))"
    )
    payload = pickle.dumps((fitted, *wide))
    output = subprocess.run(
        [sys.executable, "-c", code], input=payload, capture_output=True, check=True
    )
    assert float(output.stdout) == fitted.score(*wide)

"""What a search does with a table that is large for its time limit."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from fspl_tpot import LEARNERS, FSPLSearch, FSPLTPOTClassifier, Learner, MetaModel
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.learners.catalogue import default_learners
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search import budget
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.first_population import warm_start

X, y = np.random.default_rng(0).normal(size=(300, 2000)), np.arange(300) % 10
QUICK = {"learners": {"bayes": Learner(GaussianNB)}, "use_recommendation": False}
QUICK |= {"population_size": 2, "generations": 0}


def test_less_time_means_fewer_folds():
    data = validate_input(X, y)
    n_folds = [budget.limit_work(data, seconds).n_folds for seconds in (np.inf, 120, 24)]
    assert n_folds == [5, 3, 2]


@pytest.mark.parametrize(
    ("options", "by_row", "n_folds"),
    [
        ({}, {}, 2),
        ({"cv": 4}, {}, 4),
        ({"checkpoint": "c.json"}, {}, 5),
        ({}, {"times": np.arange(300)}, 5),
    ],
)
def test_a_given_cv_a_checkpoint_and_times_keep_their_folds(
    options, by_row, n_folds, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    search = FSPLSearch(max_time_mins=1, max_features=1, **QUICK, **options).fit(X, y, **by_row)
    assert sum(key.startswith("split") for key in search.cv_results_) == search.n_splits_ == n_folds


@pytest.mark.parametrize("ensemble", [True, False])
def test_a_long_table_starts_on_a_sample_and_ends_on_all_rows(ensemble):
    labels = np.r_[np.arange(39_996) % 3, [3] * 4]
    table = np.random.default_rng(0).normal(size=(40_000, 1)) + labels[:, None]
    search = FSPLSearch(ensemble=ensemble, scoring="neg_log_loss", **QUICK).fit(table, labels)
    first, *_, last = search.history_.itertuples()
    assert "sample_rows=5000" in first.pipeline
    assert (last.origin, "sample_rows" in last.pipeline) == ("refined", False)
    assert search.best_estimator_[-1].class_count_.sum() == 40_000
    assert search.predict_proba(table).shape == (40_000, 4)


def test_a_long_table_keeps_its_kernel_learners():
    table = np.random.default_rng(0).normal(size=(40_000, 3))
    data = validate_input(table, table[:, 0])
    limits = budget.limit_work_in_steps(data, 60)
    assert "gaussian" in default_learners((limits.first_rows, 3), data.target)
    assert (limits.row_share, limits.test_share) == (1.0, 0.5)
    assert limits.boosting_rows is None
    assert 1500 < budget.limit_work_in_steps(data, 3).boosting_rows < 20_000


def test_the_folds_of_a_long_table_test_all_rows_if_a_class_is_rare():
    table = np.random.default_rng(0).normal(size=(40_000, 3))
    data = validate_input(table, np.arange(40_000) < 100)
    assert budget.limit_work_in_steps(data, 60).test_share == 1.0


def test_only_linear_models_see_more_features_than_the_time_allows():
    data, model = validate_input(X, np.exp(X[:, 0])), MetaModel.shipped("regression")
    genes = warm_start(data, model, metric="r2", learners=LEARNERS, feature_share=0.2).portfolio
    assert {g.members[0].name for g in genes if g.voters[0][1] > 0.2} == {"ridge", "log_linear"}
    assert (0.2, "log_lightgbm") in [(g.voters[0][1], g.members[0].name) for g in genes]


@pytest.mark.parametrize(
    ("n_classes", "seconds", "expected"),
    [(50, 6, True), (2, 60, False), (50, 300, False), (50, np.inf, False)],
)
def test_many_classes_and_few_seconds_are_short_of_time(n_classes, seconds, expected):
    table = np.random.default_rng(0).normal(size=(5000, 200))
    data = validate_input(table, np.arange(5000) % n_classes, task="classification")
    limits = budget.WorkLimits(n_folds=2, feature_share=1.0, row_share=1.0, test_share=1.0)
    assert budget.is_short_of_time(data, data.split(2, 0), limits, seconds) == expected


@pytest.fixture
def short_of_time(monkeypatch):
    """Every table counts as large for its limit, though the clock leaves plenty of time."""
    monkeypatch.setattr(budget, "_WORK_PER_SECOND", 1)


@pytest.mark.parametrize(
    ("names", "max_features", "expected"),
    [
        (["lightgbm", "ridge"], None, "fisher(keep=1.0) -> ridge()"),
        (["lightgbm", "linear"], 6, "fisher(keep=0.1) -> linear(C=1.0)"),
    ],
)
def test_a_search_that_is_short_of_time_scores_a_quick_model_first(
    wide, short_of_time, names, max_features, expected
):
    learners = {name: LEARNERS[name] for name in names}
    search = FSPLSearch(learners=learners, max_features=max_features, max_time_mins=5)
    search.set_params(population_size=2, generations=0).fit(*wide)
    assert search.history_["pipeline"][0] == expected


@pytest.mark.parametrize("kind", [FSPLSearch, FSPLTPOTClassifier])
def test_the_quick_model_is_fitted_if_nothing_is_scored(wide, short_of_time, kind, monkeypatch):
    def out_of_time(self, models):
        if list(models):
            raise OutOfTime
        return []

    monkeypatch.setattr(Evaluator, "results", out_of_time)
    with pytest.warns(UserWarning, match="was scored in the time"):
        search = kind(max_time_mins=5, population_size=4).fit(*wide)
    assert "ridge" in search.explain().splitlines()[-1]
    assert search.score(*wide) > 0.8


def test_a_metric_that_needs_every_class_survives_one_that_lives_in_two_groups():
    groups = np.arange(400) // 10
    labels = np.where(np.isin(groups, [0, 39]), 2, np.arange(400) % 2)
    table = np.random.default_rng(0).normal(size=(400, 3)) + 3 * labels[:, None]
    search = FSPLSearch(cv=2, scoring="roc_auc_ovo", **QUICK).fit(table, labels, groups=groups)
    assert search.frontier_["score"].iloc[-1] > 0.99


def test_a_standard_error_from_two_folds_counts_the_rows_too():
    table = np.random.default_rng(0).normal(size=(300, 5))
    for seed in range(4):
        search = FSPLSearch(cv=2, ensemble=False, random_state=seed, **QUICK).fit(table, y % 2)
        assert search.frontier_["standard_error"].iloc[-1] > 0.018  # A coin's is 0.029.


def test_a_search_whose_genes_all_timed_out_still_ends_with_a_model(wide, monkeypatch):
    def then_out_of_time(*arguments):
        yield next(results(*arguments))
        raise OutOfTime

    results = Evaluator.results
    monkeypatch.setattr(Evaluator, "results", then_out_of_time)
    with pytest.warns(UserWarning, match="No gene was scored"):
        search = FSPLSearch(max_time_mins=5, max_eval_time_mins=1e-8).fit(*wide)
    assert search.n_failed_ == 1
    assert search.score(*wide) > 0.8
    assert search.explain().endswith(f"100%  {search.best_gene_}")


@pytest.mark.parametrize("labels", [y % 2, np.array(["no", "yes"])[y % 2]])
def test_the_best_gene_and_the_ensemble_share_one_refit(labels):
    search = FSPLSearch(**QUICK).fit(X[:, :1], labels)
    model = search.best_estimator_[-1]
    if hasattr(model, "estimators_"):  # It gives the labels back.
        model = model.estimators_[0][-1]
    assert model is search.ensemble_.estimators_[0][-1]
    assert set(search.best_estimator_.predict(X[:, :1])) == set(labels)

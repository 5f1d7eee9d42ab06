"""What a search does with a table that is large for its time limit."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from fspl_tpot import LEARNERS, FSPLSearch, Learner, MetaModel
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search.budget import affordable_folds, affordable_share
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.first_population import portfolio_genes

X, y = np.random.default_rng(0).normal(size=(300, 2000)), np.arange(300) % 10


def test_less_time_or_more_classes_mean_fewer_folds():
    data = validate_input(X, y)
    assert [affordable_folds(data, s) for s in (math.inf, 600, 200, 30, 1e-3)] == [5, 5, 3, 2, 2]
    assert affordable_folds(validate_input(X, y % 2), 200) == 5


def test_a_sparse_table_costs_what_it_stores():
    data = validate_input(sparse.csr_array(np.where(X > 3, X, 0)), y)
    assert (affordable_folds(data, 30), affordable_share(data, 30)) == (5, 1)


@pytest.mark.parametrize(
    ("options", "n_folds"), [({}, 2), ({"cv": 4}, 4), ({"checkpoint": "c.json"}, 5)]
)
def test_a_given_cv_and_a_checkpoint_keep_their_folds(options, n_folds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = {"learners": {"bayes": Learner(GaussianNB)}, "use_recommendation": False}
    search = FSPLSearch(max_time_mins=2, population_size=2, generations=0, **quick, **options)
    assert sum(key.startswith("split") for key in search.fit(X, y).cv_results_) == n_folds


def test_with_little_time_only_the_ridge_regression_sees_every_feature():
    data, model = validate_input(X, y), MetaModel.shipped()
    advice = shortlist_for(data, metric=None, model=model)

    def widest(seconds):
        genes = portfolio_genes(data, model, advice, LEARNERS, seconds)
        shares = [(g.voters[0][1], g.members[0].name) for g in genes]
        assert (1.0, "ridge") in shares
        return round(2000 * max(keep for keep, name in shares if name == "lightgbm"))

    assert [widest(seconds) for seconds in (math.inf, 10, 1)] == [2000, 460, 100]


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

"""Every entry point, on a target of numbers."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import d2_absolute_error_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fspl_tpot as fspl
from fspl_tpot.data.metrics import model_metrics
from fspl_tpot.data.target import TASKS, encode_target
from fspl_tpot.selection.embedded import EMBEDDED


@pytest.fixture
def numbers():
    """Three of 30 columns decide a price."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 30))
    return X, 5000 + 100 * (X[:, :3] @ [3, -2, 2] + rng.normal(size=240))


@pytest.fixture
def bills(mixed):
    X = mixed[0]
    return X, 30 * (X["plan"] == "pro") + X["age"].fillna(40) + X["noise"]


@parametrize_with_checks(
    [
        *map(fspl.EmbeddedRegressor, EMBEDDED),
        fspl.FSPLSearchRegressor(
            population_size=2,
            generations=0,
            cv=2,
            use_recommendation=False,
            max_eval_time_mins=None,
            learners={n: fspl.LEARNERS[n] for n in ("linear", "lasso")},
        ),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "not the same as repeating rows"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_filters_agree_with_scipy(numbers):
    X, y = numbers
    scores = fspl.filter_scores(X, y)
    for name, reference in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        assert scores[name].tolist() == pytest.approx([abs(reference(x, y)[0]) for x in X.T])
    for name in ("chi2", "su", "ig", "fisher"):
        assert set(scores[name].nlargest(3).index) == {"x0", "x1", "x2"}


def test_metrics_agree_with_scikit_learn(numbers):
    X, y = numbers
    guess = 5000 + 200 * X[:, 0]
    expected = [r2_score(y, guess), d2_absolute_error_score(y, guess)]
    assert list(model_metrics(encode_target(y, len(y)), guess[:, None]).values()) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("scoring", TASKS["regression"].learnt_metrics)
def test_a_recommendation_predicts_numbers(scoring, numbers):
    X, y = numbers
    advice = fspl.recommend(X[::2], y[::2], scoring=scoring)
    assert (advice.task, advice.scoring) == ("regression", scoring)
    pipeline = advice.pipelines[0].to_pipeline().fit(X[::2], y[::2])
    if scoring == "next_model_r2":
        pipeline = make_pipeline(pipeline[0], Ridge()).fit(X[::2], y[::2])
    assert pipeline.score(X[1::2], y[1::2]) > 0.85


@pytest.mark.parametrize("kind", [fspl.FSPLSelector, fspl.FilterEmbeddedSelector])
def test_selection_ignores_the_unit_of_the_target(kind, numbers):
    X, y = numbers
    kept, rescaled = (kind().fit(X, y * unit).get_support() for unit in (1, 2.0**-40))
    assert kept[:3].all()
    assert kept.sum() <= 15
    assert kept.tolist() == rescaled.tolist()


def test_a_model_for_the_other_task_is_refused(numbers):
    with pytest.raises(ValueError, match="is for classification"):
        fspl.recommend(*numbers, model=fspl.MetaModel.shipped())
    with pytest.raises(ValueError, match="use FSPLSearchRegressor"):
        fspl.FSPLSearch().fit(*numbers)


def test_the_search_and_its_genes(bills):
    X, y = bills
    search = fspl.FSPLSearchRegressor(population_size=8, generations=1, cv=2).fit(X[:120], y[:120])
    assert search.score(X[120:], y[120:]) > 0.9
    encoded = fspl.TableEncoder(sort=True).fit_transform(X)
    for gene in search.hall_of_fame_[:3]:
        ours, theirs = (
            make(outputs=1).fit(encoded, y).score(encoded, y)
            for make in (gene.to_pipeline, gene.to_tpot_pipeline)
        )
        assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("mode", ["seed", "constrain", "cold"])
def test_the_warm_tpot(mode, bills, tmp_path):
    X, y = bills
    search = fspl.FSPLTPOTRegressor(mode=mode, generations=1, population_size=6, cv=2)
    search.fit(X[:120], y[:120])
    assert search.score(X[120:], y[120:]) > (0.3 if mode == "cold" else 0.9)
    assert (search.history_["origin"] == "seed").any() == (mode != "cold")
    if mode == "seed":
        X.assign(bill=y).to_csv(tmp_path / "t.csv", index=False)
        search.export(tmp_path / "best.py")
        subprocess.run([sys.executable, "best.py", "t.csv", "bill"], cwd=tmp_path, check=True)


@pytest.mark.tpot(0)
def test_tpot_config(numbers):
    config = fspl.tpot_config(*numbers)
    from tpot import TPOTRegressor

    options = {"cv": 2, "random_state": 0, "disable_update_check": True, "scoring": "r2"}
    tpot = TPOTRegressor(1, 5, config_dict=config, **options).fit(*numbers)
    scores = [entry["internal_cv_score"] for entry in tpot.evaluated_individuals_.values()]
    assert np.isinf(scores).mean() <= 0.1
    assert max(scores) > 0.8


@pytest.mark.tpot(1)
def test_tpot_search_space(numbers):
    space = fspl.tpot_search_space(*numbers)
    pipelines = [space.generate(np.random.default_rng(i)).export_pipeline() for i in range(8)]
    assert max(pipeline.fit(*numbers).score(*numbers) for pipeline in pipelines) > 0.8

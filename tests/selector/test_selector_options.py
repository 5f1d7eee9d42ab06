"""tolerance, fdr, feature_groups and costs, and what the selector says of its result."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from pandas.testing import assert_frame_equal
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, make_scorer, mean_squared_error, roc_auc_score
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, LeaveOneOut
from sklearn.pipeline import make_pipeline

from fspl_tpot import FSPLSelector


@pytest.fixture(scope="module")
def fading():
    """Each of a to f matters half as much as the one before; twenty more features are noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 26)), columns=list("abcdefghijklmnopqrstuvwxyz"))
    return X, X[list("abcdef")] @ 0.5 ** np.arange(6) + 0.05 * rng.normal(size=600)


def names(selector):
    return "".join(selector.get_feature_names_out())


@pytest.mark.parametrize(("tolerance", "expected"), [(0.4, "a"), (0.1, "ab"), (0.03, "abc")])
def test_tolerance_keeps_the_smallest_set_that_is_good_enough(fading, tolerance, expected):
    selector = FSPLSelector(tolerance=tolerance).fit(*fading)
    curve = selector.curve_
    good = curve[curve["score"] >= curve["score"].max() - tolerance]
    assert names(selector) == expected
    assert curve.loc[curve["selected"], "size"].tolist() == [good["size"].min()] == [len(expected)]
    assert curve["size"].iloc[[0, -1]].tolist() == [1, 26]
    assert (curve["standard_error"] > 0).all()


def test_fdr_keeps_every_relevant_feature_and_its_copies(fading):
    X, y = fading[0].assign(A=lambda X: 2 * X["a"]), fading[1]
    selector = FSPLSelector(fdr=0.05).fit(X, y)
    assert set(names(selector)) >= set("abcdefA")
    assert selector.support_.tolist() == (selector.columns_["q_value"] <= 0.05).tolist()
    assert "estimated false discovery rate of 5%" in selector.explain()


def test_the_false_discovery_rate_holds():
    rates = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = rng.exponential(size=(200, 300))
        y = rng.random(200) < 0.3
        X[y, :30] *= 2
        kept = FSPLSelector(fdr=0.2, k=1).fit(X, y).support_
        assert kept[:30].sum() >= 20
        rates.append(kept[30:].sum() / kept.sum())
    assert 0.03 < np.mean(rates) <= 0.2


def test_a_group_is_kept_or_dropped_whole(fading):
    groups = {"useful": ["b", "x", "y"], "useless": ["v", "w"]}
    selector = FSPLSelector(feature_groups=groups).fit(*fading)
    assert set(names(selector)) >= set("abxy")
    assert set(names(selector)).isdisjoint("vw")
    assert "group" in selector.columns_.loc["x", "reason"]
    assert set(names(selector.set_params(max_features=3).fit(*fading))) <= set("acd")


def test_a_cheap_copy_beats_its_costly_original(fading):
    X = fading[0].assign(A=fading[0]["a"] + 0.02 * fading[0]["z"])
    for costly, cheap in ("aA", "Aa"):
        kept = names(FSPLSelector(costs={costly: 10}).fit(X, fading[1]))
        assert cheap in kept
        assert costly not in kept


def test_a_costly_group_moves_down_the_order_and_is_paid_for_once(fading):
    cheap, costly = (
        FSPLSelector(feature_groups={"paid": ["b", "z"]}, costs={"paid": cost}).fit(*fading)
        for cost in (1, 1000)
    )
    assert cheap.columns_.loc["b", "rank"] == 2 < costly.columns_.loc["b", "rank"]
    assert "b" in names(costly)
    selected = costly.curve_.query("selected").iloc[0]
    assert selected["cost"] == 1000 + selected["size"] - 2


def test_the_explanation_starts_with_a_verdict_and_names_features(fading):
    selector = FSPLSelector().fit(*fading)
    verdict, caution, strongest, *rest = selector.explain().splitlines()
    score, whole = (
        selector.curve_.query("selected")["score"].item(),
        selector.curve_["score"].iloc[-1],
    )
    assert verdict.startswith(f"{selector.support_.sum()} of 26 features do")
    assert f"R² {score:.3f} against {whole:.3f}" in verdict
    assert caution.startswith("Checked: ")
    assert "neither a ridge regression nor boosted trees clearly miss the dropped ones" in caution
    assert strongest.startswith("The strongest are 'a', 'b', 'c'")
    assert selector.best_spec_.describe() in rest[-1]
    columns = selector.columns_
    assert columns["importance"].sum() == pytest.approx(1)
    assert columns["importance"].idxmax() == "a"
    assert columns.loc[["a", "z"], "frequency"].tolist() == [1, 0]
    assert columns.loc["z", "reason"] == "does no better than shuffled copies of itself"


def test_jobs_change_nothing(wide):
    one, two = (FSPLSelector(scoring="f1", n_jobs=jobs).fit(*wide) for jobs in (1, 2))
    assert_frame_equal(one.curve_, two.curve_)
    assert_frame_equal(one.columns_, two.columns_)


def test_the_unit_of_an_error_does_not_matter(fading):
    scoring = make_scorer(mean_squared_error, greater_is_better=False)
    small, large = (
        FSPLSelector(scoring=scoring).fit(fading[0], fading[1] * unit) for unit in (2**-10, 8)
    )
    assert names(small) == names(large)
    assert (small.curve_["score"] * 2**26).tolist() == pytest.approx(large.curve_["score"].tolist())


def test_an_estimator_that_takes_categories_gets_the_native_frame(mixed):
    seen = []

    class Spy(LGBMClassifier):
        def fit(self, X, y):
            seen.append(X)
            return super().fit(X, y)

    selector = FSPLSelector(Spy(n_estimators=5, verbose=-1, n_jobs=1), always_keep=["plan"])
    selector.fit(mixed[0][["plan", "age", "noise"]], mixed[1])
    assert seen
    assert all(X["plan"].dtype == "category" for X in seen)


def test_a_scorer_gets_the_raw_rows_and_a_bare_metric_is_refused(mixed):
    def mean_age(estimator, X, y):
        return X["age"].mean()

    selector = FSPLSelector(scoring=mean_age).fit(*mixed)
    assert selector.curve_["score"].iloc[0] == pytest.approx(mixed[0]["age"].mean(), rel=0.01)
    with pytest.raises(ValueError, match="make_scorer"):
        FSPLSelector(scoring=brier_score_loss).fit(*mixed)


def test_a_log_error_works_on_positive_prices(fading):
    selector = FSPLSelector(scoring="neg_root_mean_squared_log_error")
    assert "a" in names(selector.fit(fading[0], np.exp(2 * fading[1])))


def test_groups_are_routed_without_a_request(wide):
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FSPLSelector(cv=GroupKFold(2)))
        pipeline.fit(*wide, groups=np.arange(200) % 4)
    assert pipeline[0].curve_["score"].max() > 0.8


def test_small_classes_give_one_warning():
    X = np.random.default_rng(0).normal(size=(11, 4))
    with pytest.warns(UserWarning, match="fewer rows|No feature") as caught:
        FSPLSelector().fit(X, list("aaaaabbbbbc"))
    assert sum("fewer rows than the 5 folds" in str(w.message) for w in caught) == 1


def test_verbose_shows_progress(wide, capsys):
    for verbose in (0, 1):
        FSPLSelector(cv=2, verbose=verbose).fit(*wide)
        assert ("Selecting" in capsys.readouterr().err) == verbose


def test_labels_of_several_levels_come_back(fading):
    X = fading[0].set_axis(pd.MultiIndex.from_product([["left", "right"], range(13)]), axis=1)
    assert FSPLSelector(k=1).fit(X, fading[1]).get_feature_names_out()[0] == ("left", 0)


@pytest.mark.filterwarnings("ignore:These classes have fewer rows")
def test_log_loss_works_where_a_fold_lacks_a_class(fading):
    y = np.r_[[2, 2], fading[0]["a"][2:] > 0]
    selector = FSPLSelector(scoring="neg_log_loss", k=2).fit(fading[0], y)
    assert -0.5 < selector.curve_["score"].max() < 0
    assert "negative log loss" in selector.explain()


def test_flags_that_are_constant_in_the_first_rows_are_no_copies():
    y = np.arange(12_000) >= 6000
    X = (np.random.default_rng(0).random((12_000, 3)) < 0.3) & y[:, None]
    assert FSPLSelector(k=1).fit(X, y).support_.all()


def test_a_required_feature_replaces_its_copy(fading):
    X = fading[0].assign(twin=fading[0]["a"])
    selector = FSPLSelector(always_keep=["twin"], max_features=2, k=1).fit(X, fading[1])
    assert selector.get_feature_names_out().tolist() == ["b", "twin"]


def test_without_a_defined_score_the_evidence_decides(fading):
    selector = FSPLSelector(scoring=lambda estimator, X, y: np.nan).fit(*fading)
    assert selector.curve_.empty
    assert set(names(selector)) >= set("abcd")


@pytest.mark.parametrize("splitter", [LeaveOneOut(), LeaveOneGroupOut()])
def test_folds_of_one_class_are_scored_together(splitter):
    people = np.arange(24) // 3
    X = np.random.default_rng(0).normal(size=(24, 4)) + 5 * np.outer(people % 2, [1, 0, 0, 0])
    selector = FSPLSelector(cv=splitter).fit(X, people % 2, groups=people)
    assert selector.curve_["score"].iloc[0] == 1


def test_an_estimator_takes_intervals_and_a_scorer_margins(fading):
    scoring = make_scorer(roc_auc_score, response_method="decision_function")
    selector = FSPLSelector(LogisticRegression(), scoring=scoring, cv=2)
    assert selector.fit(fading[0], pd.qcut(fading[1], 2)).curve_["score"].max() > 0.99


def test_no_warning_under_pandas_output_and_no_filter_left_by_threads(fading):
    with config_context(transform_output="pandas"), warnings.catch_warnings():
        warnings.simplefilter("error")
        before = warnings.filters[:]
        FSPLSelector(cv=2, encode=True).fit_transform(*fading)
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda _: FSPLSelector(cv=2).fit(*fading), range(6)))
        assert warnings.filters == before


FORK_AFTER_OPENMP = """
import numpy as np
from lightgbm import LGBMClassifier
from fspl_tpot import FSPLSelector

X = np.random.default_rng(0).normal(size=(300, 4))
model = LGBMClassifier(n_estimators=5, n_jobs=2, verbose=-1).fit(X, X[:, 0] > 0)
selector = FSPLSelector(model, cv=2, n_jobs=2, max_time_mins=1).fit(X, X[:, 0] > 0)
print(selector.curve_.score[0] > 0.9)
"""


def test_workers_run_after_openmp_was_used():
    command = [sys.executable, "-c", FORK_AFTER_OPENMP]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.stdout == "True\n", run.stderr

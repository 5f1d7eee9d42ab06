"""What is scored is what is built, converted, exported and saved."""

import copy
import pickle
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

from fspl_tpot import LEARNERS, FSPLSearch, Gene, Learner, model_report
from fspl_tpot.cli import app
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.export.script import write_script
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.learners.gene import Part
from fspl_tpot.learners.members import MemberFitter
from fspl_tpot.search.as_code import model_as_code
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import FinalModel, Refitter, as_pipeline
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.recipes import BuildOptions, gene_recipe
from fspl_tpot.selection.cache import SelectionCache

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SPACE = GeneSpace()
LINEAR = {"learners": {"linear": LEARNERS["linear"]}, "population_size": 2, "generations": 0}


def raw_table(rng, n_classes):
    n = 150
    shop = rng.integers(40, size=n)
    plan = rng.choice(["basic", "plus", "pro", None], n)
    age = rng.normal(40, 10, n).round(1)
    X = pd.DataFrame(
        {
            "shop": [f"s{i}" for i in shop],
            "plan": plan,
            "age": np.where(rng.random(n) < 0.1, np.nan, age),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, n), "D"),
            "active": rng.random(n) < 0.5,
            "noise": rng.normal(size=n),
        }
    )
    y = (plan == "basic") + age / 10 + shop % 2 + rng.normal(0, 0.5, n)
    if n_classes:
        y = np.array(["low", "high", "top"])[pd.qcut(y, n_classes, labels=False)]
    return X, y, rng.uniform(0.5, 3, n)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None]


def run_script(script):
    names = {"__name__": "script"}
    exec(script, names)
    return names


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]))
def test_every_way_to_a_genes_model_gives_the_same_predictions(seed, n_classes):
    X, y, weights = raw_table(np.random.default_rng(seed), n_classes)
    gene = SPACE.draw(random.Random(seed))
    model = gene_recipe(gene, LEARNERS)
    options = BuildOptions(seed=3)
    train = np.arange(50, 150)
    test = np.arange(50)
    class_weight = {"high": 2.5} if n_classes else None
    weighting = {"sample_weight": weights, "class_weight": class_weight}

    data = validate_input(X, y, **weighting)
    evaluator = Evaluator(data, [(train, test)], lambda _: [0.0], options=options)
    (result,) = evaluator.results([model])
    assert result.error == ""
    scored = evaluator.outputs(model)

    X_train = X.iloc[train]
    weighting["sample_weight"] = weights[train]
    cache = SelectionCache(validate_input(X_train, y[train], **weighting), seed=0)
    refitted = Refitter(cache, options, class_weight).fit(model)
    code = model_as_code(FinalModel(refitted, model, (0, 0)), options)
    script = write_script(code, refitted, None, FileFormat(), standalone=False)
    exported = run_script(script)["pipeline"].fit(X_train, y[train], weights[train])

    for built in (refitted, as_pipeline(refitted), exported):
        assert_allclose(outputs(built, X.iloc[test]), scored, atol=1e-9)
    converted = outputs(to_plain_model(refitted), X.iloc[test])
    is_equal = np.isclose(converted, scored, atol=1e-6).all(axis=1)
    if gene.is_hard and n_classes:  # A member's tie may fall the other way.
        is_tied = [
            np.diff(np.sort(outputs(m, X.iloc[test])))[:, -1] < 1e-6 for m in refitted.estimators_
        ]
        is_equal |= np.any(is_tied, axis=0)
    assert is_equal.all()


def test_a_vote_of_lightgbm_and_a_linear_model_is_built_as_it_is_scored(levels_times_x):
    members = (SPACE.default_learner("lightgbm"), SPACE.default_learner("linear"))
    gene = replace(
        Gene.simple("fisher", 1.0, "linear"), learners=members, vote=Part.of("soft", size=2)
    )
    data = validate_input(*levels_times_x)
    folds = list(KFold(2).split(data.rows))
    evaluator = Evaluator(data, folds, lambda _: [0.0], options=BuildOptions(seed=0))
    model = gene_recipe(gene, LEARNERS)
    list(evaluator.results([model]))
    predicted = cross_val_predict(gene.to_pipeline(outputs=1), *levels_times_x, cv=folds)
    assert_allclose(predicted, evaluator.outputs(model)[:, 0])


def test_the_members_read_the_table_once(mixed, monkeypatch):
    from fspl_tpot.data import encoder

    search = FSPLSearch(population_size=12, generations=0, cv=2).fit(*mixed)
    assert len(search.ensemble_.members) > 1
    calls = []
    parse = encoder.parse
    monkeypatch.setattr(encoder, "parse", lambda *given: calls.append(1) or parse(*given))
    pickle.loads(pickle.dumps(search)).predict(mixed[0])
    assert len(calls) == 1


@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("class_weight", ["balanced", {"yes": 9}])
def test_scripts_and_copies_keep_the_class_weights(ensemble, class_weight):
    X, y = make_classification(600, 5, weights=[0.9], class_sep=0.4, random_state=0)
    y = np.where(y, "yes", "no")
    search = FSPLSearch(class_weight=class_weight, ensemble=ensemble, **LINEAR).fit(X, y)
    expected = search.predict(X)
    assert (expected == "yes").sum() > 1.5 * (y == "yes").sum()
    assert (run_script(search.export())["pipeline"].fit(X, y).predict(X) == expected).all()
    standalone = run_script(search.export(standalone=True))["pipeline"].fit(X, y)
    assert np.mean(standalone.predict(X) == expected) > 0.98
    best = search.best_estimator_.predict(X)
    assert (clone(search.best_estimator_).fit(X, y).predict(X) == best).all()
    pipeline = search.best_gene_.to_pipeline(class_weight=class_weight)
    assert (pipeline.fit(X, y).predict(X) == best).all()


def test_a_script_names_the_scorer_that_was_used(wide):
    scoring = make_scorer(f1_score, pos_label=0)
    search = FSPLSearch(scoring=scoring, max_features=1, **LINEAR).fit(*wide)
    assert run_script(search.export())["SCORING"](search, *wide) == scoring(search, *wide)
    script = search.set_params(scoring=lambda *_: 0.5).fit(*wide).export()
    assert run_script(script)["SCORING"] is None
    assert "scored by '<lambda>'" in script


def test_saving_and_copying_fit_nothing(monkeypatch):
    X, y = make_classification(30, 4, random_state=0)
    learners = {"many": Learner(partial(KNeighborsClassifier, 23))}
    search = FSPLSearch(learners=learners, population_size=2, generations=0, cv=10).fit(X, y)
    with monkeypatch.context() as patched:
        patched.delattr(MemberFitter, "fit")
        saved = pickle.loads(pickle.dumps(search))
        copied = copy.deepcopy(search)
        assert "It is made of" in saved.explain()
        assert "linear" in model_report(saved, X, y).scores.index
    with pytest.raises(AttributeError, match="before you save it"):
        _ = saved.feature_importances_
    assert copied.explain() == search.explain()


@pytest.mark.parametrize("flag", ["--group", "--time"])
def test_the_commands_last_refit_gets_groups_and_times(tmp_path, monkeypatch, flag):
    X, y = make_classification(120, 4, random_state=0)
    pd.DataFrame(X).assign(unit=np.arange(120) // 4, y=y).to_csv(tmp_path / "t.csv", index=False)
    fitted_on = []
    fit = MemberFitter.fit
    monkeypatch.setattr(
        MemberFitter, "fit", lambda f, *a: fitted_on.append(f.cache.data) or fit(f, *a)
    )
    words = ["search", tmp_path / "t.csv", "--target=y", flag, "unit", "--out", tmp_path / "m"]
    result = CliRunner().invoke(app, [*map(str, words), "--population=2", "--generations=0"])
    assert result.exit_code == 0, result.output
    last = fitted_on[-1]
    units = last.groups if flag == "--group" else last.times
    assert (len(units), len(set(units))) == (120, 30)

"""``to_sklearn`` and ``export``."""

import runpy
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot import (
    LEARNERS,
    EnsembleClassifier,
    FSPLSearch,
    FSPLSearchRegressor,
    Gene,
    Learner,
    TableEncoder,
)
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.learners.gene import Part
from fspl_tpot.search.gene_space import GeneSpace

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SMALL = {"population_size": 6, "generations": 0, "cv": 2}
WITHOUT_US = "import sys; sys.modules.update(fspl_tpot=None, tpot=None, deap=None)\n"


def run_without_us(program, folder):
    command = [sys.executable, "-c", WITHOUT_US + program]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


@pytest.fixture
def untidy(mixed):
    X, y = mixed
    rng = np.random.default_rng(0)
    return X.assign(
        plan=" " + X["plan"],
        code=pd.Categorical(rng.choice([1.0, 2.0, 30.0, np.nan], len(X))),
        zone=rng.choice(["007", "7", "NA", "x", "TRUE"], len(X)),
        wait=pd.to_timedelta(rng.choice([5, 60, 600, np.nan], len(X)), "s"),
        joined=X["joined"].mask(X["noise"] > 1),
        renewed=X["joined"].dt.strftime("%d/%m/%Y").to_numpy()[::-1],
    ), y


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_converts_exactly(untidy, name, n_classes):
    X, y = untidy
    y = {0: X["noise"] + (y == "stays"), 2: y, 3: y.mask(X["noise"] > 0.5, "unsure")}[n_classes]
    gene = Gene.simple("su", 0.9, name, **GeneSpace().default_learner(name).values)
    ours = gene.to_pipeline(outputs=int(not n_classes)).fit(X[:90], y[:90])
    plain = to_plain_model(ours)
    selected = X.loc[:, ours[0].support_].iloc[:, ::-1]
    assert_allclose(outputs(plain, selected), outputs(ours, X), atol=1e-6)
    if n_classes:
        assert_array_equal(plain.predict(selected), ours.predict(X))


@pytest.mark.parametrize("vote", ["hard", "soft"])
def test_votes_and_calibration_convert_for_a_table_without_names(wide, vote):
    X, y = sparse.csr_array(wide[0]), wide[1] + (wide[0][:, 0] > 1)
    members = tuple(map(GeneSpace().default_learner, ["linear", "svc", "kernel_svc"]))
    gene = Gene((Part.of("su", keep=0.2),), Part.of("vote", size=1), members, Part.of(vote, size=3))
    pairs = [("a", gene.to_pipeline()), ("b", Gene.simple("ig", 0.1, "linear", C=1).to_pipeline())]
    ensemble = EnsembleClassifier(pairs, weights=[1, 2], member_powers=[0.5, 2], power=1.3)
    ours = Pipeline([("ensemble", ensemble)]).fit(X, y)
    assert_allclose(to_plain_model(ours).predict_proba(wide[0]), ours.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_model_and_the_script_run_without_this_package(untidy, task, tmp_path):
    X, y = untidy
    X = X.drop(columns="wait")
    if task == "regression":
        y = (X["noise"] + 3 * (y == "stays")).rename("churn")
        search = FSPLSearchRegressor(scoring="neg_mean_absolute_error", **SMALL).fit(X, y)
    else:
        y = y.replace("stays", "None")
        search = FSPLSearch(scoring="f1", **SMALL).fit(X, y)
    joblib.dump((search.to_sklearn(), X[search.selected_columns_], y), tmp_path / "m.joblib")
    search.export(tmp_path / "best.py", standalone=True)
    X.join(y).to_csv(tmp_path / "t.csv", index=False)
    printed = run_without_us(
        """
import joblib, runpy
model, X, y = joblib.load("m.joblib")
sys.argv = ["best.py", "t.csv", "churn"]
refitted = runpy.run_path("best.py", run_name="__main__")["pipeline"].fit(X, y)
joblib.dump([getattr(m, "predict_proba", m.predict)(X) for m in (model, refitted)], "found")
""",
        tmp_path,
    )
    converted, refitted = joblib.load(tmp_path / "found")
    assert_allclose(converted, outputs(search, X), atol=1e-6)
    assert np.abs(refitted - converted).mean() < 0.1 * converted.std()
    name, score = printed.split()[-2:]
    assert name == f"{search.scoring}:"
    assert float(score) > (0.8 if task == "classification" else -1)


@pytest.mark.parametrize("ensemble", [True, False])
def test_the_usual_script_fits_the_same_model(mixed, ensemble, tmp_path):
    learners = {name: LEARNERS[name] for name in ("linear", "svc", "rank_kernel_svc")}
    options = {"use_recommendation": ensemble, "ensemble": ensemble, "random_state": 3}
    search = FSPLSearch(learners=learners, **SMALL, **options).fit(*mixed)
    search.export(tmp_path / "best.py")
    again = runpy.run_path(tmp_path / "best.py")["pipeline"].fit(*mixed)
    assert_allclose(again.predict_proba(mixed[0]), search.predict_proba(mixed[0]))


class Mine(GaussianNB):
    pass


def test_what_cannot_be_converted_is_named(wide):
    search = FSPLSearch(learners={"mine": Learner(Mine)}, **SMALL).fit(*wide)
    with pytest.raises(ValueError, match=r"Mine from .* cannot be converted"):
        search.to_sklearn()
    with pytest.raises(ValueError, match=r"\['mine'\] are your own"):
        search.export()


def test_a_log_linear_model_stops_at_the_largest_target_and_so_does_its_export():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.exp(X[:, 0])
    ours = Gene.simple("fisher", 1.0, "log_linear", C=1.0).to_pipeline(outputs=1).fit(X, y)
    for model in (ours, to_plain_model(ours)):
        assert_allclose(model.predict(np.array([[0.0, 0, 0], [6, 0, 0]])), [1, y.max()], rtol=0.02)


def test_members_that_order_their_columns_differently_convert_exactly(untidy):
    X, y = untidy
    members = [
        (f"sort_{sort}", make_pipeline(TableEncoder(sort=sort), GaussianNB()))
        for sort in (True, False)
    ]
    ours = EnsembleClassifier(members).fit(X, y)
    sorted_encoder, plain_encoder = (member[0] for member in ours.estimators_)
    assert sorted_encoder.source_.tolist() != plain_encoder.source_.tolist()
    assert_allclose(to_plain_model(ours).predict_proba(X), ours.predict_proba(X), atol=1e-6)

"""Store a sample of everything that a release's users can pickle, with its answers.

Run it once for each release, with the extra `tpot`, from the root of a checkout of that release:

    PYTHONPATH=. OMP_NUM_THREADS=1 python tests/released/make_fixtures.py COMMIT
"""

import io
import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import cases
import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import fspl_tpot as ft
from fspl_tpot.cli import app

RELEASE = sys.argv[1]
FIXTURES = Path(__file__).parents[1] / "fixtures"
OUT = FIXTURES / f"released-{RELEASE}"
CLASSIFICATION, REGRESSION = cases.TASKS
#: Few trees and narrow networks keep the files small.
SMALL = {"leaf": 10, "depth": 2, "width": 8, "leaves": 4}


def fspl(*words):
    result = CliRunner().invoke(app, [str(word) for word in words])
    assert result.exit_code == 0, result.output
    return result.stdout


def gene(name):
    values = {key: SMALL.get(key, one.default) for key, one in ft.LEARNERS[name].parameters.items()}
    return ft.Gene.simple("guided", 0.8, name, **values)


def search(task, names=("linear", "lightgbm", "laplacian", "rank_linear"), **options):
    make = ft.FSPLSearchRegressor if task == REGRESSION else ft.FSPLSearch
    learners = {name: ft.LEARNERS[name] for name in names}
    return make(**{"population_size": 8, "generations": 1, "cv": 2, "learners": learners} | options)


def tpot(task, **options):
    """Its first population is the seeds, so the winner needs neither TPOT nor XGBoost."""
    regresses = task == REGRESSION
    vote = (ft.AveragingLearner if regresses else ft.VotingLearner)("lightgbm+rank_laplacian+svc")
    first = ft.FilterEmbeddedSelector(filter="fisher", keep=0.8, task=task)
    seeds = [make_pipeline(first, Ridge() if regresses else LogisticRegression()), vote]
    make = ft.FSPLTPOTRegressor if regresses else ft.FSPLTPOTClassifier
    return make(seeds=seeds, population_size=2, generations=0, cv=2, **options)


def mixed_vote():
    """One member takes categories as they are, and the other needs numbers."""
    slots = gene("lightgbm").to_dict()
    slots["learners"] += gene("linear").to_dict()["learners"]
    slots["vote"] = ["soft", {"size": 2}]
    return ft.Gene.from_dict(slots)


def estimators(task):
    """Each one's name, its kind of table, and the unfitted estimator."""
    regresses = task == REGRESSION
    yield "selector", "mixed", ft.FSPLSelector()
    yield "selector-encoded", "coded", ft.FSPLSelector(encode=True)
    yield "selector-fdr", "numeric", ft.FSPLSelector(fdr=0.1)
    yield "selector-paper", "sparse", ft.FSPLSelector(candidates=ft.PAPER_PIPELINES)
    stepwise = {"filter": "permutation", "embedded": "guided", "keep": 3, "encode": True}
    yield "stepwise", "coded", ft.FilterEmbeddedSelector(**stepwise)
    yield "search", "mixed", search(task, scoring=None if regresses else "f1")
    yield "search-coded", "coded", search(task, max_features=3)
    yield "search-single", "sparse", search(task, ensemble=False)
    yield "tpot", "mixed", tpot(task, warm_start=True)
    yield "tpot-ensemble", "coded", tpot(task, ensemble=True)
    members = [(name, gene(name).to_pipeline(outputs=int(regresses))) for name in ft.LEARNERS]
    ensemble = ft.EnsembleRegressor(members, margin=0.0) if regresses else None
    yield "every-learner", "coded", ensemble or ft.EnsembleClassifier(members, power=1.2)
    vote = ft.AveragingLearner if regresses else ft.VotingLearner
    yield "vote", "numeric", vote("laplacian+kernel_svc:weight=2", selection="su+svc@0.5")
    yield "gene-vote", "coded", mixed_vote().to_pipeline(outputs=int(regresses))
    yield "merged", "mixed", ft.MergedFilterSelector(continuous=regresses, encode=True)
    yield "embedded", "numeric", (ft.EmbeddedRegressor if regresses else ft.EmbeddedClassifier)()
    yield "search-frontier", "numeric", search(task, ["linear", "ridge"], population_size=16)
    formula = ft.FSPLFormulaRegressor if regresses else ft.FSPLFormulaClassifier
    yield "formula", "mixed", formula(max_features=4, n_repeats=1)
    yield "formula-dated", "dated", formula(n_repeats=1)
    yield "selector-dated", "dated", ft.FSPLSelector(encode=True)
    yield "search-dated", "dated", search(task, ["linear", "formula", "lightgbm"], generations=0)
    sampled = ft.Gene.simple("formula", 0.5, "linear", C=1.0, sample_rows=40)
    yield "gene-sampled", "numeric", sampled.to_pipeline(outputs=int(regresses))


def models():
    """Each model's name, its kind of table, its task, and the fitted model."""

    def fit(name, kind, model, task=CLASSIFICATION):
        return name, kind, task, model.fit(*cases.table(kind, task)[:2])

    for task in cases.TASKS:
        for name, kind, model in estimators(task):
            yield fit(f"{name}-{task}", kind, model, task)
        X, y, _, _ = cases.table("mixed", task)
        yield f"recommendation-{task}", "mixed", task, ft.recommend(X, y)
        groups = {"dates": ["joined", "renewed"]}
        selector = ft.FSPLSelector(feature_groups=groups, costs={"dates": 3}, always_keep=["age"])
        yield f"report-{task}", "mixed", task, ft.selection_report(X, y, selector=selector)
        X, y, X_test, y_test = cases.table("numeric", task)
        fitted = search(task, ["linear", "ridge"], population_size=16).fit(X, y)
        yield f"search-smaller-{task}", "numeric", task, fitted.with_max_features(2)
        yield f"model-report-{task}", "numeric", task, ft.model_report(fitted, X_test, y_test)
    X, y, _, _ = cases.table("numeric", REGRESSION)
    survival = pd.DataFrame({"time": y - y.min(), "event": X[:, 1] > -1})
    several = pd.DataFrame({"amount": y, "is_high": X[:, 2] > 0})
    yield "selector-survival", "numeric", REGRESSION, ft.FSPLSelector().fit(X, survival)
    yield "formula-survival", "numeric", REGRESSION, ft.FSPLFormulaSurvival().fit(X, survival)
    # LightGBM averages its folds only if it has a hundred rows to stop early on.
    averaged = ft.Gene.simple("fisher", 1.0, "lightgbm", learning_rate=0.3, leaves=2, folds=2)
    twice = averaged.to_pipeline(outputs=1).fit(np.vstack([X, X + 0.1]), np.r_[y, y])
    yield "gene-folds", "numeric", REGRESSION, twice
    yield "selector-several", "numeric", REGRESSION, ft.FSPLSelector().fit(X, several)
    yield fit("search-balanced", "mixed", search(CLASSIFICATION, class_weight="balanced"))
    yield fit("search-single-labels", "mixed", search(CLASSIFICATION, ensemble=False))
    yield fit("encoder", "coded", ft.TableEncoder())
    yield fit("hard-vote", "numeric", ft.VotingLearner("lightgbm+svc+linear", vote="hard"))
    yield fit("adapted", "numeric", ft.AdaptedClassifier(LinearSVC(random_state=0)))
    yield fit("search-all-learners", "numeric", search(CLASSIFICATION, ft.LEARNERS, ensemble=False))
    model = ft.MetaModel.load(FIXTURES / "meta-model-3-portfolio.json")
    yield "meta-model", "numeric", model.task, model
    yield "meta-dataset", "numeric", model.task, ft.MetaDataset.load(FIXTURES / "meta-dataset-3")


def search_files():
    """A checkpoint of each search, and the scripts that they export."""
    X, y, _, _ = cases.table("mixed", CLASSIFICATION)
    genes = search(CLASSIFICATION, checkpoint=OUT / "checkpoint.json").fit(X, y)
    genes.export(OUT / "script.txt")
    warm = tpot(CLASSIFICATION, periodic_checkpoint_folder=OUT / "tpot-checkpoint").fit(X, y)
    warm.export(OUT / "script-tpot.txt")


def command_line_model(task):
    """Save a model with ``fspl search``, and record what ``fspl predict`` makes of it."""
    X, y, X_test, _ = cases.table("mixed", task)
    path, new = OUT / f"cli-search-{task}.pkl.xz", OUT / "new-rows.csv"
    X_test.drop(columns="wait").to_csv(new, index=False)
    with tempfile.TemporaryDirectory() as folder:
        train, saved = Path(folder, "train.csv"), Path(folder, "model.joblib")
        X.drop(columns="wait").assign(y=y).to_csv(train, index=False)
        fspl("search", train, "--target=y", "--population=4", "--generations=1", "--out", saved)
        path.write_bytes(lzma.compress(saved.read_bytes()))
    flags = ["--id", "customer", *["--proba"] * (task == CLASSIFICATION)]
    predicted = pd.read_csv(io.StringIO(fspl("predict", path, new, *flags)))
    return {"flags": flags, "predictions": cases.plain(predicted)}


def pickles():
    recorded = {}
    for name, kind, task, model in models():
        # This also measures a search's importances, which are then saved with it.
        answers = cases.behaviour(model, *cases.table(kind, task)[2:])
        joblib.dump(model, OUT / f"{name}.pkl.xz", compress=("xz", 6))
        recorded[name] = {
            "class": type(model).__name__,
            "table": [kind, task],
            "parameters": list(model.get_params(deep=False))
            if hasattr(model, "get_params")
            else [],
            "answers": answers,
        }
    command_line = {task: command_line_model(task) for task in cases.TASKS}
    for path in OUT.glob("*.pkl.xz"):
        content = lzma.decompress(path.read_bytes())
        for folder in (Path.cwd(), sys.prefix, tempfile.gettempdir()):
            assert f"{folder}/".encode() not in content, f"{path.name} holds a local path."
    return {"models": recorded, "command_line": command_line}


def write(name, data):
    """Write one entry a line, so that the file is short and a search in it is useful."""

    def lines(value, depth):
        if not (isinstance(value, dict) and value and depth):
            return json.dumps(value)
        entries = (f"{json.dumps(key)}: {lines(each, depth - 1)}" for key, each in value.items())
        return "{\n" + ",\n".join(entries) + "\n}"

    (OUT / name).write_text(lines({"versions": cases.versions(), **data}, 2) + "\n")


def main():
    package = Path(ft.__file__).parent
    if subprocess.run(["git", "diff", "--quiet", RELEASE, "--", "."], cwd=package).returncode:
        sys.exit(f"The package differs from the released commit {RELEASE}.")
    OUT.mkdir(exist_ok=True)
    search_files()
    write("pickles.json", pickles())


if __name__ == "__main__":
    main()

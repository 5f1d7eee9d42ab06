"""Record the interface, the outputs and the pickles of the released code.

Run this only under the released commit, c15c959, with TPOT 0.12 installed. Under later code it
would overwrite the record with the very behaviour that the record is there to check. From the root
of a checkout of that commit, with this folder copied in:

    PYTHONPATH=. OMP_NUM_THREADS=1 python tests/released/make_fixtures.py
"""

import inspect
import io
import json
import lzma
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import cases
import joblib
import pandas as pd
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import fspl_tpot as ft
from fspl_tpot.cli import app

RELEASE = "c15c959"
OUT = cases.FIXTURES / f"released-{RELEASE}"
CLASSIFICATION, REGRESSION = cases.TASKS
#: Methods that may be inherited. scikit-learn decides their parameters, so only names are kept.
INHERITED = {
    *("get_params", "set_params", "set_output", "score", "get_support", "get_feature_names_out"),
    *("transform", "fit_transform", "inverse_transform"),
}
FRAMES = {
    "FSPLSelector": ["columns_", "race_"],
    "FSPLSearch": ["cv_results_"],
    "FSPLSearchRegressor": ["cv_results_"],
    "FSPLTPOTClassifier": ["history_"],
    "FSPLTPOTRegressor": ["history_"],
    "Recommendation": ["to_frame"],
    "SelectionReport": ["columns", "scores"],
    "MetaDataset": ["tables", "scores", "features"],
}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("fspl_tpot")


def interface():
    signatures, instances = {}, {}
    for name in ft.__all__:
        thing = getattr(ft, name)
        if not callable(thing) or name == "LeakWarning":
            continue
        signatures[name] = cases.parameters(thing)
        if not inspect.isclass(thing):
            continue
        fitted = cases.instance(name)
        attributes = {each for each in vars(fitted) if not each.startswith("_")}
        for member, value in inspect.getmembers(thing):
            if member.startswith("_") or member.endswith("_request"):
                continue
            if inspect.isroutine(value) and is_ours(value):
                signatures[f"{name}.{member}"] = cases.parameters(value)
            elif member in INHERITED or (isinstance(value, property) and is_ours(value.fget)):
                attributes.add(member)
        frames = {frame: cases.labels(fitted, frame) for frame in FRAMES.get(name, [])}
        instances[name] = {"attributes": sorted(attributes), "frames": frames}
    return {
        "names": sorted(ft.__all__),
        "signatures": signatures,
        "instances": instances,
        "learners": {name: list(one.parameters) for name, one in ft.LEARNERS.items()},
        "meta_features": {
            task: list(cases.output("meta_features", "numeric", task)) for task in cases.TASKS
        },
        "verbs": cases.verbs(),
    }


def outputs():
    return {
        f"{name}-{kind}-{task}": {
            "needs_same_sklearn": needs_same_sklearn,
            "output": cases.output(name, kind, task),
        }
        for name, (_, tables, needs_same_sklearn) in cases.OUTPUTS.items()
        for kind, task in tables
    }


def fspl(*words):
    result = CliRunner().invoke(app, [str(word) for word in words])
    assert result.exit_code == 0, result.output
    return result.stdout


def models():
    """Each model's name, its kind of table, its task, and the fitted model."""

    def fit(name, model, kind, task):
        return name, kind, task, model.fit(*cases.table(kind, task)[:2])

    for task in cases.TASKS:
        numbers = task == REGRESSION
        for encode in (False, True):
            name = f"selector-{'encoded-' * encode}{task}"
            yield fit(name, ft.FSPLSelector(encode=encode), "mixed", task)
        yield fit(f"filter-embedded-{task}", ft.FilterEmbeddedSelector(), "mixed", task)
        merged = ft.MergedFilterSelector(continuous=numbers, encode=numbers)
        yield fit(f"merged-{task}", merged, "mixed", task)
        for method in cases.EMBEDDED:
            make = ft.EmbeddedRegressor if numbers else ft.EmbeddedClassifier
            yield fit(f"embedded-{method}-{task}", make(method), "numeric", task)
        yield fit(f"search-{task}", cases.small_search(task), "mixed", task)
        yield fit(f"tpot-{task}", cases.small_tpot(task), "mixed", task)
        gene = cases.gene("weighted").to_pipeline(outputs=int(numbers))
        yield fit(f"gene-{task}", gene, "mixed", task)
        spec = ft.PipelineSpec("blend", "none", 0.5, task=task)
        yield fit(f"spec-{task}", spec.to_pipeline(), "mixed", task)
        X, y, _, _ = cases.table("mixed", task)
        yield f"recommendation-{task}", "mixed", task, ft.recommend(X, y)

    task = CLASSIFICATION
    yield fit("selector-own-model", ft.FSPLSelector(model=cases.small_meta_model()), "mixed", task)
    yield fit("selector-sparse", ft.FSPLSelector(candidates=ft.PAPER_PIPELINES), "sparse", task)
    for kind in cases.KINDS:
        yield fit(f"encoder-{kind}", ft.TableEncoder(), kind, task)
    members = "boosting:depth=2+kernel_svc+linear"
    for vote in ("soft", "hard"):
        yield fit(f"voting-{vote}", ft.VotingLearner(members, vote=vote), "sparse", task)
    forests = "random_forest:leaf=10+extra_trees:leaf=10+neighbors"
    yield fit("voting-forests", ft.VotingLearner(forests), "numeric", task)
    yield fit("averaging", ft.AveragingLearner(f"{members}+lasso"), "numeric", REGRESSION)
    yield fit("adapted", ft.AdaptedClassifier(LinearSVC(random_state=0)), "numeric", task)
    search = cases.small_search(task, learners=ft.LEARNERS)
    yield fit("search-all-learners", search, "mixed", task)
    for name, kind in [("meta-model", "MetaModel"), ("meta-dataset", "MetaDataset")]:
        yield name, "numeric", task, cases.instance(kind)
    X, y, _, _ = cases.table("mixed", task)
    selector = ft.FSPLSelector(k=1, scoring="accuracy")
    yield "report", "mixed", task, ft.selection_report(X, y, selector=selector)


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


def names_in(model):
    """The classes and functions of ours that a model's pickle names."""
    found = set()

    class Recorder(pickle.Pickler):
        def reducer_override(self, thing):
            if inspect.isclass(thing) or inspect.isfunction(thing):
                found.add(f"{thing.__module__}:{thing.__qualname__}")
            return NotImplemented

    Recorder(io.BytesIO()).dump(model)
    assert not [name for name in found if name.startswith(("tpot", "xgboost", "cases"))], found
    return {name for name in found if name.startswith("fspl_tpot")}


def pickles():
    recorded = {}
    for name, kind, task, model in models():
        joblib.dump(model, OUT / f"{name}.pkl.xz", compress=("xz", 6))
        answers = cases.behaviour(model, *cases.table(kind, task)[2:])
        recorded[name] = {
            "class": type(model).__name__,
            "table": [kind, task],
            "parameters": list(model.get_params(deep=False))
            if hasattr(model, "get_params")
            else [],
            "explains": hasattr(model, "explain"),
            "answers": answers,
        }
    command_line = {task: command_line_model(task) for task in cases.TASKS}
    named = set()
    for path in OUT.glob("*.pkl.xz"):
        named |= names_in(joblib.load(path))
        content = lzma.decompress(path.read_bytes())
        for folder in (Path.cwd(), sys.prefix, tempfile.gettempdir()):
            assert f"{folder}/".encode() not in content, f"{path.name} holds a local path."
    return {"models": recorded, "command_line": command_line, "named": sorted(named)}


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
    write("interface.json", interface())
    write("outputs.json", {"outputs": outputs()})
    write("pickles.json", pickles())


if __name__ == "__main__":
    main()

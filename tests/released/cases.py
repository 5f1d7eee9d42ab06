"""The tables and calls that ``make_fixtures.py`` records and that the tests repeat.

Only public names are used, so this file runs unchanged on later code. The fixtures were made from
these exact tables: do not change them.
"""

import inspect
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from typer.main import get_command

import fspl_tpot as ft
from fspl_tpot.cli import app

FIXTURES = Path(__file__).parents[1] / "fixtures"
TASKS = ("classification", "regression")
KINDS = ("numeric", "mixed", "sparse")
FILTERS = ("chi2", "su", "ig", "pearson", "spearman", "variance", "missing", "fisher")
EMBEDDED = ("tree", "lasso", "svc")
LEARNERS = (
    *EMBEDDED,
    *("random_forest", "extra_trees", "boosting", "linear", "kernel_svc", "neighbors"),
)
#: The first rows of a table are for fitting, and the others for predicting.
N_TRAIN, N_ROWS = 60, 72


def versions():
    return {name: version(name) for name in ("scikit-learn", "numpy", "pandas", "scipy")}


def table(kind, task):
    """Training features and target, then test features and target."""
    rng = np.random.RandomState(KINDS.index(kind))  # Its stream is the same in every NumPy.
    X, signal = {"numeric": _numeric, "mixed": _mixed, "sparse": _sparse}[kind](rng)
    y = (signal + 0.4 * rng.normal(size=N_ROWS)).round(3)
    if task == "classification" and kind == "numeric":
        y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    elif task == "classification":
        y = np.where(y > np.median(y), "leaves", "stays")
    return X[:N_TRAIN], y[:N_TRAIN], X[N_TRAIN:], y[N_TRAIN:]


def _numeric(rng):
    X = (rng.normal(size=(N_ROWS, 10)) * np.linspace(1, 3, 10)).round(3)
    X[:, 8] = 1.0
    return X, 2 * X[:, 0] - X[:, 3] + 0.5 * X[:, 6]


def _sparse(rng):
    X = rng.exponential(size=(N_ROWS, 14)).round(3) * (rng.rand(N_ROWS, 14) < 0.35)
    return sparse.csr_matrix(X), 3 * X[:, 1] - 2 * X[:, 5] + X[:, 9]


def _mixed(rng):
    n = N_ROWS
    plan, age = rng.choice(["basic", "plus", "pro"], n), rng.normal(40, 10, n).round(1)
    spend, days = rng.uniform(500, 3000, n), rng.randint(0, 999, (2, n))
    dates = [pd.Timestamp("2020-01-01") + pd.to_timedelta(each, "D") for each in days]
    X = pd.DataFrame(
        {
            "customer": [f"c{i:04}" for i in range(n)],
            "plan": plan,
            "age": np.where(rng.rand(n) < 0.1, np.nan, age),
            "region": pd.Categorical(rng.choice(["north", "south", "east", None], n)),
            "active": rng.rand(n) < 0.5,
            "visits": pd.array(rng.choice([1, 2, 3, None], n), dtype="Int64"),
            "spend": [f"{value:,.2f}" for value in spend],
            "joined": dates[0],
            "renewed": dates[1].strftime("%d/%m/%Y"),
            "wait": pd.to_timedelta(rng.randint(0, 600, n), "s"),
            "noise": rng.normal(size=n).round(3),
        }
    )
    return X, 2 * (plan == "basic") + (age - 40) / 8 + spend / 900 + days[0] / 600


def plain(value):
    """A result as JSON data. A frame becomes a dict of its columns."""
    if isinstance(value, pd.DataFrame):
        return {str(name): plain(value[name]) for name in value}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if sparse.issparse(value):
        return {"sparse": plain(value.toarray())}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timedelta):
        return value.total_seconds()
    if isinstance(value, float):
        return float(f"{value:.10g}")
    return value if isinstance(value, int | str) else str(value)


def differences(now, then, where=""):
    """Where ``now`` departs from the record. A dict may have gained keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            if key in now:
                yield from differences(now[key], then[key], f"{where}/{key}")
            else:
                yield f"{where}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for i, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{where}[{i}]")
    elif isinstance(then, float) and isinstance(now, float | int):
        if not abs(now - then) <= 1e-6 + 1e-6 * abs(then):
            yield f"{where} was {then} and is {now}"
    elif now != then:
        yield f"{where} was {then!r} and is {now!r}"


def behaviour(model, X, y):
    """What a fitted object answers for rows that it has not seen."""
    if isinstance(model, ft.Recommendation):
        names = [spec.name for spec in model.pipelines]
        return plain({"names": names, "frame": model.to_frame(), "nearest": model.nearest})
    if isinstance(model, ft.MetaModel):
        features = pd.DataFrame(1.0, index=[0], columns=model.feature_names)
        return plain({"task": model.task, "predict": model.predict(features)})
    if isinstance(model, ft.MetaDataset):
        return plain({"length": len(model), "values": model.scores["value"]})
    if isinstance(model, ft.SelectionReport):
        return plain({"scores": model.scores, "is_page": "<html" in model.to_html()})
    found = {}
    for name in ("transform", "predict", "predict_proba"):
        if hasattr(model, name):
            found[name] = getattr(model, name)(X)
    if "predict" in found:
        found["score"] = model.score(X, y)
    if "transform" in found:
        found["names"] = model.get_feature_names_out()
    for name in ("support_", "classes_", "kinds_", "source_", "set_aside_", "selected_columns_"):
        if hasattr(model, name):
            found[name] = getattr(model, name)
    return plain(found)


# Outputs that must not change. Each function takes a kind of table and a task.


def _fitted(model, kind, task):
    X, y, X_test, y_test = table(kind, task)
    return behaviour(model.fit(X, y), X_test, y_test)


def _encoder(kind, task):
    return _fitted(ft.TableEncoder(), kind, task)


def _filter_scores(kind, task):
    scores = ft.filter_scores(*table(kind, task)[:2])
    return {"features": scores.index, "scores": scores}


def _meta_features(kind, task):
    return ft.meta_features(*table(kind, task)[:2]).to_dict()


def _selections(stages, kind, task):
    found, (X, y, _, _) = {}, table(kind, task)
    for filter, embedded, keep, strength in stages:
        selector = ft.FilterEmbeddedSelector(
            filter=filter, embedded=embedded, keep=keep, strength=strength
        ).fit(X, y)
        names = ("support_", "filter_support_", "scores_", "importances_", "fallback_", "task_")
        found[f"{filter} {embedded} {keep}"] = {name: getattr(selector, name) for name in names}
    return found


def _merged(kind, task):
    found, (X, y, _, _) = {}, table(kind, task)
    for merge in ("vote", "mean_rank", "union", "intersection"):
        selector = ft.MergedFilterSelector(
            filters="su:0.3+fisher+variance:4", merge=merge, continuous=task == "regression"
        )
        found[merge] = selector.fit(X, y).get_support()
    return found


def _embedded_models(kind, task):
    make = ft.EmbeddedRegressor if task == "regression" else ft.EmbeddedClassifier
    return {name: _fitted(make(name, strength=1.5), kind, task) for name in EMBEDDED}


def _learners(kind, task):
    make = ft.AveragingLearner if task == "regression" else ft.VotingLearner
    models = {name: make(name) for name in (LEARNERS if kind == "numeric" else ())}
    models["weighted"] = make("linear:C=0.1:weight=2+tree+kernel_svc")
    if task == "classification":
        models["hard"] = make("linear+lasso+neighbors:n_neighbors=3", vote="hard")
    return {name: _fitted(model, kind, task) for name, model in models.items()}


def gene(vote):
    weights = {"w1": 2.0, "w2": 1.0, "w3": 0.5} if vote == "weighted" else {}
    return ft.Gene.from_dict(
        {
            "version": 1,
            "filters": [["su", {"keep": 0.5}], ["pearson", {"keep": 0.4}]],
            "merge": ["union", {"size": 2}],
            "learners": [
                ["linear", {"C": 1.0}],
                ["svc", {"strength": 1.0}],
                ["kernel_svc", {"C": 3.0}],
            ],
            "vote": [vote, {"size": 3, **weights}],
        }
    )


def _genes(kind, task):
    genes = [ft.Gene.simple("fisher", 0.5, "lasso", strength=1.0), gene("weighted"), gene("hard")]
    outputs = int(task == "regression")
    return {str(one): _fitted(one.to_pipeline(outputs=outputs), kind, task) for one in genes}


def _spec_names(kind, task):
    specs = [
        ft.PipelineSpec(),
        ft.PipelineSpec("fisher", "lasso", 1.0, strength=2),
        ft.PipelineSpec("blend", "none", 1),
        ft.PipelineSpec("none", "none", 1.0, task=task),
    ]
    return {
        "paper": [spec.name for spec in ft.PAPER_PIPELINES],
        "names": [spec.name for spec in specs],
        "parsed": [ft.PipelineSpec.from_name(spec.name).to_dict() for spec in specs],
    }


_ALL = [(kind, task) for kind in KINDS for task in TASKS]
_MATRICES = [pair for pair in _ALL if pair[0] != "mixed"]
_FILTER_STAGES = [(name, "none", keep, 1.0) for name in FILTERS for keep in (0.4, 2)]
_EMBEDDED_STAGES = [
    stages for name in EMBEDDED for stages in [("su", name, 0.6, 1.0), ("none", name, 1.0, 3.0)]
]
_RANKER_STAGES = [
    (name, "none", 0.4, 1.0) for name in ("blend", "forest", "mrmr", "relieff", "rfe")
]
#: A function, the tables that it runs on, and whether it depends on scikit-learn's version.
OUTPUTS = {
    "encoder": (_encoder, _ALL[::2], False),
    "filter_scores": (_filter_scores, _ALL, False),
    "filters": (partial(_selections, _FILTER_STAGES), _ALL, False),
    "merged": (_merged, _ALL, False),
    "spec_names": (_spec_names, _ALL[:1], False),
    "meta_features": (_meta_features, _ALL, True),
    "embedded_methods": (partial(_selections, _EMBEDDED_STAGES), _ALL, True),
    "rankers": (partial(_selections, _RANKER_STAGES), _ALL, True),
    "embedded_models": (_embedded_models, _MATRICES, True),
    "learners": (_learners, _MATRICES, True),
    "genes": (_genes, _ALL, True),
}


def output(name, kind, task):
    return plain(OUTPUTS[name][0](kind, task))


# The interface.


def parameters(function):
    """Each parameter's kind, its position if it can be given by position, and its default."""
    found = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        found[each.name] = {"kind": each.kind.name}
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            found[each.name]["position"] = position
        if each.default is not each.empty:
            default = "LEARNERS" if each.default is ft.LEARNERS else repr(each.default)
            found[each.name]["default"] = default
    return found


def verbs():
    """Each verb's arguments by position, and its flags by every spelling."""
    found = {}
    for verb, command in get_command(app).commands.items():
        found[verb], position = {}, 0
        for each in command.params:
            facts = {"required": each.required, "many": each.multiple or each.nargs != 1}
            if each.default is not None and not each.required:
                facts["default"] = plain(str(each.default))
            if each.param_type_name == "argument":
                position += 1
                found[verb][f"argument {position}"] = facts
            else:
                for flag in (*each.opts, *each.secondary_opts):
                    found[verb][flag] = facts | {"takes_value": not each.is_flag}
    return found


def small_meta_model():
    return ft.MetaModel.load(FIXTURES / "meta-model-1.json")


def small_search(task, **options):
    make = ft.FSPLSearchRegressor if task == "regression" else ft.FSPLSearch
    quick = {name: ft.LEARNERS[name] for name in ("linear", "lasso", "kernel_svc")}
    return make(**{"population_size": 4, "generations": 1, "cv": 2, "learners": quick} | options)


def small_tpot(task, **options):
    """Its first population is the two seeds, so the winner needs neither TPOT nor XGBoost."""
    make = ft.FSPLTPOTRegressor if task == "regression" else ft.FSPLTPOTClassifier
    last = Ridge() if task == "regression" else LogisticRegression()
    seeds = [
        make_pipeline(ft.FilterEmbeddedSelector(filter=name, keep=0.8, task=task), last)
        for name in ("fisher", "pearson")
    ]
    return make(seeds=seeds, population_size=2, generations=0, cv=2, **options)


@cache
def instance(name):
    """A newly fitted instance of a public class."""
    task = TASKS[name.endswith("Regressor") or name == "AveragingLearner"]
    X, y, _, _ = table("numeric", task)
    X = pd.DataFrame(X).add_prefix("x")
    others = {
        "Recommendation": lambda: ft.recommend(X, y),
        "SelectionReport": lambda: ft.selection_report(
            X, y, selector=ft.FSPLSelector(LogisticRegression(), k=1)
        ),
        "MetaDataset": lambda: ft.MetaDataset.load(FIXTURES / "meta-dataset-2"),
        "MetaModel": small_meta_model,
        "Gene": lambda: gene("soft"),
        "PipelineSpec": ft.PipelineSpec,
        "Learner": lambda: ft.LEARNERS["linear"],
        "Range": lambda: ft.Range(0.1, 10.0, default=1.0),
        "Choice": lambda: ft.Choice(("a", "b")),
    }
    if name in others:
        return others[name]()
    if name.startswith("FSPLSearch"):
        return small_search(task).fit(X, y)
    if name.startswith("FSPLTPOT"):
        return small_tpot(task).fit(X, y)
    arguments = {
        "AdaptedClassifier": [LogisticRegression()],
        "VotingLearner": ["linear+tree"],
        "AveragingLearner": ["linear+tree"],
    }
    return getattr(ft, name)(*arguments.get(name, [])).fit(X, y)


def labels(owner, name):
    """The columns or keys of an attribute, or of the frame that ``to_frame`` returns."""
    value = getattr(owner, name)
    return [str(label) for label in (value() if callable(value) else value)]

"""Opening what earlier releases stored. No other module knows of the past.

A pickle names each class by its module, and holds its attributes by name. The tables here say what
those names are now, so that plain ``joblib.load`` goes on working. The package imports this module
first, so whatever it needs of the package or of a library is imported on use.
"""

import csv
import inspect
import math
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

State = dict[str, Any]

#: Each module that holds pickled classes now, and the modules that held them before.
_FORMER_MODULES = {
    "data.encoder": "tables.encoder",
    "data.feature_types": "tables.columns",
    "data.leaks": "tables.leaks",
    "data.scaling": "tables.scaling",
    "data.scorer": "selection.scorers scoring.scorer",
    "learners.adapters": "evolution.adapters",
    "learners.boosting": "evolution.boosting",
    "learners.catalogue": "evolution.learners",
    "learners.ensemble": "evolution.ensemble",
    "learners.gene": "evolution.gene",
    "learners.hyperparameters": "evolution.parameters",
    "learners.kernel_ridge": "evolution.kernel_features",
    "learners.linear": "evolution.tuned_ridge",
    "learners.rank_scaling": "evolution.rank_scaling",
    "learners.voting": "evolution.voting",
    "meta.explanation": "meta.grounds",
    "meta.training_data": "meta.experience",
    "meta_training.dataset": "meta.dataset",
    "meta_training.protocol": "meta.protocol",
    "report.nested_evaluation": "estimators.nested_evaluation",
    "report.selection_page": "report.selection",
    "search.estimators": "estimators.search",
    "search.finish": "search.frontier",
    "selection.embedded_estimators": "selection.models",
    "selection.fixed_selector": "selection.selector",
    "selection.merged_selector": "selection.merging",
    "selector.downstream": "estimators.next_model estimators.downstream",
    "selector.estimator": "estimators.selector",
    "selector.verdict": "estimators.verdict",
    "tpot_plugin.estimators": "automl.estimator",
}
_MOVED = {f"fspl_tpot.{old}": new for new, olds in _FORMER_MODULES.items() for old in olds.split()}
_FORMER_FOLDERS = ("automl", "estimators", "evolution", "scoring", "tables")
_RENAMED_CLASSES = {
    "Findings": "selector.verdict.Verdict",
    "LaplacianFeatures": "learners.kernel_ridge.KernelFeatures",
    "_laplacian": "learners.catalogue._kernel_ridge",
    "Experience": "meta.training_data.TrainingData",
    "FrontierModel": "search.finish.FinalModel",
    "Grounds": "meta.explanation.Explanation",
    "NextModel": "selector.downstream.DownstreamModel",
    "MajorityClassifier": "learners.ensemble.EnsembleClassifier",
    "MeanRegressor": "learners.ensemble.EnsembleRegressor",
}
_RENAMED_ATTRIBUTES = {
    "_experience": "_training_data",
    "_grounds": "_explanation",
    "_findings": "_verdict",
    "kinds": "descriptions",
    "rival": "alternative",
}
#: By class, the private attributes that older pickles lack. Parameters get their defaults.
_ADDED_ATTRIBUTES: dict[str, State] = {
    "GeneSearch": {"_frontier": ()},
    "Search": {"_seed": 0, "_dummy_score": math.nan}
    | dict.fromkeys(["_sample", "_importances", "_linear", "_dummy_outputs"]),
    "TunedRidgeClassifier": {"power_": 1.0},
    "Verdict": {"n_kept": 0, "n_features": 0},
}
#: By kind of document, the fields that older formats lack.
_ADDED_FIELDS: dict[str, State] = {
    "meta-model": dict.fromkeys(["found_for", "portfolio"]),
}


def _find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"fspl_tpot.{module}"), name)


class MovedModuleFinder:
    """An entry of ``sys.meta_path`` that imports a moved module under its old name."""

    @classmethod
    def install(cls) -> None:
        sys.meta_path.append(cls())

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_ours = name in _MOVED or name in (f"fspl_tpot.{folder}" for folder in _FORMER_FOLDERS)
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for Python's default module."""

    def exec_module(self, module: ModuleType) -> None:
        if new := _MOVED.get(module.__name__):
            vars(module)["__getattr__"] = lambda n: _find(_RENAMED_CLASSES.get(n, f"{new}.{n}"))


class MigratesPickles:
    """Brings the state of an unpickled object up to date."""

    def __setstate__(self, state: State) -> None:
        state = {_RENAMED_ATTRIBUTES.get(name, name): value for name, value in state.items()}
        is_fitted = any(name.endswith("_") for name in state)
        for kind in type(self).__mro__:
            if is_fitted or not hasattr(self, "fit"):
                state = _ADDED_ATTRIBUTES.get(kind.__name__, {}) | state
            state = _UPGRADES.get(kind.__name__, dict)(state)
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        getattr(super(), "__setstate__", vars(self).update)(defaults | state)


def _upgrade_ensemble(state: State) -> State:
    """It did not count its features, or note which of them it reads."""
    state = _upgrade_vote(state)
    members = state.get("estimators_", ())
    counted = [member for member in members if hasattr(member, "n_features_in_")]
    if counted:
        state.setdefault("n_features_in_", counted[0].n_features_in_)
    if "n_features_in_" in state and members and "_support" not in state:
        features_read = _find("selection.used_features.features_read")
        masks = [features_read(member, state["n_features_in_"]) for member in members]
        state["_support"] = import_module("numpy").any(masks, axis=0)
    return state


def _upgrade_vote(state: State) -> State:
    """A gene's vote had classes of its own, with bare members and no calibration."""
    if "estimators" not in state:
        return state
    from sklearn.pipeline import Pipeline

    new = {"members": state["estimators"], "weights": state["weights"]}
    new |= {"vote": state["voting"]} if "voting" in state else {}
    if members := state.get("estimators_"):
        classes, fitted = state.get("classes_"), [Pipeline([("m", one)]) for one in members]
        task = "regression" if classes is None else "classification"
        new |= {name: state[name] for name in state.keys() & {"n_features_in_"}}
        new |= {"estimators_": fitted, "_target": _find("data.target.Target")((), task, classes)}
        new |= (
            {"bounds_": (-float("inf"), float("inf"))} if classes is None else {"classes_": classes}
        )
    return new


def _upgrade_encoder(state: State) -> State:
    """It held the parts of its encoding itself."""
    if "columns_" in state:
        parts = state.pop("columns_"), state.pop("_flagged", ()), state.pop("fill_")
        state.pop("marks_gap_", None)
        state |= {
            "encoding_": _find("data.encoding.Encoding")(state["n_features_in_"], *parts),
            "_order": None,
        }
    return state


def _upgrade_kernel(state: State) -> State:
    """It read every column."""
    if "weights_" in state:
        state.setdefault("columns_", import_module("numpy").arange(len(state["weights_"])))
    return state


def _upgrade_selector(state: State) -> State:
    """Its verdict lacked the counts and, in the first release, all else but the list."""
    if "columns_" not in state or "duplicates" in state["columns_"]:
        return state
    columns = state["columns_"].assign(duplicates=None, correlation=math.nan)
    lacking = dict.fromkeys(["importance", "q_value", "frequency"], math.nan)
    lacking["reason"] = "was judged at the stage " + columns["stage"]
    columns = columns.assign(**{name: lacking[name] for name in lacking if name not in columns})
    verdict = state.get("_verdict") or _find("selector.verdict.Verdict")(0, 0, "", "")
    counts = {"n_kept": int(columns["kept"].sum()), "n_features": len(columns)}
    counts["n_related"] = int((columns["q_value"] <= (state.get("fdr") or 0)).sum())
    verdict = replace(verdict, leaks=state.get("leaks_", ()), fdr=state.get("fdr"), **counts)
    curve = import_module("pandas").DataFrame(columns=["size", "score", "standard_error"])
    return {"curve_": curve} | state | {"columns_": columns, "_verdict": verdict}


def _upgrade_report(state: State) -> State:
    """It had a verdict of its own. In the first release, its intervals come from the folds."""
    if hasattr(found := state.get("_found"), "verdict"):
        return state
    selector, scores, columns = state["selector"], state["scores"], state["columns"]
    means, leads = scores.mean(), scores[["all", "trivial"]].rsub(scores["selected"], axis=0)
    factor = import_module("scipy.stats").t.ppf(0.975, len(scores) - 1)
    margins = dict(zip(["all", "dummy"], factor * leads.sem(), strict=True))
    frame = import_module("pandas").DataFrame
    old = (
        vars(found)
        if found
        else {
            "margins": margins | {"selected": factor * scores["selected"].sem()},
            "downstream": state["_next_model"],
            "n_folds": state["_n_folds"],
            "order": columns["rank"].to_numpy().argsort(),
            "lists": frame({"cost": math.nan, "agreement": math.nan}, state["curve"].columns),
        }
    )
    selector._verdict = verdict = replace(
        selector._verdict,
        scoring=old["downstream"].scoring,
        model="a linear model and a forest"
        if (own := old["downstream"].estimator) is None
        else type(own).__name__,
        score=means["selected"],
        score_of_all=means["all"],
        dummy_score=means["trivial"],
        margin=old["margins"]["all"],
        dummy_margin=old["margins"]["dummy"],
        where="on held-out rows",
    )
    frames = (
        columns.join(selector.columns_.drop(columns=columns.columns, errors="ignore")),
        scores,
        state["curve"],
        old.get("groups", frame()),
    )
    found = _find("report.nested_evaluation.NestedEvaluation")(
        *frames, old["n_folds"], verdict, old["margins"]["selected"], old["order"], old["lists"]
    )
    new = _find("report.selection_page.SelectionReport")(selector, found, [], state["title"])
    return vars(new) | state | {"_found": found, "columns": found.columns}


def _upgrade_search(state: State) -> State:
    """It predicted by a pipeline of any shape, and knew its members as genes."""
    if "_pipeline" not in state:
        return state
    if "leaderboard_" not in state:
        state = _with_leaderboard(state)
    pipeline = state.pop("_pipeline")
    genes = state.pop("_member_genes", ())
    if len(pipeline) == 1:
        ensemble = pipeline[0]
    else:
        ensemble = _ensemble_of_one(pipeline, state)
        genes = [state["best_gene_"]] if "best_gene_" in state else []

    def final_model(ensemble: Any, genes: Any, score: Any) -> Any:
        learners = state.get("learners") or _find("learners.catalogue.LEARNERS")
        gene_member = _find("search.recipes.GeneMember")
        members = [gene_member(gene, learners[gene.members[0].name]) for gene in genes]
        recipe = _find("learners.ensemble_selection.ModelRecipe")(members, {})
        if state.get("class_weight") is not None:
            ensemble.class_weight = state["class_weight"]
        return _find("search.finish.FinalModel")(ensemble, recipe, score)

    state["_final"] = final_model(ensemble, genes, state.pop("_cv_score"))
    if "_frontier" in state:
        state["_frontier"] = [final_model(*model) for model in state["_frontier"]]
    return state


def _ensemble_of_one(pipeline: Any, search: State) -> Any:
    """A search's fitted pipeline as the only member of an ensemble."""
    members = [("model", pipeline)]
    if "classes_" in search:
        target = _find("data.target.Target")((), "classification", search["classes_"])
        threshold = getattr(pipeline[-1], "threshold", 0.5)
        ensemble = _find("learners.ensemble.EnsembleClassifier")(members, threshold=threshold)
    else:
        target = _find("data.target.Target")((), "regression")
        ensemble = _find("learners.ensemble.EnsembleRegressor")(members)
    for name in search.keys() & {"n_features_in_", "feature_names_in_", "_labels"}:
        setattr(ensemble, name, search[name])
    return ensemble._store_members([pipeline], target)


def _with_leaderboard(state: State) -> State:
    """A search had no leaderboard, and ``FSPLSearch`` no history and no frontier."""
    frame, score = import_module("pandas").DataFrame, state["best_score_"]
    if results := state.get("cv_results_"):
        rows = {"score": results["mean_test_score"], "pipeline": list(map(str, results["gene"]))}
        state["history_"] = frame(rows).assign(
            seconds=math.nan, origin="", duration=math.nan, error=""
        )
        row = state["support_"].sum(), score, math.nan, state["selected_columns_"]
        state["frontier_"] = frame([row], columns=["size", "score", "standard_error", "features"])
    weights = {str(state.get("best_gene_", state.get("best_pipeline_"))): 1.0}
    if ensemble := state.setdefault("ensemble_", None):
        weights = dict(ensemble.to_frame()[["member", "weight"]].to_numpy())
    board = (
        state["history_"].dropna(subset="score").drop_duplicates("pipeline").set_index("pipeline")
    )
    board = board.reindex(
        [*dict.fromkeys([*board.index, *weights])],
        columns=["score", "standard_error", "features", "seconds"],
    )
    board = board.assign(weight=[weights.get(text, 0.0) for text in board.index])
    return state | {
        "leaderboard_": board.sort_values("score", ascending=False).reset_index(),
        "_scoring": (state.get("scorers") or [state["scoring"]])[0],
        "_cv_score": (score, math.nan),
    }


_UPGRADES: dict[str, Callable[[State], State]] = {
    "Ensemble": _upgrade_ensemble,
    "FSPLSelector": _upgrade_selector,
    "KernelFeatures": _upgrade_kernel,
    "Search": _upgrade_search,
    "SelectionReport": _upgrade_report,
    "TableEncoder": _upgrade_encoder,
}


def upgrade_document(document: State, kind: str, path: Path) -> State:
    """Bring a JSON document of any earlier format up to date, in place."""
    for name, value in _ADDED_FIELDS.get(kind, {}).items():
        document.setdefault(name, value)
    if kind == "checkpoint" and document["version"] < 3:
        document["outcomes"] = {}  # It holds scores and no predictions, so they are computed again.
    if kind == "checkpoint":
        # A learner that was given up after its first fold has too few rows, and is fitted again.
        outcomes = document["outcomes"]
        n_rows = max((outcome["rows"] for outcome in outcomes.values()), default=0)
        document["outcomes"] = {
            name: outcome for name, outcome in outcomes.items() if outcome["rows"] == n_rows
        }
    if kind == "meta-dataset" and "feature_rows" not in document:
        document["feature_rows"] = _uncounted_feature_rows(path.with_name("features.csv"), document)
    return document


def _uncounted_feature_rows(path: Path, index: State) -> int:
    """Formats 1 and 2 store no count, but each of their tables has as many rows as the first."""
    hashes = [row["hash"] for row in csv.DictReader(path.read_text("utf-8").splitlines())]
    n_tables = sum(table["status"] == "ok" for table in index["tables"])
    return n_tables * hashes.count(hashes[0]) if hashes else n_tables

"""Opening what earlier releases stored. No other module knows of the past.

A pickle names each class by its module, and holds its attributes by name. The tables here say what
those names are now, so that plain ``joblib.load`` goes on working. The package imports this module
first, so whatever it needs of the package or of a library is imported on use.
"""

import csv
import hashlib
import inspect
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.machinery import ModuleSpec
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

State = dict[str, Any]

#: Each module that held pickled classes, and the module that holds them now.
_MOVED_MODULES = {
    "automl.estimator": "tpot_plugin.estimators",
    "estimators.downstream": "selector.downstream",
    "estimators.nested_evaluation": "report.nested_evaluation",
    "estimators.next_model": "selector.downstream",
    "estimators.search": "search.estimators",
    "estimators.selector": "selector.estimator",
    "estimators.verdict": "selector.verdict",
    "evolution.adapters": "learners.adapters",
    "evolution.boosting": "learners.boosting",
    "evolution.ensemble": "learners.ensemble",
    "evolution.gene": "learners.gene",
    "evolution.kernel_features": "learners.kernel_ridge",
    "evolution.learners": "learners.catalogue",
    "evolution.parameters": "learners.hyperparameters",
    "evolution.rank_scaling": "learners.rank_scaling",
    "evolution.tuned_ridge": "learners.linear",
    "evolution.voting": "learners.voting",
    "meta.dataset": "meta_training.dataset",
    "meta.experience": "meta.training_data",
    "meta.grounds": "meta.explanation",
    "meta.protocol": "meta_training.protocol",
    "report.selection": "report.selection_page",
    "scoring.scorer": "data.scorer",
    "search.frontier": "search.finish",
    "selection.merging": "selection.merged_selector",
    "selection.models": "selection.embedded_estimators",
    "selection.scorers": "data.scorer",
    "selection.selector": "selection.fixed_selector",
    "tables.columns": "data.feature_types",
    "tables.encoder": "data.encoder",
    "tables.leaks": "data.leaks",
    "tables.scaling": "data.scaling",
}
#: These folders are gone, but Python imports a module's folder before the module.
_FORMER_FOLDERS = ("automl", "estimators", "evolution", "scoring", "tables")
#: The old name of a class or function in a moved module, and its path now.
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
#: The old name of an attribute of any class, and its name now.
_RENAMED_ATTRIBUTES = {
    "_experience": "_training_data",
    "_grounds": "_explanation",
    "_findings": "_verdict",
    "kinds": "descriptions",
    "rival": "alternative",
}
#: By class, the private attributes that older pickles lack. Parameters get their defaults.
_ADDED_ATTRIBUTES: dict[str, State] = {
    "Encoding": {"derived": {}},
    "GeneSearch": {"_frontier": ()},
    "Search": {
        "_seed": 0,
        "_dummy_score": math.nan,
        "_sample": None,
        "_importances": None,
        "_linear": None,
        "_dummy_outputs": None,
        "_concerns": (),
    },
    "TunedRidgeClassifier": {"power_": 1.0},
    "Verdict": {"n_kept": 0, "n_features": 0},
}
#: By kind of document, the fields that older formats lack.
_ADDED_FIELDS: dict[str, State] = {
    "meta-model": {"found_for": None, "portfolio": None},
}


def _find(path: str) -> Any:
    """Import a name of this package, such as "data.target.Target"."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"fspl_tpot.{module}"), name)


class MovedModuleFinder:
    """An entry of ``sys.meta_path`` that imports a moved module under its old name."""

    @classmethod
    def install(cls) -> None:
        sys.meta_path.append(cls())

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, path = name.partition(".")
        if package != "fspl_tpot":
            return None
        if path not in _MOVED_MODULES and path not in _FORMER_FOLDERS:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for Python's default module."""

    def exec_module(self, module: ModuleType) -> None:
        """Make the empty module look up each name where it is now."""
        path = module.__name__.removeprefix("fspl_tpot.")
        if path in _FORMER_FOLDERS:
            return

        def find_moved(name: str) -> Any:
            if name in _RENAMED_CLASSES:
                return _find(_RENAMED_CLASSES[name])
            return _find(f"{_MOVED_MODULES[path]}.{name}")

        vars(module)["__getattr__"] = find_moved


class MigratesPickles:
    """Brings the state of an unpickled object up to date."""

    def __setstate__(self, state: State) -> None:
        state = {_RENAMED_ATTRIBUTES.get(name, name): value for name, value in state.items()}
        is_fitted = any(name.endswith("_") for name in state)
        is_unfitted_estimator = hasattr(self, "fit") and not is_fitted
        for kind in type(self).__mro__:
            if not is_unfitted_estimator:
                state = _ADDED_ATTRIBUTES.get(kind.__name__, {}) | state
            if kind.__name__ in _UPGRADES:
                state = _UPGRADES[kind.__name__](state)
        state = _default_parameters(type(self)) | state

        parent: Any = super()
        if hasattr(parent, "__setstate__"):
            parent.__setstate__(state)
        else:
            vars(self).update(state)


def _default_parameters(kind: type) -> State:
    """The parameters of a class that have defaults. An old pickle lacks the newer ones."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(kind).parameters.items()
        if parameter.default is not parameter.empty
    }


def _upgrade_ensemble(state: State) -> State:
    """An ensemble did not count its features, or note which of them it reads."""
    import numpy as np

    if "estimators" in state:
        state = _ensemble_from_vote(state)
    members = state.get("estimators_", ())
    counts = [member.n_features_in_ for member in members if hasattr(member, "n_features_in_")]
    if counts:
        state.setdefault("n_features_in_", counts[0])
    if members and "n_features_in_" in state and "_support" not in state:
        features_read = _find("selection.used_features.features_read")
        masks = [features_read(member, state["n_features_in_"]) for member in members]
        state["_support"] = np.any(masks, axis=0)
    return state


def _ensemble_from_vote(vote: State) -> State:
    """A gene's vote was a class of its own, with bare members and no calibration."""
    from sklearn.pipeline import Pipeline

    ensemble = {"members": vote["estimators"], "weights": vote["weights"]}
    if "voting" in vote:
        ensemble["vote"] = vote["voting"]
    if not vote.get("estimators_"):
        return ensemble

    if "n_features_in_" in vote:
        ensemble["n_features_in_"] = vote["n_features_in_"]
    ensemble["estimators_"] = [Pipeline([("m", member)]) for member in vote["estimators_"]]
    classes = vote.get("classes_")
    ensemble["_target"] = _target_without_rows(classes)
    if classes is None:
        ensemble["bounds_"] = (-math.inf, math.inf)
    else:
        ensemble["classes_"] = classes
    return ensemble


def _target_without_rows(classes: Any) -> Any:
    """What a fitted model remembers of its target. For regression, ``classes`` is None."""
    target_class = _find("data.target.Target")
    if classes is None:
        return target_class((), "regression")
    return target_class((), "classification", classes)


def _upgrade_encoder(state: State) -> State:
    """An encoder held the parts of its encoding itself."""
    if "columns_" not in state:
        return state
    state["encoding_"] = _find("data.encoding.Encoding")(
        n_features=state["n_features_in_"],
        types=state.pop("columns_"),
        flagged=state.pop("_flagged", ()),
        fill=state.pop("fill_"),
    )
    state["_order"] = None
    state.pop("marks_gap_", None)
    return state


def _upgrade_kernel(state: State) -> State:
    """A kernel read every column."""
    import numpy as np

    if "weights_" in state:
        state.setdefault("columns_", np.arange(len(state["weights_"])))
    return state


def _upgrade_selector(state: State) -> State:
    """A selector's verdict lacked the counts. In the first release it had no verdict or curve."""
    import pandas as pd

    if "columns_" not in state or "duplicates" in state["columns_"]:
        return state
    state["columns_"] = _completed_feature_table(state["columns_"])
    state["_verdict"] = _verdict_with_counts(state)
    state.setdefault("curve_", pd.DataFrame(columns=["size", "score", "standard_error"]))
    return state


def _completed_feature_table(old: Any) -> Any:
    """A selector's ``columns_``, with placeholders for what was not recorded."""
    table = old.assign(duplicates=None, correlation=math.nan)
    for name in ("importance", "q_value", "frequency"):
        if name not in table:
            table[name] = math.nan
    if "reason" not in table:
        table["reason"] = "was judged at the stage " + table["stage"]
    return table


def _verdict_with_counts(selector: State) -> Any:
    """A selector's verdict, or an empty one, with the counts that its ``columns_`` shows."""
    verdict = selector.get("_verdict") or _find("selector.verdict.Verdict")(0, 0, "", "")
    table = selector["columns_"]
    fdr = selector.get("fdr")
    is_related = table["q_value"] <= (fdr or 0)
    return replace(
        verdict,
        leaks=selector.get("leaks_", ()),
        fdr=fdr,
        n_kept=int(table["kept"].sum()),
        n_features=len(table),
        n_related=int(is_related.sum()),
    )


def _upgrade_report(state: State) -> State:
    """A report had a verdict of its own, and kept its tables apart from its evaluation."""
    import pandas as pd

    found = state.get("_found")
    if hasattr(found, "verdict"):
        return state
    old = dict(vars(found)) if found else _first_release_evaluation(state)

    selector = state["selector"]
    selector._verdict = _held_out_verdict(selector._verdict, state["scores"], old)
    columns = state["columns"]
    only_in_selector = selector.columns_.drop(columns=columns.columns, errors="ignore")
    evaluation = _find("report.nested_evaluation.NestedEvaluation")(
        columns=columns.join(only_in_selector),
        scores=state["scores"],
        curve=state["curve"],
        groups=old.get("groups", pd.DataFrame()),
        n_folds=old["n_folds"],
        verdict=selector._verdict,
        margin=old["margins"]["selected"],
        order=old["order"],
        lists=old["lists"],
    )
    report_class = _find("report.selection_page.SelectionReport")
    report = report_class(selector, evaluation, [], state["title"])
    return vars(report) | state | {"_found": evaluation, "columns": evaluation.columns}


def _upgrade_selection_page(state: State) -> State:
    """A page had no title block and no counts of rows, and its curve no margins of its own."""
    state = _upgrade_report(state)
    if "_subject" in state and "margin" in state["_found"].lists:
        return state
    found = state["_found"]
    lists = found.lists.assign(margin=2 * found.curve.sem().fillna(0))
    return state | {
        "_found": replace(found, lists=lists),
        "_pictures": _upgraded_pictures(state["_pictures"]),
        "_subject": _find("report.subject.Subject")(),
    }


def _upgrade_model_page(state: State) -> State:
    """A model's page opened with its verdict, and its charts had no findings."""
    old = state["_values"]
    if "summary" in old:
        return state
    chart = _find("report.chart.Chart")
    bar = _find("report.model_features.Importance")
    losses = old["importances"]
    warnings = state["warnings"]
    values = {
        "template": "model.html",
        "summary": state["verdict"],
        "caution": " ".join(["Be careful.", *warnings]) if warnings else "",
        "subject": _find("report.subject.Subject")(),
        "importances": [bar(name, f"{x:.2g}", x / losses.max()) for name, x in losses.items()],
        "pictures": _upgraded_pictures(old["pictures"]),
        "is_void": False,
        "ranking": None,
        "features": None,
        "sizes": [],
    }
    for name in ("errors", "against_linear", "scored_class", "importance_finding"):
        values[name] = ""
    for name in ("charts", "search_charts"):
        values[name] = [chart(title, "", note, plot) for title, note, plot in old[name]]
    return state | {"_values": old | values}


def _upgraded_pictures(pictures: Any) -> list[Any]:
    """A bar was a plain tuple."""
    bar = _find("report.feature_plots.Bar")
    return [replace(one, bars=[bar(*fields) for fields in one.bars]) for one in pictures]


def _first_release_evaluation(report: State) -> State:
    """What later releases held in ``_found``. The intervals come from the folds' scores."""
    import pandas as pd
    from scipy import stats

    scores = report["scores"]
    errors_per_margin = stats.t.ppf(0.975, len(scores) - 1)
    lead_over_all = scores["selected"] - scores["all"]
    lead_over_dummy = scores["selected"] - scores["trivial"]
    sizes = report["curve"].columns
    return {
        "margins": {
            "all": float(errors_per_margin * lead_over_all.sem()),
            "dummy": float(errors_per_margin * lead_over_dummy.sem()),
            "selected": errors_per_margin * scores["selected"].sem(),
        },
        "downstream": report["_next_model"],
        "n_folds": report["_n_folds"],
        "order": report["columns"]["rank"].to_numpy().argsort(),
        "lists": pd.DataFrame({"cost": math.nan, "agreement": math.nan}, index=sizes),
    }


def _held_out_verdict(verdict: Any, scores: Any, evaluation: State) -> Any:
    """A selector's verdict, with the scores of a report's outer folds."""
    downstream = evaluation["downstream"]
    if downstream.estimator is None:
        model = "a linear model and a forest"
    else:
        model = type(downstream.estimator).__name__
    means = scores.mean()
    return replace(
        verdict,
        scoring=downstream.scoring,
        model=model,
        score=means["selected"],
        score_of_all=means["all"],
        dummy_score=means["trivial"],
        margin=evaluation["margins"]["all"],
        dummy_margin=evaluation["margins"]["dummy"],
        where="on held-out rows",
    )


def _upgrade_search(state: State) -> State:
    """A search predicted by a pipeline of any shape, and knew its members as genes."""
    if "_pipeline" not in state:
        return state
    if "leaderboard_" not in state:
        _add_results(state)

    pipeline = state.pop("_pipeline")
    genes = state.pop("_member_genes", ())
    if len(pipeline) == 1:
        ensemble = pipeline[0]
    else:
        ensemble = _ensemble_of_one(pipeline, state)
        genes = [state["best_gene_"]] if "best_gene_" in state else []

    score = state.pop("_cv_score")
    state["_final"] = _final_model(state, ensemble, genes, score)
    if "_frontier" in state:
        # Each was unpickled as a FinalModel, and holds genes where that has a recipe.
        smaller = [
            _final_model(state, old.ensemble, old.recipe, old.score) for old in state["_frontier"]
        ]
        state["_frontier"] = [*smaller, state["_final"]]
    return state


def _final_model(search: State, ensemble: Any, genes: Any, score: Any) -> Any:
    """A fitted ensemble of a search, with the recipe that fits it again."""
    learners = search.get("learners") or _find("learners.catalogue.LEARNERS")
    gene_member = _find("search.recipes.GeneMember")
    members = [gene_member(gene, learners[gene.members[0].name]) for gene in genes]
    recipe = _find("learners.ensemble_selection.ModelRecipe")(members, {})
    if search.get("class_weight") is not None:
        ensemble.class_weight = search["class_weight"]
    return _find("search.finish.FinalModel")(ensemble, recipe, score)


def _ensemble_of_one(pipeline: Any, search: State) -> Any:
    """A search's fitted pipeline as the only member of an ensemble."""
    members = [("model", pipeline)]
    if "classes_" in search:
        threshold = getattr(pipeline[-1], "threshold", 0.5)
        ensemble = _find("learners.ensemble.EnsembleClassifier")(members, threshold=threshold)
    else:
        ensemble = _find("learners.ensemble.EnsembleRegressor")(members)
    for name in ("n_features_in_", "feature_names_in_", "_labels"):
        if name in search:
            setattr(ensemble, name, search[name])
    return ensemble._store_members([pipeline], _target_without_rows(search.get("classes_")))


def _add_results(search: State) -> None:
    """A search had no leaderboard, and ``FSPLSearch`` no history and no frontier."""
    if search.get("cv_results_"):
        search["history_"] = _history_from(search["cv_results_"])
        search["frontier_"] = _frontier_of_best_model(search)
    search.setdefault("ensemble_", None)
    search["leaderboard_"] = _leaderboard_from(search["history_"], _member_weights(search))
    scorers = search.get("scorers")
    search["_scoring"] = scorers[0] if scorers else search["scoring"]
    search["_cv_score"] = (search["best_score_"], math.nan)


def _history_from(cv_results: State) -> Any:
    import pandas as pd

    return pd.DataFrame(
        {
            "score": cv_results["mean_test_score"],
            "pipeline": [str(gene) for gene in cv_results["gene"]],
            "seconds": math.nan,
            "origin": "",
            "duration": math.nan,
            "error": "",
        }
    )


def _frontier_of_best_model(search: State) -> Any:
    import pandas as pd

    row = {
        "size": search["support_"].sum(),
        "score": search["best_score_"],
        "standard_error": math.nan,
        "features": search["selected_columns_"],
    }
    return pd.DataFrame([row])


def _member_weights(search: State) -> dict[str, float]:
    """The weight of each pipeline that a search predicts with, by the pipeline's text."""
    if search["ensemble_"]:
        members = search["ensemble_"].to_frame()
        return dict(zip(members["member"], members["weight"], strict=True))
    best = search.get("best_gene_", search.get("best_pipeline_"))
    return {str(best): 1.0}


def _leaderboard_from(history: Any, weights: dict[str, float]) -> Any:
    """One row for each pipeline that has a score or a weight, the best first."""
    scored = history.dropna(subset="score").drop_duplicates("pipeline").set_index("pipeline")
    unscored = [text for text in weights if text not in scored.index]
    board = scored.reindex(
        index=[*scored.index, *unscored],
        columns=["score", "standard_error", "features", "seconds"],
    )
    board["weight"] = [weights.get(text, 0.0) for text in board.index]
    return board.sort_values("score", ascending=False).reset_index()


#: By class, what brings an old state up to date. It leaves a state of today as it is.
_UPGRADES: dict[str, Callable[[State], State]] = {
    "Ensemble": _upgrade_ensemble,
    "FSPLSelector": _upgrade_selector,
    "KernelFeatures": _upgrade_kernel,
    "ModelReport": _upgrade_model_page,
    "Search": _upgrade_search,
    "SelectionReport": _upgrade_selection_page,
    "TableEncoder": _upgrade_encoder,
}


def upgrade_document(document: State, kind: str, path: Path) -> State:
    """Bring a JSON document of any earlier format up to date, in place."""
    for name, value in _ADDED_FIELDS.get(kind, {}).items():
        document.setdefault(name, value)
    if kind == "checkpoint":
        document["outcomes"] = _reusable_outcomes(document)
    if kind == "meta-dataset" and "feature_rows" not in document:
        document["feature_rows"] = _uncounted_feature_rows(path.with_name("features.csv"), document)
    return document


def _reusable_outcomes(checkpoint: State) -> State:
    """The outcomes in a checkpoint that need not be computed again."""
    if checkpoint["version"] < 3:
        return {}  # These formats hold scores and no predictions.
    # A learner that was given up after its first fold has too few rows.
    outcomes = checkpoint["outcomes"]
    n_rows = max((outcome["rows"] for outcome in outcomes.values()), default=0)
    return {name: outcome for name, outcome in outcomes.items() if outcome["rows"] == n_rows}


def has_earlier_fingerprint(checkpoint: State, data: Any, folds: Any, seed: int) -> bool:
    """Whether a checkpoint of a format before 4 is of this search, by that format's digest."""
    if checkpoint["version"] >= 4:
        return False
    return checkpoint["fingerprint"] == _fingerprint_3(data, folds, seed)


def rename_earlier_checkpoint(path: Path, data: Any, folds: Any, seed: int) -> None:
    """A file in a TPOT search's folder is named by its fingerprint. Give it today's ``path``."""
    if path.exists():
        return
    earlier = path.with_name(f"scores-{_fingerprint_3(data, folds, seed)[:12]}.json")
    # Mostly there is no such file. If it cannot be renamed, the search starts anew as well.
    with suppress(OSError):
        earlier.rename(path)


def _fingerprint_3(data: Any, folds: Any, seed: int) -> str:
    """The digest of formats 1 to 3: in single precision, and with zero for a missing value."""
    import numpy as np
    from scipy import sparse

    digest = hashlib.sha256(f"{seed} {data.required}".encode())
    values = data.features.values
    if data.features.texts:  # Free text was read as a category.
        values = values.copy()
        for position in data.features.texts:
            column = data.original.iloc[:, position]
            codes = _find("data.feature_types.as_category")(column).parse(column)
            values[:, position] = codes[data.rows]
    parts = [values.data, values.indices] if sparse.issparse(values) else [values]
    weights = _find("data.weights.unit_weights")(data.target)
    for part in (*parts, data.target.values, weights, *chain(*folds)):
        with np.errstate(over="ignore"):
            digest.update(np.nan_to_num(part.astype("<f4")).tobytes())
    return digest.hexdigest()


def _uncounted_feature_rows(path: Path, index: State) -> int:
    """Formats 1 and 2 store no count, but each of their tables has as many rows as the first."""
    lines = path.read_text("utf-8").splitlines()
    hashes = [row["hash"] for row in csv.DictReader(lines)]
    tables = [table for table in index["tables"] if table["status"] == "ok"]
    rows_per_table = hashes.count(hashes[0]) if hashes else 1
    return len(tables) * rows_per_table

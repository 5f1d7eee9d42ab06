"""Opening what earlier releases stored. No other module knows of the past.

A pickle names each class by its module, and holds its attributes by name. The tables here say what
those names are now, so that plain ``joblib.load`` goes on working. The package imports this module
first, so whatever it needs of the package or of a library is imported on use.
"""

import csv
import inspect
import sys
from collections.abc import Callable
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
    "learners.kernel_ridge": "evolution.kernel_features evolution.tuned_ridge",
    "learners.rank_scaling": "evolution.rank_scaling",
    "learners.voting": "evolution.voting",
    "meta.explanation": "meta.grounds",
    "meta.training_data": "meta.experience",
    "meta_training.dataset": "meta.dataset",
    "meta_training.protocol": "meta.protocol",
    "report.nested_evaluation": "estimators.nested_evaluation",
    "report.selection_page": "report.selection",
    "search.estimators": "estimators.search",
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
    "Experience": "meta.training_data.TrainingData",
    "Grounds": "meta.explanation.Explanation",
    "NextModel": "selector.downstream.DownstreamModel",
    "MajorityClassifier": "learners.ensemble.EnsembleClassifier",
    "MeanRegressor": "learners.ensemble.EnsembleRegressor",
}
_RENAMED_ATTRIBUTES = {
    "_experience": "_training_data",
    "_grounds": "_explanation",
    "rival": "alternative",
}
#: By class, the private attributes that older pickles lack. Parameters get their defaults.
_ADDED_ATTRIBUTES: dict[str, State] = {
    "TableEncoder": {"_flagged": ()},
    "MetaModel": {"_size_model": None},
    "GeneSearch": {"_seed": 0, "_member_genes": ()},
}
#: By kind of document, the fields that older formats lack.
_ADDED_FIELDS: dict[str, State] = {
    "meta-model": dict.fromkeys(["found_for", "size_gene", "portfolio", "sizes"]),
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
        for kind in type(self).__mro__:
            state = _ADDED_ATTRIBUTES.get(kind.__name__, {}) | state
            state = _UPGRADES.get(kind.__name__, dict)(state)
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        getattr(super(), "__setstate__", vars(self).update)(defaults | state)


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
        new |= {"estimators_": fitted, "_target": _find("data.target.Target")((), task, classes)}
        new |= (
            {"bounds_": (-float("inf"), float("inf"))} if classes is None else {"classes_": classes}
        )
    return new


_UPGRADES: dict[str, Callable[[State], State]] = {"Ensemble": _upgrade_vote}


def upgrade_document(document: State, kind: str, path: Path) -> State:
    """Bring a JSON document of any earlier format up to date, in place."""
    for name, value in _ADDED_FIELDS.get(kind, {}).items():
        document.setdefault(name, value)
    if kind == "meta-dataset" and "feature_rows" not in document:
        document["feature_rows"] = _uncounted_feature_rows(path.with_name("features.csv"), document)
    return document


def _uncounted_feature_rows(path: Path, index: State) -> int:
    """Formats 1 and 2 store no count, but each of their tables has as many rows as the first."""
    hashes = [row["hash"] for row in csv.DictReader(path.read_text("utf-8").splitlines())]
    n_tables = sum(table["status"] == "ok" for table in index["tables"])
    return n_tables * hashes.count(hashes[0]) if hashes else n_tables

"""Opening models that an earlier release pickled.

A pickle names each class by its module, and holds its attributes by name. The tables here say what
those names are now, so that plain ``joblib.load`` goes on working.
"""

import inspect
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "fspl_tpot."
#: Modules that no longer exist, and where their content went. None marks a former folder.
_MOVED_MODULES = {
    "tables": None,
    "tables.columns": "data.feature_types",
    "tables.encoder": "data.encoder",
    "tables.leaks": "data.leaks",
    "tables.scaling": "data.scaling",
    "selection.merging": "selection.merged_selector",
    "selection.models": "selection.embedded_estimators",
    "selection.selector": "selection.fixed_selector",
    "selection.scorers": "scoring.scorer",
    "estimators.next_model": "estimators.downstream",
    "report.selection": "report.selection_page",
    "meta.experience": "meta.training_data",
    "meta.grounds": "meta.explanation",
}
_RENAMED_CLASSES = {
    "Experience": "TrainingData",
    "Grounds": "Explanation",
    "NextModel": "DownstreamModel",
}
_RENAMED_ATTRIBUTES = {
    "_experience": "_training_data",
    "_grounds": "_explanation",
    "rival": "alternative",
}


class MovedModuleFinder:
    """An entry of ``sys.meta_path`` that imports a moved module under its old name."""

    @classmethod
    def install(cls) -> None:
        sys.meta_path.append(cls())

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in _MOVED_MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for Python's default module."""

    def exec_module(self, module: ModuleType) -> None:
        if new_name := _MOVED_MODULES[module.__name__.removeprefix(_PACKAGE)]:
            names = vars(import_module(_PACKAGE + new_name))
            vars(module).update({n: value for n, value in names.items() if not n.startswith("__")})
            vars(module).update({o: names[n] for o, n in _RENAMED_CLASSES.items() if n in names})


class MigratesPickles:
    """Renames attributes on unpickling, and gives parameters added since then their defaults."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        state = defaults | {_RENAMED_ATTRIBUTES.get(name, name): v for name, v in state.items()}
        getattr(super(), "__setstate__", vars(self).update)(state)

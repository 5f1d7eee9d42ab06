"""Importing either generation of TPOT, quietly and with the patches that it needs."""

import inspect
import warnings
from functools import cache, partialmethod
from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import has_fit_parameter

from fspl_tpot.runtime.errors import install_hint

_INSTALL = install_hint("tpot") + ' (for 0.12) or ".[tpot1]"'
#: By generation, what TPOT's own classes take from this package.
_USAGES = {
    0: "tpot_config(X, y) as config_dict",
    1: "tpot_search_space(X, y) as search_space",
}
#: The odds that TPOT 0.12 draws the vote that selects features, against all other predictors.
_SELECTING_ODDS = 7


def installed_generation() -> int:
    """0 for TPOT 0.12, and 1 for TPOT 1."""
    try:
        version = metadata.version("tpot")
    except metadata.PackageNotFoundError:
        raise ImportError(f"This needs TPOT, which is not installed. {_INSTALL}") from None
    if not version.startswith(("0.12.", "1.")):
        raise ImportError(f"TPOT {version} is not supported. {_INSTALL}")
    return int(version[0])


def require_generation(generation: int) -> None:
    """Import TPOT, or name the function that suits the installed generation."""
    installed = installed_generation()
    if installed != generation:
        raise ImportError(
            f"TPOT {metadata.version('tpot')} is installed, which cannot take "
            f"{_USAGES[generation]}. Pass {_USAGES[installed]}, or use "
            "FSPLTPOTClassifier, which runs on both generations."
        )
    import_tpot()


@cache
def import_tpot() -> ModuleType:
    """The installed TPOT, made to work on current scikit-learn and Python."""
    generation = installed_generation()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About pkg_resources, and about torch being absent.
        try:
            if generation == 0:
                return _patch(import_module("tpot"))
            return _import_offline()
        except ImportError as error:
            raise ImportError(f"TPOT does not import: {error}. {_INSTALL}") from error


class ImportsTPOT:
    """Unpickled before a pipeline, it keeps a worker from importing TPOT unpatched."""

    def __reduce__(self) -> tuple[Any, ...]:
        return import_tpot, ()


def _import_offline() -> ModuleType:
    """TPOT 1 asks the network for updates as it is imported, and has no option not to."""
    checker: Any = import_module("update_checker")
    original = checker.update_check
    checker.update_check = lambda *_, **__: None
    try:
        return import_module("tpot")
    finally:
        checker.update_check = original


def _patch(tpot: ModuleType) -> ModuleType:
    """Release 0.12.2 is frozen, so these replacements stay right."""
    # TPOT asks these of classes, and scikit-learn now answers for instances only.
    tpot.operator_utils.is_classifier = lambda cls: _inherits(cls, ClassifierMixin)
    tpot.operator_utils.is_regressor = lambda cls: _inherits(cls, RegressorMixin)
    # TPOT imports by exec() into a function's locals, which Python 3.13 no longer keeps.
    tpot.operator_utils.source_decode = _source_decode
    tpot.base.TPOTBase._import_hash = _import_hash
    # TPOT finds the steps that take weights by inspect.getargspec, which Python 3.11 removed.
    tpot.gp_deap.set_sample_weight = _weights_by_step
    tpot.base._wrapped_cross_val_score = _cross_val_score
    base = tpot.base.TPOTBase
    base._add_operators = partialmethod(_favour_selecting_votes, base._add_operators)
    return tpot


def _weights_by_step(steps: list[tuple[str, Any]], weights: Any = None) -> dict[str, Any] | None:
    """The arguments that give a pipeline's ``fit`` the weights, for each step that takes them."""
    if weights is None:
        return None
    takers = [name for name, step in steps if has_fit_parameter(step, "sample_weight")]
    return {f"{name}__sample_weight": weights for name in takers}


def _cross_val_score(*args: Any, **kwargs: Any) -> Any:
    """TPOT's function, which a worker process of TPOT's would otherwise import unpatched."""
    return import_tpot().gp_deap._wrapped_cross_val_score(*args, **kwargs)


def _favour_selecting_votes(tpot: Any, add_operators: Any) -> None:
    """TPOT draws all predictors alike, so list the one that holds a selection many times."""
    add_operators(tpot)
    if tpot.template is not None:
        return
    predictors = tpot._pset.primitives[tpot._pset.ret]
    for primitive in list(predictors):
        grid = tpot._config_dict.get(f"fspl_tpot.{primitive.name}")
        if grid and "selection" in grid:
            n_others = len(predictors) - 1
            predictors.extend([primitive] * (_SELECTING_ODDS * n_others))
            tpot._max = 2  # The first pipelines have one step, and mutation adds others.


def _inherits(candidate: Any, mixin: type) -> bool:
    kind = candidate if inspect.isclass(candidate) else type(candidate)
    return issubclass(kind, mixin)


def _source_decode(path: str, verbose: int = 0) -> tuple[str, str, Any]:
    """The module, the name and the object at an import path. The object is None if it fails."""
    module, _, name = path.rpartition(".")
    try:
        return module, name, getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        warnings.warn(f"TPOT goes on without {path}: {error}", stacklevel=2)
        return module, name, None


def _import_hash(tpot: Any, operator: Any) -> None:
    """Import what an operator needs into the namespace in which TPOT evaluates pipelines."""
    for module, names in operator.import_hash.items():
        for name in names:
            tpot.operators_context[name] = getattr(import_module(module), name)

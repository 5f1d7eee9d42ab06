"""Importing either generation of TPOT, quietly and with the mends that it needs."""

import inspect
import warnings
from functools import cache
from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin

from fspl_tpot.runtime.extras import install_hint

_INSTALL = install_hint("tpot") + ' (for 0.12) or ".[tpot1]"'
_FRONT_DOORS = ("tpot_config(X, y) as config_dict", "tpot_search_space(X, y) as search_space")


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
    if (installed := installed_generation()) != generation:
        raise ImportError(
            f"TPOT {metadata.version('tpot')} is installed, which cannot take "
            f"{_FRONT_DOORS[generation]}. Pass {_FRONT_DOORS[installed]}, or use "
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
            return _mend(import_module("tpot")) if generation == 0 else _import_offline()
        except ImportError as error:
            raise ImportError(f"TPOT does not import: {error}. {_INSTALL}") from error


def _import_offline() -> ModuleType:
    """TPOT 1 asks the network for updates as it is imported, and has no option not to."""
    checker: Any = import_module("update_checker")
    check, checker.update_check = checker.update_check, lambda *_, **__: None
    try:
        return import_module("tpot")
    finally:
        checker.update_check = check


def _mend(tpot: ModuleType) -> ModuleType:
    """Release 0.12.2 is frozen, so these replacements stay right."""
    # TPOT asks these of classes, and scikit-learn now answers for instances only.
    tpot.operator_utils.is_classifier = lambda cls: _inherits(cls, ClassifierMixin)
    tpot.operator_utils.is_regressor = lambda cls: _inherits(cls, RegressorMixin)
    # TPOT imports by exec() into a function's locals, which Python 3.13 no longer keeps.
    tpot.operator_utils.source_decode = _source_decode
    tpot.base.TPOTBase._import_hash = _import_hash
    return tpot


def _inherits(candidate: Any, mixin: type) -> bool:
    return issubclass(candidate if inspect.isclass(candidate) else type(candidate), mixin)


def _source_decode(path: str, verbose: int = 0) -> tuple[str, str, Any]:
    module, _, name = path.rpartition(".")
    try:
        return module, name, getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        warnings.warn(f"TPOT goes on without {path}: {error}", stacklevel=2)
        return module, name, None


def _import_hash(tpot: Any, operator: Any) -> None:
    for module, names in operator.import_hash.items():
        tpot.operators_context.update({n: getattr(import_module(module), n) for n in names})

"""Importing TPOT 0.12, and the mends that it needs. That release is frozen, so they are safe."""

import inspect
import warnings
from functools import cache
from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin

_INSTALL = 'In the fspl-tpot folder, run: pip install ".[tpot]"'


@cache
def import_tpot() -> ModuleType:
    """TPOT 0.12, made to work on current scikit-learn and Python."""
    try:
        version = metadata.version("tpot")
    except metadata.PackageNotFoundError:
        raise ImportError(f"This needs TPOT, which is not installed. {_INSTALL}") from None
    if not version.startswith("0.12"):
        raise ImportError(f"This needs TPOT 0.12, and {version} is installed. {_INSTALL}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About pkg_resources, and about torch being absent.
        try:
            tpot = import_module("tpot")
        except ImportError as error:
            raise ImportError(f"TPOT does not import: {error}. {_INSTALL}") from error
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

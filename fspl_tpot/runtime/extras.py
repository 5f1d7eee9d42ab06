"""Optional dependencies, and how to install them."""

from importlib import import_module
from types import ModuleType


def install_hint(extra: str) -> str:
    """The command that installs an extra."""
    return f'In the fspl-tpot folder, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra brings, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}. {install_hint(extra)}") from error

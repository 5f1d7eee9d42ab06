"""Estimators as Python source, for ``history_``, for TPOT 0.12 and for exported scripts."""

import inspect
import math
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union

#: Shown even at their defaults, or a reader could not tell which selection or vote is meant.
_ALWAYS_SHOWN = {
    "FilterEmbeddedSelector": ("filter", "embedded", "keep"),
    "MergedFilterSelector": ("filters",),
    "EmbeddedClassifier": ("method",),
    "EmbeddedRegressor": ("method",),
    "VotingLearner": ("learners",),
    "AveragingLearner": ("learners",),
}
#: With ``wrap``, a longer call or container is spread over several lines.
_MAX_LINE_CHARACTERS = 76


@dataclass(frozen=True)
class Code:
    """Source that is written already, and the names that it needs."""

    text: str
    names: dict[str, Any] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.text


class Source:
    """Writes values as code, and collects the names that the code needs.

    Parameters
    ----------
    portable : bool, default=True
        Refuse what another process could not import. Otherwise, write its ``repr``.
    hide : sequence of str
        Parameters to leave out.
    wrap : bool, default=False
        Break long lines.
    """

    def __init__(
        self, *, portable: bool = True, hide: Sequence[str] = (), wrap: bool = False
    ) -> None:
        self.portable = portable
        self.hide = hide
        self.wrap = wrap
        self.names: dict[str, Any] = {}

    def write(self, value: Any) -> str:
        """Code that makes ``value``; for an estimator, an unfitted copy."""
        if isinstance(value, Code):
            self.names.update(value.names)
            return value.text
        value = _python_scalar(value)
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, pd.Timestamp | pd.Timedelta):
            return self.call(type(value), [str(value)])
        if isinstance(value, np.ndarray):
            return self.call(np.array, [value.tolist()])
        if isinstance(value, list | pd.Index | pd.Series | range):
            return self._list(value)
        if isinstance(value, tuple):
            return self._tuple(value)
        if isinstance(value, dict):
            return self._dict(value)
        if isinstance(value, partial):
            return self.call(partial, [value.func, *value.args], value.keywords)
        if isinstance(value, attrgetter):
            names = value.__reduce__()[1]
            return self.call(attrgetter, list(names))
        if _is_shuffling_splitter(value):
            return self.call(type(value), [], vars(value))
        if _is_estimator(value):
            return self._estimator(value)
        return self._method_or_name(value)

    def imports(self) -> list[str]:
        """The statements that define ``names``."""
        return sorted(
            f"from {import_path(value)} import {name}" for name, value in self.names.items()
        )

    def call(self, function: Any, values: list[Any], named: dict[str, Any] | None = None) -> str:
        """Code that calls a function or a class."""
        keywords = [f"{name}={self.write(value)}" for name, value in (named or {}).items()]
        opening = f"{self._name(function)}("
        positional = [self.write(value) for value in values]
        return self._join(opening, positional + keywords, ")")

    def _list(self, values: Iterable[Any]) -> str:
        items = [self.write(value) for value in values]
        return self._join("[", items, "]")

    def _tuple(self, values: tuple[Any, ...]) -> str:
        items = [self.write(value) for value in values]
        if len(items) == 1:
            return f"({items[0]},)"
        return self._join("(", items, ")")

    def _dict(self, values: dict[Any, Any]) -> str:
        items = [f"{self.write(key)}: {self.write(value)}" for key, value in values.items()]
        return self._join("{", items, "}")

    def _estimator(self, estimator: Any) -> str:
        kind = type(estimator)
        if kind is Pipeline:
            return self.call(make_pipeline, [step for _, step in estimator.steps])
        if kind is FeatureUnion and not estimator.transformer_weights:
            return self.call(make_union, [branch for _, branch in estimator.transformer_list])
        parameters = settings(estimator)
        for name in _ALWAYS_SHOWN.get(kind.__name__, ()):
            parameters[name] = getattr(estimator, name)
        shown = {name: parameters[name] for name in sorted(parameters) if name not in self.hide}
        return self.call(kind, [], shown)

    def _join(self, opening: str, items: list[str], closing: str) -> str:
        """The items between brackets, on one line if they fit."""
        line = opening + ", ".join(items) + closing
        fits = len(line) <= _MAX_LINE_CHARACTERS and "\n" not in line
        if fits or not self.wrap:
            return line
        lines = [f"{item}," for item in items]
        # A list of numbers or of single words is filled like a paragraph.
        if opening == "[" and not any(" " in item for item in items):
            paragraph = " ".join(lines)
            lines = textwrap.wrap(
                paragraph, _MAX_LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False
            )
        body = textwrap.indent("\n".join(lines), "    ")
        return f"{opening}\n{body}\n{closing}"

    def _method_or_name(self, value: Any) -> str:
        """A method cannot be imported, so it is written after its class."""
        name = getattr(value, "__name__", "")
        for owner in (pd.DataFrame, str):
            if getattr(owner, name, None) is value:
                return f"{self._name(owner)}.{name}"
        return self._name(value)

    def _name(self, value: Any) -> str:
        """The name of a class or a function, which is noted for ``imports``."""
        name = getattr(value, "__name__", repr(value))
        if not self.portable:
            return name
        if import_path(value) is None:
            raise ValueError(
                f"{name} cannot be written as code. Use strings, numbers, and classes or "
                "functions that can be imported from a module."
            )
        if name in self.names and self.names[name] is not value:
            raise ValueError(f"Two different things are both called {name}.")
        self.names[name] = value
        return name


def _python_scalar(value: Any) -> Any:
    """A scalar of NumPy as one of Python. Anything else stays as it is."""
    return value.item() if isinstance(value, np.generic) else value


def _is_shuffling_splitter(value: Any) -> bool:
    """Whether it is like ``KFold``, whose attributes are its arguments."""
    return hasattr(value, "get_n_splits") and hasattr(value, "shuffle")


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not inspect.isclass(value)


def import_path(value: Any) -> str | None:
    """The shortest module path from which a class or function can be imported."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if not module or module == "__main__":
        return None
    name = getattr(value, "__name__", "")
    parts = module.split(".")
    for length in range(1, len(parts) + 1):
        path = ".".join(parts[:length])
        if getattr(sys.modules.get(path), name, None) is value:
            return path
    return None


@cache
def defaults(kind: Any) -> dict[str, Any]:
    """An estimator class's parameters that have defaults, those of its parents included."""
    found = {}
    for parent in reversed(kind.__mro__):
        for name, parameter in inspect.signature(parent.__init__).parameters.items():
            if parameter.default is not parameter.empty:
                found[name] = parameter.default
    return found


def settings(estimator: Any) -> dict[str, Any]:
    """The parameters that are not at their defaults."""
    usual = defaults(estimator.__class__)
    changed = {}
    for name, value in estimator.get_params(deep=False).items():
        value = _python_scalar(value)
        # Written forms are compared, because == cannot tell 1 from 1.0 and fails on arrays.
        if name not in usual or repr(value) != repr(usual[name]):
            changed[name] = value
    return changed

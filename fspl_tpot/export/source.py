"""Estimators as Python source, for ``history_``, for TPOT 0.12 and for exported scripts."""

import inspect
import math
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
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
_WIDTH = 76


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
        self.portable, self.hide, self.wrap = portable, hide, wrap
        self.names: dict[str, Any] = {}

    def write(self, value: Any) -> str:
        """Code that makes ``value``; for an estimator, an unfitted copy."""
        if isinstance(value, Code):
            self.names.update(value.names)
            return value.text
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, pd.Timestamp | pd.Timedelta):
            return self.call(type(value), [str(value)])
        for owner in (pd.DataFrame, str):  # A method, which cannot be imported.
            if getattr(owner, name := getattr(value, "__name__", ""), None) is value:
                return f"{self._name(owner)}.{name}"
        if isinstance(value, pd.Index | pd.Series | range):
            return self.write(list(value))
        if isinstance(value, np.ndarray):
            return self.call(np.array, [value.tolist()])
        if isinstance(value, list):
            return self._join("[", list(map(self.write, value)), "]")
        if isinstance(value, tuple):
            items = list(map(self.write, value))
            return f"({items[0]},)" if len(items) == 1 else self._join("(", items, ")")
        if isinstance(value, dict):
            pairs = [f"{self.write(key)}: {self.write(item)}" for key, item in value.items()]
            return self._join("{", pairs, "}")
        if isinstance(value, partial):
            return self.call(partial, [value.func, *value.args], value.keywords)
        if type(value) is Pipeline:
            return self.call(make_pipeline, [step for _, step in value.steps])
        if type(value) is FeatureUnion and not value.transformer_weights:
            return self.call(make_union, [member for _, member in value.transformer_list])
        if hasattr(value, "get_n_splits") and hasattr(value, "shuffle"):
            return self.call(type(value), [], vars(value))
        if hasattr(value, "get_params") and not inspect.isclass(value):
            shown = settings(value)
            for name in _ALWAYS_SHOWN.get(type(value).__name__, ()):
                shown[name] = getattr(value, name)
            kept = {name: shown[name] for name in sorted(shown) if name not in self.hide}
            return self.call(type(value), [], kept)
        return self._name(value)

    def imports(self) -> list[str]:
        """The statements that define ``names``."""
        return sorted(
            f"from {import_path(value)} import {name}" for name, value in self.names.items()
        )

    def call(self, function: Any, values: list[Any], named: dict[str, Any] | None = None) -> str:
        """Code that calls a function or a class."""
        options = [f"{name}={self.write(value)}" for name, value in (named or {}).items()]
        return self._join(f"{self._name(function)}(", [*map(self.write, values), *options], ")")

    def _join(self, start: str, items: list[str], end: str) -> str:
        line = f"{start}{', '.join(items)}{end}"
        if not self.wrap or (len(line) <= _WIDTH and "\n" not in line):
            return line
        lines = [f"{item}," for item in items]
        if start == "[" and not any(" " in item for item in items):
            lines = textwrap.wrap(
                " ".join(lines), _WIDTH, break_long_words=False, break_on_hyphens=False
            )
        return "\n".join([start, textwrap.indent("\n".join(lines), "    "), end])

    def _name(self, value: Any) -> str:
        name = getattr(value, "__name__", repr(value))
        if self.portable:
            if import_path(value) is None:
                raise ValueError(
                    f"{name} cannot be written as code. Use strings, numbers, and classes or "
                    "functions that can be imported from a module."
                )
            if self.names.setdefault(name, value) is not value:
                raise ValueError(f"Two different things are both called {name}.")
        return name


def import_path(value: Any) -> str | None:
    """The shortest module path from which a class or function can be imported."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None) or ""
    parts, name = module.split("."), getattr(value, "__name__", "")
    paths = (".".join(parts[: i + 1]) for i in range(len(parts)) if module != "__main__")
    return next((p for p in paths if getattr(sys.modules.get(p), name, None) is value), None)


@cache
def defaults(kind: Any) -> dict[str, Any]:
    """An estimator class's parameters that have defaults, those of its parents included."""
    return {
        name: parameter.default
        for parent in reversed(kind.__mro__)
        for name, parameter in inspect.signature(parent.__init__).parameters.items()
        if parameter.default is not parameter.empty
    }


def settings(estimator: Any) -> dict[str, Any]:
    """The parameters that are not at their defaults."""
    usual = defaults(estimator.__class__)
    plain = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in estimator.get_params(deep=False).items()
    }
    return {n: v for n, v in plain.items() if n not in usual or repr(v) != repr(usual[n])}

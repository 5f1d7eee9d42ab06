"""Declaring what a parameter may be, and refusing anything else by name.

An estimator lists its rules in ``_parameter_rules``, and ``fit`` calls ``check_estimator_params``.
scikit-learn's own mechanism for this is private.
"""

import math
import os
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


class Rule(NamedTuple):
    """A test of a value, and the words for what passes it. ``|`` joins alternatives."""

    accepts: Callable[[Any], Any]
    wording: str

    def __or__(self, other: "Rule") -> "Rule":
        def accepts(value: Any) -> Any:
            return self.accepts(value) or other.accepts(value)

        return Rule(accepts, f"{self.wording} or {other.wording}")


def one_of(*choices: str | Collection[str]) -> Rule:
    """One of some strings. A registry among ``choices`` stands for its keys."""
    groups = [[choice] if isinstance(choice, str) else choice for choice in choices]
    names = [name for group in groups for name in group]

    def accepts(value: Any) -> bool:
        # The registries are asked anew each time, so that an entry that is added later passes.
        return isinstance(value, str) and any(value in group for group in groups)

    return Rule(accepts, f"one of {names}")


def number(test: Callable[[Any], Any], wording: str, kind: type = Real) -> Rule:
    """A number that passes ``test``. True and False are not numbers."""

    def accepts(value: Any) -> Any:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and test(value)

    return Rule(accepts, wording)


def integer(least: int) -> Rule:
    """An integer from ``least`` up."""
    return number(lambda value: value >= least, f"an integer of at least {least}", Integral)


def instance(kinds: Any, wording: str) -> Rule:
    """An instance of a type, or of one of a union."""
    return Rule(lambda value: isinstance(value, kinds), wording)


def _is_flag(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


def _is_count_or_share(value: Any) -> bool:
    if isinstance(value, Integral):
        return int(value) >= 1
    return 0 < value <= 1


def _is_splitter_or_folds(value: Any) -> bool:
    if isinstance(value, str):
        # A string has both of the methods below, and is neither.
        return False
    methods = dir(value)
    return "split" in methods or "__iter__" in methods


NONE = Rule(lambda value: value is None, "None")
FLAG = Rule(_is_flag, "True or False")
POSITIVE = number(lambda value: 0 < value < math.inf, "a number above zero")
FRACTION = number(lambda value: 0 <= value <= 1, "a number from 0 to 1")
COUNT_OR_SHARE = number(_is_count_or_share, "a share in (0, 1] or a count of at least 1")
MINUTES = number(lambda value: value > 0, "a number above zero") | NONE
PATH = instance(str | os.PathLike, "a path")
N_JOBS = number(lambda value: value != 0, "an integer other than 0", Integral) | NONE
VERBOSE = integer(0) | FLAG | NONE
RANDOM_STATE = integer(0) | instance(np.random.RandomState, "a RandomState") | NONE
SCORING = instance(str, "a scorer's name") | Rule(callable, "a callable") | NONE
CV = integer(2) | Rule(_is_splitter_or_folds, "a splitter or a list of folds")


def check(name: str, value: Any, rule: Rule) -> None:
    """Refuse a value that breaks its rule."""
    if not rule.accepts(value):
        raise ParameterError(f"{name} must be {rule.wording}, got {value!r}.")


def check_estimator_params(estimator: Any) -> None:
    """Check each attribute that has a rule in the ``_parameter_rules`` of its classes."""
    for kind in type(estimator).__mro__:
        own_rules = vars(kind).get("_parameter_rules", {})
        for name, rule in own_rules.items():
            check(name, getattr(estimator, name), rule)


def set_everywhere(estimator: Any, parameter: str, value: Any) -> Any:
    """Set a parameter in an estimator and in every part of it that has one, however deep."""
    changes = {}
    for path in estimator.get_params():
        # scikit-learn names the parameter of a part like "step__parameter".
        _, _, name = path.rpartition("__")
        if name == parameter:
            changes[path] = value
    return estimator.set_params(**changes)


def to_seconds(minutes: float | None) -> float:
    """A time limit in seconds; infinite for None."""
    return math.inf if minutes is None else 60 * minutes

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
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wording} or {other.wording}",
        )


def one_of(*choices: str | Collection[str]) -> Rule:
    """One of some strings. A registry among ``choices`` stands for its keys."""
    groups = [[choice] if isinstance(choice, str) else choice for choice in choices]
    return Rule(
        lambda value: isinstance(value, str) and any(value in group for group in groups),
        f"one of {[name for group in groups for name in group]}",
    )


def number(test: Callable[[Any], Any], wording: str, kind: type = Real) -> Rule:
    """A number that passes ``test``. True and False are not numbers."""
    return Rule(lambda v: isinstance(v, kind) and not isinstance(v, bool) and test(v), wording)


def integer(least: int) -> Rule:
    """An integer from ``least`` up."""
    return number(lambda value: value >= least, f"an integer of at least {least}", Integral)


def instance(kinds: Any, wording: str) -> Rule:
    """An instance of a type, or of one of a union."""
    return Rule(lambda value: isinstance(value, kinds), wording)


NONE = Rule(lambda value: value is None, "None")
FLAG = Rule(lambda v: isinstance(v, Integral | np.bool_) and v in (0, 1), "True or False")
POSITIVE = number(lambda value: 0 < value < math.inf, "a number above zero")
FRACTION = number(lambda value: 0 <= value <= 1, "a number from 0 to 1")
COUNT_OR_SHARE = number(
    lambda value: int(value) >= 1 if isinstance(value, Integral) else 0 < value <= 1,
    "a share in (0, 1] or a count of at least 1",
)
MINUTES = number(lambda value: value > 0, "a number above zero") | NONE
PATH = instance(str | os.PathLike, "a path")
N_JOBS = number(lambda value: value != 0, "an integer other than 0", Integral) | NONE
VERBOSE = integer(0) | FLAG | NONE
RANDOM_STATE = integer(0) | instance(np.random.RandomState, "a RandomState") | NONE
SCORING = instance(str, "a scorer's name") | Rule(callable, "a callable") | NONE
CV = integer(2) | Rule(
    lambda v: not isinstance(v, str) and {"split", "__iter__"} & set(dir(v)),
    "a splitter or a list of folds",
)


def check(name: str, value: Any, rule: Rule) -> None:
    """Refuse a value that breaks its rule."""
    if not rule.accepts(value):
        raise ParameterError(f"{name} must be {rule.wording}, got {value!r}.")


def check_estimator_params(estimator: Any) -> None:
    """Check each attribute that has a rule in the ``_parameter_rules`` of its classes."""
    for kind in type(estimator).__mro__:
        for name, rule in vars(kind).get("_parameter_rules", {}).items():
            check(name, getattr(estimator, name), rule)


def set_everywhere(estimator: Any, parameter: str, value: Any) -> Any:
    """Set a parameter in an estimator and in every part of it that has one, however deep."""
    names = [name for name in estimator.get_params() if name.rpartition("__")[2] == parameter]
    return estimator.set_params(**dict.fromkeys(names, value))


def to_seconds(minutes: float | None) -> float:
    """A time limit in seconds; infinite for None."""
    return math.inf if minutes is None else 60 * minutes

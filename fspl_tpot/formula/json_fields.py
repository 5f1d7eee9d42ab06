"""Reading the fields of a formula's JSON, with errors that say which one is wrong."""

import reprlib
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


def is_scalar(value: Any) -> bool:
    """Whether JSON can hold this as a name or a label."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    return isinstance(value, str | bool) or _is_number(value)


def _is_number(value: Any) -> bool:
    # NaN, infinity and whole numbers that no float can hold all fail the comparison.
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


@dataclass(frozen=True)
class Fields:
    """One object of the document. Each method returns a field, if it is of the named kind."""

    content: dict[str, Any]
    #: The way to this object, such as ``features[2].``.
    path: str = ""

    def require(self, key: str, holds: bool, expected: str) -> None:
        """Refuse a field of which a condition does not hold."""
        if not holds:
            found = reprlib.repr(self.content[key])
            raise self._damaged(key, f"must be {expected}, and is {found}")

    def require_distinct(self, key: str, values: Sequence[Hashable], noun: str) -> None:
        """Refuse a field in which one of ``values`` comes twice."""
        for value, count in Counter(values).items():
            if count > 1:
                raise self._damaged(key, f"has the {noun} {value!r} more than once")

    def choice(self, key: str, options: Sequence[Any]) -> Any:
        expected = f"one of {reprlib.repr(list(options))}"
        return self._get(key, lambda value: value in options, expected)

    def flag(self, key: str) -> bool:
        return self._get(key, lambda value: isinstance(value, bool), "true or false")

    def optional_flag(self, key: str) -> bool | None:
        return self._get(key, lambda value: isinstance(value, bool | None), "true, false or null")

    def optional_text(self, key: str) -> str | None:
        return self._get(key, lambda value: isinstance(value, str | None), "text or null")

    def count(self, key: str) -> int:
        return self._get(key, lambda value: type(value) is int and value >= 0, "a whole number")

    def number(self, key: str) -> float:
        return float(self._get(key, _is_number, "a finite number"))

    def positive_number(self, key: str) -> float:
        number = self.number(key)
        self.require(key, number > 0, "above zero")
        return number

    def name(self, key: str) -> Hashable:
        """A column's name. One of several levels is a list."""
        if isinstance(self.content.get(key), list):
            return self.scalars(key)
        return self._get(key, is_scalar, "text or a number")

    def numbers(self, key: str, length: int | None = None) -> tuple[float, ...]:
        numbers = self._get_list(key, _is_number, "finite numbers")
        self.require(key, length in (None, len(numbers)), f"a list of length {length}")
        return tuple(map(float, numbers))

    def texts(self, key: str) -> tuple[str, ...]:
        return self._get_list(key, lambda value: isinstance(value, str), "texts")

    def scalars(self, key: str) -> tuple[Any, ...]:
        return self._get_list(key, is_scalar, "texts or numbers")

    def object(self, key: str) -> "Fields":
        content = self._get(key, lambda value: isinstance(value, dict), "an object")
        return Fields(content, f"{self.path}{key}.")

    def objects(self, key: str) -> list["Fields"]:
        contents = self._get_list(key, lambda value: isinstance(value, dict), "objects")
        return [Fields(content, f"{self.path}{key}[{i}].") for i, content in enumerate(contents)]

    def _get(self, key: str, is_valid: Callable[[Any], bool], expected: str) -> Any:
        if key not in self.content:
            raise self._damaged(key, "is absent")
        self.require(key, is_valid(self.content[key]), expected)
        return self.content[key]

    def _get_list(self, key: str, is_valid: Callable[[Any], bool], items: str) -> tuple[Any, ...]:
        def is_valid_list(value: Any) -> bool:
            return isinstance(value, list) and all(map(is_valid, value))

        return tuple(self._get(key, is_valid_list, f"a list of {items}"))

    def _damaged(self, key: str, fault: str) -> ValueError:
        return ValueError(f"The formula's JSON is damaged: {self.path}{key} {fault}.")

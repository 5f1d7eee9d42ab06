"""Hyperparameters, declared as data."""

import math
import random
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

#: A mutation's standard deviation, as a share of the range.
NOISE = 0.15


@dataclass(frozen=True)
class Range:
    """Numbers from ``low`` to ``high``, both included.

    Examples
    --------
    >>> 8 in Range(1, 16, default=4, scale="log", type=int)
    True
    """

    low: float
    high: float
    _: KW_ONLY
    default: float
    scale: str = "linear"
    type: Any = float

    def __post_init__(self) -> None:
        if self.scale not in ("linear", "log") or self.type not in (int, float):
            raise ValueError(f'A scale is "linear" or "log", and a type int or float; got {self}.')
        if self.default not in self or (self.scale == "log" and self.low <= 0):
            raise ValueError(f"A range must hold its default, and be above 0 if log; got {self}.")

    def __contains__(self, value: Any) -> bool:
        kinds = int if self.type is int else int | float
        return isinstance(value, kinds) and self.low <= value <= self.high

    def draw(self, rng: random.Random) -> Any:
        """A value that is uniform on the range's scale."""
        return self._from_scale(rng.uniform(self._to_scale(self.low), self._to_scale(self.high)))

    def perturb(self, value: Any, rng: random.Random) -> Any:
        """Add Gaussian noise on the range's scale, and stay in bounds."""
        width = self._to_scale(self.high) - self._to_scale(self.low)
        return self._from_scale(rng.gauss(self._to_scale(value), NOISE * width))

    def _to_scale(self, value: float) -> float:
        return math.log(value) if self.scale == "log" else value

    def _from_scale(self, position: float) -> Any:
        value = math.exp(position) if self.scale == "log" else position
        value = round(value) if self.type is int else float(f"{value:.2g}")
        return self.type(min(max(value, self.low), self.high))


@dataclass(frozen=True)
class Choice:
    """One of a few strings, numbers, booleans or None. The first is the default."""

    values: tuple[Any, ...]

    @property
    def default(self) -> Any:
        return self.values[0]

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def draw(self, rng: random.Random) -> Any:
        """Any of the values."""
        return rng.choice(self.values)

    def perturb(self, value: Any, rng: random.Random) -> Any:
        """Usually the same value, and sometimes a fresh draw."""
        return self.draw(rng) if rng.random() < 2 * NOISE else value


Parameters = Mapping[str, Range | Choice]

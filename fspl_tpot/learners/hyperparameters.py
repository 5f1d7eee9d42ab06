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

    Parameters
    ----------
    low, high : float
        The bounds.
    default : float
        The value where a gene gives none.
    scale : {"linear", "log"}, default="linear"
        The scale on which values are drawn and mutated.
    type : {float, int}, default=float
        The type of the values.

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
        """Draw a value that is uniform on the range's scale.

        Parameters
        ----------
        rng : random.Random
            The source of randomness.

        Returns
        -------
        float or int
            The value, with two significant digits.
        """
        return self._from_scale(rng.uniform(self._to_scale(self.low), self._to_scale(self.high)))

    def perturb(self, value: Any, rng: random.Random) -> Any:
        """Add Gaussian noise on the range's scale, and stay in bounds.

        Parameters
        ----------
        value : float or int
            The present value.
        rng : random.Random
            The source of randomness.

        Returns
        -------
        float or int
            The new value.
        """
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
    """One of a few strings, numbers, booleans or None. The first is the default.

    Parameters
    ----------
    values : tuple
        The values.

    Examples
    --------
    >>> Choice(("distance", "uniform")).default
    'distance'
    """

    values: tuple[Any, ...]

    @property
    def default(self) -> Any:
        """The first value."""
        return self.values[0]

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def draw(self, rng: random.Random) -> Any:
        """Draw any of the values.

        Parameters
        ----------
        rng : random.Random
            The source of randomness.

        Returns
        -------
        object
            The value.
        """
        return rng.choice(self.values)

    def perturb(self, value: Any, rng: random.Random) -> Any:
        """Usually keep the value, and sometimes draw a new one.

        Parameters
        ----------
        value : object
            The present value.
        rng : random.Random
            The source of randomness.

        Returns
        -------
        object
            The new value.
        """
        return self.draw(rng) if rng.random() < 2 * NOISE else value


Parameters = Mapping[str, Range | Choice]

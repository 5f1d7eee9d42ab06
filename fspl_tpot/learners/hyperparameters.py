"""Hyperparameters, declared as data."""

import math
import random
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

#: A mutation's standard deviation, as a share of the range.
_NOISE_SHARE = 0.15
#: The chance that a mutation draws a choice again.
_REDRAW_CHANCE = 0.3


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
        has_no_log = self.scale == "log" and self.low <= 0
        if self.default not in self or has_no_log:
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
        position = rng.uniform(self._to_scale(self.low), self._to_scale(self.high))
        return self._from_scale(position)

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
        position = rng.gauss(self._to_scale(value), _NOISE_SHARE * width)
        return self._from_scale(position)

    def _to_scale(self, value: float) -> float:
        return math.log(value) if self.scale == "log" else value

    def _from_scale(self, position: float) -> Any:
        value = math.exp(position) if self.scale == "log" else position
        rounded = round(value) if self.type is int else float(f"{value:.2g}")
        in_bounds = min(max(rounded, self.low), self.high)
        return self.type(in_bounds)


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
        return self.draw(rng) if rng.random() < _REDRAW_CHANCE else value


Parameters = Mapping[str, Range | Choice]

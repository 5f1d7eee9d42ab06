"""Where the marks of the reports' charts go, in percent of their width and height."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

#: A label, a style ("line", "dots" or "guide"), the x values and the y values.
Series = tuple[str, str, Any, Any]


class Chart(NamedTuple):
    """A chart with its words."""

    title: str
    #: A sentence that says what the chart shows, with a number.
    finding: str
    #: How to read it.
    note: str
    #: As ``xy_chart`` gives it.
    plot: dict[str, Any]


def size_chart(
    means: np.ndarray, lows: np.ndarray, highs: np.ndarray, dummy_score: float
) -> dict[str, Any]:
    """The score of each size with its interval, evenly spaced."""
    shown = np.nan_to_num([*lows, *highs])
    ticks = _ticks(shown.min(), shown.max())
    bottom = ticks[0]
    top = ticks[-1]

    def from_top(score: float) -> str:
        percent = np.interp(score, [bottom, top], [96, 4])  # This leaves a margin at both ends.
        return f"{percent:.1f}%"

    points = []
    for i, (mean, low, high) in enumerate(zip(means, lows, highs, strict=True)):
        x = (i + 0.5) / len(means)
        points.append(
            {"x": f"{x:.1%}", "y": from_top(mean), "low": from_top(low), "high": from_top(high)}
        )
    return {
        "points": points,
        "ticks": [(from_top(tick), f"{_unsigned_zero(tick):,.6g}") for tick in ticks],
        "dummy": from_top(dummy_score) if bottom <= dummy_score <= top else None,
    }


def xy_chart(
    x_label: str, y_label: str, series: Sequence[Series], is_log: bool = False
) -> dict[str, Any]:
    """The axes, and an SVG path for each series. With ``is_log``, the x axis is logarithmic."""
    all_x = np.concatenate([x for _, _, x, _ in series]).astype(float)
    all_y = np.concatenate([y for _, _, _, y in series]).astype(float)
    y_ticks = _ticks(all_y.min(), all_y.max())
    x_ticks = _powers_of_ten(all_x.max()) if is_log else _ticks(all_x.min(), all_x.max())

    def from_left(x: Any) -> np.ndarray:
        ends = x_ticks[[0, -1]]
        if is_log:
            x = np.log10(x)
            ends = np.log10(ends)
        return np.interp(x, ends, [0, 100]).round(1)

    def from_top(y: Any) -> np.ndarray:
        return np.interp(y, y_ticks[[0, -1]], [100, 0]).round(1)

    paths = []
    for label, style, x, y in series:
        if len(x):
            paths.append((label, style, _svg_path(style, from_left(x), from_top(y))))
    return {
        "x_label": x_label,
        "y_label": y_label,
        "x_ticks": list(zip(from_left(x_ticks), map(_tick_label, x_ticks), strict=True)),
        "y_ticks": list(zip(from_top(y_ticks), map(_tick_label, y_ticks), strict=True)),
        "paths": paths,
    }


def _svg_path(style: str, xs: np.ndarray, ys: np.ndarray) -> str:
    """Points that fall on the same spot are written once, which keeps the page small."""
    points = dict.fromkeys(f"{x:g} {y:g}" for x, y in zip(xs, ys, strict=True))
    if style == "dots":
        return "".join(f"M{point}h0" for point in points)  # A line of no length shows as a dot.
    return "M" + "L".join(points)


def _tick_label(tick: float) -> str:
    """A short form of a number, such as 0.25, 20k or 3M."""
    rounded = _unsigned_zero(round(tick, 12))
    if abs(tick) >= 1e6:
        return f"{rounded / 1e6:.4g}M"
    if abs(tick) >= 1e4:
        return f"{rounded / 1e3:.4g}k"
    return f"{rounded:.4g}"


def _unsigned_zero(number: float) -> float:
    """The number, with -0.0 turned into 0.0, so that no label reads "-0"."""
    return number + 0.0


def _powers_of_ten(high: float) -> np.ndarray:
    """1, 10, 100 and so on, to the first that is above ``high``."""
    last_exponent = np.floor(np.log10(high)) + 1
    return 10.0 ** np.arange(last_exponent + 1)


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values, about five, from at most ``low`` to at least ``high``."""
    span = max(high - low, 0.01 * abs(high), 1e-9)
    least_step = span / 5
    unit = 10 ** math.floor(math.log10(least_step))
    step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= least_step)
    # Rounding keeps a value that lies on a tick from adding another through a floating-point error.
    first = math.floor(round(low / step, 6))
    last = math.ceil(round(high / step, 6))
    first = min(first, last - 1)  # An axis needs two ticks.
    return step * np.arange(first, last + 1)

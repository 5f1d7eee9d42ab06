"""Where the marks of the reports' charts go, in percent of their width and height."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd


def lay_out(curve: pd.DataFrame, dummy_score: float) -> dict[str, Any]:
    """The mean score for each size, evenly spaced, with one standard error on either side."""
    mean, error = curve.mean().to_numpy(), curve.sem().fillna(0).to_numpy()
    shown = np.nan_to_num([*(mean - error), *(mean + error)])
    ticks = _ticks(shown.min(), shown.max())

    def y(score: float) -> str:
        return f"{np.interp(score, ticks[[0, -1]], [96, 4]):.1f}%"

    xs = (np.arange(len(mean)) + 0.5) / len(mean)
    return {
        "points": [
            {"x": f"{x:.1%}", "y": y(score), "low": y(score - reach), "high": y(score + reach)}
            for x, score, reach in zip(xs, mean, error, strict=True)
        ],
        "ticks": [(y(tick), f"{tick + 0.0:,.6g}") for tick in ticks],
        "dummy": y(dummy_score) if ticks[0] <= dummy_score <= ticks[-1] else None,
    }


def xy_chart(
    x_label: str, y_label: str, series: Sequence[tuple[str, str, Any, Any]], is_log: bool = False
) -> dict[str, Any]:
    """Each series is a label, a style ("line", "dots" or "guide"), and its x and y."""
    scale = np.log10 if is_log else np.asarray
    xs, ys = (np.concatenate([one[axis] for one in series]).astype(float) for axis in (2, 3))
    x_ticks, y_ticks = _ticks(xs.min(), xs.max()), _ticks(ys.min(), ys.max())
    if is_log:
        x_ticks = 10.0 ** np.arange(np.floor(np.log10(xs.max())) + 2)

    def place(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        across = np.interp(scale(x), scale(x_ticks[[0, -1]]), [0, 100])
        return across.round(1), np.interp(y, y_ticks[[0, -1]], [100, 0]).round(1)

    paths = []
    for label, style, *points in series:
        marks = dict.fromkeys(f"{x:g} {y:g}" for x, y in zip(*place(*points), strict=True))
        path = "".join(f"M{mark}h0" for mark in marks) if style == "dots" else "M" + "L".join(marks)
        paths += [(label, style, path)] * bool(marks)
    across, up = place(x_ticks, y_ticks)
    return {
        "x_label": x_label,
        "y_label": y_label,
        "x_ticks": list(zip(across, map(_short, x_ticks), strict=True)),
        "y_ticks": list(zip(up, map(_short, y_ticks), strict=True)),
        "paths": paths,
    }


def _short(tick: float) -> str:
    power = 6 if abs(tick) >= 1e6 else 3 if abs(tick) >= 1e4 else 0
    return f"{round(tick, 12) / 10**power + 0.0:.4g}{' kM'[power // 3]}".strip()


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values, about five, from at most ``low`` to at least ``high``."""
    rough = max(high - low, 0.01 * abs(high), 1e-9) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    last = math.ceil(round(high / step, 6))
    return step * np.arange(min(math.floor(round(low / step, 6)), last - 1), last + 1)

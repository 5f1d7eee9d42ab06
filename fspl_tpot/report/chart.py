"""Where the marks of the report's chart go, in percent of its width and height."""

import math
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


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values, about five, from at most ``low`` to at least ``high``."""
    rough = max(high - low, 0.01 * abs(high), 1e-9) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    last = math.ceil(round(high / step, 6))
    return step * np.arange(min(math.floor(round(low / step, 6)), last - 1), last + 1)

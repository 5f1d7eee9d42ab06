"""Where the marks of the report's chart go, in the coordinates of its SVG."""

import math
from typing import Any

import numpy as np
import pandas as pd

FRAME = {"width": 760, "height": 300, "left": 62, "right": 736, "top": 14, "bottom": 254}


def lay_out(curve: pd.DataFrame, scores: pd.DataFrame) -> dict[str, Any]:
    """The mean score against the number of columns, on a logarithmic axis, with its error."""
    sizes, mean = curve.columns.to_numpy(), curve.mean().to_numpy()
    error, chosen = curve.sem().fillna(0).to_numpy(), scores.mean()
    shown = np.nan_to_num([*(mean - error), *(mean + error), chosen["selected"]])
    ticks = _ticks(shown.min(), shown.max())

    def x(size: float) -> float:
        share = math.log(size) / math.log(max(sizes[-1], 2))
        return round(FRAME["left"] + share * (FRAME["right"] - FRAME["left"]), 1)

    def y(score: float) -> float:
        return round(np.interp(score, ticks[[0, -1]], [FRAME["bottom"], FRAME["top"]]), 1)

    def path(sizes: np.ndarray, values: np.ndarray) -> str:
        return " ".join(f"{x(size)},{y(value)}" for size, value in zip(sizes, values, strict=True))

    return FRAME | {
        "line": path(sizes, mean),
        "band": f"{path(sizes, mean + error)} {path(sizes[::-1], (mean - error)[::-1])}",
        "points": [
            (x(size), y(score), size, score) for size, score in zip(sizes, mean, strict=True)
        ],
        "y_ticks": [(y(tick), f"{tick:.6g}") for tick in ticks],
        "all": y(chosen["all"]),
        "selected": (x(chosen["kept"]), y(chosen["selected"])),
    }


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values, about five, from at most ``low`` to at least ``high``."""
    rough = max(high - low, 0.01 * abs(high), 1e-9) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    last = math.ceil(round(high / step, 6))
    return step * np.arange(min(math.floor(round(low / step, 6)), last - 1), last + 1)

"""How the report writes numbers."""

import math

import numpy as np


def show_number(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, without an exponent where it reads well."""
    if math.isnan(value):
        return ""
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    if abs(value) >= 10**digits:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def show_score(value: float, point: float, sign: str = "") -> str:
    """A score to a tenth of a ``point``, which is the least difference worth speaking of."""
    if abs(value) >= 1e6:
        return f"{value:{sign}.2e}".replace("e+0", "e").replace("e+", "e")
    decimals = int(np.clip(1 - math.floor(math.log10(point) + 1e-9), 0, 12))
    return "" if math.isnan(value) else f"{round(value, decimals) + 0.0:{sign},.{decimals}f}"

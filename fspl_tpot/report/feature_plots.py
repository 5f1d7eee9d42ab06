"""Small pictures of the target against one feature: its mean in each range or level."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_types import Category, Date
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.display.wording import show_number

_BINS = 5
#: A level is named only if it has this many rows, so that the page quotes no single row's text.
_LEAST_ROWS = 5
_MISSING, _OTHERS = "(missing)", "(others)"


@dataclass(frozen=True)
class Picture:
    """Each bar is a label, a value as text, and its distance from the mean, from -1 to 1."""

    feature: str
    caption: str
    bars: list[tuple[str, str, float]]


def draw_picture(data: Dataset, position: int) -> Picture:
    """The mean of the target, or the share of one class, in up to five bins and where missing."""
    target, weights = data.target, unit_weights(data.target)
    values = to_dense(data.features.values[:, [position]])[:, 0]
    if isinstance(kind := data.features.types.get(position), Category):
        bins, labels = values.astype(np.intp), [level or _MISSING for level in kind.levels]
    else:
        bins, labels = _ranges(values, isinstance(kind, Date))
    totals = np.bincount(bins, weights, len(labels))

    def surprise(y: np.ndarray) -> np.ndarray:
        excess = np.bincount(bins, weights * (y - np.average(y, weights=weights)), len(labels))
        return np.square(excess) / np.maximum(totals, 1e-300)

    def show(mean: float) -> str:
        return show_number(mean) if target.is_regression else f"{show_number(100 * mean, 2)}%"

    y, subject = target.values, "Mean of the target"
    if not target.is_regression:
        by_size = np.argsort(-np.bincount(y), kind="stable")[:30]
        shown = max(by_size, key=lambda code: surprise(y == code).sum())
        if len(by_size) == 2:  # The positive class of numbers, or the rarer of two words.
            shown = by_size.max() if target.classes.dtype.kind in "biuf" else by_size[1]
        y, subject = y == shown, f"Share of class “{target.classes[shown]}”"
    if isinstance(kind, Category):
        order = np.argsort(-surprise(y), kind="stable")
        named = order[np.bincount(bins, minlength=len(labels))[order] >= _LEAST_ROWS][:_BINS]
        bins = np.where(np.isin(bins, named), bins, len(labels))
        labels.append(_OTHERS)

    sums = pd.DataFrame({"y": weights * y, "weight": weights}).groupby(bins).sum()
    means, overall = (sums["y"] / sums["weight"]).dropna(), np.average(y, weights=weights)
    reach = (means - overall).abs().max() or 1
    return Picture(
        str(data.names[position]),
        f"{subject}; {show(overall)} overall",
        [(labels[i], show(mean), (mean - overall) / reach) for i, mean in means.items()],
    )


def _ranges(values: np.ndarray, are_days: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's bin, and the bins' labels. Equal values share a bin."""
    known = pd.Series(values).dropna()
    if known.nunique() > _BINS:
        codes = ((known.rank() - 0.5) * _BINS // len(known)).astype(int)
    else:
        codes = known.rank(method="dense").astype(int) - 1
    ends = known.groupby(codes).agg(["min", "max"])
    digits = 3
    while digits < 12 and len({show_number(low, digits) for low in ends["min"]}) < len(ends):
        digits += 1
    labels = [""] * _BINS + [_MISSING]
    for code, *pair in ends.itertuples():
        texts = (
            str(np.datetime64(int(end // 1), "D")) if are_days else show_number(end, digits)
            for end in pair
        )
        labels[code] = " to ".join(dict.fromkeys(texts))
    return codes.reindex(range(len(values)), fill_value=_BINS).to_numpy(), labels

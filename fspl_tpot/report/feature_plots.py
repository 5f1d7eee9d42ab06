"""Small pictures of the target, or of a model's predictions, by one feature's ranges or levels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import CensoredData, ecdf

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_types import Category, Date
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.display.wording import show_number
from fspl_tpot.report.chart import xy_chart
from fspl_tpot.selection.normal_scores import target_vectors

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
    #: Survival has curves instead.
    chart: dict[str, Any] | None = None


def draw_picture(
    data: Dataset,
    position: int,
    predict: Callable[[int], np.ndarray] | None = None,
    positive: int = 1,
) -> Picture:
    """The mean of the target, or the share of one class, in up to five bins and where missing.

    With ``predict``, it is the partial dependence: that function takes a row, and gives a model's
    mean outputs if all rows had that row's value.
    """
    weights, name = unit_weights(data.target), str(data.names[position])
    values = to_dense(data.features.values[:, [position]])[:, 0]
    if isinstance(kind := data.features.types.get(position), Category):
        bins, labels = values.astype(np.intp), [level or _MISSING for level in kind.levels]
    else:
        bins, labels = _ranges(
            values, isinstance(kind, Date), 3 if data.task == SURVIVAL else _BINS
        )
    totals = np.bincount(bins, weights, len(labels))

    def surprise(y: np.ndarray) -> np.ndarray:
        excess = np.bincount(bins, weights * (y - np.average(y, weights=weights)), len(labels))
        return np.square(excess) / np.maximum(totals, 1e-300)

    # Of several targets or classes, the one that the feature says most about.
    parts = data.target.parts
    part = np.argmax([max(surprise(y).sum() for y in target_vectors(one).T) for one in parts])
    target, whose = (
        parts[part],
        f"“{data.target.descriptions[part][0]}”" if data.target.has_several else "the target",
    )
    y, subject, shown = target.values, f"Mean of {whose}", 0
    if target.task == CLASSIFICATION:
        by_size = np.argsort(-np.bincount(y), kind="stable")[:30]
        shown = max(by_size, key=lambda code: surprise(y == code).sum())
        if predict and target.n_outputs == 2:
            shown = positive
        elif len(by_size) == 2:  # The positive class of numbers, or the rarer of two words.
            shown = by_size.max() if target.classes.dtype.kind in "biuf" else by_size[1]
        y, subject = (
            y == shown,
            f"Share of class “{target.classes[shown]}”" + f" in {whose}" * (len(parts) > 1),
        )
    if isinstance(kind, Category):
        order = np.argsort(-surprise(y if y.ndim == 1 else y[:, 1]), kind="stable")
        named = order[np.bincount(bins, minlength=len(labels))[order] >= _LEAST_ROWS][:_BINS]
        bins = np.where(np.isin(bins, named), bins, len(labels))
        labels.append(_OTHERS)
    rows = {labels[code]: np.flatnonzero(bins == code) for code in np.unique(bins)}
    if target.task == SURVIVAL:
        curves = [(label, "line", *_kaplan_meier(y[some])) for label, some in rows.items()]
        return Picture(
            name, "Kaplan-Meier curves", [], xy_chart("Time", "Share without the event", curves)
        )

    def show(mean: float) -> str:
        return show_number(mean) if target.is_regression else f"{show_number(100 * mean, 2)}%"

    means = np.array([np.average(y[some], weights=weights[some]) for some in rows.values()])
    if predict:
        middles = (some[np.argsort(values[some])[len(some) // 2]] for some in rows.values())
        means, subject = (
            np.array([predict(row)[shown] for row in middles]),
            f"Predicted {subject[0].lower()}{subject[1:]}",
        )
    overall = np.average(means, weights=[weights[some].sum() for some in rows.values()])
    # A bar is full at one standard deviation of the target, so that a small effect looks small.
    reaches = (means - overall) / (max(np.abs(means - overall).max(), y.std()) or 1)
    return Picture(
        name,
        subject if predict else f"{subject}; {show(overall)} overall",
        list(zip(rows, map(show, means), reaches.tolist(), strict=True)),
    )


def _kaplan_meier(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the steps."""
    curve = ecdf(CensoredData.right_censored(y[:, 0], y[:, 1] == 0)).sf
    return np.r_[0, curve.quantiles.repeat(2)], np.r_[1, 1, curve.probabilities.repeat(2)[:-1]]


def _ranges(values: np.ndarray, are_days: bool, count: int) -> tuple[np.ndarray, list[str]]:
    """Each row's bin, and the bins' labels. Equal values share a bin."""
    known = pd.Series(values).dropna()
    if known.nunique() > count:
        codes = ((known.rank() - 0.5) * count // len(known)).astype(int)
    else:
        codes = known.rank(method="dense").astype(int) - 1
    ends = known.groupby(codes).agg(["min", "max"])
    digits = 3
    while digits < 12 and len({show_number(low, digits) for low in ends["min"]}) < len(ends):
        digits += 1
    labels = [""] * count + [_MISSING]
    for code, *pair in ends.itertuples():
        texts = (
            str(np.datetime64(int(end // 1), "D")) if are_days else show_number(end, digits)
            for end in pair
        )
        labels[code] = " to ".join(dict.fromkeys(texts))
    return codes.reindex(range(len(values)), fill_value=count).to_numpy(), labels

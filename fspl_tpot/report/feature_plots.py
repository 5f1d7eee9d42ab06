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
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.display.wording import show_number
from fspl_tpot.report.chart import xy_chart
from fspl_tpot.selection.normal_scores import target_vectors

#: A picture has this many ranges or named levels.
_BINS = 5
#: Survival curves overlap, so there are fewer ranges.
_SURVIVAL_BINS = 3
#: The class to show is sought among this many of the largest.
_MAX_CLASSES = 30
#: The ends of the ranges have at least this many digits.
_MIN_DIGITS = 3
#: They get up to this many, if it takes that to tell them apart.
_MAX_DIGITS = 12
#: A level is named only if it has this many rows, so that the page quotes no single row's text.
_LEAST_ROWS = 5
_MISSING = "(missing)"
_OTHERS = "(others)"


@dataclass(frozen=True)
class Picture:
    """Each bar is a label, a value as text, and its distance from the mean, from -1 to 1."""

    feature: str
    caption: str
    bars: list[tuple[str, str, float]]
    #: Survival has curves instead.
    chart: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class _Bins:
    """The rows, divided by one feature's ranges or levels."""

    #: For each row, the position of its bin's label.
    codes: np.ndarray
    labels: list[str]
    weights: np.ndarray

    def effects(self, y: np.ndarray) -> np.ndarray:
        """For each bin, its weight times the squared distance of its mean from the overall mean."""
        n_bins = len(self.labels)
        deviations = y - np.average(y, weights=self.weights)
        excess = np.bincount(self.codes, self.weights * deviations, n_bins)
        totals = np.bincount(self.codes, self.weights, n_bins)
        return np.square(excess) / np.maximum(totals, 1e-300)

    def with_others_merged(self, y: np.ndarray) -> "_Bins":
        """The few levels with the largest effects on ``y``, and one bin for all the others."""
        by_effect = np.argsort(-self.effects(y), kind="stable")
        n_rows = np.bincount(self.codes, minlength=len(self.labels))
        named = by_effect[n_rows[by_effect] >= _LEAST_ROWS][:_BINS]
        codes = np.where(np.isin(self.codes, named), self.codes, len(self.labels))
        return _Bins(codes, [*self.labels, _OTHERS], self.weights)

    def rows_by_label(self) -> dict[str, np.ndarray]:
        """The rows of each bin that has any."""
        present = np.unique(self.codes)
        return {self.labels[code]: np.flatnonzero(self.codes == code) for code in present}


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
    name = str(data.names[position])
    kind = data.features.types.get(position)
    values = to_dense(data.features.values[:, [position]])[:, 0]
    bins = _bins_of(data, values, kind)

    part = _most_affected_part(data.target, bins)
    target = data.target.parts[part]
    target_name = "the target"
    if data.target.has_several:
        target_name = f"“{data.target.descriptions[part][0]}”"
    if target.task == CLASSIFICATION:
        output = _class_to_show(target, bins, positive if predict else None)
        y = target.values == output
        subject = f"Share of class “{target.classes[output]}”"
        if len(data.target.parts) > 1:
            subject += f" in {target_name}"
    else:
        output = 0
        y = target.values
        subject = f"Mean of {target_name}"

    if isinstance(kind, Category):
        # Of a survival target, the events decide which levels are named.
        bins = bins.with_others_merged(y if y.ndim == 1 else y[:, 1])
    rows_by_label = bins.rows_by_label()
    if target.task == SURVIVAL:
        return _survival_picture(name, y, rows_by_label)

    weights = bins.weights
    bin_rows = list(rows_by_label.values())
    if predict:
        means = np.array([predict(_median_row(values, rows))[output] for rows in bin_rows])
    else:
        means = np.array([np.average(y[rows], weights=weights[rows]) for rows in bin_rows])
    overall = np.average(means, weights=[weights[rows].sum() for rows in bin_rows])
    if predict:
        caption = f"Predicted {subject[0].lower()}{subject[1:]}"
    else:
        caption = f"{subject}; {_show_mean(overall, target)} overall"
    texts = [_show_mean(mean, target) for mean in means]
    lengths = _bar_lengths(means - overall, y)
    return Picture(name, caption, list(zip(rows_by_label, texts, lengths, strict=True)))


def _bins_of(data: Dataset, values: np.ndarray, kind: Any) -> _Bins:
    if isinstance(kind, Category):
        codes = values.astype(np.intp)
        labels = [level or _MISSING for level in kind.levels]
    else:
        n_ranges = _SURVIVAL_BINS if data.task == SURVIVAL else _BINS
        codes, labels = _ranges(values, isinstance(kind, Date), n_ranges)
    return _Bins(codes, labels, unit_weights(data.target))


def _most_affected_part(target: Target, bins: _Bins) -> int:
    """Of several targets, the position of the one that the feature says most about."""
    effects = []
    for part in target.parts:
        effects.append(max(bins.effects(y).sum() for y in target_vectors(part).T))
    return int(np.argmax(effects))


def _class_to_show(target: Target, bins: _Bins, positive: int | None) -> int:
    """The code of the positive class of two, or of the one that the feature says most about."""
    if positive is not None and target.n_outputs == 2:
        return positive
    by_size = np.argsort(-np.bincount(target.values), kind="stable")[:_MAX_CLASSES]
    if len(by_size) != 2:
        return max(by_size, key=lambda code: bins.effects(target.values == code).sum())
    # Of two numbers the larger is the positive class, and of two words the rarer.
    are_numbers = target.classes.dtype.kind in "biuf"
    return by_size.max() if are_numbers else by_size[1]


def _median_row(values: np.ndarray, rows: np.ndarray) -> int:
    by_value = rows[np.argsort(values[rows])]
    return by_value[len(rows) // 2]


def _show_mean(mean: float, target: Target) -> str:
    if target.is_regression:
        return show_number(mean)
    return f"{show_number(100 * mean, 2)}%"


def _bar_lengths(deviations: np.ndarray, y: np.ndarray) -> list[float]:
    """A bar is full at one standard deviation of the target, so that a small effect looks small."""
    full_length = max(np.abs(deviations).max(), y.std()) or 1
    return (deviations / full_length).tolist()


def _survival_picture(name: str, y: np.ndarray, rows_by_label: dict[str, np.ndarray]) -> Picture:
    curves = []
    for label, rows in rows_by_label.items():
        times, shares = _kaplan_meier(y[rows])
        curves.append((label, "line", times, shares))
    chart = xy_chart("Time", "Share without the event", curves)
    return Picture(name, "Kaplan-Meier curves", [], chart)


def _kaplan_meier(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the steps. ``y`` has the columns time and event."""
    is_censored = y[:, 1] == 0
    curve = ecdf(CensoredData.right_censored(y[:, 0], is_censored)).sf
    times = np.r_[0, curve.quantiles.repeat(2)]
    shares = np.r_[1, 1, curve.probabilities.repeat(2)[:-1]]
    return times, shares


def _ranges(values: np.ndarray, are_days: bool, n_ranges: int) -> tuple[np.ndarray, list[str]]:
    """Each row's bin, and the bins' labels. Equal values share a bin, and missing ones are last."""
    known = pd.Series(values).dropna()
    if known.nunique() > n_ranges:
        codes = ((known.rank() - 0.5) * n_ranges // len(known)).astype(int)
    else:
        codes = known.rank(method="dense").astype(int) - 1
    ends = known.groupby(codes).agg(["min", "max"])
    digits = _digits_to_tell_apart(ends["min"])
    labels = [""] * n_ranges + [_MISSING]
    for code, low, high in ends.itertuples():
        low_text = _show_end(low, are_days, digits)
        high_text = _show_end(high, are_days, digits)
        labels[code] = low_text if low_text == high_text else f"{low_text} to {high_text}"
    return codes.reindex(range(len(values)), fill_value=n_ranges).to_numpy(), labels


def _digits_to_tell_apart(numbers: pd.Series) -> int:
    for digits in range(_MIN_DIGITS, _MAX_DIGITS):
        texts = {show_number(number, digits) for number in numbers}
        if len(texts) == len(numbers):
            return digits
    return _MAX_DIGITS


def _show_end(end: float, is_day: bool, digits: int) -> str:
    if is_day:
        return str(np.datetime64(int(end // 1), "D"))
    return show_number(end, digits)

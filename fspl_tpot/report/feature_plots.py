"""Small pictures of the target, or of a model's predictions, by one feature's ranges or levels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.date_parts import DATE_PARTS, varying_parts
from fspl_tpot.data.feature_types import Category, Date, Duration, Number
from fspl_tpot.data.target import CLASSIFICATION, SURVIVAL, Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.display.wording import show_number
from fspl_tpot.report.phrases import capitalised, quoted, show_share
from fspl_tpot.report.subject import Subject, TimeUnit, positive_class
from fspl_tpot.report.survival_curves import compare_curves, kaplan_meier, survival_plot
from fspl_tpot.selection.normal_scores import target_vectors

#: A page has at most this many pictures.
MAX_PICTURES = 6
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
#: A bin with fewer rows gets no bar and no curve.
_LEAST_ROWS = 5
#: Differences between bins could be luck if chance gives larger ones this often.
_LUCK = 0.05
#: The hours of the day are shown in blocks of this many.
_HOURS_PER_BIN = 3
_MISSING = "(missing)"
_OTHERS = "(others)"


class Bar(NamedTuple):
    """One range or level of a feature."""

    label: str
    #: Empty if the rows are too few.
    value: str
    #: Its distance from the mean, from -1 to 1.
    reach: float
    n_rows: int | None = None


@dataclass(frozen=True)
class Picture:
    """The bars of one feature, with their words."""

    feature: str
    caption: str
    bars: list[Bar]
    #: Survival has curves instead.
    chart: dict[str, Any] | None = None
    #: A sentence that says what the picture shows, with a number.
    finding: str = ""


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

    def chance_of_effects(self, y: np.ndarray) -> float:
        """How often a feature that says nothing of ``y`` would have larger effects."""
        deviations = y - np.average(y, weights=self.weights)
        variance = np.average(np.square(deviations), weights=self.weights)
        n_bins = len(np.unique(self.codes))
        if n_bins == 1 or variance == 0:
            return 1.0
        # Unequal weights make the means less sure, by this factor.
        inflation = np.mean(np.square(self.weights))
        return float(chi2.sf(self.effects(y).sum() / (variance * inflation), n_bins - 1))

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


def can_be_drawn(kind: Any) -> bool:
    """Whether a feature of this type has ranges or levels. Free text has neither."""
    return kind is None or isinstance(kind, Number | Date | Duration | Category)


def draw_picture(
    data: Dataset,
    position: int,
    subject: Subject,
    positive: int | None = None,
    predict: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Picture | None:
    """The mean of the target, or the share of one class, in a few bins and where missing.

    With ``predict``, it is the partial dependence: that function takes some rows, and gives a
    model's mean outputs if all rows had values like theirs. A picture needs two bins to compare.
    """
    kind = data.features.types.get(position)
    if not can_be_drawn(kind):
        return None
    name = str(data.names[position])
    if isinstance(kind, Duration):
        name += " (seconds)"
    values = to_dense(data.features.values[:, [position]])[:, 0]
    bins = _bins_of(data, values, kind)
    if isinstance(kind, Date) and data.task != SURVIVAL:
        name, bins = _most_telling_view(name, bins, values, data.target)

    part = _most_affected_part(data.target, bins)
    target = data.target.parts[part]
    target_name = subject.name
    if data.target.has_several:
        target_name = quoted(data.target.part_names[part])
    if target.task == CLASSIFICATION:
        output = _class_to_show(target, bins) if positive is None else positive
        y = target.values == output
        quantity = f"share of {quoted(target.classes[output])}"
        if data.target.has_several:
            quantity += f" in {target_name}"
    else:
        output = 0
        # Of a survival target, the events decide which levels are named.
        y = target.values[:, 1] if target.task == SURVIVAL else target.values
        quantity = f"average of {target_name}"

    could_be_luck = bins.chance_of_effects(y) > _LUCK
    if isinstance(kind, Category):
        bins = bins.with_others_merged(y)
    all_bins = bins.rows_by_label()
    large_bins = {label: rows for label, rows in all_bins.items() if len(rows) >= _LEAST_ROWS}
    if len(large_bins) < 2:
        return None
    if target.task == SURVIVAL:
        return _survival_picture(name, target, large_bins, subject.time_unit)

    weights = bins.weights
    means = {}
    for label, rows in large_bins.items():
        if predict:
            means[label] = predict(rows)[output]
        else:
            means[label] = np.average(y[rows], weights=weights[rows])
    if predict:
        totals = [weights[rows].sum() for rows in large_bins.values()]
        centre = np.average(list(means.values()), weights=totals)
        caption = f"Predicted {quantity}, against its average (the line)"
        finding = _compare_ends(f"predicted {quantity}", means, target)
    else:
        centre = np.average(y, weights=weights)
        in_all_rows = f"{_show_mean(centre, target)} in all rows"
        if target.weights is not None:
            in_all_rows += ", by weight"
        caption = f"{capitalised(quantity)}; the line is {in_all_rows}"
        finding = _compare_ends(quantity, means, target)
        if could_be_luck:
            finding += " That difference could be luck."
    return Picture(name, caption, _bars(all_bins, means, centre, y, target), finding=finding)


def _compare_ends(quantity: str, means: dict[str, float], target: Target) -> str:
    """A sentence on the bins with the highest and the lowest mean."""
    highest = max(means, key=lambda label: means[label])
    lowest = min(means, key=lambda label: means[label])
    high = _show_mean(means[highest], target)
    low = _show_mean(means[lowest], target)
    if high == low:
        return f"The {quantity} is {high} throughout."
    return f"The {quantity} is {high} for {quoted(highest)}, and {low} for {quoted(lowest)}."


def _bars(
    rows_by_label: dict[str, np.ndarray],
    means: dict[str, float],
    centre: float,
    y: np.ndarray,
    target: Target,
) -> list[Bar]:
    """A bar is full at one standard deviation of the target, so that a small effect looks small."""
    largest_deviation = max(abs(mean - centre) for mean in means.values())
    full_length = max(largest_deviation, y.std()) or 1
    bars = []
    for label, rows in rows_by_label.items():
        if label in means:
            reach = float((means[label] - centre) / full_length)
            bars.append(Bar(label, _show_mean(means[label], target), reach, len(rows)))
        else:
            bars.append(Bar(label, "", 0.0, len(rows)))
    return bars


def _bins_of(data: Dataset, values: np.ndarray, kind: Any) -> _Bins:
    if isinstance(kind, Category):
        # The levels are sorted, since their own order depends on that of the rows.
        levels = np.array([level or _MISSING for level in kind.known], dtype=object)
        distinct, code_of_level = np.unique(levels, return_inverse=True)
        codes = code_of_level[values.astype(np.intp)]
        labels = distinct.tolist()
    else:
        n_ranges = _SURVIVAL_BINS if data.task == SURVIVAL else _BINS
        codes, labels = _ranges(values, isinstance(kind, Date), n_ranges)
    return _Bins(codes, labels, unit_weights(data.target))


def _most_telling_view(
    name: str, ranges: _Bins, days: np.ndarray, target: Target
) -> tuple[str, _Bins]:
    """A date by its ranges, weekday, month or hour, whichever says most; and the picture's name."""
    views = {name: ranges}
    for part, numbers in varying_parts(days).items():
        views[f"{name}, by {part}"] = _calendar_bins(part, numbers, ranges.weights)
    vectors = np.hstack([target_vectors(part) for part in target.parts]).T

    def chance(view: str) -> float:
        return min(views[view].chance_of_effects(y) for y in vectors)

    best = min(views, key=chance)
    return best, views[best]


def _calendar_bins(part: str, numbers: np.ndarray, weights: np.ndarray) -> _Bins:
    """``numbers`` are those of a part of ``DATE_PARTS``."""
    labels = DATE_PARTS[part].labels
    if part == "hour":
        numbers = numbers // _HOURS_PER_BIN * _HOURS_PER_BIN
        labels = {hour: f"{hour}:00 to {hour + _HOURS_PER_BIN - 1}:59" for hour in labels}
    codes = np.where(np.isnan(numbers), len(labels), numbers - min(labels))
    return _Bins(codes.astype(np.intp), [*labels.values(), _MISSING], weights)


def _most_affected_part(target: Target, bins: _Bins) -> int:
    """Of several targets, the position of the one that the feature says most about."""
    effects = []
    for part in target.parts:
        effects.append(max(bins.effects(y).sum() for y in target_vectors(part).T))
    return int(np.argmax(effects))


def _class_to_show(target: Target, bins: _Bins) -> int:
    """The code of the rarer class of two, or of the one that the feature says most about."""
    rarer = positive_class(target)
    if rarer is not None:
        return rarer
    by_size = np.argsort(-np.bincount(target.values), kind="stable")[:_MAX_CLASSES]
    return max(by_size, key=lambda code: bins.effects(target.values == code).sum())


def _show_mean(mean: float, target: Target) -> str:
    if target.is_regression:
        return show_number(mean)
    return show_share(mean)


def _survival_picture(
    name: str, target: Target, rows_by_label: dict[str, np.ndarray], unit: TimeUnit
) -> Picture:
    curves = [kaplan_meier(label, target.take(rows)) for label, rows in rows_by_label.items()]
    finding = compare_curves(curves, target, unit)
    return Picture(name, "Kaplan-Meier curves", [], survival_plot(curves, target, unit), finding)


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

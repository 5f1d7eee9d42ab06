"""How well classes are predicted: the charts, the misses and the false alarms."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.report.chart import Chart, Series, xy_chart
from fspl_tpot.report.phrases import counted, quoted, show_share

#: A class below this share gets a precision-recall curve too.
_RARE_SHARE = 0.2
#: A chart has a curve for at most this many classes.
_MAX_CURVES = 6
#: The confusion matrix has at most this many classes.
_MAX_TABLE_CLASSES = 12
#: The sentences on the curves say what it takes to find this share of a class.
_SHARE_TO_FIND = 0.8
#: The calibration curve has a point for about this many rows, ...
_ROWS_PER_BIN = 30
#: ... but no fewer points than this, ...
_MIN_BINS = 3
#: ... and no more than this.
_MAX_BINS = 10


class _OneClass(NamedTuple):
    """One class against all the others."""

    label: str
    is_member: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray

    @property
    def share(self) -> float:
        return float(np.average(self.is_member, weights=self.weights))

    def share_among(self, rows: np.ndarray) -> float:
        return float(np.average(self.is_member[rows], weights=self.weights[rows]))

    def flagged_to_find_most(self) -> np.ndarray:
        """The mask of the most probable rows that hold most of the class, at fewest false alarms.

        It takes in all of the class that can be found without another false alarm.
        """
        false_alarms, found, thresholds = roc_curve(
            self.is_member, self.probabilities, sample_weight=self.weights, drop_intermediate=False
        )
        first_with_most = np.argmax(found >= _SHARE_TO_FIND)
        costs_no_more = false_alarms == false_alarms[first_with_most]
        lowest_threshold = thresholds[costs_no_more].min()
        return self.probabilities >= lowest_threshold

    def share_flagged(self, rows: np.ndarray) -> float:
        """The share of these rows that is flagged when most of the class is found."""
        return float(np.average(self.flagged_to_find_most()[rows], weights=self.weights[rows]))


def class_charts(target: Target, outputs: np.ndarray, positive: int | None) -> list[Chart]:
    """The charts of the ``positive`` class or, without one, of the most frequent classes."""
    counts = np.bincount(target.values, minlength=len(target.classes))
    codes = np.argsort(-counts, kind="stable")[:_MAX_CURVES] if positive is None else [positive]
    classes = []
    for code in codes:
        if 0 < counts[code] < len(target):  # A curve needs rows both in the class and outside it.
            label = str(target.classes[code])
            probabilities = outputs[:, code].clip(0, 1)
            is_member = target.values == code
            classes.append(_OneClass(label, is_member, probabilities, unit_weights(target)))
    if not classes:
        return []
    charts = [_roc_chart(classes)]
    if len(classes) == 1 and classes[0].share < _RARE_SHARE:
        charts.append(_precision_chart(classes[0]))
    charts.append(_calibration_chart(classes))
    return charts


def _roc_chart(classes: list[_OneClass]) -> Chart:
    series: list[Series] = []
    for label, is_member, probabilities, weights in classes:
        flagged, found, _ = roc_curve(is_member, probabilities, sample_weight=weights)
        series.append((label, "line", flagged, found))
    series.append(("guessing", "guide", [0, 1], [0, 1]))

    hardest = max(classes, key=lambda one: one.share_flagged(~one.is_member))
    name = quoted(hardest.label)
    finding = (
        f"To find {show_share(hardest.share_flagged(hardest.is_member))} of {name}, one must also "
        f"flag {show_share(hardest.share_flagged(~hardest.is_member))} of the other rows."
    )
    if len(classes) > 1:
        finding += " No other class here takes more false alarms."
    note = "ROC curve. Flagging more rows finds more. The nearer to the upper left, the better."
    plot = xy_chart("Share of the other rows flagged", "Share of the class found", series)
    return Chart("Finds against false alarms", finding, note, plot)


def _precision_chart(rare: _OneClass) -> Chart:
    precision, recall, _ = precision_recall_curve(
        rare.is_member, rare.probabilities, sample_weight=rare.weights
    )
    series = [
        (rare.label, "line", recall, precision),
        ("guessing", "guide", [0, 1], [rare.share, rare.share]),
    ]
    finding = (
        f"When {show_share(rare.share_flagged(rare.is_member))} of {quoted(rare.label)} is found, "
        f"{show_share(rare.share_among(rare.flagged_to_find_most()))} of the flags are right. "
        f"By guessing, {show_share(rare.share)} would be."
    )
    plot = xy_chart("Share of the class found", "Share of the flags that are right", series)
    return Chart("How often a flag is right", finding, "Precision against recall.", plot)


def _calibration_chart(classes: list[_OneClass]) -> Chart:
    tables = [_calibration_bins(one) for one in classes]
    series: list[Series] = []
    for one, bins in zip(classes, tables, strict=True):
        series.append((one.label, "line", bins["predicted"], bins["observed"]))
    series.append(("perfect", "guide", [0, 1], [0, 1]))

    tops = [bins.iloc[-1] for bins in tables]
    worst = int(np.argmax([abs(top["predicted"] - top["observed"]) for top in tops]))
    top = tops[worst]
    finding = (
        f"Of the {counted(int(top['n_rows']), 'row')} rated most likely to be "
        f"{quoted(classes[worst].label)}, {show_share(top['predicted'])} were expected to be so, "
        f"and {show_share(top['observed'])} are."
    )
    if len(classes) > 1:
        finding += " No other class here has a wider gap."
    note = "Calibration. On the dashed line, a probability of 0.7 comes true in 70% of the rows."
    plot = xy_chart("Predicted probability", "Observed share", series)
    return Chart("Whether the probabilities come true", finding, note, plot)


def _calibration_bins(one: _OneClass) -> pd.DataFrame:
    """About equally many rows in each bin, by their probability. Weights count in the means."""
    n_bins = int(np.clip(len(one.is_member) // _ROWS_PER_BIN, _MIN_BINS, _MAX_BINS))
    edges = np.quantile(one.probabilities, np.arange(1, n_bins) / n_bins)
    bin_of_row = np.searchsorted(edges, one.probabilities)
    bins = []
    for code in np.unique(bin_of_row):
        rows = bin_of_row == code
        predicted = np.average(one.probabilities[rows], weights=one.weights[rows])
        bins.append((rows.sum(), predicted, one.share_among(rows)))
    return pd.DataFrame(bins, columns=["n_rows", "predicted", "observed"])


def confusion_table(target: Target, predicted: np.ndarray) -> pd.DataFrame:
    """The rows by their actual and their predicted class, for the most frequent classes."""
    counts = np.bincount(target.values, minlength=len(target.classes))
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MAX_TABLE_CLASSES])
    names = [str(label) for label in target.classes[shown]]
    return pd.DataFrame(confusion_matrix(target.values, predicted, labels=shown), names, names)


def describe_rule(target: Target, positive: int | None, threshold: float = 0.5) -> str:
    """When a class is predicted. The ``threshold`` is that of the second of two classes."""
    if len(target.classes) != 2 or positive is None:
        return "The most probable class is predicted."
    needed = threshold if positive == 1 else 1 - threshold
    label = quoted(target.classes[positive])
    return f"A row is flagged as {label} if its probability is above {show_share(needed)}."


def describe_decisions(target: Target, predicted: np.ndarray, positive: int | None) -> str:
    """How many rows are found, missed and wrongly flagged. The subject is "It"."""
    is_right = predicted == target.values
    if positive is None:
        return _describe_all_classes(target, is_right)
    label = quoted(target.classes[positive])
    is_member = target.values == positive
    is_flagged = predicted == positive
    if not is_member.any():
        flagged = _so_many(is_flagged, ~is_member, "row", target)
        return f"There is no {label} row to find, and it wrongly flags {flagged}."
    found = _so_many(is_flagged, is_member, f"{label} row", target)
    n_missed = np.count_nonzero(is_member & ~is_flagged)
    if is_member.all():
        return f"It finds {found}, and misses {n_missed:,}."
    flagged = _so_many(is_flagged, ~is_member, "other row", target)
    return f"It finds {found}, misses {n_missed:,}, and wrongly flags {flagged}."


def _describe_all_classes(target: Target, is_right: np.ndarray) -> str:
    everything = np.ones(len(target), dtype=bool)
    text = f"It gives the right class to {_so_many(is_right, everything, 'row', target)}."
    if is_right.all():
        return text
    weights = unit_weights(target)

    def share_found(code: int) -> float:
        rows = target.values == code
        return float(np.average(is_right[rows], weights=weights[rows]))

    worst = min(np.unique(target.values), key=share_found)
    found = _so_many(is_right, target.values == worst, "row", target)
    return f"{text} It does worst on {quoted(target.classes[worst])}, where it finds {found}."


def _so_many(is_counted: np.ndarray, rows: np.ndarray, noun: str, target: Target) -> str:
    """For example, "3 of 12 rows (25%)"."""
    share = show_share(np.average(is_counted[rows], weights=unit_weights(target)[rows]))
    if target.weights is not None:
        share += " by weight"
    return f"{is_counted[rows].sum():,} of {counted(int(rows.sum()), noun)} ({share})"

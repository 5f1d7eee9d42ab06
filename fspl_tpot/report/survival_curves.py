"""Kaplan-Meier curves of groups of rows: by their predicted risk, or by a feature."""

from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.report.chart import Chart, Series, xy_chart
from fspl_tpot.report.phrases import counted, quoted, show_share
from fspl_tpot.report.subject import TimeUnit

#: The groups are equally large, as far as ties allow.
_RISK_LABELS = ("low risk", "middle risk", "high risk")
#: A chart ends when this share of the rows has left, so that a few late ones do not squeeze it.
_SHOWN_SHARE = 0.95


class SurvivalCurve(NamedTuple):
    """Some rows, and Kaplan and Meier's estimate of their survival."""

    label: str
    n_rows: int
    n_events: int
    #: The distinct times of the rows, ascending.
    times: np.ndarray
    #: The share without an event just after each of those times.
    survival: np.ndarray

    @property
    def median_time(self) -> float | None:
        """The time by which half have had the event, if that was reached."""
        # The tolerance keeps a rounding error from hiding a share of exactly one half.
        reached = self.times[self.survival <= 0.5 + 1e-9]
        return float(reached[0]) if len(reached) else None

    def share_with_event(self, time: float) -> float:
        """The share that has had the event by this time."""
        n_passed = np.searchsorted(self.times, time, side="right")
        return float(1 - np.r_[1.0, self.survival][n_passed])


def kaplan_meier(label: str, target: Target) -> SurvivalCurve:
    """The curve of these rows, each of which counts by its weight."""
    row_times, events = target.values.T
    weights = unit_weights(target)
    times, time_of_row = np.unique(row_times, return_inverse=True)
    leaving = np.bincount(time_of_row, weights)
    failing = np.bincount(time_of_row, weights * events)
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - failing / at_risk)
    return SurvivalCurve(label, len(target), int(events.sum()), times, survival)


def risk_groups(target: Target, risks: np.ndarray) -> list[SurvivalCurve]:
    """The groups that have rows, from the lowest risk up."""
    shares = np.arange(1, len(_RISK_LABELS)) / len(_RISK_LABELS)
    group_of_row = np.searchsorted(np.quantile(risks, shares), risks)
    groups = []
    for index, label in enumerate(_RISK_LABELS):
        rows = np.flatnonzero(group_of_row == index)
        if len(rows):
            groups.append(kaplan_meier(label, target.take(rows)))
    return groups


def risk_group_chart(groups: list[SurvivalCurve], target: Target, unit: TimeUnit) -> Chart:
    """Each group's survival, and how far apart the groups are."""
    # The third colour is green, which should not stand for a high risk.
    plot = survival_plot(groups[::-1], target, unit)
    note = "Kaplan-Meier curves for each third of the rows, by their predicted risk."
    return Chart("Risk groups", compare_curves(groups, target, unit), note, plot)


def survival_plot(curves: list[SurvivalCurve], target: Target, unit: TimeUnit) -> dict[str, Any]:
    """The curves, drawn as steps."""
    end = np.quantile(target.values[:, 0], _SHOWN_SHARE)
    series: list[Series] = []
    for curve in curves:
        is_shown = curve.times <= end
        last_time = min(curve.times[-1], end)
        # Each share holds from its own time until the next one.
        step_times = np.r_[0.0, curve.times[is_shown].repeat(2), last_time] / unit.length
        step_shares = np.r_[1.0, curve.survival[is_shown]].repeat(2)
        label = f"{curve.label} ({counted(curve.n_rows, 'row')})"
        series.append((label, "line", step_times, step_shares))
    return xy_chart(unit.axis_label, "Share without the event", series)


def compare_curves(curves: list[SurvivalCurve], target: Target, unit: TimeUnit) -> str:
    """A sentence on the curves that are farthest apart, at a time that all of them reach."""
    followed_until = min(curve.times[-1] for curve in curves)
    time = min(np.median(target.values[:, 0]), followed_until)
    by_share = sorted(curves, key=lambda curve: curve.share_with_event(time))
    ends = [by_share[-1], by_share[0]] if len(curves) > 1 else curves
    shares = [
        f"{show_share(curve.share_with_event(time))} of the rows with {quoted(curve.label)}"
        for curve in ends
    ]
    return f"By {unit.show(time)}, the event had happened in {', and in '.join(shares)}."

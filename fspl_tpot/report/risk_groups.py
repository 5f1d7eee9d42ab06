"""The survival of the rows at low, middle and high predicted risk."""

from typing import NamedTuple

import numpy as np

from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.report.chart import Series, xy_chart
from fspl_tpot.report.model_charts import Chart

#: The groups are equally large, as far as ties allow.
_LABELS = ("low risk", "middle risk", "high risk")


class RiskGroup(NamedTuple):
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


def risk_groups(target: Target, risks: np.ndarray) -> list[RiskGroup]:
    """The groups that have rows, from the lowest risk up."""
    shares = np.arange(1, len(_LABELS)) / len(_LABELS)
    group_of_row = np.searchsorted(np.quantile(risks, shares), risks)
    groups = []
    for index, label in enumerate(_LABELS):
        rows = np.flatnonzero(group_of_row == index)
        if len(rows):
            groups.append(_kaplan_meier(label, target.take(rows)))
    return groups


def risk_group_chart(groups: list[RiskGroup]) -> Chart:
    """Each group's survival, drawn as steps."""
    series: list[Series] = []
    # The third colour is green, which should not stand for a high risk.
    for group in reversed(groups):
        # Each share holds from its own time until the next one.
        step_times = np.r_[0.0, group.times.repeat(2)]
        step_shares = np.r_[1.0, group.survival].repeat(2)[:-1]
        series.append((group.label, "line", step_times, step_shares))
    note = "Kaplan-Meier curves for each third of the rows, by their predicted risk."
    return "Risk groups", note, xy_chart("Time", "Share without an event", series)


def _kaplan_meier(label: str, target: Target) -> RiskGroup:
    row_times, events = target.values.T
    weights = unit_weights(target)
    times, time_of_row = np.unique(row_times, return_inverse=True)
    leaving = np.bincount(time_of_row, weights)
    failing = np.bincount(time_of_row, weights * events)
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - failing / at_risk)
    return RiskGroup(label, len(target), int(events.sum()), times, survival)

"""The charts of a model's page: how it does on test rows, and how the search went."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import score_title
from fspl_tpot.report.chart import Series, xy_chart
from fspl_tpot.search.base import Search

#: A class below this share gets a precision-recall curve too.
_RARE_SHARE = 0.2
#: A chart has a curve for at most this many classes.
_MAX_CLASSES = 6
#: A chart of residuals shows a sample of at most this many rows.
_MAX_DOTS = 1000
#: The calibration curve has a point for about this many rows.
_ROWS_PER_BIN = 30

#: A title, a note on how to read the chart, and the chart as ``xy_chart`` gives it.
Chart = tuple[str, str, dict[str, Any]]


class _OneClass(NamedTuple):
    """One class against all the others, on the test rows."""

    label: str
    is_member: np.ndarray
    probabilities: np.ndarray


def class_charts(target: Target, outputs: np.ndarray, positive: int) -> Iterator[Chart]:
    """Each with its title and its note. Of many classes, the most frequent are shown."""
    counts = np.bincount(target.values, minlength=2)
    classes = _classes_to_show(target, outputs, counts, positive)
    if not classes:
        return
    yield _roc_chart(classes, target.weights)
    if len(classes) == 1:
        share = counts[positive] / len(target)
        if share < _RARE_SHARE:
            yield _precision_chart(classes[0], target.weights, share)
    yield _calibration_chart(classes)


def _classes_to_show(
    target: Target, outputs: np.ndarray, counts: np.ndarray, positive: int
) -> list[_OneClass]:
    is_binary = outputs.shape[1] == 2
    most_frequent = np.argsort(-counts, kind="stable")[:_MAX_CLASSES]
    codes = [positive] if is_binary else most_frequent
    classes = []
    for code in codes:
        if 0 < counts[code] < len(target):  # A curve needs rows both in the class and outside it.
            label = str(target.classes[code])
            classes.append(_OneClass(label, target.values == code, outputs[:, code].clip(0, 1)))
    return classes


def _roc_chart(classes: list[_OneClass], weights: np.ndarray | None) -> Chart:
    series: list[Series] = []
    for label, is_member, probabilities in classes:
        flagged, found, _ = roc_curve(is_member, probabilities, sample_weight=weights)
        series.append((label, "line", flagged, found))
    series.append(("guessing", "guide", [0, 1], [0, 1]))
    note = "The nearer to the upper left corner, the better the model ranks the rows."
    chart = xy_chart("Share of the other rows flagged", "Share of the class found", series)
    return "ROC curve", note, chart


def _precision_chart(rare: _OneClass, weights: np.ndarray | None, share: float) -> Chart:
    precision, recall, _ = precision_recall_curve(
        rare.is_member, rare.probabilities, sample_weight=weights
    )
    series = [
        (rare.label, "line", recall, precision),
        ("guessing", "guide", [0, 1], [share, share]),
    ]
    note = "Precision is the share of the flagged rows that are in the class."
    return "Precision and recall", note, xy_chart("Share of the class found", "Precision", series)


def _calibration_chart(classes: list[_OneClass]) -> Chart:
    series: list[Series] = []
    for label, is_member, probabilities in classes:
        n_bins = int(np.clip(len(is_member) // _ROWS_PER_BIN, 3, 10))
        observed, predicted = calibration_curve(
            is_member, probabilities, n_bins=n_bins, strategy="quantile"
        )
        series.append((label, "line", predicted, observed))
    series.append(("perfect", "guide", [0, 1], [0, 1]))
    note = "On the dashed line, a probability of 0.7 comes true in 70% of the rows."
    return "Calibration", note, xy_chart("Predicted probability", "Observed share", series)


def residual_charts(target: Target, outputs: np.ndarray) -> Iterator[Chart]:
    """The target and the residuals against the prediction."""
    rows = sample_rows(target, _MAX_DOTS, 0)
    actual = target.values[rows]
    predicted = outputs[rows, 0]
    ends = [predicted.min(), predicted.max()]

    series = [("", "dots", predicted, actual), ("perfect", "guide", ends, ends)]
    note = "Each dot is a test row."
    yield "Actual against predicted", note, xy_chart("Predicted", "Actual", series)

    series = [("", "dots", predicted, actual - predicted), ("perfect", "guide", ends, [0, 0])]
    note = "A curve or a funnel shows where the model is biased or less sure."
    yield "Residuals", note, xy_chart("Predicted", "Actual less predicted", series)


def search_charts(search: Search) -> Iterator[Chart]:
    """The frontier, if the search has one, and its progress."""
    score_label = f"{score_title(search._score_name)} in cross-validation"
    frontier = getattr(search, "frontier_", pd.DataFrame()).dropna()
    if len(frontier):
        yield _frontier_chart(frontier, score_label)
    history = search.history_.dropna(subset=["score", "seconds"])
    if len(history):
        yield _progress_chart(history, score_label)


def _frontier_chart(frontier: pd.DataFrame, score_label: str) -> Chart:
    series = [
        ("", "line", frontier["size"], frontier["score"]),
        ("", "dots", frontier["size"], frontier["score"]),
    ]
    note = "The best model that the search found for each number of features."
    return "Score against features", note, xy_chart("Features", score_label, series, is_log=True)


def _progress_chart(history: pd.DataFrame, score_label: str) -> Chart:
    seconds = history["seconds"]
    is_seed = history["origin"] == "seed"
    lowest_level = history["score"].quantile(0.1, "lower")
    scores = history["score"].clip(lower=lowest_level)
    # The best score is drawn as steps: each holds from its own time until that of the next score.
    step_seconds = seconds.repeat(2)[1:]
    step_scores = scores.cummax().repeat(2)[:-1]
    series = [
        ("others", "dots", seconds[~is_seed], scores[~is_seed]),
        ("seeds", "dots", seconds[is_seed], scores[is_seed]),
        ("best so far", "line", step_seconds, step_scores),
    ]
    note = "Seeds come from the meta-model. The worst tenth is drawn at the lowest level."
    return "The search's progress", note, xy_chart("Seconds", score_label, series)

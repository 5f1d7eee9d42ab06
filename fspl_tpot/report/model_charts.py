"""The charts of a model's page: how it does on test rows, and how the search went."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import score_title
from fspl_tpot.report.chart import xy_chart
from fspl_tpot.search.base import Search

#: A class below this share gets a precision-recall curve too.
_RARE = 0.2
_MAX_CLASSES, _MAX_DOTS = 6, 1000
Chart = tuple[str, str, dict[str, Any]]


def class_charts(target: Target, outputs: np.ndarray, positive: int) -> Iterator[Chart]:
    """Each with its title and its note. Of many classes, the most frequent are shown."""
    y, weights, counts = target.values, target.weights, np.bincount(target.values, minlength=2)
    codes = [positive] if outputs.shape[1] == 2 else np.argsort(-counts, kind="stable")
    codes = [code for code in codes[:_MAX_CLASSES] if 0 < counts[code] < len(y)]
    curves: list[Any] = []
    precisions, calibration = [], []
    for code in codes:
        label, is_class, found = str(target.classes[code]), y == code, outputs[:, code].clip(0, 1)
        curves.append((label, "line", *roc_curve(is_class, found, sample_weight=weights)[:2]))
        precision, recall, _ = precision_recall_curve(is_class, found, sample_weight=weights)
        precisions.append((label, "line", recall, precision))
        n_bins = int(np.clip(len(y) // 30, 3, 10))
        seen, said = calibration_curve(is_class, found, n_bins=n_bins, strategy="quantile")
        calibration.append((label, "line", said, seen))
    if not codes:
        return
    curves.append(("guessing", "guide", [0, 1], [0, 1]))
    note = "The nearer to the upper left corner, the better the model ranks the rows."
    yield (
        "ROC curve",
        note,
        xy_chart("Share of the other rows flagged", "Share of the class found", curves),
    )
    if len(codes) == 1 and (share := counts[positive] / len(y)) < _RARE:
        precisions.append(("guessing", "guide", [0, 1], [share, share]))
        note = "Precision is the share of the flagged rows that are in the class."
        yield (
            "Precision and recall",
            note,
            xy_chart("Share of the class found", "Precision", precisions),
        )
    calibration.append(("perfect", "guide", [0, 1], [0, 1]))
    note = "On the dashed line, a probability of 0.7 comes true in 70% of the rows."
    yield "Calibration", note, xy_chart("Predicted probability", "Observed share", calibration)


def residual_charts(target: Target, outputs: np.ndarray) -> Iterator[Chart]:
    """The target and the residuals against the prediction."""
    rows = sample_rows(target, _MAX_DOTS, 0)
    y, found = target.values[rows], outputs[rows, 0]
    ends = [found.min(), found.max()]
    series = [("", "dots", found, y), ("perfect", "guide", ends, ends)]
    yield (
        "Actual against predicted",
        "Each dot is a test row.",
        xy_chart("Predicted", "Actual", series),
    )
    series = [("", "dots", found, y - found), ("perfect", "guide", ends, [0, 0])]
    note = "A curve or a funnel shows where the model is biased or less sure."
    yield "Residuals", note, xy_chart("Predicted", "Actual less predicted", series)


def search_charts(search: Search) -> Iterator[Chart]:
    """The frontier, if the search has one, and its progress."""
    metric = f"{score_title(search._score_name)} in cross-validation"
    if len(frontier := getattr(search, "frontier_", pd.DataFrame()).dropna()):
        series = [("", style, frontier["size"], frontier["score"]) for style in ("line", "dots")]
        note = "The best model that the search found for each number of features."
        yield "Score against features", note, xy_chart("Features", metric, series, is_log=True)
    if len(history := search.history_.dropna(subset=["score", "seconds"])):
        seconds, is_seed = history["seconds"], history["origin"] == "seed"
        scores = history["score"].clip(lower=history["score"].quantile(0.1, "lower"))
        series = [
            ("others", "dots", seconds[~is_seed], scores[~is_seed]),
            ("seeds", "dots", seconds[is_seed], scores[is_seed]),
            ("best so far", "line", seconds.repeat(2)[1:], scores.cummax().repeat(2)[:-1]),
        ]
        note = "Seeds come from the meta-model. The worst tenth is drawn at the lowest level."
        yield "The search's progress", note, xy_chart("Seconds", metric, series)

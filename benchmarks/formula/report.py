"""The benchmark's tables."""

import numpy as np
import pandas as pd

from benchmarks.formula.arms import (
    BEST_SUBSETS,
    ESTIMATE,
    ESTIMATE_OF_NOISE,
    FORMULA,
    LASSO,
    LASSO_ON_LOGARITHMS,
    SEARCH,
    SIZES,
    TIME,
)
from benchmarks.manual import lead, markdown

SCORES = {"classification": "ROC AUC", "regression": "R²", "survival": "Concordance"}


def report(rows: pd.DataFrame) -> dict[str, str]:
    blocks = {}
    arms = set(rows["arm"])
    if FORMULA in arms:
        blocks["formula-leads"] = _leads(rows)
        blocks["formula-calibration"] = _calibration(rows[rows["arm"] == FORMULA])
    if ESTIMATE in arms:
        blocks["formula-estimate"] = _estimates(rows)
    if TIME in arms:
        blocks["formula-time"] = _times(rows[rows["arm"] == TIME])
    return blocks


def _scores(rows: pd.DataFrame, arm: str, task: str, size: int) -> pd.Series:
    """Each table's mean over its folds."""
    own = rows[(rows["arm"] == arm) & (rows["task"] == task)]
    return own.set_index("table")[f"scores_{size}"].map(np.mean).astype(float)


def _leads(rows: pd.DataFrame) -> str:
    lines = []
    for arm in (LASSO, LASSO_ON_LOGARITHMS, BEST_SUBSETS, SEARCH):
        for task, name in SCORES.items():
            for size in SIZES:
                theirs = _scores(rows, arm, task, size)
                if theirs.empty:
                    continue
                ours = _scores(rows, FORMULA, task, size)[theirs.index]
                line = {
                    "Against": arm,
                    "Score": name,
                    "Features": size,
                    "Theirs": f"{theirs.mean():.1f}",
                    "Ours": f"{ours.mean():.1f}",
                    "Our lead": lead(ours, theirs),
                    "Median lead": f"{(ours - theirs).median():+.1f}",
                    "Ahead on": f"{(ours > theirs).sum()} of {len(theirs)}",
                    "Worst": f"{(ours - theirs).min():+.1f}",
                }
                lines.append(line)
    return markdown(lines)


def _calibration(rows: pd.DataFrame) -> str:
    lines = []
    for task in SCORES:
        own = rows[rows["task"] == task]
        for size in SIZES:
            first, median, third = own[f"slope_{size}"].quantile([0.25, 0.5, 0.75])
            line = {
                "Task": task,
                "At most": size,
                "Features, mean": f"{own[f'features_{size}'].map(np.mean).mean():.1f}",
                "Slope, median": f"{median:.2f}",
                "Quartiles": f"{first:.2f} to {third:.2f}",
            }
            lines.append(line)
    return markdown(lines)


def _estimates(rows: pd.DataFrame) -> str:
    lines = []
    for arm in (ESTIMATE, ESTIMATE_OF_NOISE):
        for task, name in SCORES.items():
            runs = rows[(rows["arm"] == arm) & (rows["task"] == task)]
            if runs.empty:
                continue
            is_held = runs["test"].between(runs["low"], runs["high"])
            by_table = runs.groupby("table")[["estimate", "test"]].mean()
            line = {
                "Labels": arm,
                "Score": name,
                "Estimate": f"{by_table['estimate'].mean():.1f}",
                "Other rows": f"{by_table['test'].mean():.1f}",
                "Optimism": lead(by_table["estimate"], by_table["test"]),
                "In the interval": f"{is_held.sum()} of {len(runs)}",
                "Its width, median": f"{(runs['high'] - runs['low']).median():.0f}",
            }
            lines.append(line)
    return markdown(lines)


def _times(rows: pd.DataFrame) -> str:
    lines = []
    for row in rows.itertuples():
        line = {
            "Task": row.table,
            "Formula, seconds": f"{row.seconds:.1f}",
            "Forest, seconds": f"{row.forest_seconds:.2f}",
            "Forest fits": f"{row.seconds / row.forest_seconds:.0f}",
        }
        lines.append(line)
    return markdown(lines)

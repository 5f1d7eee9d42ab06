"""The selector benchmark's tables and its figure."""

import numpy as np
import pandas as pd

from benchmarks.manual import lead, markdown, save_figure
from benchmarks.selector.tables import NARROW, WIDE
from benchmarks.subsets import OURS, SIZES, at_sizes, our_lead, unpack

METRICS = {"classification": "ROC AUC", "regression": "R²"}
JUDGES = ["ridge", "forest", "LightGBM"]


def report(rows: pd.DataFrame) -> dict[str, str]:
    clean = rows[rows["variant"] == "clean"]
    probes = rows[rows["variant"] == "probes"]
    costs = rows[rows["variant"] == "cost"]
    overlap = rows["jaccard"].dropna()
    _draw(clean)
    return {
        "selector against all": _against_all(clean),
        "selector claims": _claims(clean),
        "selector peers": _against_peers(clean, costs),
        "selector sizes": _at_given_sizes(clean),
        "selector probes": _with_probes(probes),
        "selector arithmetic": (
            f"The mean Jaccard overlap is {overlap.mean():.2f} on {len(overlap)} wide tables, "
            f"and the lowest is {overlap.min():.2f}."
        ),
    }


def _by_fold(rows: pd.DataFrame, arm: str) -> pd.DataFrame:
    """One row per table and fold, with each judge's score and the verdict's margin."""
    lines = []
    for row in rows[rows["arm"] == arm].itertuples():
        for number, fold in enumerate(row.folds):
            scores = dict(zip(JUDGES, fold["scores"], strict=True))
            lines.append({"table": row.table, "fold": number, "margin": fold["margin"]} | scores)
    return pd.DataFrame(lines).set_index(["table", "fold"]).astype(float)


def _against_all(rows: pd.DataFrame) -> str:
    lines = []
    for task in METRICS:
        for width, tables in (("wide", WIDE), ("narrow", NARROW), ("in all", WIDE + NARROW)):
            chosen = rows[(rows["task"] == task) & rows["table"].isin(tables)]
            ours = _by_fold(chosen, OURS)[JUDGES].groupby("table").mean()
            everything = _by_fold(chosen, "All features")[JUDGES].groupby("table").mean()
            gains = (ours - everything).mean(axis=1)
            line = {"Tables": f"{len(ours)} {width}, {task}"}
            for judge in JUDGES:
                line[f"Lead, {judge}"] = lead(ours[judge], everything[judge], 2)
            line["Lead, mean"] = lead(ours.mean(axis=1), everything.mean(axis=1), 2)
            line["Worst table"] = f"{gains.min():+.1f}"
            line["Kept, median"] = f"{unpack(chosen, 'default').loc[OURS, 'share'].median():.0%}"
            lines.append(line)
    return markdown(lines)


def _claims(rows: pd.DataFrame) -> str:
    """How often the test rows contradict a verdict of "as well as all" or "better than all"."""
    ours = _by_fold(rows, OURS)
    losses = _by_fold(rows, "All features")[JUDGES].max(axis=1) - ours[JUDGES].max(axis=1)
    # The verdict allows a loss of one point, however small its margin is.
    excess = (losses - np.maximum(ours["margin"], 1)).dropna()
    by_table = excess.groupby("table").mean()
    return (
        f"The verdict makes that claim in {len(excess)} of {len(ours)} folds, on {len(by_table)} "
        f"tables. The test rows contradict it on {(by_table > 0).sum()} of those tables, and in "
        f"{(excess > 0).sum()} of the single folds."
    )


def _against_peers(rows: pd.DataFrame, costs: pd.DataFrame) -> str:
    lines = []
    for task, metric in METRICS.items():
        summaries = unpack(rows[rows["task"] == task], "default")
        task_costs = costs.loc[costs["task"] == task, "cost"]
        for arm in _best_arms_first(summaries):
            line = _score_cells(summaries, arm, metric)
            if arm != "All features":
                shares = summaries.loc[arm, "share"]
                # Keeping everything is stable and selects nothing, so those tables do not count.
                stabilities = summaries.loc[arm, "stability"][shares < 1]
                line["Kept, median"] = f"{shares.median():.0%}"
                line["Stability"] = f"{stabilities.mean():.2f}"
                line["Forest fits"] = f"{task_costs.str[arm].median():.1f}"
            lines.append(line)
    return markdown(lines)


def _with_probes(rows: pd.DataFrame) -> str:
    lines = []
    for task, metric in METRICS.items():
        task_rows = rows[rows["task"] == task]
        summaries = unpack(task_rows, "default")
        for arm in _best_arms_first(summaries):
            probe_shares = task_rows.loc[task_rows["arm"] == arm, "probes"]
            line = _score_cells(summaries, arm, metric)
            line["Probes among the kept"] = f"{probe_shares.mean():.0%}"
            lines.append(line)
    return markdown(lines)


def _best_arms_first(summaries: pd.DataFrame) -> pd.Index:
    return summaries["score"].groupby("arm").mean().sort_values(ascending=False).index


def _score_cells(summaries: pd.DataFrame, arm: str, metric: str) -> dict:
    return {
        "Score": metric,
        "Method": arm,
        "Mean": f"{summaries.loc[arm, 'score'].mean():.1f}",
        "Our lead": our_lead(summaries, arm),
    }


def _at_given_sizes(rows: pd.DataFrame) -> str:
    lines = []
    for task, metric in METRICS.items():
        summaries = at_sizes(rows[rows["task"] == task])
        for arm, by_table in summaries.groupby("arm"):
            line = {"Score": f"{metric}, {len(by_table)} tables", "Method": arm}
            for size in SIZES:
                line[size] = f"{by_table[str(size)].mean():.1f}"
            line["Our lead"] = our_lead(summaries, arm)
            line["Stability"] = f"{by_table['stability'].mean():.2f}"
            lines.append(line)
    return markdown(lines)


def _draw(rows: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    axes = figure.subplots(1, 2)
    for ax, task in zip(axes, METRICS, strict=True):
        _draw_task(ax, rows[rows["task"] == task], task)
    axes[-1].legend()
    save_figure(figure, "score_against_size")


def _draw_task(ax, rows: pd.DataFrame, task: str) -> None:
    summaries = at_sizes(rows)
    for arm, by_table in summaries.groupby("arm"):
        means = [by_table[str(size)].mean() for size in SIZES]
        ax.plot(SIZES, means, "o-", label=arm)
    tables = summaries.loc[OURS].index
    with_all = unpack(rows, "default").loc["All features", "score"][tables]
    ax.axhline(with_all.mean(), color="grey", linestyle="--", label="All features")
    ax.set(xticks=SIZES, xlabel="Features kept", ylabel=f"Test {METRICS[task]} x 100")
    ax.set_title(f"{len(tables)} {task} tables")

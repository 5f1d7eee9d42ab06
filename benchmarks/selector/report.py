"""The selector benchmark's tables and its figure."""

import pandas as pd

from benchmarks.manual import lead, markdown, save_figure
from benchmarks.selector.tables import NARROW, WIDE
from benchmarks.subsets import OURS, SIZES, at_sizes, our_lead, unpack

METRICS = {"classification": "ROC AUC", "regression": "R²"}


def report(rows: pd.DataFrame) -> dict[str, str]:
    clean = rows[rows["variant"] == "clean"]
    probes = rows[rows["variant"] == "probes"]
    costs = rows[rows["variant"] == "cost"]
    overlap = rows["jaccard"].dropna()
    _draw(clean)
    return {
        "selector against all": _against_all(clean),
        "selector peers": _against_peers(clean, costs),
        "selector sizes": _at_given_sizes(clean),
        "selector probes": _with_probes(probes),
        "selector arithmetic": (
            f"The mean Jaccard overlap is {overlap.mean():.2f} on {len(overlap)} wide tables, "
            f"and the lowest is {overlap.min():.2f}."
        ),
    }


def _against_all(rows: pd.DataFrame) -> str:
    lines = []
    for task in METRICS:
        for width, tables in (("wide", WIDE), ("narrow", NARROW)):
            is_chosen = (rows["task"] == task) & rows["table"].isin(tables)
            summaries = unpack(rows[is_chosen], "default")
            ours = summaries.loc[OURS]
            everything = summaries.loc["All features"]
            gains = ours["score"] - everything["score"]
            line = {
                "Tables": f"{len(ours)} {width}, {task}",
                "Lead, linear model": lead(ours["scores"].str[0], everything["scores"].str[0]),
                "Lead, forest": lead(ours["scores"].str[1], everything["scores"].str[1]),
                "Lose over 3 points": int((gains < -3).sum()),
                "Worst": f"{gains.min():+.1f}",
                "Kept, median": f"{ours['share'].median():.0%}",
                "Kept, mean": f"{ours['share'].mean():.0%}",
            }
            lines.append(line)
    return markdown(lines)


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

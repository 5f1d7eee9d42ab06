"""The selector benchmark's tables and its figure."""

import numpy as np
import pandas as pd

from benchmarks.manual import lead, markdown, save_figure
from benchmarks.selector.tables import WIDE
from benchmarks.subsets import SIZES, at_sizes, unpack

OURS = "FSPLSelector"
TASKS = {"classification": "ROC AUC", "regression": "R²"}


def report(rows: pd.DataFrame) -> dict[str, str]:
    clean, probes = (rows[rows["variant"] == variant] for variant in ("clean", "probes"))
    overlap = rows["jaccard"].dropna()
    _draw(clean)
    return {
        "selector against all": markdown(list(_against_all(clean))),
        "selector peers": markdown(list(_defaults(clean, rows[rows["variant"] == "cost"]))),
        "selector sizes": markdown(list(_sizes(clean))),
        "selector probes": markdown(list(_defaults(probes))),
        "selector arithmetic": f"The mean Jaccard overlap is {overlap.mean():.2f} on "
        f"{len(overlap)} wide tables, and the lowest is {overlap.min():.2f}.",
    }


def _against_all(rows: pd.DataFrame):
    for task in TASKS:
        for is_wide in (True, False):
            part = rows[(rows["task"] == task) & (rows["table"].isin(WIDE) == is_wide)]
            ours, every = (unpack(part, "default").loc[arm] for arm in (OURS, "All features"))
            yield {
                "Tables": f"{len(ours)} {'wide' if is_wide else 'narrow'}, {task}",
                "Lead, linear model": lead(ours["scores"].str[0], every["scores"].str[0]),
                "Lead, forest": lead(ours["scores"].str[1], every["scores"].str[1]),
                "Lose over 3 points": int((ours["score"] - every["score"] < -3).sum()),
                "Worst": f"{(ours['score'] - every['score']).min():+.1f}",
                "Kept, median": f"{ours['share'].median():.0%}",
                "Kept, mean": f"{ours['share'].mean():.0%}",
            }


def _defaults(rows: pd.DataFrame, costs: pd.DataFrame | None = None):
    for task, metric in TASKS.items():
        part = rows[rows["task"] == task].set_index(["arm", "table"], drop=False)
        found = unpack(part, "default")
        for arm in found["score"].groupby("arm").mean().sort_values(ascending=False).index:
            one, row = found.loc[arm], {"Score": metric, "Method": arm}
            row["Mean"] = f"{one['score'].mean():.1f}"
            row["Our lead"] = lead(found.loc[OURS, "score"], one["score"]) * (arm != OURS)
            if costs is None:
                row["Probes among the kept"] = f"{part.loc[arm, 'probes'].mean():.0%}"
            elif arm != "All features":
                cost = costs.loc[costs["task"] == task, "cost"].str[arm]
                row["Kept, median"] = f"{one['share'].median():.0%}"
                row["Stability"] = f"{one['stability'][one['share'] < 1].mean():.2f}"
                row["Forest fits"] = f"{cost.median():.1f}"
            yield row


def _sizes(rows: pd.DataFrame):
    for task, metric in TASKS.items():
        found = at_sizes(rows[rows["task"] == task])
        for arm, one in found.groupby("arm"):
            yield {
                "Score": f"{metric}, {len(one)} tables",
                "Method": arm,
                **{size: f"{one[str(size)].mean():.1f}" for size in SIZES},
                "Our lead": lead(found.loc[OURS, "score"], found.loc[arm, "score"]) * (arm != OURS),
                "Stability": f"{one['stability'].mean():.2f}",
            }


def _draw(rows: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    for ax, (task, metric) in zip(figure.subplots(1, 2), TASKS.items(), strict=True):
        found = at_sizes(part := rows[rows["task"] == task])
        for arm, one in found.groupby("arm"):
            ax.plot(SIZES, np.mean(one[list(map(str, SIZES))], axis=0), "o-", label=arm)
        every = unpack(part, "default").loc["All features", "score"][found.loc[OURS].index]
        ax.axhline(every.mean(), color="grey", linestyle="--", label="All features")
        ax.set(xticks=SIZES, xlabel="Features kept", ylabel=f"Test {metric} x 100")
        ax.set_title(f"{len(every)} {task} tables")
    ax.legend()
    save_figure(figure, "score_against_size")

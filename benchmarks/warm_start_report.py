"""Sums up the stored results of warm_start.py, and draws docs/study/warm_start.png.

Usage: python benchmarks/warm_start_report.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from corpus import WIDE, stored
from scipy import stats
from warm_start import ARMS, SECONDS

FIGURE = Path(__file__).parents[1] / "docs" / "study" / "warm_start.png"
#: The columns of a curve.
TIME, FOLDS, TEST = range(3)
COLOURS = dict(zip(ARMS, ("#444444", "#0072b2", "#009e73", "#e69f00"), strict=True))


def time_to_reach(curve: list, score: float, column: int) -> float:
    """When a leader first had the score, as a share of the budget. Infinite for never."""
    return next((point[TIME] / SECONDS for point in curve if point[column] >= score), np.inf)


def compare(ours: pd.DataFrame, other: pd.DataFrame) -> dict:
    """Two arms on the same tables."""
    gain = ours["accuracy"] - other["accuracy"]
    found = {
        "gain": gain.mean(),
        "standard error": gain.sem(),
        "wins, ties, losses": f"{(gain > 0).sum()}, {(gain == 0).sum()}, {(gain < 0).sum()}",
        "Wilcoxon p": stats.wilcoxon(gain, alternative="greater").pvalue,
    }
    finals = {
        TEST: other["accuracy"],
        FOLDS: other["curve"].map(lambda curve: curve[-1][FOLDS] if curve else 0),
    }
    for column, label in ((TEST, "test"), (FOLDS, "folds")):
        for arm, whose in ((ours, "ours"), (other, "theirs")):
            shares = list(map(time_to_reach, arm["curve"], finals[column], [column] * len(arm)))
            found[f"{label}: {whose}"] = np.median(shares)
    return found


def accuracy_at(run: pd.Series, seconds: np.ndarray) -> np.ndarray:
    """The leader's test accuracy, and the largest class's while there is no leader."""
    times, scores = ([point[column] for point in run["curve"]] for column in (TIME, TEST))
    return np.array([run["majority"], *scores])[np.searchsorted(times, seconds, side="right")]


def draw(runs: pd.DataFrame) -> None:
    seconds = np.linspace(0, SECONDS, 361)
    versions = runs.groupby("tpot")
    figure, panels = plt.subplots(
        1, len(versions), figsize=(10, 4), sharey=True, squeeze=False, layout="constrained"
    )
    for panel, (version, rows) in zip(panels[0], versions, strict=True):
        for arm, group in rows.groupby("arm", sort=False):
            mean = np.mean([accuracy_at(run, seconds) for _, run in group.iterrows()], axis=0)
            panel.step(seconds, mean, where="post", label=arm, color=COLOURS[arm])
        forest = rows["forest"].mean()
        panel.axhline(forest, color="grey", linestyle=":", label="a default forest")
        panel.set(title=f"TPOT {version}", xlabel="Seconds", ylim=(forest - 16, forest + 4))
    panels[0, 0].set_ylabel("Mean test accuracy of the leader (%)")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(FIGURE, dpi=110)


def main() -> None:
    runs = pd.DataFrame(stored("warm_start"))
    by_arm = runs.groupby(["tpot", "arm"])
    means = by_arm[["accuracy", "forest", "majority", "pipelines", "failed"]].mean()
    print(means.join(by_arm["seconds"].agg(["size", "min", "max"])).round(2).to_string())
    arms = {key: rows.set_index("name") for key, rows in by_arm}
    comparisons = {}
    for (version, arm), ours in arms.items():
        for rival, least in (("cold", 0), ("control", 0), ("control", WIDE)):
            if arm != rival and (version, rival) in arms and (rival == "cold" or arm == "seed"):
                mine, other = ours.query(f"features >= {least}").align(
                    arms[version, rival], "inner", axis=0
                )
                comparisons[version, arm, rival, len(mine)] = compare(mine, other)
    print("\nThe last four: median share of the time until the rival's final score is reached.")
    print(pd.DataFrame.from_dict(comparisons, orient="index").round(3).to_string())
    draw(runs)


if __name__ == "__main__":
    main()

"""Print the tables of docs/results.md from the stored runs of search.py, and draw their chart.

Usage: python benchmarks/search_report.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from corpus import stored

CHART = Path(__file__).parents[1] / "docs/images/score_against_time.png"
MAIN = {
    "search": "FSPLSearch, 30 s",
    "short search": "FSPLSearch, 6 s",
    "best gene": "Its best gene alone",
    "autogluon": "AutoGluon",
    "autogluon bagging": "AutoGluon, bagging",
    "flaml": "FLAML",
    "forest": "Random forest",
    "lightgbm": "LightGBM",
}
CONTROLS = [
    ("search", "released"),
    ("short search", "autogluon bagging"),
    ("search", "no selection"),
    ("search with probes", "no selection with probes"),
    ("evolved genes", "random genes"),
    ("seeded 0.12", "cold 0.12"),
    ("seeded 0.12, ensemble", "cold 0.12"),
    ("seeded 1.1", "cold 1.1"),
    ("seeded 1.1, ensemble", "cold 1.1"),
    ("our config", "default config"),
    ("search", "cold 0.12"),
]


def compare(scores: pd.DataFrame, ours: str, other: str) -> str:
    """The lead with its standard error, the median lead, and the wins, ties and losses."""
    lead = (scores[ours] - scores[other]).dropna()
    counts = f"{(lead > 0).sum()}, {(lead == 0).sum()}, {(lead < 0).sum()}"
    return f"{lead.mean():+.1f} ({lead.sem():.1f}) | {lead.median():+.1f} | {counts}"


def main() -> None:
    results = pd.DataFrame(stored("search"))
    scores = results.pivot(index=["task", "name"], columns="arm", values="score")
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for (task, runs), axis in zip(results.groupby("task"), axes, strict=True):
        means = runs.groupby("arm").mean(numeric_only=True)
        print(f"\n{task}: score, log loss, seconds, lead, median lead, wins, ties, losses")
        for arm in filter(means.index.__contains__, MAIN):
            score, loss, seconds = means.loc[arm, ["score", "log_loss", "seconds"]]
            lead = compare(scores.loc[task], "search", arm)
            print(f"| {MAIN[arm]} | {score:.1f} | {loss:.3f} | {seconds:.0f} | {lead} |")
            if arm != "best gene":
                axis.scatter(
                    seconds, score, label=MAIN[arm], marker="s" if "search" in arm else "o"
                )
        metric = "R² x 100" if task == "regression" else "ROC AUC x 100"
        title = f"{len(scores.loc[task])} {task} tables"
        axis.set(title=title, xlabel="Mean seconds on one core", ylabel=f"Mean test {metric}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(CHART, dpi=90)
    print()
    for pair in CONTROLS:
        if set(pair) <= set(scores):
            both = " | ".join(scores[list(pair)].dropna().mean().map("{:.1f}".format))
            print(f"| {pair[0]} | {pair[1]} | {both} | {compare(scores, *pair)} |")
    by_arm = results.assign(used=results["seconds"] / results["limit"]).groupby("arm")
    facts = by_arm.mean(numeric_only=True).drop(columns=["features", "score", "limit", "used"])
    facts = facts.assign(tables=by_arm.size(), longest=by_arm["used"].max())
    print(f"\n{facts.round(2).to_string()}")


if __name__ == "__main__":
    main()

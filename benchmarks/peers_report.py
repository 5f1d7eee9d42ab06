"""Sum up the results of peers.py as Markdown tables, and draw the score against the size.

Usage: python benchmarks/peers_report.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
CHART = HERE.parent / "docs" / "images" / "score_against_size.png"
NAMES = {"fspl": "**`FSPLSelector`**", "fspl fdr=0.1": "`fdr=0.1`", "c15c959": "First release"}
TITLES = {"classification": "ROC AUC", "regression": "R²"}


def load() -> pd.DataFrame:
    runs = pd.read_json(HERE / "results" / "peers.jsonl", lines=True)
    runs["size"] = runs["size"].fillna(0)
    runs = runs.drop_duplicates(["task", "name", "variant", "method", "size"], keep="last")
    # The overlap of two random subsets of this share. Large selections overlap by chance.
    chance = runs["share"] / (2 - runs["share"])
    runs["stability"] = ((runs["jaccard"] - chance) / (1 - chance)).where(runs["share"] < 1)
    runs["real"] = runs["kept"] - runs["distractors"]
    return runs.assign(noise=runs["distractors"] / runs["kept"].clip(lower=1))


def compare(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """One row per method. A lead is over the tables on which both methods ran."""
    scores = runs.pivot_table("score", "name", "method")
    lead = scores.rsub(scores["fspl"], axis=0)
    by_method = runs.dropna(subset="score").groupby("method")
    figures = {
        "Tables": scores.count(),
        "Score": scores.mean().round(2),
        "Our lead (standard error)": lead.mean().map("{:+.2f}".format)
        + lead.sem().map(" ({:.2f})".format),
        "Wins, losses": (lead > 0.1).sum().astype(str) + ", " + (lead < -0.1).sum().astype(str),
        "Kept": by_method["share"].agg(geometric_mean).map("{:.1%}".format),
        "Real features": by_method["real"].median(),
        "Distractors": by_method["noise"].mean().map("{:.1%}".format),
        "Stability": by_method["stability"].mean().round(2),
        "Cost": by_method["forest_fits"].median().round(1),
    }
    table = pd.DataFrame(figures).sort_values("Score", ascending=False)
    table = table.rename(index=NAMES).replace(["+0.00 (0.00)", "0, 0", np.nan], "")
    return table[["Tables", "Score", "Our lead (standard error)", "Wins, losses", *columns]]


def geometric_mean(shares: pd.Series) -> float:
    return np.exp(np.log(shares[shares > 0]).mean())


def show(title: str, table: pd.DataFrame) -> None:
    rows = [["Method", *table], ["---"] * (table.shape[1] + 1), *table.reset_index().to_numpy()]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n")


def draw(runs: pd.DataFrame) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for axis, (task, title) in zip(axes, TITLES.items(), strict=True):
        sized = runs.query("task == @task and variant == 'sizes'")
        whole = runs.query("task == @task and variant == 'clean' and method == 'all features'")
        whole = whole.loc[whole["name"].isin(sized["name"]), "score"]
        axis.axhline(whole.mean() / 100, color="0.4", linestyle=":", label="all features")
        for method, scores in sized.pivot_table("score", "size", "method").items():
            style = {"color": "black", "linewidth": 2.5} if method == "fspl" else {}
            if method != "c15c959":
                axis.plot(scores / 100, "o-", label=method.replace("fspl", "FSPLSelector"), **style)
        axis.set(xscale="log", xlabel="Features, at most", ylabel=f"Test {title}")
        axis.set_title(f"{len(whole)} {task} tables", fontsize="medium")
        axis.set_xticks([5, 10, 20], ["5", "10", "20"])
        axis.minorticks_off()
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].legend(frameon=False)
    CHART.parent.mkdir(exist_ok=True)
    figure.savefig(CHART, dpi=100)


def main() -> None:
    runs = load()
    for task, part in runs.groupby("task"):
        by_variant = dict(list(part.groupby("variant")))
        show(f"{task}, clean", compare(by_variant["clean"], ["Kept", "Stability", "Cost"]))
        scores = by_variant["clean"].pivot_table("score", "name", "method")
        print("Worst:", (scores["fspl"] - scores["all features"]).nsmallest(4).round(1).to_dict())
        sized = by_variant["sizes"].pivot_table("score", "method", "size").round(2).rename(NAMES)
        show(f"{task}, sizes", compare(by_variant["sizes"], []).join(sized))
        for kind in ("probes", "corrupted", "products"):
            table = compare(by_variant[kind], ["Real features", "Distractors", "Cost"])
            show(f"{task}, {kind}", table)
    draw(runs)


if __name__ == "__main__":
    main()

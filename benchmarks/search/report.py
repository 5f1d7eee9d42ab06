"""The search benchmark's table and its figure."""

import pandas as pd

from benchmarks.corpus import LOWEST_POINTS
from benchmarks.manual import lead, markdown, save_figure
from benchmarks.search import ARMS, GENERATIONS, SHORT_SECONDS
from benchmarks.search.tables import LONG, WIDE

#: Each of our arms, and what it is compared with.
PAIRS = [
    ("seeded 0.12", "cold 0.12"),
    ("seeded 0.12", "cold for 5 minutes 0.12"),
    ("seeded 0.12", "TPOT's default 0.12"),
    ("seeded 1.1", "cold 1.1"),
    ("seeded 1.1", "cold for 5 minutes 1.1"),
    ("seeded 1.1", "TPOT's default 1.1"),
    ("seeded for 10 s 0.12", "cold 0.12"),
    ("seeded for 5 s 0.12", "cold 0.12"),
    ("seeded for 10 s 1.1", "cold 1.1"),
    ("seeded for 5 s 1.1", "cold 1.1"),
    ("seeded 0.12", "forest"),
    ("seeded 1.1", "forest"),
    ("our config 0.12", "TPOT's default 0.12"),
    ("our space 1.1", "TPOT's default 1.1"),
    ("seeded 0.12", "our config 0.12"),
    ("seeded 1.1", "our space 1.1"),
    ("FSPLSearch", "AutoGluon"),
    ("FSPLSearch", "forest"),
    ("FSPLSearch for 5 minutes", "FSPLSearch"),
    ("FSPLSearch for 5 s", "AutoGluon"),
    ("ten features", "LightGBM's ten, AutoGluon"),
    ("ten features", "the selector's ten, FSPLSearch"),
    ("ten features", "ten features, random genes"),
    ("ten features, proportional selection", "ten features, random genes"),
    ("ten features, a population of 12", "ten features, random genes"),
    ("ten features, no seeds", "ten features, no seeds, random genes"),
    ("ten features", "ten features, no seeds"),
]
#: The score of guessing.
DUMMY_POINTS = {"classification": 50, "regression": 0}


def report(rows: pd.DataFrame) -> dict[str, str]:
    rows = rows.assign(score=rows["score"].clip(lower=LOWEST_POINTS))
    scores = rows.pivot(index=["task", "table", "split"], columns="arm", values="score")
    lines = []
    for ours, peer in PAIRS:
        if ours in scores and peer in scores:
            lines.append(_comparison(scores, ours, peer))
    _draw(rows)
    blocks = {"search": markdown(lines), "search seconds": _seconds_table(rows)}
    if "winner" in rows:
        blocks["search winners"] = _winners_table(rows.dropna(subset="winner"))
    return blocks


def _winners_table(rows: pd.DataFrame) -> str:
    """On each table's first split: what won, and what that gained on the test rows."""
    lines = []
    for arm, runs in rows[rows["split"] == 0].groupby("arm"):
        is_tpots = ~runs["winner"].str.endswith("seed")
        is_better = runs["score"] > runs["first_seed_score"]
        lines.append(
            {
                "Run": arm,
                "Tables": len(runs),
                "The first seed won": (runs["winner"] == "first seed").sum(),
                "Another seed": (runs["winner"] == "seed").sum(),
                "A pipeline of TPOT's": is_tpots.sum(),
                "Of those, better on the test rows": (is_tpots & is_better).sum(),
                "Lead over the first seed": lead(runs["score"], runs["first_seed_score"], digits=2),
            }
        )
    return markdown(lines)


def _comparison(scores: pd.DataFrame, ours: str, peer: str) -> dict:
    """Compare two arms by their means on each table, over the splits that both have."""
    both = scores[[ours, peer]].dropna().groupby("table").mean()
    gains = both[ours] - both[peer]

    def lead_on(tables) -> str:
        chosen = both[both.index.isin(tables)]
        if chosen.empty:
            return ""
        return lead(chosen[ours], chosen[peer])

    return {
        "Ours": ours,
        "Against": peer,
        "Tables": len(both),
        "Lead": lead(both[ours], both[peer]),
        "Median": f"{gains.median():+.1f}",
        "Wide": lead_on(WIDE),
        "Long": lead_on(LONG),
        "Ahead on": int((gains > 0).sum()),
        "Worst": f"{gains.min():+.1f}",
    }


def _seconds_table(rows: pd.DataFrame) -> str:
    lines = []
    for arm, seconds in rows.groupby("arm")["seconds"]:
        median = round(seconds.median())
        lines.append({"Run": arm, "Seconds, median": median, "Longest": round(seconds.max())})
    return markdown(lines)


def _against_time(rows: pd.DataFrame, mode: str, generation: str) -> pd.DataFrame:
    """A seeded search plans by its budget, so each point is a run. A cold one gives its curve."""
    is_chosen = rows["arm"].str.fullmatch(f"{mode} (for .* s )?{generation}")
    points = []
    for row in rows[is_chosen].itertuples():
        points.append((ARMS[row.arm].seconds, row.table, row.score))
        if mode == "cold":
            # A run that ended without a model has no curve.
            curve = row.curve if isinstance(row.curve, dict) else {}
            for seconds in SHORT_SECONDS:
                score = curve.get(str(seconds), DUMMY_POINTS[row.task])
                points.append((seconds, row.table, max(score, LOWEST_POINTS)))
    return pd.DataFrame(points, columns=["seconds", "table", "score"])


def _draw(rows: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    axes = figure.subplots(1, 2)
    for ax, task in zip(axes, ("classification", "regression"), strict=True):
        _draw_task(ax, rows[rows["task"] == task], task)
    axes[-1].legend()
    save_figure(figure, "score_against_time")


def _draw_task(ax, rows: pd.DataFrame, task: str) -> None:
    for generation, style in zip(GENERATIONS, ("o-", "s--"), strict=True):
        for mode, colour in (("seeded", "C0"), ("cold", "grey")):
            points = _against_time(rows, mode, generation)
            if points.empty:
                continue
            by_table = points.pivot_table(values="score", index="table", columns="seconds")
            ax.plot(by_table.mean(), style, color=colour, label=f"TPOT {generation}, {mode}")
    metric = "R²" if task == "regression" else "ROC AUC"
    ax.set(xlabel="Seconds allowed", ylabel=f"Test {metric} x 100", xticks=[*SHORT_SECONDS, 30])
    ax.set_title(f"{rows['table'].nunique()} {task} tables")

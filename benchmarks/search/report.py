"""The search benchmark's table and its figure."""

import pandas as pd

from benchmarks.manual import lead, markdown, save_figure
from benchmarks.search import ARMS, GENERATIONS, SHORT
from benchmarks.search.tables import LONG, WIDE

#: Each of our arms, and what it is compared with.
PAIRS = [
    *(
        (f"seeded {g}", f"{peer} {g}")
        for g in GENERATIONS
        for peer in ("cold", "cold for 5 minutes", "TPOT's default")
    ),
    *((f"seeded for {s} s {g}", f"cold {g}") for g in GENERATIONS for s in SHORT),
    *((f"seeded {g}", "forest") for g in GENERATIONS),
    ("our config 0.12", "TPOT's default 0.12"),
    ("our space 1.1", "TPOT's default 1.1"),
    ("seeded 0.12", "our config 0.12"),
    ("seeded 1.1", "our space 1.1"),
    ("FSPLSearch", "AutoGluon"),
    ("FSPLSearch", "forest"),
    ("FSPLSearch for 5 s", "AutoGluon"),
    ("ten features", "LightGBM's ten, AutoGluon"),
    ("ten features", "the selector's ten, FSPLSearch"),
    ("ten features", "ten features, random genes"),
    ("ten features, proportional selection", "ten features, random genes"),
    ("ten features, a population of 12", "ten features, random genes"),
    ("ten features, no seeds", "ten features, no seeds, random genes"),
    ("ten features", "ten features, no seeds"),
]
DUMMY = {"classification": 50, "regression": 0}


def report(rows: pd.DataFrame) -> dict[str, str]:
    rows = rows.assign(score=rows["score"].clip(lower=-100))
    scores = rows.pivot(index=["task", "table", "split"], columns="arm", values="score")
    table = []
    for ours, peer in (pair for pair in PAIRS if {*pair} <= {*scores}):
        both = scores[[ours, peer]].dropna().groupby("table").mean()
        gains = both[ours] - both[peer]
        table.append(
            {
                "Ours": ours,
                "Against": peer,
                "Tables": len(both),
                "Lead": lead(both[ours], both[peer]),
                "Median": f"{gains.median():+.1f}",
                "Wide": lead(both[ours][both.index.isin(WIDE)], both[peer]),
                "Long": lead(both[ours][both.index.isin(LONG)], both[peer])
                * bool(both.index.isin(LONG).any()),
                "Ahead on": int((gains > 0).sum()),
                "Worst": f"{gains.min():+.1f}",
            }
        )
    seconds = rows.groupby("arm")["seconds"].agg(["median", "max"]).round().astype(int)
    seconds = seconds.reset_index().set_axis(["Run", "Seconds, median", "Longest"], axis=1)
    _draw(rows)
    return {"search": markdown(table), "search seconds": markdown(seconds.to_dict("records"))}


def _against_time(rows: pd.DataFrame, mode: str, generation: str) -> pd.DataFrame:
    """A seeded search plans by its budget, so each point is a run. A cold one gives its curve."""
    points = []
    for row in rows[rows["arm"].str.fullmatch(f"{mode} (for .* s )?{generation}")].itertuples():
        seconds, curve = ARMS[row.arm][1], row.curve if isinstance(row.curve, dict) else {}
        scores = {s: curve.get(str(s), DUMMY[row.task]) for s in SHORT if mode == "cold"}
        points += [(s, row.table, max(v, -100)) for s, v in (scores | {seconds: row.score}).items()]
    return pd.DataFrame(points, columns=["seconds", "table", "score"])


def _draw(rows: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    for ax, task in zip(figure.subplots(1, 2), DUMMY, strict=True):
        part = rows[rows["task"] == task]
        for generation, style in zip(GENERATIONS, ("o-", "s--"), strict=True):
            for mode, colour in (("seeded", "C0"), ("cold", "grey")):
                if len(points := _against_time(part, mode, generation)):
                    means = points.pivot_table("score", "table", "seconds").mean()
                    ax.plot(means, style, color=colour, label=f"TPOT {generation}, {mode}")
        metric = "R²" if task == "regression" else "ROC AUC"
        ax.set(xlabel="Seconds allowed", ylabel=f"Test {metric} x 100", xticks=[*SHORT, 30])
        ax.set_title(f"{part['table'].nunique()} {task} tables")
    ax.legend()
    save_figure(figure, "score_against_time")

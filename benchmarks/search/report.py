"""The search benchmark's table and its figure."""

import pandas as pd

from benchmarks.manual import lead, markdown, save_figure
from benchmarks.search.tables import LONG, WIDE

GENERATIONS = ("0.12", "1.1")
#: Each of our arms, and what it is compared with.
PAIRS = [
    *(
        (f"seeded {g}", f"{peer} {g}")
        for g in GENERATIONS
        for peer in ("cold", "cold for 5 minutes")
    ),
    *((f"seeded {g}", "forest") for g in GENERATIONS),
    ("our config 0.12", "TPOT's default 0.12"),
    ("our space 1.1", "TPOT's default 1.1"),
    ("FSPLSearch", "AutoGluon"),
    ("FSPLSearch", "forest"),
    ("FSPLSearch for 5 s", "AutoGluon"),
    ("ten features", "LightGBM's ten, AutoGluon"),
    ("ten features", "the selector's ten, FSPLSearch"),
    ("ten features", "ten features, random genes"),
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
                * both.index.isin(LONG).any(),
                "Ahead on": int((gains > 0).sum()),
                "Worst": f"{gains.min():+.1f}",
            }
        )
    seconds = rows.groupby("arm", sort=False)["seconds"].agg(["median", "max"]).round().astype(int)
    seconds = seconds.reset_index().set_axis(["Run", "Seconds, median", "Longest"], axis=1)
    _draw(rows)
    return {"search": markdown(table), "search seconds": markdown(seconds.to_dict("records"))}


def _draw(rows: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    for ax, (task, dummy) in zip(figure.subplots(1, 2), DUMMY.items(), strict=True):
        part = rows[rows["task"] == task]
        for generation, style in zip(GENERATIONS, ("o-", "s--"), strict=True):
            for mode, colour in (("seeded", "C1"), ("cold", "C0")):
                if len(arm := part[part["arm"] == f"{mode} {generation}"]):
                    curves = [curve if isinstance(curve, dict) else {} for curve in arm["curve"]]
                    curves = pd.DataFrame(curves, arm["table"], ["2", "5", "10", "20", "30"])
                    means = curves.fillna(dummy).clip(lower=-100).groupby("table").mean().mean()
                    label = f"TPOT {generation}, {mode}"
                    ax.plot(means.index.astype(int), means, style, color=colour, label=label)
        metric = "R²" if task == "regression" else "ROC AUC"
        ax.set(xlabel="Seconds", ylabel=f"Test {metric} x 100")
        ax.set_title(f"{part['table'].nunique()} {task} tables")
    ax.legend()
    save_figure(figure, "score_against_time")

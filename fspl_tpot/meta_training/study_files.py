"""A study as files: the tables that it can be recomputed from, and its figures."""

import json
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.io.writing import write_table
from fspl_tpot.meta_training.study_results import TOP_K, Study
from fspl_tpot.runtime.errors import install_hint
from fspl_tpot.runtime.storage import atomic_path

#: In the figure of the winners, a regret this large gets the darkest colour.
_DARKEST_REGRET_POINTS = 10


def write_study(study: Study, folder: Path) -> None:
    """Write ``picks.csv``, ``scores.csv``, ``wins.csv``, ``summary.json`` and two figures."""
    folder.mkdir(exist_ok=True)
    picks = pd.concat([study.tables[["family", "source"]], study.picks], axis=1)
    write_table(picks.rename_axis("table").reset_index(), folder / "picks.csv")
    write_table(study.scores.rename_axis("table").reset_index(), folder / "scores.csv")
    write_table(study.wins(), folder / "wins.csv")

    summary = study.summary()
    # The CSV files hold these two already.
    del summary["tables"]
    del summary["wins"]
    with atomic_path(folder / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")

    if not find_spec("matplotlib"):
        warnings.warn(f"The figures need matplotlib. {install_hint('plot')}", stacklevel=2)
        return
    _save_figure(_winners_figure(study), folder / "winners.png")
    _save_figure(_top_k_figure(summary), folder / "top_k.png")


def _save_figure(figure: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)


def _axes(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained").subplots()


def _winners_figure(study: Study) -> Any:
    """A heat map of the regrets, with a row for each pipeline and a column for each table."""
    wins = study.wins().sort_values(["embedded", "filter"])
    regrets = study.regrets[wins.index]
    by_method = regrets.T.groupby(wins["embedded"]).min().T
    # Tables are grouped by their best embedded method, and start with those where it matters most.
    best_method = by_method.to_numpy().argmin(axis=1)
    regret_of_worst_method = by_method.max(axis=1)
    table_order = np.lexsort((-regret_of_worst_method, best_method))
    values = regrets.to_numpy()[table_order]

    axes = _axes(11, 6)
    image = axes.imshow(
        values.T,
        aspect="auto",
        cmap="OrRd",
        vmin=0,
        vmax=_DARKEST_REGRET_POINTS,
        interpolation="nearest",
    )
    tables, best_pipelines = np.nonzero(values == 0)
    axes.scatter(tables, best_pipelines, s=5, c="black", linewidths=0)
    labels = [f"{row.filter} + {row.embedded} ({row.wins})" for row in wins.itertuples()]
    axes.set_yticks(range(len(wins)), labels, fontsize=9)
    axes.set_xlabel("Tables, grouped by their best embedded method; a dot marks a table's best")
    axes.set_ylabel("Pipeline (tables on which it is best, ties included)")
    axes.set_title(
        f"The most frequent winner is best on {wins['wins'].max()} of {len(values)} tables"
    )
    axes.figure.colorbar(image, extend="max", label=f"Points of {study.scoring} below the best")
    return axes.figure


def _top_k_figure(summary: dict[str, Any]) -> Any:
    """For each method, a curve of how often its pick is among the k best pipelines."""
    axes = _axes(8, 5.5)
    for name, method in summary["methods"].items():
        style = {"color": "black", "linewidth": 2.5} if name == "fspl" else {"linewidth": 1.2}
        axes.plot(range(1, TOP_K + 1), method["top_k"], ".-", label=method["label"], **style)
    axes.set(xlabel="k", ylabel="Share of tables", ylim=(0, 1))
    axes.set_title(
        f"The pick is among the k best (the best ties on {summary['tie_rate']:.0%} of tables)"
    )
    axes.grid(alpha=0.3)
    axes.figure.legend(loc="outside lower center", fontsize=9, frameon=False)
    return axes.figure

"""The plots of the ``plot_`` methods. Each draws on ``ax``, or on a new figure, and returns it."""

from typing import Any

import pandas as pd

from fspl_tpot.display.wording import score_title
from fspl_tpot.runtime.errors import import_extra

_SHOWN = 20


def plot_sizes(curve: pd.DataFrame, chosen: int, scoring: str, ax: Any) -> Any:
    """The score, with one standard error on either side, against the number of features."""
    if curve.empty:
        raise ValueError("Nothing was cross-validated, so there is no curve.")
    ax, (size, score, error) = _axes(ax), (curve[c] for c in ("size", "score", "standard_error"))
    (line,) = ax.plot(size, score, "o-", label="Cross-validation")
    ax.fill_between(size, score - error, score + error, alpha=0.2, color=line.get_color())
    ax.axvline(chosen, color="grey", linestyle="--", label=f"The {chosen:,} in use")
    ax.set(
        xscale="symlog" if size.min() < 1 else "log", xlabel="Features", ylabel=score_title(scoring)
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend()
    return ax


def plot_importances(importances: pd.Series, label: str, ax: Any) -> Any:
    """The twenty highest as bars."""
    ax, best = _axes(ax), importances.nlargest(_SHOWN)[::-1]
    ax.barh(range(len(best)), best)
    ax.set_yticks(range(len(best)), list(map(str, best.index)), parse_math=False)
    ax.set_xlabel(label)
    return ax


def plot_progress(history: pd.DataFrame, scoring: str, ax: Any) -> Any:
    """Each pipeline's ``score`` against its ``seconds``, the seeds marked, and the best so far."""
    ax, history = _axes(ax), history.dropna(subset="score")
    seeds = history[history["origin"] == "seed"]
    others = history.drop(seeds.index)
    label = "Other pipelines" if len(others) else None
    ax.plot(others["seconds"], others["score"], ".", color="silver", label=label)
    ax.plot(seeds["seconds"], seeds["score"], "D", color="C1", label="Seeds")
    ax.step(
        history["seconds"], history["score"].cummax(), where="post", color="C0", label="Best so far"
    )
    ax.set(xlabel="Seconds", ylabel=f"{score_title(scoring)} in cross-validation")
    if len(history) > 10 and (low := history["score"].quantile(0.1)) < history["score"].max():
        spread = history["score"].max() - low  # A few failures would flatten the rest.
        ax.set_ylim(low - spread / 2, low + 1.1 * spread)
    ax.legend(loc="lower right")
    return ax


def _axes(ax: Any) -> Any:
    if ax is None:
        return import_extra("matplotlib.pyplot", "plot", "A plot").subplots(layout="constrained")[1]
    return ax

"""The plots of the ``plot_`` methods. Each draws on ``ax``, or on a new figure, and returns it."""

from typing import Any

import pandas as pd

from fspl_tpot.display.wording import score_title
from fspl_tpot.runtime.errors import import_extra

#: A plot of importances has at most this many bars.
_MAX_BARS = 20
#: A plot of progress with more pipelines than this may leave the worst of them out of view.
_FEW_PIPELINES = 10
#: Its axis is then fitted to the scores above this quantile.
_LOW_SCORE_QUANTILE = 0.1


def plot_sizes(curve: pd.DataFrame, chosen: int, scoring: str, ax: Any) -> Any:
    """The score, with one standard error on either side, against the number of features."""
    if curve.empty:
        raise ValueError("Nothing was cross-validated, so there is no curve.")
    ax = _axes(ax)
    size = curve["size"]
    score = curve["score"]
    error = curve["standard_error"]
    (line,) = ax.plot(size, score, "o-", label="Cross-validation")
    ax.fill_between(size, score - error, score + error, alpha=0.2, color=line.get_color())
    ax.axvline(chosen, color="grey", linestyle="--", label=f"The {chosen:,} in use")
    # A plain logarithmic axis has no place for zero features.
    scale = "symlog" if size.min() < 1 else "log"
    ax.set(xscale=scale, xlabel="Features", ylabel=score_title(scoring))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend()
    return ax


def plot_importances(importances: pd.Series, label: str, ax: Any) -> Any:
    """The twenty highest as bars."""
    ax = _axes(ax)
    # Bars are drawn from the bottom up, so the highest comes last.
    best = importances.nlargest(_MAX_BARS)[::-1]
    positions = range(len(best))
    names = [str(name) for name in best.index]
    ax.barh(positions, best)
    # Dollar signs in a column's name must not be read as a formula.
    ax.set_yticks(positions, names, parse_math=False)
    ax.set_xlabel(label)
    return ax


def plot_progress(history: pd.DataFrame, scoring: str, ax: Any) -> Any:
    """Each pipeline's ``score`` against its ``seconds``, the seeds marked, and the best so far."""
    ax = _axes(ax)
    history = history.dropna(subset="score")
    seeds = history[history["origin"] == "seed"]
    others = history.drop(seeds.index)
    label = "Other pipelines" if len(others) else None
    ax.plot(others["seconds"], others["score"], ".", color="silver", label=label)
    ax.plot(seeds["seconds"], seeds["score"], "D", color="C1", label="Seeds")
    best_so_far = history["score"].cummax()
    ax.step(history["seconds"], best_so_far, where="post", color="C0", label="Best so far")
    ax.set(xlabel="Seconds", ylabel=f"{score_title(scoring)} in cross-validation")
    if len(history) > _FEW_PIPELINES:
        _zoom_to_good_scores(ax, history["score"])
    ax.legend(loc="lower right")
    return ax


def _zoom_to_good_scores(ax: Any, scores: pd.Series) -> None:
    """Keep a few very low scores from squeezing all the others into one line."""
    low = scores.quantile(_LOW_SCORE_QUANTILE)
    spread = scores.max() - low
    if spread > 0:
        # This leaves half of the spread free below, and a tenth of it above.
        ax.set_ylim(low - spread / 2, low + 1.1 * spread)


def _axes(ax: Any) -> Any:
    """The given axes, or those of a new figure."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot", "A plot")
        _, ax = pyplot.subplots(layout="constrained")
    return ax

"""How a search went."""

import pandas as pd

from fspl_tpot.display.wording import show_number, show_score
from fspl_tpot.report.chart import Chart, xy_chart
from fspl_tpot.report.phrases import capitalised, counted

#: Scores below this quantile are drawn at its level.
_LOWEST_QUANTILE = 0.1


def progress_charts(history: pd.DataFrame, metric: str, point: float) -> list[Chart]:
    """The chart of a search's ``history_``. There is none if nothing was scored."""
    history = history.dropna(subset=["score", "seconds"])
    if history.empty:
        return []
    seconds = history["seconds"]
    is_seed = history["origin"] == "seed"
    lowest_level = history["score"].quantile(_LOWEST_QUANTILE, "lower")
    scores = history["score"].clip(lower=lowest_level)
    # The best score is drawn as steps: each holds from its own time until that of the next score.
    step_seconds = seconds.repeat(2)[1:]
    step_scores = scores.cummax().repeat(2)[:-1]
    series = [
        ("others", "dots", seconds[~is_seed], scores[~is_seed]),
        ("seeds", "dots", seconds[is_seed], scores[is_seed]),
        ("best so far", "line", step_seconds, step_scores),
    ]
    best = history.loc[history["score"].idxmax()]
    finding = (
        "Before the model was put together, the search scored "
        f"{counted(len(history), 'pipeline')}. The best of these reached "
        f"{show_score(best['score'], point)} within the training rows, after "
        f"{show_number(best['seconds'], 2)} seconds."
    )
    note = "Seeds are recommended starting points. The worst tenth is drawn at the lowest level."
    plot = xy_chart("Seconds", f"{capitalised(metric)} within the training rows", series)
    return [Chart("The search's progress", finding, note, plot)]

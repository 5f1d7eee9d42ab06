"""A fitted search in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.feature_names import input_names
from fspl_tpot.display.wording import one_point, score_title, show_score

_NAMED_FEATURES = 5


def verdict_lines(search: Any) -> list[str]:
    """What the model is and how it scored, and what to be careful of."""
    score, error = search._final.score
    if np.isnan(score):
        return [f"{_what_it_reads(search)}. It was not cross-validated."]
    lines = [f"{_what_it_reads(search)}: {_how_it_scored(search)}."]
    if score - 2 * np.nan_to_num(error) <= search._dummy_score:
        lines.append("Be careful: that is not clearly better than guessing.")
    n_scored = len(search.leaderboard_)
    if n_scored == 1:
        lines.append("Be careful: only one pipeline was scored. Allow more time.")
    else:
        lines.append(
            f"Those folds chose it among {n_scored:,} pipelines, so the score is optimistic."
        )
    return lines


def _what_it_reads(search: Any) -> str:
    n_members = 0 if search.ensemble_ is None else len(search.ensemble_.members)
    model = f"An ensemble of {n_members} models" if n_members > 1 else "The model"
    return f"{model} reads {search.support_.sum():,} of {len(search.support_):,} features"


def _how_it_scored(search: Any) -> str:
    score, _ = search._final.score
    point = one_point(search._score_name, search._dummy_score)
    text = f"{score_title(search._score_name)} {show_score(score, point)} in cross-validation"
    if np.isnan(search._dummy_score):
        return text
    return f"{text}, against {show_score(search._dummy_score, point)} for guessing"


def explain_search(search: Any) -> Iterator[str]:
    """The verdict, the features that the model relies on, and its members."""
    yield from verdict_lines(search)

    importances = pd.Series(getattr(search, "feature_importances_", np.nan), input_names(search))
    strongest = importances[importances > 0].nlargest(_NAMED_FEATURES)
    if len(strongest):
        named = ", ".join(f"{name!r} ({value:.2g})" for name, value in strongest.items())
        yield f"It relies most on {named}; in brackets is what shuffling each costs."

    yield "It is made of:"
    members = search.leaderboard_.query("weight > 0").sort_values("weight", ascending=False)
    for member in members.itertuples():
        yield f"{member.weight:5.0%}  {member.pipeline}"
    if members.empty:  # Nothing was scored.
        yield f"{1:5.0%}  {search._best_text}"

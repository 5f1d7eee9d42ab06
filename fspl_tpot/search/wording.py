"""A fitted search in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fspl_tpot.data.feature_names import input_names
from fspl_tpot.display.wording import one_point, score_title, show_score
from fspl_tpot.learners.gene import Part
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner, parse_members

#: The explanation names at most this many features.
_NAMED_FEATURES = 5
#: Guessing has this ROC AUC, whatever the shares of the classes are.
_ROC_AUC_OF_GUESSING = 0.5


def verdict_lines(search: Any) -> list[str]:
    """What the model is and what it will score, and what to be careful of."""
    estimate = search._final.estimate
    if estimate is None:
        return [f"{_what_it_reads(search)}. Its score on new rows is not known.", *search._concerns]
    lines = [f"{_what_it_reads(search)}: {expected_score(search)}.", *search._concerns]
    lines += comparison_with_guessing(search)
    n_scored = len(search.leaderboard_)
    if n_scored == 1:
        lines.append("Be careful: only one pipeline was scored. Allow more time.")
    else:
        lines.append(
            f"That is from cross-validation, corrected for the choice among {n_scored:,} pipelines."
        )
    return lines


def comparison_with_guessing(search: Any) -> list[str]:
    """A sentence on whether there is a signal, unless the score has shown that there is.

    There is one if guessing scores below the estimate's interval. Where the score judges only
    labels, ROC AUC decides.
    """
    model = search._final
    score_could_be_guessing = model.estimate.low <= search._dummy_score
    if model.roc_auc is None:
        if score_could_be_guessing:
            return ["Be careful: that is not clearly better than guessing."]
        return []

    shown = show_score(model.roc_auc.score, one_point("roc_auc", _ROC_AUC_OF_GUESSING))
    if model.roc_auc.low <= _ROC_AUC_OF_GUESSING:
        return [f"Be careful: with a ROC AUC of {shown}, it is not clearly better than guessing."]
    if score_could_be_guessing:
        return [
            f"That score sees only labels. The probabilities have a ROC AUC of {shown}, against "
            f"{_ROC_AUC_OF_GUESSING} for guessing."
        ]
    return []


def _what_it_reads(search: Any) -> str:
    n_members = 0 if search.ensemble_ is None else len(search.ensemble_.members)
    model = f"An ensemble of {n_members} models" if n_members > 1 else "The model"
    return f"{model} reads {search.support_.sum():,} of {len(search.support_):,} features"


def expected_score(search: Any) -> str:
    """The estimate with its interval, and the score of guessing."""
    estimate = search._final.estimate
    point = one_point(search._score_name, search._dummy_score)
    score, low, high = (show_score(value, point) for value in estimate[:3])
    text = f"{score_title(search._score_name)} {score} on new rows (95% interval {low} to {high})"
    if np.isnan(search._dummy_score):
        return text
    return f"{text}, against {show_score(search._dummy_score, point)} for guessing"


def explain_search(search: Any) -> Iterator[str]:
    """The verdict, the features that the model relies on, and its members."""
    yield from verdict_lines(search)

    # A search that was saved before its importances were measured has no rows to measure them on.
    # Its property then raises an AttributeError, and the explanation goes without them.
    measured = getattr(search, "feature_importances_", np.nan)
    importances = pd.Series(measured, input_names(search))
    strongest = importances[importances > 0].nlargest(_NAMED_FEATURES)
    if len(strongest):
        named = ", ".join(f"{name!r} ({value:.2g})" for name, value in strongest.items())
        yield f"It relies most on {named}; in brackets is what shuffling each costs."

    yield "It is made of:"
    yield from member_lines(search)


def member_lines(search: Any) -> Iterator[str]:
    """One line for each member of the model, with its weight."""
    ensemble = search._final.ensemble
    members = ensemble.to_frame().sort_values("weight", ascending=False, kind="stable")
    for member in members.itertuples():
        vote = _written_vote(ensemble.estimators_[member.Index])
        if vote is None:
            yield f"{member.weight:5.0%}  {member.member}"
            continue
        yield f"{member.weight:5.0%}  {member.member.replace(repr(vote), '...')}, a vote of"
        for voter in parse_members(vote):
            features = "" if voter.keep == 1 else f"{voter.filter}(keep={voter.keep}) -> "
            yield f"{'':9}{features}{Part.of(voter.name, **voter.values)}, weight {voter.weight:g}"


def _written_vote(model: Any) -> str | None:
    """The text of the learners, if one of TPOT's pipelines ends with a vote among several."""
    while isinstance(model, Pipeline):
        model = model[-1]
    if isinstance(model, VotingLearner | AveragingLearner) and "+" in model.learners:
        return model.learners
    return None

"""From a selection and its scores to the facts of a ``Verdict``."""

from dataclasses import replace

import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.leaks import MIN_ROWS as MIN_ROWS_FOR_LEAKS
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selector.curve import Curve, Outcome
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.verdict import Verdict


def judge(
    data: Dataset,
    downstream: DownstreamModel,
    outcome: Outcome,
    columns: pd.DataFrame,
    fdr: float | None,
) -> Verdict:
    """The verdict from a selector's own cross-validation. ``columns`` is its ``columns_``."""
    curve = outcome.curve
    choice = outcome.choice
    kept = columns[columns["kept"]]
    chosen = kept[kept["stage"] != "always_keep"]
    # A feature that a reference needs has evidence, though not that of the tests.
    by_tests = chosen[chosen["stage"] != "reference"]
    verdict = Verdict(
        n_kept=len(kept),
        n_features=len(columns),
        scoring=downstream.scoring,
        model=_models_in_words(downstream, curve, choice.curve_position),
        has_signal=choice.has_signal,
        leaks=data.leaks,
        suspects=data.suspects,
        fdr=fdr,
        n_related=int((columns["q_value"] <= (fdr or 0)).sum()),
        n_required=len(data.required),
        n_weak=int((by_tests["q_value"] > (fdr or PASSING_Q)).sum()),
        is_limited=choice.is_limited,
        has_leak_check=data.shape[0] >= MIN_ROWS_FOR_LEAKS,
        is_checked=choice.is_checked,
        target=data.target.describe(),
        strays=data.strays,
    )
    if curve.dummy is None:
        return verdict

    if kept.empty:
        verdict = with_scores(verdict, curve.dummy, _score_of_all(curve), None, curve.dummy)
    elif choice.curve_position is not None:
        score = curve.scores[choice.curve_position]
        scores = curve.scores_by_size
        score_of_wanted = scores.get(len(choice.wanted), score)
        score_of_required = scores.get(verdict.n_required)
        verdict = with_scores(verdict, score, _score_of_all(curve), score_of_required, curve.dummy)
        verdict = replace(verdict, cost_of_limit=score_of_wanted.mean - score.mean)
    if fdr is None:
        verdict = replace(verdict, agreement=chosen["frequency"].mean())
    return verdict


def _models_in_words(downstream: DownstreamModel, curve: Curve, position: int | None) -> str:
    """The model whose score the kept features have, and that of all features if it is another."""
    if position is None or curve.dummy is None:
        return downstream.title_of(downstream.name)
    of_kept = downstream.title_of(curve.models[position])
    of_all = downstream.title_of(curve.models[-1])
    if of_kept == of_all:
        return of_kept
    return f"{of_kept} for the kept features and of {of_all} for all"


def with_scores(
    verdict: Verdict,
    score: Score,
    score_of_all: Score | None,
    score_of_required: Score | None,
    dummy: Score,
) -> Verdict:
    """The verdict for the scores of the selection and of what it is compared with."""
    verdict = replace(
        verdict, score=score.mean, dummy_score=dummy.mean, dummy_margin=margin_of(score - dummy)
    )
    if score_of_required is not None:
        verdict = replace(verdict, required_margin=margin_of(score - score_of_required))
    if score_of_all is None:
        return verdict
    return replace(verdict, score_of_all=score_of_all.mean, margin=margin_of(score - score_of_all))


def margin_of(score: Score) -> float:
    """Half of the score's 95% interval."""
    return 2 * score.standard_error


def _score_of_all(curve: Curve) -> Score | None:
    """The score of the largest set, if that holds every distinct feature."""
    scores = curve.scores_by_size
    largest = max(scores)
    return scores[largest] if largest >= curve.n_distinct else None

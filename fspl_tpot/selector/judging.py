"""From a selection and its scores to the facts of a ``Verdict``."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fspl_tpot.data.held_out import Score
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q, Evidence
from fspl_tpot.selector.curve import Choice, Curve
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.verdict import Verdict

#: One feature that reaches this score alone may be a leak.
_SUSPECT_SCORE = 0.99
#: If it is far ahead of the next feature, this score is enough.
_SUSPECT_SCORE_IF_FAR_AHEAD = 0.93
#: A feature is far ahead if its evidence is this many times that of the next.
_FAR_AHEAD_RATIO = 3


def judge(
    cache: SelectionCache,
    downstream: DownstreamModel,
    curve: Curve,
    choice: Choice,
    columns: pd.DataFrame,
    fdr: float | None,
) -> Verdict:
    """The verdict from a selector's own cross-validation. ``columns`` is its ``columns_``."""
    kept = columns[columns["kept"]]
    chosen = kept[kept["stage"] != "always_keep"]
    verdict = Verdict(
        n_kept=len(kept),
        n_features=len(columns),
        scoring=downstream.scoring,
        model=downstream.title,
        has_signal=choice.has_signal,
        leaks=cache.data.leaks,
        fdr=fdr,
        n_related=int((columns["q_value"] <= (fdr or 0)).sum()),
        n_required=len(cache.data.required),
        n_weak=int((chosen["q_value"] > (fdr or PASSING_Q)).sum()),
    )
    if curve.dummy is None:
        return verdict

    has_default_score = downstream.scorer is None
    if has_default_score and not cache.data.leaks and _best_is_suspect(curve, cache.evidence):
        verdict = replace(verdict, suspects=[str(columns["rank"].idxmin())])
    if choice.curve_position is not None:
        score = curve.scores[choice.curve_position]
        score_of_wanted = curve.scores_by_size.get(len(choice.wanted), score)
        verdict = with_scores(verdict, score, _score_of_all(curve), curve.dummy)
        verdict = replace(verdict, cost_of_limit=score_of_wanted.mean - score.mean)
    if fdr is None:
        verdict = replace(verdict, agreement=chosen["frequency"].mean())
    return verdict


def with_scores(
    verdict: Verdict, score: Score, score_of_all: Score | None, dummy: Score
) -> Verdict:
    """The verdict for the scores of the selection, of all features and of a dummy model."""
    verdict = replace(
        verdict, score=score.mean, dummy_score=dummy.mean, dummy_margin=margin_of(score - dummy)
    )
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


def _best_is_suspect(curve: Curve, evidence: Evidence) -> bool:
    """Whether the best feature alone predicts the target so well that it may be a leak."""
    score = curve.scores_by_size.get(1)
    if score is None:
        return False
    strengths = np.sort(evidence.strength)[::-1]
    second_strength = strengths[1] if len(strengths) > 1 else 0
    # A noisy copy of the target stands far above the next feature. A good measurement does not.
    if strengths[0] > _FAR_AHEAD_RATIO * second_strength:
        return score.mean >= _SUSPECT_SCORE_IF_FAR_AHEAD
    return score.mean >= _SUSPECT_SCORE

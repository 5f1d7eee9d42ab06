"""The lines of the selector's ``explain``."""

import math
from collections.abc import Iterator

import pandas as pd

from fspl_tpot.data.target import SEVERAL
from fspl_tpot.display.wording import score_meaning, show_score
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selector.size_curve import SHORT_LIST_SIZES
from fspl_tpot.selector.verdict import IN_OWN_FOLDS, LEAST_AGREEMENT, Verdict
from fspl_tpot.selector.verdict_wording import caution, headline, stability

#: Of a selection with more features than this, the explanation says what a short list would cost.
_LONG_LIST_SIZE = 20
#: For each reason to drop features, this many of them are named.
_MAX_DROPPED_NAMES = 3
#: A feature that a smaller share of the resamples keeps is not called strong.
LEAST_FREQUENCY = 0.5


def explain_selection(
    verdict: Verdict, columns: pd.DataFrame, curve: pd.DataFrame
) -> Iterator[str]:
    """The verdict, the strongest features, what was dropped, and what the scores mean."""
    columns = columns.sort_values("rank")
    kept = columns[columns["kept"]]
    yield headline(verdict)
    yield caution(verdict)
    if len(kept) and verdict.has_signal:
        yield from _explain_kept(verdict, kept, curve)
    yield from _explain_dropped(columns[~columns["kept"]])
    if not math.isnan(verdict.score):
        yield _explain_scores(verdict)
    if verdict.target:
        yield verdict.target


def explain_method(task: str, spec: PipelineSpec, recommendation: Recommendation | None) -> str:
    """Which pipeline was used, and what chose it."""
    subject = "these targets" if task == SEVERAL else f"this {task} task"
    method = f"The method for {subject}: {spec.describe()}."
    if recommendation is None:
        return method
    nearest = ", ".join(recommendation.nearest)
    return f"{method} The meta-model, whose nearest known tables are {nearest}, shortlisted it."


def is_strong(columns: pd.DataFrame) -> pd.Series:
    """For each row of ``columns_``, whether it is kept on evidence, and by most resamples too."""
    has_evidence = (columns["q_value"] <= PASSING_Q) | (columns["stage"] == "reference")
    is_seldom_kept = columns["frequency"] < LEAST_FREQUENCY
    return columns["kept"] & has_evidence & ~is_seldom_kept


def _explain_strongest(chosen: pd.DataFrame, *, has_required: bool) -> str:
    besides = ", besides the required ones" if has_required else ""
    strong = chosen.index[is_strong(chosen)]
    if strong.empty:
        return f"No feature stands out{besides}. The list starts with {list_names(chosen.index)}."
    opening = "The strongest are" if len(strong) > 1 else "The strongest is"
    return f"{opening} {list_names(strong)}{besides}."


def _explain_kept(verdict: Verdict, kept: pd.DataFrame, curve: pd.DataFrame) -> Iterator[str]:
    chosen = kept.index[kept["stage"] != "always_keep"]
    n_required = len(kept) - len(chosen)
    if len(chosen):
        yield _explain_strongest(kept[kept["stage"] != "always_keep"], has_required=n_required > 0)
    if verdict.agreement >= LEAST_AGREEMENT and verdict.n_weak <= len(chosen) / 2:
        yield stability(verdict.agreement)

    brought_in = kept.index[kept["stage"] == "reference"]
    if len(brought_in):
        yield f"A plain model relies on {list_names(brought_in)}, which the tests had missed."

    scores = curve.set_index("size")["score"]
    if verdict.held_out_scores is not None:
        scores = pd.Series(verdict.held_out_scores)
    if verdict.n_kept not in scores:
        return
    if n_required and n_required in scores:
        yield _explain_required(verdict, scores, n_required)
    short_sizes = [size for size in SHORT_LIST_SIZES if size in scores and size < verdict.n_kept]
    if short_sizes and verdict.n_kept > _LONG_LIST_SIZE:
        yield _explain_short_lists(verdict, scores, short_sizes)


def _explain_required(verdict: Verdict, scores: pd.Series, n_required: int) -> str:
    """What the required features score alone. ``scores`` goes by size."""
    alone = f"The required features alone score {show_score(scores[n_required], verdict.point)}"
    if verdict.n_kept == n_required:
        return f"{alone}, and these rows show no gain from any other."
    gain = verdict.score - scores[n_required]
    text = f"{alone}, and the others add {show_score(gain, verdict.point)}"
    if math.isnan(verdict.required_margin):
        return f"{text} {IN_OWN_FOLDS}."
    low = show_score(gain - verdict.required_margin, verdict.point)
    high = show_score(gain + verdict.required_margin, verdict.point)
    return f"{text} {verdict.where} (95% interval {low} to {high})."


def _explain_short_lists(verdict: Verdict, scores: pd.Series, sizes: list[int]) -> str:
    """What it would cost to keep only so many features. ``scores`` goes by size."""
    costs = (scores[verdict.n_kept] - scores.loc[sizes]).clip(lower=0)
    opening = "No small set will do" if costs.min() > verdict.point else "With max_features"
    clauses = [
        f"the best {size} would cost {show_score(cost, verdict.point)}"
        for size, cost in costs.items()
    ]
    return f"{opening}: {' and '.join(clauses)}."


def _explain_dropped(dropped: pd.DataFrame) -> Iterator[str]:
    """One line for each reason. All copies share a line, whatever they are a copy of."""
    is_copy = dropped["reason"].str.contains(" a copy of ")
    reasons = dropped["reason"].mask(is_copy, "is a copy, or nearly a copy, of a kept feature")
    for reason, features in dropped.groupby(reasons.to_numpy(), sort=False):
        names = list_names(features.index, _MAX_DROPPED_NAMES)
        if len(features) == 1:
            yield f"1 feature is dropped because it {reason}: {names}."
        else:
            yield f"{len(features):,} features are dropped because each {reason}: {names}."


def _explain_scores(verdict: Verdict) -> str:
    meaning = score_meaning(verdict.scoring, verdict.dummy_score)
    text = f"{meaning} The scores are those of {verdict.model}."
    if verdict.where == IN_OWN_FOLDS:
        text += " The same folds chose the list, so they are a little optimistic."
    return text

"""A verdict in words: the headline, and what to be careful of."""

import math

from fspl_tpot.data.leaks import describe_suspects
from fspl_tpot.display.wording import score_title, show_score
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.selector.verdict import LEAST_AGREEMENT, Verdict

NO_SIGNAL = "These rows show no signal: no feature predicts the target better than chance in them."
#: A loss of this many points is a concern.
_LARGE_LOSS_POINTS = 5
#: A list is stable if other rows keep this share of it.
_STABLE_AGREEMENT = 0.9
#: What the check by the references found, if it found nothing.
_NOT_MISSED = "neither a ridge regression nor boosted trees clearly miss the dropped ones"


def headline(verdict: Verdict) -> str:
    """The result in a sentence or two. It always says how many features are kept."""
    kept = _features_kept(verdict)
    if not verdict.has_signal:
        return f"{NO_SIGNAL} {kept}."
    if verdict.leaks:
        leaks = list_names(verdict.leaks)
        return f"{kept}, but the scores are meaningless: the target has a copy, {leaks}."
    if verdict.fdr is not None:
        return _headline_for_fdr(verdict, verdict.fdr)
    if math.isnan(verdict.score):
        return f"{kept}."
    if not verdict.beats_guessing:
        scores = _score_against(verdict, verdict.dummy_score)
        return f"{kept}, with no clear lead on guessing: {scores}."
    if verdict.against_all is None:
        return f"{kept}: {_named_score(verdict)} {verdict.where}."
    return _headline_against_all(verdict)


def _headline_for_fdr(verdict: Verdict, fdr: float) -> str:
    text = f"{_so_many(verdict, verdict.n_related, 'is', 'are')} related to the target"
    if verdict.n_required:
        text += ", given the required ones"
    text += f", at an estimated false discovery rate of {100 * fdr:g}%."
    if verdict.n_related != verdict.n_kept:
        text += f" {_features_kept(verdict)}."
    return text


def _headline_against_all(verdict: Verdict) -> str:
    lead = verdict.score - verdict.score_of_all
    features_do = _so_many(verdict, verdict.n_kept, "does", "do")
    all_of_them = f"all of them: {_score_against(verdict, verdict.score_of_all)}"
    if verdict.against_all == "better":
        return f"{features_do} better than {all_of_them}."
    if verdict.against_all == "as well":
        return f"{features_do} as well as {all_of_them}."
    if verdict.against_all == "less well":
        cost = show_score(-lead, verdict.point)
        return f"{features_do} less well than {all_of_them}, a cost of {cost}."
    largest_cost = show_score(verdict.margin - lead, verdict.point)
    return (
        f"{_features_kept(verdict)}, in place of {all_of_them}. "
        f"The cost, if any, may be up to {largest_cost}."
    )


def _so_many(verdict: Verdict, count: int, singular: str, plural: str) -> str:
    """For example, "3 of 20 features are"."""
    verb = singular if count == 1 else plural
    return f"{count:,} of {verdict.n_features:,} features {verb}"


def _features_kept(verdict: Verdict) -> str:
    return f"{_so_many(verdict, verdict.n_kept, 'is', 'are')} kept"


def _named_score(verdict: Verdict) -> str:
    return f"{score_title(verdict.scoring)} {show_score(verdict.score, verdict.point)}"


def _score_against(verdict: Verdict, other: float) -> str:
    return f"{_named_score(verdict)} against {show_score(other, verdict.point)} {verdict.where}"


def caution(verdict: Verdict, not_missed: str = _NOT_MISSED) -> str:
    """The line under the headline. A page has plainer words for ``not_missed``."""
    found = concerns(verdict)
    if not found:
        return _what_held(verdict, not_missed)
    return " ".join(["Be careful.", *found])


def _what_held(verdict: Verdict, not_missed: str) -> str:
    """The checks that were made and found nothing."""
    held = []
    if verdict.has_leak_check:
        held.append("no single feature is nearly a copy of the target")
    if not math.isnan(verdict.score):
        held.append("the kept features beat guessing")
    has_dropped = verdict.n_kept < verdict.n_features
    has_loss = verdict.against_all == "less well"
    if has_dropped and verdict.is_checked and not verdict.is_limited and not has_loss:
        held.append(not_missed)
    if len(held) > 1:
        held[-1] = f"and {held[-1]}"

    sentences = [f"Checked: {', '.join(held)}."] if held else []
    if not verdict.has_leak_check:
        sentences.append("The rows are too few to look for leaks.")
    if math.isnan(verdict.score):
        sentences.append("The list was not cross-validated, and no plain model has checked it.")
    elif has_dropped and not verdict.is_checked:
        sentences.append("No plain model has checked the dropped features.")
    return " ".join(sentences)


def no_signal_advice(verdict: Verdict) -> str:
    """What follows for the list, if the rows show no signal."""
    if verdict.is_limited:
        return "The rows cannot tell the features apart, so do not rely on this list."
    return "The rows cannot tell the features apart, so only constants and copies are dropped."


def concerns(verdict: Verdict) -> list[str]:
    """What to be careful of, the gravest first."""
    found = []
    if verdict.leaks:
        leaks = list_names(verdict.leaks)
        found.append(f"Drop {leaks} unless it is known at the time of prediction.")
    if not verdict.has_signal:
        found.append(no_signal_advice(verdict))
    if found:  # Either of these makes the scores meaningless, and so the other concerns too.
        return found

    if verdict.suspects:
        found.append(describe_suspects(verdict.suspects))
    if verdict.strays:
        found.append(verdict.strays)
    if not verdict.beats_guessing:
        found.append("The kept features predict little.")
    large_loss = _LARGE_LOSS_POINTS * verdict.point
    if verdict.score_of_all - verdict.score > max(verdict.margin, large_loss):
        score_of_all = show_score(verdict.score_of_all, verdict.point)
        score = show_score(verdict.score, verdict.point)
        found.append(f"Much is lost: all features score {score_of_all}, and these {score}.")
    elif verdict.cost_of_limit > large_loss:
        cost = show_score(verdict.cost_of_limit, verdict.point)
        found.append(f"Much is lost: the limit on features costs {cost}.")
    n_chosen = verdict.n_kept - verdict.n_required
    if 0 < verdict.n_weak == n_chosen:
        besides = " besides the required ones" if verdict.n_required else ""
        found.append(
            f"No kept feature{besides} has clear evidence of its own, and any of them may be noise."
        )
    elif verdict.n_weak > max(verdict.n_kept / 2, 2):
        found.append(
            f"{verdict.n_weak:,} of the kept features have no clear evidence of their own, and "
            "many may be noise. They stay because the rows cannot show that dropping them is safe."
        )
    if verdict.agreement < LEAST_AGREEMENT:
        found.append(stability(verdict.agreement))
    return found


def stability(agreement: float) -> str:
    """How much of the list other rows would change."""
    if agreement >= _STABLE_AGREEMENT:
        state = "stable"
    elif agreement >= LEAST_AGREEMENT:
        state = "fairly stable"
    else:
        state = "uncertain"
    return f"The list is {state}: other rows would change about {1 - agreement:.0%} of it."

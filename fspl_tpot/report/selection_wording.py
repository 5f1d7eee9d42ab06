"""The selection page's sentences, for a reader who knows no statistics."""

import math

import pandas as pd

from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import score_title, show_number, show_score
from fspl_tpot.report.phrases import MAY_LEAK, counted, joined, quoted
from fspl_tpot.selector.verdict import Verdict

NOT_MISSED = "two other kinds of model get no clear gain from the dropped ones"
#: The curve's sentence is about the longest short list of up to this many features.
_SHORT_LIST_SIZE = 10


def selection_summary(verdict: Verdict, target: str) -> str:
    """What was found, and how sure that is. ``target`` is its name within a sentence."""
    finding = _finding(verdict, target)
    if verdict.suspects and not verdict.leaks:
        return f"{finding} {MAY_LEAK}"
    return finding


def _finding(verdict: Verdict, target: str) -> str:
    if not verdict.has_signal:
        return f"These rows show no sign that any feature predicts {target}; more rows might."
    if verdict.leaks:
        leaks = joined([quoted(name) for name in verdict.leaks])
        return f"This result cannot be trusted, because {target} is given away by {leaks}."
    if verdict.fdr is not None:
        return _summary_for_fdr(verdict, verdict.fdr, target)

    kept = _kept_features(verdict)
    predict = "predicts" if verdict.n_kept == 1 else "predict"
    claim = f"{kept} {predict} {target}"
    everything = f"all {verdict.n_features:,} together"
    if math.isnan(verdict.score):
        so_many = _so_many(verdict.n_kept, verdict)
        return f"{so_many} would be kept to predict {target}, but that could not be tested."
    if not verdict.beats_guessing:
        return (
            f"These rows do not show that the {counted(verdict.n_kept, 'kept feature')} "
            f"{predict} {target} better than guessing: any lead could be luck."
        )
    if verdict.against_all == "better":
        return f"{claim} better than {everything}, by more than luck would explain."
    if verdict.against_all == "as well":
        return f"{claim} as well as {everything}, and a loss that matters is unlikely."
    if verdict.against_all == "less well":
        return f"{claim} better than guessing, but clearly less well than {everything}."
    if verdict.against_all == "unsure":
        return (
            f"{claim} clearly better than guessing, but these rows cannot tell whether "
            f"{everything} would do better still."
        )
    return f"{claim} better than guessing, by more than luck would explain."


def _summary_for_fdr(verdict: Verdict, fdr: float, target: str) -> str:
    if not verdict.n_related:
        return f"No single feature is related to {target} by more than luck would explain."
    verb = "is" if verdict.n_related == 1 else "are"
    related = f"{_so_many(verdict.n_related, verdict)} {verb} related to {target}"
    if verdict.n_required:
        related += " beyond the required ones"
    return f"{related}, and up to about {100 * fdr:g}% of such finds are expected to be luck."


def _kept_features(verdict: Verdict) -> str:
    """The list as a whole, since "3 of the 20 features predict" reads as if no other did."""
    features = _the_features(verdict.n_kept)
    if verdict.n_kept == verdict.n_features:
        return features
    return f"{features} chosen from {verdict.n_features:,}"


def _so_many(count: int, verdict: Verdict) -> str:
    if count < verdict.n_features:
        return f"{count:,} of the {verdict.n_features:,} features"
    return _the_features(count)


def _the_features(count: int) -> str:
    return "The one feature" if count == 1 else f"The {count:,} features"


def curve_finding(verdict: Verdict, scores: pd.Series) -> str:
    """The scores of a short list, of the kept one and of the longest. ``scores`` goes by size."""
    sizes = {scores.index[-1]}
    if verdict.n_kept in scores:
        sizes.add(verdict.n_kept)
    short = [size for size in scores.index if size < min(sizes) and size <= _SHORT_LIST_SIZE]
    if short:
        sizes.add(max(short))
    parts = []
    for size in sorted(sizes):
        score = show_score(scores[size], verdict.point)
        parts.append(f"{score} with {_list_in_words(verdict, size, scores.index[-1])}")
    title = score_title(verdict.scoring).removeprefix("the ")
    return f"The {title} is {joined(parts)}."


def describe_other_sizes(verdict: Verdict, n_kept_in_folds: pd.Series) -> str:
    """A sentence if the kept list's score is that of lists of other lengths."""
    fewest = round(n_kept_in_folds.min())
    most = round(n_kept_in_folds.max())
    if fewest == most == verdict.n_kept:
        return ""
    sizes = counted(most, "feature")
    if fewest < most:
        sizes = f"{fewest:,} to {sizes}"
    return (
        f"Repeated on part of the rows, the selection kept {sizes}, and the score given for the "
        f"{counted(verdict.n_kept, 'kept feature')} is that of those lists."
    )


def unrelated_targets(target: Target, columns: pd.DataFrame, verdict: Verdict) -> list[str]:
    """Of several targets, a sentence on those that the mean score could hide."""
    if "targets" not in columns or not verdict.has_signal:
        return []
    related = {name for names in columns["targets"] for name in names}
    unrelated = [quoted(name) for name in target.part_names if name not in related]
    if not unrelated:
        return []
    besides = " besides the required ones" if verdict.n_required else ""
    return [f"No single feature{besides} is clearly related to {joined(unrelated, 'or')}."]


def describe_size(
    verdict: Verdict,
    size: int,
    scores: pd.Series,
    interval: tuple[float, float],
    cost: float | None,
) -> str:
    """What the page says of the list that a reader has chosen. ``scores`` goes by size."""
    low, high = interval
    listed = _list_in_words(verdict, size, scores.index[-1])
    text = f"With {listed}: {score_title(verdict.scoring)} "
    text += show_score(scores[size], verdict.point)
    if high > low:
        text += f", likely {show_score(low, verdict.point)} to {show_score(high, verdict.point)}"
    if cost is not None:
        text += f", at a cost of {show_number(cost)}"
    return f"{text}."


def _list_in_words(verdict: Verdict, size: int, longest: int) -> str:
    if size == verdict.n_kept:
        return f"the {counted(size, 'kept feature')}"
    if size == verdict.n_features:
        return f"all {size:,} features"
    if size == longest:
        return f"all {size:,} usable features"
    return "the first feature" if size == 1 else f"the first {size:,} features"

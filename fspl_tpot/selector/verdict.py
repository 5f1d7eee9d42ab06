"""What a selection amounts to, in plain words, for the terminal, ``explain`` and the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.held_out import Score
from fspl_tpot.data.target import SEVERAL
from fspl_tpot.display.wording import one_point, score_meaning, score_title, show_score
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.errors import list_names
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q, Evidence
from fspl_tpot.selector.curve import Choice, Curve
from fspl_tpot.selector.downstream import DownstreamModel

NO_SIGNAL = "No feature predicts the target better than chance."
#: In points: "as well as" needs an interval above minus the first, and the second is a large loss.
_AS_WELL, _LARGE_LOSS = 1, 5
#: A list is uncertain if other rows keep less than this share of it.
LEAST_AGREEMENT = 0.6
_OWN_FOLDS = "in cross-validation"
#: One feature that reaches this score alone may be a leak.
_SUSPECT_SCORE = 0.99
#: If it is far ahead of the next feature, this score is enough.
_SUSPECT_SCORE_IF_FAR_AHEAD = 0.93
#: A feature is far ahead if its evidence is this many times that of the next.
_FAR_AHEAD_RATIO = 3


class NoSignalWarning(UserWarning):
    """No feature predicts the target better than chance.

    ``FSPLSelector`` warns so where no feature beats shuffled copies of itself, no selection
    beats a dummy model in cross-validation, and all features together do not beat shuffles either.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from fspl_tpot import FSPLSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     selector = FSPLSelector().fit(X, np.arange(200) % 2)
    >>> caught[0].category.__name__
    'NoSignalWarning'
    """


@dataclass(frozen=True)
class Verdict(MigratesPickles):
    """The facts about a selection. NaN is unknown, and a margin is half a 95% interval."""

    n_kept: int
    n_features: int
    scoring: str
    model: str
    has_signal: bool = True
    leaks: Sequence[str] = ()
    #: The best feature, if it is no copy of the target and yet predicts it suspiciously well.
    suspects: Sequence[str] = ()
    fdr: float | None = None
    n_related: int = 0
    score: float = math.nan
    score_of_all: float = math.nan
    dummy_score: float = math.nan
    #: Of the selection's lead over all features, and over a dummy model.
    margin: float = math.nan
    dummy_margin: float = math.nan
    #: The share of the list that other rows would keep too.
    agreement: float = math.nan
    where: str = _OWN_FOLDS
    n_required: int = 0
    #: The kept features that did not pass the filter.
    n_weak: int = 0
    #: What the features that ``max_features`` left out would add.
    cost_of_limit: float = 0.0

    @property
    def point(self) -> float:
        return one_point(self.scoring, self.dummy_score)

    @property
    def beats_guessing(self) -> bool:
        return self.has_signal and not self.score - self.dummy_score <= self.dummy_margin

    def show(self, score: float, sign: str = "") -> str:
        return show_score(score, self.point, sign)

    def headline(self) -> str:
        """The result in a sentence or two. It always says how many features are kept."""
        kept = f"{self._count(self.n_kept, 'is', 'are')} kept"
        if not self.has_signal:
            return f"{NO_SIGNAL} {kept}{', so that a pipeline can run' * bool(self.n_kept)}."
        if self.leaks:
            copy = f"the target has a copy, {list_names(self.leaks)}"
            return f"{kept}, but the scores are meaningless: {copy}."
        if self.fdr is not None:
            related = f"{self._count(self.n_related, 'is', 'are')} related to the target"
            related += ", given the required ones" * bool(self.n_required)
            rate = f"at an estimated false discovery rate of {100 * self.fdr:g}%"
            return f"{related}, {rate}." + f" {kept}." * (self.n_related != self.n_kept)
        if math.isnan(self.score):
            return f"{kept}."
        score = f"{score_title(self.scoring)} {self.show(self.score)}"
        if not self.beats_guessing:
            against = f"{score} against {self.show(self.dummy_score)} {self.where}"
            return f"{kept}, with no clear lead on guessing: {against}."
        if self.n_kept == self.n_features or math.isnan(self.score_of_all):
            return f"{kept}: {score} {self.where}."
        lead, does = self.score - self.score_of_all, self._count(self.n_kept, "does", "do")
        against = f"all of them: {score} against {self.show(self.score_of_all)} {self.where}"
        if lead > max(self.margin, self.point):
            return f"{does} better than {against}."
        if lead - self.margin >= -_AS_WELL * self.point:
            return f"{does} as well as {against}."
        if lead + self.margin < 0:
            return f"{does} less well than {against}, a cost of {self.show(-lead)}."
        cost = f"The cost, if any, may be up to {self.show(self.margin - lead)}."
        return f"{self._count(self.n_kept, 'is', 'are')} kept, in place of {against}. {cost}"

    def _count(self, count: int, singular: str, plural: str) -> str:
        return f"{count:,} of {self.n_features:,} features {singular if count == 1 else plural}"

    def concerns(self) -> Iterator[str]:
        """What to be careful of, the gravest first."""
        if self.leaks:
            yield f"Drop {list_names(self.leaks)} unless it is known at the time of prediction."
        if not self.has_signal:
            yield "Do not rely on this selection."
        if self.leaks or not self.has_signal:
            return
        if self.suspects:
            yield (
                f"Possible leak: {list_names(self.suspects)} alone predicts the target almost "
                "perfectly. Unless it is known at the time of prediction, the scores are "
                "meaningless."
            )
        if not self.beats_guessing:
            yield "The kept features predict little."
        if self.score_of_all - self.score > max(self.margin, _LARGE_LOSS * self.point):
            of_all, score = self.show(self.score_of_all), self.show(self.score)
            yield f"Much is lost: all features score {of_all}, and these {score}."
        elif self.cost_of_limit > _LARGE_LOSS * self.point:
            yield f"Much is lost: the limit on features costs {self.show(self.cost_of_limit)}."
        if self.n_weak > max(self.n_kept / 2, 2):
            yield (
                f"{self.n_weak:,} of the kept features have weak evidence of their own, and many "
                "may be noise. They stay because the rows cannot show that dropping them is safe."
            )
        if self.agreement < LEAST_AGREEMENT:
            yield self.stability()

    def caution(self) -> str:
        """The line under the headline."""
        concerns = " ".join(self.concerns())
        return f"Be careful. {concerns}" if concerns else "There is no concern."

    def stability(self) -> str:
        state = "stable" if self.agreement >= 0.9 else "fairly stable"
        state = "uncertain" if self.agreement < LEAST_AGREEMENT else state
        return f"The list is {state}: resampling changes about {1 - self.agreement:.0%} of it."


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


def explain_selection(selector: Any) -> Iterator[str]:
    """The verdict, the strongest features, what was dropped, and last the method."""
    columns, verdict = selector.columns_.sort_values("rank"), selector._verdict
    kept, dropped = columns[columns["kept"]], columns[~columns["kept"]]
    yield from (verdict.headline(), verdict.caution())
    if len(kept) and verdict.has_signal:
        if len(chosen := kept.index[kept["stage"] != "always_keep"]):
            opening = "The strongest are" if len(chosen) > 1 else "The strongest is"
            besides = ", besides the required ones" * (len(chosen) < len(kept))
            yield f"{opening} {list_names(chosen)}{besides}."
        if verdict.agreement >= LEAST_AGREEMENT and verdict.n_weak <= len(chosen) / 2:
            yield verdict.stability()
        yield from _other_sizes(selector.curve_, verdict, len(kept) - len(chosen))
    copy = "is a copy, or nearly a copy, of a kept feature"
    reasons = dropped["reason"].mask(dropped["reason"].str.contains(" a copy of "), copy)
    for reason, features in dropped.groupby(reasons.to_numpy(), sort=False):
        count = f"{len(features):,} features are" if len(features) > 1 else "1 feature is"
        subject = "each" if len(features) > 1 else "it"
        yield f"{count} dropped because {subject} {reason}: {list_names(features.index, 3)}."
    if not math.isnan(verdict.score):
        optimism = " The same folds chose the size, so they are a little optimistic."
        source = (
            f"The scores are those of {verdict.model}.{optimism * (verdict.where == _OWN_FOLDS)}"
        )
        yield f"{score_meaning(verdict.scoring, verdict.dummy_score)} {source}"
    yield explain_method(selector)


def explain_method(selector: Any) -> str:
    """Which pipeline was used, and what chose it."""
    task = "these targets" if selector.task_ == SEVERAL else f"this {selector.task_} task"
    method = f"The method for {task}: {selector.best_spec_.describe()}."
    if not selector._shortlists or selector.recommendation_ is None:
        return method
    nearest = ", ".join(selector.recommendation_.nearest)
    return f"{method} The meta-model, whose nearest known tables are {nearest}, shortlisted it."


def _other_sizes(curve: pd.DataFrame, verdict: Verdict, n_required: int) -> Iterator[str]:
    """What the required features score alone, and what a short list would cost."""
    scores = curve.set_index("size")["score"]
    if verdict.n_kept not in scores:
        return
    costs = scores[verdict.n_kept] - scores
    if n_required and n_required in scores:
        others = f"the others add {verdict.show(costs[n_required])}"
        others = others if verdict.n_kept > n_required else "no other adds to that"
        yield f"The required features alone score {verdict.show(scores[n_required])}, and {others}."
    costs = costs[costs.index.isin([10, 50]) & (costs.index < verdict.n_kept)].clip(lower=0)
    if len(costs) and verdict.n_kept > 20:
        each = (f"the best {size} would cost {verdict.show(cost)}" for size, cost in costs.items())
        opening = "No small set will do" if costs.min() > verdict.point else "With max_features"
        yield f"{opening}: {' and '.join(each)}."

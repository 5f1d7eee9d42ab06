"""Handing TPOT's pipelines to the evaluator, and keeping the record, for both generations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fspl_tpot.export.source import describe
from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.ensemble_selection import blend_candidates
from fspl_tpot.learners.gene import Gene
from fspl_tpot.learners.voting import parse_members
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search.base import Problem
from fspl_tpot.search.evaluator import ALL_FEATURES, CVResult, Evaluator, Trial, Vote
from fspl_tpot.search.folds import Member
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.fixed_selector import FilterEmbeddedSelector
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.seeds import vote_of
from fspl_tpot.tpot_plugin.steps import Steps, is_plain_vote, seeded_pipeline

#: The portfolio's members are tried for at most this share of the time, and then vote.
_PORTFOLIO_SHARE = 0.55


class _ImportsTPOT:
    """Unpickled before a pipeline, it keeps a worker from importing TPOT unpatched."""

    def __reduce__(self) -> tuple[Any, ...]:
        return import_tpot, ()


@dataclass(eq=False)
class Trials:
    """Scores each pipeline once, and reports progress towards ``planned`` pipelines."""

    problem: Problem
    evaluator: Evaluator
    planned: float
    report: Callable[..., None]
    view: str
    patience: int | None
    ensembles: bool

    def __post_init__(self) -> None:
        self.deadline, self.n_workers = self.evaluator.deadline, self.evaluator.runner.n_workers
        self.done: dict[str, Trial] = {}
        self.results: dict[str, CVResult] = {}
        self.asked: dict[str, Steps] = {}
        #: Each pipeline that took the lead, in turn.
        self.leaders: list[str] = []
        #: Whether the lead changes only for more than the noise of the scores.
        self.is_cautious = False
        self._generations_without_gain = 0

    def score(self, pipelines: Sequence[Steps], origin: str) -> list[float]:
        """Each pipeline's score, or NaN. They start in the given order."""
        texts, before = list(map(describe, pipelines)), self.ranked()[:1]
        new = {t: steps for t, steps in zip(texts, pipelines, strict=True) if t not in self.done}
        for result, steps in zip(
            self.evaluator.results(map(self.vote, new.values())), new.values(), strict=True
        ):
            self._record(steps, origin, result or CVResult((), 0.0))
        self.deadline.check()
        if origin == "offspring":
            stalled = self._generations_without_gain + 1 if self.ranked()[:1] == before else 0
            if stalled == self.patience:
                raise OutOfTime("the best score has stopped rising")
            self._generations_without_gain = stalled
        return [self.done[text].score for text in texts]

    def score_portfolio(self, genes: Sequence[Gene]) -> list[Steps]:
        """Try the genes for a while, and score the best vote among them as one pipeline."""
        problem, evaluator = self.problem, self.evaluator
        until = _PORTFOLIO_SHARE * self.deadline.seconds
        later = takewhile(
            lambda _: self.deadline.elapsed < until or not evaluator.candidates, genes
        )
        votes = (self.vote([vote_of([gene], problem.data.task)]) for gene in later)
        try:
            with self.deadline.until_interrupted():
                for _ in evaluator.results(votes):
                    if evaluator.candidates:
                        evaluator.reserve_refit(CVResult((), 0.0), ensembles=True)
                    self.report(self.deadline.elapsed / self.deadline.seconds, 1, "the portfolio")
        except OutOfTime:
            if not evaluator.candidates:  # The first gene, unscored, beats a quick seed unopposed.
                raise
        if not (
            members := [c for c in evaluator.candidates.values() if isinstance(c.recipe, Gene)]
        ):
            return []
        blend = blend_candidates(
            members, problem.held_out.data, problem.scorer, 0.8 * self.deadline.refittable()
        )
        steps = [
            vote_of(
                blend.recipes,
                problem.data.task,
                blend.parameters["weights"],
                blend.parameters.get("member_powers"),
            )
        ]
        self._record(steps, "seed", evaluator.result(self.vote(steps)))
        return [steps]

    def vote(self, steps: Steps) -> Vote:
        """A vote of ours falls into its members, which other votes may have had fitted."""
        first, *others = steps
        if others or not is_plain_vote(first):
            build = partial(_build, _ImportsTPOT(), steps, self.evaluator.seed)
            return Vote(
                [
                    Member(
                        describe(steps),
                        ALL_FEATURES,
                        build,
                        self.view,
                        steps,
                        type(steps[-1]).__name__,
                    )
                ]
            )
        written = parse_members(first.learners)
        genes = (
            Gene.simple(one.filter if one.keep < 1 else "fisher", one.keep, one.name, **one.values)
            for one in written
        )
        members = [
            self.evaluator.gene_vote(gene, LEARNERS, is_native=False).members[0] for gene in genes
        ]
        is_hard = getattr(first, "vote", "") == "hard" and len(members) > 1
        powers = [one.power for one in written] if len(members) > 1 else ()
        return Vote(members, [one.weight for one in written], is_hard, powers)

    def outputs(self, steps: Steps) -> np.ndarray:
        """What a scored pipeline predicted for the test rows of all folds."""
        return self.evaluator.outputs(self.vote(steps))

    def size(self, steps: Steps) -> int:
        """The most features that a pipeline's first step can let through."""
        selections = (member.selection for member in self.vote(steps).members)
        count = int(np.any([self.evaluator.masks(one)[0][-1] for one in selections], axis=0).sum())
        keep = steps[0].keep if isinstance(steps[0], FilterEmbeddedSelector) else 1.0
        return min(keep_count(keep, self.evaluator.whole.data.shape[1]), count)

    def ranked(self) -> list[str]:
        """The pipelines that have a score, best first."""
        scored = [text for text, result in self.results.items() if result.scores]
        return sorted(scored, key=lambda text: -round(self.results[text].mean, 12))

    def _record(self, steps: Steps, origin: str, result: CVResult) -> None:
        text = describe(steps)
        self.asked[text], self.results[text] = steps, result
        self.done[text] = Trial.of(text, result, origin, self.deadline.elapsed)
        if result.scores and (not self.leaders or self._beats(text, self.leaders[-1])):
            self.leaders.append(text)
        best = self.results[self.leaders[-1]] if self.leaders else None
        if best:
            self.evaluator.reserve_refit(best, self.ensembles)
        done = max(self.deadline.elapsed / self.deadline.seconds, len(self.done) / self.planned)
        self.report(
            done, 1, f"{len(self.done)} pipelines" + (f", best {best.mean:.4f}" if best else "")
        )

    def _beats(self, challenger: str, leader: str) -> bool:
        """If cautious, by two standard errors. A few folds can agree by chance, so rows count."""
        gain, noise = self.results[challenger].mean - self.results[leader].mean - 1e-12, 0.0
        if self.is_cautious and gain > 0:
            new, old = (
                self.problem.held_out.score(self.outputs(self.asked[text]))
                for text in (challenger, leader)
            )
            noise = 2 * (new - old).standard_error
        return gain > noise


def _build(_: Any, steps: Steps, seed: int, required: list[int]) -> Pipeline:
    return seeded_pipeline(steps, seed, required)

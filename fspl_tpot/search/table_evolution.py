"""The genetic algorithm on a user's table, with the work that goes on between its generations."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from fspl_tpot.learners.catalogue import FORMULA
from fspl_tpot.learners.ensemble_selection import Candidate, ModelRecipe, QuickBlend
from fspl_tpot.search.genetic_algorithm import GeneticAlgorithm
from fspl_tpot.search.pruning import is_better
from fspl_tpot.search.recipes import MemberRecipe
from fspl_tpot.search.refinement import Refiner
from fspl_tpot.search.results import REFINED
from fspl_tpot.search.small_models import Frontier

T = TypeVar("T")

#: After a generation, fits for the frontier start for this share of the time.
_FRONTIER_TIME_SHARE = 0.1
#: Steps that refine the best members start for this share.
_REFINING_TIME_SHARE = 0.2
#: The frontier and the costly steps wait until the seeds are scored, or for this share of the time.
_SEEDS_TIME_SHARE = 0.3
#: The ensemble is still improving if its loss has fallen by this many standard errors.
_STANDARD_ERRORS_OF_PROGRESS = 1.5


class TableEvolution(GeneticAlgorithm):
    """After each generation it scores models for the frontier, and refines the best members.

    ``with_effort`` allows the costly part of both: the best learner on every size of the frontier,
    and the steps that make a learner slower.
    """

    def __init__(self, *arguments: Any, frontier: Frontier, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._frontier = frontier
        self._waiting_models = deque(frontier.quick_models())
        #: Whether the best learner has been queued for each size of the frontier.
        self._has_queued_best_learner = False
        #: The members of the models that have left that queue.
        self._frontier_members: list[MemberRecipe] = []
        self._refiner = Refiner(self.evaluator, frontier.problem)
        #: The best ensemble after each generation.
        self._blends: list[QuickBlend] = []

    def _evolve(self) -> None:
        self._reserve_for_frontier()
        super()._evolve()
        # What is left is not rationed, since no generation waits for its turn.
        with_effort = self.settings.generations > 0
        self._refine(len(self.logbook) - 1, with_effort, math.inf)
        self._score_frontier(with_effort, math.inf)

    def _after_generation(self, generation: int) -> None:
        deadline = self.evaluator.deadline
        is_late = deadline.elapsed > _SEEDS_TIME_SHARE * deadline.seconds
        with_effort = generation > 0 and (is_late or not self._waiting_seeds)
        self._refine(generation, with_effort, _REFINING_TIME_SHARE)
        if with_effort:
            self._score_frontier(with_effort, _FRONTIER_TIME_SHARE)
        if self.best is not None:
            self._blends.append(self._best_blend())

    def _has_converged(self) -> bool:
        """Whether the last ``patience`` generations have not improved the ensemble."""
        patience = self.settings.patience
        has_time_limit = self.evaluator.deadline.seconds < math.inf
        if not has_time_limit or patience is None or len(self._blends) <= patience:
            return False
        earlier = self._blends[-patience - 1]
        target = self.evaluator.choice_target
        return not is_better(self._blends[-1], earlier, target, _STANDARD_ERRORS_OF_PROGRESS)

    def _best_blend(self) -> QuickBlend:
        """The ensemble that the search would end with now, or else the best gene's members."""
        evaluator = self.evaluator
        candidates: Iterable[Candidate] = evaluator.candidates.values()
        if not self._with_ensemble and self.best is not None:
            members = self.best.trial.model.members
            candidates = [evaluator.candidates[evaluator.key(member)] for member in members]
        refinable = [one for one in candidates if one.kind in self.space.learners]
        return QuickBlend.of(refinable, evaluator.choice_target)

    def _refine(self, generation: int, with_effort: bool, time_share: float) -> None:
        """Score a step for each of the best members, and go on while there are steps and time."""
        ends_at = self._after_share(time_share)
        while self.best is not None and self.evaluator.deadline.elapsed < ends_at:
            proposals = self._refiner.proposals(self._best_blend(), with_effort=with_effort)
            genes = self._small_enough(self._until(ends_at, proposals))
            n_known = len(self.records)
            try:
                if not list(self._score(genes, generation, REFINED)):
                    return
            finally:
                self.logbook[-1]["nevals"] += len(self.records) - n_known

    def _score_frontier(self, with_effort: bool, time_share: float) -> None:
        if self.best is None:
            return
        if with_effort and not self._has_queued_best_learner:
            self._has_queued_best_learner = True
            self._queue_best_learner()
        in_time = self._until(self._after_share(time_share), self._next_frontier_models())
        for _ in self.evaluator.results(in_time):
            self._reserve_for_frontier()

    def _next_frontier_models(self) -> Iterator[ModelRecipe]:
        while self._waiting_models:
            model = self._waiting_models.popleft()
            yield model
            self._frontier_members += model.members

    def _reserve_for_frontier(self) -> None:
        cv_seconds = self.evaluator.refit_load(self._frontier_members)
        self.evaluator.deadline.reserve_small_models(cv_seconds, self._frontier.seconds_to_choose)

    def _queue_best_learner(self) -> None:
        """The learner of the best member that took no refining step, which would make it slow."""
        seconds_allowed = _FRONTIER_TIME_SHARE * self.evaluator.deadline.seconds
        plain = [
            candidate
            for candidate in self.evaluator.candidates.values()
            if candidate.kind != FORMULA
            and candidate.seconds <= seconds_allowed
            and not self._refiner.has_proposed(candidate.recipe.gene)
        ]
        if plain:
            best = min(plain, key=lambda candidate: candidate.loss)
            self._waiting_models += self._frontier.models_of(best.recipe.gene.members[0])

    def _after_share(self, share: float) -> float:
        """The moment at which so much more of the time limit will have passed."""
        deadline = self.evaluator.deadline
        return deadline.elapsed + share * deadline.seconds

    def _until(self, ends_at: float, items: Iterator[T]) -> Iterator[T]:
        for item in items:
            yield item
            if self.evaluator.deadline.elapsed >= ends_at:
                return

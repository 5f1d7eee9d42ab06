"""The genetic algorithm. It knows nothing of the task: an evaluator scores the genes."""

import math
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, tee
from typing import Any, ClassVar, NamedTuple

import numpy as np
from deap import base, tools

from fspl_tpot.learners.ensemble_selection import ModelRecipe
from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime, is_timeout
from fspl_tpot.search import operators
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.operators import SELECTIONS, Individual
from fspl_tpot.search.recipes import gene_recipe
from fspl_tpot.search.results import OFFSPRING, RANDOM, SEED, CVResult, Trial

#: The genes in the hall of fame.
_HALL_SIZE = 10
#: A child that repeats an earlier gene is mutated again at most this many times.
_TRIES_FOR_NOVELTY = 10
#: Under a time limit, a generation starts new fits for this share of it.
_GENERATION_TIME_SHARE = 0.1
#: Without one, a search of a table fits this many children in each generation.
_FITTED_CHILDREN = 4


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    """The parameters of ``FSPLSearch`` that shape the evolution."""

    population_size: int = 50
    generations: int = 20
    patience: int | None = 5
    selection: str = "tournament"
    elite_share: float = 0.1
    crossover_rate: float = 0.5
    mutation_rate: float = 0.5

    _parameter_rules: ClassVar = {
        "population_size": rules.integer(2),
        "generations": rules.integer(0),
        "patience": rules.integer(1) | rules.NONE,
        "selection": rules.one_of(SELECTIONS),
        **dict.fromkeys(("elite_share", "crossover_rate", "mutation_rate"), rules.FRACTION),
    }


class Record(NamedTuple):
    """The first gene that made a model, and how that model did."""

    gene: Gene
    generation: int
    trial: Trial

    @property
    def result(self) -> CVResult:
        return self.trial.result


class GeneticAlgorithm:
    """One run. Its attributes hold whatever it has found, however it ends.

    With ``max_features``, it searches a user's table: no gene reads more features, and only some
    children of each generation are fitted. Without, it scores every child, as in the paper.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        space: GeneSpace,
        settings: Settings,
        report: Callable[..., None] = lambda *_: None,
        *,
        max_features: int | None = None,
        with_ensemble: bool = False,
    ) -> None:
        self.evaluator = evaluator
        self.space = space
        self.settings = settings
        self._report = report
        self._max_features = max_features
        self._with_ensemble = with_ensemble

        self._rng = random.Random(evaluator.options.seed)
        self.toolbox = base.Toolbox()
        self.toolbox.register("gene", space.draw, self._rng)
        self.toolbox.register("elite", operators.select_elite, share=settings.elite_share)
        self.toolbox.register("select", SELECTIONS[settings.selection], rng=self._rng)
        self.toolbox.register("mate", operators.swap_slot, rng=self._rng)
        self.toolbox.register("mutate", operators.mutate, space=space, rng=self._rng)

        self._statistics = tools.Statistics(lambda individual: individual.score)
        for name, statistic in (("mean", np.mean), ("std", np.std), ("max", np.max)):
            self._statistics.register(name, partial(_of_finite, statistic))
        self.logbook = tools.Logbook()
        self.logbook.header = ["gen", "nevals", "failed", *self._statistics.fields]
        self.hall_of_fame = tools.HallOfFame(_HALL_SIZE, similar=lambda a, b: a.gene == b.gene)
        #: One for each different model, by a key that is equal for genes that do the same.
        self.records: dict[Any, Record] = {}
        #: The gene with the highest score and, among equals, the lowest loss.
        self.best: Record | None = None
        #: "generations", "patience", "converged", "time" or "interrupted".
        self.stop_reason = "generations"
        self._waiting_seeds: deque[Gene] = deque()

    def run(self, seeds: Sequence[Gene] = ()) -> "GeneticAlgorithm":
        """Evolve from ``seeds`` and random genes. Ctrl-C ends the run, if anything is scored.

        Seeds fill half of a generation at most, and those that are left join the next.
        """
        self._waiting_seeds = deque(self.space.fill(seed, self._rng) for seed in seeds)
        try:
            with self.evaluator.opened():
                self._evolve()
        except OutOfTime:
            self.stop_reason = "time"
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
            if self.best is None:
                raise
        if self.best is None:
            self._raise_if_genes_failed()
        return self

    def _evolve(self) -> None:
        population: list[Individual] = []
        for generation in range(self.settings.generations + 1):
            if population:
                genes = self._breed(population)
            else:
                genes = [self.toolbox.gene() for _ in range(self.settings.population_size)]
            population = self._score_generation(genes, generation)
            self._after_generation(generation)
            if self._has_converged():
                self.stop_reason = "converged"
                return
            if operators.has_stalled(self.logbook.select("mean"), self.settings.patience):
                self.stop_reason = "patience"
                return

    def _after_generation(self, generation: int) -> None:
        """The place for a subclass's own work."""

    def _has_converged(self) -> bool:
        """Whether a subclass knows that more time cannot help."""
        return False

    def _raise_if_genes_failed(self) -> None:
        errors = [record.result.error for record in self.records.values()]
        if self.stop_reason == "time":  # Slow genes then only show that the time was too short.
            errors = [error for error in errors if not is_timeout(error)]
        if errors:
            raise ValueError(f"All {len(self.records)} genes failed. The first cause: {errors[0]}")

    def _score_generation(self, genes: list[Gene], generation: int) -> list[Individual]:
        """Score some seeds, and then the genes that the generation has room and time for."""
        self.evaluator.deadline.check()
        size = self.settings.population_size
        n_known = len(self.records)
        allowance = _FitAllowance(self.evaluator, self._max_fitted_children(generation))
        population: list[Individual] = []
        try:
            # A seed that reads too many features leaves the queue, and takes no place.
            seeds = self._small_enough(allowance.take_in_time(self._waiting_seeds))
            for seed in self._score(islice(seeds, size // 2), generation, SEED):
                population.append(seed)
                self._report_progress(generation, len(population))

            children = allowance.in_time_or_filtered(genes[: size - len(population)])
            children = allowance.affordable(self._small_enough(children), self._recipe)
            origin = RANDOM if generation == 0 else OFFSPRING
            for child in self._score(children, generation, origin):
                population.append(child)
                self._report_progress(generation, len(population))
        finally:
            self._log(population, generation, len(self.records) - n_known)
        return population

    def _max_fitted_children(self, generation: int) -> float:
        """How many of a generation's children may be fitted, unless time limits them instead.

        Nor is there a limit for a first population without seeds, or without ``max_features``.
        """
        has_time_limit = self.evaluator.deadline.seconds < math.inf
        is_cold_start = generation == 0 and not self._waiting_seeds
        if has_time_limit or is_cold_start or self._max_features is None:
            return math.inf
        return _FITTED_CHILDREN

    def _small_enough(self, genes: Iterable[Gene]) -> Iterator[Gene]:
        for gene in genes:
            n_features = self.evaluator.selected(gene.selection).on_all_rows.sum()
            if self._max_features is None or n_features <= self._max_features:
                yield gene

    def _recipe(self, gene: Gene) -> ModelRecipe:
        return gene_recipe(gene, self.space.learners)

    def _score(self, genes: Iterable[Gene], generation: int, origin: str) -> Iterator[Individual]:
        """Each gene with its fitness. A model that is new is recorded too."""
        # The genes are read lazily and twice: by the evaluator, and later beside their results.
        to_score, scored = tee(genes)
        results = self.evaluator.results(map(self._recipe, to_score))
        for result, gene in zip(results, scored, strict=True):
            individual = Individual(gene, round(result.mean, 12), result.loss)
            model = self._recipe(gene)
            key = self._key(model)
            if key not in self.records:
                n_features = self.evaluator.n_features(model.members)
                elapsed = self.evaluator.deadline.elapsed
                trial = Trial(str(gene), model, result, n_features, origin, elapsed)
                self.records[key] = Record(gene, generation, trial)
                self._update_best(self.records[key], individual)
            yield individual

    def _key(self, model: ModelRecipe) -> tuple[Any, ...]:
        """The kind of vote, and each member with its share of the weight."""
        weights = np.array(model.parameters["weights"])
        shares = (weights / weights.sum()).round(6).tolist()
        member_keys = [self.evaluator.key(member) for member in model.members]
        return (model.parameters["vote"], *sorted(zip(member_keys, shares, strict=True)))

    def _update_best(self, record: Record, individual: Individual) -> None:
        if not record.result.scores:
            return
        if self.best is None or individual.fitness > self.hall_of_fame[0].fitness:
            self.best = record
        self.hall_of_fame.update([individual])
        best_seconds = self.evaluator.refit_load(self.best.trial.model.members)
        self.evaluator.reserve_refit(best_seconds, with_ensemble=self._with_ensemble)

    def _report_progress(self, generation: int, n_scored: int) -> None:
        deadline = self.evaluator.deadline
        generations_done = generation + n_scored / self.settings.population_size
        share_of_work = generations_done / (self.settings.generations + 1)
        share_of_time = deadline.elapsed / deadline.seconds
        note = f"generation {generation}, {len(self.records)} genes"
        if self.best is not None:
            note += f", best {self.best.result.mean:.4f}"
        self._report(max(share_of_work, share_of_time), 1, note)

    def _log(self, population: list[Individual], generation: int, n_new: int) -> None:
        if population:
            failed = [one for one in population if not math.isfinite(one.score)]
            statistics = self._statistics.compile(population)
            self.logbook.record(gen=generation, nevals=n_new, failed=len(failed), **statistics)

    def _breed(self, population: list[Individual]) -> list[Gene]:
        """The elite as it is, and children for the other places."""
        elite = [one.gene for one in self.toolbox.elite(population)]
        n_children = self.settings.population_size - len(elite)
        children = [one.gene for one in self.toolbox.select(population, n_children)]
        for i in range(1, len(children), 2):
            if self._rng.random() < self.settings.crossover_rate:
                children[i - 1], children[i] = self.toolbox.mate(children[i - 1], children[i])

        taken = {record.trial.text for record in self.records.values()}
        for i, child in enumerate(children):
            children[i] = self._mutated(child, taken)
            taken.add(str(children[i]))
        return elite + children

    def _mutated(self, child: Gene, taken: set[str]) -> Gene:
        """Mutate at the usual rate, and then for as long as the child repeats an earlier gene."""
        if self._rng.random() < self.settings.mutation_rate:
            child = self.toolbox.mutate(child)
        if self.settings.mutation_rate == 0:
            return child
        for _ in range(_TRIES_FOR_NOVELTY):
            if str(child) not in taken:
                break
            child = self.toolbox.mutate(child)
        return child


class _FitAllowance:
    """The new fits that one generation may start. Fitting every child would use up the time.

    Until the search has a first model, there is no limit.
    """

    def __init__(self, evaluator: Evaluator, max_children: float) -> None:
        deadline = evaluator.deadline
        self._evaluator = evaluator
        self._ends_at = deadline.elapsed + _GENERATION_TIME_SHARE * deadline.seconds
        self._children_left = max_children

    def take_in_time(self, queue: deque[Gene]) -> Iterator[Gene]:
        """Take genes from the front of the queue, until the generation's time is over."""
        while queue and self._has_time():
            yield queue.popleft()

    def in_time_or_filtered(self, genes: Iterable[Gene]) -> Iterator[Gene]:
        """The genes. Once the time is over, only those whose filters have already been run."""
        for gene in genes:
            if self._has_time() or self._evaluator.has_applied(gene.selection):
                yield gene

    def affordable(
        self, genes: Iterable[Gene], recipe: Callable[[Gene], ModelRecipe]
    ) -> Iterator[Gene]:
        """The genes that need no fit, and as many of the others as are allowed."""
        for gene in genes:
            if not self._evaluator.needs_fit(recipe(gene)):
                yield gene
            elif self._may_fit():
                self._children_left -= 1
                yield gene

    def _may_fit(self) -> bool:
        if not self._evaluator.candidates:
            return True
        return self._has_time() and self._children_left > 0

    def _has_time(self) -> bool:
        return self._evaluator.deadline.elapsed < self._ends_at or not self._evaluator.candidates


def _of_finite(statistic: Callable[..., Any], scores: Sequence[float]) -> float:
    finite = [score for score in scores if math.isfinite(score)]
    return float(statistic(finite)) if finite else -math.inf

"""The genetic algorithm. It knows nothing of the task: an evaluator scores the genes."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile, tee
from typing import Any, ClassVar, NamedTuple

import numpy as np
from deap import base, tools

from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime, is_timeout
from fspl_tpot.search import operators
from fspl_tpot.search.evaluator import CVResult, Evaluator, Vote
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.operators import SELECTIONS, Individual

_HALL_SIZE = 10
_TRIES_FOR_NOVELTY = 10
#: Under a time limit, a generation starts fits for this share of it. Without one, it fits for this
#: many children. The other children vote anew among members that are already fitted.
_GENERATION_SHARE, _FITTED_CHILDREN = 0.1, 4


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
    """The first gene that did something, when, and how it went."""

    gene: Gene
    generation: int
    result: CVResult
    size: int
    seconds: float  #: since the start


class GeneticAlgorithm:
    """One run. Its attributes hold whatever it has found, however it ends.

    With ``sizes``, it also looks for the best gene within each of those numbers of features, reads
    no more than the last, and rations its fits. Without, it scores every child, as in the paper.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        space: GeneSpace,
        settings: Settings,
        report: Callable[..., None] = lambda *_: None,
        *,
        sizes: Sequence[int] = (),
        drops: bool = False,
        ensembles: bool = False,
    ) -> None:
        self.evaluator, self.space, self.settings, self.report = evaluator, space, settings, report
        self.sizes, self.drops, self.ensembles = sizes, drops, ensembles
        self.rng = random.Random(evaluator.seed)
        self.toolbox = base.Toolbox()
        self.toolbox.register("gene", space.draw, self.rng)
        self.toolbox.register("elite", operators.select_elite, share=settings.elite_share)
        self.toolbox.register("select", SELECTIONS[settings.selection], rng=self.rng)
        self.toolbox.register("mate", operators.swap_slot, rng=self.rng)
        self.toolbox.register("mutate", operators.mutate, space=space, rng=self.rng)

        self.statistics = tools.Statistics(lambda individual: individual.score)
        for name, statistic in (("mean", np.mean), ("std", np.std), ("max", np.max)):
            self.statistics.register(name, partial(_of_finite, statistic))
        self.logbook = tools.Logbook()
        self.logbook.header = ["gen", "nevals", "failed", *self.statistics.fields]
        self.hall_of_fame = tools.HallOfFame(_HALL_SIZE, similar=lambda a, b: a.gene == b.gene)
        self.records: dict[str, Record] = {}
        #: The gene with the highest score and, among equals, the lowest loss.
        self.best: Record | None = None
        #: "generations", "patience", "time" or "interrupted".
        self.stop_reason = "generations"

    def run(self, seeds: Sequence[Gene] = ()) -> "GeneticAlgorithm":
        """Evolve from ``seeds`` and random genes. Ctrl-C ends the run, if anything is scored.

        Seeds fill half of a generation at most, and those that are left join the next.
        """
        size = self.settings.population_size
        population: list[Individual] = []
        self._seeds = [self.space.fill(seed, self.rng) for seed in seeds]
        try:
            with self.evaluator.opened():
                for generation in range(self.settings.generations + 1):
                    genes = (
                        self._breed(population)
                        if population
                        else [self.toolbox.gene() for _ in range(size)]
                    )
                    population = self._next_population(genes, generation, bool(seeds))
                    if operators.has_stalled(self.logbook.select("mean"), self.settings.patience):
                        self.stop_reason = "patience"
                        break
        except OutOfTime:
            self.stop_reason = "time"
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
            if self.best is None:
                raise
        errors = [r.result.error for r in self.records.values() if r.result.has_failed]
        if self.stop_reason == "time":  # Slow genes then only show that the time was too short.
            errors = [error for error in errors if not is_timeout(error)]
        if self.best is None and errors:
            raise ValueError(f"All {len(self.records)} genes failed. The first cause: {errors[0]}")
        return self

    def vote(self, gene: Gene) -> Vote:
        return self.evaluator.gene_vote(gene, self.space.learners)

    def size(self, gene: Gene) -> int:
        return self.evaluator.size(gene.selection)

    def allows(self, gene: Gene) -> bool:
        return not self.sizes or self.size(gene) <= self.sizes[-1]

    def _next_population(
        self, genes: list[Gene], generation: int, is_seeded: bool
    ) -> list[Individual]:
        """Score the seeds, which set the bar for the others, then the genes, then new votes."""
        deadline, before, size = self.evaluator.deadline, len(self.records), len(genes)
        deadline.check()
        until, fits = deadline.elapsed + _GENERATION_SHARE * deadline.seconds, count()

        def in_time() -> bool:
            return deadline.elapsed < until or not self.evaluator.candidates

        def may_fit() -> bool:
            if deadline.seconds < math.inf or not self.sizes or not (generation or is_seeded):
                return in_time()
            return next(fits) < _FITTED_CHILDREN or not self.evaluator.candidates

        population: list[Individual] = []
        try:
            seeds = takewhile(lambda _: in_time(), self._seeds[: size // 2])
            for seed in self._score(seeds, generation, population, in_time, drops=False):
                self._seeds.remove(seed)
            genes = genes[: size - len(population)]
            if not in_time():  # Even a child's filters would take time.
                genes = [gene for gene in genes if self.evaluator.knows(gene.selection)]
            list(self._score(genes, generation, population, may_fit, self.drops))
            until = deadline.elapsed + _GENERATION_SHARE * deadline.seconds / 5
            votes = (self._revote(population) for _ in range(size - len(population)))
            for vote in takewhile(lambda _: in_time() and self.best, votes):
                list(self._score([vote], generation, population, lambda: False, drops=False))
        finally:
            if population:
                failed = sum(
                    self.records[self.vote(one.gene).key].result.has_failed for one in population
                )
                self.logbook.record(
                    gen=generation,
                    nevals=len(self.records) - before,
                    failed=failed,
                    **self.statistics.compile(population),
                )
        return population

    def _score(
        self,
        genes: Iterable[Gene],
        generation: int,
        population: list[Individual],
        may_fit: Callable[[], bool],
        drops: bool,
    ) -> Iterator[Gene]:
        """Add to the population, and yield, each gene that gets a result."""
        asked, answered = tee(filter(self.allows, genes))
        results = self.evaluator.results(map(self.vote, asked), may_fit, drops)
        deadline, settings = self.evaluator.deadline, self.settings
        for result, gene in zip(results, answered, strict=True):
            if result is None:
                continue
            population.append(individual := Individual(gene, round(result.mean, 12), result.loss))
            if (key := self.vote(gene).key) not in self.records:
                self.records[key] = record = Record(
                    gene, generation, result, self.size(gene), deadline.elapsed
                )
                if result.scores:
                    if self.best is None or individual.fitness > self.hall_of_fame[0].fitness:
                        self.best = record
                    self.hall_of_fame.update([individual])
                    self.evaluator.reserve_refit(self.best.result, self.ensembles)
            done = (generation + len(population) / settings.population_size) / (
                settings.generations + 1
            )
            best = f", best {self.best.result.mean:.4f}" if self.best else ""
            note = f"generation {generation}, {len(self.records)} genes{best}"
            self.report(max(done, deadline.elapsed / deadline.seconds), 1, note)
            yield gene

    def _breed(self, population: list[Individual]) -> list[Gene]:
        elite = [one.gene for one in self.toolbox.elite(population)]
        room = self.settings.population_size - len(elite)
        children = [one.gene for one in self.toolbox.select(population, room)]
        # The best gene of each size has children too, though larger ones beat it.
        scored = [record for record in self.records.values() if record.result.scores]
        for place, size in zip(
            range(1, room, 3), self.rng.sample(self.sizes[:-1], len(self.sizes[:-1])), strict=False
        ):
            if within := [record for record in scored if record.size <= size]:
                children[place] = min(within, key=lambda record: record.result.loss).gene
        for i in range(1, len(children), 2):
            if self.rng.random() < self.settings.crossover_rate:
                children[i - 1], children[i] = self.toolbox.mate(children[i - 1], children[i])

        taken, rate = (
            {str(record.gene) for record in self.records.values()},
            self.settings.mutation_rate,
        )
        for i, child in enumerate(children):
            if self.rng.random() < rate:
                child = self.toolbox.mutate(child)
            # A child that repeats an earlier gene would waste its place.
            for _ in range(_TRIES_FOR_NOVELTY if rate else 0):
                if str(child) not in taken:
                    break
                child = self.toolbox.mutate(child)
            taken.add(str(child))
            children[i] = child
        return elite + children

    def _revote(self, population: list[Individual]) -> Gene:
        gene = (
            self.toolbox.select(population or self.hall_of_fame, 1)[0].gene
            if self.best
            else self.toolbox.gene()
        )
        digest = self.evaluator.masks(gene.selection)[1]
        known = [
            c.recipe.members[0]
            for name, c in self.evaluator.candidates.items()
            if name.startswith(digest)
        ]
        return operators.revote(gene, known, self.space, self.rng)


def _of_finite(statistic: Callable[..., Any], scores: Sequence[float]) -> float:
    finite = [score for score in scores if math.isfinite(score)]
    return float(statistic(finite)) if finite else -math.inf

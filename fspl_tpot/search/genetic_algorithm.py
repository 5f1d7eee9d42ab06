"""The genetic algorithm. It knows nothing of the task: an evaluator scores the genes."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
from deap import base, tools

from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search import operators
from fspl_tpot.search.checkpoint import CVResult
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.gene_space import GeneSpace
from fspl_tpot.search.operators import SELECTIONS, Individual

_HALL_SIZE = 10
_TRIES_FOR_NOVELTY = 10


@dataclass(frozen=True)
class Settings:
    """The parameters of ``FSPLSearch`` that shape the evolution."""

    population_size: int = 50
    generations: int = 20
    patience: int | None = 5
    elite_share: float = 0.1
    selection: str = "tournament"
    crossover_rate: float = 0.5
    mutation_rate: float = 0.5

    _parameter_rules: ClassVar = {
        "population_size": rules.integer(2),
        "generations": rules.integer(0),
        "patience": rules.integer(1) | rules.NONE,
        "selection": rules.one_of(SELECTIONS),
        **dict.fromkeys(("elite_share", "crossover_rate", "mutation_rate"), rules.FRACTION),
    }

    def __post_init__(self) -> None:
        rules.check_estimator_params(self)


class Record(NamedTuple):
    """The first gene that did something, when, and how it went."""

    gene: Gene
    generation: int
    outcome: CVResult


class GeneticAlgorithm:
    """One run. Its attributes hold whatever it has found, however it ends."""

    def __init__(
        self,
        evaluator: Evaluator,
        space: GeneSpace,
        settings: Settings,
        report: Callable[..., None] = lambda *_: None,
        *,
        reserves_ensemble: bool = False,
    ) -> None:
        self.reserves_ensemble = reserves_ensemble
        self.evaluator, self.space, self.settings, self.report = evaluator, space, settings, report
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
        """Evolve from ``seeds`` and random genes. Ctrl-C ends the run, if anything is scored."""
        size = self.settings.population_size
        genes = [self.space.fill(seed, self.rng) for seed in seeds[:size]]
        genes += [self.toolbox.gene() for _ in range(size - len(genes))]
        try:
            with self.evaluator.opened():
                for generation in range(self.settings.generations + 1):
                    population = self._score(genes, generation, 0 if generation else len(seeds))
                    if operators.has_stalled(self.logbook.select("mean"), self.settings.patience):
                        self.stop_reason = "patience"
                        break
                    if generation < self.settings.generations:
                        genes = self._breed(population)
        except OutOfTime:
            self.stop_reason = "time"
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
            if self.best is None:
                raise
        if self.best is None and self.records:
            cause = next(iter(self.records.values())).outcome.error
            raise ValueError(f"All {len(self.records)} genes failed. The first cause: {cause}")
        return self

    def _score(self, genes: list[Gene], generation: int, n_seeds: int) -> list[Individual]:
        """The seeds are scored first, so that they set the bar for the others."""
        deadline, population, before = self.evaluator.deadline, [], len(self.records)
        planned = self.settings.population_size * (self.settings.generations + 1)
        deadline.check()
        batches = filter(None, (genes[:n_seeds], genes[n_seeds:]))
        outcomes = chain.from_iterable(map(self.evaluator.outcomes, batches))
        try:
            for gene, outcome in zip(genes, outcomes, strict=True):
                population.append(Individual(gene, round(outcome.mean, 12), outcome.loss))
                if (key := self.evaluator.key(gene)) not in self.records:
                    self.records[key] = Record(gene, generation, outcome)
                    if outcome.scores:
                        self._record_score(population[-1], self.records[key])
                done = (generation * len(genes) + len(population)) / planned
                best = f", best {self.best.outcome.mean:.4f}" if self.best else ""
                note = f"generation {generation}, {len(self.records)} genes{best}"
                self.report(max(done, deadline.elapsed / deadline.seconds), 1, note)
        finally:
            if population:
                self.logbook.record(
                    gen=generation,
                    nevals=len(self.records) - before,
                    failed=sum(
                        self.records[self.evaluator.key(one.gene)].outcome.has_failed
                        for one in population
                    ),
                    **self.statistics.compile(population),
                )
        return population

    def _record_score(self, individual: Individual, record: Record) -> None:
        if self.best is None or individual.fitness > self.hall_of_fame[0].fitness:
            self.best = record
        self.hall_of_fame.update([individual])
        evaluator = self.evaluator
        seconds = self.best.outcome.seconds + evaluator.selection_seconds(self.best.gene)
        members = evaluator.pool.cv_seconds if evaluator.pool and self.reserves_ensemble else 0.0
        evaluator.deadline.reserve_refit(len(evaluator.folds), seconds, members)

    def _breed(self, population: list[Individual]) -> list[Gene]:
        elite = [one.gene for one in self.toolbox.elite(population)]
        children = [
            one.gene for one in self.toolbox.select(population, len(population) - len(elite))
        ]
        for i in range(1, len(children), 2):
            if self.rng.random() < self.settings.crossover_rate:
                children[i - 1], children[i] = self.toolbox.mate(children[i - 1], children[i])
        taken, rate = set(self.records), self.settings.mutation_rate
        for i, child in enumerate(children):
            if self.rng.random() < rate:
                child = self.toolbox.mutate(child)
            # A child that does nothing new would waste its place.
            for _ in range(_TRIES_FOR_NOVELTY if rate else 0):
                if self.evaluator.key(child) not in taken:
                    break
                child = self.toolbox.mutate(child)
            taken.add(self.evaluator.key(child))
            children[i] = child
        return elite + children


def _of_finite(statistic: Callable[..., Any], scores: Sequence[float]) -> float:
    finite = [score for score in scores if math.isfinite(score)]
    return float(statistic(finite)) if finite else -math.inf

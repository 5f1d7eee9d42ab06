"""Selection, crossover, mutation and the rule for stopping.

Genes are immutable, and each operator draws from the generator that it is given. DEAP's own
operators draw from the global one, which any other code can disturb.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from deap import base, tools

from fspl_tpot.learners.gene import SLOTS, Gene, Part
from fspl_tpot.search.gene_space import GeneSpace, parts

_TOURNAMENT_SIZE = 3
#: How often a mutation hits each slot. The learners matter most.
_SLOT_WEIGHTS = {"filters": 3, "merge": 1, "learners": 4, "vote": 2}
#: A smaller rise of the mean fitness is a rounding error.
_ROUNDING = 1e-9


class Fitness(base.Fitness):
    """A score, then a loss for ties. A class of our own keeps out of DEAP's global creator."""

    weights = (1.0, -1.0)


class Individual:
    """A gene and its fitness."""

    def __init__(self, gene: Gene, score: float, loss: float = 0.0) -> None:
        self.gene = gene
        self.fitness = Fitness((score, loss))

    @property
    def score(self) -> float:
        return self.fitness.values[0]


def select_elite(population: Sequence[Individual], share: float) -> list[Individual]:
    """The best ``share`` of the population, rounded up. At least one place is left for a child."""
    count = math.ceil(round(share * len(population), 6))
    return tools.selBest(population, min(count, len(population) - 1))


def select_by_tournament(
    population: Sequence[Individual], k: int, rng: random.Random
) -> list[Individual]:
    """``k`` times, the best of three that are drawn at random."""
    draws = (rng.choices(population, k=_TOURNAMENT_SIZE) for _ in range(k))
    return [max(entrants, key=lambda entrant: entrant.fitness) for entrants in draws]


def select_in_proportion(
    population: Sequence[Individual], k: int, rng: random.Random
) -> list[Individual]:
    """``k`` draws in proportion to L1-normalised fitness, as in the paper.

    Negative scores, such as losses, are first measured from the worst. A failure is never drawn.
    """
    working = [one for one in population if math.isfinite(one.score)] or list(population)
    floor = min(0.0, *(one.score for one in working))
    weights = [one.score - floor for one in working]
    return rng.choices(working, weights if sum(weights) > 0 else None, k=k)


SELECTIONS = {"tournament": select_by_tournament, "proportional": select_in_proportion}


def swap_slot(first: Gene, second: Gene, rng: random.Random) -> tuple[Gene, Gene]:
    """Crossover: the two genes swap one slot."""
    slot = rng.choice(SLOTS)
    return (
        replace(first, **{slot: getattr(second, slot)}),
        replace(second, **{slot: getattr(first, slot)}),
    )


def perturb_part(gene: Gene, space: GeneSpace, rng: random.Random) -> Gene:
    """Mutation: noise on the hyperparameters of one algorithm."""
    slot, position, part = _pick(gene, rng)
    declared = space.choices[slot][part.name]
    values = {name: declared[name].perturb(value, rng) for name, value in part.items}
    return _put(gene, slot, position, Part.of(part.name, **values))


def replace_part(gene: Gene, space: GeneSpace, rng: random.Random) -> Gene:
    """Mutation: another algorithm of the same set. A filter's ``keep`` and a ``size`` stay."""
    slot, position, old = _pick(gene, rng)
    new = space.draw_part(slot, rng, other_than=old.name)
    if slot != "learners":
        new = Part.of(new.name, **{name: old.values.get(name, value) for name, value in new.items})
    return _put(gene, slot, position, new)


def mutate(gene: Gene, space: GeneSpace, rng: random.Random) -> Gene:
    """One of the two mutations."""
    return rng.choice((perturb_part, replace_part))(gene, space, rng)


def has_stalled(means: Sequence[float], patience: int | None) -> bool:
    """Whether the mean fitness has set no record in the last ``patience`` generations."""
    if patience is None or len(means) <= patience:
        return False
    return max(means[-patience:]) <= max(means[:-patience]) + _ROUNDING


def _pick(gene: Gene, rng: random.Random) -> tuple[str, int, Part]:
    """A random part of those that are in play, with its slot and its position there."""
    weights = [_SLOT_WEIGHTS[slot] for slot in SLOTS]
    (slot,) = rng.choices(SLOTS, weights)
    in_play = {"filters": len(gene.voters), "learners": len(gene.members)}
    position = rng.randrange(in_play.get(slot, 1))
    return slot, position, parts(gene, slot)[position]


def _put(gene: Gene, slot: str, position: int, part: Part) -> Gene:
    """A copy of the gene with ``part`` at that position of the slot."""
    old = getattr(gene, slot)
    new: Any = part
    if isinstance(old, tuple):
        new = (*old[:position], part, *old[position + 1 :])
    return replace(gene, **{slot: new})

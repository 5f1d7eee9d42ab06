"""What a search starts from, in terms that both generations of TPOT can be given."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime.identity import identity
from fspl_tpot.tpot_plugin.grids import Config, extend_grids
from fspl_tpot.tpot_plugin.recipes import Proposal
from fspl_tpot.tpot_plugin.steps import Steps


@dataclass(frozen=True, eq=False, kw_only=True)
class TPOTSetup:
    """The first population's seeds, the space that the rest are drawn from, and when to stop."""

    population_size: int
    offspring_size: int
    generations: int | None
    early_stop: int | None
    seed: int
    #: The rates of mutation and of crossover, or None for TPOT's own.
    rates: tuple[Any, Any]
    with_ensemble: bool
    #: Whether pipelines get the columns in an order by content, or in the user's order.
    sort: bool

    #: The user's seeds. They are scored first.
    given_seeds: Sequence[Proposal] = ()
    #: The genes whose best vote is the next seed.
    portfolio: Sequence[Gene] = ()
    #: The seeds that start with a recommended selection. They are scored last.
    shortlist_seeds: Sequence[Proposal] = ()
    #: What is fitted if nothing is scored in time.
    fallback: Proposal | None = None

    #: What a warm search draws from. In a cold one, only what its seeds can mutate into.
    operators: Config
    #: Whether the user gave the operators. A cold search otherwise draws from TPOT's defaults.
    has_own_operators: bool
    cold: bool
    #: The selectors that a random pipeline may start with.
    selections: Steps = field(default_factory=list)
    #: Whether every pipeline must start with one of them.
    constrained: bool
    template: str | None
    #: A user's ``SearchSpace``, for TPOT 1.
    space: Any

    @property
    def uses_tpots_operators(self) -> bool:
        return self.cold and not self.has_own_operators

    @property
    def n_planned(self) -> float:
        """How many pipelines are scored, unless the search ends early."""
        if self.generations is None:
            return math.inf
        return self.population_size + self.generations * self.offspring_size

    def config(self, seeds: Sequence[Steps], base: Config | None = None) -> Config:
        """The operators, or ``base``, with grids that hold the seeds and the selections."""
        operators = self.operators if base is None else base
        return extend_grids(operators, [*seeds, self.selections])


def distinct(values: Iterable[Any]) -> list[Any]:
    """Each of some steps or pipelines once, in order."""
    return list({identity(value): value for value in values}.values())

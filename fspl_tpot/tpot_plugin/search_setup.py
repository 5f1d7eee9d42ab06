"""What a search starts from, in terms that both generations of TPOT can be given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fspl_tpot.export.source import describe
from fspl_tpot.learners.gene import Gene
from fspl_tpot.tpot_plugin.grids import Config, extend_grids
from fspl_tpot.tpot_plugin.steps import Steps


@dataclass(frozen=True, eq=False)
class TPOTSetup:
    """The first population's seeds, and the space that the rest are drawn from."""

    population_size: int
    generations: int | None
    seed: int
    #: What a warm search draws from. In a cold one, only what its seeds can mutate into.
    operators: Config
    cold: bool = False
    seeds: Sequence[Steps] = field(default_factory=list)
    #: How many of the seeds, from the first on, are the user's.
    n_given: int = 0
    #: The genes whose best vote follows the user's seeds.
    portfolio: Sequence[Gene] = ()
    #: The pipeline for when none is scored in time, if there is one.
    fallback: Sequence[Steps] = ()
    #: The selectors that a random pipeline may start with.
    selections: Steps = field(default_factory=list)
    #: Whether every pipeline must start with one of them.
    constrained: bool = False
    #: Whether the user gave the operators. A cold search otherwise draws from TPOT's defaults.
    has_own_operators: bool = False
    template: str | None = None
    #: A user's ``SearchSpace``, for TPOT 1.
    space: Any = None
    offspring_size: int | None = None
    #: The rates of mutation and of crossover, or None for TPOT's own.
    rates: tuple[Any, Any] = (None, None)

    @property
    def uses_tpots_operators(self) -> bool:
        return self.cold and not self.has_own_operators

    def config(self, base: Config | None = None) -> Config:
        """The operators, or ``base``, with grids that hold the seeds and the selections."""
        return extend_grids(
            self.operators if base is None else base, [*self.seeds, self.selections]
        )


def distinct(pipelines: Iterable[Steps]) -> list[Steps]:
    """Each pipeline once, in order."""
    return list({describe(steps): steps for steps in pipelines}.values())

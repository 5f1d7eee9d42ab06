"""What a search starts from, in terms that both generations of TPOT can be given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fspl_tpot.automl.grids import Config, extend_grids
from fspl_tpot.automl.source import describe
from fspl_tpot.automl.steps import Steps


@dataclass(frozen=True, eq=False)
class Plan:
    """The first population's seeds, and the space that the rest are drawn from."""

    population_size: int
    generations: int | None
    seed: int
    #: What a warm search draws from. In a cold one, only what its seeds can mutate into.
    operators: Config
    cold: bool = False
    seeds: Sequence[Steps] = field(default_factory=list)
    #: The selectors that a random pipeline may start with.
    selections: Steps = field(default_factory=list)
    #: Whether every pipeline must start with one of them.
    constrained: bool = False

    def config(self, base: Config | None = None) -> Config:
        """The operators, or ``base``, with grids that hold the seeds and the selections."""
        return extend_grids(
            self.operators if base is None else base, [*self.seeds, self.selections]
        )


def distinct(pipelines: Iterable[Steps]) -> list[Steps]:
    """Each pipeline once, in order."""
    return list({describe(steps): steps for steps in pipelines}.values())

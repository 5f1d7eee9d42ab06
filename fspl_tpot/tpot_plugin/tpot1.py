"""TPOT 1's evolution, with seeds and a deadline.

Its own evaluation runs on Dask, last to first, and cannot stop a slow pipeline. Here its evolver
draws, varies and selects the pipelines, and ``Trials`` scores them. So no cluster is started.
"""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup
from fspl_tpot.tpot_plugin.spaces import LinearSpace, choice, fixed_node, no_step, sequence
from fspl_tpot.tpot_plugin.steps import steps_of
from fspl_tpot.tpot_plugin.trials import Trials

_tpot = import_tpot()
_FIRST_POPULATIONS = 3  # As in TPOT, where none of a first population could be scored.


def evolve(setup: TPOTSetup, X: Matrix, target: Target, trials: Trials) -> None:
    """Run until the generations or the time are used up."""
    rng = np.random.default_rng(setup.seed)
    first = [*map(fixed_node, setup.selections), *[no_step()] * (not setup.constrained)]
    ours = LinearSpace(first, setup.config(), setup.seed)
    if setup.space is not None:
        space = setup.space if setup.cold else sequence(choice(first), setup.space)
    elif setup.template:
        space = ours.from_template(setup.template)
    else:
        space = _default_space(X, target, setup.seed) if setup.uses_tpots_operators else ours.space
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # From TPOT's use of pandas.
        start = [ours.individual(steps, rng) for steps in setup.seeds] or [space.generate(rng)]
        evolver = _Evolver(start, setup, trials, rng)
        evolver.evaluate_population()
        # A few at a time: drawing a whole population can take longer than a short limit.
        drawn, size = len(start), setup.population_size
        while drawn < size * (1 if evolver.population.population else _FIRST_POPULATIONS):
            count = min(2 * trials.n_workers, size - drawn % size)
            evolver.admit([space.generate(rng) for _ in range(count)])
            drawn += count
        evolver.generation = 1
        for _ in itertools.count() if setup.generations is None else range(setup.generations):
            if not evolver.population.population:
                break
            evolver.step()


def _default_space(X: Matrix, target: Target, seed: int) -> Any:
    """What TPOT's own classifier or regressor searches, less its layer of inner predictors.

    That layer trains on labels and predicts on probabilities, so most pipelines with it fail.
    """
    return _tpot.config.template_search_spaces.get_template_search_spaces(
        "linear",
        inner_predictors=False,
        classification=not target.is_regression,
        n_classes=None if target.is_regression else target.n_outputs,
        n_samples=X.shape[0],
        n_features=X.shape[1],
        random_state=seed,
    )


class _Evolver(_tpot.evolvers.BaseEvolver):  # type: ignore[name-defined]
    def __init__(self, start: list[Any], setup: TPOTSetup, trials: Trials, rng: Any) -> None:
        def in_time(vary: Callable[..., Any]) -> Callable[..., Any]:
            def timed(*parents: Any, rng: Any) -> Any:
                trials.deadline.check()
                return vary(*parents, rng=rng)

            return timed

        own = _tpot.evolvers.base_evolver
        super().__init__(
            individual_generator=iter(start),
            objective_functions=[],
            objective_function_weights=[1],
            objective_names=["score"],
            population_size=len(start),
            mutation_functions=[in_time(own.ind_mutate)],
            crossover_functions=[in_time(own.ind_crossover)],
            rng=rng,
        )
        self.population_size = self.cur_population_size = setup.population_size
        self._n_offspring = setup.offspring_size or setup.population_size
        if setup.rates[0] is not None:
            self.mutate_probability, self.crossover_probability = setup.rates
            self.mutate_then_crossover_probability = self.crossover_then_mutate_probability = 0
        self.population_size_list = None
        self._trials = trials
        self._scores: dict[Any, float] = {}

    def admit(self, individuals: list[Any]) -> None:
        """Add to the first population, and score."""
        self.population.add_to_population(individuals, self.rng)
        self.evaluate_population()

    def generate_offspring(self) -> None:
        self.cur_population_size = self._n_offspring
        super().generate_offspring()
        self.cur_population_size = self.population_size

    def evaluate_population(self) -> None:
        population, scores = self.population, self._scores
        waiting = [one for one in population.population if one.unique_id() not in scores]
        pipelines = [steps_of(one.export_pipeline()) for one in waiting]
        found = self._trials.score(pipelines, "offspring" if self.generation else "random")
        if waiting:
            population.update_column(waiting, column_names="score", data=found)
        scores.update(zip((one.unique_id() for one in waiting), found, strict=True))
        population.population = [
            one for one in population.population if math.isfinite(scores[one.unique_id()])
        ]

"""TPOT 1's evolution, with seeds and a deadline.

Its own evaluation runs on Dask, last to first, and cannot stop a slow pipeline. Here its evolver
draws, varies and selects the pipelines, and ``Trials`` scores them. So no cluster is started.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target
from fspl_tpot.search.results import OFFSPRING, RANDOM
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup
from fspl_tpot.tpot_plugin.spaces import LinearSpace, choice, fixed_node, no_step, sequence
from fspl_tpot.tpot_plugin.steps import Steps, steps_of
from fspl_tpot.tpot_plugin.trials import Trials

_tpot = import_tpot()
#: As in TPOT, up to this many first populations are drawn while no pipeline can be scored.
_FIRST_POPULATIONS = 3


def evolve(setup: TPOTSetup, seeds: list[Steps], X: Matrix, target: Target, trials: Trials) -> None:
    """Run until the generations or the time are used up, or the score has stalled."""
    rng = np.random.default_rng(setup.seed)
    first_steps = [fixed_node(selection) for selection in setup.selections]
    if not setup.constrained:
        first_steps.append(no_step())
    ours = LinearSpace(first_steps, setup.config(seeds), setup.seed)
    if setup.space is not None:
        space = setup.space if setup.cold else sequence(choice(first_steps), setup.space)
    elif setup.template:
        space = ours.from_template(setup.template)
    elif setup.uses_tpots_operators:
        space = _default_space(X, target, setup.seed)
    else:
        space = ours.space

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # From TPOT's use of pandas.
        start = [ours.individual(steps, rng) for steps in seeds] or [space.generate(rng)]
        evolver = _Evolver(start, setup, trials, rng)
        evolver.evaluate_population()
        evolver.fill_first_population(space, len(start))
        evolver.generation = 1
        last_generation = math.inf if setup.generations is None else setup.generations
        n_bred = 0
        while n_bred < last_generation and evolver.is_alive and not trials.has_stalled:
            evolver.step()
            n_bred += 1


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
    """TPOT draws, varies and selects the pipelines, and ``Trials`` scores them."""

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
        self.population_size = setup.population_size
        self.cur_population_size = setup.population_size
        self._n_offspring = setup.offspring_size
        if setup.rates[0] is not None:
            self.mutate_probability, self.crossover_probability = setup.rates
            self.mutate_then_crossover_probability = 0
            self.crossover_then_mutate_probability = 0
        self.population_size_list = None
        self._trials = trials
        self._scores: dict[Any, float] = {}

    @property
    def is_alive(self) -> bool:
        """Whether any pipeline of the population has a score."""
        return bool(self.population.population)

    def fill_first_population(self, space: Any, n_drawn: int) -> None:
        """Draw and score a few at a time, since drawing all can take longer than a short limit."""
        size = self.population_size
        batch = 2 * self._trials.evaluator.runner.n_workers
        while n_drawn < size or (not self.is_alive and n_drawn < _FIRST_POPULATIONS * size):
            places_left = size - n_drawn % size
            count = min(batch, places_left)
            individuals = [space.generate(self.rng) for _ in range(count)]
            self.population.add_to_population(individuals, self.rng)
            self.evaluate_population()
            n_drawn += count

    def generate_offspring(self) -> None:
        """TPOT breeds ``cur_population_size`` children, and has no ``offspring_size``."""
        self.cur_population_size = self._n_offspring
        super().generate_offspring()
        self.cur_population_size = self.population_size

    def evaluate_population(self) -> None:
        """Score the new individuals, and drop those that failed."""
        population = self.population
        scores = self._scores
        waiting = [one for one in population.population if one.unique_id() not in scores]
        pipelines = [steps_of(one.export_pipeline()) for one in waiting]
        found = self._trials.score(pipelines, OFFSPRING if self.generation else RANDOM)
        if waiting:
            population.update_column(waiting, column_names="score", data=found)
        scores.update(zip((one.unique_id() for one in waiting), found, strict=True))
        population.population = [
            one for one in population.population if math.isfinite(scores[one.unique_id()])
        ]

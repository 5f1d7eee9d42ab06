"""TPOT 0.12's evolution, with seeds and a deadline. It has no public way to take either."""

import contextlib
import io
import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from deap import creator
from scipy import sparse

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.target import Target
from fspl_tpot.export.source import Code, Source
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.identity import identity
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.results import OFFSPRING, RANDOM
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.grids import Config, position_of
from fspl_tpot.tpot_plugin.named_configs import tpot0_config
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup
from fspl_tpot.tpot_plugin.steps import Steps, seeded_pipeline, starts_with_selection, steps_of
from fspl_tpot.tpot_plugin.trials import Trials

#: TPOT fits each new pipeline on 50 rows to see that it runs. A few columns show as much.
_PRETEST_COLUMNS = 20
#: The share of the time after which no more random pipelines are drawn for the first population.
_DRAWING_SHARE = 0.15
#: TPOT 0.12 needs a number of generations, and no search reaches this one.
_ENDLESS = 1_000_000
#: TPOT's own rates of mutation and of crossover.
_USUAL_RATES = (0.9, 0.1)
_TPOTS_DEAP_CLASSES = ("Individual", "FitnessMulti")
_tpot = import_tpot()


def evolve(setup: TPOTSetup, seeds: list[Steps], X: Matrix, target: Target, trials: Trials) -> None:
    """Run until the generations or the time are used up, or the score has stalled."""
    mutation, crossover = _USUAL_RATES if setup.rates[0] is None else setup.rates
    kind = _Regression if target.is_regression else _Classification
    search = kind(
        generations=_ENDLESS if setup.generations is None else setup.generations,
        population_size=setup.population_size,
        offspring_size=setup.offspring_size,
        mutation_rate=mutation,
        crossover_rate=min(crossover, 1 - mutation),
        template=setup.template,
        random_state=setup.seed,
        disable_update_check=True,
    )
    base = None
    if setup.uses_tpots_operators:
        base = tpot0_config("sparse" if sparse.issparse(X) else "dict", target)
    search.prepare(setup, seeds, setup.config(seeds, base), trials)
    with _quietly(), _deap_classes_restored():
        search.fit(X, target.values)
    if search.error:
        raise search.error


@contextlib.contextmanager
def _deap_classes_restored() -> Iterator[None]:
    """TPOT puts its classes into DEAP's global ``creator``, over any that the user has there."""
    before = dict(vars(creator))
    try:
        yield
    finally:
        for name in _TPOTS_DEAP_CLASSES:
            vars(creator).pop(name, None)
            if name in before:
                setattr(creator, name, before[name])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Without TPOT's advice on sparse input, and the thread that its hidden progress bar leaves."""
    bar = _tpot.base.tqdm
    interval = bar.monitor_interval
    bar.monitor_interval = 0
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        bar.monitor_interval = interval


class _Search(_tpot.base.TPOTBase):  # type: ignore[name-defined]
    """TPOT draws, varies and selects the pipelines, and ``Trials`` scores them."""

    def prepare(self, setup: TPOTSetup, seeds: list[Steps], config: Config, trials: Trials) -> None:
        """Take what TPOT's constructor has no parameter for."""
        self._setup = setup
        self._seeds = seeds
        self._trials = trials
        self._source = Source(hide=["random_state"])
        self._grids = {path.rpartition(".")[2]: grid for path, grid in config.items()}
        self._origin = RANDOM
        self.error: BaseException | None = None
        self.config_dict = {
            path: {name: self._as_code(values) for name, values in grid.items()}
            for path, grid in config.items()
        }

    def _as_code(self, values: Any) -> Any:
        """TPOT pastes each value into source code. A dict is its own form for an estimator."""
        if isinstance(values, dict):
            return values
        return [Code(self._source.write(value)) for value in values]

    def _init_pretest(self, features: Matrix, target: np.ndarray) -> None:
        """TPOT calls this just before it would draw the first population, so ours is set here."""
        self._choose_pretest_table(features, target)
        self.operators_context.update(self._source.names)
        if self._setup.constrained:  # A union would have two first steps.
            inner = self._pset.primitives[np.ndarray]
            inner[:] = [primitive for primitive in inner if primitive.name != "CombineDFs"]
        self._pop = self._first_population()
        self._toolbox.decorate("mutate", self._supervised)
        self._toolbox.decorate("mate", self._supervised)

    def _choose_pretest_table(self, features: Matrix, target: np.ndarray) -> None:
        """The smallest table on which every seed runs, so that its children can pass too."""
        for columns in (features[:, :_PRETEST_COLUMNS], features):
            super()._init_pretest(columns, target)
            if all(self._passes_pretest(seed) for seed in self._seeds):
                return
        self.pretest_X = features
        self.pretest_y = target

    def _first_population(self) -> list[Any]:
        """The seeds, and as many random pipelines as there is room and time for."""
        setup = self._setup
        first_steps = [] if setup.template else list(setup.selections)
        if not setup.constrained:
            first_steps.append(None)
        deadline = self._trials.deadline
        ends_at = deadline.elapsed + _DRAWING_SHARE * deadline.seconds
        population = [self._individual(seed) for seed in self._seeds]
        while len(population) < self.population_size:
            deadline.check()
            if deadline.elapsed > ends_at and len(population) > 1:
                break
            individual = self._toolbox.individual()
            population.append(self._start_with(individual, random.choice(first_steps)))
        return population

    def _passes_pretest(self, seed: Steps) -> bool:
        """A seed such as ``PCA(30)`` works on the table, and not on a small sample of it."""
        is_ours = all(type(step).__module__.startswith("fspl_tpot.") for step in seed)
        if is_ours or self._trials.done[identity(seed)].result.error:
            return True
        with contextlib.suppress(Exception), inner_fits():
            seeded_pipeline(seed, self._setup.seed).fit(self.pretest_X, self.pretest_y)
            return True
        return False

    def _supervised(self, vary: Callable[..., Any]) -> Callable[..., Any]:
        """Mutation or crossover that keeps to the deadline and to a constrained first step."""
        allowed = {identity(selection) for selection in self._setup.selections}

        def supervised(*parents: Any) -> tuple[Any, ...]:
            self._trials.deadline.check()
            child, *rest = vary(*parents)
            if self._setup.constrained and identity(self._steps(child)[0]) not in allowed:
                child = self._start_with(child, random.choice(self._setup.selections))
            return child, *rest

        return supervised

    def _evaluate_individuals(self, population: list[Any], **_: Any) -> list[Any]:
        waiting = [individual for individual in population if not individual.fitness.valid]
        try:
            # This marks the pipelines that TPOT itself refuses, such as a square of squares.
            counts, keys, pipelines, statistics = self._preprocess_individuals(waiting)
            scores = self._trials.score(list(map(steps_of, pipelines)), self._origin)
        except OutOfTime:
            raise
        except BaseException as error:
            self.error = error  # TPOT's fit returns from a finally block, which would hide it.
            raise
        scores = [score if math.isfinite(score) else -math.inf for score in scores]
        self._update_evaluated_individuals_(scores, keys, counts, statistics)
        for individual in waiting:
            known = self.evaluated_individuals_[str(individual)]
            individual.fitness.values = known["operator_count"], known["internal_cv_score"]
        self._origin = OFFSPRING
        return population

    def _check_periodic_pipeline(self, gen: int) -> None:
        """TPOT calls this after each generation, and takes ``StopIteration`` as an early stop."""
        if self._trials.has_stalled:
            raise StopIteration

    def _update_top_pipeline(self) -> None:
        """The trials keep the best."""

    def _summary_of_best_pipeline(self, features: Matrix, target: np.ndarray) -> None:
        """TPOT would refit its whole Pareto front here, outside any time limit."""

    def _steps(self, individual: Any) -> Steps:
        return steps_of(self._toolbox.compile(expr=individual))

    def _nodes(self, step: Any, returns: type) -> tuple[Any, list[Any]]:
        """A step's primitive and its terminals, which stand on either side of its input."""
        name = type(step).__name__
        given = step.get_params(deep=False)
        primitive = next(node for node in self._pset.primitives[returns] if node.name == name)
        terminals = []
        for kind in primitive.args[1:]:
            parameter = kind.__name__.partition("__")[2]
            position = position_of(given.get(parameter), self._grids[name][parameter])
            terminals.append(self._pset.terminals[kind][position])
        return primitive, terminals

    def _individual(self, steps: Steps) -> Any:
        """A seed as TPOT's tree, which lists each operator before its input and its parameters."""
        nodes = [self._pset.mapping["input_matrix"]]
        for step in steps:
            # A root of the wrong type would let mutation remove the predictor.
            returns = self._pset.ret if step is steps[-1] else np.ndarray
            primitive, terminals = self._nodes(step, returns)
            nodes = [primitive, *nodes, *terminals]
        return creator.Individual(nodes)

    def _start_with(self, individual: Any, selection: Any) -> Any:
        """Put a selection first, in place of any that is there. A union is left as it is."""
        names = [node.name for node in individual]
        if selection is None or "CombineDFs" in names:
            return individual
        # A chain lists its operators from the last to the first, and then the input table.
        table_place = len([node for node in individual if node.arity > 0])
        replaced_place = table_place
        if starts_with_selection(self._steps(individual)):
            replaced_place -= 1
        span = individual.searchSubtree(replaced_place)
        primitive, terminals = self._nodes(selection, np.ndarray)
        individual[span] = [primitive, individual[table_place], *terminals]
        return individual


class _Classification(_Search, _tpot.TPOTClassifier):  # type: ignore[name-defined]
    pass


class _Regression(_Search, _tpot.TPOTRegressor):  # type: ignore[name-defined]
    pass

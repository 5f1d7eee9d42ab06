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
from fspl_tpot.export.source import Code, Source, describe
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.inner_fits import inner_fits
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
_ENDLESS = 1_000_000
_tpot = import_tpot()


def evolve(setup: TPOTSetup, X: Matrix, target: Target, trials: Trials) -> None:
    """Run until the generations or the time are used up."""
    mutation, crossover = (0.9, 0.1) if setup.rates[0] is None else setup.rates
    search = (_Regression if target.is_regression else _Classification)(
        generations=_ENDLESS if setup.generations is None else setup.generations,
        population_size=setup.population_size,
        offspring_size=setup.offspring_size,
        mutation_rate=mutation,
        crossover_rate=min(crossover, 1 - mutation),
        template=setup.template,
        random_state=setup.seed,
        disable_update_check=True,
    )
    default = tpot0_config("sparse" if sparse.issparse(X) else "dict", target)
    search.prepare(setup, setup.config(default if setup.uses_tpots_operators else None), trials)
    with _quietly():
        search.fit(X, target.values)
    if search.error:
        raise search.error


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Without TPOT's advice on sparse input, and the thread that its hidden progress bar leaves."""
    bar = _tpot.base.tqdm
    interval, bar.monitor_interval = bar.monitor_interval, 0
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        bar.monitor_interval = interval


class _Search(_tpot.base.TPOTBase):  # type: ignore[name-defined]
    """TPOT draws, varies and selects the pipelines, and ``Trials`` scores them."""

    def prepare(self, setup: TPOTSetup, config: Config, trials: Trials) -> None:
        self._setup, self._trials, self._source = setup, trials, Source(hide=["random_state"])
        self._grids = {path.rpartition(".")[2]: grid for path, grid in config.items()}
        self._origin = "random"
        self.error: BaseException | None = None
        self.config_dict = {
            path: {name: self._as_code(values) for name, values in grid.items()}
            for path, grid in config.items()
        }

    def _as_code(self, values: Any) -> Any:
        return values if isinstance(values, dict) else [Code(self._source.write(v)) for v in values]

    def _init_pretest(self, features: Matrix, target: np.ndarray) -> None:
        super()._init_pretest(features[:, :_PRETEST_COLUMNS], target)
        if not all(map(self._passes_pretest, self._setup.seeds)):  # Nor could its children pass.
            super()._init_pretest(features, target)
            if not all(map(self._passes_pretest, self._setup.seeds)):
                self.pretest_X, self.pretest_y = features, target
        self.operators_context.update(self._source.names)
        setup, deadline = self._setup, self._trials.deadline
        if setup.constrained:  # A union would have two first steps.
            inner = self._pset.primitives[np.ndarray]
            inner[:] = [primitive for primitive in inner if primitive.name != "CombineDFs"]
        self._pop = [self._individual(seed) for seed in setup.seeds]
        starts = [*setup.selections * (not setup.template), *[None] * (not setup.constrained)]
        until = deadline.elapsed + _DRAWING_SHARE * deadline.seconds
        while len(self._pop) < self.population_size:
            self._trials.deadline.check()
            if deadline.elapsed > until and len(self._pop) > 1:
                break
            self._pop.append(self._start_with(self._toolbox.individual(), random.choice(starts)))
        self._toolbox.decorate("mutate", self._supervised)
        self._toolbox.decorate("mate", self._supervised)

    def _passes_pretest(self, seed: Steps) -> bool:
        """A seed such as ``PCA(30)`` works on the table, and not on a small sample of it."""
        is_ours = all(type(step).__module__.startswith("fspl_tpot.") for step in seed)
        if is_ours or self._trials.done[describe(seed)].error:
            return True
        with contextlib.suppress(Exception), inner_fits():
            seeded_pipeline(seed, self._setup.seed).fit(self.pretest_X, self.pretest_y)
            return True
        return False

    def _supervised(self, vary: Callable[..., Any]) -> Callable[..., Any]:
        allowed = {describe([selection]) for selection in self._setup.selections}

        def supervised(*parents: Any) -> tuple[Any, ...]:
            self._trials.deadline.check()
            child, *rest = vary(*parents)
            if self._setup.constrained and describe(self._steps(child)[:1]) not in allowed:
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
        self._origin = "offspring"
        return population

    def _update_top_pipeline(self) -> None:
        """The trials keep the best."""

    def _summary_of_best_pipeline(self, features: Matrix, target: np.ndarray) -> None:
        """TPOT would refit its whole Pareto front here, outside any time limit."""

    def _steps(self, individual: Any) -> Steps:
        return steps_of(self._toolbox.compile(expr=individual))

    def _nodes(self, step: Any, returns: type) -> tuple[Any, list[Any]]:
        """A step's primitive and its terminals, which stand on either side of its input."""
        name, given = type(step).__name__, step.get_params(deep=False)
        primitive = next(node for node in self._pset.primitives[returns] if node.name == name)
        terminals = []
        for kind in primitive.args[1:]:
            parameter = kind.__name__.partition("__")[2]
            position = position_of(given.get(parameter), self._grids[name][parameter])
            terminals.append(self._pset.terminals[kind][position])
        return primitive, terminals

    def _individual(self, steps: Steps) -> Any:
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
        table = sum(node.arity > 0 for node in individual)  # A chain lists its operators first.
        replaced = starts_with_selection(self._steps(individual))
        span = individual.searchSubtree(table - replaced)
        primitive, terminals = self._nodes(selection, np.ndarray)
        individual[span] = [primitive, individual[table], *terminals]
        return individual


class _Classification(_Search, _tpot.TPOTClassifier):  # type: ignore[name-defined]
    pass


class _Regression(_Search, _tpot.TPOTRegressor):  # type: ignore[name-defined]
    pass

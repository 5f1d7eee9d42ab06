"""Running TPOT 0.12 with seeds and a deadline. It has no public way to take either."""

import contextlib
import io
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from deap import creator, gp
from sklearn.pipeline import Pipeline

from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.automl.config import SELECTOR
from fspl_tpot.automl.history import History
from fspl_tpot.automl.seeds import Seed, Step
from fspl_tpot.runtime.budget import Budget
from fspl_tpot.runtime.randomness import global_generators_restored
from fspl_tpot.tables.frames import Matrix

_PRETEST_COLUMNS = 50
#: The share of the time after which no more random pipelines are drawn for the first population.
_DRAWING_SHARE = 0.15
_TPOTClassifier: Any = import_tpot().TPOTClassifier


class Search(_TPOTClassifier):
    """TPOT's own evolution, started from ``seeds`` and scored in order, within a budget.

    With ``first_steps``, every pipeline reads the table through one of them.
    """

    def run(
        self,
        X: Matrix,
        codes: np.ndarray,
        *,
        seeds: Sequence[Seed],
        first_steps: Sequence[Step],
        history: History,
    ) -> tuple[Pipeline, str]:
        """The best pipeline, unfitted, and its text. If none was scored, the first seed."""
        self._seeds, self._first_steps, self._history = seeds, first_steps, history
        self._budget = budget = history.budget
        self._origins: dict[str, str] = {}
        self._winner: Any = None
        self._error: Exception | None = None
        with (
            global_generators_restored(),
            _interruptions_noted(budget),
            contextlib.redirect_stdout(io.StringIO()),  # TPOT prints advice on sparse input.
        ):
            try:
                self.fit(X, codes)
            except KeyboardInterrupt:
                budget.interrupted = True
        if self._error:
            raise self._error
        if self._winner is None:
            if budget.interrupted:
                raise KeyboardInterrupt
            raise RuntimeError(
                f"None of {len(history.trials)} pipelines could be scored in the time allowed."
            )
        return self._toolbox.compile(expr=self._winner), self._text(self._winner)

    def _init_pretest(self, features: Matrix, target: np.ndarray) -> None:
        # TPOT fits each new pipeline on 50 rows to see that it runs. A few columns show as much.
        super()._init_pretest(features[:, :_PRETEST_COLUMNS], target)
        random.seed(self.random_state)
        self._pop = [self._individual(seed) for seed in self._seeds]
        self._origins.update((str(seed), "seed") for seed in self._pop)
        self._winner = self._pop[0] if self._pop else None
        budget = self._budget
        until = budget.elapsed + _DRAWING_SHARE * budget.seconds
        while len(self._pop) < self.population_size and not budget.interrupted:
            if budget.elapsed > until and len(self._pop) > 1:
                break
            self._pop.append(self._constrain(self._toolbox.individual()))
            self._origins.setdefault(str(self._pop[-1]), "random")
        self._toolbox.decorate("mutate", self._supervised)
        self._toolbox.decorate("mate", self._supervised)

    def _supervised(self, vary: Callable[..., Any]) -> Callable[..., Any]:
        def supervised(*parents: Any) -> tuple[Any, ...]:
            self._stop_by_max_time_mins()
            child, *rest = vary(*parents)
            return self._constrain(child), *rest

        return supervised

    def _stop_by_max_time_mins(self) -> None:
        if self._budget.left() < 0.5:  # TPOT's limits are whole seconds.
            raise StopIteration

    def _evaluate_individuals(self, population: list[Any], **data: Any) -> list[Any]:
        waiting = [individual for individual in population if not individual.fitness.valid]
        size = 1 if self._n_jobs == 1 else 2 * self._n_jobs
        try:
            for start in range(0, len(waiting), size):
                self._stop_by_max_time_mins()
                self._evaluate_batch(waiting[start : start + size], data)
        except StopIteration:
            raise
        except Exception as error:
            self._error = error  # TPOT's fit returns from a finally block, which would hide it.
            raise
        return population

    def _evaluate_batch(self, batch: list[Any], data: dict[str, Any]) -> None:
        known = self.evaluated_individuals_
        new = {str(individual): individual for individual in batch if str(individual) not in known}
        rounds = max(-(-len(new) // self._n_jobs), 1)
        self.max_eval_time_mins = min(self._budget.left() / rounds, self._budget.each, 1e6) / 60
        start = time.monotonic()
        super()._evaluate_individuals(batch, **data)
        duration = (time.monotonic() - start) / rounds
        for key, individual in new.items():
            score, origin = known[key]["internal_cv_score"], self._origins.get(key, "offspring")
            if self._history.record(score, self._text(individual), origin, duration):
                self._winner = individual
        self._history.show()

    def _update_top_pipeline(self) -> None:
        """The history keeps the best."""

    def _summary_of_best_pipeline(self, features: Matrix, target: np.ndarray) -> None:
        """TPOT would refit its whole Pareto front here, outside any time limit."""

    def _text(self, individual: Any) -> str:
        return self.clean_pipeline_string(individual)

    def _nodes(self, step: Step, returns: type) -> tuple[Any, list[Any]]:
        """A step's primitive and its terminals, which stand on either side of its input."""
        name, wanted = step
        primitive = next(node for node in self._pset.primitives[returns] if node.name == name)
        terminals = []
        for kind in primitive.args[1:]:
            values, value = list(kind.values), wanted.get(kind.__name__.partition("__")[2])
            if value not in values:
                value = values[0] if value is None else min(values, key=lambda v: abs(v - value))
            terminals.append(self._pset.terminals[kind][values.index(value)])
        return primitive, terminals

    def _individual(self, seed: Seed) -> Any:
        nodes = [self._pset.mapping["input_matrix"]]
        for step in seed:
            # A root of the wrong type would let mutation remove the classifier.
            returns = self._pset.ret if step is seed[-1] else np.ndarray
            primitive, terminals = self._nodes(step, returns)
            nodes = [primitive, *nodes, *terminals]
        return creator.Individual(nodes)

    def _constrain(self, individual: Any) -> Any:
        if self._first_steps:
            nodes: list[Any] = []
            for node in individual:
                is_table = isinstance(node, gp.Terminal) and node.ret is np.ndarray
                if is_table and nodes[-1].name != SELECTOR:
                    primitive, terminals = self._nodes(random.choice(self._first_steps), np.ndarray)
                    nodes += [primitive, node, *terminals]
                else:
                    nodes.append(node)
            list.__init__(individual, nodes)  # A tree's own item assignment allows only subtrees.
        return individual


@contextlib.contextmanager
def _interruptions_noted(budget: Budget) -> Iterator[None]:
    """Remember Ctrl-C, because TPOT's pretest swallows the exception."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(*_: object) -> None:
        budget.interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)

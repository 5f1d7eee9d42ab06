"""Steps that take a good member further: to fewer features, more rows, or more effort.

Mutation seldom finds these, and they are what makes a long table or a long budget pay. Each step is
a gene that is scored like any other, so it enters the model only if it helps.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fspl_tpot.learners.catalogue import SAMPLE_ROWS, is_built_in, max_training_rows
from fspl_tpot.learners.ensemble_selection import Candidate, ModelRecipe, QuickBlend
from fspl_tpot.learners.gene import Gene
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.pruning import SMALLER_SHARE
from fspl_tpot.search.recipes import GeneMember
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

Values = dict[str, Any]

#: A step multiplies a member's training rows by this.
_ROWS_FACTOR = 4
#: If that leaves it at this share of a fold's rows, it gets them all.
_NEARLY_ALL_SHARE = 0.6
#: The time grows as this power of the rows, since predicting the test rows takes no longer.
_ROWS_POWER = 0.75
#: A member gets more effort if it has this much weight in the ensemble.
_MIN_WEIGHT_FOR_EFFORT = 0.2
_LEAVES_FACTOR = 3
_MAX_LEAVES = 256
#: Trees get more leaves only while there are this many training rows for each.
_MIN_ROWS_PER_LEAF = 40
_AVERAGED_FOLDS = 5
_SLOW_LEARNING_RATE = 0.04
#: In slow boosting, each tree is grown on this share of the rows.
_SLOW_SUBSAMPLE = 0.7
#: The iterations of a network's solver, step by step.
_ITERATIONS = (240, 960)


class Step(NamedTuple):
    """A gene to try, and about how many times as long as its parent it takes."""

    gene: Gene
    cost_factor: float


class Refiner:
    """Proposes the next step for the members of the best ensemble so far."""

    def __init__(self, evaluator: Evaluator, problem: Problem) -> None:
        self._evaluator = evaluator
        #: The training rows of the largest fold.
        self._n_fold_rows = max(len(train) for train, _ in problem.folds)
        self._has_time_to_test_features = not problem.needs_quick_model
        self._proposed: set[Gene] = set()

    def proposals(self, blend: QuickBlend, *, with_effort: bool) -> Iterator[Gene]:
        """One new step for each kind of member, the heaviest first, as far as there is time."""
        for member, weight in _best_of_each_kind(blend):
            seconds = self._evaluator.result(ModelRecipe([member.recipe], {})).seconds
            deserves_effort = with_effort and weight >= _MIN_WEIGHT_FOR_EFFORT
            for step in self._steps(member.recipe, deserves_effort):
                has_time = self._evaluator.deadline.allows(step.cost_factor * seconds)
                if has_time and step.gene not in self._proposed:
                    self._proposed.add(step.gene)
                    yield step.gene
                    break

    def has_proposed(self, gene: Gene) -> bool:
        """Whether a gene is one of the steps."""
        return gene in self._proposed

    def _steps(self, member: GeneMember, with_effort: bool) -> Iterator[Step]:
        """A member's steps, in the order in which they are tried."""
        yield from self._to_more_rows(member.gene)
        if self._has_time_to_test_features:
            yield from self._to_related_features(member)
        more_effort = _EFFORT_BY_LEARNER.get(member.kind)
        if with_effort and more_effort and is_built_in(member.kind, member.learner):
            values = member.gene.members[0].values
            n_rows = values.get(SAMPLE_ROWS, self._n_fold_rows)
            for changes, cost_factor in more_effort(values, n_rows):
                yield Step(member.gene._with_values(values | changes), cost_factor)

    def _to_related_features(self, member: GeneMember) -> Iterator[Step]:
        """The selector's first features: as many as are related to the target, or twice that."""
        (part,) = member.gene.members
        n_related = self._evaluator.n_related
        for size in (n_related, 2 * n_related):
            if 0 < size <= SMALLER_SHARE * self._evaluator.n_features([member]):
                share = round(size / self._evaluator.all_rows.data.shape[1], 12)
                yield Step(Gene.simple(SELECTORS_ORDER, share, part.name, **part.values), 1.0)

    def _to_more_rows(self, gene: Gene) -> Iterator[Step]:
        """A full step, and a half one in case the time allows no more."""
        (part,) = gene.members
        values = part.values
        n_rows = values.pop(SAMPLE_ROWS, None)
        if n_rows is None:
            return
        n_table_rows, n_features = self._evaluator.all_rows.data.shape
        max_rows = max_training_rows(part.name, n_features)
        for factor in (_ROWS_FACTOR, _ROWS_FACTOR // 2):
            wanted = factor * n_rows
            if wanted >= _NEARLY_ALL_SHARE * self._n_fold_rows and n_table_rows <= max_rows:
                step = Step(gene._with_values(values), (self._n_fold_rows / n_rows) ** _ROWS_POWER)
            elif wanted <= min(max_rows, self._n_fold_rows):
                step = Step(gene._with_values(values | {SAMPLE_ROWS: wanted}), factor**_ROWS_POWER)
            else:
                continue
            if self.has_proposed(step.gene):
                return
            yield step


def _best_of_each_kind(blend: QuickBlend) -> list[tuple[Candidate, float]]:
    """The member with the lowest loss of each learner, with that learner's whole weight."""
    best: dict[str, Candidate] = {}
    weights: dict[str, float] = {}
    for member, weight in zip(blend.members, blend.weights, strict=True):
        weights[member.kind] = weights.get(member.kind, 0.0) + weight
        if member.kind not in best or member.loss < best[member.kind].loss:
            best[member.kind] = member
    heaviest_first = sorted(best, key=lambda kind: -weights[kind])
    return [(best[kind], weights[kind]) for kind in heaviest_first]


def _more_boosting(values: Values, n_rows: int) -> Iterator[tuple[Values, float]]:
    """Larger trees, the mean of the inner folds' models, and slower learning."""
    leaves = min(_LEAVES_FACTOR * values["leaves"], _MAX_LEAVES, n_rows // _MIN_ROWS_PER_LEAF)
    if leaves >= 2 * values["leaves"]:
        yield {"leaves": leaves}, 1.8
    if "folds" not in values:
        yield {"folds": _AVERAGED_FOLDS}, 2.8
    if "subsample" not in values:
        rate = min(values["learning_rate"], _SLOW_LEARNING_RATE)
        slower = {"learning_rate": rate, "subsample": _SLOW_SUBSAMPLE}
        yield slower, values["learning_rate"] / rate


def _more_iterations(values: Values, n_rows: int) -> Iterator[tuple[Values, float]]:
    """A network's solver stops early by default, long before it has learnt a smooth function."""
    higher = [count for count in _ITERATIONS if count > values.get("iterations", 0)]
    if higher:
        yield {"iterations": higher[0]}, 4.0


#: By learner, what gives the changes of its values, each with its factor of the time.
_EFFORT_BY_LEARNER: dict[str, Callable[[Values, int], Iterator[tuple[Values, float]]]] = {
    "lightgbm": _more_boosting,
    "log_lightgbm": _more_boosting,
    "network": _more_iterations,
}

"""TPOT 1's search spaces, made from the same grids that TPOT 0.12 is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import FunctionTransformer

from fspl_tpot.export.source import defaults, settings
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.grids import Config, operator_class
from fspl_tpot.tpot_plugin.steps import Steps, describe, starts_with_selection

_tpot = import_tpot()
_pipelines, _nodes = _tpot.search_spaces.pipelines, _tpot.search_spaces.nodes
_MAX_TRANSFORMERS, _VOTE_ODDS = 2, 2


class _Shared:
    """TPOT copies an individual with its whole space, which takes longer than a small fit."""

    def __deepcopy__(self, _: Any) -> Any:
        return self


class _Node(_Shared, _nodes.EstimatorNode):  # type: ignore[name-defined]
    pass


@dataclass(frozen=True, eq=False)
class _Decoder(_Shared):
    """ConfigSpace holds the values' written forms, because it returns others as numpy types."""

    values: dict[str, dict[str, Any]]
    constants: dict[str, Any]

    def __call__(self, written: dict[str, str]) -> dict[str, Any]:
        chosen = {name: self.values[name][text] for name, text in written.items()}
        return {name: clone(v, safe=False) for name, v in (self.constants | chosen).items()}


def grid_node(kind: type, grid: dict[str, Any], seed: int | None) -> Any:
    """An operator whose parameters evolve on a grid."""
    values = {name: {describe([value]): value for value in grid[name]} for name in grid}
    space = import_module("ConfigSpace").ConfigurationSpace({n: list(v) for n, v in values.items()})
    seeded = {"random_state": seed} if seed is not None and "random_state" in defaults(kind) else {}
    return _Node(kind, space if grid else {}, _Decoder(values, seeded))


def fixed_node(step: Any) -> Any:
    """An operator with one setting of its parameters."""
    return _Node(type(step), settings(step))


def no_step() -> Any:
    """Leaves the table as it is. A pipeline that ends in TPOT's own never counts as fitted."""
    return _Node(FunctionTransformer, {})


def choice(spaces: Sequence[Any]) -> Any:
    """Any one of ``spaces``."""
    return _pipelines.ChoicePipeline(list(spaces))


def sequence(*spaces: Any) -> Any:
    """Each of ``spaces`` in turn."""
    return _pipelines.SequentialPipeline(list(spaces))


class LinearSpace:
    """Three slots: one of the ``first`` nodes, a few transformers, and a predictor."""

    def __init__(self, first: Sequence[Any], config: Config, seed: int | None) -> None:
        kinds = {operator_class(path): grid for path, grid in config.items()}
        self.nodes = {kind: grid_node(kind, grid, seed) for kind, grid in kinds.items()}
        predicts = ClassifierMixin | RegressorMixin
        predictors = [node for kind, node in self.nodes.items() if issubclass(kind, predicts)]
        # TPOT draws all predictors alike, and few match a vote of ours. So that is listed often.
        votes = [n for kind, n in self.nodes.items() if kind in (VotingLearner, AveragingLearner)]
        predictors += votes * (_VOTE_ODDS * len(predictors))
        transformers = [
            node
            for kind, node in self.nodes.items()
            if not issubclass(kind, predicts | BaseSelector)
        ]
        # More often than not, no transformer is the best one.
        self.transformer = choice([*transformers, *[no_step()] * max(2 * len(transformers), 1)])
        middle = _pipelines.DynamicLinearPipeline(self.transformer, _MAX_TRANSFORMERS)
        self.space = sequence(choice(first), middle, choice(predictors))

    def from_template(self, template: str) -> Any:
        """The space that a ``template`` of TPOT 0.12 describes."""
        slots = []
        for step in template.split("-"):
            nodes = [n for kind, n in self.nodes.items() if step in (kind.__name__, _role(kind))]
            if not nodes:
                raise ValueError(f"The template's step {step!r} is none of the operators.")
            slots.append(choice(nodes))
        return sequence(*slots)

    def individual(self, steps: Steps, rng: np.random.Generator) -> Any:
        """A seed. It is drawn from this space and overwritten, or it could never breed."""
        individual, selects = self.space.generate(rng), starts_with_selection(steps)
        first, middle, last = individual.pipeline
        first.node = (fixed_node(steps[0]) if selects else no_step()).generate(rng)
        nodes = [self._placed(step, rng) for step in steps[selects:-1]] or [no_step().generate(rng)]
        middle.pipeline = [self.transformer.generate(rng) for _ in nodes]
        for slot, node in zip(middle.pipeline, nodes, strict=True):
            slot.node = node
        last.node = self._placed(steps[-1], rng)
        return individual

    def _placed(self, step: Any, rng: np.random.Generator) -> Any:
        node, given = self.nodes[type(step)].generate(rng), step.get_params(deep=False)
        node.hyperparameters = {name: describe([given.get(name)]) for name in node.hyperparameters}
        return node


def _role(kind: type) -> str:
    roles = {ClassifierMixin: "Classifier", RegressorMixin: "Regressor", SelectorMixin: "Selector"}
    return next((role for mixin, role in roles.items() if issubclass(kind, mixin)), "Transformer")

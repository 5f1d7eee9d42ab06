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
_pipelines = _tpot.search_spaces.pipelines
_nodes = _tpot.search_spaces.nodes
#: The most transformers between the first step and the predictor.
_MAX_TRANSFORMERS = 2
#: The odds that TPOT draws a vote of ours, against all other predictors. Few of those are as good.
_VOTE_ODDS = 2
#: The odds that a transformer's slot stays empty, which more often than not is best.
_EMPTY_SLOT_ODDS = 2
#: What a template calls the operators of each kind. All others are a "Transformer".
_ROLES = {ClassifierMixin: "Classifier", RegressorMixin: "Regressor", SelectorMixin: "Selector"}


class _Shared:
    """TPOT copies an individual with its whole space, which takes longer than a small fit."""

    def __deepcopy__(self, _: Any) -> Any:
        return self


class _Node(_Shared, _nodes.EstimatorNode):  # type: ignore[name-defined]
    """One operator and the values that its parameters may take."""


@dataclass(frozen=True, eq=False)
class _Decoder(_Shared):
    """Turns the written forms that TPOT draws back into the values of an operator's parameters.

    ConfigSpace is given text, because it would return other values as numpy types.
    """

    #: For each parameter, its values by their written forms.
    values: dict[str, dict[str, Any]]
    #: The parameters that do not evolve.
    constants: dict[str, Any]

    def __call__(self, written: dict[str, str]) -> dict[str, Any]:
        chosen = {name: self.values[name][text] for name, text in written.items()}
        parameters = self.constants | chosen
        return {name: clone(value, safe=False) for name, value in parameters.items()}


def grid_node(kind: type, grid: dict[str, Any], seed: int | None) -> Any:
    """An operator whose parameters evolve on a grid."""
    values = {}
    for name, options in grid.items():
        values[name] = {describe([value]): value for value in options}
    constants = {}
    if seed is not None and "random_state" in defaults(kind):
        constants["random_state"] = seed
    space = {}
    if grid:
        written = {name: list(by_text) for name, by_text in values.items()}
        space = import_module("ConfigSpace").ConfigurationSpace(written)
    return _Node(kind, space, _Decoder(values, constants))


def fixed_node(step: Any) -> Any:
    """An operator with one setting of its parameters."""
    return _Node(type(step), settings(step))


def no_step() -> Any:
    """Leaves the table as it is. TPOT's own ``Passthrough`` would never count as fitted."""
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
        self.transformer = self._any_transformer()
        middle = _pipelines.DynamicLinearPipeline(self.transformer, _MAX_TRANSFORMERS)
        self.space = sequence(choice(first), middle, self._any_predictor())

    def _any_predictor(self) -> Any:
        """TPOT draws all entries of a choice alike, so a vote of ours is listed many times."""
        predictors = [node for kind, node in self.nodes.items() if _is_predictor(kind)]
        votes = [
            node for kind, node in self.nodes.items() if kind in (VotingLearner, AveragingLearner)
        ]
        n_repeats = _VOTE_ODDS * len(predictors)
        return choice(predictors + votes * n_repeats)

    def _any_transformer(self) -> Any:
        transformers = [
            node
            for kind, node in self.nodes.items()
            if not _is_predictor(kind) and not issubclass(kind, BaseSelector)
        ]
        n_empty = max(_EMPTY_SLOT_ODDS * len(transformers), 1)
        return choice(transformers + [no_step()] * n_empty)

    def from_template(self, template: str) -> Any:
        """The space that a ``template`` of TPOT 0.12 describes."""
        slots = []
        for step in template.split("-"):
            nodes = [
                node for kind, node in self.nodes.items() if step in (kind.__name__, _role(kind))
            ]
            if not nodes:
                raise ValueError(f"The template's step {step!r} is none of the operators.")
            slots.append(choice(nodes))
        return sequence(*slots)

    def individual(self, steps: Steps, rng: np.random.Generator) -> Any:
        """A seed. It is drawn from this space and overwritten, or it could never breed."""
        individual = self.space.generate(rng)
        first, middle, last = individual.pipeline
        if starts_with_selection(steps):
            first.node = fixed_node(steps[0]).generate(rng)
            transformers = steps[1:-1]
        else:
            first.node = no_step().generate(rng)
            transformers = steps[:-1]
        middle.pipeline = self._transformer_slots(transformers, rng)
        last.node = self._node_of(steps[-1], rng)
        return individual

    def _transformer_slots(self, transformers: Steps, rng: np.random.Generator) -> list[Any]:
        """A slot for each transformer, or one empty slot if there is none."""
        nodes = [self._node_of(step, rng) for step in transformers]
        if not nodes:
            nodes.append(no_step().generate(rng))
        slots = []
        for node in nodes:
            slot = self.transformer.generate(rng)
            slot.node = node
            slots.append(slot)
        return slots

    def _node_of(self, step: Any, rng: np.random.Generator) -> Any:
        """A node of this space, with the parameters of ``step``."""
        node = self.nodes[type(step)].generate(rng)
        given = step.get_params(deep=False)
        node.hyperparameters = {name: describe([given.get(name)]) for name in node.hyperparameters}
        return node


def _is_predictor(kind: type) -> bool:
    return issubclass(kind, ClassifierMixin | RegressorMixin)


def _role(kind: type) -> str:
    for mixin, role in _ROLES.items():
        if issubclass(kind, mixin):
            return role
    return "Transformer"

"""A pipeline as a plain list of unfitted steps, which is what both generations are given."""

from typing import Any, TypeAlias

from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.selection.base import BaseSelector

Steps: TypeAlias = list[Any]


def steps_of(estimator: Any) -> Steps:
    """The steps in order, without nesting and without TPOT 1's fillers for empty slots."""
    if type(estimator) is Pipeline:
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    if estimator is None or estimator == "passthrough" or _is(estimator, "Passthrough"):
        return []
    if type(estimator) is FunctionTransformer and estimator.func is None:
        return []
    if type(estimator) is FeatureUnion and not estimator.transformer_weights:
        members = [m for _, m in estimator.transformer_list if not _is(m, "SkipTransformer")]
        if len(members) == 1:
            return steps_of(members[0])
        return [make_union(*members)]
    return [estimator]


def seeded_pipeline(steps: Steps, seed: int) -> Pipeline:
    """A pipeline of copies, with ``seed`` wherever there is a ``random_state``."""
    pipeline = make_pipeline(*map(clone, steps))
    return set_everywhere(pipeline, "random_state", seed)


def starts_with_selection(steps: Steps) -> bool:
    """Whether the first step is one of our selectors."""
    return isinstance(steps[0], BaseSelector)


def _is(step: Any, name: str) -> bool:
    return type(step).__name__ == name and type(step).__module__.startswith("tpot.")

"""A pipeline as a plain list of unfitted steps, which is what both generations are given."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from sklearn.base import clone, is_regressor
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from fspl_tpot.export.source import Source
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.merged_selector import MergedFilterSelector
from fspl_tpot.selection.used_features import is_identity

Steps: TypeAlias = list[Any]


def steps_of(estimator: Any) -> Steps:
    """The steps in order, without nesting and without TPOT 1's fillers for empty slots."""
    if type(estimator) is Pipeline:
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    if is_identity(estimator) or _is_tpots(estimator, "Passthrough"):
        return []
    if type(estimator) is FeatureUnion and not estimator.transformer_weights:
        branches = [
            branch
            for _, branch in estimator.transformer_list
            if not _is_tpots(branch, "SkipTransformer")
        ]
        if len(branches) == 1:
            return steps_of(branches[0])
        return [make_union(*branches)]
    return [estimator]


def seeded_pipeline(steps: Steps, seed: int, required: Sequence[int] = ()) -> Pipeline:
    """A pipeline of copies, with ``seed`` wherever there is a ``random_state``.

    The ``required`` columns also reach the predictor as they are, past whatever selects.
    """
    transformers = [clone(step) for step in steps[:-1]]
    predictor = clone(steps[-1])
    positions = list(required)
    if positions and transformers:
        bypass = _bypass(positions, continuous=is_regressor(predictor))
        transformers = [make_union(bypass, make_pipeline(*transformers))]
        positions = list(range(len(positions)))  # The union returns the bypass's columns first.
    if positions and isinstance(predictor, VotingLearner | AveragingLearner):
        predictor.set_params(always_keep=positions)
    transformers = [_with_fitted_ends(step) for step in transformers]
    return set_everywhere(make_pipeline(*transformers, predictor), "random_state", seed)


def _bypass(required: list[int], *, continuous: bool) -> MergedFilterSelector:
    """A selector of the required columns. They count towards ``keep``, so it adds no other."""
    return MergedFilterSelector(
        filters="variance", keep=1, always_keep=required, continuous=continuous
    )


def _with_fitted_ends(step: Any) -> Any:
    """End each inner pipeline in a step that does nothing, and always counts as fitted.

    A pipeline counts as fitted only if its last step does, and TPOT's own steps never say so.
    """
    if type(step) is Pipeline:
        inner_steps = [_with_fitted_ends(inner) for inner in steps_of(step)]
        return make_pipeline(*inner_steps, FunctionTransformer())
    if type(step) is FeatureUnion:
        step.transformer_list = [
            (name, _with_fitted_ends(branch)) for name, branch in step.transformer_list
        ]
    return step


def describe(steps: Sequence[Any]) -> str:
    """A pipeline in one line. The seed and the task are the same throughout a search."""
    source = Source(portable=False, hide=["random_state", "task"])
    return " -> ".join(source.write(step) for step in steps)


def starts_with_selection(steps: Steps) -> bool:
    """Whether the first step is one of our selectors."""
    return isinstance(steps[0], BaseSelector)


def _is_tpots(step: Any, class_name: str) -> bool:
    """Whether a step is of a class of TPOT's. It goes by name, so that TPOT is not imported."""
    kind = type(step)
    return kind.__name__ == class_name and kind.__module__.startswith("tpot.")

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
    if is_identity(estimator) or _is(estimator, "Passthrough"):
        return []
    if type(estimator) is FeatureUnion and not estimator.transformer_weights:
        members = [m for _, m in estimator.transformer_list if not _is(m, "SkipTransformer")]
        if len(members) == 1:
            return steps_of(members[0])
        return [make_union(*members)]
    return [estimator]


def seeded_pipeline(steps: Steps, seed: int, required: Sequence[int] = ()) -> Pipeline:
    """A pipeline of copies, with ``seed`` wherever there is a ``random_state``.

    The ``required`` columns also reach the predictor as they are, past whatever selects.
    """
    *first, last = map(clone, steps)
    if first and len(required):
        bypass = MergedFilterSelector(filters="variance", keep=1, always_keep=list(required))
        bypass.set_params(continuous=is_regressor(last))
        first = [make_union(bypass, make_pipeline(*first))]
        required = range(len(required))
    if len(required) and isinstance(last, VotingLearner | AveragingLearner):
        last.set_params(always_keep=list(required))
    return set_everywhere(make_pipeline(*map(_closed, first), last), "random_state", seed)


def _closed(step: Any) -> Any:
    """A branch counts as fitted only if its last step does, and TPOT's own steps never say so."""
    if type(step) is FeatureUnion:
        step.transformer_list = [(name, _closed(one)) for name, one in step.transformer_list]
    elif type(step) is Pipeline:
        return make_pipeline(*map(_closed, steps_of(step)), FunctionTransformer())
    return step


def describe(steps: Sequence[Any]) -> str:
    """A pipeline in one line. The seed and the task are the same throughout a search."""
    source = Source(portable=False, hide=["random_state", "task"])
    return " -> ".join(source.write(step) for step in steps)


def starts_with_selection(steps: Steps) -> bool:
    """Whether the first step is one of our selectors."""
    return isinstance(steps[0], BaseSelector)


def _is(step: Any, name: str) -> bool:
    return type(step).__name__ == name and type(step).__module__.startswith("tpot.")

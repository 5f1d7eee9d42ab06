"""The pipelines that a warm start puts into TPOT's first population."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.automl.grids import MAX_KERNEL_ROWS
from fspl_tpot.automl.source import Source, describe
from fspl_tpot.automl.steps import Steps, steps_of
from fspl_tpot.estimators.search import FSPLSearch
from fspl_tpot.evolution.learners import LEARNERS, Learner
from fspl_tpot.evolution.voting import VotingLearner
from fspl_tpot.selection.models import EmbeddedClassifier
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE

_GENES = 3


def recommended_seeds(
    specs: Sequence[PipelineSpec], shape: tuple[int, int], *, constrained: bool
) -> list[Steps]:
    """The shortlist with classifiers that suit it, the most promising first.

    The very first is the recommendation itself, which is quick. Votes follow, because few single
    classifiers match them. An embedded method keeps fewer columns than a forest can use, so
    unless ``constrained``, two seeds have a filter alone, and one has no selection at all.
    """
    n_rows, n_columns = shape
    sparse_vote, tree_vote = "extra_trees+svc", "boosting+extra_trees+linear"
    smooth_vote = "extra_trees+kernel_svc+linear" if n_rows <= MAX_KERNEL_ROWS else tree_vote

    def seed(spec: PipelineSpec, learners: str) -> Steps:
        return [spec.to_selector(), VotingLearner(learners)]

    first = specs[0]
    own_model = "svc" if first.embedded == NONE else first.embedded
    seeds = [[first.to_selector(), EmbeddedClassifier(own_model)]]
    if not constrained:
        mild = PipelineSpec("fisher", NONE, 0.25 if n_columns >= 400 else 0.5)
        seeds += [[VotingLearner(sparse_vote)], seed(mild, sparse_vote), seed(mild, smooth_vote)]
    seeds += [seed(spec, tree_vote if spec.embedded == "tree" else sparse_vote) for spec in specs]
    return seeds + [seed(spec, smooth_vote) for spec in specs]


def gene_seeds(search: FSPLSearch | None) -> list[Steps]:
    """The best three genes of a fitted search, as far as they are made of built-in learners."""
    if search is None:
        return []
    if not isinstance(search, FSPLSearch):
        raise TypeError(f"search must be a fitted FSPLSearch, got {search!r}.")
    check_is_fitted(search, msg="search must be a fitted FSPLSearch. Call its fit first.")
    # By their text, because clone and pickle copy the built-in learners too.
    own = {
        name
        for name, learner in (search.learners or {}).items()
        if name not in LEARNERS or _text(learner) != _text(LEARNERS[name])
    }
    seeds = []
    for gene in search.hall_of_fame_[:_GENES]:
        if own.isdisjoint(part.name for part in gene.members):
            seeds.append(steps_of(gene.to_tpot_pipeline()))
        else:
            warnings.warn(f"TPOT goes on without {gene}: a learner is your own.", stacklevel=3)
    return seeds


def _text(learner: Learner) -> str:
    usual = {name: kind.default for name, kind in learner.parameters.items()}
    return describe([learner.build(usual, outputs=0, seed=0)])


def own_seeds(seeds: Any) -> list[Steps]:
    """A user's pipelines, checked."""
    if seeds is None:
        return []
    if not isinstance(seeds, list | tuple):
        raise TypeError(f"seeds must be a list of scikit-learn pipelines, got {seeds!r}.")
    checked = []
    for position, seed in enumerate(seeds):
        try:
            checked.append(_expressible(steps_of(seed)))
        except ValueError as error:
            raise ValueError(f"seeds[{position}] cannot be given to TPOT. {error}") from None
    return checked


def _expressible(steps: Steps) -> Steps:
    for step in steps:
        if isinstance(step, type) or not hasattr(step, "get_params"):
            raise ValueError(f"{step!r} is not an instance of a scikit-learn estimator.")
        for part in (step, *step.get_params().values()):
            if isinstance(part, ColumnTransformer):
                raise ValueError(
                    "A ColumnTransformer picks columns, and TPOT sees them encoded and without "
                    "names. Leave it out: categories and gaps are encoded for you."
                )
            if isinstance(getattr(part, "class_weight", None), dict):
                raise ValueError(
                    'Inside TPOT the classes are numbered. Use class_weight="balanced", not a dict.'
                )
        Source(hide=["random_state"]).write(step)
    if not steps or not is_classifier(steps[-1]):
        raise ValueError(f"Its last step must be a classifier, and is {describe(steps[-1:])!r}.")
    for step in steps[:-1]:
        if not hasattr(step, "transform"):
            raise ValueError(
                f"{describe([step])} comes before the last step, and cannot transform."
            )
    return list(map(clone, steps))

"""The pipelines that a warm start puts into TPOT's first population."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.export.source import Source, describe
from fspl_tpot.learners.catalogue import LEARNERS, suitable_learners
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner
from fspl_tpot.search.estimators import FSPLSearch, FSPLSearchRegressor, GeneSearch
from fspl_tpot.selection.merged_selector import MAX_SLOW_VOTER_CELLS, SLOW_VOTERS
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tpot_plugin.grids import VOTES, suits_kernels
from fspl_tpot.tpot_plugin.steps import Steps, steps_of

_GENES = 3
_VOTE_SIZES = (2, 5)


def recommended_seeds(
    specs: Sequence[PipelineSpec], portfolio: Sequence[Gene], shape: tuple[int, int]
) -> list[Steps]:
    """The shortlist with models that suit it, and the portfolio; the most promising first.

    The very first is the recommendation itself, which is quick. Votes follow, because few single
    models match them.
    """
    first = specs[0]
    vote = AveragingLearner if first.task == REGRESSION else VotingLearner
    sparse_vote, tree_vote, _, smooth_vote, _ = VOTES[first.task]
    smooth_vote = smooth_vote if suits_kernels(*shape) else tree_vote
    suited = [tree_vote if spec.embedded == "tree" else sparse_vote for spec in specs]
    return [
        [first.to_selector(), first.to_model()],
        *_portfolio_votes(portfolio, shape, first.task),
        *([spec.to_selector(), vote(names)] for spec, names in zip(specs, suited, strict=True)),
        *([spec.to_selector(), vote(smooth_vote)] for spec in specs),
    ]


def _portfolio_votes(portfolio: Sequence[Gene], shape: tuple[int, int], task: str) -> list[Steps]:
    """A small and a large vote among its first learners: alone, and after its first selection."""
    suitable = suitable_learners(LEARNERS, shape, task)
    learners: dict[str, Part] = {}
    for gene in portfolio:
        if (learner := gene.members[0]).name in suitable:
            learners.setdefault(learner.name, learner)
    too_slow = SLOW_VOTERS if shape[0] * shape[1] > MAX_SLOW_VOTER_CELLS else ()
    selecting = [g for g in portfolio if g.voters[0][1] < 1 and g.voters[0][0] not in too_slow][:1]
    seeds = []
    for size in _VOTE_SIZES if learners else ():
        members, vote = tuple(learners.values()), Part.of("soft", size=size)
        pipelines = [
            replace(gene, learners=members, vote=vote).to_tpot_pipeline(
                outputs=int(task == REGRESSION)
            )
            for gene in (portfolio[0], *selecting)
        ]
        seeds += [steps_of(pipelines[0])[1:], *map(steps_of, pipelines[1:])]
    return seeds


def gene_seeds(search: GeneSearch | None, task: str) -> list[Steps]:
    """The best three genes of a fitted search, as far as they are made of built-in learners."""
    if search is None:
        return []
    kind = FSPLSearchRegressor if task == REGRESSION else FSPLSearch
    if not isinstance(search, kind):
        raise TypeError(f"search must be a fitted {kind.__name__}, got {search!r}.")
    check_is_fitted(search, msg="search must be a fitted %(name)s. Call its fit first.")
    outputs = int(task == REGRESSION)
    own = search._own_learners()
    seeds = []
    for gene in search.hall_of_fame_[:_GENES]:
        if own.isdisjoint(part.name for part in gene.members):
            seeds.append(steps_of(gene.to_tpot_pipeline(outputs=outputs)))
        else:
            warnings.warn(f"TPOT goes on without {gene}: a learner is your own.", stacklevel=3)
    return seeds


def own_seeds(seeds: Any, task: str) -> list[Steps]:
    """A user's pipelines, checked."""
    if seeds is None:
        return []
    if not isinstance(seeds, list | tuple):
        raise TypeError(f"seeds must be a list of scikit-learn pipelines, got {seeds!r}.")
    checked = []
    for position, seed in enumerate(seeds):
        try:
            checked.append(expressible(steps_of(seed), task))
        except ValueError as error:
            raise ValueError(f"seeds[{position}] cannot be given to TPOT. {error}") from None
    return checked


def expressible(steps: Steps, task: str) -> Steps:
    """Copies of the steps, or a ``ValueError`` that says why TPOT cannot take them."""
    for step in steps:
        if isinstance(step, type) or not hasattr(step, "get_params"):
            raise ValueError(f"{step!r} is not an instance of a scikit-learn estimator.")
        for part in (step, *step.get_params().values()):
            if isinstance(part, ColumnTransformer):
                raise ValueError(
                    "A ColumnTransformer picks columns, and TPOT sees them encoded and without "
                    "names. Leave it out: categories and missing values are encoded for you."
                )
            if isinstance(getattr(part, "class_weight", None), dict):
                raise ValueError(
                    'Inside TPOT the classes are numbered. Use class_weight="balanced", not a dict.'
                )
        Source(hide=["random_state"]).write(step)
    kind, is_one = (
        ("regressor", is_regressor) if task == REGRESSION else ("classifier", is_classifier)
    )
    if not steps or not is_one(steps[-1]):
        raise ValueError(f"Its last step must be a {kind}, and is {describe(steps[-1:])!r}.")
    for step in steps[:-1]:
        if not hasattr(step, "transform"):
            raise ValueError(
                f"{describe([step])} comes before the last step, and cannot transform."
            )
    return list(map(clone, steps))

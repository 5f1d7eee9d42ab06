"""The pipelines that a warm start puts into TPOT's first population."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.export.source import Source, describe
from fspl_tpot.learners.gene import Gene
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner, write_member
from fspl_tpot.search.estimators import FSPLSearch, FSPLSearchRegressor, GeneSearch
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tpot_plugin.steps import Steps, steps_of

_GENES = 3
#: The votes that TPOT draws from have this many of the portfolio's first learners.
_VOTE_SIZES = (2, 3, 4)
#: These fit a large table several times as fast as a forest, a kernel or a network does.
_QUICK = ("lightgbm", "linear", "ridge")


def vote_of(genes: Sequence[Gene], task: str, weights: Any = None, powers: Any = None) -> Any:
    """Genes of one filter and one learner each, as one operator."""
    members = []
    for place, gene in enumerate(genes):
        ((filter, keep),), (part,) = gene.voters, gene.members
        settings: dict[str, Any] = {"filter": filter, "keep": keep} if keep < 1 else {}
        if len(genes) > 1:
            settings |= {"power": powers[place]} if powers else {}
            settings |= {"weight": weights[place]} if weights else {}
        members.append(write_member(part.name, part.values | settings))
    return (AveragingLearner if task == REGRESSION else VotingLearner)("+".join(members))


def portfolio_votes(portfolio: Sequence[Gene], task: str) -> list[str]:
    """The ``learners`` of a few votes among the portfolio's first kinds of learner."""
    kinds: dict[str, Gene] = {}
    for gene in portfolio:
        (part,) = gene.members
        kinds.setdefault(
            part.name.removeprefix("rank_"), Gene.simple("fisher", 1.0, part.name, **part.values)
        )
    first = list(kinds.values())
    return list(dict.fromkeys(vote_of(first[:size], task).learners for size in _VOTE_SIZES))


def quick_votes(portfolio: Sequence[Gene], task: str) -> list[str]:
    """The ``learners`` of the portfolio's quick models, each alone and all in one vote."""
    quick = [g for g in portfolio if g.voters[0][1] == 1 and g.members[0].name in _QUICK]
    return [vote_of(genes, task).learners for genes in [*([gene] for gene in quick), quick]]


def recommended_seeds(specs: Sequence[PipelineSpec], votes: Sequence[str]) -> list[Steps]:
    """The recommendation itself, and then each selection of the shortlist before a vote."""
    kind = AveragingLearner if specs[0].task == REGRESSION else VotingLearner
    with_votes = ([spec.to_selector(), kind(learners)] for learners in votes[:2] for spec in specs)
    return [[specs[0].to_selector(), specs[0].to_model()], *with_votes]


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
        if isinstance(step, VotingLearner | AveragingLearner) and step.always_keep is not None:
            raise ValueError("TPOT sees the features encoded. Give always_keep to the search.")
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

"""The pipelines that a warm start puts into TPOT's first population."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.target import REGRESSION
from fspl_tpot.export.source import Source
from fspl_tpot.learners.catalogue import LEARNERS, is_built_in
from fspl_tpot.learners.ensemble_selection import ModelRecipe
from fspl_tpot.learners.gene import Gene
from fspl_tpot.learners.voting import AveragingLearner, VotingLearner, write_member
from fspl_tpot.search.estimators import FSPLSearch, FSPLSearchRegressor, GeneSearch
from fspl_tpot.search.recipes import gene_recipe
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.tpot_plugin.recipes import Proposal
from fspl_tpot.tpot_plugin.steps import Steps, describe, steps_of

#: TPOT's operators see no missing values, so this filter could not tell features apart.
FILTERS_NOT_OFFERED = ("missing",)
#: This many of a fitted search's best genes become seeds.
_BEST_GENES = 3
#: The votes that TPOT draws from have this many of the portfolio's first learners.
_VOTE_SIZES = (2, 3, 4)
#: These fit a large table several times as fast as a forest, a kernel or a network does.
_QUICK_LEARNERS = ("lightgbm", "linear", "ridge")


def genes_as_proposal(model: ModelRecipe, task: str) -> Proposal:
    """A weighted vote of genes, each of one filter and one learner, as one operator.

    The operator has no threshold and no last calibration, so the genes go without them too.
    """
    if len(model.members) == 1:
        operator = _vote_class(task)(_as_text(model.members[0].gene))
        return Proposal([operator], ModelRecipe(model.members, {}))
    weights = model.parameters["weights"]
    powers = model.parameters.get("member_powers", [1.0] * len(weights))
    written = [
        _as_text(member.gene, power=power, weight=weight)
        for member, power, weight in zip(model.members, powers, weights, strict=True)
    ]
    genes = ModelRecipe(model.members, {"weights": weights, "member_powers": powers})
    return Proposal([_vote_class(task)("+".join(written))], genes)


def portfolio_votes(portfolio: Sequence[Gene]) -> list[str]:
    """Values for a vote's ``learners`` parameter: the portfolio's first 2, 3 and 4 kinds."""
    by_kind: dict[str, Gene] = {}
    for gene in portfolio:
        (part,) = gene.members
        on_all_features = Gene.simple("fisher", 1.0, part.name, **part.values)
        by_kind.setdefault(part.name.removeprefix("rank_"), on_all_features)
    genes = list(by_kind.values())
    return list(dict.fromkeys(_equal_vote(genes[:size]) for size in _VOTE_SIZES))


def quick_votes(portfolio: Sequence[Gene]) -> list[str]:
    """Values for a vote's ``learners`` parameter: each quick gene alone, and all together."""
    quick = []
    for gene in portfolio:
        ((_, keep),) = gene.voters
        if keep == 1 and gene.members[0].name in _QUICK_LEARNERS:
            quick.append(gene)
    return [*map(_as_text, quick), _equal_vote(quick)]


def _as_text(gene: Gene, **settings: float) -> str:
    """A gene of one filter and one learner, as a member in the ``learners`` of a vote."""
    ((filter, keep),) = gene.voters
    (part,) = gene.members
    values = part.values
    if keep < 1:
        values |= {"filter": filter, "keep": keep}
    return write_member(part.name, values | settings)


def _equal_vote(genes: Sequence[Gene]) -> str:
    return "+".join(_as_text(gene) for gene in genes)


def _vote_class(task: str) -> Any:
    return AveragingLearner if task == REGRESSION else VotingLearner


def recommended_seeds(specs: Sequence[PipelineSpec], votes: Sequence[str]) -> list[Proposal]:
    """The recommendation itself, and then each selection of the shortlist before a vote."""
    best = specs[0]
    seeds = [Proposal([best.to_selector(), best.to_model()])]
    for learners in votes[:2]:
        for spec in specs:
            seeds.append(Proposal([spec.to_selector(), _vote_class(best.task)(learners)]))
    return seeds


def gene_seeds(search: GeneSearch | None, task: str) -> list[Proposal]:
    """The best three genes of a fitted search, as far as they are made of built-in learners."""
    if search is None:
        return []
    kind = FSPLSearchRegressor if task == REGRESSION else FSPLSearch
    if not isinstance(search, kind):
        raise TypeError(f"search must be a fitted {kind.__name__}, got {search!r}.")
    check_is_fitted(search, msg="search must be a fitted %(name)s. Call its fit first.")
    outputs = 1 if task == REGRESSION else 0
    learners = search.learners or LEARNERS
    seeds = []
    for gene in search.hall_of_fame_[:_BEST_GENES]:
        if all(is_built_in(part.name, learners[part.name]) for part in gene.members):
            steps = steps_of(gene.to_tpot_pipeline(outputs=outputs))
            seeds.append(Proposal(steps, gene_recipe(gene, LEARNERS)))
        else:
            warnings.warn(f"TPOT goes on without {gene}: a learner is your own.", stacklevel=3)
    return seeds


def own_seeds(seeds: Any, task: str) -> list[Proposal]:
    """A user's pipelines, checked."""
    if seeds is None:
        return []
    if not isinstance(seeds, list | tuple):
        raise TypeError(f"seeds must be a list of scikit-learn pipelines, got {seeds!r}.")
    checked = []
    for position, seed in enumerate(seeds):
        try:
            checked.append(Proposal(checked_steps(steps_of(seed), task)))
        except ValueError as error:
            raise ValueError(f"seeds[{position}] cannot be given to TPOT. {error}") from None
    return checked


def checked_steps(steps: Steps, task: str) -> Steps:
    """Copies of the steps, or a ``ValueError`` that says why TPOT cannot take them."""
    for step in steps:
        _check_step(step)
    kind = "regressor" if task == REGRESSION else "classifier"
    is_of_kind = is_regressor if task == REGRESSION else is_classifier
    if not steps or not is_of_kind(steps[-1]):
        raise ValueError(f"Its last step must be a {kind}, and is {describe(steps[-1:])!r}.")
    for step in steps[:-1]:
        if not hasattr(step, "transform"):
            raise ValueError(
                f"{describe([step])} comes before the last step, and cannot transform."
            )
    return [clone(step) for step in steps]


def _check_step(step: Any) -> None:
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
    Source(hide=["random_state"]).write(step)  # This refuses what cannot be written as code.

"""What a search knows of a model before it is fitted: how to make each of its members."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from sklearn.pipeline import Pipeline

from fspl_tpot.data.target import Target
from fspl_tpot.learners.catalogue import SAMPLE_ROWS, Learner, is_built_in
from fspl_tpot.learners.ensemble_selection import ModelRecipe
from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime.identity import identity
from fspl_tpot.selection.cache import SelectionCache

#: Some filters, each with its ``keep``, and the name of what merges them.
Filters = tuple[tuple[tuple[str, float], ...], str]


class BuildOptions(NamedTuple):
    """What all members of one search are built with."""

    seed: int
    #: How the table is read: ``always_keep``, ``categorical`` and the like.
    table: Mapping[str, Any] = {}


class MemberRecipe(Protocol):
    """How to make one member. Its ``str`` is the text that users see."""

    @property
    def filters(self) -> Filters:
        """What selects its features."""

    @property
    def key(self) -> str:
        """Equal for recipes of one search that do the same with the same features."""

    def lasting_key(self, target: Target) -> str:
        """The same for a checkpoint, which a search with other learners may open."""

    @property
    def kind(self) -> str:
        """The kind of its learner. An ensemble considers only a few members of each kind."""

    @property
    def is_sampled(self) -> bool:
        """Whether it is fitted on the same number of rows, however many it is given."""

    def build(self, cache: SelectionCache, options: BuildOptions) -> Pipeline:
        """The unfitted member, for the rows of ``cache``."""


@dataclass(frozen=True, eq=False)
class GeneMember:
    """The recipe of a gene that has one learner."""

    gene: Gene
    learner: Learner

    def __str__(self) -> str:
        return str(self.gene)

    @property
    def filters(self) -> Filters:
        return self.gene.selection

    @property
    def key(self) -> str:
        (part,) = self.gene.members
        return f"{part} on categories" if self.learner.takes_categories else str(part)

    def lasting_key(self, target: Target) -> str:
        (part,) = self.gene.members
        if is_built_in(part.name, self.learner):
            return self.key
        # A user's learner can change and keep its name, and so can the function that makes it. So
        # it is known by the estimator that it makes.
        try:
            estimator = self.learner.build(part.values, outputs=_n_numbers(target), seed=0)
            return f"{self.key} {identity_digest(estimator)}"
        except Exception:
            # Its fit fails in the same way and reports why. No failure is stored under any key.
            return f"{self.key} cannot be built"

    @property
    def kind(self) -> str:
        return self.gene.members[0].name

    @property
    def is_sampled(self) -> bool:
        return SAMPLE_ROWS in self.gene.members[0].values

    def build(self, cache: SelectionCache, options: BuildOptions) -> Pipeline:
        outputs = _n_numbers(cache.target)
        return self.gene._member(self.learner, outputs, options.seed, options.table)


def _n_numbers(target: Target) -> int:
    """How many numbers a regressor predicts for each row. Zero stands for a classifier."""
    return target.n_outputs if target.is_regression else 0


def identity_digest(value: Any) -> str:
    """The ``identity`` of some estimators, as a short text."""
    return hashlib.sha256(repr(identity(value)).encode()).hexdigest()[:24]


def gene_recipe(gene: Gene, learners: Mapping[str, Learner]) -> ModelRecipe:
    """A gene as one member for each of its learners, and their vote."""
    members = [GeneMember(one, learners[one.members[0].name]) for one in gene._split()]
    return ModelRecipe(members, gene._vote_options)

"""A pipeline in the form that TPOT breeds from, and in the form that the evaluator scores."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.target import Target
from fspl_tpot.learners.ensemble_selection import ModelRecipe
from fspl_tpot.runtime.identity import identity
from fspl_tpot.search.recipes import BuildOptions, Filters, identity_digest
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.tpot_plugin.steps import Steps, describe, seeded_pipeline

#: Every recipe names its filters. This one keeps everything, since TPOT's steps do the selecting.
_ALL_FEATURES: Filters = ((("fisher", 1.0),), "vote")


class Proposal(NamedTuple):
    """A pipeline to be scored."""

    #: What TPOT sees of it, and breeds from.
    steps: Steps
    #: If it was written from genes, their recipe. It is then scored and fitted as those genes.
    genes: ModelRecipe | None = None

    @property
    def key(self) -> Hashable:
        return identity(self.steps)


@dataclass(frozen=True, eq=False)
class PipelineMember:
    """The recipe of one of TPOT's pipelines. It gets every column of the encoded table."""

    steps: Steps
    #: Whether the columns come in an order by content, or in the user's order.
    sort: bool

    def __str__(self) -> str:
        return describe(self.steps)

    @property
    def filters(self) -> Filters:
        return _ALL_FEATURES

    @cached_property
    def key(self) -> str:
        return identity_digest([self.steps, self.sort])

    def lasting_key(self, target: Target) -> str:
        return self.key

    @property
    def kind(self) -> str:
        return type(self.steps[-1]).__name__

    @property
    def is_sampled(self) -> bool:
        return False

    def build(self, cache: SelectionCache, options: BuildOptions) -> Pipeline:
        encoder = TableEncoder(task=cache.data.task, sort=self.sort, **options.table)
        features = cache.encoder(sort=self.sort).source_
        required = np.flatnonzero(np.isin(features, cache.data.required)).tolist()
        model = seeded_pipeline(self.steps, options.seed, required)
        return Pipeline([("encode", encoder.set_output(transform="default")), ("model", model)])

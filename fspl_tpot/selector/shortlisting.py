"""Which pipelines the selector cross-validates, and what their features cost."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from fspl_tpot.data.target import CLASSIFICATION
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import Recommendation, shortlist_for
from fspl_tpot.meta.training_data import DOUBLING_PRICE, FEATURE_PRICE
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import NONE, PERMUTATION, SharedSelections
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import effective_rows
from fspl_tpot.selector.sizes import shortlist_sizes

#: Features that failed the filter cost extra: for each doubling of their number on a table that is
#: all noise, and for their share of the selection if they show no signal even together.
_NOISE_DOUBLING_PRICE, _NOISE_SHARE_PRICE = 1.0, 15.0
#: Under ``max_features`` the user has set the size, and a doubling costs next to nothing.
_LIMITED_PRICE = 0.03


@dataclass(frozen=True, eq=False)
class Shortlisting:
    """The selector's question to the meta-model."""

    stages: SharedSelections
    constraints: Constraints
    model: MetaModel
    candidates: Collection[PipelineSpec] | None = None
    is_limited: bool = False
    has_costs: bool = False

    def shortlist(self, k: int | None) -> Recommendation:
        """``k`` pipelines, or nearly twice as many sizes; for None, all of them."""
        if self.stages.supervised:
            assert self.model.size_model is not None
            return shortlist_sizes(
                self.stages,
                self.model.size_model,
                k=k and max(2 * k - 2, 1),
                most=self.constraints.most,
                keep_needed=k is not None and not self.has_costs,
                price=self.price,
            )
        candidates = self._shares() if self.candidates is None else self.candidates
        return shortlist_for(
            self.stages.data,
            k=k or max(len(candidates), 1),
            metric=self.model.experience.downstream_metric,
            model=self.model,
            candidates=candidates,
            seed=self.stages.seed,
        )

    def all_relevant(self, fdr: float) -> Recommendation:
        """The one pipeline that keeps every feature whose q-value is at most ``fdr``."""
        task, advice = self.stages.data.task, self.shortlist(1)
        spec = PipelineSpec(PERMUTATION, NONE, 1.0, strength=PASSING_Q / fdr, task=task)
        return replace(advice, pipelines=[spec])

    def price(self, spec: PipelineSpec) -> float:
        """The points of score that a pipeline has to earn for its features."""
        selection, kept = self.constraints.apply(self.stages, spec)
        if not spec.is_stepwise:
            return FEATURE_PRICE * kept.mean()
        costs, evidence = self.constraints.costs, self.stages.evidence
        doublings = np.log2(self.constraints.cost(kept) / unit_cost(costs) + (costs.min() == 0))
        failed = evidence.q_values[selection.kept] > PASSING_Q
        # With few features and few rows, weak ones look like noise. So this is a lower bound.
        margin = 2 / np.sqrt(len(kept)) / (1 + effective_rows(self.stages.target) / 1000)
        noise_share = max(evidence.noise_share - margin, 0)
        surely_noise = np.clip([(noise_share - 0.4) / 0.4, 2.3 - evidence.leftover], 0, 1).prod()
        price = _NOISE_SHARE_PRICE * surely_noise * failed.mean()
        if self.is_limited and not self.has_costs:
            return price + _LIMITED_PRICE * doublings
        price += _NOISE_DOUBLING_PRICE * noise_share**4 * np.log2(1 + failed.sum())
        return price + DOUBLING_PRICE * doublings

    def _shares(self) -> list[PipelineSpec]:
        """What a meta-model without stepwise pipelines chooses among: cuts of a ranking."""
        known = [PipelineSpec.from_name(name) for name in self.model.experience.kept]
        usual = [spec for spec in known if spec.embedded == NONE]
        if self.model.task == CLASSIFICATION:
            usual = [spec for spec in usual if spec.filter in ("blend", NONE)]
        return usual if len(usual) > 1 else known

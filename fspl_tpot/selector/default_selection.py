"""The selector's default path: test, order, draw a curve, choose a size, and check the result."""

import math
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd

from fspl_tpot.data.held_out import Score
from fspl_tpot.display.wording import one_point
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.selection.cache import NONE, PERMUTATION, SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import SELECTORS_ORDER, FeatureOrder
from fspl_tpot.selector.check import Listing, check_with_references
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.copies import exact_originals
from fspl_tpot.selector.cross_validation import CrossValidation
from fspl_tpot.selector.curve import Choice, Curve, Outcome, lower_bound
from fspl_tpot.selector.relevance import related_features
from fspl_tpot.selector.signal_detection import all_features_beat_guessing, finds_signal
from fspl_tpot.selector.size_curve import (
    best_models,
    curve_sizes,
    measure_first_curve,
    measure_model,
)
from fspl_tpot.selector.sizes import SizeRule, smallest_within

NO_USABLE_COLUMN = "No column can be used: each is constant, an identifier or free text."
#: Unless some feature's q-value is this low, the tests have too little power to rule any out.
_CLEAR_Q = 0.003
#: A loss of this many points is negligible, ...
_NEGLIGIBLE_POINTS = 0.25
#: ... unless the signal is so faint that it is more than this share of the lead on guessing.
_NEGLIGIBLE_SHARE_OF_LEAD = 0.01


class DefaultSelection:
    """One run of the steps. ``select`` shows their order."""

    def __init__(
        self,
        cache: SelectionCache,
        constraints: Constraints,
        cross_validation: CrossValidation,
        fdr: float | None,
        tolerance: float | None,
    ) -> None:
        self.cache = cache
        self.constraints = constraints
        self.cross_validation = cross_validation
        self.fdr = fdr
        self.tolerance = tolerance
        self.n_required = len(cache.data.required)
        self.model = cross_validation.downstream.name
        #: For each model's name, its scores by the number of features.
        self.scores: dict[str, dict[int, Score]] = {}

    def select(self) -> Outcome:
        # 1. Test each feature, and order them by what each adds to those before it.
        order, n_distinct = self._order()
        n_related = self._n_related(order)
        related = order.features[:0]
        if self.fdr is not None:
            related = related_features(self.cache, self.constraints, self.fdr)

        # 2. Draw the curve: each fold orders the features afresh, and scores the first so many.
        limit = self.constraints.largest_size(order.features)
        extra = [self.n_required, n_related, n_distinct, limit, min(len(related), limit)]
        sizes = curve_sizes(self.constraints, order.features, extra)
        first = measure_first_curve(self.cross_validation, self.constraints, order.features, sizes)
        self.scores[self.model] = first.scores

        # 3. Choose a size, and let the references bring in what the tests have missed.
        listing = Listing(order, first.fold_orders, n_related)
        is_checked = False
        if first.dummy is not None:
            scores = _between(first.scores, 1, n_distinct)
            size = self._rule(first.dummy).from_evidence(scores, n_related)
            listing = Listing(order, first.fold_orders, size)
            with suppress(OutOfTime):
                listing = self._check(listing, first.dummy)
                is_checked = True
        features = listing.order.features
        curve = self._curve(features, first.dummy, n_distinct)

        # 4. Where the rows cannot tell the features apart, do not cut.
        has_signal = (
            len(related) > self.n_required
            or all_features_beat_guessing(curve)
            or finds_signal(self.cache, curve)
        )
        n_wanted = self._size_by_power(curve, listing.size, has_signal)
        wanted = features[:n_wanted]

        # 5. Apply the user's own demands.
        if self.fdr is not None:
            wanted = related
            is_whole = False
            kept = related[: self.constraints.largest_size(related)]
        else:
            kept = features[: self._size_within_demands(curve, features, len(wanted), has_signal)]
            is_whole = len(kept) >= len(wanted)
            if self.tolerance is not None and len(kept) < limit:
                wanted = kept

        subsamples = list(chain.from_iterable(fold.by_subsample for fold in listing.fold_orders))
        choice = Choice(
            kept=kept,
            wanted=wanted,
            resampled=_kept_by_subsamples(subsamples or order.by_subsample, kept),
            curve_position=curve.position_of_size(len(kept)),
            has_signal=has_signal,
            is_whole=is_whole,
            is_checked=is_checked,
            brought_in=listing.brought_in,
        )
        return Outcome(_default_spec(len(kept), self.fdr), listing.order, curve, choice)

    def _order(self) -> tuple[FeatureOrder, int]:
        """The order without exact copies, and how many of its features are no near copies either.

        The near copies come last. A reference may need one, for its small difference from another.
        """
        found = self.cache.order()
        with_copies = pd.unique(np.r_[found.features, self.cache.evidence.order])
        if not len(with_copies):
            raise ValueError(NO_USABLE_COLUMN)
        exact = exact_originals(self.cache.data.features, with_copies)
        is_copy = (exact != with_copies) & ~self.constraints.required[with_copies]
        originals = found.originals.copy()
        originals[with_copies[is_copy]] = found.originals[exact[is_copy]]

        distinct = with_copies[~is_copy]
        without_near_copies = self.constraints.arrange(distinct[np.isin(distinct, found.features)])
        features = self.constraints.arrange(distinct)
        n_distinct = self.constraints.cut(features, len(without_near_copies))
        return found._replace(features=features, originals=originals), n_distinct

    def _n_related(self, order: FeatureOrder) -> int:
        """How far the order goes until it holds every feature that has evidence."""
        found = self.cache.order()
        is_related = np.isin(order.features, found.features[: found.n_related])
        if not is_related.any():
            return 0
        return self.constraints.cut(order.features, int(np.flatnonzero(is_related)[-1]) + 1)

    def _rule(self, dummy: Score) -> SizeRule:
        cross_validation = self.cross_validation
        point = one_point(cross_validation.downstream.scoring, dummy.mean)
        tested_share = cross_validation.n_tested / self.cache.data.shape[0]
        lead = max(score.mean for score in self.scores[self.model].values()) - dummy.mean
        negligible = min(_NEGLIGIBLE_POINTS * point, _NEGLIGIBLE_SHARE_OF_LEAD * max(lead, 0))
        return SizeRule(negligible, doubt=math.sqrt(max(1 / tested_share, 1)))

    def _check(self, listing: Listing, dummy: Score) -> Listing:
        """The list with what the references need. Their scores join those of the curve."""
        negligible = self._rule(dummy).negligible
        may_extend = self.fdr is None
        checked, by_reference = check_with_references(
            self.cross_validation, self.constraints, listing, dummy, negligible, may_extend
        )
        features = checked.order.features
        sizes = sorted({*self.scores[self.model], checked.size} - {0})
        scores = dict(self.scores)
        if checked.brought_in:
            limit = self.constraints.largest_size(features)
            sizes = curve_sizes(self.constraints, features, [*sizes, limit])
            scores[self.model] = self._measure(self.model, checked, sizes)

        # The user's own estimator is the one whose scores count.
        if self.cross_validation.downstream.estimator is None:
            point = one_point(self.cross_validation.downstream.scoring, dummy.mean)
            for name, known in by_reference.items():
                known = {size: score for size, score in known.items() if size in sizes}
                leads = _leads_clearly(known, scores[self.model], point)
                others = [size for size in sizes if leads and size not in known]
                scores[name] = known | self._measure(name, checked, others)
        self.scores = scores
        return checked

    def _measure(self, model: str, listing: Listing, sizes: list[int]) -> dict[int, Score]:
        return measure_model(
            self.cross_validation, self.constraints, model, listing.fold_orders, sizes
        )

    def _curve(self, features: np.ndarray, dummy: Score | None, n_distinct: int) -> Curve:
        """At each size, the score of the best model there."""
        models = best_models(self.scores)
        return Curve(
            sets=[features[:size] for size in models],
            scores=[self.scores[model][size] for size, model in models.items()],
            models=list(models.values()),
            dummy=dummy,
            scoring=self.cross_validation.downstream.scoring,
            n_distinct=n_distinct,
        )

    def _size_by_power(self, curve: Curve, n_listed: int, has_signal: bool) -> int:
        """The size of the list if the tests had the power to make it, and otherwise more."""
        n_all = max(curve.n_distinct, n_listed)
        if not has_signal:
            return n_all
        # Required features that carry a signal are evidence too: others must add to them.
        if self.n_required or self.cache.evidence.q_values.min() <= _CLEAR_Q:
            return n_listed
        if curve.dummy is None:
            return n_all
        return self._rule(curve.dummy).from_all(_between(curve.scores_by_size, n_listed, n_all))

    def _size_within_demands(
        self, curve: Curve, features: np.ndarray, n_wanted: int, has_signal: bool
    ) -> int:
        """The number of features under ``max_features`` and ``tolerance``."""
        limit = self.constraints.largest_size(features)
        if curve.dummy is None:
            return min(n_wanted, limit)
        allowed = {size: score for size, score in curve.scores_by_size.items() if size <= limit}
        if not allowed:
            raise ValueError(
                f"{self.model} cannot be fitted on {limit} features or fewer. Raise max_features."
            )
        if self.tolerance is not None and has_signal:
            return smallest_within(allowed, self.tolerance)
        if n_wanted <= limit:
            return n_wanted
        return self._rule(curve.dummy).shrink(allowed, max(allowed)) if has_signal else limit


def _between(scores: dict[int, Score], low: int, high: int) -> dict[int, Score]:
    """The scores of the sizes in a range. If the model could fit none of them, all scores."""
    return {size: score for size, score in scores.items() if low <= size <= high} or scores


def _leads_clearly(reference: dict[int, Score], usual: dict[int, Score], point: float) -> bool:
    """Whether a reference is so far ahead somewhere that the whole curve needs its scores."""
    leads = [score - usual[size] for size, score in reference.items() if size in usual]
    return any(lead.mean > point and lower_bound(lead, 1) > 0 for lead in leads)


def _default_spec(n_kept: int, fdr: float | None) -> PipelineSpec:
    """The fixed pipeline that stands for the default selection."""
    if fdr is not None:
        return PipelineSpec(PERMUTATION, NONE, keep=1.0, strength=PASSING_Q / fdr)
    return PipelineSpec(PERMUTATION, SELECTORS_ORDER, keep=max(n_kept, 1))


def _kept_by_subsamples(orders: list[np.ndarray], kept: np.ndarray) -> list[np.ndarray]:
    """As many features of each subsample as are kept. The kept ones fill up a shorter order."""
    return [np.r_[order[: len(kept)], kept[len(order) :]] for order in orders]

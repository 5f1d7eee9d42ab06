"""The selector's default path: test, order, draw a curve, choose a size, and check the result."""

from contextlib import suppress
from dataclasses import replace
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
from fspl_tpot.selector.check import Listing, ReferenceCheck
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.copies import exact_originals
from fspl_tpot.selector.cross_validation import CrossValidation
from fspl_tpot.selector.curve import Choice, Curve, Outcome, lower_bound
from fspl_tpot.selector.relevance import related_features
from fspl_tpot.selector.signal_detection import (
    all_features_beat_guessing,
    finds_signal,
    required_features_have_signal,
)
from fspl_tpot.selector.size_curve import (
    ScoresByModel,
    best_models,
    curve_sizes,
    measure_first_curve,
    measure_model,
)
from fspl_tpot.selector.sizes import Scores, SizeRule, smallest_within

NO_USABLE_COLUMN = "No column can be used: each is constant, or looks like an identifier."
#: Unless some feature's q-value is this low, the tests have too little power to rule any out.
_CLEAR_Q = 0.003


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

    def select(self) -> Outcome:
        # 1. Test each feature, and order them by what each adds to those before it.
        order, n_distinct = self._order()
        n_with_evidence = self._n_with_evidence(order)
        discoveries = np.empty(0, dtype=np.intp)
        if self.fdr is not None:
            discoveries = related_features(self.cache, self.constraints, self.fdr)

        # 2. Draw the curve: each fold orders the features afresh, and scores the first so many.
        limit = self.constraints.largest_size(order.features)
        extra = [self.n_required, n_with_evidence, n_distinct, limit, min(len(discoveries), limit)]
        sizes = curve_sizes(self.constraints, order.features, extra)
        first = measure_first_curve(self.cross_validation, self.constraints, order.features, sizes)
        scores = {self.model: first.scores}

        # 3. List the features with evidence, less those that are shown to add nothing. Then let the
        # references bring in what the tests have missed.
        listing = Listing(order, first.fold_orders, n_with_evidence)
        if first.dummy is not None:
            rule = self._rule(first.scores, first.dummy)
            enough = [size for size in first.scores if size >= n_with_evidence]
            start = min(enough, default=max(first.scores))
            listing = replace(listing, size=rule.shrink(first.scores, start))
            with suppress(OutOfTime):
                listing, scores = self._check(listing, first.scores, first.dummy)
        features = listing.order.features
        curve = self._curve(features, scores, first.dummy, n_distinct)

        # 4. Keep more than the list where that is better, or where the rows cannot tell.
        has_signal = (
            len(discoveries) > self.n_required
            or all_features_beat_guessing(curve)
            or finds_signal(self.cache, curve)
        )
        by_default = features[: self._default_size(curve, listing.size, has_signal)]

        # 5. Apply the user's own demands.
        spared = np.empty(0, dtype=np.intp)
        if self.fdr is not None:
            wanted = discoveries
            kept = discoveries[: self.constraints.largest_size(discoveries)]
        else:
            wanted = by_default
            kept = features[: self._size_within_demands(curve, features, len(wanted), has_signal)]
            if self.tolerance is not None and len(kept) < limit:
                # It is the tolerance that drops the others, and not max_features.
                spared = by_default[len(kept) :]
                wanted = kept

        subsamples = list(chain.from_iterable(fold.by_subsample for fold in listing.fold_orders))
        choice = Choice(
            kept=kept,
            wanted=wanted,
            resampled=_kept_by_subsamples(subsamples or order.by_subsample, kept),
            curve_position=curve.position_of_size(len(kept)),
            has_signal=has_signal,
            is_limited=self.fdr is not None or len(kept) < len(by_default),
            is_checked=listing.is_checked,
            brought_in=listing.brought_in,
            spared_by_tolerance=spared.tolist(),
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

        with_near_copies = with_copies[~is_copy]
        features = self.constraints.arrange(with_near_copies)
        is_distinct = np.isin(with_near_copies, found.features)
        distinct = self.constraints.arrange(with_near_copies[is_distinct])
        n_distinct = self.constraints.cut(features, len(distinct))
        return found._replace(features=features, originals=originals), n_distinct

    def _n_with_evidence(self, order: FeatureOrder) -> int:
        """How far the order goes until it holds every feature that has evidence."""
        found = self.cache.order()
        is_related = np.isin(order.features, found.features[: found.n_related])
        if not is_related.any():
            return 0
        return self.constraints.cut(order.features, int(np.flatnonzero(is_related)[-1]) + 1)

    def _rule(self, scores: Scores, dummy: Score) -> SizeRule:
        tested_share = self.cross_validation.n_tested / self.cache.data.shape[0]
        return SizeRule.of(scores, dummy, self._point(dummy), tested_share)

    def _point(self, dummy: Score) -> float:
        return one_point(self.cross_validation.downstream.scoring, dummy.mean)

    def _check(
        self, listing: Listing, usual: dict[int, Score], dummy: Score
    ) -> tuple[Listing, dict[str, dict[int, Score]]]:
        """The list with what the references need, and each model's scores for its order."""
        point = self._point(dummy)
        check = ReferenceCheck(self.cross_validation, self.constraints, dummy, point)
        checked, by_reference = check.run(listing, may_extend=self.fdr is None)
        sizes = sorted(usual)
        if checked.brought_in:
            features = checked.order.features
            limit = self.constraints.largest_size(features)
            sizes = curve_sizes(self.constraints, features, [*sizes, checked.size, limit])
            usual = self._measure(self.model, checked, sizes)

        scores = {self.model: usual}
        # The user's own estimator is the only one whose scores count.
        if self.cross_validation.downstream.estimator is None:
            for name, known in by_reference.items():
                scores[name] = known
                if _leads_clearly(known, usual, point):
                    others = [size for size in sizes if size not in known]
                    scores[name] = known | self._measure(name, checked, others)
        return checked, scores

    def _measure(self, model: str, listing: Listing, sizes: list[int]) -> dict[int, Score]:
        return measure_model(
            self.cross_validation, self.constraints, model, listing.fold_orders, sizes
        )

    def _curve(
        self, features: np.ndarray, scores: ScoresByModel, dummy: Score | None, n_distinct: int
    ) -> Curve:
        """At each size, the score of the best model there."""
        models = best_models(scores)
        return Curve(
            sets=[features[:size] for size in models],
            scores=[scores[model][size] for size, model in models.items()],
            models=list(models.values()),
            dummy=dummy,
            scoring=self.cross_validation.downstream.scoring,
            n_distinct=n_distinct,
        )

    def _default_size(self, curve: Curve, n_listed: int, has_signal: bool) -> int:
        """The number of features without any demand of the user's."""
        n_all = max(curve.n_distinct, n_listed)
        if not has_signal:
            return n_all
        # Beside required features that carry a signal, any other has to show that it adds.
        has_clear_feature = self.cache.evidence.q_values.min() <= _CLEAR_Q
        tests_can_tell = has_clear_feature or required_features_have_signal(self.cache)
        scores = {
            size: score for size, score in curve.scores_by_size.items() if n_listed <= size <= n_all
        }
        if curve.dummy is None or not scores:
            return n_listed if tests_can_tell else n_all
        rule = self._rule(curve.scores_by_size, curve.dummy)
        return rule.from_list(scores) if tests_can_tell else rule.from_all(scores)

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
        if not has_signal:
            return limit
        return self._rule(curve.scores_by_size, curve.dummy).shrink(allowed, max(allowed))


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

"""Checking a list of features with the references, which do not share the blind spots of the tests.

Where a reference is clearly better with all features than with the list, the features that it
relies on most come in, until it is as good as with all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.selection.stepwise import FeatureOrder
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import CrossValidation, FoldOutput
from fspl_tpot.selector.curve import lower_bound
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.references import REFERENCES
from fspl_tpot.selector.size_curve import measure_model

#: A lead of this many standard errors is clear, ...
_CLEAR_STANDARD_ERRORS = 2.0
#: ... unless it is no more than this many points.
_NEGLIGIBLE_POINTS = 0.25
#: A loss of this many points needs no such proof.
_LARGE_LOSS_POINTS = 5
#: Noise among all features can hide what a pair adds, so the list also tries this many more.
_FEW_MORE = 2
#: Those are the best of many, so they must gain by this many standard errors.
_FEW_MORE_STANDARD_ERRORS = 3.0


@dataclass(frozen=True, eq=False)
class Listing:
    """A list of features: the first ``size`` of an order, and in each fold those of its own."""

    order: FeatureOrder
    fold_orders: Sequence[FeatureOrder]
    size: int
    #: For each feature that a reference brought in, the title of that reference.
    brought_in: dict[int, str] = field(default_factory=dict)
    #: Whether every reference has compared the list with all features.
    is_checked: bool = False

    @property
    def features(self) -> np.ndarray:
        return self.order.features[: self.size]

    @property
    def n_dropped(self) -> int:
        return len(self.order.features) - self.size


class _OnAll(NamedTuple):
    """One reference, fitted on all features in each fold."""

    name: str
    score: Score
    #: For each fold, each feature's share of what the reference relies on.
    fold_reliance: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class ReferenceCheck:
    """``run`` does the check. It raises ``OutOfTime`` if the folds cannot finish it."""

    cross_validation: CrossValidation
    constraints: Constraints
    dummy: Score
    point: float

    def run(
        self, listing: Listing, *, may_extend: bool
    ) -> tuple[Listing, dict[str, dict[int, Score]]]:
        """The list with what the references need; and their scores on it and on all features."""
        fits = [self._fit_on_all(name, listing) for name in REFERENCES]
        fits = [fit for fit in fits if fit.score.is_known]
        # Each score belongs to the list of its time, which a later reference may extend.
        known: dict[tuple[str, int], Score] = {}
        for fit in fits:
            score = self._score(fit, listing)
            # A reference that does no better than guessing relies on noise.
            if may_extend and listing.n_dropped and self._is_clear(fit.score - self.dummy):
                listing, score = self._extend(fit, listing, score)
            known[fit.name, listing.size] = score

        scores = {}
        for fit in fits:
            of_list = known.get((fit.name, listing.size)) or self._score(fit, listing)
            scores[fit.name] = {listing.size: of_list, len(listing.order.features): fit.score}
        return replace(listing, is_checked=len(fits) == len(REFERENCES)), scores

    def _extend(self, fit: _OnAll, listing: Listing, score: Score) -> tuple[Listing, Score]:
        """The list with what the reference misses, which may be nothing, and its new score."""
        loss = fit.score - score
        if not self._is_clear(loss) and loss.mean <= _LARGE_LOSS_POINTS * self.point:
            longer = self._with_more(fit, listing, _FEW_MORE)
            longer_score = self._score(fit, longer)
            newcomers = np.setdiff1d(longer.features, listing.features)
            gain = longer_score - self._score_without(fit, listing, newcomers, score)
            if self._is_clear(gain, _FEW_MORE_STANDARD_ERRORS):
                return longer, longer_score
            return listing, score

        n_added = 1
        while True:
            longer = self._with_more(fit, listing, n_added)
            longer_score = self._score(fit, longer)
            loss = fit.score - longer_score
            if n_added >= listing.n_dropped or loss.mean <= _NEGLIGIBLE_POINTS * self.point:
                return longer, longer_score
            n_added *= 2

    def _is_clear(self, lead: Score, standard_errors: float = _CLEAR_STANDARD_ERRORS) -> bool:
        is_beyond_luck = lower_bound(lead, standard_errors) > 0
        return is_beyond_luck and lead.mean > _NEGLIGIBLE_POINTS * self.point

    def _fit_on_all(self, name: str, listing: Listing) -> _OnAll:
        downstream = self.cross_validation.downstream
        jobs = [_FitOnAll(downstream, name, order.features) for order in listing.fold_orders]
        results = self.cross_validation.run_in_every_fold(jobs)
        score = results.scores[0] if results.scores else Score.unknown()
        return _OnAll(name, score, results.findings)

    def _score(self, fit: _OnAll, listing: Listing) -> Score:
        if not listing.n_dropped:
            return fit.score
        scores = measure_model(
            self.cross_validation, self.constraints, fit.name, listing.fold_orders, [listing.size]
        )
        return scores.get(listing.size, Score.unknown())

    def _score_without(
        self, fit: _OnAll, listing: Listing, dropped: np.ndarray, score: Score
    ) -> Score:
        """A fold's list may hold features that the final one drops, and so hide their loss."""
        fold_lists = [order.features[: listing.size] for order in listing.fold_orders]
        if not np.isin(dropped, np.concatenate(fold_lists)).any():
            return score
        fold_orders = []
        for order in listing.fold_orders:
            dropped_last = np.argsort(np.isin(order.features, dropped), kind="stable")
            fold_orders.append(order._replace(features=order.features[dropped_last]))
        return self._score(fit, replace(listing, fold_orders=fold_orders))

    def _with_more(self, fit: _OnAll, listing: Listing, n_added: int) -> Listing:
        """Each fold adds what its own fit relied on. The final list goes by the folds' mean."""
        reliance = np.mean(fit.fold_reliance, axis=0)
        order, size = _bring_in(listing.order, listing.size, n_added, reliance, self.constraints)
        fold_orders = []
        for fold_order, own in zip(listing.fold_orders, fit.fold_reliance, strict=True):
            longer, _ = _bring_in(fold_order, listing.size, n_added, own, self.constraints)
            fold_orders.append(longer)
        added = np.setdiff1d(order.features[:size], listing.features)
        brought_in = dict.fromkeys(added.tolist(), REFERENCES[fit.name].title)
        return Listing(order, fold_orders, size, listing.brought_in | brought_in)


def _bring_in(
    order: FeatureOrder, size: int, n_added: int, reliance: np.ndarray, constraints: Constraints
) -> tuple[FeatureOrder, int]:
    """The order with a longer list at its head, and the length of that list.

    The list is sorted anew, so that a limit on the features does not cut off the newcomers.
    """
    dropped = order.features[size:]
    added = dropped[np.argsort(-reliance[dropped], kind="stable")[:n_added]]
    importances = order.importances + np.where(constraints.required, 0, reliance)

    def with_added(features: np.ndarray) -> np.ndarray:
        head = pd.unique(np.r_[features[:size], added])
        head = head[np.argsort(-importances[head], kind="stable")]
        return constraints.arrange(np.r_[head, features])

    features = with_added(order.features)
    is_listed = np.isin(features, np.r_[order.features[:size], added])
    new_size = constraints.cut(features, int(np.flatnonzero(is_listed)[-1]) + 1)
    # A feature that a reference needs beside its near copy is no longer a mere copy.
    originals = order.originals.copy()
    originals[added] = added
    longer = order._replace(
        features=features,
        importances=importances / (importances.sum() or 1),
        by_subsample=[with_added(subsample) for subsample in order.by_subsample],
        originals=originals,
    )
    return longer, new_size


@dataclass(frozen=True, eq=False)
class _FitOnAll:
    """A fold's job: fit a reference on all features, and say what it relies on."""

    downstream: DownstreamModel
    name: str
    features: np.ndarray

    def __call__(self, train: Dataset, test: Dataset) -> FoldOutput:
        fit = REFERENCES[self.name].fit(train, test, self.features)
        prediction = self.downstream.as_prediction(fit.predicted, train.target)
        shares = fit.reliance / (fit.reliance.sum() or 1)
        # Rounding lets equal shares tie, whatever the errors of the arithmetic.
        return FoldOutput([prediction], shares.round(9))

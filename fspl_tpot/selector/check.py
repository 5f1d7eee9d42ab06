"""Checking a list of features with the references, which do not share the blind spots of the tests.

Where a reference is clearly better with all features than with the list, the features that it
relies on most come in, until it is as good as with all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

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

#: A reference is clearly better with all features if it leads by this many standard errors.
_STANDARD_ERRORS_OF_LOSS = 2.0
#: A loss of this many times the negligible one, usually five points, needs no such proof.
_LARGE_LOSS_FACTOR = 20


@dataclass(frozen=True, eq=False)
class Listing:
    """The first ``size`` features of an order, and of each fold's own order."""

    order: FeatureOrder
    fold_orders: Sequence[FeatureOrder]
    size: int
    #: For each feature that a reference brought in, the title of that reference.
    brought_in: dict[int, str] = field(default_factory=dict)


def check_with_references(
    cross_validation: CrossValidation,
    constraints: Constraints,
    listing: Listing,
    dummy: Score,
    negligible: float,
    may_extend: bool,
) -> tuple[Listing, dict[str, dict[int, Score]]]:
    """The list with what the references need; and their scores on it and on all features."""
    n_all = len(listing.order.features)
    scores: dict[str, dict[int, Score]] = {}
    for name in REFERENCES:
        check = _Check(cross_validation, constraints, name, listing)
        if not check.score_of_all.is_known:
            continue
        score = check.score(listing)
        loss = check.score_of_all - score
        # A reference that does no better than guessing relies on noise.
        gain_on_guessing = check.score_of_all - dummy
        loses = _is_clear(loss, negligible) or loss.mean > _LARGE_LOSS_FACTOR * negligible
        if may_extend and loses and _is_clear(gain_on_guessing, negligible):
            listing, score = check.extend(listing, negligible)
        scores[name] = {listing.size: score, n_all: check.score_of_all}

    # A reference that came earlier may have scored a shorter list.
    for name, by_size in scores.items():
        if listing.size not in by_size:
            score = _score_list(cross_validation, constraints, name, listing)
            scores[name] = {listing.size: score, n_all: by_size[n_all]}
    return listing, scores


def _is_clear(lead: Score, negligible: float) -> bool:
    return lead.mean > negligible and lower_bound(lead, _STANDARD_ERRORS_OF_LOSS) > 0


def _score_list(
    cross_validation: CrossValidation, constraints: Constraints, model: str, listing: Listing
) -> Score:
    sizes = [listing.size]
    scores = measure_model(cross_validation, constraints, model, listing.fold_orders, sizes)
    return scores.get(listing.size, Score.unknown())


class _Check:
    """One reference, fitted on all features in each fold."""

    def __init__(
        self,
        cross_validation: CrossValidation,
        constraints: Constraints,
        name: str,
        listing: Listing,
    ) -> None:
        self.cross_validation = cross_validation
        self.constraints = constraints
        self.name = name
        downstream = cross_validation.downstream
        jobs = [_FitOnAll(downstream, name, order.features) for order in listing.fold_orders]
        results = cross_validation.run_in_every_fold(jobs)
        self.score_of_all = results.scores[0] if results.scores else Score.unknown()
        #: For each fold, each feature's share of what the reference relies on.
        self.fold_reliance: list[np.ndarray] = results.findings

    def score(self, listing: Listing) -> Score:
        if listing.size == len(listing.order.features):
            return self.score_of_all
        return _score_list(self.cross_validation, self.constraints, self.name, listing)

    def extend(self, listing: Listing, negligible: float) -> tuple[Listing, Score]:
        """Bring in 1, 2, 4 or more features, until the reference loses next to nothing."""
        n_dropped = len(listing.order.features) - listing.size
        n_added = 1
        while True:
            longer = self._with_more(listing, n_added)
            score = self.score(longer)
            if n_added >= n_dropped or score.mean >= self.score_of_all.mean - negligible:
                return longer, score
            n_added *= 2

    def _with_more(self, listing: Listing, n_added: int) -> Listing:
        """Each fold adds the features that its own fit relied on, so no score has seen its rows."""
        reliance = np.mean(self.fold_reliance, axis=0)
        order, size = _bring_in(listing.order, listing.size, n_added, reliance, self.constraints)
        fold_orders = []
        for fold_order, own in zip(listing.fold_orders, self.fold_reliance, strict=True):
            longer, _ = _bring_in(fold_order, listing.size, n_added, own, self.constraints)
            fold_orders.append(longer)
        added = np.setdiff1d(order.features[:size], listing.order.features[: listing.size])
        brought_in = dict.fromkeys(added.tolist(), REFERENCES[self.name].title)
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

"""The curve of the score against the number of features. Each fold orders the features afresh."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.selection.evidence import Evidence, weigh_evidence
from fspl_tpot.selection.marginal_tests import minus_log_p
from fspl_tpot.selection.stepwise import MAX_SCORED, SELECTORS_ORDER, order_features
from fspl_tpot.selection.whitening import whiten
from fspl_tpot.selector.closed_form_curve import standardised
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import CrossValidation, FoldOutput
from fspl_tpot.selector.curve import Curve
from fspl_tpot.selector.downstream import DownstreamModel

#: Every curve has these sizes: two for each doubling below 256, and from there one.
_GRID_SIZES = (*2 ** np.arange(0, 8, 0.5), *2 ** np.arange(8, 13))
#: Every curve has these too, so that the explanation can say what a short list would cost.
SHORT_LIST_SIZES = (10, 50)
#: The folds' subsamples together are at least this many.
_MIN_SUBSAMPLES = 30


def measure_size_curve(
    cross_validation: CrossValidation,
    constraints: Constraints,
    order: np.ndarray,
    extra_sizes: Iterable[int],
) -> tuple[Curve, list[np.ndarray]]:
    """The curve for the first features of ``order``, and the order in each fold's subsamples."""
    steps = [*_GRID_SIZES, *SHORT_LIST_SIZES, *extra_sizes, len(order)]
    sizes = sorted({constraints.cut(order, max(round(step), 1)) for step in steps})
    n_folds = max(len(cross_validation.folds), 1)
    job = _PredictBySize(
        cross_validation.downstream,
        constraints,
        sizes,
        usable=cross_validation.data.features.usable,
        n_subsamples=math.ceil(_MIN_SUBSAMPLES / n_folds),
    )
    results = cross_validation.run(job)
    curve = Curve(
        sets=[order[:size] for size in sizes],
        scores=results.scores,
        dummy=results.dummy,
        scoring=cross_validation.downstream.scoring,
        n_tested=results.n_tested,
        n_distinct=max(sizes),
    )
    return curve, list(chain.from_iterable(results.feature_lists))


@dataclass(frozen=True, eq=False)
class _PredictBySize:
    """A fold's job: order the features, and predict from the first so many."""

    downstream: DownstreamModel
    constraints: Constraints
    sizes: Sequence[int]
    #: The mask of the features that are usable in the whole table.
    usable: np.ndarray
    n_subsamples: int

    def __call__(self, train: Dataset, test: Dataset) -> FoldOutput:
        constraints = self.constraints
        evidence = _test_in_fold(train)
        found = order_features(
            train, evidence, SELECTORS_ORDER, constraints.extra_costs, self.n_subsamples
        )
        order = constraints.arrange(found.features, self.usable)
        sizes = [constraints.cut(order, size) for size in self.sizes]
        predictions = self.downstream.predict(train, test, order, sizes)
        subsample_orders = [constraints.arrange(features) for features in found.by_subsample]
        return FoldOutput(predictions, subsample_orders)


def _test_in_fold(data: Dataset) -> Evidence:
    """Of very many features, a fold first tests only the correlation, and not every shape."""
    n_rows, n_features = data.shape
    if n_features <= MAX_SCORED or data.target.has_several:
        return weigh_evidence(data, data.features.usable)
    no_rows = data.take(np.arange(0))
    columns = standardised(data, no_rows, np.arange(n_features))
    products = columns.T @ whiten(data).vectors
    chi_squares = np.square(products).max(axis=1) / n_rows
    return weigh_evidence(data, data.features.usable, minus_log_p(chi_squares, 1))

"""The curve of the score against the number of features. Each fold orders the features afresh."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.selection.evidence import Evidence, weigh_evidence
from fspl_tpot.selection.marginal_tests import minus_log_p
from fspl_tpot.selection.stepwise import MAX_SCORED, SELECTORS_ORDER, FeatureOrder, order_features
from fspl_tpot.selection.whitening import whiten
from fspl_tpot.selector.closed_form_curve import standardised
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import CrossValidation, FoldOutput
from fspl_tpot.selector.downstream import DownstreamModel

#: The explanation says what lists of these sizes would cost.
SHORT_LIST_SIZES = (10, 50)
#: Every curve has these sizes, as far as the features go.
_GRID_SIZES = (1, 2, 3, 4, 6, 8, 15, 20, 30, 80, 128, 256, 512, 1024, 2048, 4096, *SHORT_LIST_SIZES)
#: The folds' subsamples together are at least this many.
_MIN_SUBSAMPLES = 30

#: For each model's name, its scores by the number of features.
ScoresByModel = Mapping[str, Mapping[int, Score]]


class FirstCurve(NamedTuple):
    """What the folds made of the features on their own."""

    #: By size. Empty if no fold could be scored.
    scores: dict[int, Score]
    dummy: Score | None
    #: Those of the folds that ended in time.
    fold_orders: list[FeatureOrder]


def curve_sizes(constraints: Constraints, order: np.ndarray, extra: Iterable[int]) -> list[int]:
    """The usual sizes, the ``extra`` ones and that of all features, each with whole groups."""
    steps = [*_GRID_SIZES, *extra, len(order)]
    return sorted({constraints.cut(order, max(step, 1)) for step in steps})


def measure_first_curve(
    cross_validation: CrossValidation,
    constraints: Constraints,
    order: np.ndarray,
    sizes: Sequence[int],
) -> FirstCurve:
    """Let each fold order the features of ``order`` anew, and score the first so many."""
    n_folds = max(len(cross_validation.folds), 1)
    is_candidate = np.zeros(cross_validation.data.shape[1], dtype=bool)
    is_candidate[order] = True
    job = _OrderAndPredict(
        cross_validation.downstream,
        constraints,
        sizes,
        is_candidate,
        n_subsamples=math.ceil(_MIN_SUBSAMPLES / n_folds),
    )
    results = cross_validation.run(job)
    return FirstCurve(_by_size(sizes, results.scores), results.dummy, results.findings)


def measure_model(
    cross_validation: CrossValidation,
    constraints: Constraints,
    model: str,
    fold_orders: Sequence[FeatureOrder],
    sizes: Sequence[int],
) -> dict[int, Score]:
    """One model's scores on the first features of the orders that the folds have already."""
    if not sizes:
        return {}
    downstream = cross_validation.downstream.with_model(model)
    jobs = [_Predict(downstream, constraints, sizes, order.features) for order in fold_orders]
    return _by_size(sizes, cross_validation.run_in_every_fold(jobs).scores)


def best_models(scores: ScoresByModel) -> dict[int, str]:
    """For each size in ascending order, the best of the models that were scored there."""
    best: dict[int, str] = {}
    for model, by_size in scores.items():
        for size, score in by_size.items():
            if size not in best or score.mean > scores[best[size]][size].mean:
                best[size] = model
    return dict(sorted(best.items()))


def _by_size(sizes: Sequence[int], scores: Sequence[Score]) -> dict[int, Score]:
    """The sizes at which the model could not be fitted are left out."""
    pairs = zip(sizes, scores, strict=False)
    return {size: score for size, score in pairs if score.is_known}


@dataclass(frozen=True, eq=False)
class _Predict:
    """A fold's job: predict from the first so many features of an order."""

    downstream: DownstreamModel
    constraints: Constraints
    sizes: Sequence[int]
    order: np.ndarray

    def __call__(self, train: Dataset, test: Dataset) -> FoldOutput:
        sizes = [self.constraints.cut(self.order, size) for size in self.sizes]
        return FoldOutput(self.downstream.predict(train, test, self.order, sizes))


@dataclass(frozen=True, eq=False)
class _OrderAndPredict:
    """A fold's job: order the features, and predict from the first so many."""

    downstream: DownstreamModel
    constraints: Constraints
    sizes: Sequence[int]
    #: The mask of the features that are to be ordered.
    is_candidate: np.ndarray
    n_subsamples: int

    def __call__(self, train: Dataset, test: Dataset) -> FoldOutput:
        constraints = self.constraints
        evidence = _test_in_fold(train, self.is_candidate & train.features.usable)
        found = order_features(
            train, evidence, SELECTORS_ORDER, constraints.extra_costs, self.n_subsamples
        )
        found = found._replace(
            features=constraints.arrange(found.features, self.is_candidate),
            by_subsample=[constraints.arrange(features) for features in found.by_subsample],
        )
        predict = _Predict(self.downstream, constraints, self.sizes, found.features)
        return FoldOutput(predict(train, test).predictions, found)


def _test_in_fold(data: Dataset, usable: np.ndarray) -> Evidence:
    """Of very many features, a fold first tests only the correlation, and not every shape."""
    n_rows, n_features = data.shape
    if n_features <= MAX_SCORED or data.target.has_several:
        return weigh_evidence(data, usable)
    no_rows = data.take(np.arange(0))
    columns = standardised(data, no_rows, np.arange(n_features))
    products = columns.T @ whiten(data).vectors
    chi_squares = np.square(products).max(axis=1) / n_rows
    return weigh_evidence(data, usable, minus_log_p(chi_squares, 1))

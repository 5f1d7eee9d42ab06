"""The selector's one loop over resamples of the rows: it gives the curve and the frequencies."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import SURVIVAL
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.progress import Update
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import Evidence, weigh_evidence
from fspl_tpot.selection.marginal_tests import minus_log_p
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import MAX_SCORED, SELECTORS_ORDER, order_features
from fspl_tpot.selection.whitening import whiten
from fspl_tpot.selector.closed_form_curve import standardised
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.downstream import DownstreamModel

#: The folds' subsamples together are at least this many.
_RESAMPLES = 30
#: A fold trains on as many rows as make this many cells, within these bounds. All folds together
#: are tested on so many rows.
_TRAINING_CELLS, _TRAINING_ROWS, _TEST_ROWS = 1_000_000, (1000, 5000), 5000

#: They are tested on more, if it takes that to have so many rows of the rarest class.
_RARE_ROWS = 100


class FoldResults(NamedTuple):
    """What the folds that ended in time showed."""

    #: For each size or candidate. Empty if no fold ended.
    scores: list[Score]
    dummy: Score | None
    #: For each fold, its order of the features or its candidates' selections.
    lists: list[list[np.ndarray]]
    #: The order of the features in each subsample of each fold.
    subsamples: list[np.ndarray]
    n_tested: int


@dataclass(frozen=True, eq=False)
class FoldRunner:
    """Selects afresh on a fold's training rows, and predicts its test rows."""

    data: Dataset
    downstream: DownstreamModel
    constraints: Constraints
    #: The numbers of features to score; or else the pipelines.
    sizes: Sequence[int]
    specs: Sequence[PipelineSpec] = ()

    def run(
        self, folds: list[Fold], n_jobs: int | None, deadline: Deadline, update: Update
    ) -> FoldResults:
        done, data = {}, self.data
        tasks = [
            (sampled(data, fold, len(folds)), math.ceil(_RESAMPLES / len(folds))) for fold in folds
        ]
        with TaskRunner(self, n_jobs if folds else None, deadline) as runner, suppress(OutOfTime):
            for result in runner.run(tasks):
                if result.error:
                    raise result.error
                done[result.position] = result.value
                update(len(done), len(folds))
        ended = sorted(done)
        predictions, lists, subsamples = ([done[i][part] for i in ended] for part in range(3))
        scores = (
            self.downstream.scores(data, [tasks[i][0][1] for i in ended], predictions)
            if done
            else []
        )
        is_defined = scores and all(np.isfinite(score.mean) for score in scores)
        return FoldResults(
            scores[:-1] if is_defined else [],
            scores[-1] if is_defined else None,
            lists,
            list(chain(*subsamples)),
            sum(len(test) for (_, test), _ in tasks),
        )

    def __call__(
        self, task: tuple[Fold, int]
    ) -> tuple[list[Any], list[np.ndarray], list[np.ndarray]]:
        (train, test), n_paths = task
        train_data, test_data = training_sample(self.data, train), self.data.take(test)
        predict, constraints = (
            partial(self.downstream.predict, train_data, test_data),
            self.constraints,
        )
        dummy = predict(np.empty(0, dtype=np.intp), [0])
        if self.specs:
            shared = SelectionCache(train_data, self.downstream.seed, constraints.extra_costs)
            lists = [constraints.apply(shared, spec)[1] for spec in self.specs]
            return [*(predict(kept, [len(kept)])[0] for kept in lists), *dummy], lists, []
        found = order_features(
            train_data, _evidence(train_data), SELECTORS_ORDER, constraints.extra_costs, n_paths
        )
        order = constraints.arrange(found.features, self.data.features.usable)
        subsamples = [constraints.arrange(path) for path in found.by_subsample]
        return (
            [*predict(order, [constraints.cut(order, size) for size in self.sizes]), *dummy],
            [order],
            subsamples,
        )


def sampled(data: Dataset, fold: Fold, n_folds: int) -> Fold:
    """The fold with fewer test rows, if it has very many. A rare class gets more, to be seen."""
    train, test = fold
    target = data.target.take(test)
    rarest = np.unique(target.strata, return_counts=True)[1].min() / len(test)
    size = (
        max(_TEST_ROWS, min(_RARE_ROWS / rarest, 10 * _TEST_ROWS) * (target.task != SURVIVAL))
        / n_folds
    )
    return train, test[sample_rows(target, math.ceil(size), 0)]


def training_sample(data: Dataset, rows: np.ndarray) -> Dataset:
    return data.take(rows).sample(int(np.clip(_TRAINING_CELLS // data.shape[1], *_TRAINING_ROWS)))


def _evidence(data: Dataset) -> Evidence:
    """Of very many features, a fold first tests only the correlation, and not every shape."""
    alone = None
    if data.shape[1] > MAX_SCORED and not data.target.has_several:
        columns = standardised(data, data.take(np.arange(0)), np.arange(data.shape[1]))
        alone = minus_log_p(
            np.square(columns.T @ whiten(data).vectors).max(axis=1) / data.shape[0], 1
        )
    return weigh_evidence(data, data.features.usable, alone)

"""The selector's one loop over the folds: select on the training rows, and score on the others."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import parallel_config

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import SURVIVAL
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.progress import Update
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selector.downstream import DownstreamModel, Prediction

#: A fold trains on as many rows as make this many cells.
_TRAINING_CELLS = 1_000_000
#: However wide the table is, a fold may train on this many rows.
_MIN_TRAINING_ROWS = 1000
#: However narrow the table is, a fold trains on no more rows than this.
_MAX_TRAINING_ROWS = 5000
#: All folds together are tested on this many rows.
_TEST_ROWS = 5000
#: They are tested on more, if it takes that to have this many rows of the rarest class.
_RARE_ROWS = 100
#: Even for a rare class, they are tested on no more rows than this.
_MAX_TEST_ROWS = 50_000


class FoldOutput(NamedTuple):
    """What came of selecting afresh in one fold."""

    #: For each set of features, what the downstream models predict for the test rows.
    predictions: list[list[Prediction]]
    #: The lists of features that the fold made. They show how stable a selection is.
    feature_lists: list[np.ndarray]


#: The work of one fold. It gets the training rows and the test rows.
FoldJob = Callable[[Dataset, Dataset], FoldOutput]


class FoldResults(NamedTuple):
    """What the folds that ended in time showed."""

    #: One for each set of features. Empty if no fold ended, or if a score is undefined.
    scores: list[Score]
    #: The score of a model without features. None if there are no scores.
    dummy: Score | None
    #: The ``feature_lists`` of each fold.
    feature_lists: list[list[np.ndarray]]
    #: The test rows of all folds together.
    n_tested: int


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The folds of one fit, and the means to run them. There may be no folds at all."""

    data: Dataset
    downstream: DownstreamModel
    folds: list[Fold]
    n_jobs: int | None
    #: The user's joblib backend and its number of jobs, from ``get_active_backend``.
    user_backend: tuple[Any, int | None]
    deadline: Deadline
    update: Update

    def run(self, job: FoldJob) -> FoldResults:
        """Do the job in each fold, and score its predictions."""
        folds = [with_sampled_test_rows(self.data, fold, len(self.folds)) for fold in self.folds]
        n_tested = sum(len(test) for _, test in folds)
        outputs = self._run_until_deadline(job, folds)
        if not outputs:
            return FoldResults([], None, [], n_tested)

        ended = sorted(outputs)
        tests = [folds[position][1] for position in ended]
        predictions = [outputs[position].predictions for position in ended]
        feature_lists = [outputs[position].feature_lists for position in ended]
        scores = self.downstream.scores(self.data, tests, predictions)
        if not all(np.isfinite(score.mean) for score in scores):
            return FoldResults([], None, feature_lists, n_tested)
        dummy = scores.pop()
        return FoldResults(scores, dummy, feature_lists, n_tested)

    def _run_until_deadline(self, job: FoldJob, folds: list[Fold]) -> dict[int, FoldOutput]:
        """The output of each fold that ended in time, by the fold's position."""
        outputs: dict[int, FoldOutput] = {}
        if not folds:
            return outputs
        worker = _FoldWorker(self.data, self.downstream, job)
        backend, backend_jobs = self.user_backend
        with (
            parallel_config(backend, n_jobs=backend_jobs),
            TaskRunner(worker, self.n_jobs, self.deadline) as runner,
            suppress(OutOfTime),
        ):
            for result in runner.run(folds):
                if result.error:
                    raise result.error
                outputs[result.position] = result.value
                self.update(len(outputs), len(folds))
        return outputs


@dataclass(frozen=True, eq=False)
class _FoldWorker:
    """What a process needs to run any fold. It puts the dummy model's predictions last."""

    data: Dataset
    downstream: DownstreamModel
    job: FoldJob

    def __call__(self, fold: Fold) -> FoldOutput:
        train_rows, test_rows = fold
        train = training_sample(self.data, train_rows)
        test = self.data.take(test_rows)
        dummy = self.downstream.predict_from(train, test, np.empty(0, dtype=np.intp))
        output = self.job(train, test)
        return FoldOutput([*output.predictions, dummy], output.feature_lists)


def with_sampled_test_rows(data: Dataset, fold: Fold, n_folds: int) -> Fold:
    """The fold with fewer test rows, if it has very many. A rare class gets more, to be seen."""
    train, test = fold
    target = data.target.take(test)
    rows_of_all_folds: float = _TEST_ROWS
    if target.task != SURVIVAL:
        _, class_sizes = np.unique(target.strata, return_counts=True)
        rarest_share = class_sizes.min() / len(test)
        rows_for_rarest = min(_RARE_ROWS / rarest_share, _MAX_TEST_ROWS)
        rows_of_all_folds = max(_TEST_ROWS, rows_for_rarest)
    n_rows = math.ceil(rows_of_all_folds / n_folds)
    return train, test[sample_rows(target, n_rows, 0)]


def training_sample(data: Dataset, rows: np.ndarray) -> Dataset:
    """These rows, or a sample of them if the table is large."""
    affordable_rows = _TRAINING_CELLS // data.shape[1]
    n_rows = int(np.clip(affordable_rows, _MIN_TRAINING_ROWS, _MAX_TRAINING_ROWS))
    return data.take(rows).sample(n_rows)

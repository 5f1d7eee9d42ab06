"""The selector's one loop over the folds: select on the training rows, and score on the others."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import get_active_backend, parallel_config

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.splits import Fold, sample_keeping_rare, sample_rows
from fspl_tpot.data.target import SURVIVAL
from fspl_tpot.data.weights import with_weights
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
    """What came of one fold's job."""

    #: For each set of features, what a model predicts for the test rows. None if it cannot.
    predictions: Sequence[Prediction | None]
    #: What else the job found out, such as the lists of features that it made.
    findings: Any = None


#: The work of one fold. It gets the training rows and the test rows.
FoldJob = Callable[[Dataset, Dataset], FoldOutput]


class FoldResults(NamedTuple):
    """What the folds that ended in time showed."""

    #: One for each set of features. Empty if no fold ended, or if the score is undefined.
    scores: list[Score]
    #: The score of a model without features. None if there are no scores.
    dummy: Score | None
    #: Those of each fold's job.
    findings: list[Any]


class CrossValidation:
    """The folds of one fit, and the workers that run them. There may be no folds at all."""

    def __init__(
        self,
        data: Dataset,
        downstream: DownstreamModel,
        folds: list[Fold],
        runner: TaskRunner,
        update: Update,
    ) -> None:
        self.data = data
        self.downstream = downstream
        self.folds = [with_sampled_test_rows(data, fold, len(folds)) for fold in folds]
        #: The test rows of all folds together.
        self.n_tested = sum(len(test) for _, test in self.folds)
        self._runner = runner
        self._update = update
        self._n_ended = 0

    def run(self, job: FoldJob) -> FoldResults:
        """Do the job in as many folds as time allows, and score its predictions."""
        return self._score(self._run_until_deadline([job] * len(self.folds)))

    def run_in_every_fold(self, jobs: Sequence[FoldJob]) -> FoldResults:
        """Give each fold its own job. Unless all of them end in time, this raises ``OutOfTime``.

        So the scores of several calls are of the same rows, and can be compared.
        """
        if len(jobs) < len(self.folds):
            raise OutOfTime
        outputs = self._run_until_deadline(jobs)
        if len(outputs) < len(self.folds):
            raise OutOfTime
        return self._score(outputs)

    def _run_until_deadline(self, jobs: Sequence[FoldJob]) -> dict[int, FoldOutput]:
        """The output of each fold that ended in time, by the fold's position."""
        outputs: dict[int, FoldOutput] = {}
        n_planned = self._n_ended + len(jobs)
        with suppress(OutOfTime):
            for result in self._runner.run(zip(self.folds, jobs, strict=True)):
                if result.error:
                    raise result.error
                outputs[result.position] = result.value
                self._n_ended += 1
                self._update(self._n_ended, n_planned)
        return outputs

    def _score(self, outputs: dict[int, FoldOutput]) -> FoldResults:
        if not outputs:
            return FoldResults([], None, [])
        ended = sorted(outputs)
        tests = [self.folds[position][1] for position in ended]
        predictions = [outputs[position].predictions for position in ended]
        findings = [outputs[position].findings for position in ended]
        *scores, dummy = self.downstream.scores(self.data, tests, predictions)
        if not dummy.is_known or not any(score.is_known for score in scores):
            return FoldResults([], None, findings)
        return FoldResults(scores, dummy, findings)


@contextmanager
def fold_workers(
    data: Dataset, downstream: DownstreamModel, n_jobs: int | None, deadline: Deadline
) -> Iterator[TaskRunner]:
    """Workers that get the table once, and serve every job of a fit."""
    backend, backend_jobs = get_active_backend()
    with parallel_config(backend, n_jobs=backend_jobs):
        runner = TaskRunner(partial(_run_fold, data, downstream), n_jobs, deadline)
    with runner:
        yield runner


def _run_fold(data: Dataset, downstream: DownstreamModel, task: tuple[Fold, FoldJob]) -> FoldOutput:
    """Do one fold's job, and put the dummy model's prediction after the job's own."""
    (train_rows, test_rows), job = task
    train = training_sample(data, train_rows)
    test = data.take(test_rows)
    output = job(train, test)
    dummy = downstream.predict_without_features(train, test)
    return FoldOutput([*output.predictions, dummy], output.findings)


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
    if len(rows) <= n_rows:
        return data.take(rows)
    # The sample is drawn from the target alone, since a copy of all these rows would be large.
    drawn, factors = sample_keeping_rare(data.target.take(rows), n_rows, 0)
    sample = data.take(rows[drawn])
    return replace(sample, target=with_weights(sample.target, factors))

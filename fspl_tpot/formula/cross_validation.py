"""Repeating the whole procedure in folds, and scoring each fold's formula on its test rows."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.estimate import (
    Estimate,
    Uncertainty,
    estimate_gain,
    estimate_score,
    n_informative_rows,
)
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.target import Target
from fspl_tpot.formula.fitting import Procedure, outputs_of
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.runtime.progress import Update
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.selection.evidence import JOINT_ROWS
from fspl_tpot.selector.cross_validation import with_sampled_test_rows

#: By default the folds are repeated until they have tested this many rows, ...
_ENOUGH_TEST_ROWS = 1500
#: ... and at most this many times.
_MAX_REPEATS = 3


class PlannedFold(NamedTuple):
    """A fold, and the repeat that it belongs to."""

    repeat: int
    train: np.ndarray
    test: np.ndarray


class FoldResult(NamedTuple):
    """What came of one fold."""

    fold: PlannedFold
    #: The positions of the features of its formula.
    features: list[int]
    #: That formula's outputs for the test rows.
    outputs: np.ndarray
    #: Those of a formula of the required features alone, if there are any.
    required_outputs: np.ndarray | None


class OutOfFold(NamedTuple):
    """Predictions of formulas that had not seen the row. A row is there once for each repeat."""

    target: Target
    #: Probabilities by class, or one column of numbers or of log risks.
    outputs: np.ndarray
    #: For each prediction, the row's position in the user's table.
    rows: np.ndarray
    #: For each prediction, the repeat that made it.
    repeat: np.ndarray
    #: The folds of one repeat, as planned.
    n_folds: int
    #: The repeats, as planned.
    n_repeats: int
    #: The folds of all repeats that ended within the time limit.
    n_finished: int

    @property
    def n_planned(self) -> int:
        """The folds of all repeats."""
        return self.n_folds * self.n_repeats


def plan_folds(
    data: Dataset, cv: Any, n_repeats: int | None, seed: int, groups: Any
) -> list[PlannedFold]:
    """Only shuffled folds can be repeated. A splitter's, and those in time, are taken once."""
    if not isinstance(cv, Integral) or data.times is not None:
        n_repeats = 1
    elif n_repeats is None:
        n_repeats = min(math.ceil(_ENOUGH_TEST_ROWS / data.shape[0]), _MAX_REPEATS)

    planned = []
    for repeat in range(n_repeats):
        folds: list[Fold] = data.split(cv, seed + repeat, groups)
        for fold in folds:
            planned.append(PlannedFold(repeat, *with_sampled_test_rows(data, fold, len(folds))))
    return planned


def run_folds(
    procedure: Procedure,
    data: Dataset,
    folds: Sequence[PlannedFold],
    n_jobs: int | None,
    deadline: Deadline,
    update: Update,
) -> list[FoldResult]:
    """The results of the folds that ended in time, in their planned order."""
    results = {}
    with TaskRunner(_FoldWorker(procedure, data), n_jobs, deadline) as runner, suppress(OutOfTime):
        for result in runner.run(folds):
            if isinstance(result.error, OutOfTime):
                continue
            if result.error:
                raise result.error
            results[result.position] = result.value
            update(len(results), len(folds))
    return [results[position] for position in sorted(results)]


@dataclass(frozen=True, eq=False)
class _FoldWorker:
    """What a process needs to run any fold."""

    procedure: Procedure
    data: Dataset

    def __call__(self, fold: PlannedFold) -> FoldResult:
        train = self.data.take(fold.train).sample(JOINT_ROWS)
        test = self.data.take(fold.test)
        formula = self.procedure.fit(train).formula
        features = [feature.position for feature in formula.features]

        required_outputs = None
        if train.required:
            no_room = replace(self.procedure.constraints, max_features=len(train.required))
            of_required = replace(self.procedure, constraints=no_room).fit(train).formula
            required_outputs = outputs_of(of_required, test)
        return FoldResult(fold, features, outputs_of(formula, test), required_outputs)


def score_folds(
    data: Dataset, results: Sequence[FoldResult], scorer: Scorer | None, scoring: str
) -> tuple[Estimate, Estimate | None]:
    """The estimate, and the gain over the required features if there are any."""
    scores: list[Score] = []
    gains: list[Score] = []
    for repeat in _by_repeat(results):
        held_out = HeldOut(data, [result.fold.test for result in repeat], scorer)
        scores.append(held_out.score(np.vstack([result.outputs for result in repeat])))
        of_required = [one.required_outputs for one in repeat if one.required_outputs is not None]
        if of_required:
            gains.append(scores[-1] - held_out.score(np.vstack(of_required)))

    n_test_rows = sum(len(result.fold.test) for result in results)
    n_training_rows = sum(len(result.fold.train) for result in results)
    tested = np.unique(np.concatenate([result.fold.test for result in results]))
    uncertainty = Uncertainty(
        test_to_train_ratio=n_test_rows / n_training_rows,
        n_informative_rows=n_informative_rows(data.target.take(tested)),
    )
    gain = estimate_gain(gains, uncertainty, scoring) if gains else None
    return estimate_score(scores, uncertainty, scoring), gain


def out_of_fold(
    data: Dataset, planned: Sequence[PlannedFold], results: Sequence[FoldResult]
) -> OutOfFold:
    """The predictions and their targets, which a report draws. No feature is kept."""
    tests = [result.fold.test for result in results]
    positions = np.concatenate(tests)
    n_repeats = planned[-1].repeat + 1
    return OutOfFold(
        target=data.target.take(positions),
        outputs=np.vstack([result.outputs for result in results]),
        rows=data.rows[positions],
        repeat=np.repeat([result.fold.repeat for result in results], list(map(len, tests))),
        n_folds=len(planned) // n_repeats,
        n_repeats=n_repeats,
        n_finished=len(results),
    )


def _by_repeat(results: Sequence[FoldResult]) -> list[list[FoldResult]]:
    by_repeat: dict[int, list[FoldResult]] = {}
    for result in results:
        by_repeat.setdefault(result.fold.repeat, []).append(result)
    return list(by_repeat.values())

"""Scoring TPOT's pipelines: one way for both generations and all modes, within one budget."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.weights import fit_weighted, unit_weights
from fspl_tpot.export.source import describe
from fspl_tpot.learners.ensemble_selection import CandidatePool, leaders
from fspl_tpot.runtime.errors import OutOfTime, describe_error
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.runtime.processes import Result
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.search.base import Problem
from fspl_tpot.search.checkpoint import Checkpoint, CVResult, content_digest, scorer_digest
from fspl_tpot.tpot_plugin.compat import import_tpot
from fspl_tpot.tpot_plugin.steps import Steps, seeded_pipeline, starts_with_selection


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Scores a pipeline. A selection that starts many pipelines is fitted once a fold."""

    X: Matrix
    problem: Problem
    keeps_outputs: bool
    _masks: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)

    def __call__(self, steps: Steps) -> tuple[float, list[np.ndarray]]:
        """The mean score and, for an ensemble, the outputs on each fold."""
        pipeline = set_everywhere(seeded_pipeline(steps, self.problem.seed), "n_jobs", 1)
        selects, scores, outputs = starts_with_selection(steps), [], []
        for number, (train, test) in enumerate(self.problem.folds):
            X = self.X[:, self._mask(pipeline[0], number)] if selects else self.X
            model = self._fit(clone(pipeline[int(selects) :]), X, train)
            outputs.append(predict_outputs(model, X[test], self.problem.data.target))
            if not np.isfinite(outputs[-1]).all():
                raise ValueError("The predictions are not finite.")
            scores.append(self.problem.score(outputs[-1], test))
        return float(np.mean(scores)), outputs if self.keeps_outputs else []

    def __setstate__(self, state: dict[str, Any]) -> None:
        import_tpot()  # Otherwise a worker's first TPOT operator would import it unpatched.
        vars(self).update(state)

    def fingerprint(self) -> str:
        """A digest of all that a score depends on, besides the pipeline."""
        problem, target = self.problem, self.problem.data.target
        rows = [rows for fold in problem.folds for rows in fold]
        digest = content_digest(self.X, target.values, unit_weights(target), *rows)
        digest += scorer_digest(problem.score, problem.folds[0][1], target.n_outputs)
        return hashlib.sha256(digest + str(problem.seed).encode()).hexdigest()

    def _fit(self, model: Any, X: Matrix, rows: np.ndarray) -> Any:
        target = self.problem.data.target.take(rows)
        return fit_weighted(model, X[rows], target.values, target)

    def _mask(self, selector: Any, number: int) -> np.ndarray:
        if (key := (describe([selector]), number)) not in self._masks:
            train = self.problem.folds[number][0]
            self._masks[key] = self._fit(selector, self.X, train).get_support()
        return self._masks[key]


class Trial(NamedTuple):
    """One scored pipeline; a row of ``history_``."""

    seconds: float  #: since the start of ``fit``
    score: float  #: NaN if it failed or ran out of time
    pipeline: str
    origin: str  #: "seed", "random" or "offspring"
    duration: float
    error: str


class Trials:
    """Scores each pipeline once, keeps the record, and reports progress towards ``planned``."""

    def __init__(
        self,
        runner: TaskRunner,
        n_folds: int,
        planned: float,
        report: Callable[..., None],
        *,
        checkpoint: Checkpoint,
        pool: CandidatePool | None,
        patience: int | None,
    ) -> None:
        self.checkpoint, self.pool, self.patience = checkpoint, pool, patience
        self._stored = dict(checkpoint.outcomes)
        if pool is not None:  # A checkpoint holds no predictions, so the best are made again.
            losses = {text: one.loss for text, one in self._stored.items()}
            for text in leaders(losses):
                del self._stored[text]
        self._generations_without_gain = 0
        self.runner, self.n_folds, self.planned, self.report = runner, n_folds, planned, report
        self.deadline = runner.deadline
        self.done: dict[str, Trial] = {}
        #: In the order of asking, which breaks ties the same way for any number of workers.
        self.asked: dict[str, Steps] = {}
        self.best: Trial | None = None

    def score(self, pipelines: Sequence[Steps], origin: str) -> list[float]:
        """Each pipeline's score, or NaN. They start in the given order."""
        texts = list(map(describe, pipelines))
        new = {t: steps for t, steps in zip(texts, pipelines, strict=True) if t not in self.done}
        self.asked.update(new)
        before = self.best
        for text in [text for text in new if text in self._stored]:
            del new[text]
            self._record(text, origin, self._stored[text])
        for result in self.runner.run(list(new.values())):
            text = list(new)[result.position]
            self.checkpoint.add(text, outcome := self._outcome(text, result))
            self._record(text, origin, outcome)
        self.deadline.check()
        if origin == "offspring":
            stalled = self._generations_without_gain + 1 if self.best is before else 0
            if stalled == self.patience:
                raise OutOfTime("the best score has stopped rising")
            self._generations_without_gain = stalled
        return [self.done[text].score for text in texts]

    def ranked(self) -> list[Trial]:
        """The trials that have a score, best first."""
        ended = (self.done[text] for text in self.asked if text in self.done)
        scored = [one for one in ended if math.isfinite(one.score)]
        return sorted(scored, key=lambda one: -round(one.score, 12))

    def to_frame(self) -> pd.DataFrame:
        """One row per trial, in the order in which they ended."""
        return pd.DataFrame(self.done.values(), columns=Trial._fields)

    def _outcome(self, text: str, result: Result) -> CVResult:
        if result.error:
            return CVResult((), result.seconds, describe_error(result.error))
        score, outputs = result.value
        if not math.isfinite(score):
            return CVResult((), result.seconds, f"error: the score is {score}")
        if self.pool is None:
            return CVResult((score,), result.seconds, loss=-score)
        loss = self.pool.offer(text, self.asked[text], outputs, result.seconds)
        return CVResult((score,), result.seconds, loss=loss)

    def _record(self, text: str, origin: str, outcome: CVResult) -> None:
        score = outcome.mean if outcome.scores else math.nan
        self.done[text] = Trial(
            self.deadline.elapsed, score, text, origin, outcome.seconds, outcome.error
        )
        self.best = next(iter(self.ranked()), None)
        seconds = self.best.duration if self.best else 0.0
        self.deadline.reserve_refit(self.n_folds, seconds, self.pool.cv_seconds if self.pool else 0)
        done = max(self.deadline.elapsed / self.deadline.seconds, len(self.done) / self.planned)
        best = f", best {self.best.score:.4f}" if self.best else ""
        self.report(done, 1, f"{len(self.done)} pipelines{best}")

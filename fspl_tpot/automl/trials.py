"""Scoring TPOT's pipelines: one way for both generations and all modes, within one budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.automl.source import describe
from fspl_tpot.automl.steps import Steps, seeded_pipeline, set_everywhere, starts_with_selection
from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.runtime.budget import Budget
from fspl_tpot.runtime.workers import Workers
from fspl_tpot.scoring.predictions import predict_outputs
from fspl_tpot.scoring.scorer import Scorer

_SHORTEST_TRIAL = 0.05


class OutOfTime(StopIteration):
    """Ends a search. TPOT 0.12 takes a ``StopIteration`` as the signal to wind up."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A pipeline's mean score. A selection that starts many pipelines is fitted once a fold."""

    X: Matrix
    data: Dataset
    folds: list[Fold]
    scorer: Scorer
    seed: int
    _masks: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)

    def __call__(self, steps: Steps) -> float:
        pipeline = set_everywhere(seeded_pipeline(steps, self.seed), "n_jobs", 1)
        selects, scores = starts_with_selection(steps), []
        for number, (train, test) in enumerate(self.folds):
            X = self.X[:, self._mask(pipeline[0], number)] if selects else self.X
            model = clone(pipeline[int(selects) :]).fit(X[train], self.data.target.values[train])
            found = predict_outputs(model, X[test], self.data.target)
            if not np.isfinite(found).all():
                raise ValueError("The predictions are not finite.")
            scores.append(self.scorer(found, self.data.take(test)))
        return float(np.mean(scores))

    def _mask(self, selector: Any, number: int) -> np.ndarray:
        key, train = (describe([selector]), number), self.folds[number][0]
        if key not in self._masks:
            self._masks[key] = selector.fit(
                self.X[train], self.data.target.values[train]
            ).get_support()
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
        self, workers: Workers, budget: Budget, planned: float, report: Callable[..., None]
    ) -> None:
        self.workers, self.budget, self.planned, self.report = workers, budget, planned, report
        self.done: dict[str, Trial] = {}
        #: In the order of asking, which breaks ties the same way for any number of workers.
        self.asked: dict[str, Steps] = {}
        self.best: Trial | None = None

    def check_time(self) -> None:
        """Raise ``OutOfTime`` if nothing more can be scored."""
        if self._limit() <= 0:
            raise OutOfTime

    def score(self, pipelines: Sequence[Steps], origin: str) -> list[float]:
        """Each pipeline's score, or NaN. They start in the given order."""
        texts = list(map(describe, pipelines))
        new = {t: steps for t, steps in zip(texts, pipelines, strict=True) if t not in self.done}
        self.asked.update(new)
        for result in self.workers.run(list(new.values()), self._limit):
            score = math.nan if result.error else result.value
            text, seconds = list(new)[result.position], self.budget.elapsed
            self._record(Trial(seconds, score, text, origin, result.seconds, result.error))
        self.check_time()
        return [self.done[text].score for text in texts]

    def to_frame(self) -> pd.DataFrame:
        """A row a trial, in the order in which they ended."""
        return pd.DataFrame(self.done.values(), columns=Trial._fields)

    def _limit(self) -> float:
        left = self.budget.left()
        return min(left, self.budget.each) if left > _SHORTEST_TRIAL else 0.0

    def _record(self, trial: Trial) -> None:
        self.done[trial.pipeline] = trial
        ended = (self.done[text] for text in self.asked if text in self.done)
        scored = (one for one in ended if math.isfinite(one.score))
        self.best = max(scored, key=lambda one: round(one.score, 12), default=None)
        self.budget.best_duration = self.best.duration if self.best else 0.0
        done = max(self.budget.elapsed / self.budget.seconds, len(self.done) / self.planned)
        best = f", best {self.best.score:.4f}" if self.best else ""
        self.report(done, 1, f"{len(self.done)} pipelines{best}")

"""Scoring TPOT's pipelines: one way for both generations and all modes, within one budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from fspl_tpot.automl.compat import import_tpot
from fspl_tpot.automl.source import describe
from fspl_tpot.automl.steps import Steps, seeded_pipeline, starts_with_selection
from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.runtime.failures import describe_error
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.scoring.predictions import predict_outputs
from fspl_tpot.scoring.scorer import Scorer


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

    def __setstate__(self, state: dict[str, Any]) -> None:
        import_tpot()  # Otherwise a worker's first TPOT operator would import it unpatched.
        vars(self).update(state)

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
        self, runner: TaskRunner, n_folds: int, planned: float, report: Callable[..., None]
    ) -> None:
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
        for result in self.runner.run(list(new.values())):
            score = math.nan if result.error else result.value
            text, seconds = list(new)[result.position], self.deadline.elapsed
            error = describe_error(result.error) if result.error else ""
            self._record(Trial(seconds, score, text, origin, result.seconds, error))
        self.deadline.check()
        return [self.done[text].score for text in texts]

    def to_frame(self) -> pd.DataFrame:
        """A row a trial, in the order in which they ended."""
        return pd.DataFrame(self.done.values(), columns=Trial._fields)

    def _record(self, trial: Trial) -> None:
        self.done[trial.pipeline] = trial
        ended = (self.done[text] for text in self.asked if text in self.done)
        scored = (one for one in ended if math.isfinite(one.score))
        self.best = max(scored, key=lambda one: round(one.score, 12), default=None)
        self.deadline.reserve_refit(self.n_folds, self.best.duration if self.best else 0.0)
        done = max(self.deadline.elapsed / self.deadline.seconds, len(self.done) / self.planned)
        best = f", best {self.best.score:.4f}" if self.best else ""
        self.report(done, 1, f"{len(self.done)} pipelines{best}")

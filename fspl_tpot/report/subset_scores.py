"""Scores of subsets of the features on the test rows of folds, and how sure those scores are."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import auc_or_r2
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import TASKS
from fspl_tpot.selection.fold_scorer import FoldScorer
from fspl_tpot.selector.downstream import DownstreamModel

MAX_ROWS = 5000
_RESAMPLES = 48


class HeldOutScores:
    """Collects one fold at a time. If one has a single label, all are scored together."""

    def __init__(
        self, data: Dataset, folds: list[Fold], downstream: DownstreamModel, scoring: Any, seed: int
    ) -> None:
        self.data, self.downstream, self.seed = data, downstream, seed
        self.is_pooled = not all(downstream.can_score(data.target.take(f[1])) for f in folds)
        #: For each fold, the size of one point in the score's unit.
        self.points: list[float] = []
        is_default = downstream.scoring == TASKS[data.task].downstream_scoring
        self._scorer = None if is_default else Scorer(scoring, data.target)
        self._labels = replace(data, features=data.features.take_features(np.arange(0)))
        self._tests: list[np.ndarray] = []
        self._results: list[dict[str, list[Any]]] = []
        self._outputs: list[dict[str, np.ndarray]] = []
        self._resampled: dict[str, list[list[float]]] = {}

    def add(
        self, fold: Fold, subsets: dict[str, list[np.ndarray]], resampled: Collection[str]
    ) -> None:
        """Score named lists of masks. Of those ``resampled``, the first mask gets a ``margin``."""
        target, downstream = self.data.target, self.downstream
        train, test = (rows[sample_rows(target.take(rows), MAX_ROWS, self.seed)] for rows in fold)
        scorer = FoldScorer(self.data, (train, test), self.seed, supervised=True)
        scorer.stages.supervised = False  # The encoding stays; ordering it would rerun the filter.
        measure: Any = downstream.outputs if self.is_pooled else downstream.score
        distinct = {mask.tobytes(): mask for masks in subsets.values() for mask in masks}
        results = {key: measure(scorer, mask) for key, mask in distinct.items()}
        self._results.append({n: [results[m.tobytes()] for m in subsets[n]] for n in subsets})
        self._outputs.append(
            {name: np.array(downstream.outputs(scorer, subsets[name][0])) for name in resampled}
        )
        self._tests.append(test)
        self.points.append(downstream.point(scorer))

    def scores(self, name: str) -> pd.DataFrame:
        """One row per fold, or one for all folds if they are pooled, and one column per mask."""
        results = [fold[name] for fold in self._results]
        if not self.is_pooled:
            return pd.DataFrame(results, dtype=float)
        if name == "dummy":  # Pooled, its answers would differ by fold, against the labels.
            return pd.DataFrame([[TASKS[self.data.task].dummy_score]])
        test = self._labels.take(np.concatenate(self._tests))
        masks = zip(*results, strict=True)
        return pd.DataFrame([[self._score(test, np.concatenate(each, axis=1)) for each in masks]])

    def margin(self, name: str, minus: str | None = None) -> float:
        """Half the 95% interval of a mean score, or of the difference between two.

        The standard error is the bootstrap's, or that between the folds if it is larger.
        """
        scores, resampled = self.scores(name)[0], self._bootstrap(name)
        if minus is not None:
            scores = scores - self.scores(minus)[0]
            resampled = resampled - self._bootstrap(minus)
        variance = np.var(resampled, axis=1, ddof=1).mean() / len(scores)
        return 2 * float(np.fmax(np.sqrt(variance), scores.sem()))

    def _bootstrap(self, name: str) -> np.ndarray:
        """For each row of ``scores``, the scores of resamples that are the same for every name."""
        if name not in self._resampled:
            tests, outputs = self._tests, [fold[name] for fold in self._outputs]
            if self.is_pooled:
                tests, outputs = [np.concatenate(tests)], [np.concatenate(outputs, axis=1)]
            rng, self._resampled[name] = np.random.default_rng(self.seed), []
            for rows, each in zip(tests, outputs, strict=True):
                test = self._labels.take(rows)
                draws = _resample(test, max(_RESAMPLES // len(tests), 8), rng)
                scores = [self._score(test.take(draw), each[:, draw]) for draw in draws]
                self._resampled[name].append(scores)
        return np.array(self._resampled[name])

    def _score(self, test: Dataset, outputs: np.ndarray) -> float:
        """The mean score of the models, which are the first axis of ``outputs``."""
        if self._scorer is None:
            return float(np.mean([auc_or_r2(test.target, each) for each in outputs]))
        return float(np.mean([self._scorer(each, test) for each in outputs]))


def _resample(data: Dataset, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Positions drawn with replacement, groups whole. A class that a draw lacks is put back."""
    target = data.target
    units = np.arange(len(target)) if data.groups is None else pd.factorize(data.groups)[0]
    for drawn in rng.integers(units.max() + 1, size=(count, units.max() + 1)):
        repeats = np.bincount(drawn, minlength=len(drawn))[units]
        if not target.is_regression:
            repeats += np.bincount(target.values, repeats)[target.values] == 0
        yield np.repeat(np.arange(len(units)), repeats)

"""Choosing an ensemble's members and weights from out-of-fold predictions.

The method is Caruana's greedy selection with replacement, averaged over resamples of the rows and
of the candidates so that it does not fit their noise.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold, sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.learners.calibration import FLOOR, best_power, calibrated_loss, sharpen
from fspl_tpot.learners.ensemble import EnsembleClassifier, EnsembleRegressor, widened_range
from fspl_tpot.runtime.inner_fits import inner_fits

MAX_MEMBERS = 8
_MAX_CANDIDATES, _MAX_OF_ONE_LEARNER = 30, 4
_RESAMPLES, _STEPS, _SMALLEST_WEIGHT = 20, 10, 0.02
_MARGIN = 0.25
_MAX_ROWS, _MAX_CELLS = 10_000, 200_000
#: Calibrated probabilities need no other threshold for the first two. The others would be
#: highest for a model that always gives one answer.
_UNTUNED = ("accuracy", "roc_auc", "precision", "recall")


class _Candidate(NamedTuple):
    recipe: Any
    outputs: np.ndarray
    loss: float
    cv_seconds: float


class CandidatePool:
    """The out-of-fold predictions of the best few models of each learner.

    A candidate's name ends with its learner, as in ``"... -> linear(C=1.0)"``.
    """

    def __init__(self, data: Dataset, folds: Sequence[Fold], seed: int) -> None:
        rows = np.concatenate([test for _, test in folds])
        size = min(_MAX_ROWS, max(_MAX_CELLS // data.target.n_outputs, 1000))
        self._sample = sample_rows(data.target.take(rows), size, seed)
        self._data, self._seed = data.take(rows[self._sample]), seed
        self._candidates: dict[str, _Candidate] = {}

    def __len__(self) -> int:
        return len(self._candidates)

    def loss(self, outputs: Sequence[np.ndarray]) -> float:
        """The calibrated loss of a model's outputs on each fold."""
        return calibrated_loss(self._joined(outputs), self._data.target)[0]

    def offer(self, name: str, recipe: Any, outputs: Sequence[np.ndarray], seconds: float) -> float:
        """Keep a model if it is among the best, and return its loss."""
        if name in self._candidates:
            return self._candidates[name].loss
        loss, known = self.loss(outputs), self._candidates
        known[name] = _Candidate(recipe, self._joined(outputs), loss, seconds)
        self._candidates = {n: known[n] for n in leaders({n: c.loss for n, c in known.items()})}
        return loss

    def _joined(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        joined, target = np.concatenate(outputs)[self._sample], self._data.target
        return (
            joined.clip(*widened_range(target.values, _MARGIN)) if target.is_regression else joined
        )

    @property
    def cv_seconds(self) -> float:
        """An estimate of how long the ensemble's members took to cross-validate."""
        seconds = [candidate.cv_seconds for candidate in self._candidates.values()]
        return float(np.mean(seconds)) * min(len(seconds), MAX_MEMBERS) if seconds else 0.0

    def select(
        self,
        build: Callable[[Any], tuple[str, Any]],
        scorer: Scorer,
        cv_seconds: float,
        allows: Callable[..., bool] = lambda *_: True,
    ) -> tuple[list[Any], Any]:
        """The recipes of the chosen members, and their unfitted ensemble.

        ``build`` turns a recipe into a name and an estimator. Together, the members took at most
        ``cv_seconds`` to cross-validate, and ``allows`` accepts their recipes.
        """
        candidates, target = list(self._candidates.values()), self._data.target
        powers = [best_power(candidate.outputs, target) for candidate in candidates]
        outputs = np.array([sharpen(c.outputs, p) for c, p in zip(candidates, powers, strict=True)])

        def fits(members: list[int]) -> bool:
            is_quick = sum(candidates[i].cv_seconds for i in members) <= cv_seconds
            return is_quick and allows(*(candidates[i].recipe for i in members))

        weights = _prune(greedy_weights(outputs, target, self._seed), fits)
        chosen = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        recipes = [candidates[i].recipe for i in chosen]
        members = list(map(build, recipes))
        if target.is_regression:
            return recipes, EnsembleRegressor(
                members, weights=weights[chosen].tolist(), margin=_MARGIN
            )
        mean = np.average(outputs, axis=0, weights=weights)
        power = best_power(mean, target)
        return recipes, EnsembleClassifier(
            members,
            weights=weights[chosen].tolist(),
            member_powers=[powers[i] for i in chosen],
            power=power,
            threshold=_best_threshold(sharpen(mean, power), self._data, scorer),
        )


def leaders(losses: Mapping[str, float]) -> list[str]:
    """The names with the lowest losses, best first, and only a few for each learner."""
    counts: Counter[str] = Counter()
    names = []
    for name in sorted(losses, key=lambda name: (round(losses[name], 12), name)):
        learner = re.sub(r"\((?!learners=).*", "", name.rpartition(" -> ")[2])
        counts[learner] += 1
        if counts[learner] <= _MAX_OF_ONE_LEARNER:
            names.append(name)
    return names[:_MAX_CANDIDATES]


def greedy_weights(outputs: np.ndarray, target: Target, seed: int) -> np.ndarray:
    """One weight per candidate, from outputs of shape (n_candidates, n_samples, n_outputs)."""
    if target.is_regression:
        values = outputs[:, :, 0] - target.values
    else:
        values = outputs[:, np.arange(len(target)), target.values]
    return mixing_weights(values, loss_function(target.is_regression), unit_weights(target), seed)


def loss_function(is_regression: bool) -> Callable[[np.ndarray], np.ndarray]:
    """From errors to their squares, or from probabilities of the true class to the log loss."""
    return np.square if is_regression else lambda probabilities: -np.log(probabilities + FLOOR)


def mixing_weights(
    values: np.ndarray, loss: Callable[[np.ndarray], np.ndarray], weights: np.ndarray, seed: int
) -> np.ndarray:
    """The same from what ``loss`` takes, of shape (n_candidates, n_samples), and row weights."""
    rng, counts = np.random.default_rng(seed), np.zeros(len(values))
    for _ in range(_RESAMPLES):
        row_weights = weights * rng.exponential(size=len(weights))
        offered = rng.permutation(len(values))[: max(2 * len(values) // 3, 3)]
        among, total = values[offered], np.zeros(len(weights))
        for step in range(1, _STEPS + 1):
            best = np.argmin(loss((total + among) / step) @ row_weights)
            total += among[best]
            counts[offered[best]] += 1
    return counts / counts.sum()


def _prune(weights: np.ndarray, fits: Callable[[list[int]], bool]) -> np.ndarray:
    """The heaviest member, and then each next one with which the ensemble still fits."""
    first, *others = np.argsort(-weights, kind="stable").tolist()
    members = [first]
    for i in others:
        if len(members) < MAX_MEMBERS and weights[i] >= _SMALLEST_WEIGHT and fits([*members, i]):
            members.append(i)
    kept = np.where(np.isin(np.arange(len(weights)), members), weights, 0)
    return np.round(kept / kept.sum(), 3)


def _best_threshold(probabilities: np.ndarray, data: Dataset, scorer: Scorer) -> float:
    """For two classes, the peak of the smoothed curve of score against threshold."""
    if probabilities.shape[1] != 2 or scorer.scoring in _UNTUNED:
        return 0.5
    positive = probabilities[:, 1]
    tails = np.geomspace(0.002, 0.5, 15)
    thresholds = np.unique(np.quantile(positive, [*tails, *np.linspace(0, 1, 21), *(1 - tails)]))
    with inner_fits():
        usual, *scores = (
            scorer(probabilities, data, (positive >= threshold).astype(np.intp))
            for threshold in (0.5, *thresholds)
        )
    smoothed = np.convolve(np.pad(scores, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
    best = np.argmax(smoothed)
    is_better = smoothed[best] > usual and not np.isclose(smoothed[best], usual)
    return float(f"{thresholds[best]:.4g}") if is_better else 0.5

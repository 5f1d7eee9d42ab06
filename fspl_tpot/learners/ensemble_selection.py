"""Choosing an ensemble's members and weights from out-of-fold predictions.

The method is Caruana's greedy selection with replacement, averaged over resamples of the rows and
of the candidates so that it does not fit their noise.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.learners.calibration import (
    best_power,
    calibrated_loss,
    loss_function,
    loss_inputs,
    sharpen,
)
from fspl_tpot.learners.ensemble import EnsembleClassifier, EnsembleRegressor
from fspl_tpot.runtime.inner_fits import inner_fits

MAX_MEMBERS = 8
_MAX_CANDIDATES, _MAX_OF_ONE_LEARNER = 30, 4
_RESAMPLES, _STEPS, _SMALLEST_WEIGHT = 20, 10, 0.02
_MAX_ROWS, _MAX_CELLS = 10_000, 200_000
#: Calibrated probabilities need no other threshold for the first two. The others would be
#: highest for a model that always gives one answer.
_UNTUNED = ("accuracy", "roc_auc", "precision", "recall")

#: A linear model replaces an ensemble if their predictions differ by less than this share of the
#: target's variance, and its loss is at most this multiple of the ensemble's.
_ALIKE, _LOSS_RATIO = 0.003, 1.05


class Candidate(NamedTuple):
    """A model that was cross-validated, with its outputs for the test rows of all folds."""

    #: Whatever the caller makes the model from.
    recipe: Any
    #: Only a few candidates of one kind are considered.
    kind: str
    outputs: np.ndarray
    loss: float
    seconds: float


class Blend(NamedTuple):
    """The members of an ensemble, its other parameters, and its out-of-fold outputs."""

    recipes: list[Any]
    parameters: dict[str, Any]
    outputs: np.ndarray

    @property
    def threshold(self) -> float:
        return self.parameters.get("threshold", 0.5)

    def build(self, members: list[tuple[str, Any]]) -> Any:
        kind = EnsembleClassifier if "threshold" in self.parameters else EnsembleRegressor
        return kind(members, **self.parameters)


def leaders(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those with the lowest losses, best first, and only a few of each kind."""
    counts: Counter[str] = Counter()
    found = []
    for candidate in sorted(candidates, key=lambda candidate: float(f"{candidate.loss:.9g}")):
        counts[candidate.kind] += 1
        if counts[candidate.kind] <= _MAX_OF_ONE_LEARNER:
            found.append(candidate)
    return found[:_MAX_CANDIDATES]


def blend_candidates(
    candidates: Iterable[Candidate],
    data: Dataset,
    scorer: Scorer,
    seconds: float = np.inf,
    most: int = MAX_MEMBERS,
) -> Blend:
    """At ``most`` so many members, which together took at most ``seconds`` to cross-validate.

    ``data`` holds the rows of the candidates' outputs.
    """
    candidates, bounds = leaders(candidates), data.target.bounds
    rows = sample_rows(
        data.target, min(_MAX_ROWS, max(_MAX_CELLS // data.target.n_outputs, 1000)), 0
    )
    target = data.target.take(rows)
    powers = [best_power(candidate.outputs[rows], target) for candidate in candidates]
    values = [
        loss_inputs(sharpen(c.outputs[rows], p), target)
        for c, p in zip(candidates, powers, strict=True)
    ]
    weights = mixing_weights(
        np.array(values), loss_function(target.is_regression), unit_weights(target)
    )

    # The heaviest member, and then each next one with which the ensemble still fits.
    chosen = [int(weights.argmax())]
    for i in np.argsort(-weights, kind="stable")[1:].tolist():
        is_quick = sum(candidates[member].seconds for member in (*chosen, i)) <= seconds
        chosen += [i] * bool(len(chosen) < most and weights[i] >= _SMALLEST_WEIGHT and is_quick)
    shares = np.round(weights[chosen] / weights[chosen].sum(), 3).tolist()
    mean = np.average(
        [sharpen(candidates[i].outputs, powers[i]) for i in chosen], axis=0, weights=shares
    )
    recipes = [candidates[i].recipe for i in chosen]
    if target.is_regression:
        for one in candidates:
            if one.kind == "ridge" and _is_as_good(one.outputs, mean, data.target):
                return Blend([one.recipe], {"weights": [1.0], "bounds": bounds}, one.outputs)
        return Blend(recipes, {"weights": shares, "bounds": bounds}, mean)
    mean = sharpen(mean, power := best_power(mean[rows], target))
    parameters = {"weights": shares, "member_powers": [powers[i] for i in chosen], "power": power}
    return Blend(
        recipes,
        parameters | {"threshold": _best_threshold(mean[rows], data.take(rows), scorer)},
        mean,
    )


def _is_as_good(linear: np.ndarray, blended: np.ndarray, target: Target) -> bool:
    """Whether a linear model can stand for the ensemble. Only it follows a trend out of range."""
    own, other = (calibrated_loss(outputs, target)[0] for outputs in (linear, blended))
    is_alike = np.mean(np.square(linear - blended)) < _ALIKE * target.values.var()
    return bool(is_alike and own <= _LOSS_RATIO * other)


def mixing_weights(
    values: np.ndarray, loss: Callable[[np.ndarray], np.ndarray], weights: np.ndarray
) -> np.ndarray:
    """One weight per candidate, from ``loss_inputs`` of shape (n_candidates, n_samples)."""
    rng, counts = np.random.default_rng(0), np.zeros(len(values))
    for _ in range(_RESAMPLES):
        row_weights = weights * rng.exponential(size=len(weights))
        offered = rng.permutation(len(values))[: max(2 * len(values) // 3, 3)]
        among, total = values[offered], np.zeros(len(weights))
        for step in range(1, _STEPS + 1):
            best = np.argmin(loss((total + among) / step) @ row_weights)
            total += among[best]
            counts[offered[best]] += 1
    return counts / counts.sum()


def _best_threshold(probabilities: np.ndarray, data: Dataset, scorer: Scorer) -> float:
    """For two classes, the peak of the smoothed curve of score against threshold."""
    if probabilities.shape[1] != 2 or scorer.name in _UNTUNED:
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

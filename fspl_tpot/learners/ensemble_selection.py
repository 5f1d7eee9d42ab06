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
from fspl_tpot.runtime.inner_fits import inner_fits

MAX_MEMBERS = 8
_MAX_CANDIDATES = 30
_MAX_OF_ONE_LEARNER = 4
_RESAMPLES = 20
#: Each resample adds a member this many times.
_STEPS = 10
_SMALLEST_WEIGHT = 0.02
#: The weights are chosen on a sample with at most this many rows, and this many outputs.
_MAX_ROWS = 10_000
_MAX_CELLS = 200_000
_MIN_ROWS = 1000
#: The scores whose threshold stays at a half. With calibrated probabilities, accuracy and ROC AUC
#: need no other. Precision and recall would be highest for a model that always gives one answer.
_UNTUNED = ("accuracy", "roc_auc", "precision", "recall")

#: A linear model replaces an ensemble if their predictions differ by less than this share of the
#: target's variance, and if its loss is at most ``_LOSS_RATIO`` times the ensemble's.
_ALIKE_SHARE = 0.003
_LOSS_RATIO = 1.05


class Candidate(NamedTuple):
    """A model that was cross-validated, with its outputs for the test rows of all folds."""

    #: Whatever the caller makes the model from.
    recipe: Any
    #: Only a few candidates of one kind are considered.
    kind: str
    outputs: np.ndarray
    loss: float
    seconds: float


class ModelRecipe(NamedTuple):
    """How to make a model: the recipes of its members, and its ensemble's other parameters."""

    members: list[Any]
    parameters: dict[str, Any]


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
) -> ModelRecipe:
    """At ``most`` so many members, which together took at most ``seconds`` to cross-validate.

    ``data`` holds the rows of the candidates' outputs.
    """
    candidates = leaders(candidates)
    n_rows = np.clip(_MAX_CELLS // data.target.n_outputs, _MIN_ROWS, _MAX_ROWS)
    rows = sample_rows(data.target, n_rows, 0)
    target = data.target.take(rows)

    powers = []
    calibrated = []
    for candidate in candidates:
        powers.append(best_power(candidate.outputs[rows], target))
        calibrated.append(sharpen(candidate.outputs[rows], powers[-1]))
    values = np.array([loss_inputs(outputs, target) for outputs in calibrated])
    weights = mixing_weights(values, loss_function(target.is_regression), unit_weights(target))

    chosen = _heaviest(candidates, weights, seconds, most)
    members = [candidates[i].recipe for i in chosen]
    shares = np.round(weights[chosen] / weights[chosen].sum(), 3).tolist()
    mean = np.average([calibrated[i] for i in chosen], axis=0, weights=shares)
    if target.is_regression:
        for candidate in candidates:
            if candidate.kind == "ridge" and _is_as_good(candidate.outputs[rows], mean, target):
                return ModelRecipe([candidate.recipe], {"weights": [1.0]})
        return ModelRecipe(members, {"weights": shares})
    power = best_power(mean, target)
    parameters = {
        "weights": shares,
        "member_powers": [powers[i] for i in chosen],
        "power": power,
        "threshold": _best_threshold(sharpen(mean, power), data.take(rows), scorer),
    }
    return ModelRecipe(members, parameters)


def _heaviest(
    candidates: list[Candidate], weights: np.ndarray, seconds: float, most: int
) -> list[int]:
    """The place of the heaviest candidate, and of each next one for which there is time."""
    first, *others = np.argsort(-weights, kind="stable").tolist()
    chosen = [first]
    spent = candidates[first].seconds
    for place in others:
        if len(chosen) == most or weights[place] < _SMALLEST_WEIGHT:
            break
        if spent + candidates[place].seconds <= seconds:
            chosen.append(place)
            spent += candidates[place].seconds
    return chosen


def _is_as_good(linear: np.ndarray, blended: np.ndarray, target: Target) -> bool:
    """Whether a linear model can stand for the ensemble. Only it follows a trend out of range."""
    linear_loss, _ = calibrated_loss(linear, target)
    blended_loss, _ = calibrated_loss(blended, target)
    is_alike = np.mean(np.square(linear - blended)) < _ALIKE_SHARE * target.values.var()
    return bool(is_alike and linear_loss <= _LOSS_RATIO * blended_loss)


def mixing_weights(
    values: np.ndarray, loss: Callable[[np.ndarray], np.ndarray], weights: np.ndarray
) -> np.ndarray:
    """One weight per candidate, from ``loss_inputs`` of shape (n_candidates, n_samples)."""
    rng = np.random.default_rng(0)
    counts = np.zeros(len(values))
    for _ in range(_RESAMPLES):
        row_weights = weights * rng.exponential(size=len(weights))
        offered = rng.permutation(len(values))[: max(2 * len(values) // 3, 3)]
        among = values[offered]
        total = np.zeros(len(weights))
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

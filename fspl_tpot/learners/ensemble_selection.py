"""Choosing an ensemble's members and weights from out-of-fold predictions.

The method is Caruana's greedy selection with replacement, averaged over resamples of the rows and
of the candidates so that it does not fit their noise.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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

#: The most members of an ensemble.
MAX_MEMBERS = 8
#: The members are chosen among this many candidates.
_MAX_CANDIDATES = 30
#: At most this many of the candidates are of one kind.
_MAX_OF_ONE_LEARNER = 4
#: The greedy selection is repeated this many times.
_RESAMPLES = 20
#: Each resample adds a member this many times.
_STEPS = 10
#: A candidate with less weight is not worth a refit.
_SMALLEST_WEIGHT = 0.02
#: The weights are chosen on as many rows as have this many outputs, within the two bounds.
_MAX_CELLS = 200_000
_MIN_ROWS = 1000
_MAX_ROWS = 10_000
#: The weights of the moving average that smooths the scores of neighbouring thresholds.
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
#: The scores whose threshold stays at a half. With calibrated probabilities, accuracy and ROC AUC
#: need no other. Precision and recall would be highest for a model that always gives one answer.
_UNTUNED = ("accuracy", "roc_auc", "precision", "recall")

#: A linear model can replace an ensemble if the mean squared difference of their predictions is
#: below this share of the target's variance.
_ALIKE_SHARE = 0.003
#: Its loss must also be at most this many times the ensemble's.
_LOSS_RATIO = 1.05


class Candidate(NamedTuple):
    """A model that was cross-validated, with its outputs for the test rows of all folds."""

    #: Whatever the caller makes the model from.
    recipe: Any
    #: Only a few candidates of one kind are considered.
    kind: str
    outputs: np.ndarray
    #: How long its folds took, as far as that tells how long its refit will take.
    seconds: float
    #: The power that calibrates its probabilities.
    power: float
    #: The ``loss_inputs`` of the calibrated outputs, on the ``choice_rows``.
    values: np.ndarray
    #: The mean loss on those rows.
    loss: float

    @classmethod
    def of(
        cls, recipe: Any, kind: str, outputs: np.ndarray, seconds: float, target: Target
    ) -> "Candidate":
        """``target`` is that of the rows of ``outputs``."""
        rows = choice_rows(target)
        target = target.take(rows)
        power = best_power(outputs[rows], target)
        values = loss_inputs(sharpen(outputs[rows], power), target)
        losses = loss_function(target.is_regression)(values)
        loss = float(np.average(losses, weights=target.weights))
        return cls(recipe, kind, outputs, seconds, power, values, loss)


class ModelRecipe(NamedTuple):
    """How to make a model: the recipes of its members, and its ensemble's other parameters."""

    members: list[Any]
    parameters: dict[str, Any]


def choice_rows(target: Target) -> np.ndarray:
    """The positions of the rows on which candidates are compared."""
    n_rows = np.clip(_MAX_CELLS // target.n_outputs, _MIN_ROWS, _MAX_ROWS)
    return sample_rows(target, n_rows, 0)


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
    max_members: int = MAX_MEMBERS,
    required: Candidate | None = None,
) -> ModelRecipe:
    """Choose an ensemble's members and weights and, for classes, its calibration and threshold.

    The members together took at most ``seconds`` to cross-validate, but there is always one.
    That is the ``required`` one, if any. ``data`` holds the rows of the candidates' outputs.
    """
    candidates = leaders(candidates)
    if required is not None:
        candidates = [required, *(one for one in candidates if one is not required)]
    rows = choice_rows(data.target)
    target = data.target.take(rows)
    values = np.array([candidate.values for candidate in candidates])
    weights = mixing_weights(values, loss_function(target.is_regression), unit_weights(target))

    by_weight = np.argsort(-weights, kind="stable").tolist()
    if required is not None:
        weights[0] = max(weights[0], _SMALLEST_WEIGHT)
        by_weight.remove(0)
        by_weight.insert(0, 0)
    places = _choose_by_weight(candidates, by_weight, weights, seconds, max_members)
    chosen = [candidates[place] for place in places]
    members = [candidate.recipe for candidate in chosen]
    shares = np.round(weights[places] / weights[places].sum(), 3).tolist()
    mean = mean_outputs(chosen, shares, rows)
    if target.is_regression:
        for candidate in candidates if required is None else [required]:
            if candidate.kind == "ridge" and _is_as_good(candidate.outputs[rows], mean, target):
                return ModelRecipe([candidate.recipe], {"weights": [1.0]})
        return ModelRecipe(members, {"weights": shares})
    power = best_power(mean, target)
    parameters = {
        "weights": shares,
        "member_powers": [candidate.power for candidate in chosen],
        "power": power,
        "threshold": _best_threshold(sharpen(mean, power), data.take(rows), scorer),
    }
    return ModelRecipe(members, parameters)


def mean_outputs(
    candidates: Sequence[Candidate], weights: Sequence[float], rows: np.ndarray
) -> np.ndarray:
    """The weighted mean of the candidates' calibrated outputs on some rows."""
    calibrated = [sharpen(candidate.outputs[rows], candidate.power) for candidate in candidates]
    return np.average(calibrated, axis=0, weights=weights)


def _choose_by_weight(
    candidates: list[Candidate],
    by_weight: list[int],
    weights: np.ndarray,
    seconds: float,
    max_members: int,
) -> list[int]:
    """The positions of the first candidates in ``by_weight``, as far as there is time."""
    first, *others = by_weight
    chosen = [first]
    spent = candidates[first].seconds
    for place in others:
        if len(chosen) == max_members or weights[place] < _SMALLEST_WEIGHT:
            break
        if spent + candidates[place].seconds <= seconds:
            chosen.append(place)
            spent += candidates[place].seconds
    return chosen


def _is_as_good(linear: np.ndarray, blended: np.ndarray, target: Target) -> bool:
    """Whether a linear model predicts much the same as the ensemble.

    It is then the better choice, because it follows a trend beyond the range of the training rows.
    """
    linear_loss, _ = calibrated_loss(linear, target)
    blended_loss, _ = calibrated_loss(blended, target)
    is_alike = np.mean(np.square(linear - blended)) < _ALIKE_SHARE * target.values.var()
    return bool(is_alike and linear_loss <= _LOSS_RATIO * blended_loss)


def mixing_weights(
    values: np.ndarray, loss: Callable[[np.ndarray], np.ndarray], row_weights: np.ndarray
) -> np.ndarray:
    """Each candidate's weight, which is the share of the greedy steps that pick it.

    ``values`` are the candidates' ``loss_inputs``, of shape (n_candidates, n_samples).
    """
    rng = np.random.default_rng(0)
    n_candidates = len(values)
    n_rows = len(row_weights)
    n_offered = max(2 * n_candidates // 3, 3)
    losses = loss(values)
    counts = np.zeros(n_candidates)
    for _ in range(_RESAMPLES):
        # Random weights resample the rows, as in a Bayesian bootstrap.
        resampled_weights = row_weights * rng.exponential(size=n_rows)
        # The resample's best is always offered, or a clear winner could not get all the weight.
        best = np.argmin(losses @ resampled_weights)
        offered = np.union1d(rng.permutation(n_candidates)[:n_offered], best)
        for pick in _greedy_picks(values[offered], loss, resampled_weights, _STEPS):
            counts[offered[pick]] += 1
    return counts / counts.sum()


def _greedy_picks(
    values: np.ndarray,
    loss: Callable[[np.ndarray], np.ndarray],
    row_weights: np.ndarray,
    n_steps: int,
) -> list[int]:
    """At each step, the position of the candidate that lowers the loss of the mean most."""
    picks = []
    sum_of_picked = np.zeros(len(row_weights))
    for step in range(1, n_steps + 1):
        means_if_picked = (sum_of_picked + values) / step
        best = int(np.argmin(loss(means_if_picked) @ row_weights))
        sum_of_picked += values[best]
        picks.append(best)
    return picks


class QuickBlend(NamedTuple):
    """The ensemble of one greedy selection. It is for decisions on the way, and is never fitted."""

    #: The heaviest comes first.
    members: list[Candidate]
    weights: list[float]
    #: The weighted loss of each of the ``choice_rows``.
    losses: np.ndarray

    @classmethod
    def of(
        cls, candidates: Sequence[Candidate], target: Target, n_steps: int = _STEPS
    ) -> "QuickBlend":
        """``target`` is that of the ``choice_rows``. Its weights may resample them."""
        loss = loss_function(target.is_regression)
        row_weights = unit_weights(target)
        if len(candidates) > _MAX_CANDIDATES:
            candidates = leaders(
                one._replace(loss=loss(one.values) @ row_weights) for one in candidates
            )
        values = np.array([candidate.values for candidate in candidates])
        picks = _greedy_picks(values, loss, row_weights, n_steps)
        counted = Counter(picks).most_common()
        return cls(
            members=[candidates[pick] for pick, _ in counted],
            weights=[count / n_steps for _, count in counted],
            losses=row_weights * loss(values[picks].mean(axis=0)),
        )


def _best_threshold(probabilities: np.ndarray, data: Dataset, scorer: Scorer) -> float:
    """For two classes, the peak of the smoothed curve of score against threshold."""
    if probabilities.shape[1] != 2 or scorer.name in _UNTUNED:
        return 0.5
    positive = probabilities[:, 1]
    thresholds = _thresholds_to_try(positive)

    def score_at(threshold: float) -> float:
        predicted = (positive >= threshold).astype(np.intp)
        return scorer(probabilities, data, predicted)

    with inner_fits():
        usual = score_at(0.5)
        scores = [score_at(threshold) for threshold in thresholds]
    padded = np.pad(scores, len(_SMOOTHING) // 2, mode="edge")
    smoothed = np.convolve(padded, _SMOOTHING, "valid")
    best = np.argmax(smoothed)
    is_better = smoothed[best] > usual and not np.isclose(smoothed[best], usual)
    return float(f"{thresholds[best]:.4g}") if is_better else 0.5


def _thresholds_to_try(positive: np.ndarray) -> np.ndarray:
    """Quantiles of the probabilities. They lie closer at both ends, where a rare class begins."""
    low_tail = np.geomspace(0.002, 0.5, 15)
    evenly_spaced = np.linspace(0, 1, 21)
    high_tail = 1 - low_tail
    return np.unique(np.quantile(positive, [*low_tail, *evenly_spaced, *high_tail]))

"""The best model for each of several numbers of features, and the table that lists them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fspl_tpot.data.weights import unit_weights
from fspl_tpot.learners.calibration import best_power, row_losses, sharpen
from fspl_tpot.learners.ensemble_selection import Candidate
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import FinalModel, Finisher
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: The most members of a model for a few features.
SMALL_MODEL_MEMBERS = 3
#: The share of the time left that the small models get together.
_TIME_SHARE = 0.3


def fit_small_models(
    finisher: Finisher, sizes: Sequence[int], max_members: int
) -> list[FinalModel]:
    """An ensemble for each of the ``sizes`` that has candidates which are quick enough."""
    models = []
    seconds_each = _TIME_SHARE * finisher.problem.deadline.refittable() / (len(sizes) + 1)
    for size in sizes:
        candidates = candidates_within(finisher.evaluator, size, seconds_each)
        if candidates:
            models.append(finisher.fit_blend(candidates, seconds_each, max_members))
    return models


def candidates_within(evaluator: Evaluator, size: int, seconds: float = np.inf) -> list[Candidate]:
    """Candidates that together read at most ``size`` features, each scored within ``seconds``.

    Different selections would add up to more features. So unless ``size`` allows them all, one
    selection is chosen, and only the candidates that share it are returned.
    """
    candidates = [
        candidate
        for candidate in evaluator.candidates.values()
        if evaluator.n_features([candidate.recipe]) <= size and candidate.seconds <= seconds
    ]
    if not candidates or size >= evaluator.all_rows.data.shape[1]:
        return candidates

    def digest(candidate: Candidate) -> str:
        return evaluator.selected(candidate.recipe.filters).digest

    chosen = digest(_with_best_features(candidates, evaluator))
    return [candidate for candidate in candidates if digest(candidate) == chosen]


def _with_best_features(candidates: list[Candidate], evaluator: Evaluator) -> Candidate:
    """The best candidate on ``FSPLSelector``'s top features, unless another is clearly better.

    Among many selections of a few features, the best on the folds is mostly the luckiest.
    """
    best = min(candidates, key=lambda candidate: candidate.loss)
    on_order = [candidate for candidate in candidates if _uses_selectors_order(candidate)]
    if not on_order:
        return best
    best_on_order = min(on_order, key=lambda candidate: candidate.loss)

    def losses(candidate: Candidate) -> np.ndarray:
        power = best_power(candidate.outputs, evaluator.target)
        return row_losses(sharpen(candidate.outputs, power), evaluator.target)

    gains = unit_weights(evaluator.target) * (losses(best_on_order) - losses(best))
    standard_error = gains.std() / np.sqrt(len(gains))
    return best if gains.mean() > 2 * standard_error else best_on_order


def _uses_selectors_order(candidate: Candidate) -> bool:
    """Whether its only filter is the ranking behind ``FSPLSelector``."""
    filters, _ = candidate.recipe.filters
    return [name for name, _ in filters] == [SELECTORS_ORDER]


def rising_models(models: Sequence[FinalModel], largest: FinalModel) -> list[FinalModel]:
    """The models for the frontier, from ``models`` in order of size.

    Each has fewer features than ``largest``, and more features and a higher score than the one
    that was kept before it.
    """
    rising: list[FinalModel] = []
    for model in models:
        if _size(model) >= _size(largest):
            continue
        if not rising or _is_larger_and_better(model, rising[-1]):
            rising.append(model)
    return rising


def _is_larger_and_better(model: FinalModel, other: FinalModel) -> bool:
    score, _ = model.score
    other_score, _ = other.score
    return _size(model) > _size(other) and score > other_score


def frontier_table(models: Sequence[FinalModel], names: np.ndarray) -> pd.DataFrame:
    """A search's ``frontier_``."""
    rows = []
    for model in models:
        features = names[model.ensemble.get_support()].tolist()
        rows.append((len(features), *model.score, features))
    return pd.DataFrame(rows, columns=["size", "score", "standard_error", "features"])


def _size(model: FinalModel) -> int:
    return int(model.ensemble.get_support().sum())

"""Which candidates an ensemble may be made of, if it is to read few features."""

import numpy as np

from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import unit_weights
from fspl_tpot.learners.calibration import row_losses
from fspl_tpot.learners.ensemble_selection import Candidate, QuickBlend
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.selection.cache import FORMULAS_ORDER
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: To count as smaller, a model reads at most this share of another's features.
SMALLER_SHARE = 0.8
#: Extra features stay if they lower the loss by this many standard errors.
_STANDARD_ERRORS_TO_STAY = 0.5
#: Any other selection has to beat the selector's and the formula's by this many.
_STANDARD_ERRORS_TO_BEAT_ORDER = 2
#: A gain below this share of the loss of guessing is nothing, however sure it is.
_NEGLIGIBLE_SHARE = 0.0001


def of_size(evaluator: Evaluator, fewest: int, most: int) -> list[Candidate]:
    """The candidates whose filters keep a number of features within these bounds."""
    return [
        candidate
        for candidate in evaluator.candidates.values()
        if fewest <= evaluator.n_features([candidate.recipe]) <= most
    ]


def best_on_its_features(candidates: list[Candidate], evaluator: Evaluator) -> Candidate:
    """The best candidate in the selector's or the formula's order, unless one is clearly better.

    Among many selections of a few features, the best on the folds is mostly the luckiest.
    """
    best = min(candidates, key=lambda candidate: candidate.loss)
    orders = ([SELECTORS_ORDER], [FORMULAS_ORDER])
    in_order = [candidate for candidate in candidates if _filter_names(candidate) in orders]
    if not in_order:
        return best
    best_in_order = min(in_order, key=lambda candidate: candidate.loss)

    target = evaluator.choice_target
    challenger = QuickBlend.of([best], target, n_steps=1)
    holder = QuickBlend.of([best_in_order], target, n_steps=1)
    if is_better(challenger, holder, target, _STANDARD_ERRORS_TO_BEAT_ORDER):
        return best
    return best_in_order


def on_same_features(anchor: Candidate, evaluator: Evaluator) -> list[Candidate]:
    """The candidates that read no feature which ``anchor`` does not, on any fold."""

    def masks(candidate: Candidate) -> list[np.ndarray]:
        selected = evaluator.selected(candidate.recipe.filters)
        return [selected.on_all_rows, *selected.by_fold]

    allowed = np.array(masks(anchor))
    size = evaluator.n_features([anchor.recipe])
    return [one for one in of_size(evaluator, 1, size) if np.all(allowed | ~np.array(masks(one)))]


def _filter_names(candidate: Candidate) -> list[str]:
    filters, _ = candidate.recipe.filters
    return [name for name, _ in filters]


def without_idle_features(candidates: list[Candidate], evaluator: Evaluator) -> list[Candidate]:
    """Drop the widest candidates, for as long as the others make as good an ensemble as all."""
    target = evaluator.choice_target
    of_all = QuickBlend.of(candidates, target)

    def width(candidate: Candidate) -> int:
        return evaluator.n_features([candidate.recipe])

    blend = of_all
    while True:
        max_width = SMALLER_SHARE * max(map(width, blend.members))
        narrower = [candidate for candidate in candidates if width(candidate) <= max_width]
        if not narrower:
            return candidates
        blend = QuickBlend.of(narrower, target)
        if is_better(of_all, blend, target, _STANDARD_ERRORS_TO_STAY):
            return candidates
        candidates = narrower


def is_better(blend: QuickBlend, other: QuickBlend, target: Target, n_errors: float) -> bool:
    """Whether a blend's loss is lower than another's by so many standard errors, and matters."""
    gains = other.losses - blend.losses
    standard_error = gains.std() / np.sqrt(len(gains))
    guesses = dummy_outputs(target, len(target))
    loss_of_guessing = np.mean(unit_weights(target) * row_losses(guesses, target))
    return bool(gains.mean() > max(n_errors * standard_error, _NEGLIGIBLE_SHARE * loss_of_guessing))

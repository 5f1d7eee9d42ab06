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
#: Extra features stay if they lower the loss by this many standard errors for each doubling,
_STANDARD_ERRORS_PER_DOUBLING = 1 / 3
#: or by this many in all.
_MAX_STANDARD_ERRORS_TO_STAY = 1.0
#: The selector's features replace the formula's if they are better by this many standard errors.
_STANDARD_ERRORS_FOR_SELECTOR = 1.0
#: Any other features have to be better by this many.
_STANDARD_ERRORS_FOR_OTHERS = 2.0
#: Two sets of features are compared by ensembles of this many members.
_COMPARED_MEMBERS = 3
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
    """The best candidate on the formula's features, unless other features are clearly better.

    Among many selections of a few features, the best on the folds is mostly the luckiest.
    """
    target = evaluator.choice_target

    def blend_around(anchor: Candidate) -> QuickBlend:
        return QuickBlend.of(on_same_features(anchor, evaluator), target, _COMPARED_MEMBERS)

    def in_order(name: str) -> list[Candidate]:
        return [candidate for candidate in candidates if _filter_names(candidate) == [name]]

    holder = None
    for group, n_errors in (
        (in_order(FORMULAS_ORDER), 0.0),
        (in_order(SELECTORS_ORDER), _STANDARD_ERRORS_FOR_SELECTOR),
        (candidates, _STANDARD_ERRORS_FOR_OTHERS),
    ):
        if not group:
            continue
        best = min(group, key=lambda candidate: candidate.loss)
        if holder is None or (
            best is not holder
            and is_better(blend_around(best), blend_around(holder), target, n_errors)
        ):
            holder = best
    assert holder is not None
    return holder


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
    """The narrowest of the candidates that make as good an ensemble as all of them do."""
    target = evaluator.choice_target

    def width(members: list[Candidate]) -> int:
        return evaluator.n_features(member.recipe for member in members)

    of_all = QuickBlend.of(candidates, target)
    blend = of_all
    kept = candidates
    while True:
        widest = max(width([member]) for member in blend.members)
        candidates = [one for one in candidates if width([one]) <= SMALLER_SHARE * widest]
        if not candidates:
            return kept
        blend = QuickBlend.of(candidates, target)
        if is_better(of_all, blend, target, _MAX_STANDARD_ERRORS_TO_STAY):
            return kept
        doublings = np.log2(width(of_all.members) / width(blend.members))
        if not is_better(of_all, blend, target, _STANDARD_ERRORS_PER_DOUBLING * doublings):
            kept = candidates


def is_better(blend: QuickBlend, other: QuickBlend, target: Target, n_errors: float) -> bool:
    """Whether a blend's loss is lower than another's by so many standard errors, and matters."""
    gains = other.losses - blend.losses
    standard_error = gains.std() / np.sqrt(len(gains))
    guesses = dummy_outputs(target, len(target))
    loss_of_guessing = np.mean(unit_weights(target) * row_losses(guesses, target))
    return bool(gains.mean() > max(n_errors * standard_error, _NEGLIGIBLE_SHARE * loss_of_guessing))

"""Which candidates an ensemble may be made of, if it is to read few features."""

import numpy as np

from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.target import Target
from fspl_tpot.learners.calibration import row_losses
from fspl_tpot.learners.ensemble_selection import Candidate, QuickBlend
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.selection.cache import FORMULAS_ORDER
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: To count as smaller, a model reads at most this share of another's features.
SMALLER_SHARE = 0.8
#: Extra features stay if they lower the loss by this many standard errors.
_STANDARD_ERRORS_TO_STAY = 1.0
#: On few rows that would drop too much, so they also stay for this share of the lead on guessing.
_SHARE_OF_LEAD_TO_STAY = 0.02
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
        return [candidate for candidate in candidates if filter_names(candidate) == [name]]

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
    """The candidates that read no feature which ``anchor`` does not."""
    smaller = of_size(evaluator, 1, evaluator.n_features([anchor.recipe]))
    return [candidate for candidate in smaller if reads_all_of(anchor, candidate, evaluator)]


def reads_all_of(wider: Candidate, narrower: Candidate, evaluator: Evaluator) -> bool:
    """Whether one candidate has all the features of another, on all rows and on every fold."""
    outer = evaluator.selected(wider.recipe.filters)
    inner = evaluator.selected(narrower.recipe.filters)
    pairs = zip(
        [outer.on_all_rows, *outer.by_fold], [inner.on_all_rows, *inner.by_fold], strict=True
    )
    return all(outer_mask[inner_mask].all() for outer_mask, inner_mask in pairs)


def filter_names(candidate: Candidate) -> list[str]:
    """The names of the filters that select its features."""
    filters, _ = candidate.recipe.filters
    return [name for name, _ in filters]


def without_idle_features(candidates: list[Candidate], evaluator: Evaluator) -> list[Candidate]:
    """Drop the widest candidates, for as long as the others make as good an ensemble as all.

    The folds often miss what a feature adds, so room stays for all that are related to the target.
    """
    target = evaluator.choice_target

    def width(candidate: Candidate) -> int:
        return evaluator.n_features([candidate.recipe])

    of_all = QuickBlend.of(candidates, target)
    lead = max(_loss_of_guessing(target) - of_all.losses.mean(), 0.0)
    blend = of_all
    while True:
        below_blend = SMALLER_SHARE * max(map(width, blend.members))
        max_width = max(below_blend, evaluator.n_related)
        narrower = [candidate for candidate in candidates if width(candidate) <= max_width]
        saves_little = max_width > SMALLER_SHARE * max(map(width, candidates))
        if saves_little or not narrower:
            return candidates
        blend = QuickBlend.of(narrower, target)
        costs_much = np.mean(blend.losses - of_all.losses) > _SHARE_OF_LEAD_TO_STAY * lead
        if costs_much or is_better(of_all, blend, target, _STANDARD_ERRORS_TO_STAY):
            return candidates
        candidates = narrower


def is_better(blend: QuickBlend, other: QuickBlend, target: Target, n_errors: float) -> bool:
    """Whether a blend's loss is lower than another's by so many standard errors, and matters."""
    gains = other.losses - blend.losses
    standard_error = gains.std() / np.sqrt(len(gains))
    negligible = _NEGLIGIBLE_SHARE * _loss_of_guessing(target)
    return bool(gains.mean() > max(n_errors * standard_error, negligible))


def _loss_of_guessing(target: Target) -> float:
    guesses = dummy_outputs(target, len(target))
    return float(np.average(row_losses(guesses, target), weights=target.weights))

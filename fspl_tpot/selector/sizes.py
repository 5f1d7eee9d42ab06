"""How many features to keep.

The tests say how many features carry signal. A cross-validated score is far noisier, so it moves
that number only where it clearly shows a better one.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.held_out import Score
from fspl_tpot.display.wording import one_point
from fspl_tpot.selection.cache import NONE, PERMUTATION, SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q, joint_p_value, weigh_evidence
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stepwise import SELECTORS_ORDER, FeatureOrder
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import FoldResults
from fspl_tpot.selector.substitutes import find_originals

#: Without evidence for more, a table whose features move with the signal starts from this many. So
#: does one on which the tests have little power: none passes, or it is wide with so few rows.
_GENEROUS, _FEW_ROWS = 64, 250
#: The standard errors by which more features must win, and by which fewer must be shown to lose
#: no more than so many points.
_TO_ADD, _TO_CUT, _NEGLIGIBLE = 1.0, 2.0, 0.5
#: Of a faint signal, a point would be most. So it is at most this share of the lead on guessing.
_POINT_OF_LEAD = 0.04
#: There is a signal if a test has a p-value this low, or a score beats guessing by so many errors.
#: That of all features is not the best of many, and needs fewer.
_SIGNAL_P, _SIGNAL_ERRORS, _ERRORS_OF_ALL = 0.03, 4.0, 2.5
#: So many related features stay in any case, since a forest needs more than the curve's models.
_FOR_TREES = 8

CrossValidate = Callable[[Sequence[int], Sequence[PipelineSpec]], FoldResults]


class Decision(NamedTuple):
    """A selection, and what it rests on. Features are positions, the best first."""

    kept: np.ndarray
    #: What would be kept without ``max_features``.
    wanted: np.ndarray
    spec: PipelineSpec
    order: FeatureOrder
    #: What each resample of the rows kept.
    resampled: list[np.ndarray]
    #: Each set that was cross-validated, with its score; ``kept`` itself is one of them.
    curve: list[tuple[np.ndarray, Score]]
    dummy: Score | None
    has_signal: bool
    #: The number of features that stands for all, since constants and copies do not count.
    n_distinct: int
    fell_back: bool = False


def choose_size(
    shared: SelectionCache,
    constraints: Constraints,
    cross_validate: CrossValidate,
    scoring: str,
    *,
    tolerance: float | None,
    fdr: float | None,
) -> Decision:
    """Cut the selector's order."""
    found, q_values, n_required = (
        shared.order(),
        shared.evidence.q_values,
        len(shared.data.required),
    )
    order = constraints.arrange(found.features)
    if not len(order):
        raise ValueError("No column can be used: each is constant, an identifier or free text.")
    limit = constraints.cut(order, min(constraints.most, len(order)))
    start = _size_by_evidence(shared, order)
    floor = constraints.cut(order, min(_distinct_related(shared), start))
    related = constraints.arrange(pd.unique(np.r_[found.features, shared.evidence.order]))
    related = constraints.arrange(related[q_values[related] <= (fdr or -1)])

    steps = [*2 ** np.arange(0, 8, 0.5), *2 ** np.arange(8, 13), 10, 50]
    steps += [n_required, floor, start, limit, len(order), min(len(related), limit)]
    sizes = sorted({constraints.cut(order, max(round(step), 1)) for step in steps})
    results = cross_validate(sizes, ())
    scores, dummy = dict(zip(sizes, results.scores, strict=False)), results.dummy
    has_signal = _has_signal(shared, scores.values(), dummy) or len(related) > n_required
    if scores and dummy:
        has_signal |= _at_least(scores[sizes[-1]] - dummy, _ERRORS_OF_ALL) > 0
    start = constraints.cut(order, start if has_signal else max(n_required, 1))

    wanted, size = start, min(start, limit)
    if scores and dummy and has_signal:
        allowed, lead = {s: scores[s] for s in sizes if s <= limit}, scores[start].mean - dummy.mean
        point = min(one_point(scoring, dummy.mean), _POINT_OF_LEAD * max(lead, 0))
        # Folds that saw a sample have to show more, since the tests saw all rows.
        doubt = np.sqrt(max(shared.data.shape[0] / results.n_tested, 1))
        n_passed = int(np.count_nonzero(q_values <= PASSING_Q))
        backed = max(found.n_related, n_required + n_passed) if n_passed > 1 else _GENEROUS
        wanted = _settle({s: scores[s] for s in sizes if s >= floor}, start, point, doubt, backed)
        size = wanted if wanted <= limit else _settle(allowed, limit, 0, doubt, _GENEROUS)
        if tolerance is not None:
            least = max(score.mean for score in allowed.values()) - tolerance
            size = min(size for size, score in allowed.items() if score.mean >= least)
            wanted = size if size < limit else wanted
    lists = {size: order[:size] for size in (*sizes, size)}
    if fdr is not None:
        order, wanted = related, len(related)
        size = constraints.cut(order, min(constraints.most, wanted))
        lists[size] = order[:size]
    spec = PipelineSpec(PERMUTATION, SELECTORS_ORDER, keep=max(size, 1))
    return Decision(
        lists[size],
        order[:wanted],
        spec if fdr is None else PipelineSpec(PERMUTATION, NONE, 1.0, strength=PASSING_Q / fdr),
        found,
        [
            np.r_[path[:size], order[len(path) : size]]
            for path in results.subsamples or found.by_subsample
        ],
        [(lists[size], score) for size, score in scores.items()],
        dummy,
        has_signal,
        max(sizes),
    )


def choose_pipeline(
    shared: SelectionCache,
    constraints: Constraints,
    cross_validate: CrossValidate,
    specs: Sequence[PipelineSpec],
    tolerance: float | None,
) -> Decision:
    """The first pipeline unless another clearly wins, or the cheapest within ``tolerance``."""
    results, made = cross_validate((), specs), [constraints.apply(shared, spec) for spec in specs]
    scores, dummy, best = results.scores, results.dummy, 0
    if scores and tolerance is None:
        best = int(np.argmax([_at_least(score - scores[0], _TO_ADD) for score in scores]))
    elif scores and tolerance is not None:
        least = max(score.mean for score in scores) - tolerance
        within = [place for place, score in enumerate(scores) if score.mean >= least]
        best = min(within, key=lambda place: constraints.cost(made[place][1]))
    (selection, kept), everything = made[best], np.arange(shared.data.shape[1])
    return Decision(
        kept,
        np.flatnonzero(selection.kept),
        specs[best],
        FeatureOrder(kept, selection.importances, [], len(kept), everything),
        [lists[best] for lists in results.lists],
        [(features, score) for (_, features), score in zip(made, scores, strict=False)],
        dummy,
        _has_signal(shared, scores, dummy),
        int(shared.usable.sum()),
        selection.fell_back,
    )


def _size_by_evidence(shared: SelectionCache, order: np.ndarray) -> int:
    """The features that passed the filter, and some of those that it had no power to pass."""
    found, (n_rows, _) = shared.order(), shared.data.shape
    has_passed = shared.evidence.q_values[found.features] <= PASSING_Q
    n_passed = len(shared.data.required) + np.count_nonzero(has_passed)
    is_underpowered = n_rows <= min(_FEW_ROWS, len(order)) or not has_passed.any()
    is_underpowered &= not shared.data.required
    count = min(len(order) if is_underpowered else found.n_related, max(n_passed, _GENEROUS))
    return int(np.flatnonzero(np.isin(order, found.features[: max(count, 1)]))[-1]) + 1


def _distinct_related(shared: SelectionCache) -> int:
    """How many of the first few features are related to the target, and no near copies."""
    found = shared.order()
    first = found.features[: min(found.n_related, _FOR_TREES)]
    correlations = find_originals(shared.data, first, shared.mask(first), found.originals)[1]
    return int(np.isnan(correlations[first]).sum())


def _settle(scores: dict[int, Score], start: int, point: float, doubt: float, backed: int) -> int:
    """Go up to each size that is clearly better, then down to the smallest that is as good.

    Less has to be shown to drop the features beyond the first ``backed``, which lack evidence.
    """
    best = start
    for size in scores:
        if size > best and _at_least(scores[size] - scores[best], _TO_ADD * doubt) > 0.1 * point:
            best = size

    def is_as_good(size: int, other: int) -> bool:
        errors = 0 if size >= _GENEROUS else _TO_CUT / 2 if size >= backed else _TO_CUT
        return _at_least(scores[size] - scores[other], errors * doubt) >= -_NEGLIGIBLE * point

    smaller = [size for size in scores if size <= best and is_as_good(size, best)]
    highest = max(scores[size].mean for size in smaller)
    return min(size for size in smaller if scores[size].mean >= highest - _NEGLIGIBLE * point)


def _at_least(difference: Score, errors: float) -> float:
    return difference.mean - errors * difference.standard_error


def _has_signal(shared: SelectionCache, scores: Iterable[Score], dummy: Any) -> bool:
    evidence, data = shared.evidence, shared.data
    return bool(
        evidence.q_values.min() <= _SIGNAL_P
        or any(_at_least(score - dummy, _SIGNAL_ERRORS) > 0 for score in scores)
        or (
            data.required
            and weigh_evidence(
                replace(data, required=()), shared.mask(data.required)
            ).q_values.min()
            <= _SIGNAL_P
        )
        or joint_p_value(data, evidence.order) <= _SIGNAL_P
    )

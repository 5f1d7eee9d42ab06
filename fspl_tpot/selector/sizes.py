"""How many features to keep.

The tests say how many features carry signal. A cross-validated score is far noisier, so it moves
that number only where it clearly shows a better one.

``size_by_tests`` gives that number before any fold runs, so that the curve can include it.
``choose_size`` is the rule itself. It takes plain data, and fits nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from fspl_tpot.data.held_out import Score
from fspl_tpot.display.wording import one_point
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.curve import Curve, lower_bound
from fspl_tpot.selector.substitutes import find_originals

#: Without evidence for more, a table whose features move with the signal starts from this many.
#: So does one on which the tests have little power.
_GENEROUS_SIZE = 64
#: The tests have little power on a wide table with no more rows than this.
_FEW_ROWS = 250
#: More features must win by this many standard errors.
_STANDARD_ERRORS_TO_ADD = 1.0
#: Fewer features must be shown, by this many standard errors, to lose only a negligible amount.
_STANDARD_ERRORS_TO_CUT = 2.0
#: A loss of this many points is negligible.
_NEGLIGIBLE_POINTS = 0.5
#: An ordinary point would be most of a faint signal. So a point is at most this share of the lead
#: on guessing.
_MAX_POINT_SHARE_OF_LEAD = 0.04
#: So many related features stay in any case, since a forest needs more than the curve's models.
_FEATURES_FOR_TREES = 8


class SizeByTests(NamedTuple):
    """What the tests and the order say of the size, before any fold runs."""

    #: The size to keep unless the curve shows a better one.
    start: int
    #: The curve alone does not take the size below this.
    floor: int
    n_required: int
    #: How many features are required, passed the filter, or move with the signal.
    n_related: int
    #: The rows that the tests saw.
    n_rows: int


def size_by_tests(
    cache: SelectionCache, constraints: Constraints, order: np.ndarray
) -> SizeByTests:
    """``order`` is that of the cache, arranged by the constraints."""
    start = _size_by_evidence(cache, order)
    floor = min(_distinct_related(cache), start)
    return SizeByTests(
        start=constraints.cut(order, start),
        floor=constraints.cut(order, floor),
        n_required=len(cache.data.required),
        n_related=cache.order().n_related,
        n_rows=cache.data.shape[0],
    )


def choose_size(
    curve: Curve,
    q_values: np.ndarray,
    by_tests: SizeByTests,
    *,
    limit: int | None = None,
    tolerance: float | None = None,
) -> int:
    """The number of features to keep, if there is a signal. ``limit`` must be on the curve."""
    if curve.dummy is None:
        return by_tests.start if limit is None else min(by_tests.start, limit)
    scores = curve.scores_by_size
    largest = math.inf if limit is None else limit
    allowed = {size: score for size, score in scores.items() if size <= largest}
    if tolerance is not None:
        least_score = max(score.mean for score in allowed.values()) - tolerance
        return min(size for size, score in allowed.items() if score.mean >= least_score)

    lead = scores[by_tests.start].mean - curve.dummy.mean
    point = min(one_point(curve.scoring, curve.dummy.mean), _MAX_POINT_SHARE_OF_LEAD * max(lead, 0))
    # Folds that saw a sample have to show more, since the tests saw all rows.
    doubt = np.sqrt(max(by_tests.n_rows / curve.n_tested, 1))
    n_passed = int(np.count_nonzero(q_values <= PASSING_Q))
    backed = _GENEROUS_SIZE
    if n_passed > 1:
        backed = max(by_tests.n_related, by_tests.n_required + n_passed)
    from_floor = {size: score for size, score in scores.items() if size >= by_tests.floor}
    size = _settle(from_floor, by_tests.start, point, doubt, backed)
    if limit is None or size <= limit:
        return size
    return _settle(allowed, limit, 0, doubt, _GENEROUS_SIZE)


def _size_by_evidence(cache: SelectionCache, order: np.ndarray) -> int:
    """The features that passed the filter, and some of those that it had no power to pass."""
    found = cache.order()
    n_rows = cache.data.shape[0]
    has_passed = cache.evidence.q_values[found.features] <= PASSING_Q
    n_passed = len(cache.data.required) + int(np.count_nonzero(has_passed))
    is_underpowered = n_rows <= min(_FEW_ROWS, len(order)) or not has_passed.any()
    count = len(order) if is_underpowered and not cache.data.required else found.n_related
    count = min(count, max(n_passed, _GENEROUS_SIZE))
    is_counted = np.isin(order, found.features[: max(count, 1)])
    return int(np.flatnonzero(is_counted)[-1]) + 1


def _distinct_related(cache: SelectionCache) -> int:
    """How many of the first few features are related to the target, and no near copies."""
    found = cache.order()
    first = found.features[: min(found.n_related, _FEATURES_FOR_TREES)]
    _, correlations = find_originals(cache.data, first, cache.mask(first), found.originals)
    return int(np.isnan(correlations[first]).sum())


def _settle(scores: dict[int, Score], start: int, point: float, doubt: float, backed: int) -> int:
    """Go up to each size that is clearly better, then down to the smallest that is as good."""
    best = start
    for size in scores:
        gain = lower_bound(scores[size] - scores[best], _STANDARD_ERRORS_TO_ADD * doubt)
        if size > best and gain > 0.1 * point:
            best = size

    negligible = _NEGLIGIBLE_POINTS * point
    as_good = []
    for size in scores:
        standard_errors = _standard_errors_to_cut(size, backed) * doubt
        if (
            size <= best
            and lower_bound(scores[size] - scores[best], standard_errors) >= -negligible
        ):
            as_good.append(size)
    highest = max(scores[size].mean for size in as_good)
    return min(size for size in as_good if scores[size].mean >= highest - negligible)


def _standard_errors_to_cut(size: int, backed: int) -> float:
    """The features beyond the first ``backed`` lack evidence, so they are easier to drop."""
    if size >= _GENEROUS_SIZE:
        return 0
    if size >= backed:
        return _STANDARD_ERRORS_TO_CUT / 2
    return _STANDARD_ERRORS_TO_CUT

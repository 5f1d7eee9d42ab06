"""How many features to keep.

The tests say which features carry signal. A cross-validated score is far noisier, so it moves that
number only where it clearly shows a better one. The rule takes plain scores, and fits nothing.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from fspl_tpot.data.held_out import Score
from fspl_tpot.selector.curve import lower_bound

#: One comparison is planned, that with all features. A lead of this many standard errors wins it.
_STANDARD_ERRORS_AGAINST_ALL = 1
#: Of the other sizes one may lead by luck, so they need this many.
_STANDARD_ERRORS_TO_ADD = 2
#: Features with evidence go only if this many rule out more than a negligible loss.
_STANDARD_ERRORS_TO_CUT = 3
#: A loss of this many points is negligible, ...
_NEGLIGIBLE_POINTS = 0.25
#: ... unless the signal is so faint that it is more than this share of the lead on guessing.
_NEGLIGIBLE_SHARE_OF_LEAD = 0.01

#: By the number of features, in ascending order.
Scores = Mapping[int, Score]


@dataclass(frozen=True)
class SizeRule:
    """Each step takes the scores of the sizes that it may choose, and returns one of them."""

    #: A loss of this much does not count.
    negligible: float
    #: Above one if the folds saw only a sample of the rows that the tests saw.
    error_factor: float

    @classmethod
    def of(cls, scores: Scores, dummy: Score, point: float, tested_share: float) -> "SizeRule":
        lead = max(max(score.mean for score in scores.values()) - dummy.mean, 0)
        negligible = min(_NEGLIGIBLE_POINTS * point, _NEGLIGIBLE_SHARE_OF_LEAD * lead)
        return cls(negligible, error_factor=math.sqrt(max(1 / tested_share, 1)))

    def shrink(self, scores: Scores, start: int) -> int:
        """The smallest size that is shown to be as good as ``start``."""
        standard_errors = _STANDARD_ERRORS_TO_CUT * self.error_factor
        return min(
            size
            for size in scores
            if lower_bound(scores[size] - scores[start], standard_errors) >= -self.negligible
        )

    def from_list(self, scores: Scores) -> int:
        """Where the tests have power: keep their list, the smallest size, unless more is better."""
        best = min(scores)
        for size in scores:
            is_all = size == max(scores)
            needed = _STANDARD_ERRORS_AGAINST_ALL if is_all else _STANDARD_ERRORS_TO_ADD
            if self.is_clear(scores[size] - scores[best], needed):
                best = size
        return self.shrink(scores, best)

    def from_all(self, scores: Scores) -> int:
        """Where they have none: keep all features, unless fewer are better."""
        everything = max(scores)
        better = [
            size
            for size in scores
            if self.is_clear(scores[size] - scores[everything], _STANDARD_ERRORS_AGAINST_ALL)
        ]
        best = max(better, key=lambda size: scores[size].mean, default=everything)
        return self.shrink(scores, best)

    def is_clear(self, gain: Score, standard_errors: float) -> bool:
        is_beyond_luck = lower_bound(gain, standard_errors * self.error_factor) > 0
        return is_beyond_luck and gain.mean > self.negligible


def smallest_within(scores: Scores, tolerance: float) -> int:
    """The smallest size whose score is within the tolerance of the best."""
    least_score = max(score.mean for score in scores.values()) - tolerance
    return min(size for size, score in scores.items() if score.mean >= least_score)

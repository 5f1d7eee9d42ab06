"""How many features to keep.

The tests say which features carry signal. A cross-validated score is far noisier, so it moves that
number only where it clearly shows a better one. The rule takes plain scores, and fits nothing.
"""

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

Scores = Mapping[int, Score]


@dataclass(frozen=True)
class SizeRule:
    """Each method takes the scores by size, in ascending order, and returns one of those sizes."""

    #: A loss of this much does not count.
    negligible: float
    #: A factor on the standard errors, for folds that saw only a sample of what the tests saw.
    doubt: float

    def from_evidence(self, scores: Scores, n_related: int) -> int:
        """Start with the features that have evidence, and add others where that clearly helps."""
        best = min((size for size in scores if size >= n_related), default=max(scores))
        for size in scores:
            is_all = size == max(scores)
            needed = _STANDARD_ERRORS_AGAINST_ALL if is_all else _STANDARD_ERRORS_TO_ADD
            if size > best and self._is_clear(scores[size] - scores[best], needed):
                best = size
        return self.shrink(scores, best)

    def from_all(self, scores: Scores) -> int:
        """Where the tests cannot tell the features apart, start with all of them."""
        everything = max(scores)
        better = [
            size
            for size in scores
            if self._is_clear(scores[size] - scores[everything], _STANDARD_ERRORS_AGAINST_ALL)
        ]
        best = max(better, key=lambda size: scores[size].mean, default=everything)
        return self.shrink(scores, best)

    def shrink(self, scores: Scores, start: int) -> int:
        """The smallest size that is shown to be as good as ``start``."""
        standard_errors = _STANDARD_ERRORS_TO_CUT * self.doubt
        return min(
            size
            for size in scores
            if lower_bound(scores[size] - scores[start], standard_errors) >= -self.negligible
        )

    def _is_clear(self, gain: Score, standard_errors: float) -> bool:
        return gain.mean > self.negligible and lower_bound(gain, standard_errors * self.doubt) > 0


def smallest_within(scores: Scores, tolerance: float) -> int:
    """The smallest size whose score is within the tolerance of the best."""
    least_score = max(score.mean for score in scores.values()) - tolerance
    return min(size for size, score in scores.items() if score.mean >= least_score)

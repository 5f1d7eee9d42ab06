"""The facts about a selection. ``judging`` finds them, and ``verdict_wording`` says them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from fspl_tpot.display.wording import one_point
from fspl_tpot.migrations import MigratesPickles

#: A list is uncertain if other rows keep less than this share of it.
LEAST_AGREEMENT = 0.6
#: A selection does as well as all features if its interval rules out a loss of this many points.
_AS_WELL_POINTS = 1
#: The scores come from the folds that also chose the size.
IN_OWN_FOLDS = "in cross-validation"
#: The scores come from rows that chose nothing.
ON_HELD_OUT_ROWS = "on held-out rows"


class NoSignalWarning(UserWarning):
    """These rows show no signal, though more rows might.

    ``FSPLSelector`` warns so where no feature beats shuffled copies of itself, no selection
    beats a dummy model in cross-validation, and all features together do not beat shuffles either.
    It then drops no feature but constants and copies, unless a limit makes it.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from fspl_tpot import FSPLSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     selector = FSPLSelector().fit(X, np.arange(200) % 2)
    >>> caught[0].category.__name__
    'NoSignalWarning'
    """


@dataclass(frozen=True)
class Verdict(MigratesPickles):
    """The facts about a selection. NaN is unknown, and a margin is half a 95% interval."""

    n_kept: int
    n_features: int
    #: The name of the score.
    scoring: str
    #: The downstream model, in words.
    model: str
    has_signal: bool = True
    #: The features that are copies of the target.
    leaks: Sequence[str] = ()
    #: The features that are no copies of the target, and yet predict it suspiciously well.
    suspects: Sequence[str] = ()
    fdr: float | None = None
    #: The features whose q-value is at most ``fdr``.
    n_related: int = 0
    score: float = math.nan
    score_of_all: float = math.nan
    dummy_score: float = math.nan
    #: The margin of the selection's lead over all features.
    margin: float = math.nan
    #: The margin of its lead over a dummy model.
    dummy_margin: float = math.nan
    #: The share of the list that other rows would keep too.
    agreement: float = math.nan
    #: Where the scores come from.
    where: str = IN_OWN_FOLDS
    n_required: int = 0
    #: The kept features that did not pass the filter.
    n_weak: int = 0
    #: What the features that ``max_features`` left out would add.
    cost_of_limit: float = 0.0
    #: Whether the user's demands or a fixed pipeline cut the list short of what the rows ask for.
    is_limited: bool = True
    #: Whether there were enough rows to look for leaks.
    has_leak_check: bool = True
    #: Whether the references have compared the list with all features.
    is_checked: bool = False
    #: The margin of the selection's lead over the required features alone.
    required_margin: float = math.nan
    #: A report's scores by size. They replace those of the selector's own curve.
    held_out_scores: Mapping[int, float] | None = None
    #: How the target was read, and which rows were left out for a stray value, as sentences.
    target: str = ""
    strays: str = ""

    @property
    def point(self) -> float:
        """A hundredth of the score's unit, by which differences are judged."""
        return one_point(self.scoring, self.dummy_score)

    @property
    def beats_guessing(self) -> bool:
        """If the scores are unknown, a signal is enough."""
        is_within_margin = self.score - self.dummy_score <= self.dummy_margin
        return self.has_signal and not is_within_margin

    @property
    def against_all(self) -> Literal["better", "as well", "less well", "unsure"] | None:
        """How the kept features do against all. None if nothing is dropped, or nothing known."""
        if self.n_kept == self.n_features or math.isnan(self.score_of_all):
            return None
        lead = self.score - self.score_of_all
        if lead > max(self.margin, self.point):
            return "better"
        if lead - self.margin >= -_AS_WELL_POINTS * self.point:
            return "as well"
        if lead + self.margin < 0:
            return "less well"
        return "unsure"

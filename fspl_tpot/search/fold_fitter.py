"""The one loop over folds that both searches use. It runs in the workers."""

import time
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.learners.members import MAX_SHARED_BYTES, MemberFitter, member_outputs
from fspl_tpot.runtime.parameters import set_everywhere
from fspl_tpot.search.recipes import BuildOptions, MemberRecipe
from fspl_tpot.selection.encoded_fold import EncodedFold

#: This much of the first fold's time may go on imports, which the other folds will not repeat.
_WARM_UP_SECONDS = 0.5


class FoldTask(NamedTuple):
    """One member to cross-validate."""

    #: It is unpickled first, so it can import what the recipe needs.
    prelude: Any
    recipe: MemberRecipe
    #: The features that its filters keep on each fold.
    masks: list[np.ndarray]


class FoldFitter:
    """Cross-validates members, and stops one that is too slow to end within ``time_limit``."""

    def __init__(self, folds: list[EncodedFold], options: BuildOptions, time_limit: float) -> None:
        self._folds = folds
        self._options = options
        self._time_limit = time_limit
        self._fitters = [MemberFitter(fold.cache, MAX_SHARED_BYTES / len(folds)) for fold in folds]

    def __call__(self, task: FoldTask) -> np.ndarray:
        """The member's outputs for the test rows of all folds."""
        outputs = []
        seconds = []
        for fold, fitter, mask in zip(self._folds, self._fitters, task.masks, strict=True):
            test_table = fold.test_table  # All members share the encoding, so it is not timed.
            start = time.process_time()
            member = task.recipe.build(fold.cache, self._options)
            set_everywhere(member[-1], "n_jobs", 1)
            fitter.fit(member, mask)
            outputs.append(member_outputs(member, test_table, fold.cache.target))
            if not np.isfinite(outputs[-1]).all():
                raise ValueError("its predictions are not finite")
            seconds.append(time.process_time() - start)
            self._check_pace(seconds)
        return np.concatenate(outputs)

    def _check_pace(self, seconds: list[float]) -> None:
        """Give up if the other folds would pass the limit at the pace of the latest one."""
        pace = seconds[-1]
        if len(seconds) == 1:
            pace -= _WARM_UP_SECONDS
        to_come = pace * (len(self._folds) - len(seconds))
        if to_come > 0 and sum(seconds) + to_come > self._time_limit:
            raise TimeoutError(f"at this pace it would take over {self._time_limit:.3g} s")

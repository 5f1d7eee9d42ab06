"""The rows that a fitted search keeps in memory, and what they are needed for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import scale

from fspl_tpot.data.containers import to_dense
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.search.finish import FinalModel, Refitter
from fspl_tpot.search.importances import MAX_ROWS, shuffling_losses
from fspl_tpot.search.problem import Problem
from fspl_tpot.selection.cache import SelectionCache

_KEPT_ROWS = 5000
#: For the importances, a copy of the model is fitted on at most this many of them.
_TRAINING_ROWS = 2000
_N_FOLDS = 5
#: Copies are fitted on at most this many of the folds, until they have enough test rows.
_MAX_COPIES = 3
#: Rows are compared on this many numeric features.
_COMPARED_FEATURES = 50
#: Test rows count as seen if the share that repeats a training row is this far above chance.
_SEEN_SHARE = 0.2


class TrainingSample:
    """A copy of some of a search's rows. A pickle of it is None, so no row is ever saved."""

    def __init__(self, problem: Problem) -> None:
        data = problem.data.sample(_KEPT_ROWS)
        self.data = replace(data, original=data.raw.copy(), rows=np.arange(data.shape[0]))
        self._scorer = problem.scorer
        self._options = problem.options

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def __deepcopy__(self, _: Any) -> "TrainingSample":
        return self

    @inner_fits()
    def importances(self, model: FinalModel) -> np.ndarray:
        """What a copy of the model loses on other rows when each feature is shuffled.

        They are NaN if these rows cannot be split, or if a part of them is too few for the model.
        """
        by_fold = []
        n_tested = 0
        try:
            # Of folds in time, the last ones have the most training rows, so those come first.
            last_folds = self.data.split(_N_FOLDS, 0)[-_MAX_COPIES:]
            for fold in reversed(last_folds):
                if n_tested < MAX_ROWS:
                    by_fold.append(self._on_fold(model, fold))
                    _, test_rows = fold
                    n_tested += len(test_rows)
        except ValueError:
            return np.full(self.data.shape[1], np.nan)
        return np.mean(by_fold, axis=0)

    def _on_fold(self, model: FinalModel, fold: Fold) -> np.ndarray:
        train_rows, test_rows = fold
        train = self.data.take(train_rows).sample(_TRAINING_ROWS)
        test = self.data.take(test_rows).sample(MAX_ROWS)
        copy = Refitter(SelectionCache(train, seed=0), self._options, None).fit(model.recipe)
        losses = shuffling_losses(copy, test, test.features, self._scorer)
        support = model.ensemble.get_support()
        stand_ins = _stand_ins(train, support, copy.get_support())
        return np.where(support, losses[stand_ins], 0.0)

    def overlaps(self, test: Dataset, support: np.ndarray) -> bool:
        """Whether the ``test`` rows seem to include training rows.

        Rows can be equal by chance, so the duplicates among the training rows are the yardstick.
        """
        numbers = [i for i in np.flatnonzero(support) if i not in self.data.features.categories]

        def as_bytes(data: Dataset) -> pd.Series:
            values = data.sample(_KEPT_ROWS).features.values[:, numbers[:_COMPARED_FEATURES]]
            return pd.Series([bytes(row) for row in to_dense(values)])

        own = as_bytes(self.data)
        by_chance = own.duplicated(keep=False).mean()
        return bool(as_bytes(test).isin(own).mean() > by_chance + _SEEN_SHARE)


def _stand_ins(train: Dataset, support: np.ndarray, copy_support: np.ndarray) -> np.ndarray:
    """For each feature, the position of the one whose loss in the copy is reported for it.

    The copy selects again, because the model's own selection has seen the test rows. So it may
    miss a feature of the model. That one is paired with a correlated feature that only the copy
    reads. Every other feature stands for itself.
    """
    stand_ins = np.arange(len(support))
    missed = np.flatnonzero(support & ~copy_support)
    instead = np.flatnonzero(copy_support & ~support)
    if len(missed) and len(instead):
        values = train.sample(MAX_ROWS).features.values

        def standardised(features: np.ndarray) -> np.ndarray:
            return np.nan_to_num(scale(to_dense(values[:, features])))

        similarity = np.abs(standardised(missed).T @ standardised(instead))
        places, chosen = linear_sum_assignment(similarity, maximize=True)
        stand_ins[missed[places]] = instead[chosen]
    return stand_ins

"""What is measured only when a user asks: permutation importances, and a linear baseline."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import scale

from fspl_tpot.data.containers import to_dense, with_rows_of_column
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.learners.ensemble import decide
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.used_features import used_features

#: The rows that are kept. For the importances, a copy of the model is fitted on at most the second
#: number of them, and asked about the third.
_ROWS, _TRAINING_ROWS, _TEST_ROWS = 5000, 2000, 500
#: Each feature costs a prediction, so only the most promising are measured.
MAX_MEASURED = 50


class TrainingSample:
    """A copy of some of a search's rows. It stays in memory, and is never saved."""

    def __init__(self, data: Dataset, scorer: Scorer, options: dict[str, Any]) -> None:
        data, self.scorer, self.options = data.sample(_ROWS), scorer, options
        self.data = replace(data, original=data.raw.copy(), rows=np.arange(data.shape[0]))

    @inner_fits()
    def linear_model(self) -> Pipeline:
        """Ridge or logistic regression on all features, fitted on the target's values."""
        target = self.data.target
        model = (
            RidgeCV(np.geomspace(1e-2, 1e5, 15))
            if target.is_regression
            else LogisticRegression(max_iter=300)
        )
        model = make_pipeline(TableEncoder(task=target.task, **self.options), Standardizer(), model)
        return fit_weighted(model, self.data.raw, target.values, target)

    @inner_fits()
    def importances(self, model: Pipeline, support: np.ndarray) -> np.ndarray:
        """What a copy of the model loses on other rows when each feature is shuffled."""
        try:
            folds = self.data.split(3, 0)
        except ValueError:  # The user's own folds made do with rows that cannot be split again.
            return np.full(len(support), np.nan)
        folds = folds[-1:] if len(folds[-1][1]) >= _TEST_ROWS else folds[-2:]
        return np.mean([self._on_fold(model, support, fold) for fold in folds], axis=0)

    def _on_fold(self, model: Pipeline, support: np.ndarray, fold: Fold) -> np.ndarray:
        train = self.data.take(fold[0]).sample(_TRAINING_ROWS)
        test = self.data.take(fold[1]).sample(_TEST_ROWS)
        target, features, importances = (
            train.target,
            np.flatnonzero(support),
            np.zeros(len(support)),
        )
        if len(features) > MAX_MEASURED:
            order = SelectionCache(train, seed=0).order().features
            features = order[support[order]][:MAX_MEASURED]
        fitted = fit_weighted(clone(model), train.raw, target.values, target)
        shuffled = _stand_ins(train, features, support, used_features(fitted))

        def score(_: Any, rows: np.ndarray, __: Any) -> float:
            """scikit-learn permutes a table of row numbers, so that any kind of table will do."""
            X = test.raw
            for place in np.flatnonzero((np.diff(rows, axis=0) != 1).any(axis=0)):
                X = with_rows_of_column(X, shuffled[place], rows[:, place])
            outputs = predict_outputs(fitted, X, target)
            return self.scorer(
                outputs, test, decide(outputs, getattr(fitted[-1], "threshold", 0.5))
            )

        rows = np.repeat(np.arange(test.shape[0])[:, None], len(features), axis=1)
        repeats = int(np.clip(_TEST_ROWS // len(rows) // 2, 1, 2))
        found = permutation_importance(
            fitted, rows, test.target.values, scoring=score, n_repeats=repeats, random_state=0
        )
        importances[features] = found.importances_mean
        return importances

    def overlaps(self, test: Dataset, support: np.ndarray) -> bool:
        """Whether test rows equal one of these far more often than these equal each other."""
        numbers = [i for i in np.flatnonzero(support) if i not in self.data.features.categories]
        parts = (
            part.sample(_ROWS).features.values[:, numbers[:MAX_MEASURED]]
            for part in (self.data, test)
        )
        own, other = (pd.Series(list(map(bytes, to_dense(part)))) for part in parts)
        return bool(other.isin(own).mean() > own.duplicated(keep=False).mean() + 0.2)


def _stand_ins(
    train: Dataset, features: np.ndarray, support: np.ndarray, read: np.ndarray
) -> np.ndarray:
    """The ``features``, but for each that the copy does not read, one that it chose instead.

    The copy selects again, because the model's own selection has seen the test rows.
    """
    missed, others = np.flatnonzero(~read[features]), np.flatnonzero(read & ~support)
    features = features.copy()
    if len(missed) and len(others):
        values = train.sample(_TEST_ROWS).features.values
        own, other = (
            np.nan_to_num(scale(to_dense(values[:, part]))) for part in (features[missed], others)
        )
        places, chosen = linear_sum_assignment(np.abs(own.T @ other), maximize=True)
        features[missed[places]] = others[chosen]
    return features

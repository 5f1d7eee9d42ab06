"""Which features a model relies on, by permuting them in rows that did not train it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import with_rows_of_column
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.weights import fit_weighted
from fspl_tpot.learners.ensemble import decide
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.selection.two_stages import SharedSelections

#: A copy of the model is fitted on at most so many rows, and asked about so many others.
_TRAINING_ROWS, _TEST_ROWS = 2000, 500
#: Each feature costs a prediction, so only the most promising are measured.
MAX_MEASURED = 50


def deferred_importances(
    data: Dataset, scorer: Scorer, seed: int
) -> Callable[[Pipeline, np.ndarray], np.ndarray]:
    """Copy a few rows now. The result measures any model of them later, given its support."""
    try:
        fold = data.split(4, seed)[-1]
    except ValueError:  # The user's own folds made do with rows that cannot be split again.
        return lambda _, support: np.full(len(support), np.nan)
    parts = [
        data.take(rows).sample(size)
        for rows, size in zip(fold, (_TRAINING_ROWS, _TEST_ROWS), strict=True)
    ]
    train, test = (replace(p, original=p.raw.copy(), rows=np.arange(p.shape[0])) for p in parts)
    return lambda model, support: _measure(model, support, train, test, scorer)


@inner_fits()
def _measure(
    model: Pipeline, support: np.ndarray, train: Dataset, test: Dataset, scorer: Scorer
) -> np.ndarray:
    target, features, importances = train.target, np.flatnonzero(support), np.zeros(len(support))
    if len(features) > MAX_MEASURED:
        order = SharedSelections(train, seed=0).order().features
        features = order[support[order]][:MAX_MEASURED]
    fitted = fit_weighted(clone(model), train.raw, target.values, target)

    def score(_: Any, rows: np.ndarray, __: Any) -> float:
        """scikit-learn permutes a table of row numbers, so that any kind of table will do."""
        X = test.raw
        for place in np.flatnonzero((np.diff(rows, axis=0) != 1).any(axis=0)):
            X = with_rows_of_column(X, features[place], rows[:, place])
        outputs = predict_outputs(fitted, X, target)
        return scorer(outputs, test, decide(outputs, getattr(fitted[-1], "threshold", 0.5)))

    rows = np.repeat(np.arange(test.shape[0])[:, None], len(features), axis=1)
    repeats = int(np.clip(_TEST_ROWS // len(rows), 1, 3))
    found = permutation_importance(
        fitted, rows, test.target.values, scoring=score, n_repeats=repeats, random_state=0
    )
    importances[features] = found.importances_mean
    return importances

"""Checking a selector from outside: refitted on outer folds, and scored on their test rows."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, check_cv

from fspl_tpot.data.containers import Table, take_rows
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.tasks import TASKS
from fspl_tpot.estimators.downstream import DownstreamModel
from fspl_tpot.estimators.selector import FSPLSelector
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.scoring.metrics import auc_or_r2
from fspl_tpot.selection.duplicates import find_duplicates
from fspl_tpot.selection.fold_scorer import FoldScorer

_FOLDS = 5
_MAX_SCORED_ROWS = 5000
_CURVE_POINTS = 10
_MAX_ORIGINALS = 5000


@dataclass(frozen=True, eq=False)
class Audit:
    """What the outer folds showed. ``scores`` and ``curve`` have a row a fold or, where a fold's
    test rows all have one label, one row for the predictions of all folds together.
    """

    next_model: DownstreamModel
    columns: pd.DataFrame  #: the selector's ``columns_``, with survival and duplicates
    scores: pd.DataFrame  #: ``selected``, ``all``, ``trivial``, and ``kept``, a count of columns
    curve: pd.DataFrame  #: a column for each number of best-ranked columns
    n_folds: int


def audit(selector: FSPLSelector, X: Table, y: Any, by_row: dict[str, Any]) -> Audit:
    """Audit a selector that was fitted on ``X``, ``y`` and the arguments ``by_row``."""
    by_row = {name: np.asarray(part) for name, part in by_row.items() if part is not None}
    with inner_fits():
        data = validate_input(
            X,
            y,
            task=selector.task_,
            class_weight=selector.class_weight,
            always_keep=selector.always_keep,
            **by_row,
        )
        target, seed = data.target, draw_seed(selector.random_state)
        next_model = DownstreamModel(selector.estimator, selector.scoring, target)
        folds = data.split(_FOLDS if isinstance(selector.cv, Integral) else selector.cv, seed)
        sizes = np.unique(np.geomspace(1, X.shape[1], _CURVE_POINTS).round().astype(int))
        pooled = not all(next_model.can_score(target.take(test)) for _, test in folds)
        measure: Any = next_model.outputs if pooled else next_model.score
        masks, tested, results, trivial = [], [], [], []
        for fold in folds:
            refitted = _refit(selector, X, target.labels, by_row, fold[0])
            kept, rank = refitted.support_, refitted.columns_["rank"].to_numpy()
            train, test = (r[sample_rows(target.take(r), _MAX_SCORED_ROWS, seed)] for r in fold)
            scorer = FoldScorer(data, (train, test), seed)
            results.append([measure(scorer, mask) for mask in (kept, *(rank <= sizes[:, None]))])
            masks.append(kept)
            tested.append(test)
            trivial.append(next_model.dummy_score(scorer))
    kept_counts = np.sum(masks, axis=1)
    if pooled:
        truth, outputs = target.take(np.concatenate(tested)), np.concatenate(results, axis=2)
        results = [[np.mean([auc_or_r2(truth, one) for one in each]) for each in outputs]]
        trivial, kept_counts = [TASKS[data.task].dummy_score], [kept_counts.mean()]
    scores = np.array(results)
    return Audit(
        next_model,
        _with_duplicates(selector, X).assign(survival=np.mean(masks, axis=0)),
        pd.DataFrame(
            {
                "selected": scores[:, 0],
                "all": scores[:, -1],
                "trivial": trivial,
                "kept": kept_counts,
            }
        ),
        pd.DataFrame(scores[:, 1:], columns=sizes),
        len(masks),
    )


def _refit(
    selector: FSPLSelector, X: Table, y: np.ndarray, by_row: dict[str, Any], rows: np.ndarray
) -> FSPLSelector:
    fresh = clone(selector).set_params(task=selector.task_)
    if isinstance(selector.cv, list | tuple | PredefinedSplit):
        folds, place = check_cv(selector.cv).split(), np.full(len(y), -1)
        place[rows] = np.arange(len(rows))
        fresh.cv = [[place[side][place[side] >= 0] for side in fold] for fold in folds]
    X, y, by_row = take_rows(X, rows), y[rows], {n: part[rows] for n, part in by_row.items()}
    try:
        return fresh.fit(X, y, **by_row)
    except ValueError:  # These rows cannot be split again, so there is no race.
        return fresh.set_params(k=1).fit(X, y, **by_row)


def _with_duplicates(selector: FSPLSelector, X: Table) -> pd.DataFrame:
    columns, kept = selector.columns_, selector.support_
    originals = kept & (columns["rank"].to_numpy() <= _MAX_ORIGINALS)
    found = find_duplicates(selector.encoder_.encode(X), originals, ~kept)
    duplicates, correlation = np.full(len(kept), None), np.full(len(kept), np.nan)
    duplicates[found.index] = columns.index[found["original"]]
    correlation[found.index] = found["correlation"]
    return columns.assign(
        kind=selector.encoder_.kinds_,
        duplicates=pd.Series(duplicates, index=columns.index, dtype=object),
        correlation=correlation,
    )

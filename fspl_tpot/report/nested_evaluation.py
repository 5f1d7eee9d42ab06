"""Checking a selector from outside: refitted on outer folds, and scored on their test rows."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, check_cv

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.report.subset_scores import HeldOutScores
from fspl_tpot.runtime.progress import Update
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.substitutes import find_all_substitutes

#: With the fit on all rows and the scoring, three folds cost about five selections.
_FOLDS = 3
_CURVE_POINTS, _MAX_SCORED_GROUPS = 6, 10


@dataclass(frozen=True, eq=False)
class NestedEvaluation:
    """What the outer folds showed. ``SelectionReport`` describes the first three frames."""

    columns: pd.DataFrame
    scores: pd.DataFrame
    curve: pd.DataFrame
    downstream: DownstreamModel
    n_folds: int
    #: Half the 95% interval of the ``selected`` score, and of its lead on ``all`` and ``dummy``.
    margins: dict[str, float]
    #: The positions of the features. Each size on the curve stands for the first so many.
    order: np.ndarray
    #: By size: that list's ``cost``, and the share of it that the folds' lists hold, ``agreement``.
    lists: pd.DataFrame
    #: By group: its ``features``, ``cost``, whether it is ``kept``, and its ``gain`` in score.
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The score of each fold's best feature alone.
    best_alone: float = np.nan
    #: A difference in score too small to speak of.
    point: float = 0.01


def evaluate_nested(
    selector: FSPLSelector, data: Dataset, by_row: dict[str, Any], update: Update
) -> NestedEvaluation:
    """Check a selector that was fitted on ``data``, with the arguments ``by_row``."""
    seed, n_features = draw_seed(selector.random_state), data.shape[1]
    downstream = DownstreamModel(
        selector.estimator, selector.scoring, data.target, encode=selector.encode
    )
    constraints = Constraints.of(
        data.names, selector.always_keep, None, selector.feature_groups, selector.costs
    )
    needs = _sizes_needed(selector, constraints)
    sizes = _curve_sizes(needs, selector.support_.sum())
    members = _group_members(selector, data.names, needs)
    scored_groups = list(members.values())[:_MAX_SCORED_GROUPS]

    folds = data.split(_FOLDS if isinstance(selector.cv, Integral) else selector.cv, seed)
    held_out = HeldOutScores(data, folds, downstream, selector.scoring, seed)
    fold_kept, fold_lists = [], []
    for done, fold in enumerate(folds):
        update(done + 1, len(folds) + 1)
        refitted = _refit(selector, data, by_row, fold[0])
        kept, fold_needs = refitted.support_, _sizes_needed(refitted, constraints)
        lists = [fold_needs <= _nearest(fold_needs, size) for size in sizes]
        subsets = {
            "selected": [kept],
            "all": [np.ones(n_features, dtype=bool)],
            "dummy": [np.zeros(n_features, dtype=bool)],
            "alone": [refitted.columns_["rank"].to_numpy() == 1],
            "curve": lists,
            "with": [kept | group for group in scored_groups],
            "without": [kept & ~group for group in scored_groups],
        }
        held_out.add(fold, subsets, resampled=("selected", "all", "dummy"))
        fold_kept.append(kept)
        fold_lists.append(lists)

    counts = np.sum(fold_kept, axis=1)
    scores = {
        "selected": held_out.scores("selected")[0],
        "all": held_out.scores("all")[0],
        "trivial": held_out.scores("dummy")[0],
        "kept": counts.mean() if held_out.is_pooled else counts,
    }
    columns, originals = _with_substitutes(selector, data, seed)
    lists_by_size = {
        "cost": [constraints.cost(needs <= size) for size in sizes],
        "agreement": [
            np.mean([np.isin(originals[needs <= size], originals[one]).mean() for one in masks])
            for size, masks in zip(sizes, zip(*fold_lists, strict=True), strict=True)
        ],
    }
    gains = held_out.scores("with") - held_out.scores("without")
    groups = {
        "features": [mask.sum() for mask in members.values()],
        "cost": [constraints.cost(mask) for mask in members.values()],
        "kept": [selector.support_[mask].all() for mask in members.values()],
        "gain": gains.mean(),
        "standard_error": gains.sem(),
    }
    return NestedEvaluation(
        columns.assign(survival=np.mean(fold_kept, axis=0)),
        pd.DataFrame(scores),
        held_out.scores("curve").set_axis(sizes, axis=1),
        downstream,
        len(folds),
        margins={
            "selected": held_out.margin("selected"),
            "all": held_out.margin("selected", minus="all"),
            "dummy": held_out.margin("selected", minus="dummy"),
        },
        order=np.lexsort([columns["rank"], needs]),
        lists=pd.DataFrame(lists_by_size, sizes),
        groups=pd.DataFrame(groups, range(len(members))).set_axis(list(map(str, members))),
        best_alone=held_out.scores("alone")[0].mean(),
        point=float(np.mean(held_out.points)),
    )


def _refit(
    selector: FSPLSelector, data: Dataset, by_row: dict[str, Any], rows: np.ndarray
) -> FSPLSelector:
    fresh = clone(selector).set_params(task=selector.task_, verbose=0)
    if isinstance(selector.cv, list | tuple | PredefinedSplit):
        folds, place = check_cv(selector.cv).split(), np.full(data.shape[0], -1)
        place[rows] = np.arange(len(rows))
        fresh.cv = [[place[side][place[side] >= 0] for side in fold] for fold in folds]
    train = data.take(rows)
    X, y = train.raw, train.target.labels
    by_row = {name: np.asarray(part)[rows] for name, part in by_row.items() if part is not None}
    try:
        return fresh.fit(X, y, **by_row)
    except ValueError:  # These rows cannot be split again.
        return fresh.set_params(k=1, tolerance=None).fit(X, y, **by_row)


def _sizes_needed(selector: FSPLSelector, constraints: Constraints) -> np.ndarray:
    """For each feature, the size of the shortest list of the best features that holds it.

    Every list holds the required features, and groups whole.
    """
    rank = pd.Series(np.where(constraints.required, 0, selector.columns_["rank"]))
    return rank.groupby(constraints.group_of).transform("min").rank(method="max").to_numpy(int)


def _curve_sizes(needs: np.ndarray, n_kept: int) -> np.ndarray:
    """The size that was kept, some around it, and all features."""
    wanted = np.geomspace(1, min(max(2 * n_kept, 8), len(needs)), _CURVE_POINTS).round()
    wanted[np.abs(wanted - n_kept).argmin()] = max(n_kept, 1)
    return np.unique([_nearest(needs, size) for size in (*wanted, len(needs))])


def _nearest(needs: np.ndarray, size: float) -> int:
    return needs[np.abs(needs - size).argmin()]


def _group_members(
    selector: FSPLSelector, names: pd.Index, needs: np.ndarray
) -> dict[Any, np.ndarray]:
    """The mask of each group and of each feature that has a cost, the best first."""
    groups = {name: [name] for name in selector.costs or {}} | dict(selector.feature_groups or {})
    masks = {name: feature_mask(names, group, "feature_groups") for name, group in groups.items()}
    filled = [name for name in masks if masks[name].any()]
    return {name: masks[name] for name in sorted(filled, key=lambda n: needs[masks[n]].min())}


def _with_substitutes(
    selector: FSPLSelector, data: Dataset, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """The selector's ``columns_`` with each original's name, and the originals' positions."""
    columns, names = selector.columns_, selector.columns_.index
    ranked = np.argsort(columns["rank"].to_numpy())
    ranked = ranked[~columns["stage"].isin(["set aside", "constant"]).to_numpy()[ranked]]
    named = names.isin([name for each in columns["substitutes"] for name in each])
    found = find_all_substitutes(data, ranked, selector.support_, named, seed)
    originals, correlation = np.arange(len(names)), np.full(len(names), np.nan)
    originals[found.index], correlation[found.index] = found["original"], found["correlation"]
    duplicates = pd.Series(list(names[originals]), names, dtype=object)
    columns = columns.assign(
        kind=selector.encoder_.kinds_,
        duplicates=duplicates.where(~np.isnan(correlation), None),
        correlation=correlation,
    )
    return columns, originals[originals]

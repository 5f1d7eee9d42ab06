"""Checking a selector from outside: refitted on outer folds, and scored on their test rows."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, check_cv

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.runtime.progress import Update
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import training_sample, with_sampled_test_rows
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.judging import with_scores
from fspl_tpot.selector.verdict import Verdict

#: With the fit on all rows and the scoring, three folds cost about five selections.
_FOLDS = 3
_CURVE_POINTS, _MAX_SCORED_GROUPS = 6, 10


@dataclass(frozen=True, eq=False)
class NestedEvaluation:
    """What the outer folds showed. ``SelectionReport`` describes the first four frames."""

    columns: pd.DataFrame
    scores: pd.DataFrame
    curve: pd.DataFrame
    groups: pd.DataFrame
    n_folds: int
    verdict: Verdict
    #: Half the 95% interval of the selection's score.
    margin: float
    #: The positions of the features. Each size on the curve stands for the first so many.
    order: np.ndarray
    #: By size: that list's ``cost``, and the share of it that the folds' lists hold, ``agreement``.
    lists: pd.DataFrame


def evaluate_nested(
    selector: FSPLSelector, X: Table, y: Any, by_row: dict[str, Any], update: Update
) -> tuple[NestedEvaluation, Dataset]:
    """Check a selector that was fitted with these arguments. It also returns the checked rows."""
    data, constraints, downstream = clone(selector)._prepare(X, y, by_row)
    constraints = replace(constraints, max_features=data.shape[1])
    order, n_kept = _ranked(selector, constraints), int(selector.support_.sum())
    steps = np.geomspace(1, min(max(2 * n_kept, 8), len(order)), _CURVE_POINTS).round()
    steps[np.abs(steps - n_kept).argmin()] = max(n_kept, 1)
    sizes = sorted({constraints.cut(order, step) for step in (*steps, len(order))})
    members = _group_members(selector, data.names)
    folds = data.split(
        _FOLDS if isinstance(selector.cv, Integral) else selector.cv, 0, by_row.get("groups")
    )
    folds = [with_sampled_test_rows(data, fold, len(folds)) for fold in folds]

    predictions, masks, orders = [], [], []
    for done, (train, test) in enumerate(folds):
        update(done + 1, len(folds) + 1)
        refitted = _refit(selector, data, by_row, train)
        own, kept = _ranked(refitted, constraints), refitted.support_
        predict = partial(downstream.predict, training_sample(data, train), data.take(test))
        subsets = [kept, np.zeros_like(kept)]
        for group in list(members.values())[:_MAX_SCORED_GROUPS]:
            subsets += [kept | group, kept & ~group]
        found = predict(own, [constraints.cut(own, size) for size in sizes])
        predictions.append(
            found + [predict(own[mask[own]], [mask[own].sum()])[0] for mask in subsets]
        )
        masks.append(kept)
        orders.append(own)

    scored = downstream.scores(data, [test for _, test in folds], predictions)
    curve, (selected, dummy, *pairs) = scored[: len(sizes)], scored[len(sizes) :]
    counts = np.sum(masks, axis=1)
    scores = {"selected": selected.folds, "all": curve[-1].folds, "trivial": dummy.folds}
    scores["kept"] = counts if len(selected.folds) == len(folds) else counts.mean()
    columns = selector.columns_.assign(
        kind=selector.encoder_.kinds_, survival=np.mean(masks, axis=0)
    )
    originals = data.names.get_indexer(columns["duplicates"])
    originals = np.where(originals < 0, np.arange(len(originals)), originals)
    agreement = [
        np.mean([np.isin(originals[order[:n]], originals[own[:n]]) for own in orders])
        for n in sizes
    ]
    lists = pd.DataFrame(
        {"cost": [constraints.cost(order[:n]) for n in sizes], "agreement": agreement}, sizes
    )
    gains = [first - second for first, second in zip(pairs[::2], pairs[1::2], strict=True)]
    groups = {
        "features": [mask.sum() for mask in members.values()],
        "cost": [constraints.cost(mask) for mask in members.values()],
        "kept": [selector.support_[mask].all() for mask in members.values()],
        "gain": pd.Series([gain.mean for gain in gains], dtype=float),
        "standard_error": pd.Series([gain.standard_error for gain in gains], dtype=float),
    }
    verdict = replace(
        with_scores(selector._verdict, selected, curve[-1], dummy), where="on held-out rows"
    )
    if selector.fdr is None:
        verdict = replace(
            verdict, agreement=np.fmin(verdict.agreement, lists["agreement"].get(n_kept, np.nan))
        )
    return NestedEvaluation(
        columns,
        pd.DataFrame(scores),
        pd.DataFrame({size: score.folds for size, score in zip(sizes, curve, strict=True)}),
        pd.DataFrame(groups, range(len(members))).set_axis(list(map(str, members))),
        len(folds),
        verdict,
        2 * selected.standard_error,
        order,
        lists,
    ), data


def _ranked(selector: FSPLSelector, constraints: Constraints) -> np.ndarray:
    """The features that can be used, the best first."""
    order = np.argsort(selector.columns_["rank"].to_numpy())
    return constraints.arrange(order[selector.columns_["stage"].to_numpy()[order] != "set aside"])


def _refit(
    selector: FSPLSelector, data: Dataset, by_row: dict[str, Any], train: np.ndarray
) -> FSPLSelector:
    """A copy of the selector, fitted on some rows in the user's order."""
    fresh, part = (
        clone(selector).set_params(verbose=0),
        data.take(train[np.argsort(data.rows[train])]),
    )
    if isinstance(selector.cv, list | tuple | PredefinedSplit):
        folds, place = check_cv(selector.cv).split(), np.full(data.original.shape[0], -1)
        place[part.rows] = np.arange(len(train))
        fresh.cv = [[place[side][place[side] >= 0] for side in fold] for fold in folds]
    X, y = part.raw, replace(part.target, weights=None)
    by_row = {
        name: np.asarray(each)[part.rows] for name, each in by_row.items() if each is not None
    }
    try:
        return fresh.fit(X, y, **by_row)
    except ValueError:  # These rows cannot be split again.
        return fresh.set_params(k=1, tolerance=None).fit(X, y, **by_row)


def _group_members(selector: FSPLSelector, names: pd.Index) -> dict[Any, np.ndarray]:
    """The mask of each group and of each feature that has a cost, the best first."""
    groups = {name: [name] for name in selector.costs or {}} | dict(selector.feature_groups or {})
    masks = {name: feature_mask(names, group, "feature_groups") for name, group in groups.items()}
    ranks = {
        name: selector.columns_["rank"][mask].min() for name, mask in masks.items() if mask.any()
    }
    return {name: masks[name] for name in sorted(ranks, key=ranks.__getitem__)}

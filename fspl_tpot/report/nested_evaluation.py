"""Checking a selector from outside: refitted on outer folds, and scored on their test rows."""

from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, check_cv

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.data.held_out import Score
from fspl_tpot.data.splits import Fold
from fspl_tpot.runtime.progress import Update
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import training_sample, with_sampled_test_rows
from fspl_tpot.selector.downstream import DownstreamModel, Prediction
from fspl_tpot.selector.estimator import FSPLSelector
from fspl_tpot.selector.judging import margin_of, with_scores
from fspl_tpot.selector.verdict import ON_HELD_OUT_ROWS, Verdict

#: With the fit on all rows and the scoring, three folds cost about five selections.
_FOLDS = 3
#: The curve has this many sizes, besides that of all features.
_CURVE_POINTS = 6
#: They go up to twice the kept features, and at least up to this size.
_MIN_CURVE_END = 8
#: The curve also has this size, which is the one that readers ask for most.
_SHORT_LIST_SIZE = 10
#: The gain is measured for this many of the best feature groups.
_MAX_SCORED_GROUPS = 10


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
    #: By size: that list's ``cost``, the ``margin`` of its score, and the share of it that other
    #: rows would keep too, ``agreement``.
    lists: pd.DataFrame


class _FoldSelection(NamedTuple):
    """What the selector made of one outer fold's training rows."""

    #: The mask of the kept features.
    kept: np.ndarray
    #: The positions of the features that can be used, the best first.
    order: np.ndarray
    #: For each size on its own curve, the name of the model that was best there.
    models: pd.Series


class _HeldOutScores(NamedTuple):
    """The downstream model's scores on the outer folds' test rows."""

    selected: Score
    of_all: Score
    dummy: Score
    #: For the best so many features of each fold, or at the kept size for its selection. The last
    #: is for all features.
    by_size: dict[int, Score]
    #: For each of the best groups, the selection's score with it less that without it.
    gains: list[Score]


def evaluate_nested(
    selector: FSPLSelector, X: Table, y: Any, by_row: dict[str, Any], update: Update
) -> tuple[NestedEvaluation, Dataset]:
    """Check a selector that was fitted with these arguments. It also returns the checked rows."""
    data, constraints, downstream = clone(selector)._prepare(X, y, by_row)
    # The curve goes beyond the user's limit.
    constraints = replace(constraints, max_features=data.shape[1])
    order = _ranked(selector, constraints)
    n_kept = int(selector.support_.sum())
    sizes = _curve_sizes(order, n_kept, constraints)
    group_masks = _group_masks(selector, data.names)
    scored_groups = list(group_masks.values())[:_MAX_SCORED_GROUPS]
    folds = _outer_folds(data, selector.cv, by_row.get("groups"))

    selections = []
    predictions = []
    for number, (train, test) in enumerate(folds, start=1):
        update(number, len(folds) + 1)
        refitted = _refit(selector, data, by_row, train)
        models = refitted.curve_.set_index("size")["model"]
        selection = _FoldSelection(refitted.support_, _ranked(refitted, constraints), models)
        fold_sizes = [constraints.cut(selection.order, size) for size in sizes]
        selections.append(selection)
        predictions.append(
            _predict_fold(downstream, data, (train, test), selection, fold_sizes, scored_groups)
        )
    tests = [test for _, test in folds]
    scores = _name_scores(downstream.scores(data, tests, predictions), sizes, n_kept)
    sizes = list(scores.by_size)

    survival = np.mean([selection.kept for selection in selections], axis=0)
    columns = selector.columns_.assign(kind=selector.encoder_.kinds_, survival=survival)
    lists = _lists_table(columns, order, sizes, selections, constraints)
    verdict = _held_out_verdict(selector._verdict, scores, lists["agreement"])
    lists["margin"] = [margin_of(score) for score in scores.by_size.values()]
    if n_kept in lists.index and not np.isnan(verdict.agreement):
        lists.loc[n_kept, "agreement"] = verdict.agreement
    evaluation = NestedEvaluation(
        columns=columns,
        scores=_scores_table(scores, selections),
        curve=pd.DataFrame({size: score.folds for size, score in scores.by_size.items()}),
        groups=_groups_table(group_masks, selector.support_, scores.gains, constraints),
        n_folds=len(folds),
        verdict=replace(verdict, model=_models_in_words(downstream, selections)),
        margin=margin_of(scores.selected),
        order=order,
        lists=lists,
    )
    return evaluation, data


def _ranked(selector: FSPLSelector, constraints: Constraints) -> np.ndarray:
    """The features that can be used, the best first."""
    order = np.argsort(selector.columns_["rank"].to_numpy())
    is_set_aside = selector.columns_["stage"].to_numpy() == "set aside"
    return constraints.arrange(order[~is_set_aside[order]])


def _curve_sizes(order: np.ndarray, n_kept: int, constraints: Constraints) -> list[int]:
    """A few sizes around the kept one, and those of the required features and of all."""
    end = min(max(2 * n_kept, _MIN_CURVE_END), len(order))
    steps = np.geomspace(1, end, _CURVE_POINTS).round()
    nearest = np.abs(steps - n_kept).argmin()
    steps[nearest] = max(n_kept, 1)
    n_required = max(int(constraints.required.sum()), 1)
    wanted = [*steps, n_required, min(_SHORT_LIST_SIZE, len(order)), len(order)]
    return sorted({constraints.cut(order, size) for size in wanted})


def _group_masks(selector: FSPLSelector, names: pd.Index) -> dict[Any, np.ndarray]:
    """The mask of each group and of each feature that has a cost, the best first."""
    groups = {name: [name] for name in selector.costs or {}}
    groups.update(selector.feature_groups or {})
    masks = {name: feature_mask(names, group, "feature_groups") for name, group in groups.items()}
    ranks = selector.columns_["rank"]
    best_ranks = {name: ranks[mask].min() for name, mask in masks.items() if mask.any()}
    return {name: masks[name] for name in sorted(best_ranks, key=lambda name: best_ranks[name])}


def _outer_folds(data: Dataset, cv: Any, groups: Any) -> list[Fold]:
    """A splitter or a list of folds is the user's choice. A mere number is for the inner folds."""
    outer_cv = _FOLDS if isinstance(cv, Integral) else cv
    folds = data.split(outer_cv, 0, groups)
    return [with_sampled_test_rows(data, fold, len(folds)) for fold in folds]


def _refit(
    selector: FSPLSelector, data: Dataset, by_row: dict[str, Any], train: np.ndarray
) -> FSPLSelector:
    """A copy of the selector, fitted on some rows in the user's order."""
    part = data.take(train[np.argsort(data.rows[train])])
    fresh = clone(selector).set_params(verbose=0)
    if isinstance(selector.cv, list | tuple | PredefinedSplit):
        fresh.cv = _folds_within(selector.cv, part.rows, data.original.shape[0])
    X = part.raw
    y = replace(part.target, weights=None)  # The fit applies the weights again.
    part_by_row = {
        name: np.asarray(values)[part.rows] for name, values in by_row.items() if values is not None
    }
    try:
        return fresh.fit(X, y, **part_by_row)
    except ValueError:  # These rows cannot be split again.
        return fresh.set_params(k=1, tolerance=None).fit(X, y, **part_by_row)


def _folds_within(cv: Any, rows: np.ndarray, n_all_rows: int) -> list[Fold]:
    """The user's fixed folds without the other rows, as positions among these ``rows``."""
    new_position = np.full(n_all_rows, -1)
    new_position[rows] = np.arange(len(rows))
    folds = []
    for old_train, old_test in check_cv(cv).split():
        train = new_position[old_train]
        test = new_position[old_test]
        folds.append((train[train >= 0], test[test >= 0]))
    return folds


def _predict_fold(
    downstream: DownstreamModel,
    data: Dataset,
    fold: Fold,
    selection: _FoldSelection,
    sizes: list[int],
    group_masks: list[np.ndarray],
) -> list[Prediction | None]:
    """Predict from each size, the selection, no feature, and then with and without each group."""
    train_rows, test_rows = fold
    train = training_sample(data, train_rows)
    test = data.take(test_rows)
    kept, order, models = selection
    masks = [kept, np.zeros_like(kept)]
    for group in group_masks:
        masks.append(kept | group)
        masks.append(kept & ~group)
    predictions = []
    # The fold's own curve chose the model for each size, so its test rows choose nothing.
    for name, same_model in groupby(sizes, lambda size: _model_at(models, size, downstream)):
        predictions += downstream.with_model(name).predict(train, test, order, list(same_model))
    of_selection = downstream.with_model(_model_at(models, kept.sum(), downstream))
    for mask in masks:
        try:
            predictions.append(of_selection.predict_from(train, test, order[mask[order]]))
        except ValueError:
            if mask is kept:
                raise
            predictions.append(None)  # Without a group, the estimator has too few features.
    return predictions


def _model_at(models: pd.Series, size: int, downstream: DownstreamModel) -> str:
    """The model that was best at the nearest size."""
    if models.empty:
        return downstream.name
    distances = np.abs(models.index.to_numpy() - size)
    return str(models.iloc[distances.argmin()])


def _models_in_words(downstream: DownstreamModel, selections: list[_FoldSelection]) -> str:
    names = {name for selection in selections for name in selection.models} or {downstream.name}
    titles = " or ".join(downstream.title_of(name) for name in sorted(names))
    if len(names) == 1:
        return titles
    return f"{titles}, whichever did best within a fold's training rows"


def _name_scores(scores: list[Score], sizes: list[int], n_kept: int) -> _HeldOutScores:
    """The scores come in the order of ``_predict_fold``."""
    pairs_by_size = zip(sizes, scores[: len(sizes)], strict=True)
    by_size = {size: score for size, score in pairs_by_size if score.is_known}
    selected, dummy, *by_group = scores[len(sizes) :]
    of_all = by_size[max(by_size)]
    if n_kept in by_size:
        # The kept list has one score, though a fold may have kept another number of features.
        by_size[n_kept] = selected
    pairs = zip(by_group[::2], by_group[1::2], strict=True)
    gains = [with_group - without_group for with_group, without_group in pairs]
    return _HeldOutScores(selected, of_all, dummy, by_size, gains)


def _scores_table(scores: _HeldOutScores, selections: list[_FoldSelection]) -> pd.DataFrame:
    """One row per outer fold, or a single row if the folds had to be scored together."""
    n_kept = np.array([selection.kept.sum() for selection in selections])
    is_by_fold = len(scores.selected.folds) == len(selections)
    return pd.DataFrame(
        {
            "selected": scores.selected.folds,
            "all": scores.of_all.folds,
            "trivial": scores.dummy.folds,
            "kept": n_kept if is_by_fold else n_kept.mean(),
        }
    )


def _lists_table(
    columns: pd.DataFrame,
    order: np.ndarray,
    sizes: list[int],
    selections: list[_FoldSelection],
    constraints: Constraints,
) -> pd.DataFrame:
    """The cost and the agreement of the list of each size. A copy counts as its original."""
    originals = columns.index.get_indexer(columns["duplicates"])
    originals = np.where(originals < 0, np.arange(len(originals)), originals)
    costs = []
    agreements = []
    for size in sizes:
        listed = originals[order[:size]]
        is_in_fold = [np.isin(listed, originals[fold.order[:size]]) for fold in selections]
        costs.append(constraints.cost(order[:size]))
        agreements.append(np.mean(is_in_fold))
    return pd.DataFrame({"cost": costs, "agreement": agreements}, index=sizes)


def _groups_table(
    masks: dict[Any, np.ndarray], kept: np.ndarray, gains: list[Score], constraints: Constraints
) -> pd.DataFrame:
    """One row per group. The groups beyond those that were scored have no gain."""
    columns = {
        "features": [mask.sum() for mask in masks.values()],
        "cost": [constraints.cost(mask) for mask in masks.values()],
        "kept": [kept[mask].all() for mask in masks.values()],
        "gain": pd.Series([gain.mean for gain in gains], dtype=float),
        "standard_error": pd.Series([gain.standard_error for gain in gains], dtype=float),
    }
    table = pd.DataFrame(columns, index=range(len(masks)))
    return table.set_axis([str(name) for name in masks])


def _held_out_verdict(
    own: Verdict, scores: _HeldOutScores, agreement_by_size: pd.Series
) -> Verdict:
    """The selector's own verdict with the held-out scores, and the lower of the two agreements."""
    of_required = scores.by_size.get(own.n_required)
    # A list that has all usable features is compared with itself, whatever the folds kept.
    of_longest = scores.by_size[max(scores.by_size)]
    verdict = with_scores(own, scores.selected, of_longest, of_required, scores.dummy)
    by_size = {size: score.mean for size, score in scores.by_size.items()}
    by_size[own.n_kept] = scores.selected.mean
    verdict = replace(verdict, where=ON_HELD_OUT_ROWS, held_out_scores=by_size)
    if verdict.fdr is not None:
        return verdict
    between_folds = agreement_by_size.get(verdict.n_kept, np.nan)
    return replace(verdict, agreement=np.fmin(verdict.agreement, between_folds))

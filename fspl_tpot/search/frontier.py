"""From a search's candidates to fitted models: the best one for each number of features."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from fspl_tpot.data.containers import Table
from fspl_tpot.data.target import Target
from fspl_tpot.data.weights import fit_weighted, unit_weights
from fspl_tpot.learners.adapters import AdaptedClassifier, is_numbered
from fspl_tpot.learners.calibration import best_power, row_losses, sharpen
from fspl_tpot.learners.ensemble import EnsembleRegressor
from fspl_tpot.learners.ensemble_selection import Candidate, blend_candidates
from fspl_tpot.learners.gene import Gene
from fspl_tpot.search.base import Problem
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: A model for a few features has at most this many members, and together they get this share of the
#: time that is left.
_SMALL_MEMBERS, _SMALL_SHARE = 3, 0.3


class FrontierModel(NamedTuple):
    """A fitted ensemble, its members' genes, and its score on the folds with the standard error."""

    ensemble: Any
    genes: list[Gene]
    score: tuple[float, float]


class Refitter:
    """Fits genes on all rows. No selection, and no member, is fitted twice."""

    def __init__(self, shared: SelectionCache, build: Callable[[Gene], Pipeline]) -> None:
        self.shared, self.build = shared, build
        self._selectors: dict[Any, Any] = {}
        self._members: dict[Gene, Pipeline] = {}

    def member(self, gene: Gene) -> Pipeline:
        """A gene of one learner, fitted on the target's values."""
        if gene not in self._members:
            pipeline, X = self._selecting(gene)
            fit_weighted(pipeline[1:], X, self.shared.target.values, self.shared.target)
            self._members[gene] = pipeline
        return self._members[gene]

    def pipeline(self, gene: Gene) -> Pipeline:
        """Any gene, fitted on the user's labels."""
        (pipeline, X), target = self._selecting(gene), self.shared.target
        members = [gene._with_only(part) for part in gene.members]
        if len(members) > 1:  # A vote takes any labels, and bounds.
            pipeline["model"].set_params(**{"bounds": target.bounds} if target.bounds else {})
        elif _needs_wrapper(target):
            pipeline.set_params(model=for_target(pipeline["model"], target))
        else:
            return Pipeline(list(self.member(members[0]).steps))
        if any(self.build(one)[0].encode != pipeline[0].encode for one in members):
            fit_weighted(pipeline[1:], X, target.labels, target)
            return pipeline
        X = X if pipeline["scale"] == "passthrough" else pipeline["scale"].fit_transform(X)
        pipeline["model"]._adopt([self.member(one)[-1] for one in members], X, target)
        return pipeline

    def _selecting(self, gene: Gene) -> tuple[Pipeline, Table]:
        pipeline = self.build(gene)
        if (key := (gene.selection, pipeline[0].encode)) not in self._selectors:
            self._selectors[key] = pipeline[0]
            pipeline[0]._fit_on(self.shared)
        selector = self._selectors[key]
        return pipeline.set_params(select=selector), selector._training_output(self.shared)


def for_target(model: Any, target: Target) -> Any:
    """A model that keeps a skewed target's sign, or takes labels of any type."""
    if target.bounds:
        return EnsembleRegressor([("model", model)], bounds=target.bounds)
    return AdaptedClassifier(model) if _needs_wrapper(target) else model


def _needs_wrapper(target: Target) -> bool:
    return bool(target.bounds) if target.is_regression else not is_numbered(target.classes)


def fit_frontier(
    problem: Problem, evaluator: Evaluator, refitter: Refitter, sizes: Sequence[int], most: int
) -> list[FrontierModel]:
    """An ensemble of at ``most`` so many members for each of the ``sizes`` that has candidates.

    Unless it may read every feature, an ensemble's members share one selection.
    """
    models, data, deadline = [], problem.data, problem.deadline
    allowance = _SMALL_SHARE * deadline.refittable() / len(sizes)
    for size in sizes:
        is_last = size == sizes[-1]
        within = [
            c for c in evaluator.candidates.values() if evaluator.size(c.recipe.selection) <= size
        ]
        if not is_last:
            within = [candidate for candidate in within if candidate.seconds <= allowance]
        if not within:
            continue
        if size < data.shape[1]:
            within = _on_best_selection(within, evaluator)
        limits = (
            (deadline.refittable(), most) if is_last else (allowance, min(most, _SMALL_MEMBERS))
        )
        blend = blend_candidates(within, problem.held_out.data, problem.scorer, *limits)
        ensemble = blend.build([(str(gene), refitter.build(gene)) for gene in blend.recipes])
        ensemble._adopt(list(map(refitter.member, blend.recipes)), data.original, data.target)
        score = problem.estimate(blend.outputs, blend.threshold)
        models.append(FrontierModel(ensemble, blend.recipes, score))
    return models


def _on_best_selection(candidates: list[Candidate], evaluator: Evaluator) -> list[Candidate]:
    """Those on the best cut of the selector's order, or on a selection that is clearly better.

    Among many selections of a few features, the best on the folds is mostly the luckiest.
    """

    def digest(candidate: Candidate) -> str:
        return evaluator.masks(candidate.recipe.selection)[1]

    best = min(candidates, key=lambda candidate: candidate.loss)
    if own := [c for c in candidates if [name for name, _ in c.recipe.voters] == [SELECTORS_ORDER]]:
        usual, target = min(own, key=lambda candidate: candidate.loss), evaluator.target
        first, second = (
            row_losses(sharpen(c.outputs, best_power(c.outputs, target)), target)
            for c in (usual, best)
        )
        gains = unit_weights(target) * (first - second)
        best = best if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)) else usual
    return [candidate for candidate in candidates if digest(candidate) == digest(best)]

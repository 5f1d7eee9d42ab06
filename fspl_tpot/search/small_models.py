"""A model for each of several numbers of features, and the table that lists them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.learners.catalogue import FORMULA, SAMPLE_ROWS, Learner, is_built_in
from fspl_tpot.learners.ensemble_selection import Candidate, ModelRecipe
from fspl_tpot.learners.gene import Gene, Part
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import FinalModel, Finisher
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.pruning import (
    best_on_its_features,
    filter_names,
    of_size,
    on_same_features,
    reads_all_of,
)
from fspl_tpot.search.recipes import gene_recipe
from fspl_tpot.selection.cache import FORMULAS_ORDER
from fspl_tpot.selection.evidence import JOINT_ROWS
from fspl_tpot.selection.stepwise import SELECTORS_ORDER

#: The numbers of features for which a search keeps a model, beside the one that predicts.
FRONTIER_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50, 100)
#: The most members of such a model.
MAX_MEMBERS_OF_ROW = 3
#: A formula of more coefficients is slow to fit, so a ridge regression takes its place.
_MAX_COEFFICIENTS = 150
#: On fewer rows, features are chosen with so much luck that shrunk formulas are tried too.
_FEW_ROWS = 2000
#: A model that is scored after the search is fitted on this many rows.
_LATE_ROWS = 2000
#: Scoring a model and refitting it takes about this many times as long as the refit.
_SCORING_AND_REFIT_FACTOR = 3
#: On a slow core, choosing the members of one size takes this long,
_SECONDS_PER_SIZE = 0.04
#: and this much longer for each stored output.
_SECONDS_PER_OUTPUT = 3e-6
#: Its threshold and its estimate take about as long as scoring all folds this many times.
_SCORINGS_PER_SIZE = 20
#: The learners that are quick on a few features, in the order of preference.
_QUICK = (FORMULA, "ridge", "linear")
#: The learners that drop features themselves, so that their model may be smaller than its size.
_EMBEDDED = ("tree", "lasso", "svc")


@dataclass(frozen=True, eq=False)
class Frontier:
    """The genes that give each size a model, and the fitting of those models."""

    problem: Problem
    sizes: Sequence[int]
    learners: Mapping[str, Learner]

    def quick_models(self) -> list[ModelRecipe]:
        """A formula of each size or, if the user's learners lack it, the quickest of those."""
        order = FORMULAS_ORDER if FORMULA in self.learners else SELECTORS_ORDER
        if self.problem.needs_quick_model:
            order = "fisher"
        parts = {size: self._quick_part(size, JOINT_ROWS) for size in self.sizes}
        models = [self._model(order, size, part) for size, part in parts.items()]
        for shrinkage in self._shrinkages():
            shrunk = Part.of(FORMULA, shrinkage=shrinkage)
            sizes = [size for size, part in parts.items() if part.name == FORMULA]
            models += [self._model(order, size, shrunk) for size in sizes]
        return models

    def _shrinkages(self) -> tuple[float, ...]:
        """Probabilities are calibrated later, so only numbers need the strong shrinkage."""
        data = self.problem.data
        if data.shape[0] >= _FEW_ROWS:
            return ()
        return (0.3, 3.0) if data.target.is_regression else (0.5,)

    @cached_property
    def seconds_to_choose(self) -> float:
        """About how long it takes to choose the members of all sizes, and estimate the scores."""
        held_out = self.problem.held_out
        target = held_out.data.target
        guesses = dummy_outputs(target, len(target))
        start = time.process_time()
        held_out.fold_scores(guesses)
        seconds_to_score = time.process_time() - start
        seconds_to_blend = _SECONDS_PER_SIZE + _SECONDS_PER_OUTPUT * guesses.size
        return len(self.sizes) * (seconds_to_blend + _SCORINGS_PER_SIZE * seconds_to_score)

    def models_of(self, part: Part) -> list[ModelRecipe]:
        """One learner on each size, in the selector's order."""
        return [self._model(SELECTORS_ORDER, size, part) for size in self.sizes]

    def _quick_part(self, size: int, max_rows: int) -> Part:
        n_classes = self.problem.data.target.n_outputs
        n_coefficients = size * n_classes if n_classes > 2 else size
        names = [*_QUICK, *self.learners]
        if n_coefficients > _MAX_COEFFICIENTS:
            names.remove(FORMULA)
        name = next(name for name in names if name in self.learners)
        values = {key: kind.default for key, kind in self.learners[name].parameters.items()}
        if self.problem.data.shape[0] > max_rows:
            values[SAMPLE_ROWS] = max_rows
        return Part.of(name, **values)

    def _model(self, order: str, size: int, part: Part) -> ModelRecipe:
        share = round(size / self.problem.data.shape[1], 12)
        gene = Gene.simple(order, share, part.name, **part.values)
        return gene_recipe(gene, self.learners)

    def fit(self, finisher: Finisher, default: FinalModel, max_members: int) -> list[FinalModel]:
        """The model of each size and the ``default`` one, from the smallest up."""
        self.problem.deadline.reserve_small_models(0.0)  # Their time has come.
        by_size = {default.size: default}
        sizes = [size for size in self.sizes if size != default.size]
        for position, size in enumerate(sizes):
            seconds = self.problem.deadline.refittable() / (len(sizes) - position)
            model = self._fit_size(finisher, size, seconds, max_members)
            if model is not None:
                by_size.setdefault(model.size, model)
        return [by_size[size] for size in sorted(by_size)]

    def _fit_size(
        self, finisher: Finisher, size: int, seconds: float, max_members: int
    ) -> FinalModel | None:
        """An ensemble on exactly ``size`` features. Its members' folds may have taken ``seconds``.

        Its *anchor* reads them all, and the other members may read fewer. So a row does not fall
        behind a smaller one just because its own size has had only a weak learner.
        """
        evaluator = finisher.evaluator
        within = of_size(evaluator, 1, size)
        leader = self._leader(within, evaluator, size, seconds)
        anchor = self._anchor(leader, evaluator, size, seconds, is_alone=max_members == 1)
        if anchor is None:
            return None
        return finisher.fit_blend(
            on_same_features(anchor, evaluator),
            max(seconds, anchor.seconds + (leader.seconds if leader else 0.0)),
            chosen_among=within,
            max_members=max_members,
            required=anchor,
        )

    def _leader(
        self, within: list[Candidate], evaluator: Evaluator, size: int, seconds: float
    ) -> Candidate | None:
        """The candidate whose features the row starts from. Only one filter can be widened."""
        usable = [
            candidate
            for candidate in within
            if len(filter_names(candidate)) == 1 or evaluator.n_features([candidate.recipe]) == size
        ]
        if not usable:
            return None
        return best_on_its_features(_in_time(usable, seconds), evaluator)

    def _anchor(
        self,
        leader: Candidate | None,
        evaluator: Evaluator,
        size: int,
        seconds: float,
        *,
        is_alone: bool,
    ) -> Candidate | None:
        """A candidate of this size that has the leader's features. It may have to be scored now."""
        exact = [one for one in of_size(evaluator, size, size) if one.kind not in _EMBEDDED]
        holding = exact
        if leader is not None:
            holding = [one for one in exact if reads_all_of(one, leader, evaluator)]

        part = self._missing_part(leader, size, seconds, is_alone=is_alone, has_any=bool(holding))
        if part is not None:
            order = "fisher" if leader is None else filter_names(leader)[0]
            (member,) = self._model(order, size, part).members
            scored = evaluator.score_here(member)
            if scored is not None:
                holding.append(scored)
        anchors = holding or exact
        if not anchors:
            return None
        return min(_in_time(anchors, seconds), key=lambda candidate: candidate.loss)

    def _missing_part(
        self, leader: Candidate | None, size: int, seconds: float, *, is_alone: bool, has_any: bool
    ) -> Part | None:
        """The learner that is still to be scored on this size, if any is needed and quick."""
        if is_alone and leader is not None and leader.kind not in _EMBEDDED:
            # No other member makes up for a weak anchor, so the leader's own learner is tried.
            has_time = _SCORING_AND_REFIT_FACTOR * leader.seconds <= seconds
            if has_time:
                return leader.recipe.gene.members[0]
        part = self._quick_part(size, _LATE_ROWS)
        is_quick = part.name in _QUICK and is_built_in(part.name, self.learners[part.name])
        return part if is_quick and not has_any else None


def _in_time(candidates: list[Candidate], seconds: float) -> list[Candidate]:
    """Those that took at most so long, or else the quickest."""
    limit = max(seconds, min(candidate.seconds for candidate in candidates))
    return [candidate for candidate in candidates if candidate.seconds <= limit]


def frontier_table(models: Sequence[FinalModel], names: np.ndarray) -> pd.DataFrame:
    """A search's ``frontier_``."""
    rows = []
    for model in models:
        features = names[model.ensemble.get_support()].tolist()
        rows.append((len(features), *model.score, features))
    return pd.DataFrame(rows, columns=["size", "score", "standard_error", "features"])

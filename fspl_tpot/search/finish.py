"""The finish that both searches share: choosing the ensemble, and fitting models on all rows."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from fspl_tpot.data.error_sizes import ErrorSizes
from fspl_tpot.data.estimate import Estimate
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.held_out import HeldOut, Score
from fspl_tpot.learners.adapters import is_numbered
from fspl_tpot.learners.ensemble import decide, make_ensemble
from fspl_tpot.learners.ensemble_selection import (
    MAX_MEMBERS,
    Candidate,
    ModelRecipe,
    blend_candidates,
)
from fspl_tpot.learners.members import MemberFitter
from fspl_tpot.search.estimate import choose_again, corrected_estimate, optimism
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.importances import judges_labels_only
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.recipes import BuildOptions, MemberRecipe
from fspl_tpot.search.results import Trial
from fspl_tpot.selection.cache import SelectionCache


class Outcome(NamedTuple):
    """What the evolution of either search ends with."""

    evaluator: Evaluator
    trials: Sequence[Trial]
    #: The winner. If nothing was scored in time, it is a seed without scores.
    best: Trial


class FinalModel(NamedTuple):
    """A model that is fitted on all rows."""

    ensemble: Any
    recipe: ModelRecipe
    #: Its score on the folds, and the standard error. They are NaN if it was not scored.
    score: tuple[float, float]
    #: What it will score on new rows. That and the next two are None if it was not scored.
    estimate: Estimate | None = None
    #: The same for ROC AUC, where the search's score judges only labels.
    roc_auc: Estimate | None = None
    #: The sizes of a regressor's errors on the folds.
    errors: ErrorSizes | None = None

    @property
    def size(self) -> int:
        """The number of features that it reads."""
        return int(self.ensemble.get_support().sum())

    def member_weights(self) -> dict[str, float]:
        """Each member's weight, by its text."""
        return self.ensemble.to_frame().groupby("member")["weight"].sum().to_dict()


class Refitter:
    """Fits models on the rows of ``cache``. A member of several models is fitted once."""

    def __init__(self, cache: SelectionCache, options: BuildOptions, class_weight: Any) -> None:
        self._cache = cache
        self._options = options
        self._class_weight = class_weight
        self._fitter = MemberFitter(cache)
        self._fitted: dict[Any, Pipeline] = {}

    def fit(self, model: ModelRecipe) -> Any:
        """The fitted ensemble. Its parameters describe the same fit, so it can be cloned."""
        target = self._cache.target
        parameters = model.parameters | {"class_weight": self._class_weight}
        if target.is_regression:
            parameters["bounds"] = target.bounds
        unfitted = [(str(one), one.build(self._cache, self._options)) for one in model.members]
        ensemble = make_ensemble(unfitted, is_regression=target.is_regression, **parameters)
        check_names(ensemble, self._cache.data.original, reset=True)
        return ensemble._store_members([self._member(one) for one in model.members], target)

    def has_fitted(self, recipe: MemberRecipe) -> bool:
        """Whether a member is there already, and so costs no more time."""
        return (recipe.filters, recipe.key) in self._fitted

    def _member(self, recipe: MemberRecipe) -> Pipeline:
        key = (recipe.filters, recipe.key)
        if key not in self._fitted:
            self._fitted[key] = self._fitter.fit(recipe.build(self._cache, self._options))
        return self._fitted[key]


class Finisher:
    """Turns what a search has scored into final models."""

    def __init__(self, problem: Problem, evaluator: Evaluator, class_weight: Any) -> None:
        self.problem = problem
        self.evaluator = evaluator
        self._refitter = Refitter(evaluator.all_rows, problem.options, class_weight)

    def fit_trial(self, trial: Trial, *, is_final: bool) -> FinalModel:
        """One model that was tried, or the seed that stands in if none was.

        Only one that ``is_final`` needs its scores.
        """
        if not is_final or not trial.result.scores:
            return FinalModel(self._refitter.fit(trial.model), trial.model, (np.nan, np.nan))
        return self._fit_scored(trial.model, list(self.evaluator.candidates.values()))

    def fit_blend(
        self,
        candidates: Iterable[Candidate],
        seconds: float,
        *,
        chosen_among: Sequence[Candidate],
        max_members: int = MAX_MEMBERS,
        required: Candidate | None = None,
    ) -> FinalModel:
        """The best ensemble of some candidates, whose folds together took at most ``seconds``.

        Its estimate allows for the candidates themselves having been ``chosen_among`` more.
        """
        candidates = [
            one._replace(seconds=0.0)
            if one is not required and self._refitter.has_fitted(one.recipe)
            else one
            for one in candidates
        ]
        data = self.problem.held_out.data
        scorer = self.problem.scorer
        blend = blend_candidates(candidates, data, scorer, seconds, max_members, required)
        return self._fit_scored(blend, chosen_among)

    def member_trials(self, model: FinalModel) -> list[Trial]:
        """Each member by itself, for the leaderboard. It may have been scored only in a vote."""
        trials = []
        for member in model.recipe.members:
            alone = ModelRecipe([member], {})
            result = self.evaluator.result(alone)
            trials.append(Trial(str(member), alone, result, self.evaluator.n_features([member])))
        return trials

    def _fit_scored(self, model: ModelRecipe, chosen_among: Sequence[Candidate]) -> FinalModel:
        problem = self.problem
        held_out = problem.held_out
        threshold = model.parameters.get("threshold", 0.5)
        outputs = self.evaluator.outputs(model)
        other_choices = choose_again(chosen_among, len(model.members), held_out)

        def estimate_of(score: Score, judge: HeldOut) -> Estimate:
            luck = optimism(outputs, threshold, other_choices, judge)
            return corrected_estimate(score, luck, judge, problem.folds)

        score = held_out.score(outputs, decide(outputs, threshold))
        roc_auc = None
        if judges_labels_only(problem.scorer):
            by_roc_auc = problem.held_out_by_roc_auc
            roc_auc = estimate_of(by_roc_auc.score(outputs), by_roc_auc)
        errors = None
        if held_out.data.target.is_regression:
            n_tested = len(np.unique(held_out.data.rows))
            errors = ErrorSizes.of(held_out.data.target, outputs, n_tested)
        return FinalModel(
            ensemble=self._refitter.fit(model),
            recipe=model,
            score=(score.mean, score.standard_error),
            estimate=estimate_of(score, held_out),
            roc_auc=roc_auc,
            errors=errors,
        )


def as_pipeline(ensemble: Any) -> Pipeline:
    """The winner's fitted ensemble, in the shape that ``Gene.to_pipeline`` gives a model.

    A single member becomes a flat pipeline of its steps. Several stay in their ensemble, which is
    then the only step.
    """
    if len(ensemble.estimators_) > 1:
        return Pipeline([("model", ensemble)])
    (first_name, first), *middle, (_, learner) = ensemble.estimators_[0].steps
    class_weight = getattr(ensemble, "class_weight", None)
    if class_weight is not None and hasattr(first, "class_weight"):
        first = copy(first).set_params(class_weight=class_weight)
        # As in Gene.to_pipeline, the scaler moves into the step that has the weights.
        learner = Pipeline([*middle, ("model", learner)])
        middle = [(name, "passthrough") for name, _ in middle]
    if _changes_outputs(ensemble, learner):
        # An ensemble of this one learner gives the user's labels back, and keeps the bounds.
        parameters = ensemble.get_params(deep=False) | {"members": [("model", learner)]}
        wrapper = type(ensemble)(**parameters)
        wrapper.n_features_in_ = len(first.get_feature_names_out())
        learner = wrapper._store_members([learner], ensemble._target)
    return Pipeline([(first_name, first), *middle, ("model", learner)])


def _changes_outputs(ensemble: Any, learner: Any) -> bool:
    """Whether an ensemble of one member does anything that its bare learner does not."""
    if ensemble._target.is_regression:
        return ensemble.bounds is not None
    is_plain = is_numbered(ensemble.classes_) and hasattr(learner, "predict_proba")
    return not is_plain or ensemble.class_weight is not None

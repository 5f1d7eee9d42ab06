"""The options and the ``fit`` that the three formula estimators share."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table, as_table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.estimate import Estimate
from fspl_tpot.data.feature_types import SetAside
from fspl_tpot.data.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.data.splits import warn_of_small_classes
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL, Target
from fspl_tpot.display.notebook import ShowsSummary
from fspl_tpot.formula.cross_validation import (
    FoldResult,
    OutOfFold,
    PlannedFold,
    out_of_fold,
    plan_folds,
    run_folds,
    score_folds,
)
from fspl_tpot.formula.explanation import NO_SIGNAL, text_sentence
from fspl_tpot.formula.fitting import Fitted, Procedure
from fspl_tpot.formula.publishing import PublishingMixin
from fspl_tpot.formula.stability import describe_choice
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import InputError, InputWarning, list_names
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.verdict import NoSignalWarning

_Self = TypeVar("_Self", bound="BaseFormula")

_DEFAULT_SCORINGS = {CLASSIFICATION: "roc_auc", REGRESSION: "r2", SURVIVAL: "concordance"}
#: What guessing gets of those scores.
_SCORES_OF_GUESSING = {CLASSIFICATION: 0.5, REGRESSION: 0.0, SURVIVAL: 0.5}
#: With fewer rows than this, nothing is cross-validated.
_MIN_ROWS_TO_SPLIT = 4


@dataclass(kw_only=True, eq=False, repr=False)
class BaseFormula(PublishingMixin, ShowsSummary, TableEstimator):
    """A subclass names its ``_task``, and turns the formula's scores into predictions."""

    max_features: int = 10
    scoring: str | Callable[..., float] | None = None
    cv: Any = 5
    n_repeats: int | None = None
    feature_groups: Mapping[Any, Any] | None = None
    costs: Mapping[Any, float] | None = None
    max_time_mins: float | None = None
    n_jobs: int | None = None
    verbose: int | None = None
    random_state: Any = 0

    # As in RFECV, groups reach the splitter without being requested.
    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_rules: ClassVar = {
        "max_features": rules.integer(1),
        "scoring": rules.SCORING,
        "cv": rules.CV | rules.NONE,
        "n_repeats": rules.integer(1) | rules.NONE,
        "feature_groups": rules.instance(Mapping, "a dict of lists of features") | rules.NONE,
        "costs": rules.instance(Mapping, "a dict of numbers") | rules.NONE,
        "max_time_mins": rules.MINUTES,
        "n_jobs": rules.N_JOBS,
        "verbose": rules.VERBOSE,
        "random_state": rules.RANDOM_STATE,
    }

    def fit(
        self: _Self,
        X: Table,
        y: Any,
        *,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
    ) -> _Self:
        """Choose the features, fit the formula, and estimate its score on new rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. They may hold categories, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, 2)
            Class labels or numbers. For survival, the columns time and event, or scikit-survival's
            structured array.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are not independent, and are never on both sides of a fold.
        times : array-like of shape (n_samples,), optional
            The order of the rows in time. Folds train on earlier rows and test on later ones.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        estimator
            This estimator, fitted.
        """
        with outer_fit():
            data, procedure = self._prepare(X, y, groups, times, sample_weight)
            deadline = Deadline(rules.to_seconds(self.max_time_mins))
            scorer = self._scorer(data.target)
            folds = self._plan_folds(data, groups)

            with inner_fits():
                fitted = procedure.fit(data)
            results = self._run_folds(procedure, data, folds, deadline)

            self._estimate(data, folds, results, scorer)
            self.columns_ = describe_choice(data, fitted, [result.features for result in results])
            self.leaks_ = list(data.leaks)
            self._adopt(fitted.formula, data, y)
            _warn_of_unused_required(data, fitted)
            self._lacks_signal = self._finds_no_signal(data, fitted, results)
            if self._lacks_signal:
                warnings.warn(NO_SIGNAL, NoSignalWarning, stacklevel=2)
        return self

    def _prepare(
        self, X: Table, y: Any, groups: Any, times: Any, sample_weight: Any
    ) -> tuple[Dataset, Procedure]:
        """The rows in the order of their content, with whole groups of features required."""
        data = self._validate(
            X,
            y,
            task=self._task,
            regressor="FSPLFormulaRegressor",
            any_target=self._task == SURVIVAL,
            groups=groups,
            times=times,
            sample_weight=sample_weight,
        )
        data = self._without_texts(data)
        constraints = Constraints.of(
            data.names, self.always_keep, self.max_features, self.feature_groups, self.costs
        )
        _warn_of_large_groups(data, constraints)
        data = replace(data, required=tuple(np.flatnonzero(constraints.required).tolist()))
        target_name = getattr(y, "name", None)
        if not isinstance(target_name, str):
            target_name = None
        procedure = Procedure(constraints, data.names.tolist(), target_name)
        return data.in_content_order().with_repeats_grouped(), procedure

    def _without_texts(self, data: Dataset) -> Dataset:
        """Set the free text aside, since nobody could compute its columns by hand."""
        texts = sorted(data.features.texts)
        self._texts = tuple(map(str, data.names[texts]))
        if not texts:
            return data
        problem = text_sentence(self._texts)
        table = replace(data.features, types=data.features.types | dict.fromkeys(texts, SetAside()))
        if not table.usable.any():
            raise ValueError(f"{problem} No other column can be used.")
        if not set(texts).isdisjoint(data.required):
            raise InputError(problem, "Take it out of always_keep.", "Drop it from --always-keep.")
        warning = InputWarning(problem, "FSPLSearch uses text.", "`fspl search` uses text.")
        warnings.warn(warning, stacklevel=4)
        return replace(data, features=table)

    def _scorer(self, target: Target) -> Scorer | None:
        """None stands for the task's default score."""
        if self.scoring in (None, _DEFAULT_SCORINGS[self._task]):
            return None
        if self._task == SURVIVAL:
            raise ValueError("Survival is scored by the concordance index. Leave scoring out.")
        warn_of_dominant_class(target, self.scoring)
        return Scorer(self.scoring, target)

    def _plan_folds(self, data: Dataset, groups: Any) -> list[PlannedFold]:
        """There are none without ``cv``, or if the rows are too few to split."""
        largest_stratum = np.bincount(data.target.strata).max()
        if self.cv is None or data.shape[0] < _MIN_ROWS_TO_SPLIT or largest_stratum == 1:
            return []
        warn_of_small_classes(data.target, self.cv)
        return plan_folds(data, self.cv, self.n_repeats, draw_seed(self.random_state), groups)

    def _run_folds(
        self, procedure: Procedure, data: Dataset, folds: Sequence[PlannedFold], deadline: Deadline
    ) -> list[FoldResult]:
        if not folds:
            return []
        with progress_bar("Cross-validating", self.verbose) as update:
            results = run_folds(procedure, data, folds, self.n_jobs, deadline, update)
        if not results:
            message = "No fold ended within max_time_mins, so there is no estimate of the score."
            warnings.warn(message, stacklevel=3)
        return results

    def _estimate(
        self,
        data: Dataset,
        folds: Sequence[PlannedFold],
        results: Sequence[FoldResult],
        scorer: Scorer | None,
    ) -> None:
        """Set the attributes that come from the folds."""
        self.estimate_: Estimate | None = None
        self.gain_: Estimate | None = None
        self._folds: OutOfFold | None = None
        if results:
            name = _DEFAULT_SCORINGS[self._task] if scorer is None else scorer.name
            self.estimate_, self.gain_ = score_folds(data, results, scorer, name)
            self._folds = out_of_fold(data, folds, results)

    def _finds_no_signal(
        self, data: Dataset, fitted: Fitted, results: Sequence[FoldResult]
    ) -> bool:
        """Whether no feature passed the filter, and the folds do not show more than guessing."""
        if not results or fitted.evidence.q_values.min() <= PASSING_Q:
            return False
        estimate, _ = score_folds(data, results, None, _DEFAULT_SCORINGS[self._task])
        return estimate.low <= _SCORES_OF_GUESSING[self._task]

    def _scores(self, X: Table) -> np.ndarray:
        """The formula's scores for a raw table. Every prediction is made from these."""
        check_is_fitted(self)
        table = as_table(X)
        if not isinstance(table, pd.DataFrame) and table.shape[1] != self._formula.n_columns:
            # scikit-learn's checks ask for these very words.
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self._formula.n_columns} features as input. A DataFrame needs only the "
                "selected_columns_."
            )
        return self._formula.scores(self._formula.read(table))

    @property
    def support_(self) -> np.ndarray:
        """The mask of the features that the formula reads."""
        check_is_fitted(self)
        positions = [feature.position for feature in self._formula.features]
        return np.isin(np.arange(self._formula.n_columns), positions)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_formula")


def _warn_of_unused_required(data: Dataset, fitted: Fitted) -> None:
    used = {feature.position for feature in fitted.formula.features}
    unused = [position for position in data.required if position not in used]
    if unused:
        warnings.warn(
            f"The formula lacks {list_names(data.names[unused])} of always_keep, because it is "
            "empty or has no two levels that each occur twice.",
            stacklevel=3,
        )


def _warn_of_large_groups(data: Dataset, constraints: Constraints) -> None:
    group_sizes = np.bincount(constraints.group_of)[constraints.group_of]
    names = data.names[group_sizes > constraints.max_features]
    if len(names):
        warnings.warn(
            f"The formula cannot use {list_names(names)}, because a group is chosen whole and "
            f"theirs is larger than max_features, which is {constraints.max_features}.",
            stacklevel=4,
        )

"""The selector that chooses its own number of features."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.scorer import warn_of_dominant_class
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SEVERAL, SURVIVAL, TASKS, Target
from fspl_tpot.display import plots
from fspl_tpot.display.notebook import ShowsSummary, Text
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import Evidence
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selector.candidates import choose_pipeline, shortlist
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import CrossValidation, fold_workers
from fspl_tpot.selector.curve import Outcome, curve_table
from fspl_tpot.selector.default_selection import DefaultSelection
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.explanation import explain_method, explain_selection
from fspl_tpot.selector.feature_table import describe_features
from fspl_tpot.selector.judging import judge
from fspl_tpot.selector.verdict import NoSignalWarning, Verdict
from fspl_tpot.selector.verdict_wording import NO_SIGNAL, caution, headline, no_signal_advice

#: With fewer rows than this, nothing is cross-validated.
_MIN_ROWS_TO_SPLIT = 4


@dataclass(eq=False, repr=False)
class FSPLSelector(ShowsSummary, BaseSelector):
    """Keep the features that a model needs, without noise or copies.

    A filter tests each feature against the target. Forward selection orders the features by what
    each adds to those before it. The features that carry signal are kept, and cross-validation
    moves that number where it clearly shows a better one. A plain ridge regression and boosted
    trees then check the list, and bring in what the tests have missed. Where the rows cannot tell
    the features apart, none is dropped but constants and copies.

    Parameters
    ----------
    estimator : estimator, optional
        The downstream model, which will be trained on the kept features. If it takes categories
        and missing values it gets them, and otherwise floats. By default, the best of a
        kernel ridge regression, a plain one and boosted trees.
    scoring : str or callable, optional
        A scikit-learn scorer for the downstream model. By default, ROC AUC, R² or the concordance.
    cv : int, splitter or list of folds, default=5
        The folds. Those of a large table are sampled down to a few thousand rows.
    max_features : int or float, optional
        Keep the best set of at most this many features, or this share of them.
    tolerance : float, optional
        Keep the smallest set on ``curve_`` whose score is within this much of the best, in the
        score's own unit. With ``costs``, the cheapest.
    fdr : float, optional
        Keep every feature that is related to the target, copies included, at this estimated false
        discovery rate. That may be none.
    always_keep : list of str or int, optional
        Features that must stay, by name or position. The others are tested and ranked by what they
        add to these. They count toward ``max_features``.
    feature_groups : dict, optional
        For each group's name, the features that are kept or dropped together.
    costs : dict, optional
        What a group or a feature costs. Every other feature costs 1. A costly feature has to add
        more than a cheap one to come before it.
    categorical : list of str or int, optional
        Features that hold categories, even if they look like numbers.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    date_format : str, optional
        A format such as ``"%d%b%y"``. Each feature whose values all match it is read as dates.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.
    max_time_mins : float, optional
        Cross-validation ends once the fit has taken this long. A selection is always made.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        "auto" takes that of ``estimator``, or infers it from the target.
    candidates : collection of PipelineSpec, optional
        Choose among these pipelines instead, such as ``PAPER_PIPELINES``: the meta-model shortlists
        them, and cross-validation picks one.
    k : int, default=5
        The length of that shortlist. With 1, nothing is cross-validated, with or without one.
    model : MetaModel or path, optional
        Your own meta-model for that shortlist. Without ``candidates``, it shortlists among all the
        pipelines that it knows.
    encode : bool, default=False
        Return floats without missing values, ready for any model, instead of the features as they
        came. They are those of ``TableEncoder`` with a target.
    n_jobs : int, optional
        Folds to run at once.
    verbose : int, optional
        By default, a long fit shows progress at a terminal or in a notebook. Zero is silent, and
        more shows it always.
    random_state : int, RandomState or None, default=0
        Seeds ``estimator`` and ``candidates``. The folds and the subsamples follow from the table's
        content, so the same rows give the same list.

    Attributes
    ----------
    support_ : ndarray of bool
        The features kept.
    columns_ : DataFrame
        One row per feature: whether it is ``kept``, the ``stage`` that decided so, its ``rank``,
        its share of the ``importance``, its ``q_value``, the ``frequency`` with which resamples
        kept it, the dropped ``substitutes`` that could stand in for it, the ``reason``, and the
        feature that it ``duplicates`` with their ``correlation``. With several ``targets``, it
        also lists those that the feature is related to.
    curve_ : DataFrame
        One row per cross-validated set: its ``size``, ``cost``, ``score`` and ``standard_error``,
        whether it is the one ``selected``, and the ``model`` whose score it is. These scores chose
        the set, so they flatter it a little.
    task_ : str
        The task that was given or inferred, or "several" for targets of both kinds.
    best_spec_ : PipelineSpec
        The pipeline that made the selection.
    recommendation_ : Recommendation or None
        With ``candidates`` or ``model``, the meta-model's shortlist.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked feature was kept.
    set_aside_ : list of str
        Identifiers, which are kept only if ``always_keep`` names them.
    leaks_ : list of str
        Features that are copies of the target.

    Warns
    -----
    NoSignalWarning
        If these rows show no signal. They then show no reason to drop a feature either.

    See Also
    --------
    FilterEmbeddedSelector : One fixed pipeline.
    selection_report : Checks a selection on rows that did not choose it, and writes a page.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(400, 200))
    >>> y = X[:, 3] - X[:, 17] + X[:, 120] > 0
    >>> selector = FSPLSelector().fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [3, 17, 120]
    """

    estimator: Any = None
    _: KW_ONLY
    scoring: str | Callable[..., float] | None = None
    cv: Any = 5
    max_features: float | None = None
    tolerance: float | None = None
    fdr: float | None = None
    feature_groups: Mapping[Any, Any] | None = None
    costs: Mapping[Any, float] | None = None
    max_time_mins: float | None = None
    task: str = "auto"
    candidates: Collection[PipelineSpec] | None = None
    k: int = 5
    model: MetaModel | PathLike | None = None
    n_jobs: int | None = None
    verbose: int | None = None
    random_state: Any = 0

    # As in RFECV, groups reach the splitter without being requested.
    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_rules: ClassVar = {
        "estimator": rules.Rule(lambda value: hasattr(value, "fit"), "an estimator") | rules.NONE,
        "scoring": rules.SCORING,
        "cv": rules.CV,
        "max_features": rules.COUNT_OR_SHARE | rules.NONE,
        "tolerance": rules.number(lambda value: value >= 0, "at least zero") | rules.NONE,
        "fdr": rules.number(lambda value: 0 < value < 1, "between 0 and 1") | rules.NONE,
        "feature_groups": rules.instance(Mapping, "a dict of lists of features") | rules.NONE,
        "costs": rules.instance(Mapping, "a dict of numbers") | rules.NONE,
        "max_time_mins": rules.MINUTES,
        "task": rules.one_of("auto", TASKS, SURVIVAL),
        "k": rules.integer(1),
        "model": rules.instance(MetaModel, "a MetaModel") | rules.PATH | rules.NONE,
        "n_jobs": rules.N_JOBS,
        "verbose": rules.VERBOSE,
        "random_state": rules.RANDOM_STATE,
    }

    def fit(  # type: ignore[override]
        self, X: Table, y: Any, *, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> "FSPLSelector":
        """Choose the features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. They may hold categories, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Class labels or numbers, in one or more columns. For survival, the columns time and
            event, or scikit-survival's structured array.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are not independent, and are never on both sides of a fold.
        times : array-like of shape (n_samples,), optional
            The order of the rows in time. Folds train on earlier rows and test on later ones.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        FSPLSelector
            This selector, fitted.
        """
        self._fit(X, y, groups=groups, times=times, sample_weight=sample_weight)
        return self

    def explain(self) -> str:
        """Say in plain words what was kept, what was dropped and why, and what to be careful of.

        Returns
        -------
        str
            The verdict first, and the method last.
        """
        check_is_fitted(self)
        lines = explain_selection(self._verdict, self.columns_, self.curve_)
        return Text("\n".join([*lines, self._explain_method()]))

    def plot_curve(self, ax: Any = None) -> Any:
        """Plot the cross-validated score against the number of features.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes
            What was drawn on.
        """
        check_is_fitted(self)
        return plots.plot_sizes(self.curve_, self.support_.sum(), self._verdict.scoring, ax)

    def plot_importances(self, ax: Any = None) -> Any:
        """Plot the importances of the twenty strongest kept features.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes
            What was drawn on.
        """
        check_is_fitted(self)
        importances = self.columns_.query("kept")["importance"]
        return plots.plot_importances(importances, "Share of the importance", ax)

    @outer_fit()
    def _fit(
        self, X: Table, y: Any, evidence: Evidence | None = None, **by_row: Any
    ) -> SelectionCache:
        """A screening brings the ``evidence`` of all rows, where ``X`` is a sample of them."""
        self._check_params()
        deadline = Deadline(rules.to_seconds(self.max_time_mins))
        data, constraints, downstream = self._prepare(X, y, by_row)
        warn_of_small_classes(data.target, self.cv)
        warn_of_dominant_class(data.target, downstream.scoring)
        self.task_ = _task_of(data.target)
        self.leaks_ = list(data.leaks)
        folds = self._split(data, by_row.get("groups"))

        with (
            fold_workers(data, downstream, self.n_jobs, deadline) as workers,
            progress_bar("Selecting", self.verbose) as update,
            inner_fits(),
        ):
            cache = SelectionCache(data, downstream.seed, constraints.extra_costs)
            if evidence is not None:
                cache.evidence = evidence
            cross_validation = CrossValidation(data, downstream, folds, workers, update)
            outcome = self._select(cache, constraints, cross_validation)
            self.best_spec_ = outcome.spec
            self.fallback_ = outcome.fell_back
            self.columns_ = describe_features(
                cache, outcome.order, outcome.choice, constraints.group_of
            )
            self.curve_ = curve_table(outcome.curve, outcome.choice, constraints)
            self._verdict = judge(data, downstream, outcome, self.columns_, self.fdr)

        if not self._verdict.has_signal:
            message = f"{NO_SIGNAL} {no_signal_advice(self._verdict)}"
            warnings.warn(message, NoSignalWarning, stacklevel=4)
        if self.tolerance is not None and self.curve_.empty:
            warnings.warn("No fold could be scored, so tolerance had no effect.", stacklevel=4)
        return self._store_selection(cache.mask(outcome.choice.kept), cache)

    def _select(
        self, cache: SelectionCache, constraints: Constraints, cross_validation: CrossValidation
    ) -> Outcome:
        """The default selection, or that of the best pipeline on the meta-model's shortlist."""
        self.recommendation_: Recommendation | None = None
        if not self._shortlists:
            steps = DefaultSelection(cache, constraints, cross_validation, self.fdr, self.tolerance)
            return steps.select()
        self.recommendation_ = shortlist(cache, self.candidates, self.model, self.k, self.tolerance)
        pipelines = self.recommendation_.pipelines
        return choose_pipeline(cache, constraints, cross_validation, pipelines, self.tolerance)

    def _with_verdict(self, verdict: Verdict) -> "FSPLSelector":
        """A copy of this fitted selector that explains itself by another verdict.

        A report knows the scores on held-out rows, and a screening knows of more features.
        """
        selector = copy(self)
        selector._verdict = verdict
        return selector

    def _prepare(
        self, X: Table, y: Any, by_row: dict[str, Any]
    ) -> tuple[Dataset, Constraints, DownstreamModel]:
        """The rows in the order of their content, with whole groups of features required."""
        data = self._validate(X, y, task=self._task(), any_target=not self._shortlists, **by_row)
        constraints = Constraints.of(
            data.names, self.always_keep, self.max_features, self.feature_groups, self.costs
        )
        required = tuple(np.flatnonzero(constraints.required).tolist())
        data = replace(data, required=required)
        seed = draw_seed(self.random_state)
        downstream = DownstreamModel(self.estimator, self.scoring, data.target, self.encode, seed)
        return data.in_content_order().with_repeats_grouped(), constraints, downstream

    def _split(self, data: Dataset, groups: Any) -> list[Fold]:
        """The folds. There are none if ``k`` is 1, or if the rows are too few to split."""
        if self.k == 1 or data.shape[0] < _MIN_ROWS_TO_SPLIT:
            return []
        largest_stratum = np.bincount(data.target.strata).max()
        if largest_stratum == 1:
            return []
        return data.split(self.cv, 0, groups)

    def _explain_method(self) -> str:
        recommendation = self.recommendation_ if self._shortlists else None
        return explain_method(self.task_, self.best_spec_, recommendation)

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        lines = [headline(self._verdict), caution(self._verdict)]
        kept = self.columns_.query("kept").sort_values("rank")
        return lines, kept[["importance", "q_value", "frequency"]].head(10)

    def _check_params(self) -> None:
        rules.check_estimator_params(self)
        for other in ("tolerance", "candidates", "model", "costs"):
            if self.fdr is not None and getattr(self, other) is not None:
                raise ValueError(f"fdr keeps every relevant feature, so {other} cannot be set too.")
        if self.tolerance is not None and self.k == 1:
            raise ValueError("tolerance needs cross-validation, which k=1 turns off.")

    @property
    def _shortlists(self) -> bool:
        """Whether the meta-model shortlists pipelines, in place of the default selection."""
        return self.candidates is not None or self.model is not None

    def _task(self) -> str:
        """An estimator knows its task better than a guess from the target does."""
        if self.task == "auto" and self.estimator is not None:
            if is_classifier(self.estimator):
                return CLASSIFICATION
            if is_regressor(self.estimator):
                return REGRESSION
        return self.task

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = not self._shortlists
        return tags


def _task_of(target: Target) -> str:
    """The task that all parts of the target share, or else "several"."""
    tasks = {part.task for part in target.parts}
    return tasks.pop() if len(tasks) == 1 else SEVERAL

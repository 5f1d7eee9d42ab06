"""The selector that chooses its own number of features."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from joblib.parallel import get_active_backend, parallel_config
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.scorer import warn_of_dominant_class
from fspl_tpot.data.splits import warn_of_small_classes
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SEVERAL, SURVIVAL, TASKS
from fspl_tpot.display import plots
from fspl_tpot.display.notebook import ShowsSummary, Text
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import shortlist_for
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
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import FoldResults, FoldRunner
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.feature_table import describe_features
from fspl_tpot.selector.sizes import Decision, choose_pipeline, choose_size
from fspl_tpot.selector.verdict import NO_SIGNAL, NoSignalWarning, explain_selection, judge


@dataclass(eq=False, repr=False)
class FSPLSelector(ShowsSummary, BaseSelector):
    """Keep the features that a model needs, without noise or copies.

    A filter tests each feature against the target. Forward selection orders the features by what
    each adds to those before it. The features that carry signal are kept, and cross-validation
    moves that number where it clearly shows a better one.

    Parameters
    ----------
    estimator : estimator, optional
        The downstream model, which will be trained on the kept features. If it takes categories
        and missing values it gets them, and otherwise floats. By default, a linear and a
        kernel ridge regression.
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
        and whether it is the one ``selected``. These scores chose it, so they flatter it a little.
    task_ : str
        The task that was given or inferred, or "several" for targets of both kinds.
    best_spec_ : PipelineSpec
        The pipeline that made the selection.
    recommendation_ : Recommendation or None
        With ``candidates`` or ``model``, the meta-model's shortlist.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked feature was kept.
    set_aside_ : list of str
        Identifiers and free text, which are kept only if ``always_keep`` names them.
    leaks_ : list of str
        Features that are copies of the target.

    Warns
    -----
    NoSignalWarning
        If no feature predicts the target better than chance. A selection is made all the same.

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
        return Text("\n".join(explain_selection(self)))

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
        return plots.plot_importances(
            self.columns_.query("kept")["importance"], "Share of the importance", ax
        )

    @outer_fit()
    def _fit(
        self, X: Table, y: Any, evidence: Evidence | None = None, **by_row: Any
    ) -> SelectionCache:
        """The command line brings the ``evidence`` of all rows, where ``X`` is a sample of them."""
        self._check_params()
        deadline = Deadline(rules.to_seconds(self.max_time_mins))
        data, constraints, downstream = self._prepare(X, y, by_row)
        warn_of_small_classes(data.target, self.cv)
        warn_of_dominant_class(data.target, downstream.scoring)
        tasks = {part.task for part in data.target.parts}
        self.task_, self.leaks_ = tasks.pop() if len(tasks) == 1 else SEVERAL, list(data.leaks)
        can_split = self.k > 1 and data.shape[0] > 3 and np.bincount(data.target.strata).max() > 1
        folds = data.split(self.cv, 0, by_row.get("groups")) if can_split else []

        backend, n_jobs = get_active_backend()  # The user's, which inner_fits puts aside.
        with progress_bar("Selecting", self.verbose) as update, inner_fits():
            shared = SelectionCache(data, downstream.seed, constraints.extra_costs)
            if evidence is not None:
                shared.evidence = evidence

            def cross_validate(sizes: Any, specs: Any) -> FoldResults:
                runner = FoldRunner(data, downstream, constraints, sizes, specs)
                with parallel_config(backend, n_jobs=n_jobs):
                    return runner.run(folds, self.n_jobs, deadline, update)

            choice = self._choose(shared, constraints, downstream, cross_validate)
            self._describe(choice, shared, constraints, downstream)
        if not self._verdict.has_signal:
            warnings.warn(f"{NO_SIGNAL} Do not rely on this selection.", NoSignalWarning, 4)
        if self.tolerance is not None and self.curve_.empty:
            warnings.warn("No fold could be scored, so tolerance had no effect.", stacklevel=4)
        return self._store_selection(shared.mask(choice.kept), shared)

    def _prepare(
        self, X: Table, y: Any, by_row: dict[str, Any]
    ) -> tuple[Dataset, Constraints, DownstreamModel]:
        """The rows in the order of their content, with whole groups of features required."""
        data = self._validate(X, y, task=self._task(), any_target=not self._shortlists, **by_row)
        constraints = Constraints.of(
            data.names, self.always_keep, self.max_features, self.feature_groups, self.costs
        )
        data = replace(data, required=tuple(np.flatnonzero(constraints.required).tolist()))
        downstream = DownstreamModel(
            self.estimator, self.scoring, data.target, self.encode, draw_seed(self.random_state)
        )
        return data.in_content_order().with_repeats_grouped(), constraints, downstream

    def _choose(
        self,
        shared: SelectionCache,
        constraints: Constraints,
        downstream: DownstreamModel,
        cross_validate: Callable[..., FoldResults],
    ) -> Decision:
        self.recommendation_, data = None, shared.data
        if not self._shortlists:
            return choose_size(
                shared,
                constraints,
                cross_validate,
                downstream.scoring,
                tolerance=self.tolerance,
                fdr=self.fdr,
            )
        model = resolve_model(self.model, data.task)
        self.recommendation_ = shortlist_for(
            data,
            k=self.k if self.tolerance is None else max(len(self.candidates or ()), self.k),
            metric=model.experience.downstream_metric,
            model=model,
            candidates=self.candidates,
            seed=downstream.seed,
        )
        return choose_pipeline(
            shared, constraints, cross_validate, self.recommendation_.pipelines, self.tolerance
        )

    def _describe(
        self,
        choice: Decision,
        shared: SelectionCache,
        constraints: Constraints,
        downstream: DownstreamModel,
    ) -> None:
        """Set the attributes that say what was found."""
        evidence, kept = shared.evidence, shared.mask(choice.kept)
        self.best_spec_, self.fallback_ = choice.spec, choice.fell_back
        counts = np.bincount(
            np.concatenate([[], *choice.resampled]).astype(np.intp), minlength=len(kept)
        )
        frequency = counts / (len(choice.resampled) or np.nan)
        self.columns_ = describe_features(
            shared,
            evidence,
            choice.order,
            kept,
            shared.mask(choice.wanted),
            frequency,
            constraints.group_of,
        )
        rows = [
            (
                len(features),
                constraints.cost(features),
                score.mean,
                score.standard_error,
                features is choice.kept,
            )
            for features, score in choice.curve
        ]
        curve = pd.DataFrame(rows, columns=["size", "cost", "score", "standard_error", "selected"])
        self.curve_ = curve.sort_values(["size", "selected", "score"]).drop_duplicates(
            "size", keep="last", ignore_index=True
        )
        self._verdict = judge(choice, shared, downstream, self.columns_, self.fdr)

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        kept = self.columns_.query("kept").sort_values("rank")
        return [self._verdict.headline(), self._verdict.caution()], kept[
            ["importance", "q_value", "frequency"]
        ].head(10)

    def _check_params(self) -> None:
        rules.check_estimator_params(self)
        for other in ("tolerance", "candidates", "costs"):
            if self.fdr is not None and getattr(self, other) is not None:
                raise ValueError(f"fdr keeps every relevant feature, so {other} cannot be set too.")
        if self.tolerance is not None and self.k == 1:
            raise ValueError("tolerance needs cross-validation, which k=1 turns off.")

    @property
    def _shortlists(self) -> bool:
        return self.fdr is None and not (self.candidates is None and self.model is None)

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

"""The selector that chooses its own method and size."""

import time
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.scorer import warn_of_dominant_class
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, TASK_OR_AUTO
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import Recommendation
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.progress import progress_bar
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.two_stages import SharedSelections
from fspl_tpot.selector.constraints import Constraints
from fspl_tpot.selector.cross_validation import MAX_ROWS, CrossValidation
from fspl_tpot.selector.downstream import DownstreamModel
from fspl_tpot.selector.feature_table import describe_features
from fspl_tpot.selector.outcome import Outcome, keep_best
from fspl_tpot.selector.posterior import update_prior
from fspl_tpot.selector.shortlisting import Shortlisting
from fspl_tpot.selector.verdict import NO_SIGNAL, NoSignalWarning, explain_selection

#: With more cells than this in the folds together, clear evidence is not cross-validated.
_MAX_FOLD_CELLS = 15_000_000


class FSPLSelector(BaseSelector):
    """Keep a few features that predict as well as all of them, without noise or copies.

    A filter tests each feature against shuffled copies of itself. An embedded method orders those
    that pass by what each adds to the others. A meta-model, which learnt from hundreds of tables,
    chooses that method and proposes how many features to keep. Cross-validation moves that number
    as far as the rows justify.

    Parameters
    ----------
    estimator : estimator, optional
        The downstream model, which will be trained on the kept features. If it takes categories
        and missing values it gets them, and otherwise floats. By default, a linear model and a
        random forest.
    scoring : str or callable, optional
        A scikit-learn scorer for the downstream model. By default, ROC AUC or R².
    cv : int, splitter or list of folds, default=3
        The folds. Each side of a fold is sampled down to 2,000 rows.
    max_features : int or float, optional
        Keep the best set of at most this many features, or this share of them.
    tolerance : float, optional
        Keep the smallest set on ``curve_`` whose score is within this much of the best, in the
        score's own unit. With ``costs``, the cheapest.
    fdr : float, optional
        Keep every feature that is related to the target, copies included, at this estimated false
        discovery rate. That may be none.
    always_keep : list of str or int, optional
        Features that must stay, by name or position. They count toward ``max_features``.
    feature_groups : dict, optional
        For each group's name, the features that are kept or dropped together.
    costs : dict, optional
        What a group or a feature costs. Every other feature costs 1. A cheap feature is preferred
        to a costly equal, and a costly one has to earn its price.
    max_time_mins : float, optional
        Cross-validation ends once the fit has taken this long. A selection is always made.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" takes that of ``estimator``, or infers it from the target.
    k : int, default=5
        The length of the shortlist; up to twice as many sizes are cross-validated. With 1 none is,
        and the meta-model's answer stands.
    candidates : collection of PipelineSpec, optional
        Choose among these pipelines instead, such as ``PAPER_PIPELINES``.
    day_first : bool, optional
        Whether text such as ``01/02/2024`` is in February. By default a day above 12 must show it.
    encode : bool, default=False
        Return floats without missing values, ready for any model, instead of the features as they
        came. A rare level or a missing value that tells of the target gets its own indicator.
    model : MetaModel or path, optional
        Your own meta-model, instead of the shipped one.
    n_jobs : int, optional
        Folds to run at once.
    verbose : int, default=0
        Above zero, show progress on standard error.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the subsamples and the models.

    Attributes
    ----------
    support_ : ndarray of bool
        The features kept.
    columns_ : DataFrame
        One row per feature: whether it is ``kept``, the ``stage`` that decided so, its ``rank``,
        its share of the ``importance``, its ``q_value``, the ``frequency`` with which the folds
        kept it, the dropped ``substitutes`` that could stand in for it, and the ``reason``.
    curve_ : DataFrame
        One row per cross-validated set: its ``size``, ``cost``, ``score`` and ``standard_error``,
        and whether it is the one ``selected``. These scores chose it, so they flatter it a little.
    task_ : str
        The task that was given or inferred.
    best_spec_ : PipelineSpec
        The pipeline that made the selection.
    recommendation_ : Recommendation
        The meta-model's shortlist.
    race_ : DataFrame
        One row per pipeline of the shortlist: its ``expected_regret``, the ``folds`` that it ran,
        its ``score``, its difference from the first's (``gap``), its ``share_kept`` in the folds,
        the ``weight`` that they were given, and the ``regret`` that results, in points.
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
        "task": TASK_OR_AUTO,
        "k": rules.integer(1),
        "encode": rules.FLAG,
        "model": rules.instance(MetaModel, "a MetaModel") | rules.PATH | rules.NONE,
        "n_jobs": rules.N_JOBS,
        "day_first": rules.FLAG | rules.NONE,
        "verbose": rules.VERBOSE,
        "random_state": rules.RANDOM_STATE,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: str | Callable[..., float] | None = None,
        cv: Any = 3,
        max_features: float | None = None,
        tolerance: float | None = None,
        fdr: float | None = None,
        always_keep: Any = None,
        feature_groups: Mapping[Any, Any] | None = None,
        costs: Mapping[Any, float] | None = None,
        max_time_mins: float | None = None,
        class_weight: Any = None,
        task: str = "auto",
        k: int = 5,
        candidates: Collection[PipelineSpec] | None = None,
        day_first: bool | None = None,
        encode: bool = False,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
    ):
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.max_features = max_features
        self.tolerance = tolerance
        self.fdr = fdr
        self.always_keep = always_keep
        self.feature_groups = feature_groups
        self.costs = costs
        self.max_time_mins = max_time_mins
        self.class_weight = class_weight
        self.task = task
        self.k = k
        self.candidates = candidates
        self.day_first = day_first
        self.encode = encode
        self.model = model
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Table, y: Any, groups: Any = None, *, times: Any = None, sample_weight: Any = None
    ) -> "FSPLSelector":
        """Choose the features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. Categories and missing values are welcome.
        y : array-like of shape (n_samples,)
            Class labels, or numbers.
        groups : array-like of shape (n_samples,), optional
            No group is on both sides of a fold, and groups are shuffled whole.
        times : array-like of shape (n_samples,), optional
            With a number as ``cv``, folds train on earlier rows and test on later ones.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts in every test, fit and score.

        Returns
        -------
        FSPLSelector
            This selector, fitted.
        """
        self._check_params()
        deadline = time.time() + rules.to_seconds(self.max_time_mins)
        data = validate_input(
            check_names(self, X, reset=True),
            y,
            task=self._task(),
            groups=groups,
            times=times,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            always_keep=self.always_keep,
            day_first=self.day_first,
        )
        downstream = DownstreamModel(self.estimator, self.scoring, data.target, encode=self.encode)
        constraints = Constraints.of(
            data.names, self.always_keep, self.max_features, self.feature_groups, self.costs
        )
        warn_of_small_classes(data.target, self.cv)
        warn_of_dominant_class(data.target, downstream.scoring)
        self.task_, self.leaks_ = data.task, list(data.leaks)
        with progress_bar("Selecting", show=bool(self.verbose)) as update:
            self._select(data, downstream, constraints, deadline, update)
        if not self._findings.has_signal:
            warnings.warn(f"{NO_SIGNAL} Do not rely on this selection.", NoSignalWarning, 2)
        if self.tolerance is not None and self.curve_.empty:
            warnings.warn("No fold could be scored, so tolerance had no effect.", stacklevel=2)
        return self

    def explain(self) -> str:
        """Say in plain words what was kept, what was dropped and why, and what to be careful of.

        Returns
        -------
        str
            The verdict first, and the method last.
        """
        check_is_fitted(self)
        return "\n".join(explain_selection(self))

    def _select(
        self,
        data: Dataset,
        downstream: DownstreamModel,
        constraints: Constraints,
        deadline: float,
        update: Callable[..., None],
    ) -> None:
        seed, model = draw_seed(self.random_state), resolve_model(self.model, data.task)
        is_stepwise = self.candidates is None and model.size_model is not None
        counted = data
        if (weights := data.target.weights) is not None and not weights.all():
            counted = data.take(np.flatnonzero(weights))

        # The meta-model proposes pipelines.
        update(0, 2, "testing the features")
        with inner_fits():
            ordered = (in_symmetric_order if is_stepwise else in_content_order)(counted)
            stages = SharedSelections(
                ordered, seed, supervised=is_stepwise, costs=constraints.extra_costs
            )
            limited, costly = bool(self.max_features), bool(self.costs)
            question = Shortlisting(stages, constraints, model, self.candidates, limited, costly)
            if self.fdr is not None:
                advice = question.all_relevant(self.fdr)
            else:
                advice = question.shortlist(self.k if self.tolerance is None else None)

        # Cross-validation scores them. A user's own folds refer to the rows in their first order.
        rows = ordered if isinstance(self.cv, Integral) else data
        results = CrossValidation(rows, downstream, constraints, seed, is_stepwise, deadline).run(
            advice.pipelines,
            self._folds(rows, stages),
            self.n_jobs,
            lambda done, total: update(1 + done / total, 2, "cross-validating"),
        )

        # The winner selects on all rows.
        with inner_fits():
            prices = np.array([question.price(spec) for spec in advice.pipelines])
            table = update_prior(advice, results, prices, downstream, question.is_limited)
            outcome = Outcome(advice.pipelines, stages, constraints, downstream, results)
            kept = self._apply_winner(advice, table, outcome)
        self._store_selection(kept, data, stages.table.encoding)

    def _apply_winner(
        self, advice: Recommendation, table: pd.DataFrame, outcome: Outcome
    ) -> np.ndarray:
        """Record the winner and all that is known of it, and return the features that it keeps."""
        stages, constraints = outcome.stages, outcome.constraints
        winner, has_signal = int(table["regret"].argmin()), outcome.has_signal()
        if self.tolerance is not None and len(outcome.results.scores):
            winner = outcome.cheapest_within(self.tolerance)
        spec = advice.pipelines[winner]
        if spec.is_stepwise and not has_signal and not outcome.is_inconclusive():
            spec = replace(spec, keep=1)
        selection, kept = constraints.apply(stages, spec)
        self.fallback_ = selection.fell_back and self.fdr is None
        if self.fdr is not None:
            relevant = kept & selection.kept & (not selection.fell_back)
            kept = kept if relevant.any() else constraints.required
            has_signal |= not selection.fell_back

        self.best_spec_, self.curve_ = spec, outcome.curve(spec)
        self.recommendation_, self.race_ = keep_best(advice, table, winner, self.k)
        self.columns_ = describe_features(
            stages, spec, constraints, selection, kept, outcome.frequency(spec)
        )
        self._findings = outcome.findings(spec, has_signal)
        return kept

    def _check_params(self) -> None:
        rules.check_estimator_params(self)
        for other in ("tolerance", "candidates", "costs"):
            if self.fdr is not None and getattr(self, other) is not None:
                raise ValueError(f"fdr keeps every relevant feature, so {other} cannot be set too.")
        if self.tolerance is not None and self.k == 1:
            raise ValueError("tolerance needs cross-validation, which k=1 turns off.")

    def _task(self) -> str:
        """An estimator knows its task better than a guess from the target does."""
        if self.task == "auto" and self.estimator is not None:
            if is_classifier(self.estimator):
                return CLASSIFICATION
            if is_regressor(self.estimator):
                return REGRESSION
        return self.task

    def _folds(self, data: Dataset, stages: SharedSelections) -> list[Fold]:
        if self.k == 1 or data.shape[0] < 4 or np.bincount(data.target.strata).max() < 2:
            return []
        folds = data.split(self.cv, stages.seed)
        cells = sum(min(len(train), MAX_ROWS) for train, _ in folds) * data.shape[1]
        is_default = self.tolerance is None and self.estimator is None and self.scoring is None
        return [] if is_default and cells > _MAX_FOLD_CELLS and stages.n_significant() else folds

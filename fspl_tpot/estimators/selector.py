"""The selector that chooses its own method."""

import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.splits import warn_of_small_classes
from fspl_tpot.data.tasks import CLASSIFICATION, REGRESSION, TASKS
from fspl_tpot.estimators.downstream import DownstreamModel
from fspl_tpot.estimators.race import Race
from fspl_tpot.meta.model import MetaModel, resolve_model
from fspl_tpot.meta.recommendation import shortlist_for
from fspl_tpot.runtime.parameters import to_seconds
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.scoring.scorer import warn_of_dominant_class
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.constraints import Constraints, merits
from fspl_tpot.selection.row_order import in_content_order
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.stages import NONE, Selection, Stages


class FSPLSelector(BaseSelector):
    """Keep the columns that serve the next model, in the amount that suits this table.

    The meta-model predicts what a next model will score after each candidate selection. Where it
    is unsure and the rows can tell, its shortlist is raced on them.

    Parameters
    ----------
    estimator : estimator, optional
        The next model. It gets floats without gaps. By default, a linear model and a forest.
    scoring : str or callable, optional
        A scikit-learn scorer for the next model. By default, ROC AUC or R².
    cv : int, splitter or list of folds, default=3
        The folds of the race. Each side of a fold is sampled down to 2,000 rows.
    max_features : int or float, optional
        The most columns to keep, or their share.
    always_keep : list of str or int, optional
        Columns that must stay, by name or position. They count toward ``max_features``.
    max_time_mins : float, optional
        The race ends once the fit has taken this long. Its first pick is always computed.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.
    task : {"auto", "classification", "regression"}, default="auto"
    k : int, default=5
        The length of the shortlist. With 1 there is no race.
    candidates : collection of PipelineSpec, optional
        What to choose among, such as ``PAPER_PIPELINES``. By default, one blended ranking cut at
        eight shares, no selection and, for regression, the other rankers.
    encode : bool, default=False
        Return floats without gaps, ready for any model, instead of the columns as they came.
    model : MetaModel or path, optional
        Your own, instead of the shipped one.
    n_jobs : int, optional
        Folds to run at once.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    support_ : ndarray of bool
        The columns kept.
    task_ : str
    best_spec_ : PipelineSpec
        The winner.
    columns_ : DataFrame
        A row a column: whether it is ``kept``, the ``stage`` that decided so, and its ``rank``.
    recommendation_ : Recommendation
    race_ : DataFrame
        A row a pipeline: its ``expected_regret``, the ``folds`` that it ran, its ``score``, its
        ``gap`` to the first's and its ``share_kept`` there, the ``weight`` that they were given,
        and the ``regret`` that decided. The scores chose the winner, so they overestimate it.
    fallback_ : bool
        Whether the embedded method kept nothing, so that the best-ranked column was kept.
    set_aside_ : list of str
        Identifiers and free text, which are kept only if ``always_keep`` names them.
    leaks_ : list of str
        Columns that are copies of the target.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(300, 100, n_clusters_per_class=1, random_state=0)
    >>> FSPLSelector().fit_transform(X, y).shape[1] < 50
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: str | Callable[..., float] | None = None,
        cv: Any = 3,
        max_features: float | None = None,
        always_keep: Any = None,
        max_time_mins: float | None = None,
        class_weight: Any = None,
        task: str = "auto",
        k: int = 5,
        candidates: Collection[PipelineSpec] | None = None,
        encode: bool = False,
        model: MetaModel | PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ):
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.max_features = max_features
        self.always_keep = always_keep
        self.max_time_mins = max_time_mins
        self.class_weight = class_weight
        self.task = task
        self.k = k
        self.candidates = candidates
        self.encode = encode
        self.model = model
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Table, y: Any, groups: Any = None, *, times: Any = None, sample_weight: Any = None
    ) -> "FSPLSelector":
        """Choose the columns.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,), optional
            No group is on both sides of a fold.
        times : array-like of shape (n_rows,), optional
            With a number as ``cv``, folds train on earlier rows and test on later ones.
        sample_weight : array-like of shape (n_rows,), optional
            Rows are repeated in proportion, within their side of a fold.
        """
        deadline = time.time() + to_seconds(self.max_time_mins)
        X = check_names(self, X, reset=True)
        data = validate_input(
            X,
            y,
            task=self._task(),
            groups=groups,
            times=times,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            always_keep=self.always_keep,
        )
        seed, names = draw_seed(self.random_state), data.names
        downstream = DownstreamModel(self.estimator, self.scoring, data.target, encode=self.encode)
        limits = Constraints.of(names, self.always_keep, self.max_features)
        stages = Stages(in_content_order(data), seed)
        can_split = self.k > 1 and np.bincount(data.target.strata).max() > 1 and data.shape[0] > 3
        folds = data.split(self.cv, seed) if can_split else []
        warn_of_small_classes(data.target, self.cv)
        warn_of_dominant_class(data.target, downstream.scoring)
        self.task_, self.leaks_ = data.task, list(data.leaks)
        model = resolve_model(self.model, data.task)
        self.recommendation_ = advice = shortlist_for(
            stages.data,
            k=self.k,
            metric=TASKS[data.task].downstream_metric,
            model=model,
            candidates=usual_candidates(model) if self.candidates is None else self.candidates,
            seed=seed,
        )
        limits.apply(stages, advice.pipelines[0])  # Shared work, done while there is time.
        self.race_ = Race(data, downstream, limits, seed, deadline).run(advice, folds, self.n_jobs)
        self.best_spec_ = advice.pipelines[self.race_["regret"].argmin()]
        selection, kept = limits.apply(stages, self.best_spec_)
        self.fallback_ = selection.fell_back
        self.columns_ = _account(stages, self.best_spec_, selection, limits, kept)
        self.columns_.index = names
        self._store_selection(kept, data, stages.table.encoding)
        return self

    def explain(self) -> str:
        """What was kept and why, in words, a sentence a line."""
        kept, race = self.get_support(), self.race_
        if not race["folds"].any():
            verdict = "No race was run, so the meta-model's first pick stands."
        elif self.best_spec_ == self.recommendation_.pipelines[0]:
            verdict = "A race on the rows left the meta-model's first pick in the lead."
        else:
            verdict = "A race on the rows overturned the meta-model's first pick."
        method = f"Kept {kept.sum():,} of {len(kept):,} columns: {self.best_spec_.describe()}."
        return "\n".join([method, verdict, self.recommendation_.explain()])

    def _task(self) -> str:
        """An estimator knows its task better than a guess from the target does."""
        if self.task == "auto" and self.estimator is not None:
            if is_classifier(self.estimator):
                return CLASSIFICATION
            if is_regressor(self.estimator):
                return REGRESSION
        return self.task


def usual_candidates(model: MetaModel) -> list[PipelineSpec]:
    """The cuts of ``blend`` and no selection; for regression, the other rankers earn a place."""
    known = [PipelineSpec.from_name(name) for name in model.experience.kept]
    usual = [spec for spec in known if spec.embedded == NONE]
    if model.task == CLASSIFICATION:
        usual = [spec for spec in usual if spec.filter in ("blend", NONE)]
    return usual if len(usual) > 1 else known


def _account(
    stages: Stages, spec: PipelineSpec, selection: Selection, limits: Constraints, kept: np.ndarray
) -> pd.DataFrame:
    causes = {
        "always_keep": limits.required,
        "kept": kept,
        "set aside": stages.table.kinds == "set aside",
        "constant": ~stages.usable,
        "filter": ~selection.passed,
        "embedded": ~selection.kept,
    }
    cause = np.select(list(causes.values()), list(range(len(causes))), len(causes))
    stage = np.array([*causes, "max_features"], dtype=object)[cause]
    ties = stages.scores["fisher"]
    order = np.lexsort((-ties, -merits(stages, spec, selection), ~stages.usable, ~kept))
    return pd.DataFrame({"kept": kept, "stage": stage, "rank": np.argsort(order) + 1})

"""What the searches share: they end with one fitted model, predict by it and hand it over."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.feature_names import aligned, input_names
from fspl_tpot.data.held_out import HeldOut
from fspl_tpot.data.metrics import dummy_outputs, predict_outputs
from fspl_tpot.data.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, TASKS, Target
from fspl_tpot.data.weights import with_weights
from fspl_tpot.display import plots
from fspl_tpot.display.notebook import ShowsSummary, Text
from fspl_tpot.display.wording import one_point, score_title, show_score
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.export.script import write_script
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.learners.ensemble import EnsembleClassifier, decide
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable
from fspl_tpot.search.budget import plan_search, share_of
from fspl_tpot.search.evaluator import CVResult, Evaluator
from fspl_tpot.search.importances import TrainingSample
from fspl_tpot.selection.used_features import used_features


@dataclass(frozen=True, eq=False)
class Problem:
    """The checked input of one ``fit``."""

    data: Dataset
    folds: list[Fold]
    scorer: Scorer
    seed: int
    deadline: Deadline
    #: The share of the features that the time allows a slow learner.
    affordable: float = 1.0

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.data, [test for _, test in self.folds], self.scorer)

    def evaluator(self, n_jobs: int | None, checkpoint: PathLike | None) -> Evaluator:
        options: dict[str, Any] = {
            "deadline": self.deadline,
            "n_jobs": n_jobs,
            "checkpoint": checkpoint,
        }
        return Evaluator(
            self.data, self.folds, self.held_out.fold_scores, seed=self.seed, **options
        )

    def estimate(self, outputs: np.ndarray, threshold: float = 0.5) -> tuple[float, float]:
        """A model's score on the folds, and its standard error."""
        score = self.held_out.score(outputs, decide(outputs, threshold))
        return score.mean, score.standard_error


@dataclass(kw_only=True, eq=False, repr=False)
class Search(ShowsSummary, TableEstimator):
    """A subclass implements ``_search`` and ``_as_code``."""

    ensemble: bool = True
    max_time_mins: float | None = None
    max_eval_time_mins: float | None = 5
    scoring: Any = None
    cv: Any = "auto"
    model: MetaModel | PathLike | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int | None = None

    if TYPE_CHECKING:  # What a subclass sets.
        ensemble_: Any = field(init=False)
        history_: pd.DataFrame = field(init=False)
        support_: np.ndarray = field(init=False)
        _importances: Any = field(init=False)
        leaderboard_: pd.DataFrame = field(init=False)
        _cv_score: tuple[float, float] = field(init=False)

    _task: ClassVar[str]
    #: The class that a classifier names when the target turns out to be continuous.
    _regressor: ClassVar[str] = ""
    _parameter_rules: ClassVar = {
        "ensemble": rules.FLAG,
        "max_time_mins": rules.MINUTES,
        "max_eval_time_mins": rules.MINUTES,
        "scoring": rules.SCORING,
        "cv": rules.one_of("auto") | rules.CV,
        "n_jobs": rules.N_JOBS,
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
    }

    @outer_fit()
    def fit(
        self, X: Table, y: Any, *, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Any:
        """Search, then fit the result on all rows. Ctrl-C ends the search with the best so far.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. They may hold categories, dates and missing values.
        y : array-like of shape (n_samples,)
            Class labels for a classifier, and numbers for a regressor.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are not independent, and are never on both sides of a fold.
        times : array-like of shape (n_samples,), optional
            The order of the rows in time. Folds train on earlier rows and test on later ones.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        self
            This search, fitted.
        """
        rules.check_estimator_params(self)
        seconds = rules.to_seconds(self.max_time_mins)
        # No evaluation gets more than a quarter, or one slow draw could be the whole search.
        per_task = min(rules.to_seconds(self.max_eval_time_mins), max(seconds / 4, 5))
        deadline = Deadline(seconds, per_task)
        by_row = {"groups": groups, "times": times, "sample_weight": sample_weight}
        data = self._validate(X, y, task=self._task, regressor=self._regressor, **by_row)
        data, self._scoring = data.with_repeats_grouped(), self._chosen_scoring()
        scorer, self._seed = Scorer(self._scoring, data.target), draw_seed(self.random_state)
        # A checkpoint must serve a run with another limit.
        plan = plan_search(data, np.inf if self._checkpoint else seconds)
        cv, share = (plan.folds, plan.rows) if isinstance(self.cv, str) else (self.cv, 1.0)
        folds = [
            (share_of(data, train, share, self._seed), share_of(data, test, share, self._seed))
            for train, test in data.split(cv, self._seed, groups)
        ]
        problem = Problem(data, folds, scorer, self._seed, deadline, plan.features)
        self.n_splits_ = len(folds)
        warn_of_small_classes(data.target, cv)
        warn_of_dominant_class(data.target, self._scoring)

        self._sample: Any = TrainingSample(data, scorer, self._table_options)
        self._dummy_outputs: Any = dummy_outputs(data.target, 1)
        self._linear: Any = None
        dummy = dummy_outputs(data.target, len(problem.held_out.data.rows))
        self._dummy_score = problem.held_out.fold_scores(dummy).mean()
        self._use(self._search(problem))
        return self

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Score by ``scoring``, as scikit-learn's own searches do.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            The score that the search optimised.
        """
        target, outputs = self._test(X, y, sample_weight)
        predicted = None if target.is_regression else self._decide(outputs[:, : len(self.classes_)])
        return Scorer(self._scoring, target).score(outputs, target, X, predicted)

    @property
    def feature_importances_(self) -> np.ndarray:
        """What the score loses when each feature is shuffled. It is measured on first use."""
        check_is_fitted(self)
        if self._importances is None:
            if self._sample is None:
                raise AttributeError("This search holds no rows to measure importances on. Fit it.")
            self._importances = self._sample.importances(self._pipeline, self.support_)
        return self._importances

    def explain(self) -> str:
        """Say what the model is, how it scored, and which features it relies on.

        Returns
        -------
        str
            The verdict first, and the members last.
        """
        check_is_fitted(self)
        lines = self._verdict()
        if hasattr(self, "feature_importances_"):
            best = pd.Series(self.feature_importances_, input_names(self)).nlargest(5)
            if len(best := best[best > 0]):
                named = ", ".join(f"{name!r} ({value:.2g})" for name, value in best.items())
                lines.append(
                    f"It relies most on {named}; in brackets is what shuffling each costs."
                )
        members = self.leaderboard_.query("weight > 0").sort_values("weight", ascending=False)
        parts = [f"{m.weight:5.0%}  {m.pipeline}" for m in members.itertuples()]
        parts = parts or [f"{1:5.0%}  {self._best_text}"]
        lines += ["It is made of:", *parts]
        return Text("\n".join(lines))

    def plot_progress(self, ax: Any = None) -> Any:
        """Plot each pipeline's score against the time, with the seeds marked.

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
        return plots.plot_progress(self.history_, self._score_name, ax)

    def plot_importances(self, ax: Any = None) -> Any:
        """Plot the twenty highest ``feature_importances_``.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes
            What was drawn on.
        """
        importances = pd.Series(self.feature_importances_, input_names(self))[self.support_]
        return plots.plot_importances(
            importances, f"Loss of {score_title(self._score_name)} when shuffled", ax
        )

    def to_sklearn(self) -> Pipeline:
        """Convert the fitted model to one that loads and predicts without this package.

        Returns
        -------
        Pipeline
            Made of scikit-learn's and LightGBM's classes, or XGBoost's where TPOT chose it. It
            takes a frame that has the ``selected_columns_``, with numbers stored as numbers.
            After a fit without names, it takes a dense array of all features.

        Raises
        ------
        ValueError
            If a part cannot be converted. The message names it.
        """
        check_is_fitted(self)
        return to_plain_model(self._pipeline)

    def export(self, path: PathLike | None = None, *, standalone: bool = False) -> str:
        """Write the model as a Python script that defines ``pipeline``, unfitted.

        ``python script.py TABLE TARGET`` cross-validates it on a file, by the search's metric.

        Parameters
        ----------
        path : path, optional
            Where to save the script.
        standalone : bool, default=False
            Use only the libraries that ``to_sklearn`` does. The selected features are then
            written out, and a fit of the script's pipeline does not select again.

        Returns
        -------
        str
            The script.
        """
        check_is_fitted(self)
        return self._export(self._pipeline, path, standalone, FileFormat())

    def get_metadata_routing(self) -> Any:
        """Say which metadata the search takes. As in ``RFECV``, a group splitter asks for groups.

        Returns
        -------
        MetadataRequest
            The requests of ``fit`` and ``score``.
        """
        request = super().get_metadata_routing()
        wanted = get_routing_for_object(self.cv).split.requests.get("groups")
        if wanted and request.fit.requests["groups"] is None:
            request.fit.add_request(param="groups", alias=wanted)
        return request

    @property
    def _checkpoint(self) -> PathLike | None:
        raise NotImplementedError

    @property
    def _best_text(self) -> str:
        """The best single pipeline, in one line."""
        raise NotImplementedError

    def _chosen_scoring(self) -> Any:
        return self.scoring

    def _use(self, pipeline: Pipeline) -> None:
        """Predict by this model from now on."""
        self._pipeline, self._importances = pipeline, None
        self.support_ = used_features(pipeline)
        self.selected_columns_ = input_names(self, None)[self.support_].tolist()
        if self._task == CLASSIFICATION:
            self.classes_ = pipeline.classes_

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        return self._verdict(), self.leaderboard_.head(5)

    def _verdict(self) -> list[str]:
        """What the model is and how it scored, and what to be careful of."""
        name, (score, error) = self._score_name, self._cv_score
        show = partial(show_score, point=one_point(name, self._dummy_score))
        n_members = 0 if self.ensemble_ is None else len(self.ensemble_.members)
        model = f"An ensemble of {n_members} models" if n_members > 1 else "The model"
        reads = f"{model} reads {self.support_.sum():,} of {len(self.support_):,} features"
        if np.isnan(score):
            return [f"{reads}. It was not cross-validated."]
        guess = f", against {show(self._dummy_score)} for guessing" * (
            not np.isnan(self._dummy_score)
        )
        lines = [f"{reads}: {score_title(name)} {show(score)} in cross-validation{guess}."]
        if score - 2 * np.nan_to_num(error) <= self._dummy_score:
            lines.append("Be careful: that is not clearly better than guessing.")
        if len(self.leaderboard_) == 1:
            return [*lines, "Be careful: only one pipeline was scored. Allow more time."]
        return [
            *lines,
            f"Those folds chose it among {len(self.leaderboard_):,} pipelines, so the score is "
            "optimistic.",
        ]

    @property
    def _score_name(self) -> str:
        return getattr(
            self._scoring, "__name__", str(self._scoring or TASKS[self._task].metrics[0])
        )

    def __getstate__(self) -> dict[str, Any]:
        """A saved search holds no rows, so what needs them is measured before it is saved."""
        if getattr(self, "_sample", None) is None or not self.__sklearn_is_fitted__():
            return super().__getstate__() | ({"_sample": None} if hasattr(self, "_sample") else {})
        measured = {"_importances": self.feature_importances_, "_linear": self._linear_baseline()}
        return super().__getstate__() | measured | {"_sample": None}

    def _linear_baseline(self) -> Any:
        if self._linear is None and self._sample is not None:
            self._linear = self._sample.linear_model()
        return self._linear

    def _baselines(self, X: Table, target: Target) -> dict[str, np.ndarray]:
        """The outputs of a plain linear model, if it can read these rows, and of a dummy model."""
        found = {"dummy": self._guesses(target)}
        if linear := self._linear_baseline():
            with suppress(ValueError):
                X = aligned(self, X, np.ones_like(self.support_))
                return {"linear": predict_outputs(linear, X, target)} | found
        return found

    def _guesses(self, target: Target) -> np.ndarray:
        guess = dummy_outputs(target, 1) if self._dummy_outputs is None else self._dummy_outputs
        return np.pad(guess, [(0, 0), (0, target.n_outputs - guess.size)]).repeat(len(target), 0)

    def _has_seen(self, test: Dataset) -> bool:
        return self._sample is not None and self._sample.overlaps(test, self.support_)

    def _test(self, X: Table, y: Any, sample_weight: Any) -> tuple[Target, np.ndarray]:
        """New rows' target, in which new classes follow the known ones, and their outputs."""
        check_is_fitted(self)
        known = Target(np.empty(0), self._task, getattr(self, "classes_", np.empty(0)))
        target = with_weights(known.encode_like(y), sample_weight)
        if len(known.classes) and target.values.min() >= len(known.classes):
            message = f"No label in y is one of the classes {known.classes[:5].tolist()}."
            warnings.warn(message, stacklevel=3)
        if len(outputs := self._outputs(X, target)) != len(target):
            raise ValueError(f"There are {len(outputs)} rows in X and {len(target)} in y.")
        return target, outputs

    def _outputs(self, X: Table, target: Target) -> np.ndarray:
        if target.is_regression:
            return self._ask("predict", X)[:, None]
        return np.pad(
            self._ask("predict_proba", X), [(0, 0), (0, target.n_outputs - len(self.classes_))]
        )

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        last = self._pipeline[-1]
        return decide(outputs, last.threshold if isinstance(last, EnsembleClassifier) else 0.5)

    def _search(self, problem: Problem) -> Pipeline:
        """Search, set the attributes that describe the run, and return the fitted model."""
        raise NotImplementedError

    def _as_code(self) -> Any:
        """The model in terms of public names, for ``Source`` to write."""
        raise NotImplementedError

    def _export(
        self, fitted: Pipeline, path: PathLike | None, standalone: bool, file_format: FileFormat
    ) -> str:
        model = self._as_code() if not standalone else to_plain_model(fitted, for_script=True)
        fitted = model if standalone else fitted
        script = write_script(model, fitted, self._scoring, file_format, standalone=standalone)
        if path is not None:
            check_writable(path)
            with atomic_path(path) as scratch:
                scratch.write_text(script, encoding="utf-8")
        return script

    def _ask(self, method: str, X: Table) -> np.ndarray:
        check_is_fitted(self)
        with config_context(transform_output="default"):
            return getattr(self._pipeline, method)(aligned(self, X, self.support_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_pipeline")


@dataclass(kw_only=True, eq=False, repr=False)
class SearchClassifier(ClassifierMixin, Search):
    """The predictions of a search for classes."""

    class_weight: Any = None

    score = Search.score

    _task = CLASSIFICATION

    def predict_proba(self, X: Table) -> np.ndarray:
        """Estimate class probabilities. An ensemble's are calibrated; one model's may not be.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per class, in the order of ``classes_``.
        """
        return self._ask("predict_proba", X)

    def predict(self, X: Table) -> np.ndarray:
        """Predict the most probable class, or the one that an ensemble's threshold decides.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        codes = self._decide(self.predict_proba(X))
        return self.classes_[codes]


class SearchRegressor(RegressorMixin, Search):
    """The predictions of a search for numbers."""

    score = Search.score
    _task = REGRESSION

    def predict(self, X: Table) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._ask("predict", X)


def leaderboard(
    rows: Iterable[tuple[str, CVResult, int]], weights: Mapping[str, float]
) -> pd.DataFrame:
    """From each scored pipeline's text, result and number of features; the best first."""
    table = pd.DataFrame(
        [
            (text, result.mean, result.standard_error, size, result.seconds, weights.get(text, 0.0))
            for text, result, size in rows
            if result.scores
        ],
        columns=["pipeline", "score", "standard_error", "features", "seconds", "weight"],
    )
    table = table.drop_duplicates("pipeline")
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

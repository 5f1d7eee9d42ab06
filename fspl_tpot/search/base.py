"""What the searches share: one start, one finish, and predicting by their final model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.estimate import Estimate
from fspl_tpot.data.feature_names import aligned, input_names
from fspl_tpot.data.metrics import dummy_outputs
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.data.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.data.strays import find_strays
from fspl_tpot.data.table_estimator import TableEstimator
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, TASKS, Target
from fspl_tpot.data.weights import with_weights
from fspl_tpot.display import plots
from fspl_tpot.display.notebook import ShowsSummary, Text
from fspl_tpot.display.wording import score_title
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.export.script import save_script, write_script
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.learners.ensemble import decide
from fspl_tpot.learners.ensemble_selection import Candidate
from fspl_tpot.meta.model import MetaModel
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import inner_fits, outer_fit
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.as_code import model_as_code
from fspl_tpot.search.baselines import fit_linear_baseline
from fspl_tpot.search.budget import WorkLimits, limit_work
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.finish import FinalModel, Finisher, Outcome, Refitter, as_pipeline
from fspl_tpot.search.importances import judges_labels_only
from fspl_tpot.search.problem import Problem, search_folds, start_deadline
from fspl_tpot.search.pruning import without_idle_features
from fspl_tpot.search.recipes import BuildOptions
from fspl_tpot.search.results import history, leaderboard, with_weights_of
from fspl_tpot.search.training_sample import TrainingSample
from fspl_tpot.search.wording import explain_search, verdict_lines
from fspl_tpot.selection.cache import SelectionCache


@dataclass(kw_only=True, eq=False, repr=False)
class Search(ShowsSummary, TableEstimator):
    """A subclass implements ``_search``, and ``_store_best`` for the winner's attribute."""

    ensemble: bool = True
    max_time_mins: float | None = None
    max_eval_time_mins: float | None = 5
    scoring: Any = None
    cv: Any = "auto"
    model: MetaModel | PathLike | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int | None = None

    if TYPE_CHECKING:
        _final: FinalModel = field(init=False)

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
        problem = self._start(X, y, groups, times, sample_weight)
        self._fit_baselines(problem)
        outcome = self._search(problem)
        self._finish(problem, outcome)
        return self

    def _start(self, X: Table, y: Any, groups: Any, times: Any, sample_weight: Any) -> Problem:
        """Start the clock, check the input and make the folds."""
        deadline = start_deadline(self.max_time_mins, self.max_eval_time_mins)
        data = self._validate(
            X,
            y,
            task=self._task,
            regressor=self._regressor,
            groups=groups,
            times=times,
            sample_weight=sample_weight,
        )
        data = data.with_repeats_grouped()
        self._concerns = data.concerns
        self._scoring = self._chosen_scoring()
        self._seed = draw_seed(self.random_state)
        scorer = Scorer(self._scoring, data.target)
        warn_of_dominant_class(data.target, self._scoring)

        # A run with a longer limit must find the same folds in the checkpoint.
        limits = self._limit_work(data, np.inf if self._checkpoint_path else deadline.seconds)
        folds = search_folds(data, self.cv, limits, self._seed, groups)
        self.n_splits_ = len(folds)
        problem = Problem(data, folds, scorer, self._build_options, deadline, limits)

        self._sample: TrainingSample | None = TrainingSample(problem)
        return problem

    def _limit_work(self, data: Dataset, seconds: float) -> WorkLimits:
        return limit_work(data, seconds)

    def _fit_baselines(self, problem: Problem) -> None:
        """Keep what the final model is compared with: a linear model, and guessing."""
        self._linear = fit_linear_baseline(problem)
        self._dummy_outputs = dummy_outputs(problem.data.target, 1)
        guesses = self._dummy_outputs.repeat(problem.held_out.data.shape[0], axis=0)
        self._dummy_score = problem.held_out.fold_scores(guesses).mean()

    def _search(self, problem: Problem) -> Outcome:
        """Try models until the search is over."""
        raise NotImplementedError

    @inner_fits()
    def _finish(self, problem: Problem, outcome: Outcome) -> None:
        """Fit the winner, the ensemble and the small models on all rows, and keep them."""
        finisher = Finisher(problem, outcome.evaluator, self._class_weight)
        has_ensemble = self.ensemble and bool(outcome.best.result.scores)
        best = finisher.fit_trial(outcome.best, is_final=not has_ensemble)
        if has_ensemble:
            final = finisher.fit_blend(
                self._ensemble_candidates(problem, outcome.evaluator),
                problem.deadline.refittable(),
                chosen_among=list(outcome.evaluator.candidates.values()),
            )
            weights = final.member_weights()
        else:
            final = best
            weights = {self._best_text: 1.0}
        models = self._fit_frontier(finisher, final)

        blends = [model for model in models if model.estimate is not None and model is not best]
        members = [trial for model in blends for trial in finisher.member_trials(model)]
        self.history_ = history(outcome.trials)
        self.leaderboard_ = leaderboard([*outcome.trials, *members])
        self.best_score_ = outcome.best.result.mean_or_nan
        self._use(final, weights, is_ensemble=has_ensemble)
        self._store_best(as_pipeline(best.ensemble))

    def _ensemble_candidates(self, problem: Problem, evaluator: Evaluator) -> list[Candidate]:
        """What the ensemble's members are chosen from."""
        candidates = list(evaluator.candidates.values())
        if problem.needs_quick_model:  # There is no time to test the features.
            return candidates
        return without_idle_features(candidates, evaluator)

    def _fit_frontier(self, finisher: Finisher, final: FinalModel) -> list[FinalModel]:
        """All the models that this search keeps, the ``final`` one among them."""
        return [final]

    def _store_best(self, best: Pipeline) -> None:
        """Keep the winner under this search's own name."""
        raise NotImplementedError

    def _use(self, model: FinalModel, weights: dict[str, float], *, is_ensemble: bool) -> None:
        """Predict by this model from now on. The ``weights`` are those for the leaderboard."""
        self._final = model
        self._importances: np.ndarray | None = None
        self.ensemble_ = model.ensemble if is_ensemble else None
        self.support_ = model.ensemble.get_support()
        self.selected_columns_ = input_names(self)[self.support_].tolist()
        if self._task == CLASSIFICATION:
            self.classes_ = model.ensemble.classes_
        self.leaderboard_ = with_weights_of(self.leaderboard_, weights)

    @inner_fits()
    def _refitted(self, data: Dataset) -> Any:
        """The model that predicts, fitted on other rows."""
        cache = SelectionCache(data.with_repeats_grouped(), seed=0)
        refitter = Refitter(cache, self._build_options, self._class_weight)
        return refitter.fit(self._final.recipe)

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
        target, outputs = self._target_and_outputs(X, y, sample_weight)
        is_stray = find_strays(target)
        if is_stray.any():
            row = is_stray.argmax()
            warnings.warn(
                f"y is {target.values[row]:g} at position {row}, far from its other values, and "
                "that may decide the score. model_report leaves such rows out.",
                stacklevel=2,
            )
        return Scorer(self._scoring, target).score(outputs, target, X, self._decide(outputs))

    @property
    def estimate_(self) -> Estimate | None:
        """The score on new rows with its 95% interval, or None if the model was not scored."""
        check_is_fitted(self)
        return self._final.estimate

    @property
    def feature_importances_(self) -> np.ndarray:
        """What the score loses when each feature is shuffled. It is measured on first use."""
        check_is_fitted(self)
        if self._importances is None:
            if self._sample is None:
                raise AttributeError(
                    "A saved search holds no rows to measure importances on. Read "
                    "feature_importances_ before you save it, or pass test rows to model_report."
                )
            self._importances = self._sample.importances(self._final)
        return self._importances

    def explain(self) -> str:
        """Say what the model is, how it scored, and which features it relies on.

        Returns
        -------
        str
            The verdict first, and the members last.
        """
        check_is_fitted(self)
        return Text("\n".join(explain_search(self)))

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
        label = f"Loss of {self._importance_title} when shuffled"
        return plots.plot_importances(importances, label, ax)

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
        return to_plain_model(self._final.ensemble)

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
        return self._export(self._final, path, standalone, FileFormat())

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
    def _checkpoint_path(self) -> PathLike | None:
        """The file or folder in which predictions are saved, if the user has named one."""
        raise NotImplementedError

    @property
    def _class_weight(self) -> Any:
        """A classifier's ``class_weight``. A regressor has no such parameter.

        The checked rows have it in their weights already. A final model is given it as well, so
        that a clone or an exported script weights its own rows in the same way.
        """
        return getattr(self, "class_weight", None)

    @property
    def _best_text(self) -> str:
        """The best single pipeline, in one line."""
        raise NotImplementedError

    def _chosen_scoring(self) -> Any:
        return self.scoring

    @property
    def _build_options(self) -> BuildOptions:
        given = {name: value for name, value in self._table_options.items() if value is not None}
        return BuildOptions(self._seed, given)

    @property
    def _score_name(self) -> str:
        scoring = self._scoring or TASKS[self._task].metrics[0]
        return getattr(scoring, "__name__", str(scoring))

    @property
    def _importance_title(self) -> str:
        """The name of the score that importances are losses of."""
        scorer = Scorer(self._scoring, self._final.ensemble._target)
        return score_title("roc_auc" if judges_labels_only(scorer) else self._score_name)

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        return verdict_lines(self), self.leaderboard_.head(5)

    def _outputs(self, X: Table) -> np.ndarray:
        """The probabilities by class, or the numbers in one column."""
        if not self.__sklearn_is_fitted__():  # scikit-learn's own check is slow for one row.
            check_is_fitted(self)
        return self._final.ensemble._outputs_unchecked(aligned(self, X, self.support_))

    def _decide(self, outputs: np.ndarray) -> np.ndarray | None:
        """The position of each row's predicted class. For numbers there is nothing to decide."""
        if self._task == REGRESSION:
            return None
        return decide(outputs[:, : len(self.classes_)], self._final.ensemble.threshold)

    def _target_and_outputs(
        self, X: Table, y: Any, sample_weight: Any
    ) -> tuple[Target, np.ndarray]:
        """New rows' target and their outputs. In both, new classes follow the known ones."""
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        outputs = self._outputs(X)
        known = self._final.ensemble._target
        target = with_weights(known.encode_like(y), sample_weight)
        if len(outputs) != len(target):
            raise ValueError(f"There are {len(outputs)} rows in X and {len(target)} in y.")
        if target.is_regression:
            return target, outputs
        if target.values.min() >= len(known.classes):
            message = f"No label in y is one of the classes {known.classes[:5].tolist()}."
            warnings.warn(message, stacklevel=3)
        n_new_classes = target.n_outputs - len(known.classes)
        return target, np.pad(outputs, [(0, 0), (0, n_new_classes)])

    def _export(
        self, model: FinalModel, path: PathLike | None, standalone: bool, file_format: FileFormat
    ) -> str:
        if standalone:
            fitted = unfitted = to_plain_model(model.ensemble, for_script=True)
        else:
            fitted = model.ensemble
            unfitted = model_as_code(model, self._build_options)
        script = write_script(
            unfitted,
            fitted,
            self._scoring,
            file_format,
            standalone=standalone,
            usual_range=model.ensemble._target.usual_range,
        )
        if path is not None:
            save_script(script, path)
        return script

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_final")


@dataclass(kw_only=True, eq=False, repr=False)
class SearchClassifier(ClassifierMixin, Search):
    """The predictions of a search for classes."""

    class_weight: Any = None

    # The mixin comes first among the bases, so its accuracy would replace the search's scoring.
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
        return self._outputs(X)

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

    # The mixin comes first among the bases, so its R² would replace the search's scoring.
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
        return self._outputs(X)[:, 0]

    def predict_interval(self, X: Table, level: float = 0.9) -> np.ndarray:
        """Give a range for each row's true value, from the errors that the folds made.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            A frame that has the ``selected_columns_``, or a matrix with all features of ``fit``.
        level : float, default=0.9
            The share of new rows whose value should lie in their range.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper end. All rows have the same width.
        """
        predicted = self.predict(X)
        if self._final.errors is None:
            raise ValueError(
                "An interval needs the errors of cross-validation, which this model lacks. "
                "Search again, with more time if none of its pipelines was scored."
            )
        return self._final.errors.interval(predicted, level)

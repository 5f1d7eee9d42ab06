"""What the searches share: they end with one fitted model, predict by it and hand it over."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import Dataset, validate_input
from fspl_tpot.data.encoder import accept_any_table
from fspl_tpot.data.feature_names import check_names, input_names
from fspl_tpot.data.scorer import Scorer, warn_of_dominant_class
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target, encode_numbers
from fspl_tpot.data.weights import with_weights
from fspl_tpot.export.plain_model import to_plain_model
from fspl_tpot.export.script import write_script
from fspl_tpot.io.file_format import FileFormat
from fspl_tpot.learners.ensemble import EnsembleClassifier, decide
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable
from fspl_tpot.selection.used_features import used_features


@dataclass(frozen=True, eq=False)
class Problem:
    """The checked input of one ``fit``."""

    data: Dataset
    folds: list[Fold]
    scorer: Scorer
    seed: int
    deadline: Deadline

    def score(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        """The score of a model's outputs for the rows at the given positions."""
        X = self.data.take(rows).raw if callable(self.scorer.scoring) else None
        return self.scorer.score(outputs, self.data.target.take(rows), X)


class Search(MigratesPickles, BaseEstimator):
    """A subclass implements ``_search`` and ``_as_code``."""

    ensemble: bool
    cv: Any
    scoring: Any
    random_state: Any
    max_time_mins: float | None
    max_eval_time_mins: float | None
    _task: ClassVar[str]
    #: The class that a classifier names when the target turns out to be continuous.
    _regressor: ClassVar[str] = ""
    _parameter_rules: ClassVar = {
        "ensemble": rules.FLAG,
        "max_time_mins": rules.MINUTES,
        "max_eval_time_mins": rules.MINUTES,
        "scoring": rules.SCORING,
        "cv": rules.CV,
        "n_jobs": rules.N_JOBS,
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
    }

    def fit(self, X: Table, y: Any, groups: Any = None, sample_weight: Any = None) -> Any:
        """Search, then fit the result on all rows. Ctrl-C ends the search with the best so far.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows. They may hold categories, dates and missing values.
        y : array-like of shape (n_samples,)
            Class labels for a classifier, and numbers for a regressor.
        groups : array-like of shape (n_samples,), optional
            No group is on both sides of a fold. A splitter given as ``cv`` receives them.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts, in every fit and every score.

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
        data = validate_input(
            check_names(self, X, reset=True),
            y,
            task=self._task,
            groups=groups,
            sample_weight=sample_weight,
            regressor=self._regressor,
        )
        scorer, seed = Scorer(self._scoring, data.target), draw_seed(self.random_state)
        folds = data.split(self.cv, seed)
        warn_of_small_classes(data.target, self.cv)
        warn_of_dominant_class(data.target, self._scoring)
        deadline.reserve_refit(len(folds))
        self._pipeline = self._search(Problem(data, folds, scorer, seed, deadline))
        self.support_ = used_features(self._pipeline)
        self.selected_columns_ = input_names(self, None)[self.support_].tolist()
        if self._task == CLASSIFICATION:
            self.classes_ = self._pipeline.classes_
        return self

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
    def _scoring(self) -> Any:
        return self.scoring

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
        return getattr(self._pipeline, method)(check_names(self, X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_pipeline")

    def __sklearn_tags__(self) -> Tags:
        return accept_any_table(super().__sklearn_tags__())


class SearchClassifier(ClassifierMixin, Search):
    """The predictions of a search for classes."""

    _task = CLASSIFICATION

    def predict_proba(self, X: Table) -> np.ndarray:
        """Estimate class probabilities. An ensemble's are calibrated; one model's may not be.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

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
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        codes = self._decide(self.predict_proba(X))
        return self.classes_[codes]

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Score by ``scoring``, as scikit-learn's own searches do.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            The score; by default, accuracy.
        """
        probabilities = self.predict_proba(X)
        known = Target(np.arange(len(self.classes_)), self._task, self.classes_)
        target = with_weights(known.encode_like(y), sample_weight)
        outputs = np.pad(probabilities, [(0, 0), (0, target.n_outputs - known.n_outputs)])
        return Scorer(self._scoring, target).score(outputs, target, X, self._decide(probabilities))

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        last = self._pipeline[-1]
        return decide(
            probabilities, last.threshold if isinstance(last, EnsembleClassifier) else 0.5
        )


class SearchRegressor(RegressorMixin, Search):
    """The predictions of a search for numbers."""

    _task = REGRESSION

    def predict(self, X: Table) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._ask("predict", X)

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Score by ``scoring``, as scikit-learn's own searches do.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.
        y : array-like of shape (n_samples,)
            The true numbers.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            The score; by default, R².
        """
        outputs = self.predict(X)[:, None]
        target = with_weights(encode_numbers(y, len(outputs)), sample_weight)
        return Scorer(self._scoring, target).score(outputs, target, X)

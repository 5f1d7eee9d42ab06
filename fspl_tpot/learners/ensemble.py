"""The weighted ensemble that a search ends with."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.data.encoding import EncodedTable
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.row_order import check_row_order
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target, encode_numbers, encode_target
from fspl_tpot.data.weights import fit_weighted, with_weights
from fspl_tpot.learners.calibration import sharpen
from fspl_tpot.learners.members import (
    MemberFitter,
    encoder_of,
    member_outputs,
    starts_with_encoding,
)
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.used_features import features_read

_PER_MEMBER = rules.instance(list | tuple | np.ndarray, "one number per member") | rules.NONE
_NO_BOUNDS = (-np.inf, np.inf)


@dataclass(eq=False, repr=False)
class Ensemble(MigratesPickles, BaseEstimator):
    """One encoder, then the members, then their mean. A subclass implements ``_mean``."""

    members: Sequence[tuple[str, Any]]
    _: KW_ONLY
    weights: Sequence[float] | None = None
    _parameter_rules: ClassVar = {
        "members": rules.Rule(
            lambda pairs: isinstance(pairs, list | tuple) and pairs, "a list of (name, estimator)"
        ),
        "weights": _PER_MEMBER,
    }

    @property
    def encoder_(self) -> Any:
        """The ``TableEncoder`` of members that start with a selector."""
        return encoder_of(self.estimators_[0])

    def get_support(self) -> np.ndarray:
        """Mark the features that any member reads.

        Returns
        -------
        ndarray of bool of shape (n_features_in_,)
            The mask.
        """
        check_is_fitted(self)
        return self._support.copy()

    def to_frame(self) -> pd.DataFrame:
        """List the members.

        Returns
        -------
        DataFrame
            One row per member: its ``weight``, the ``n_features`` that it reads, and its name
            as ``member``.
        """
        check_is_fitted(self)
        weights = np.ones(len(self.members)) if self.weights is None else np.array(self.weights)
        return pd.DataFrame(
            {
                "weight": weights / weights.sum(),
                "n_features": np.sum(self._member_supports(), axis=1),
                "member": [name for name, _ in self.members],
            }
        )

    def _member_supports(self) -> list[np.ndarray]:
        return [features_read(member, self.n_features_in_) for member in self.estimators_]

    @outer_fit()
    def _fit(self, X: Table, target: Target, sample_weight: Any, class_weight: Any = None) -> Any:
        """Fit copies of the members. Those that read the table alike share one encoding."""
        weighted = with_weights(target, sample_weight, class_weight)
        fitters: dict[str, MemberFitter] = {}  # By the options that the table is read with.
        fitted = []
        for _, member in self.members:
            member = clone(_as_pipeline(member))
            has_own_weights = getattr(member[0], "class_weight", None) is not None
            if has_own_weights or not starts_with_encoding(member):
                # It can share nothing with the others, so it is fitted as any pipeline is.
                fitted.append(fit_weighted(member, X, target.values, weighted))
                continue
            rules.check_estimator_params(member[0])
            options = member[0]._table_options
            key = joblib.hash(options)
            if key not in fitters:
                data = validate_input(
                    X, target, sample_weight=sample_weight, class_weight=class_weight, **options
                )
                fitters[key] = MemberFitter(SelectionCache(data.with_repeats_grouped(), seed=0))
            fitted.append(fitters[key].fit(member))
        return self._store_members(fitted, target)

    def _store_members(self, fitted: Sequence[Any], target: Target) -> Any:
        """End a fit, with members that are fitted on the target's values."""
        self.estimators_ = [_as_pipeline(member) for member in fitted]
        self._target = Target(
            np.empty(0), target.task, target.classes, usual_range=target.usual_range
        )
        self._support = np.any(self._member_supports(), axis=0)
        return self

    def _start_fit(self, X: Table) -> Table:
        """Check the parameters and the table, and remember the names of its features."""
        rules.check_estimator_params(self)
        return check_names(self, X, reset=True)

    def _outputs(self, X: Table) -> np.ndarray:
        """The probabilities by class, or the numbers in one column for each target."""
        check_is_fitted(self)
        return self._outputs_unchecked(check_names(self, X, reset=False))

    @config_context(transform_output="default")
    def _outputs_unchecked(self, X: Table) -> np.ndarray:
        """The same for a table whose columns are known to be those of ``fit``."""
        tables: dict[int, EncodedTable] = {}
        outputs = []
        for member in self.estimators_:
            if not starts_with_encoding(member):
                outputs.append(predict_outputs(member, X, self._target))
                continue
            encoder = encoder_of(member)
            key = id(encoder.encoding_)
            if key not in tables:
                tables[key] = encoder._encode(X, self._support)
            outputs.append(member_outputs(member, tables[key], self._target))
        return self._mean(outputs)

    def _mean(self, outputs: list[np.ndarray]) -> np.ndarray:
        """The ensemble's outputs from those of its members. This needs no fit."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        first = [_as_pipeline(member)[0] for _, member in self.members]
        tags.input_tags.sparse = all(get_tags(step).input_tags.sparse for step in first)
        tags.input_tags.allow_nan = all(get_tags(step).input_tags.allow_nan for step in first)
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleClassifier(ClassifierMixin, Ensemble):
    """The weighted mean of calibrated classifiers; the ``ensemble_`` of a search.

    Parameters
    ----------
    members : list of (str, estimator)
        Classifiers with ``predict_proba`` or ``decision_function``, each with any name.
    weights : list of float, optional
        One per member. By default they are equal.
    member_powers : list of float, optional
        Each member's probabilities are raised to its power and normalised, which is temperature
        scaling. Above one they become more confident.
    power : float, default=1.0
        The same for the weighted mean.
    threshold : float, default=0.5
        Of two classes, the second is predicted where its probability reaches this.
    vote : {"soft", "hard"}, default="soft"
        With "hard", each member casts one whole vote, and the weighted mean only breaks ties.
    class_weight : "balanced" or dict, optional
        Multiplies ``sample_weight``.

    Attributes
    ----------
    estimators_ : list of Pipeline
        The members, fitted on the positions of the labels in ``classes_``.
    classes_ : ndarray of shape (n_classes,)
        The labels.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> model = EnsembleClassifier([("bayes", GaussianNB()), ("svc", SVC())], weights=[1, 3])
    >>> model.fit([[0], [1], [5], [6]], list("aabb")).predict([[4]]).tolist()
    ['b']
    """

    _parameter_rules: ClassVar = {
        "member_powers": _PER_MEMBER,
        "power": rules.POSITIVE,
        "threshold": rules.FRACTION,
        "vote": rules.one_of("soft", "hard"),
    }

    member_powers: Sequence[float] | None = None
    power: float = 1.0
    threshold: float = 0.5
    vote: str = "soft"
    class_weight: Any = None

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> "EnsembleClassifier":
        """Fit each member. The weights, the powers and the threshold stay as they are.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        EnsembleClassifier
            This ensemble, fitted.
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        X = self._start_fit(X)
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="EnsembleRegressor")
        return self._fit(X, target, sample_weight, self.class_weight)

    def predict_proba(self, X: Table) -> np.ndarray:
        """Estimate class probabilities.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per class, in the order of ``classes_``.
        """
        return self._outputs(X)

    def predict(self, X: Table) -> np.ndarray:
        """Predict the most probable class or, of two, the one that ``threshold`` decides.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        codes = decide(self.predict_proba(X), self.threshold)
        return self.classes_[codes]

    def _store_members(self, fitted: Sequence[Any], target: Target) -> Any:
        self.classes_ = target.classes
        return super()._store_members(fitted, target)

    def _mean(self, outputs: list[np.ndarray]) -> np.ndarray:
        if self.member_powers is not None:
            pairs = zip(outputs, self.member_powers, strict=True)
            outputs = [sharpen(output, power) for output, power in pairs]
        mean = np.average(outputs, axis=0, weights=self.weights)
        if self.vote == "hard":
            mean = _shares_of_votes(outputs, mean)
        return sharpen(mean, self.power)


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleRegressor(RegressorMixin, Ensemble):
    """The weighted mean of regressors; the ``ensemble_`` of a search.

    Parameters
    ----------
    members : list of (str, estimator)
        Regressors, each with any name.
    weights : list of float, optional
        One per member. By default they are equal.
    margin : float, optional
        A member's prediction may leave the range of the training target by this share of the
        range, and is clipped beyond.
    bounds : (float, float), optional
        Without a ``margin``, where a member's prediction is clipped. By default it is not.

    Attributes
    ----------
    estimators_ : list of Pipeline
        The members, fitted.
    bounds_ : (float, float)
        Where the members' predictions are clipped.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> model = EnsembleRegressor([("mean", DummyRegressor()), ("tree", DecisionTreeRegressor())])
    >>> model.fit([[0], [1]], [0.0, 4.0]).predict([[1]]).tolist()
    [3.0]
    """

    _parameter_rules: ClassVar = {
        "margin": rules.number(lambda share: share >= 0, "a number from zero up") | rules.NONE
    }

    margin: float | None = None
    bounds: tuple[float, float] | None = None

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> "EnsembleRegressor":
        """Fit each member. The weights stay as they are.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        EnsembleRegressor
            This ensemble, fitted.
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        X = self._start_fit(X)
        # A meta-model has many outputs. A flat y, or one of a single column, has one.
        shape_of_a_row = np.asarray(y).shape[1:]
        has_several_outputs = shape_of_a_row > (1,)
        if has_several_outputs:
            target = Target(np.asarray(y), REGRESSION)
        else:
            target = encode_numbers(y, X.shape[0])
        return self._fit(X, target, sample_weight)

    def predict(self, X: Table) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the features of ``fit``, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The weighted mean of the members' predictions.
        """
        mean = self._outputs(X)
        return mean if mean.shape[1] > 1 else mean[:, 0]

    def _store_members(self, fitted: Sequence[Any], target: Target) -> Any:
        self.bounds_ = self.bounds or _NO_BOUNDS
        if self.margin is not None:
            y = target.values
            beyond = self.margin * np.ptp(y)
            self.bounds_ = (float(y.min() - beyond), float(y.max() + beyond))
        return super()._store_members(fitted, target)

    def _mean(self, outputs: list[np.ndarray]) -> np.ndarray:
        low, high = getattr(self, "bounds_", self.bounds or _NO_BOUNDS)
        return np.average(np.clip(outputs, low, high), axis=0, weights=self.weights)


def decide(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """The position of each row's predicted class."""
    if threshold == 0.5 or probabilities.shape[1] != 2:
        return probabilities.argmax(axis=1)
    return (probabilities[:, 1] >= threshold).astype(np.intp)


def make_ensemble(
    members: Sequence[tuple[str, Any]], *, is_regression: bool, **parameters: Any
) -> Any:
    """An unfitted ensemble for either task. Numbers are always averaged, so they have no vote."""
    if is_regression:
        parameters.pop("vote", None)
        parameters.pop("member_powers", None)
        parameters.pop("class_weight", None)
        return EnsembleRegressor(members, **parameters)
    return EnsembleClassifier(members, **parameters)


def _shares_of_votes(outputs: list[np.ndarray], mean: np.ndarray) -> np.ndarray:
    """Each member votes for its most probable class. The ``mean`` is half a vote, to break ties."""
    n_classes = mean.shape[1]
    votes = np.sum([np.eye(n_classes)[output.argmax(axis=1)] for output in outputs], axis=0)
    return (votes + mean / 2) / (len(outputs) + 0.5)


def _as_pipeline(member: Any) -> Pipeline:
    return member if isinstance(member, Pipeline) else Pipeline([("m", member)])

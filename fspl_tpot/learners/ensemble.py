"""The weighted ensemble that a search ends with."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from fspl_tpot.data.containers import Table
from fspl_tpot.data.feature_names import check_names
from fspl_tpot.data.metrics import predict_outputs
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, Target, encode_numbers, encode_target
from fspl_tpot.data.weights import fit_transform_weighted, fit_weighted, with_weights
from fspl_tpot.learners.calibration import sharpen
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.selection.base import BaseSelector
from fspl_tpot.selection.used_features import features_read

_PER_MEMBER = rules.instance(list | tuple | np.ndarray, "one number per member") | rules.NONE


@dataclass(eq=False, repr=False)
class Ensemble(MigratesPickles, BaseEstimator):
    """Members that start with equal selectors share one, which is fitted and applied once."""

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
        return self.estimators_[0][0].encoder_

    def get_support(self) -> np.ndarray:
        """Mark the features that any member reads.

        Returns
        -------
        ndarray of bool of shape (n_features_in_,)
            The mask.
        """
        check_is_fitted(self)
        return np.any(self._member_supports(), axis=0)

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
    def _fit(self, X: Table, target: Target) -> Any:
        selectors: dict[str, Any] = {}
        self.estimators_ = []
        for _, member in self.members:
            member = clone(member if isinstance(member, Pipeline) else Pipeline([("m", member)]))
            if isinstance(first := member[0], BaseSelector):
                if (key := f"{type(first)} {first.get_params()}") not in selectors:
                    selectors[key] = first, fit_transform_weighted(first, X, target.values, target)
                first, selected = selectors[key]
                rest = fit_weighted(member[1:], selected, target.values, target)
                member.steps = [(member.steps[0][0], first), *rest.steps]
            else:
                fit_weighted(member, X, target.values, target)
            self.estimators_.append(member)
        return self._adopt(self.estimators_, X, target)

    def _adopt(self, members: list[Any], X: Table, target: Target) -> Any:
        """Take over members that are fitted on ``X`` and on the target's values."""
        check_names(self, X, reset=True)
        self.estimators_ = [m if isinstance(m, Pipeline) else Pipeline([("m", m)]) for m in members]
        self._target = Target(np.empty(0), target.task, target.classes)
        if not isinstance(self, EnsembleRegressor):
            self.classes_ = target.classes
        elif self.margin is None:
            self.bounds_ = self.bounds or (-np.inf, np.inf)
        else:
            y, extra = target.values, self.margin * np.ptp(target.values)
            self.bounds_ = float(y.min() - extra), float(y.max() + extra)
        return self

    def _checked(self, X: Table) -> Table:
        rules.check_estimator_params(self)
        return check_names(self, X, reset=True)

    @config_context(transform_output="default")
    def _member_outputs(self, X: Table) -> list[np.ndarray]:
        check_is_fitted(self)
        X, selected, outputs = check_names(self, X, reset=False), {}, []
        for member in self.estimators_:
            if isinstance(first := member[0], BaseSelector):
                if id(first) not in selected:
                    selected[id(first)] = first.transform(X)
                outputs.append(predict_outputs(member[1:], selected[id(first)], self._target))
            else:
                outputs.append(predict_outputs(member, X, self._target))
        return outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        first = [m[0] if isinstance(m, Pipeline) else m for _, m in self.members]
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
        X = self._checked(X)
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="EnsembleRegressor")
        return self._fit(X, with_weights(target, sample_weight))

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
        outputs = self._member_outputs(X)
        if self.member_powers is not None:
            outputs = [sharpen(*pair) for pair in zip(outputs, self.member_powers, strict=True)]
        return sharpen(combine(outputs, self.weights, hard=self.vote == "hard"), self.power)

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
        X = self._checked(X)
        several = np.asarray(y).shape[1:] > (1,)  # As a meta-model has.
        target = Target(np.asarray(y), REGRESSION) if several else encode_numbers(y, X.shape[0])
        target = with_weights(target, sample_weight)
        return self._fit(X, target)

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
        outputs = np.clip(self._member_outputs(X), *self.bounds_)
        mean = np.average(outputs, axis=0, weights=self.weights)
        return mean if mean.shape[1] > 1 else mean[:, 0]


def decide(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """The position of each row's predicted class."""
    if threshold == 0.5 or probabilities.shape[1] != 2:
        return probabilities.argmax(axis=1)
    return (probabilities[:, 1] >= threshold).astype(np.intp)


def combine(outputs: list[np.ndarray], weights: Any, *, hard: bool) -> np.ndarray:
    """The weighted mean of the members' outputs or, if ``hard``, their shares of the votes."""
    mean = np.average(outputs, axis=0, weights=weights)
    if not hard:
        return mean
    votes = np.sum([np.eye(mean.shape[1])[output.argmax(axis=1)] for output in outputs], axis=0)
    return (votes + mean / 2) / (len(outputs) + 0.5)  # Half a soft vote breaks ties, and no more.


def vote_among(
    members: Sequence[Any], weights: Sequence[float], *, hard: bool = False, powers: Any = None
) -> Any:
    """One unfitted model from one or more classifiers, or regressors."""
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    if len(members) == 1:
        return members[0]
    if is_classifier(members[0]):
        return EnsembleClassifier(
            named, weights=list(weights), vote="hard" if hard else "soft", member_powers=powers
        )
    return EnsembleRegressor(named, weights=list(weights))

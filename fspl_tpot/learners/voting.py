"""A gene's last two slots as one estimator whose parameters are plain strings."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix, column_names
from fspl_tpot.data.feature_names import feature_mask
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.target import CLASSIFICATION, Target, encode_numbers, encode_target
from fspl_tpot.data.weights import fit_transform_weighted, fit_weighted, with_weights
from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.ensemble import make_ensemble
from fspl_tpot.learners.hyperparameters import Choice, Parameters, Range
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.inner_fits import outer_fit
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.filters import FILTERS
from fspl_tpot.selection.merged_selector import SLOW_VOTERS, MergedFilterSelector
from fspl_tpot.selection.spec import PipelineSpec
from fspl_tpot.selection.used_features import features_read

#: What a member can be given besides its hyperparameters.
_SETTINGS: Parameters = {
    "filter": Choice(("guided", *FILTERS, *SLOW_VOTERS)),
    "keep": Range(0.0, 1.0, default=1.0),
    "power": Range(0.01, 100.0, default=1.0),
    "weight": Range(0.001, 1000.0, default=1.0),
}


@dataclass(eq=False, repr=False)
class _WrittenEnsemble(MigratesPickles, BaseEstimator):
    learners: str
    _: KW_ONLY
    selection: str = "none"
    always_keep: Any = None
    random_state: Any = 0
    _parameter_rules: ClassVar = {
        "learners": rules.instance(str, 'names joined by "+"'),
        "selection": rules.instance(str, "the name of a PipelineSpec"),
        "random_state": rules.RANDOM_STATE,
    }

    def _ensemble(self, target: Target, vote: str, required: list[int]) -> Any:
        """The unfitted ensemble that ``learners`` describes, or its only member."""
        seed = draw_seed(self.random_state)
        members = parse_members(self.learners)
        models = [_build_member(member, target, required, seed) for member in members]
        if len(models) == 1:
            return models[0]
        return make_ensemble(
            [(f"m{number}", model) for number, model in enumerate(models)],
            is_regression=target.is_regression,
            weights=[member.weight for member in members],
            member_powers=[member.power for member in members],
            vote=vote,
        )

    def _selector(self, target: Target, required: np.ndarray) -> Any:
        """The unfitted selector that ``selection`` names."""
        spec = PipelineSpec.from_name(self.selection, task=target.task)
        selector = spec.to_selector(random_state=self.random_state)
        selector.set_params(always_keep=np.flatnonzero(required).tolist())
        return selector.set_output(transform="default")

    def get_support(self) -> np.ndarray:
        """Mark the features that any member reads.

        Returns
        -------
        ndarray of bool of shape (n_features_in_,)
            The mask.
        """
        check_is_fitted(self)
        return features_read(self.model_, self.n_features_in_)

    @outer_fit()
    def _fit(self, X: Matrix, names: pd.Index, target: Target, vote: str = "soft") -> Any:
        rules.check_estimator_params(self)
        required = feature_mask(names, self.always_keep, "always_keep")
        fitted_steps = []
        if self.selection != "none":
            # The selector is fitted first, because the members must know where the required
            # features are in its output.
            selector = self._selector(target, required)
            X = fit_transform_weighted(selector, X, target.values, target)
            required = required[selector.support_]
            fitted_steps.append(selector)
        ensemble = self._ensemble(target, vote, np.flatnonzero(required).tolist())
        self.model_ = make_pipeline(*fitted_steps, Standardizer(), ensemble)
        unfitted_steps = self.model_[len(fitted_steps) :]
        fit_weighted(unfitted_steps, X, target.values, target)
        return self

    def _training_rows(self, X: Any) -> tuple[Matrix, pd.Index]:
        """The training rows as a matrix, and the names of their columns."""
        matrix = validate_data(self, X, accept_sparse="csc")
        return matrix, column_names(X if isinstance(X, pd.DataFrame) else matrix)

    def _new_rows(self, X: Matrix) -> Matrix:
        """New rows as a matrix, if they have the columns of the training rows."""
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csc", reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@dataclass(eq=False, repr=False)
class VotingLearner(ClassifierMixin, _WrittenEnsemble):
    """A vote among built-in learners, on features that it standardises itself.

    Parameters
    ----------
    learners : str, default="extra_trees+gaussian+linear"
        Names from ``LEARNERS``, joined by "+". Hyperparameters and a weight follow a name, each
        after a colon: ``"linear:C=0.1:weight=2+tree"``. With ``keep=0.1``, a member sees only the
        best tenth of the features, by the order of ``FSPLSelector`` or by its own ``filter``.
        A classifier's probabilities are raised to its ``power``, which calibrates them.
    selection : str, default="none"
        The name of a ``PipelineSpec``, such as "su+svc@0.5", that selects features first.
    always_keep : list of str or int, optional
        Features that every member sees, by name or position, whatever is selected.
    random_state : int, RandomState or None, default=0
        Seeds the members.
    vote : {"soft", "hard"}, default="soft"
        The weighted mean of the members' probabilities, or one whole vote per member.

    Attributes
    ----------
    model_ : Pipeline
        The fitted scaler and vote.
    classes_ : ndarray of shape (n_classes,)
        The labels.

    Examples
    --------
    >>> learner = VotingLearner("linear:C=10+tree").fit([[0], [1], [5], [6]], list("aabb"))
    >>> learner.predict([[4]]).tolist()
    ['b']
    """

    learners: str = "extra_trees+gaussian+linear"
    _: KW_ONLY
    vote: str = "soft"

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "VotingLearner":
        """Standardise, and fit each member.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        VotingLearner
            This classifier, fitted.
        """
        check("vote", self.vote, one_of("soft", "hard"))
        X, names = self._training_rows(X)
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="AveragingLearner")
        self.classes_ = target.classes
        return self._fit(X, names, with_weights(target, sample_weight), vote=self.vote)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Estimate class probabilities. From some learners they are not calibrated.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per class, in the order of ``classes_``.
        """
        X = self._new_rows(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@dataclass(eq=False, repr=False)
class AveragingLearner(RegressorMixin, _WrittenEnsemble):
    """The weighted mean of built-in learners: ``VotingLearner`` for regression.

    Parameters
    ----------
    learners : str, default="extra_trees+gaussian+lasso"
        Names from ``LEARNERS``, joined by "+". Hyperparameters and a weight follow a name, each
        after a colon: ``"linear:C=0.1:weight=2+tree"``. With ``keep=0.1``, a member sees only the
        best tenth of the features, by the order of ``FSPLSelector`` or by its own ``filter``.
        A classifier's probabilities are raised to its ``power``, which calibrates them.
    selection : str, default="none"
        The name of a ``PipelineSpec``, such as "su+svc@0.5", that selects features first.
    always_keep : list of str or int, optional
        Features that every member sees, by name or position, whatever is selected.
    random_state : int, RandomState or None, default=0
        Seeds the members.

    Attributes
    ----------
    model_ : Pipeline
        The fitted scaler and mean.

    Examples
    --------
    >>> AveragingLearner("neighbors:n_neighbors=1").fit([[0], [5]], [1.5, 3.0]).predict([[4]])
    array([3.])
    """

    learners: str = "extra_trees+gaussian+lasso"

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> "AveragingLearner":
        """Standardise, and fit each member.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.
        y : array-like of shape (n_samples,)
            The numbers to predict.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        AveragingLearner
            This regressor, fitted.
        """
        X, names = self._training_rows(X)
        target = encode_numbers(y, X.shape[0])
        return self._fit(X, names, with_weights(target, sample_weight))

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Numbers without missing values.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        X = self._new_rows(X)
        return self.model_.predict(X)


def write_member(name: str, values: dict[str, Any]) -> str:
    """One member of ``learners``. The settings that it has anyway are left out."""
    parts = [name]
    for key, value in values.items():
        is_default_setting = key in _SETTINGS and value == _SETTINGS[key].default
        if not is_default_setting:
            parts.append(f"{key}={value}")
    return ":".join(parts)


class WrittenMember(NamedTuple):
    """One member of ``learners``: its name, its hyperparameters and its settings."""

    name: str
    values: dict[str, Any]
    filter: str
    keep: float
    power: float
    weight: float


def parse_members(learners: str) -> list[WrittenMember]:
    """The members in the text of ``learners``."""
    return [_parse_member(text) for text in learners.split("+")]


def _parse_member(text: str) -> WrittenMember:
    """Read a text such as "linear:C=0.1:weight=2"."""
    name, *assignments = [part.strip() for part in text.split(":")]
    check("Each of learners", name, one_of(LEARNERS))
    declared = {**LEARNERS[name].parameters, **_SETTINGS}
    values: dict[str, Any] = {key: kind.default for key, kind in declared.items()}
    for assignment in assignments:
        key, _, written = assignment.partition("=")
        check(f"A setting of {name}", key, one_of(declared))
        kind = declared[key]
        try:
            values[key] = _parse_value(written, kind)
        except (KeyError, ValueError):
            raise ValueError(f"{name}'s {key} cannot be {written!r}; it is a {kind}.") from None
    hyperparameters = {key: value for key, value in values.items() if key not in _SETTINGS}
    settings = {key: values[key] for key in _SETTINGS}
    return WrittenMember(name, hyperparameters, **settings)


def _parse_value(written: str, kind: Range | Choice) -> Any:
    if isinstance(kind, Choice):
        by_text = {str(value): value for value in kind.values}
        return by_text[written]
    return kind.type(written)


def _build_member(member: WrittenMember, target: Target, required: list[int], seed: int) -> Any:
    """An unfitted learner, behind its own filter if it keeps only a share of the features."""
    outputs = 1 if target.is_regression else 0
    learner = LEARNERS[member.name].build(member.values, outputs=outputs, seed=seed)
    if member.keep < 1:
        selector = MergedFilterSelector(
            filters=member.filter,
            keep=member.keep,
            continuous=target.is_regression,
            always_keep=required,
        )
        return make_pipeline(selector.set_output(transform="default"), learner)
    return learner

"""A gene's last two slots as one estimator whose parameters are plain strings."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.target import CLASSIFICATION, Target, encode_numbers, encode_target
from fspl_tpot.data.weights import fit_weighted, with_weights
from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.ensemble import vote_among
from fspl_tpot.learners.hyperparameters import Choice, Range
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.selection.spec import PipelineSpec

_WEIGHT = Range(0.001, 1000.0, default=1.0)


class _WrittenEnsemble(MigratesPickles, BaseEstimator):
    learners: str
    random_state: Any
    selection: str
    _parameter_rules: ClassVar = {
        "learners": rules.instance(str, 'names joined by "+"'),
        "selection": rules.instance(str, "the name of a PipelineSpec"),
        "random_state": rules.RANDOM_STATE,
    }

    def _members(self, outputs: int) -> tuple[list[BaseEstimator], list[float]]:
        rules.check_estimator_params(self)
        seed, members, weights = draw_seed(self.random_state), [], []
        for name, values in map(_parse_member, self.learners.split("+")):
            weights.append(values.pop("weight"))
            members.append(LEARNERS[name].build(values, outputs=outputs, seed=seed))
        return members, weights

    def _fit(self, ensemble: Any, X: Matrix, target: Target) -> Any:
        steps = [Standardizer()]
        if self.selection != "none":
            spec = PipelineSpec.from_name(self.selection, task=target.task)
            steps.insert(0, spec.to_selector(random_state=self.random_state))
        steps = [step.set_output(transform="default") for step in steps]
        self.model_ = fit_weighted(make_pipeline(*steps, ensemble), X, target.values, target)
        return self

    def _checked(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csc", reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class VotingLearner(ClassifierMixin, _WrittenEnsemble):
    """A vote among built-in learners, on features that it standardises itself.

    Parameters
    ----------
    learners : str, default="extra_trees+kernel_svc+linear"
        Names from ``LEARNERS``, joined by "+". Hyperparameters and a weight follow a name, each
        after a colon: ``"linear:C=0.1:weight=2+tree"``.
    vote : {"soft", "hard"}, default="soft"
        The weighted mean of the members' probabilities, or one whole vote per member.
    selection : str, default="none"
        The name of a ``PipelineSpec``, such as "su+svc@0.5", that selects features first.
    random_state : int, RandomState or None, default=0
        Seeds the members.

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

    def __init__(
        self,
        learners: str = "extra_trees+kernel_svc+linear",
        *,
        vote: str = "soft",
        selection: str = "none",
        random_state: Any = 0,
    ):
        self.learners = learners
        self.vote = vote
        self.selection = selection
        self.random_state = random_state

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
        ensemble = vote_among(*self._members(0), hard=self.vote == "hard")
        X = validate_data(self, X, accept_sparse="csc")
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="AveragingLearner")
        self.classes_ = target.classes
        return self._fit(ensemble, X, with_weights(target, sample_weight))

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
        X = self._checked(X)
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


class AveragingLearner(RegressorMixin, _WrittenEnsemble):
    """The weighted mean of built-in learners: ``VotingLearner`` for regression.

    Parameters
    ----------
    learners : str, default="extra_trees+kernel_svc+lasso"
        Names from ``LEARNERS``, joined by "+". Hyperparameters and a weight follow a name, each
        after a colon: ``"linear:C=0.1:weight=2+tree"``.
    selection : str, default="none"
        The name of a ``PipelineSpec``, such as "su+svc@0.5", that selects features first.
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

    def __init__(
        self,
        learners: str = "extra_trees+kernel_svc+lasso",
        *,
        selection: str = "none",
        random_state: Any = 0,
    ):
        self.learners = learners
        self.selection = selection
        self.random_state = random_state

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
        ensemble = vote_among(*self._members(1))
        X = validate_data(self, X, accept_sparse="csc")
        return self._fit(ensemble, X, with_weights(encode_numbers(y, X.shape[0]), sample_weight))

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
        X = self._checked(X)
        return self.model_.predict(X)


def _parse_member(text: str) -> tuple[str, dict[str, Any]]:
    name, *settings = (part.strip() for part in text.split(":"))
    check("Each of learners", name, one_of(LEARNERS))
    declared = {**LEARNERS[name].parameters, "weight": _WEIGHT}
    values = {key: kind.default for key, kind in declared.items()}
    for key, _, written in (setting.partition("=") for setting in settings):
        check(f"A setting of {name}", key, one_of(declared))
        kind = declared[key]
        try:
            if isinstance(kind, Choice):
                values[key] = {str(value): value for value in kind.values}[written]
            else:
                values[key] = kind.type(written)
        except (KeyError, ValueError):
            raise ValueError(f"{name}'s {key} cannot be {written!r}; it is a {kind}.") from None
    return name, values

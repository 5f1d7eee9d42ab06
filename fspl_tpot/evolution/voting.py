"""A gene's last two slots as one estimator whose parameters are plain strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.data.containers import Matrix
from fspl_tpot.data.scaling import Standardizer
from fspl_tpot.data.target import encode_numbers, encode_target
from fspl_tpot.data.tasks import CLASSIFICATION
from fspl_tpot.evolution.adapters import MajorityClassifier, MeanRegressor
from fspl_tpot.evolution.learners import LEARNERS
from fspl_tpot.evolution.parameters import Choice, Range
from fspl_tpot.runtime.parameters import check, one_of
from fspl_tpot.runtime.randomness import draw_seed

_WEIGHT = Range(0.001, 1000.0, default=1.0)


def vote_among(members: Sequence[BaseEstimator], weights: Sequence[float], *, hard: bool) -> Any:
    """One unfitted classifier from several."""
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    if len(members) == 1:
        return members[0]
    if hard:
        return MajorityClassifier(named)
    return VotingClassifier(named, voting="soft", weights=list(weights))


def mean_among(members: Sequence[BaseEstimator], weights: Sequence[float]) -> Any:
    """One unfitted regressor from several."""
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    return members[0] if len(members) == 1 else MeanRegressor(named, list(weights))


class _WrittenEnsemble(BaseEstimator):
    learners: str
    random_state: Any

    def _members(self, outputs: int) -> tuple[list[BaseEstimator], list[float]]:
        seed, members, weights = draw_seed(self.random_state), [], []
        for name, values in map(_parse_member, str(self.learners).split("+")):
            weights.append(values.pop("weight"))
            members.append(LEARNERS[name].build(values, outputs=outputs, seed=seed))
        return members, weights

    def _fit(self, ensemble: Any, X: Matrix, y: np.ndarray) -> Any:
        scaler = Standardizer().set_output(transform="default")
        self.model_ = make_pipeline(scaler, ensemble).fit(X, y)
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
        The weighted mean of the members' probabilities, or one whole vote a member.
    random_state : int, RandomState or None, default=0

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
        random_state: Any = 0,
    ):
        self.learners = learners
        self.vote = vote
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any) -> "VotingLearner":
        """Standardise, and fit each member."""
        check("vote", self.vote, one_of("soft", "hard"))
        ensemble = vote_among(*self._members(0), hard=self.vote == "hard")
        X = validate_data(self, X, accept_sparse="csc")
        target = encode_target(y, X.shape[0], CLASSIFICATION, regressor="AveragingLearner")
        codes, self.classes_ = target.values, target.classes
        return self._fit(ensemble, X, codes)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities. From some learners they are not calibrated."""
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class AveragingLearner(RegressorMixin, _WrittenEnsemble):
    """The weighted mean of built-in learners: ``VotingLearner`` for regression.

    Examples
    --------
    >>> AveragingLearner("neighbors:n_neighbors=1").fit([[0], [5]], [1.5, 3.0]).predict([[4]])
    array([3.])
    """

    def __init__(self, learners: str = "extra_trees+kernel_svc+lasso", *, random_state: Any = 0):
        self.learners = learners
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any) -> "AveragingLearner":
        """Standardise, and fit each member."""
        ensemble = mean_among(*self._members(1))
        X = validate_data(self, X, accept_sparse="csc")
        return self._fit(ensemble, X, encode_numbers(y, X.shape[0]).values)

    def predict(self, X: Matrix) -> np.ndarray:
        """The predicted numbers."""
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

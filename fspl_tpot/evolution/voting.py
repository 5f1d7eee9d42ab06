"""A gene's last two slots as one classifier whose parameters are plain strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fspl_tpot.evolution.adapters import MajorityClassifier
from fspl_tpot.evolution.learners import LEARNERS
from fspl_tpot.evolution.parameters import Choice, Range
from fspl_tpot.runtime.checks import check_choice
from fspl_tpot.runtime.randomness import draw_seed
from fspl_tpot.tables.frames import Matrix
from fspl_tpot.tables.scaling import Standardizer
from fspl_tpot.tables.target import encode_labels

_WEIGHT = Range(0.001, 1000.0, default=1.0)


def vote_among(members: Sequence[BaseEstimator], weights: Sequence[float], *, hard: bool) -> Any:
    """One unfitted classifier from several."""
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    if len(members) == 1:
        return members[0]
    if hard:
        return MajorityClassifier(named)
    return VotingClassifier(named, voting="soft", weights=list(weights))


class VotingLearner(ClassifierMixin, BaseEstimator):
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
        check_choice("vote", self.vote, ("soft", "hard"))
        seed, members, weights = draw_seed(self.random_state), [], []
        for name, values in map(_parse_member, str(self.learners).split("+")):
            weights.append(values.pop("weight"))
            members.append(LEARNERS[name].build(values, outputs=0, seed=seed))
        X = validate_data(self, X, accept_sparse="csc")
        codes, self.classes_ = encode_labels(y, X.shape[0])
        self.model_ = make_pipeline(
            Standardizer().set_output(transform="default"),
            vote_among(members, weights, hard=self.vote == "hard"),
        ).fit(X, codes)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Class probabilities. From some learners they are not calibrated."""
        check_is_fitted(self)
        return self.model_.predict_proba(validate_data(self, X, accept_sparse="csc", reset=False))

    def predict(self, X: Matrix) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _parse_member(text: str) -> tuple[str, dict[str, Any]]:
    name, *settings = (part.strip() for part in text.split(":"))
    check_choice("Each of learners", name, LEARNERS)
    declared = {**LEARNERS[name].parameters, "weight": _WEIGHT}
    values = {key: kind.default for key, kind in declared.items()}
    for key, _, written in (setting.partition("=") for setting in settings):
        check_choice(f"A setting of {name}", key, declared)
        kind = declared[key]
        try:
            if isinstance(kind, Choice):
                values[key] = {str(value): value for value in kind.values}[written]
            else:
                values[key] = kind.type(written)
        except (KeyError, ValueError):
            raise ValueError(f"{name}'s {key} cannot be {written!r}; it is a {kind}.") from None
    return name, values

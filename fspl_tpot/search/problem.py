"""The start that both searches share: the checked rows, their folds, the score and the time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import HeldOut
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.learners.ensemble import decide
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.budget import WorkLimits, is_short_of_time, sample_of_rows
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.importances import judges_labels_only
from fspl_tpot.search.recipes import BuildOptions

#: One member gets at most this share of the time, so that a slow one cannot be the whole search.
_MEMBER_SHARE = 0.25
#: However short the search is, that limit is no lower than this.
_MIN_MEMBER_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Problem:
    """The checked input of one ``fit``."""

    data: Dataset
    folds: list[Fold]
    scorer: Scorer
    options: BuildOptions
    deadline: Deadline
    #: The share of the features that the time allows a slow learner.
    feature_share: float = 1.0

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def needs_quick_model(self) -> bool:
        """Whether the search could end without any score, unless it starts with a quick model."""
        return is_short_of_time(self.data, self.folds, self.feature_share, self.deadline.seconds)

    @cached_property
    def held_out(self) -> HeldOut:
        """The test rows of all folds, on which outputs are scored."""
        return HeldOut(self.data, [test for _, test in self.folds], self.scorer)

    @cached_property
    def _held_out_by_roc_auc(self) -> HeldOut:
        return HeldOut(self.data, [test for _, test in self.folds], scorer=None)

    def make_evaluator(
        self, n_jobs: int | None, checkpoint: PathLike | None, prelude: Any = None
    ) -> Evaluator:
        return Evaluator(
            self.data,
            self.folds,
            self.held_out.fold_scores,
            options=self.options,
            deadline=self.deadline,
            n_jobs=n_jobs,
            checkpoint=checkpoint,
            prelude=prelude,
        )

    def estimate(self, outputs: np.ndarray, threshold: float = 0.5) -> tuple[float, float]:
        """A model's score on the folds, and its standard error."""
        score = self.held_out.score(outputs, decide(outputs, threshold))
        return score.mean, score.standard_error

    def roc_auc_if_needed(self, outputs: np.ndarray) -> tuple[float, float] | None:
        """A model's ROC AUC and its standard error, where the search's score sees only labels."""
        if not judges_labels_only(self.scorer):
            return None
        score = self._held_out_by_roc_auc.score(outputs)
        return score.mean, score.standard_error


def start_deadline(max_time_mins: float | None, max_eval_time_mins: float | None) -> Deadline:
    """The time limits of a search that starts now."""
    seconds = rules.to_seconds(max_time_mins)
    fair_share = max(_MEMBER_SHARE * seconds, _MIN_MEMBER_SECONDS)
    return Deadline(seconds, per_task=min(rules.to_seconds(max_eval_time_mins), fair_share))


def search_folds(data: Dataset, cv: Any, limits: WorkLimits, seed: int, groups: Any) -> list[Fold]:
    """The user's folds or, for ``cv="auto"``, those that the limits allow."""
    is_auto = isinstance(cv, str)
    if is_auto:
        cv = limits.n_folds
    folds = data.split(cv, seed, groups)
    warn_of_small_classes(data.target, cv)
    if not is_auto:
        return folds
    sampled = []
    for train, test in folds:
        train_sample = sample_of_rows(data, train, limits.row_share, seed)
        test_sample = sample_of_rows(data, test, limits.row_share, seed)
        sampled.append((train_sample, test_sample))
    return sampled

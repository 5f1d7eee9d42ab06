"""The start that both searches share: the checked rows, their folds, the score and the time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.held_out import HeldOut
from fspl_tpot.data.scorer import Scorer
from fspl_tpot.data.splits import Fold, warn_of_small_classes
from fspl_tpot.runtime import parameters as rules
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.budget import WorkLimits, is_short_of_time, sample_of_rows
from fspl_tpot.search.evaluator import Evaluator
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
    limits: WorkLimits

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def needs_quick_model(self) -> bool:
        """Whether the search could end without any score, unless it starts with a quick model."""
        return is_short_of_time(self.data, self.folds, self.limits, self.deadline.seconds)

    @cached_property
    def held_out(self) -> HeldOut:
        """The test rows of all folds, on which outputs are scored."""
        return HeldOut(self.data, [test for _, test in self.folds], self.scorer)

    @cached_property
    def held_out_by_roc_auc(self) -> HeldOut:
        """The same rows under ROC AUC, whatever the search's score is."""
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
        test_sample = sample_of_rows(data, test, limits.test_share, seed)
        sampled.append((train_sample, test_sample))
    return sampled

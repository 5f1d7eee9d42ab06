"""Scoring genes and TPOT's pipelines on shared folds, without doing anything twice.

Encodings and filter scores are computed once a fold. A model is fitted once for each selection,
and a vote is scored from its members' stored predictions.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.learners.calibration import calibrated_loss, sharpen
from fspl_tpot.learners.catalogue import Learner
from fspl_tpot.learners.ensemble import combine
from fspl_tpot.learners.ensemble_selection import MAX_MEMBERS, Candidate, leaders
from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime, describe_error
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.checkpoint import Checkpoint, Predictions, fingerprint
from fspl_tpot.search.folds import EncodedFold, FoldFitter, Member
from fspl_tpot.selection.base import NATIVE
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.merged_selector import merge_filters

#: How the ``error`` of a model starts that was too poor on the first fold to go on with.
DROPPED = "dropped"
#: That is so if its loss is clearly above this multiple of the lowest on no more features.
_DROP_ABOVE = 1.1
ALL_FEATURES = ((("fisher", 1.0),), "vote")


class Vote(NamedTuple):
    """What gets a score: one member, or the weighted mean or majority of several."""

    members: list[Member]
    weights: Sequence[float] = (1.0,)
    is_hard: bool = False
    #: What calibrates each member, if anything does.
    powers: Sequence[float] = ()

    @property
    def key(self) -> str:
        """Equal for votes that do the same."""
        shares = (round(weight / sum(self.weights), 6) for weight in self.weights)
        named = sorted(zip((member.name for member in self.members), shares, strict=True))
        return f"{self.is_hard} {named}"


class CVResult(NamedTuple):
    """A score on each fold or, if there are none, why not."""

    scores: tuple[float, ...]
    seconds: float
    error: str = ""
    #: The log loss or squared error on all folds, which breaks ties of the score.
    loss: float = 0.0

    @property
    def has_failed(self) -> bool:
        return bool(self.error) and not self.error.startswith(DROPPED)

    @property
    def mean(self) -> float:
        return sum(self.scores) / len(self.scores) if self.scores else -np.inf

    @property
    def standard_error(self) -> float:
        return float(pd.Series(self.scores, dtype=float).sem())


class Trial(NamedTuple):
    """A row of a search's ``history_``."""

    seconds: float  #: since the start of ``fit``
    score: float  #: NaN if it failed or ran out of time
    pipeline: str
    origin: str  #: "seed", "random" or "offspring"
    duration: float
    error: str

    @classmethod
    def of(cls, text: str, result: CVResult, origin: str, seconds: float) -> "Trial":
        return cls(
            seconds,
            result.mean if result.scores else np.nan,
            text,
            origin,
            result.seconds,
            result.error,
        )


class Evaluator:
    """Scores votes by ``score``, which takes the outputs for the test rows of all folds."""

    def __init__(
        self,
        data: Dataset,
        folds: Sequence[Fold],
        score: Callable[[np.ndarray], Any],
        *,
        seed: int,
        deadline: Deadline | None = None,
        n_jobs: int | None = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.score, self.seed, self.deadline = score, seed, deadline or Deadline()
        self._passes = sum(len(train) for train, _ in folds) / data.shape[0]
        self.deadline.reserve_refit(self._passes)
        self.folds = [EncodedFold(data, fold, seed=0) for fold in folds]
        #: The selections on all rows, which a refit uses.
        self.whole = SelectionCache(data, seed=0)
        self.target = data.target.take(np.concatenate([test for _, test in folds]))
        #: Every member that has predictions for all folds.
        self.candidates: dict[str, Candidate] = {}
        self.checkpoint = Checkpoint(
            checkpoint, fingerprint(data, folds, seed) if checkpoint else ""
        )
        self.runner = TaskRunner(
            FoldFitter(self.folds, self.deadline.per_task), n_jobs, self.deadline
        )
        self._bounds = data.target.bounds or (-np.inf, np.inf)
        self._predictions: dict[str, Predictions] = {}
        self._masks: dict[Any, tuple[list[np.ndarray], str]] = {}
        self._first_losses: list[tuple[int, float]] = []

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the checkpoint and the workers for the block."""
        with self.runner, self.checkpoint.opened():
            yield

    def masks(self, selection: Any) -> tuple[list[np.ndarray], str]:
        """What a selection keeps on each fold and, last, on all rows; and a digest of that."""
        if selection not in self._masks:
            masks = []
            for shared in (*(fold.shared for fold in self.folds), self.whole):
                if self.candidates:  # A filter runs in this process, where nothing can stop it.
                    self.deadline.check()
                with inner_fits():
                    masks.append(merge_filters(shared, *selection))
            self._masks[selection] = (
                masks,
                hashlib.sha256(np.packbits(masks).tobytes()).hexdigest()[:16],
            )
        return self._masks[selection]

    def knows(self, selection: Any) -> bool:
        """Whether a selection's masks cost nothing."""
        return selection in self._masks

    def size(self, selection: Any) -> int:
        """The number of features that a selection keeps on all rows."""
        return int(self.masks(selection)[0][-1].sum())

    def unfitted(self, vote: Vote) -> list[Member]:
        """The members whose predictions a vote lacks."""
        return list({m.name: m for m in vote.members if m.name not in self._predictions}.values())

    def results(
        self, votes: Iterable[Vote], may_fit: Callable[[], bool] = lambda: True, drops: bool = False
    ) -> Iterator[CVResult | None]:
        """Each vote's result, in order, as soon as it is known.

        A vote that needs a fit gets None unless ``may_fit``. With ``drops``, a member that is
        clearly poor on the first fold goes no further. The bar for that comes from earlier calls
        alone, so ``n_jobs`` cannot change it.
        """
        waiting: deque[Vote | None] = deque()
        started: list[Member] = []
        earlier = self._first_losses[:] if drops else []

        def tasks() -> Iterator[Any]:
            for vote in votes:
                new = [m for m in self.unfitted(vote) if all(m.name != s.name for s in started)]
                waiting.append(vote if not new or may_fit() else None)
                for member in new if waiting[-1] else ():
                    if stored := self.checkpoint.get(member.name):
                        self._store(member, stored)
                        continue
                    started.append(member)
                    size, masks = self.size(member.selection), self.masks(member.selection)[0][:-1]
                    bar = min((loss for n, loss in earlier if n <= size), default=np.inf)
                    yield member.build, member.view, masks, _DROP_ABOVE * bar

        def known() -> Iterator[CVResult | None]:
            while waiting and not (waiting[0] and self.unfitted(waiting[0])):
                vote = waiting.popleft()
                yield vote and self.result(vote)

        try:
            for position, outputs, error, seconds in self.runner.run(tasks()):
                if isinstance(error, OutOfTime):  # That is not the model's fault.
                    raise error
                found = Predictions(outputs, seconds, describe_error(error) if error else "")
                self.checkpoint.add(started[position].name, found)
                self._store(started[position], found)
                yield from known()
        except OutOfTime:
            yield from known()
            raise
        yield from known()

    def reserve_refit(self, best: CVResult, ensembles: bool) -> None:
        """Keep back the time to refit the best model and, if it ``ensembles``, the best few."""
        seconds = [one.seconds for one in leaders(self.candidates.values())] if ensembles else [0]
        members = np.mean(seconds) * min(len(seconds), MAX_MEMBERS)
        self.deadline.reserve_refit(self._passes, best.seconds, float(members))

    def _store(self, member: Member, found: Predictions) -> None:
        if not found.error and len(found.outputs) < len(self.target):
            found = found._replace(error=f"{DROPPED}: it was far behind on the first fold")
        if not found.error:
            found = found._replace(outputs=found.outputs.clip(*self._bounds))
            first, loss = self.folds[0].test.target, calibrated_loss(found.outputs, self.target)[0]
            first_loss = calibrated_loss(found.outputs[: len(first)], first)[0]
            self._first_losses.append((self.size(member.selection), first_loss))
            self.candidates[member.name] = Candidate(
                member.recipe, member.kind, found.outputs, loss, found.seconds
            )
        self._predictions[member.name] = found

    def outputs(self, vote: Vote) -> np.ndarray:
        """A vote's outputs for the test rows of all folds, from those of its members."""
        powers = vote.powers or [1] * len(vote.members)
        each = [
            sharpen(self._predictions[member.name].outputs, power)
            for member, power in zip(vote.members, powers, strict=True)
        ]
        return combine(each, vote.weights, hard=vote.is_hard and not self.target.is_regression)

    def result(self, vote: Vote) -> CVResult:
        """The result of a vote whose members all have predictions."""
        members = [self._predictions[member.name] for member in vote.members]
        seconds = sum(member.seconds for member in members)
        if error := next((member.error for member in members if member.error), ""):
            return CVResult((), seconds, error)
        outputs = self.outputs(vote)
        try:
            scores = tuple(map(float, self.score(outputs)))
        except Exception as failure:
            return CVResult((), seconds, f"scoring: {describe_error(failure)}")
        if not np.isfinite(scores).all():
            return CVResult((), seconds, f"scoring: the folds gave {list(scores)}")
        return CVResult(scores, seconds, "", calibrated_loss(outputs, self.target)[0])

    def gene_vote(
        self, gene: Gene, learners: Mapping[str, Learner], *, is_native: bool = True
    ) -> Vote:
        """A gene in these terms. Unless ``is_native``, every learner gets numbers."""
        selection, members = gene.selection, []
        outputs = self.target.n_outputs if self.target.is_regression else 0
        for part in gene.members:
            view = NATIVE if is_native and learners[part.name].takes_categories else "scaled"
            build = partial(_build, learners[part.name], part.values, outputs, self.seed)
            name = f"{self.masks(selection)[1]} -> {part}"
            members.append(Member(name, selection, build, view, gene._with_only(part), part.name))
        return Vote(members, gene.weights, gene.is_hard)


def _build(learner: Learner, values: dict[str, Any], outputs: int, seed: int, _: Any) -> Any:
    return learner.build(values, outputs=outputs, seed=seed)

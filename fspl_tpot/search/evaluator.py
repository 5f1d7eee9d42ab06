"""Scoring models on shared folds, without doing anything twice.

Encodings and filter scores are computed once a fold. A member is fitted once for each set of
features, and a model of several members is scored from their stored predictions.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fspl_tpot.data.dataset import Dataset
from fspl_tpot.data.splits import Fold
from fspl_tpot.learners.calibration import calibrated_loss
from fspl_tpot.learners.ensemble import make_ensemble
from fspl_tpot.learners.ensemble_selection import (
    MAX_MEMBERS,
    Candidate,
    ModelRecipe,
    choice_rows,
    leaders,
)
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime, describe_error
from fspl_tpot.runtime.inner_fits import inner_fits
from fspl_tpot.runtime.processes import attempt
from fspl_tpot.runtime.runner import TaskRunner
from fspl_tpot.runtime.storage import PathLike
from fspl_tpot.search.checkpoint import Checkpoint, Predictions
from fspl_tpot.search.fold_fitter import FoldFitter, FoldTask
from fspl_tpot.search.recipes import BuildOptions, Filters, MemberRecipe
from fspl_tpot.search.results import CVResult
from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.encoded_fold import EncodedFold
from fspl_tpot.selection.evidence import PASSING_Q
from fspl_tpot.selection.merged_selector import merge_filters


class Selected(NamedTuple):
    """The features that some filters keep."""

    by_fold: list[np.ndarray]
    on_all_rows: np.ndarray
    #: Equal for filters that keep the same features everywhere.
    digest: str


class Evaluator:
    """Scores models by ``score``, which takes the outputs for the test rows of all folds.

    A ``prelude`` is an object that a worker unpickles before each member. The TPOT plugin passes
    one that imports TPOT with its patches.
    """

    def __init__(
        self,
        data: Dataset,
        folds: Sequence[Fold],
        score: Callable[[np.ndarray], Any],
        *,
        options: BuildOptions,
        deadline: Deadline | None = None,
        n_jobs: int | None = None,
        checkpoint: PathLike | None = None,
        prelude: Any = None,
    ) -> None:
        self.options = options
        self.deadline = deadline or Deadline()
        #: The selections on all rows, which the refit uses too.
        self.all_rows = SelectionCache(data, seed=0)
        #: The target of the test rows of all folds.
        self.target = data.target.take(np.concatenate([test for _, test in folds]))
        #: The part of it on which candidates are compared.
        self.choice_target = self.target.take(choice_rows(self.target))
        #: Every member that has predictions, by its key.
        self.candidates: dict[str, Candidate] = {}

        self._score = score
        self._prelude = prelude
        self._folds = [EncodedFold(data, fold, seed=0, own_levels=True) for fold in folds]
        self._bounds = data.target.bounds or (-np.inf, np.inf)
        self._selected: dict[Filters, Selected] = {}
        self._predictions: dict[str, Predictions] = {}
        #: The members that are being fitted, by their keys.
        self._running: set[str] = set()
        #: Whether the workers are gone. The deadline then stops nothing.
        self._is_over = False

        #: Together, the folds train on this many times the table's rows.
        self._passes = sum(len(train) for train, _ in folds) / data.shape[0]
        self.deadline.reserve_refit(self._passes)
        self._checkpoint = Checkpoint(checkpoint, data, folds, options.seed) if checkpoint else None
        self._fitter = FoldFitter(self._folds, options, self.deadline.per_task)
        self.runner = TaskRunner(self._fitter, n_jobs, self.deadline)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the checkpoint and the workers for the block."""
        checkpoint = self._checkpoint.opened() if self._checkpoint else nullcontext()
        try:
            with self.runner, checkpoint:
                yield
        finally:
            self._is_over = True

    def selected(self, filters: Filters) -> Selected:
        """What some filters keep on each fold, and on all rows."""
        if filters not in self._selected:
            by_fold = [self._apply(filters, fold.cache) for fold in self._folds]
            on_all_rows = self._apply(filters, self.all_rows)
            bits = np.packbits([*by_fold, on_all_rows]).tobytes()
            digest = hashlib.sha256(bits).hexdigest()[:16]
            self._selected[filters] = Selected(by_fold, on_all_rows, digest)
        return self._selected[filters]

    def _apply(self, filters: Filters, cache: SelectionCache) -> np.ndarray:
        # A filter runs in this process, where nothing can stop it. So none starts after the
        # deadline, unless the search has no model yet.
        if self.candidates and not self._is_over:
            self.deadline.check()
        with inner_fits():
            return merge_filters(cache, *filters)

    def has_applied(self, filters: Filters) -> bool:
        """Whether ``selected`` knows the answer already."""
        return filters in self._selected

    def n_features(self, members: Iterable[MemberRecipe]) -> int:
        """How many features the filters of some members keep together, on all rows."""
        masks = [self.selected(member.filters).on_all_rows for member in members]
        return int(np.any(masks, axis=0).sum())

    @cached_property
    def n_related(self) -> int:
        """How many features are required, or pass the selector's tests on all rows."""
        with inner_fits():
            passes = self.all_rows.evidence.q_values <= PASSING_Q
        return int(np.count_nonzero(passes | self.all_rows.mask(self.all_rows.data.required)))

    def key(self, member: MemberRecipe) -> str:
        """What a member's predictions are stored under. Members that predict alike share it."""
        return f"{self.selected(member.filters).digest} -> {member.key}"

    def needs_fit(self, model: ModelRecipe) -> bool:
        """Whether a model has a member that is neither known nor under way."""
        return any(self._is_new(self.key(member)) for member in model.members)

    def _is_new(self, key: str) -> bool:
        return key not in self._predictions and key not in self._running

    def results(self, models: Iterable[ModelRecipe]) -> Iterator[CVResult]:
        """Each model's result, in order, as soon as it is known.

        A model is taken from ``models`` only when the workers are ready for more.
        """
        # The runner pulls from tasks(), which notes each model in waiting and each member in
        # started. Whenever a member comes back, finished() gives out the models that are complete.
        waiting: deque[ModelRecipe] = deque()
        started: list[MemberRecipe] = []

        def tasks() -> Iterator[FoldTask]:
            for model in models:
                waiting.append(model)
                for member in self._members_to_fit(model):
                    started.append(member)
                    yield FoldTask(self._prelude, member, self.selected(member.filters).by_fold)

        def finished() -> Iterator[CVResult]:
            while waiting and self._is_complete(waiting[0]):
                yield self.result(waiting.popleft())

        try:
            for position, outputs, error, seconds in self.runner.run(tasks()):
                if isinstance(error, OutOfTime):
                    if self.deadline.is_near:  # The search is over, and the member is not bad.
                        raise error
                    error = TimeoutError("it was too slow for the time that was left")
                found = Predictions(outputs, seconds, describe_error(error) if error else "")
                self._add_to_checkpoint(started[position], found)
                self._store(started[position], found)
                yield from finished()
        except OutOfTime:
            yield from finished()
            raise
        finally:
            self._running.clear()
        yield from finished()

    def score_here(self, member: MemberRecipe) -> Candidate | None:
        """Score a quick member in this process, after the search. It is None if the fit fails."""
        key = self.key(member)
        if self._is_new(key):
            task = FoldTask(self._prelude, member, self.selected(member.filters).by_fold)
            _, outputs, error, seconds = attempt(self._fitter, 0, task)
            self._store(
                member, Predictions(outputs, seconds, describe_error(error) if error else "")
            )
        return self.candidates.get(key)

    def _members_to_fit(self, model: ModelRecipe) -> Iterator[MemberRecipe]:
        """Load a model's new members from the checkpoint. Mark and yield those that it lacks."""
        for member in model.members:
            key = self.key(member)
            if not self._is_new(key):
                continue
            stored = self._from_checkpoint(member)
            if stored is None:
                self._running.add(key)
                yield member
            else:
                self._store(member, stored)

    def _from_checkpoint(self, member: MemberRecipe) -> Predictions | None:
        if self._checkpoint is None:
            return None
        return self._checkpoint.get(self._checkpoint_key(member))

    def _add_to_checkpoint(self, member: MemberRecipe, found: Predictions) -> None:
        if self._checkpoint is not None:
            self._checkpoint.add(self._checkpoint_key(member), found)

    def _checkpoint_key(self, member: MemberRecipe) -> str:
        return f"{self.selected(member.filters).digest} -> {member.lasting_key(self.target)}"

    def _is_complete(self, model: ModelRecipe) -> bool:
        return all(self.key(member) in self._predictions for member in model.members)

    def _store(self, member: MemberRecipe, found: Predictions) -> None:
        """Keep a member's predictions. Unless it failed, it is a candidate for the ensemble."""
        key = self.key(member)
        if not found.error:
            outputs = found.outputs.clip(*self._bounds)
            seconds = found.seconds
            if member.is_sampled:  # Its refit takes no longer than one of its folds.
                seconds *= self._passes / len(self._folds)
            self.candidates[key] = Candidate.of(member, member.kind, outputs, seconds, self.target)
            found = found._replace(outputs=outputs)
        self._predictions[key] = found

    def outputs(self, model: ModelRecipe) -> np.ndarray:
        """A model's outputs for the test rows of all folds, from those of its members."""
        each = [self._predictions[self.key(member)].outputs for member in model.members]
        ensemble = make_ensemble([], is_regression=self.target.is_regression, **model.parameters)
        return ensemble._mean(each)

    def result(self, model: ModelRecipe) -> CVResult:
        """The result of a model whose members have all been tried."""
        members = [self._predictions[self.key(member)] for member in model.members]
        seconds = sum(member.seconds for member in members)
        for member in members:
            if member.error:
                return CVResult((), seconds, member.error)
        outputs = self.outputs(model)
        try:
            scores = tuple(map(float, self._score(outputs)))
        except Exception as failure:
            return CVResult((), seconds, f"scoring: {describe_error(failure)}")
        if not np.isfinite(scores).all():
            return CVResult((), seconds, f"scoring: the folds gave {list(scores)}")
        loss, _ = calibrated_loss(outputs, self.target)
        return CVResult(scores, seconds, loss=loss)

    def refit_load(self, members: Iterable[MemberRecipe]) -> float:
        """The ``seconds`` of the candidates that some members are. A failure has none."""
        keys = {self.key(member) for member in members}
        return sum(self.candidates[key].seconds for key in keys if key in self.candidates)

    def reserve_refit(self, best_seconds: float, *, with_ensemble: bool) -> None:
        """Keep back time to refit the best model, whose folds took so long, and an ensemble."""
        ensemble_seconds = 0.0
        if with_ensemble:
            seconds = [candidate.seconds for candidate in leaders(self.candidates.values())]
            all_members = float(np.mean(seconds)) * min(len(seconds), MAX_MEMBERS)
            # The best model's members are nearly always among them.
            ensemble_seconds = max(all_members - best_seconds, 0.0)
        self.deadline.reserve_refit(self._passes, best_seconds, ensemble_seconds)
